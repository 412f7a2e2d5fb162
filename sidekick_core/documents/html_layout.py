"""What a page says by its layout alone, put into markup that survives as text."""

import re
from collections import deque
from contextlib import suppress
from copy import copy

from cssselect import SelectorError
from lxml import etree, html

from sidekick_core.documents.currencies import SIGN

# A folded answer, another tab, or a part of the page that React streamed in later.
_FOLDED = "//*[@role='tabpanel' or @role='region' or starts-with(@id, 'S:')]"
_MOST_SPANNING = 30  # columns
_MOST_STRIKING_RULES = 200
_INLINE = "self::span or self::b or self::strong or self::em or self::i or self::small"


def spell_out_layout(tree: html.HtmlElement, css: str) -> None:
    for small in tree.xpath("//sup[not(*)] | //small[not(*)]"):
        _set_apart(small)
    # Neighbouring boxes are set apart by styles, and would run together as text.
    # A test placed straight after [1] would make libxml2 walk all later siblings of every box.
    for box in tree.xpath(f"//*[{_INLINE}][following-sibling::node()[1]/self::*[{_INLINE}]]"):
        last, first = box.text_content()[-1:], box.getnext().text_content()[:1]
        if last.isalnum() and first.isalnum() and (last.isdigit() or box.tag == box.getnext().tag == "span"):
            box.tail = " "
    for struck in _struck(tree, css):
        inner = html.Element("del")
        inner.text, inner[:], struck.text = struck.text, list(struck), None
        struck.append(inner)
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


def _struck(tree: html.HtmlElement, css: str) -> set[html.HtmlElement]:
    """What a line runs through, by its own style, a utility class or a rule in the page or in `css`."""
    found = set(tree.xpath("//*[contains(@style, 'line-through') or contains(@class, 'line-through')]"))
    blocks = (block for block in "}".join([*tree.xpath("//style/text()"), css]).split("}") if "line-through" in block)
    rules = [re.sub(r"(?s).*\*/", "", block.split("{")[-2][-1000:]) for block in blocks if "{" in block]
    for selector in list(dict.fromkeys(rules))[:_MOST_STRIKING_RULES]:
        with suppress(SelectorError, etree.XPathError):
            found.update(tree.cssselect(selector))
    return {
        each
        for each in found
        if each.text_content().strip() and not each.xpath("ancestor-or-self::del|ancestor-or-self::s|.//td|.//li|.//p")
    }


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
    is_price = re.search(rf"{SIGN}\s?[\d,.]*\d$", before) or (before[-1:].isdigit() and re.match(SIGN, after))
    if not before.endswith((".", ",")) or not before[-2:-1].isdigit():
        is_power = raised.tag == "sup" and not after.startswith(("/", "⁄"))
        raised.tag, raised.text = "font", ("." if is_price and len(digits) == 2 else "^" if is_power else " ") + digits


def _nearby_text(element: html.HtmlElement, path: str) -> str:
    return str(element.xpath(f"string({path})")).strip()
