"""HTML as compact Markdown that keeps links and tables."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from itertools import filterfalse
from typing import Any
from urllib.parse import urljoin

from lxml import etree, html
from markdownify import MarkdownConverter

from sidekick_core.documents.html_article import PRICE, article_of, declared_kind
from sidekick_core.documents.html_layout import spell_out_layout

_UNSEEN = (
    "//script|//style|//title|//template|//svg|//iframe|//noscript|//*[@hidden and @hidden!='until-found']"
    "|//*[contains(translate(@style, ' ', ''), 'display:none')]"
)
_FURNITURE = (
    "//nav|//footer[not(ancestor::article or ancestor::main or ancestor::li)]"
    "|//*[@role='navigation' or @role='contentinfo' or @role='dialog']"
)
_NEXT = "*[self::a or self::link][contains(concat(' ', @rel, ' '), ' next ')]"
_PAGER = (
    f".//{_NEXT}|.//a[normalize-space() = '2']"
    "|descendant-or-self::*[contains(translate(concat(@aria-label, @class), 'P', 'p'), 'pagina')]"
)
_PUBLISHED = (
    "//meta[@property='article:published_time' or @name='article:published_time' or @name='citation_publication_date'"
    " or @name='dcterms.issued' or @name='DC.date.issued' or @name='pubdate']/@content"
)
_DATED = "//*[@itemprop='datePublished' or @pubdate]/@*[name()='content' or name()='datetime']"
_TARGET = re.compile(r"\]\([^)\s]*\)")
_TWO_PRICES = re.compile(rf"(?:{PRICE.pattern})[\d.,\s]{{0,20}}(?:{PRICE.pattern})")
_EMPTY_SLOTS = "//*[self::div or self::ul or self::tbody or self::main][@id][not(*)][not(normalize-space())]"
_NUMBERED_PAGE = re.compile(r"\b(?:page|p|start|offset)[=/-]\d", re.IGNORECASE)


@dataclass
class WebPage:
    text: str  # the article, or all but the menus of a page that is none
    title: str = ""
    published: str = ""
    links: list[str] = field(default_factory=list)
    needs_scripts: bool = False
    sheets: list[str] = field(default_factory=list)  # its linked styles, where they may strike out an old price
    is_article: bool = False
    more: str = ""  # as HTML, since it is slow to convert and seldom wanted: the menus, and all of an article's page
    has_more_prices: bool = False

    @property
    def size(self) -> int:
        return sum(map(len, [self.text, self.more, *self.links]))

    @cached_property
    def everything(self) -> str:
        """For `find`, since opening hours and addresses often stand in a footer."""
        more = self.more and _markdown(self.more)
        return more if self.is_article else f"{self.text}\n{more}".strip()

    @cached_property
    def rest(self) -> str:
        """What surrounds an article. A short line stays even if the article has it too, as it may be a label."""
        read = set(map(_letters, self.text.splitlines()))
        return "\n".join(
            line for line in self.everything.splitlines() if len(words := _letters(line)) < 40 or words not in read
        )


class _Markdown(MarkdownConverter):
    def convert_img(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return f" {el.get('alt', '')} "

    def convert_button(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return f" {text} "

    convert_option = convert_label = convert_button

    def convert_a(self, el: Any, text: str, parent_tags: set[str]) -> str:
        address, words = el.get("href", ""), " ".join(re.sub(r"(?m)^#+ ", "", text).split())
        words = words or el.get("aria-label") or el.get("title") or ""  # such as the arrow to the next page
        if not words or not address.startswith(("http://", "https://", "mailto:", "tel:")):
            return text
        return f"[{words}]({address})" + ("\n" if "\n" in text else " ")

    def convert_del(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return f" ~~{text.strip()}~~ "  # an old price must not run into the new one

    convert_s = convert_strike = convert_del


def whole_page(markup: str) -> str:
    return _markdown(_html(_without(_parsed(markup, ""), _UNSEEN)))


def read_page(markup: str, url: str, css: str = "") -> WebPage:
    """`css` is that of the page's `sheets`."""
    tree = _parsed(markup, url, css)
    links = [link for link in dict.fromkeys(tree.xpath("//a/@href")) if link.startswith("http")]
    scripts = tree.xpath("//script[not(contains(@type, 'json'))]")
    sheets = tree.xpath("//link[contains(@rel, 'stylesheet')][not(@media = 'print')]/@href")
    onward = tree.xpath("//meta[translate(@http-equiv, 'REFSH', 'refsh')='refresh']/@content")
    title = " ".join((tree.findtext(".//title") or tree.xpath("string(//meta[@property='og:title']/@content)")).split())
    published, kind = _published(tree), declared_kind(tree)
    next_page = next(iter(tree.xpath(f"//{_NEXT}/@href")), "")
    menus = ""
    for element in filterfalse(_is_pager, _without(tree, _UNSEEN).xpath(_FURNITURE)):
        if tree in element.iterancestors():
            element.drop_tree()
            menus += f"<div>{_html(element)}</div>"
    article = _compact(article_of(tree, url, kind))
    text = article or _markdown(_html(tree)) or _markdown(menus)
    if onward and (target := re.search(r"url\s*=\s*['\"]?([^'\"\s]+)", onward[0], re.IGNORECASE)):
        with suppress(ValueError):
            text = f"This page leads on to {urljoin(url, target[1])}\n{text}"
    length = len(_TARGET.sub("", text))
    if next_page and next_page not in text:
        text += f"\nNext page: {next_page}"
    return WebPage(
        text=text,
        title=title[:200],
        published=published,
        links=[str(link) for link in links],
        needs_scripts=not length or (not article and _awaits_scripts(tree, scripts, length)),
        sheets=[str(sheet) for sheet in sheets] if _TWO_PRICES.search(text) else [],
        is_article=bool(article),
        more=_html(tree).removesuffix("</body></html>") + menus if article else menus,
        has_more_prices=bool(article) and len(PRICE.findall(tree.text_content())) > len(PRICE.findall(article)),
    )


