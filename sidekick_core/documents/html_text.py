"""HTML as compact Markdown that keeps links and tables."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urljoin

import trafilatura
from lxml import etree, html
from markdownify import MarkdownConverter

from sidekick_core.documents.html_layout import spell_out_layout

_UNSEEN = (
    "//script|//style|//title|//template|//svg|//iframe|//noscript|//*[@hidden and @hidden!='until-found']"
    "|//*[contains(translate(@style, ' ', ''), 'display:none')]"
)
_PAGER = "[not(.//a[@rel='next'] or contains(translate(concat(@aria-label, @class), 'P', 'p'), 'pagina'))]"
_FURNITURE = (
    f"//nav{_PAGER}|//footer[not(ancestor::article or ancestor::main or ancestor::li)]"
    f"|//*[@role='navigation']{_PAGER}|//*[@role='contentinfo' or @role='dialog']"
)
_SAYS_ARTICLE = re.compile(r"""<article|article:published_time|["'/](?:\w*Article|BlogPosting)["']""", re.IGNORECASE)
_SAYS_OFFER = re.compile(r"""["'/](?:JobPosting|Product|Recipe)["']""")
_ONLY_THE_ARTICLE = "[Only the article. find searches the rest of the page too.]"
_AMOUNT = re.compile(r"[$€£¥₹] ?(\d[\d.,]*\d|\d)|(?<![\d.,])(\d[\d.,]{0,15}) ?(?:€|EUR|USD|GBP|CHF)")


@dataclass(frozen=True)
class Page:
    text: str  # the article, or all but the menus of a page that is none
    everything: str  # for `find`, since opening hours and addresses often stand in a footer
    title: str = ""
    published: str = ""
    links: list[str] = field(default_factory=list)
    needs_scripts: bool = False


class _Markdown(MarkdownConverter):
    def convert_img(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return f" {el.get('alt', '')} "

    def convert_button(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return f" {text} "

    convert_option = convert_label = convert_button

    def convert_a(self, el: Any, text: str, parent_tags: set[str]) -> str:
        address, words = el.get("href", ""), " ".join(re.sub(r"(?m)^#+ ", "", text).split())
        if not words or not address.startswith(("http://", "https://", "mailto:", "tel:")):
            return text
        return f"[{words}]({address}) " + "\n" * ("\n" in text)

    def convert_del(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return f" ~~{text.strip()}~~ "  # an old price must not run into the new one

    convert_s = convert_strike = convert_del


def whole_page(markup: str) -> str:
    return _markdown(_without(_parsed(markup, ""), _UNSEEN))


def read_page(markup: str, url: str) -> Page:
    tree = _parsed(markup, url)
    links = [link for link in dict.fromkeys(tree.xpath("//a/@href")) if link.startswith("http")]
    scripted = bool(tree.xpath("//script[not(contains(@type, 'json'))]"))
    has_empty_slot = bool(
        tree.xpath("//body//*[self::div or self::ul or self::tbody or self::main][@id][not(*)][not(normalize-space())]")
    )
    onward = tree.xpath("//meta[translate(@http-equiv, 'REFSH', 'refsh')='refresh']/@content")
    metadata = trafilatura.extract_metadata(markup, url, extensive=False)
    title = " ".join(tree.findtext(".//title", "").split()) or metadata.title or ""
    visible = html.tostring(_without(tree, _UNSEEN), encoding="unicode")
    furniture = html.Element("div")
    for element in tree.xpath(_FURNITURE):
        element.drop_tree()
        element.tail = "\n"
        furniture.append(element)
    body = _markdown(tree)
    everything = f"{body}\n{_markdown(furniture)}".strip()
    if onward and (target := re.search(r"url\s*=\s*['\"]?([^'\"\s]+)", onward[0], re.IGNORECASE)):
        with suppress(ValueError):
            body = f"This page leads on to {urljoin(url, target[1])}\n{body}"
    length = len(re.sub(r"\]\([^)\s]*\)", "", body))
    is_article = _SAYS_ARTICLE.search(markup) and not _SAYS_OFFER.search(markup)
    article = _article(visible, url, body) if is_article else ""
    return Page(
        text=f"{article}\n{_ONLY_THE_ARTICLE}" if article else body or everything,
        everything=everything,
        title=title[:200],
        published=metadata.date or "",
        links=[str(link) for link in links],
        needs_scripts=not length or (scripted and length < (1000 if has_empty_slot else 80)),
    )


def _article(markup: str, url: str, body: str) -> str:
    """Nothing unless the page is one: on a shop, a timetable or a list, trafilatura drops just what is wanted."""

    def prose(text: str) -> int:
        return sum(len(line) for line in text.splitlines() if len(line) > 200 and not line.startswith("|"))

    enough = max(600, len(body) / 8)
    if prose(body) < enough:
        return ""
    article = _compact(trafilatura.extract(markup, url, output_format="markdown", include_links=True, fast=True) or "")
    keeps_amounts = set(_AMOUNT.findall(body)) <= set(_AMOUNT.findall(article))
    keeps_tables = article.count("\n|") >= body.count("\n|") * 0.8
    return article if prose(article) > max(enough, len(article) / 3) and keeps_amounts and keeps_tables else ""


def _parsed(markup: str, url: str) -> html.HtmlElement:
    try:
        tree = html.document_fromstring(
            markup.encode(errors="replace"), html.HTMLParser(encoding="utf-8", huge_tree=True)
        )
    except etree.ParserError:
        return html.document_fromstring("<html></html>")
    base = next(iter(tree.xpath("//base/@href")), "")
    for link in tree.xpath("//a[@href]"):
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
