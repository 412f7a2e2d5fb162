"""Inserts and removes a sheet's rows, and moves all that refers to them, as a spreadsheet program does."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

from sidekick_core.documents.office import Package, tag_of
from sidekick_core.documents.workbooks.cells import Book, Cells
from sidekick_core.documents.workbooks.markup import (
    Place,
    formulas_in,
    moved_formula,
    pivot_sources,
    place_of,
    sheet_parts,
    with_references,
)
from sidekick_core.documents.workbooks.values import SHEET_ROWS
from sidekick_core.errors import SidekickError

_LISTS = ("table", "autoFilter", "conditionalFormatting", "dataValidation", "worksheetSource")  # they take in new rows


@dataclass(frozen=True)
class Shift:
    """`count` rows come after the row `after`, or go from there if it is negative."""

    after: int
    count: int
    model: int = 0  # the neighbour that new rows are like, and whose ranges they join

    @property
    def following(self) -> int:
        return self.after + 1 - min(self.count, 0)

    def line(self, line: int) -> int:
        """Where a row goes. One that is removed gives way to the next."""
        return line if line <= self.after else max(line + self.count, self.after + 1)

    def removes(self, line: int) -> bool:
        return self.after < line < self.following

    def area(self, area: str, grows: bool) -> str:
        """Empty if nothing is left of it."""
        if not (lines := list(map(int, re.findall(r"\d+", area)))):
            return area
        top, bottom = self.line(lines[0]), self.after if self.removes(lines[-1]) else self.line(lines[-1])
        if grows and len(lines) == 2 and lines[0] <= self.model <= lines[1]:
            top, bottom = min(top, self.after + 1), max(bottom, self.after + self.count)
        ends = iter([top, min(bottom, SHEET_ROWS)])
        return re.sub(r"\d+", lambda _: str(next(ends)), area) if top <= bottom else ""


def shifted(book: Book, title: str, shift: Shift) -> Book:
    """The workbook afterwards. New rows are still empty."""
    for each in book.titles:
        book[each].unshare()
    package, sheet, part = book.package, book[title], sheet_parts(book.package)[title]
    chained = {sheet.formula(at) for at in sheet.cells if at[0] == shift.following and _is_filled_down(sheet, at)}

    def moved(node: Any, home: str, named: str, area: str) -> str:
        if (named or home).casefold() != title.casefold():
            return area
        if node in chained and re.fullmatch(rf"\$?[A-Z]+{shift.following - 1}", area):  # as in a running balance
            return area.rstrip("0123456789") + str(shift.line(shift.following) - 1)
        own_line = re.sub(r"\D", "", node.getparent().get("r", "")) if home == title else ""
        is_running_total = own_line and re.search(rf"\D{own_line}$", area)
        ends = re.findall(r"([A-Z]*)\$?(\d+)", area)
        is_along_a_row = len(ends) == 2 and ends[0][1] == ends[1][1] and (ends[0][0] != ends[1][0] or not ends[0][0])
        return shift.area(area, grows=not (is_running_total or is_along_a_row)) or "#REF!"

    for home, node in formulas_in(package):
        node.text = with_references(node.text, partial(moved, node, home))
    for row in list(package.xml(part).iterfind("{*}sheetData/{*}row")):
        if shift.removes(line := int(row.get("r"))):
            row.getparent().remove(row)
        for node in (row, *row.iterfind("{*}c")) if line >= shift.following else ():
            node.set("r", shift.area(node.get("r"), grows=False))
    parts = [part, *package.related(part, "table", "comments", "threadedComment", "pivotTable", "drawing").values()]
    sources = [source for source in pivot_sources(package) if source.get("sheet") == title]
    for node in [*sources, *(node for each in parts for node in package.xml(each).iter("{*}*"))]:
        _move_area(node, shift)
    _move_note_boxes(package, part, shift)
    return Book(package.saved())


def grow_table(book: Book, title: str, table: Any, count: int) -> str:
    """As in Excel, it takes in rows that are filled right under it, and so do the ranges that span it."""
    name, (top, left), (bottom, right) = table.get("displayName"), *map(place_of, table.get("ref").split(":"))
    if table.get("totalsRowCount", "0") != "0":
        return f"Row {bottom + 1} is under the total of the table {name}, and not in it. change_rows adds a row to it."

    def longer(home: str, named: str, area: str) -> str:
        ends = [place_of(end) for end in re.findall(r"[A-Z]+\d+", area.replace("$", ""))]
        is_ours = (named or home).casefold() == title.casefold() and len(ends) == 2
        if is_ours and ends[0][0] <= top + 1 and ends[1][0] == bottom and left <= ends[0][1] <= ends[1][1] <= right:
            return area.rstrip("0123456789") + str(bottom + count)
        return area

    (sheet := book[title]).unshare()
    last_row = {sheet.formula((bottom, column)) for column in range(left, right + 1)}
    for home, node in formulas_in(book.package):
        is_running_total = node in last_row and re.search(rf":\$?[A-Z]+{bottom}\b", node.text)
        node.text = node.text if is_running_total else with_references(node.text, partial(longer, home))
    for node in [table, *table.iter("{*}autoFilter"), *pivot_sources(book.package)]:
        if node.get("ref"):
            node.set("ref", longer(title, node.get("sheet", ""), node.get("ref")))
    for line in range(bottom + 1, bottom + count + 1):
        sheet.imitate(bottom, line, range(left, right + 1))
    return f"The table {name} now covers {table.get('ref')}."


def _is_filled_down(sheet: Cells, place: Place) -> bool:
    line, column = place
    for above, below in (((line - 1, column), place), (place, (line + 1, column))):
        upper, lower = sheet.formula(above), sheet.formula(below)
        if (
            upper is not None
            and lower is not None
            and moved_formula(f"={upper.text}", above, below) == f"={lower.text}"
        ):
            return True
    return False


def _move_area(node: Any, shift: Shift) -> None:
    tag, key = tag_of(node), "ref" if "ref" in node.attrib else "sqref"
    if tag == "row" and (node.text or "").isdigit():  # a picture's corner, counted from 0
        node.text = str(shift.line(int(node.text) + 1) - 1)
    if tag == "selection" or not (was := node.text if tag == "sqref" else node.get(key)):
        return
    lines = list(map(int, re.findall(r"\d+", was)))
    has_total = tag == "table" and node.get("totalsRowCount", "0") != "0"
    now = " ".join(filter(None, (shift.area(area, tag in _LISTS and not has_total) for area in was.split())))
    if tag == "table":  # it must keep its heading, its total and one row
        is_emptied = shift.removes(lines[0] + 1) and shift.removes(lines[-1] - has_total)
        is_cut = is_emptied or shift.removes(lines[0]) or (has_total and shift.removes(lines[-1]))
    else:
        is_cut = tag in ("f", "location") and shift.after < lines[-1] and shift.following > lines[0]
    if is_cut:
        raise SidekickError(f"That would break up {was}, which is a table, a pivot table or one formula.")
    if now and tag == "sqref":
        node.text = now
    elif now and not (tag == "mergeCell" and len(set(now.split(":"))) == 1):
        node.set(key, now)
    elif tag != "dimension":
        node = node.getparent() if tag == "sqref" else node
        while len(parent := node.getparent()) == 1 and tag_of(parent) not in ("commentList", "ThreadedComments"):
            node = parent  # the format allows no empty list
        parent.remove(node)
        parent.attrib.pop("count", None)


def _move_note_boxes(package: Package, part: str, shift: Shift) -> None:
    """They are drawn in VML, which is often not well-formed."""

    def moved(box: re.Match[bytes]) -> bytes:
        line = int(box[2]) + 1
        return b"" if shift.removes(line) else b"%s%d%s" % (box[1], shift.line(line) - 1, box[3])

    for drawing in package.related(part, "vmlDrawing").values():
        pattern = rb"(?s)(<\w+:shape\b(?:(?!:shape>).)*?:Row>)(\d+)(<.*?:shape>)"
        package.add(drawing, re.sub(pattern, moved, package.read(drawing)))
