"""HTML as compact Markdown that keeps links and tables."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Any
from urllib.parse import urljoin

import trafilatura
from lxml import etree, html
from markdownify import MarkdownConverter

from sidekick_core.documents.html_article import around, declared_kind, may_hold_article, stands_for_the_page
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
_NUMBERED_PAGE = re.compile(r"\b(?:page|p|start|offset)[=/-]\d", re.IGNORECASE)


@dataclass(frozen=True)
class WebPage:
    text: str  # the article, or all but the menus of a page that is none
    everything: str  # for `find`, since opening hours and addresses often stand in a footer
    title: str = ""
    published: str = ""
    links: list[str] = field(default_factory=list)
    needs_scripts: bool = False
    rest: str = ""  # what surrounds an article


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
        return f"[{words}]({address}) " + "\n" * ("\n" in text)

    def convert_del(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return f" ~~{text.strip()}~~ "  # an old price must not run into the new one

    convert_s = convert_strike = convert_del


def whole_page(markup: str) -> str:
    return _markdown(_without(_parsed(markup, ""), _UNSEEN))


def read_page(markup: str, url: str) -> WebPage:
    tree = _parsed(markup, url)
    links = [link for link in dict.fromkeys(tree.xpath("//a/@href")) if link.startswith("http")]
    scripted = bool(tree.xpath("//script[not(contains(@type, 'json'))]"))
    has_empty_slot = bool(
        tree.xpath("//body//*[self::div or self::ul or self::tbody or self::main][@id][not(*)][not(normalize-space())]")
    )
    onward = tree.xpath("//meta[translate(@http-equiv, 'REFSH', 'refsh')='refresh']/@content")
    metadata = trafilatura.extract_metadata(markup, url, extensive=False)
    title = " ".join(tree.findtext(".//title", "").split()) or metadata.title or ""
    kind = declared_kind(tree)
    next_page = next(iter(tree.xpath(f"//{_NEXT}/@href")), "")
    visible = html.tostring(_without(tree, _UNSEEN), encoding="unicode")
    furniture = html.Element("div")
    for element in filterfalse(_is_pager, tree.xpath(_FURNITURE)):
        element.drop_tree()
        element.tail = "\n"
        furniture.append(element)
    body = _markdown(tree)
    everything = f"{body}\n{_markdown(furniture)}".strip()
    if onward and (target := re.search(r"url\s*=\s*['\"]?([^'\"\s]+)", onward[0], re.IGNORECASE)):
        with suppress(ValueError):
            body = f"This page leads on to {urljoin(url, target[1])}\n{body}"
    length = len(re.sub(r"\]\([^)\s]*\)", "", body))
    article = _article(visible, url) if kind != "offer" and may_hold_article(body) else ""
    if not stands_for_the_page(article, body, is_declared=kind == "article"):
        article = ""
    text = article or body or everything
    if next_page and next_page not in text:
        text += f"\nNext page: {next_page}"
    return WebPage(
        text=text,
        rest=around(article, everything) if article else "",
        everything=everything,
        title=title[:200],
        published=metadata.date or "",
        links=[str(link) for link in links],
        needs_scripts=not length or (scripted and length < (1000 if has_empty_slot else 80)),
    )


def _is_pager(element: html.HtmlElement) -> bool:
    if element.tag != "nav" and element.get("role") != "navigation":
        return False
    addresses = element.xpath(".//a/@href")
    return bool(element.xpath(_PAGER)) or 2 * sum(bool(_NUMBERED_PAGE.search(each)) for each in addresses) > len(
        addresses
    )


def _article(markup: str, url: str) -> str:
    found = trafilatura.extract(
        markup, url, output_format="markdown", include_links=True, include_comments=False, fast=True
    )
    return _compact(found or "")


def _parsed(markup: str, url: str) -> html.HtmlElement:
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
    spell_out_layout(tree)
    return tree


def _without(tree: html.HtmlElement, unwanted: str) -> html.HtmlElement:
    for element in tree.xpath(unwanted):
        if element.tag not in ("html", "body"):  # some pages hide themselves until their scripts have run
            element.drop_tree()
    return tree


def _markdown(tree: html.HtmlElement) -> str:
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
        return _compact(converter.convert(html.tostring(tree, encoding="unicode")))
    except RecursionError:  # hundreds of tags that were never closed
        return _compact("\n".join(tree.itertext()))


def _compact(markdown: str) -> str:
    lines = (re.sub(r"(?<=\S)[ \t\xa0]+", " ", line).rstrip() for line in markdown.splitlines())
    return "\n".join(line for line in lines if line.strip(" -")).strip()
