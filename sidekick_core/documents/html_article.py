"""Whether an extracted article may stand for its page. On a shop or a list, extraction drops just what is wanted."""

import re
from typing import Literal

from lxml import html

from sidekick_core.documents.currencies import AFTER_A_FIGURE, BEFORE_A_FIGURE

_LINK = re.compile(r"\[([^\[\]]*)\]\([^)\s]*\)")
_PRICE = re.compile(rf"(?:{BEFORE_A_FIGURE}) ?\d|\d ?(?:{AFTER_A_FIGURE})")
_FULL_STOP = re.compile(r"[.!?。؟।][\"'”’»」)]?$")
_TYPES = "//script[contains(@type, 'ld+json')]/text()|//@itemtype|//meta[@property='og:type']/@content"
_PARAGRAPH = 100  # bytes, so that a line of Chinese counts for what it says
_LEAST_PROSE = 400
_LITTLE = 1000  # bytes that cost less to give than to ask for
_RECORD_WORTH = 150  # bytes of an article


def declared_kind(tree: html.HtmlElement) -> Literal["article", "offer", ""]:
    """What the page says that it is."""
    types = " ".join(f'"{each}"' for each in tree.xpath(_TYPES))
    if re.search(r'["/](?:JobPosting|Product|Recipe)"|"product"(?! *:)', types):
        return "offer"
    is_marked = tree.xpath("count(//article) = 1 or count(//article[.//h1]) = 1")
    is_dated = tree.xpath("//meta[@property='article:published_time']")
    return "article" if is_marked or is_dated or re.search(r'["/](?:\w*[Aa]rticle|BlogPosting)"', types) else ""


def stands_for_the_page(article: str, body: str, is_declared: bool) -> bool:
    """Judged by what would be left out. One price beside a long text is an advert, and twenty are the point."""
    prose = _prose(article)
    if prose < max(_LEAST_PROSE, _size(article) / 3, _prose(body) / 8):
        return False
    kept, lines = _keys(article), body.splitlines()
    left_out = "\n".join(line for line in lines if _key(line) not in kept)
    if count_records(left_out) * _RECORD_WORTH >= prose:
        return False
    if is_declared:
        return True
    # Undeclared, it must be one text that no links break up, with much around it and no price among that.
    places = [at for at, line in enumerate(lines) if _key(line) in kept and _prose(line)] or [0]
    gaps = [line for line in lines[places[0] : places[-1]] if _key(line) not in kept and _LINK.search(line)]
    is_unbroken = len(gaps) < len(places) / 2 and prose > _prose(body) / 2
    return is_unbroken and _size(left_out) > _LITTLE and not any(map(_PRICE.search, _short_lines(left_out)))


def may_hold_article(body: str) -> bool:
    return _prose(body) >= _LEAST_PROSE


def around(article: str, everything: str) -> str:
    """A short line stays even if the article has it too, since it may be a label or a price."""
    kept = _keys(article)
    return "\n".join(line for line in everything.splitlines() if _key(line) not in kept or not _prose(line))


def count_records(text: str) -> int:
    """Prices, and rows of tables."""
    return sum(line.startswith("|") or bool(_PRICE.search(line)) for line in _short_lines(text))


def _short_lines(text: str) -> list[str]:
    return [_words(line) for line in text.splitlines() if not _prose(line)]


def _words(text: str) -> str:
    return _LINK.sub(r"\1", text)


def _size(text: str) -> int:
    return len(_words(text).encode(errors="replace"))


def _prose(text: str) -> int:
    """Bytes outside links in paragraphs: long lines, and shorter ones that end as sentences do."""
    lines = (_LINK.sub("", line) for line in text.splitlines() if not line.startswith("|"))
    return sum(_size(line) for line in lines if _size(line) > _PARAGRAPH / (2 if _FULL_STOP.search(line) else 1))


def _key(line: str) -> str:
    """The same for a line however it was turned into Markdown."""
    return re.sub(r"[\W_]", "", _words(line))


def _keys(text: str) -> set[str]:
    return set(map(_key, text.splitlines()))