def _awaits_scripts(tree: html.HtmlElement, scripts: list[html.HtmlElement], length: int) -> bool:
    """Whether a short page has a place that a script may fill: one that is linked, or that names the place."""
    # Not under //body: where that tag is left out, the parser leaves <main> and its like in the head.
    places = [] if length >= 1000 else tree.xpath("//*" if length < 80 else _EMPTY_SLOTS)
    names = {name for place in places for name in f"{place.get('id', '')} {place.get('class', '')}".split()}
    return bool(places) and any(
        script.get("src") or not names.isdisjoint(re.findall(r"[\w-]+", script.text or "")) for script in scripts
    )


def _published(tree: html.HtmlElement) -> str:
    """Only a date that the page declares as that of its publication, never one guessed from its text or address."""
    linked_data = " ".join(tree.xpath("//script[contains(@type, 'ld+json')]/text()"))
    linked = re.findall(r'"datePublished"\s*:\s*"([^"]*)', linked_data)
    for declared in (tree.xpath(_PUBLISHED), linked, tree.xpath(_DATED)):
        days = {written.strip()[:10].replace("/", "-") for written in declared}
        if len(days) == 1:  # several are those of a list's items, or of reviews
            with suppress(ValueError):
                return date.fromisoformat(days.pop()).isoformat()
    return ""


def _is_pager(element: html.HtmlElement) -> bool:
    if element.tag != "nav" and element.get("role") != "navigation":
        return False
    addresses = element.xpath(".//a/@href")
    return bool(element.xpath(_PAGER)) or 2 * sum(bool(_NUMBERED_PAGE.search(each)) for each in addresses) > len(
        addresses
    )


def _html(element: html.HtmlElement) -> str:
    return str(html.tostring(element, encoding="unicode", with_tail=False))


def _letters(line: str) -> str:
    """The same for a line however it was turned into Markdown."""
    return re.sub(r"[\W_]", "", _TARGET.sub("", line))


def _parsed(markup: str, url: str, css: str = "") -> html.HtmlElement:
    try:
        tree = html.document_fromstring(
            markup.encode(errors="replace"), html.HTMLParser(encoding="utf-8", huge_tree=True)
        )
    except etree.ParserError:
        return html.document_fromstring("<html></html>")
    base = next(iter(tree.xpath("//base/@href")), "")
    for link in tree.xpath("//a[@href]|//link[@href]"):
        address = link.attrib.pop("href").strip()
        with suppress(ValueError):
            if not address.startswith("#"):
                link.set("href", urljoin(urljoin(url, base), address).replace(" ", "%20"))
    spell_out_layout(tree, css)
    return tree


def _without(tree: html.HtmlElement, unwanted: str) -> html.HtmlElement:
    for element in tree.xpath(unwanted):
        if element.tag not in ("html", "body"):  # some pages hide themselves until their scripts have run
            element.drop_tree()
    return tree


def _markdown(markup: str) -> str:
    converter = _Markdown(
        heading_style="atx",
        bullets="-",
        wrap=True,
        wrap_width=None,
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
        strip=["b", "strong", "i", "em"],
        bs4_options="lxml",
    )
    try:
        return _compact(converter.convert(markup))
    except RecursionError:  # hundreds of tags that were never closed
        return _compact("\n".join(_parsed(markup, "").itertext()))


def _compact(markdown: str) -> str:
    lines = (re.sub(r"(?<=\S)[ \t\xa0]+", " ", line).rstrip() for line in markdown.splitlines())
    return "\n".join(line for line in lines if line.strip(" -")).strip()
