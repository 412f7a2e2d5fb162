"""A page's article, by trafilatura, unless the page is a shop or a list, of which that would drop what is wanted."""

import re
from collections import Counter

import trafilatura
from lxml import html

from sidekick_core.documents.currencies import AFTER_A_FIGURE, BEFORE_A_FIGURE

PRICE = re.compile(rf"(?:{BEFORE_A_FIGURE}) ?\d|\d ?(?:{AFTER_A_FIGURE})")
_TYPES = "//script[contains(@type, 'ld+json')]/text()|//@itemtype|//meta[@property='og:type']/@content"
_BLOCKS = {"div", "section", "article", "li", "td", "dd"}
_SENTENCE = 80  # sizes are in bytes, so that a line of Chinese counts for what it says
_LEAST_PROSE = 400
_UNDER_HEADING = 400
_LITTLE = 1000  # costs less to give than to ask for
_RECORD_WORTH = 150  # one price beside a long text is an advert, and twenty are the point


def declared_kind(tree: html.HtmlElement) -> str:
    """What the page says that it is: "article", "offer" or nothing."""
    types = " ".join(f'"{each}"' for each in tree.xpath(_TYPES))
    if re.search(r'["/](?:JobPosting|Product|Recipe)"|"product"(?! *:)', types):
        return "offer"
    is_marked = tree.xpath("count(//article) = 1 or //article[.//h1] or //meta[@property='article:published_time']")
    return "article" if is_marked or re.search(r'["/](?:\w*[Aa]rticle|BlogPosting)"', types) else ""


def article_of(tree: html.HtmlElement, url: str, kind: str) -> str:
    """As Markdown, or nothing where the page should be given whole. `tree` has no hidden parts or menus."""
    prose = _prose_by_block(tree)
    is_one_text = max(prose.values(), default=0) > prose.total() / 2  # a list has a block for each of its items
    if kind == "offer" or prose.total() < _LEAST_PROSE or not (kind or is_one_text):
        return ""
    markup = html.tostring(tree, encoding="unicode")
    found = trafilatura.extract(
        markup, url, output_format="markdown", include_links=True, include_comments=False, fast=True
    )
    article = found or ""
    words, shown = re.sub(r"\]\([^)\s]*\)", "", article), " ".join(" ".join(tree.itertext()).split())
    prices_lost = len(PRICE.findall(shown)) - len(PRICE.findall(words))
    rows_lost = int(tree.xpath("count(//tr)")) - words.count("\n|")
    heading = " ".join(" ".join(tree.xpath("(//h1)[1]//text()")).split())
    if heading and PRICE.search(shown.partition(heading)[2][:_UNDER_HEADING]) and not PRICE.search(words):
        return ""  # a thing for sale, with a long description
    if _size(words) < max(_LEAST_PROSE, prose.total() / 8, (prices_lost + max(rows_lost, 0)) * _RECORD_WORTH):
        return ""
    return article if kind or (prices_lost <= 0 and _size(shown) - _size(words) > _LITTLE) else ""


def _prose_by_block(tree: html.HtmlElement) -> Counter[html.HtmlElement]:
    sizes = Counter[html.HtmlElement]()
    for text in tree.xpath("//text()[string-length(normalize-space()) > 25][not(ancestor::a)]"):
        if (size := _size(text.strip())) > _SENTENCE:
            owner = text.getparent().getparent() if text.is_tail else text.getparent()
            blocks = (each for each in (owner, *owner.iterancestors()) if each.tag in _BLOCKS)
            sizes[next(blocks, tree)] += size
    return sizes


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
