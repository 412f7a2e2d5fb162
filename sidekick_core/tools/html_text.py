"""HTML as compact Markdown that keeps links and tables."""

import re
from collections import deque
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urljoin

import trafilatura
from lxml import etree, html
from markdownify import MarkdownConverter

_UNSEEN = (
    "//script|//style|//title|//template|//svg|//iframe|//noscript|//*[@hidden and @hidden!='until-found']"
    "|//*[contains(translate(@style, ' ', ''), 'display:none')]"
)
# A folded answer, another tab, or a part of the page that React streamed in later.
_FOLDED = "//*[@role='tabpanel' or @role='region' or starts-with(@id, 'S:')]"
_PAGER = "[not(.//a[@rel='next'] or contains(translate(concat(@aria-label, @class), 'P', 'p'), 'pagina'))]"
_FURNITURE = (
    f"//nav{_PAGER}|//footer[not(ancestor::article or ancestor::main or ancestor::li)]"
    f"|//*[@role='navigation']{_PAGER}|//*[@role='contentinfo' or @role='dialog']"
)
_SAYS_ARTICLE = re.compile(r"""<article|article:published_time|["'/](?:\w*Article|BlogPosting)["']""", re.IGNORECASE)
_SAYS_OFFER = re.compile(r"""["'/](?:JobPosting|Product|Recipe)["']""")
_ONLY_THE_ARTICLE = "[Only the article. find searches the rest of the page too.]"
_MOST_SPANNING = 30  # columns
_INLINE = "self::span or self::b or self::strong or self::em or self::i or self::small"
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
    # Neighbouring boxes are set apart by styles, and would run together as text.
    for small in tree.xpath("//sup[not(*)] | //small[not(*)]"):
        _set_apart(small)
    for box in tree.xpath(f"//*[{_INLINE}][following-sibling::node()[1][{_INLINE}]]"):
        last, first = box.text_content()[-1:], box.getnext().text_content()[:1]
        if last.isalnum() and first.isalnum() and (last.isdigit() or box.tag == box.getnext().tag == "span"):
            box.tail = " "
    for struck in tree.xpath("//span[contains(@style, 'line-through')]"):
        struck.tag = "del"
    for icon in tree.xpath("//*[self::svg or @role='img'][@aria-label][not(self::img)][not(ancestor::a)]"):
        icon.tail = f" {icon.get('aria-label')} {icon.tail or ''}"
    controlled = set(" ".join(tree.xpath("//@aria-controls")).split())
    for folded in [*tree.xpath(_FOLDED), *(each for each in tree.xpath("//*[@id]") if each.get("id") in controlled)]:
        for name in ("hidden", "style"):
            folded.attrib.pop(name, None)
    for table in tree.xpath("//table[.//*[@rowspan > 1]][not(.//table)]"):
        _repeat_spanning_cells(table)
    for table in tree.xpath("//table[.//table or @role='presentation']"):  # a layout, not data
        for element in table.xpath(". | ./tr | ./tr/* | ./*/tr | ./*/tr/*"):
            element.tag = "div"
    return tree


def _repeat_spanning_cells(table: html.HtmlElement) -> None:
    """Markdown has no cell that spans rows, and without it the cells beside it would move a column."""
    hanging: dict[int, tuple[int, html.HtmlElement]] = {}  # by column: the last row, and the cell
    for number, row in enumerate(table.iter("tr")):
        waiting, cells, column = deque(row.xpath("td|th")), [], 0
        while (above := hanging.get(column, (-1, None)))[0] >= number or waiting:
            cells.append(cell := copy(above[1]) if above[0] >= number else waiting.popleft())
            if above[0] < number and column < _MOST_SPANNING and _span(cell, "rowspan") > 1:
                repeat = html.Element("td", colspan=str(_span(cell, "colspan")))
                repeat.text = text if len(text := " ".join(cell.text_content().split())) < 100 else "(as above)"
                hanging[column] = (number + _span(cell, "rowspan") - 1, repeat)
            column += _span(cell, "colspan")
        row[:] = cells


def _span(cell: html.HtmlElement, name: str) -> int:
    return max(1, int(span)) if re.fullmatch("[0-9]{1,3}", span := cell.get(name, "")) else 1


def _set_apart(raised: html.HtmlElement) -> None:
    """Raised or small digits are cents, a power or a footnote, and never more digits of the figure before them."""
    if not (digits := (raised.text or "").strip()).isdigit():
        return
    before = "".join(reversed([_nearby_text(raised, f"preceding::text()[{back}]") for back in (1, 2)]))
    after = _nearby_text(raised, "following::text()[1]")
    is_price = re.search(r"[$€£¥₹]\s?[\d,.]*\d$", before) or (before[-1:].isdigit() and re.match("[€£]", after))
    if not before.endswith((".", ",")) or not before[-2:-1].isdigit():
        is_power = raised.tag == "sup" and not after.startswith(("/", "⁄"))
        raised.tag, raised.text = "font", ("." if is_price and len(digits) == 2 else "^" if is_power else " ") + digits


def _nearby_text(element: html.HtmlElement, path: str) -> str:
    return str(element.xpath(f"string({path})")).strip()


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
