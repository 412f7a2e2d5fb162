"""The cells of an XLSX file, changed in its XML. A library that loads and saves it whole would drop charts and more."""

import copy
import posixpath
import re
from bisect import bisect
from collections.abc import Iterator
from datetime import date, datetime, time
from typing import Any

from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, to_excel

from sidekick_core.documents.office import KEEP_SPACES, RELATION_ID, Package, element, tag_of
from sidekick_core.documents.workbooks.markup import (
    Place,
    address_of,
    format_code,
    moved_formula,
    number_formats,
    pivot_sources,
    place_of,
    places_in,
    sheet_parts,
)
from sidekick_core.errors import SidekickError

_NEW_SHEET = (
    b'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">'
    b'<sheetFormatPr defaultColWidth="18" defaultRowHeight="15"/><sheetData/></worksheet>'
)
_SHEET_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"
# The format fixes the order of an element's children. These are the ones that come before a new one.
_BEFORE_LINKS = (
    "sheetData sheetCalcPr sheetProtection protectedRanges scenarios autoFilter sortState dataConsolidate "
    "customSheetViews mergeCells phoneticPr conditionalFormatting dataValidations"
)
_BEFORE_CALCULATION = "sheets functionGroups externalReferences definedNames"


def sheet_title(wanted: str) -> str:
    return re.sub(r"[\\/*?:\[\]\x00-\x1f]", " ", wanted)[:31].strip("'") or "Sheet"


def _child(parent: Any, tag: str, after: str) -> Any:
    if (child := parent.find(f"{{*}}{tag}")) is None:
        place = max((index + 1 for index, each in enumerate(parent) if tag_of(each) in after.split()), default=0)
        parent.insert(place, child := element(parent, tag))
    return child


def _covers(area: str, place: Place) -> bool:
    (top, left), (bottom, right) = (place_of(area.split(":")[end]) for end in (0, -1))
    return top <= place[0] <= bottom and left <= place[1] <= right


class Book:
    def __init__(self, data: bytes) -> None:
        self.package = package = Package(data)
        self._root = package.xml(package.main)
        self._sheets: dict[str, Cells] = {}
        self._formats = number_formats(package)
        self.changed: set[str] = set()  # the sheets in which a value has changed
        self._restyled: dict[tuple[str, str], str] = {}
        from_1904 = self._root.find("{*}workbookPr[@date1904]")
        self.epoch = (
            MAC_EPOCH if from_1904 is not None and from_1904.get("date1904") in ("1", "true") else WINDOWS_EPOCH
        )

    @property
    def titles(self) -> list[str]:
        return list(sheet_parts(self.package))

    def __getitem__(self, title: str) -> "Cells":
        if title not in self._sheets:
            self._sheets[title] = Cells(self, title, sheet_parts(self.package)[title])
        return self._sheets[title]

    def add_sheet(self, title: str) -> None:
        package, sheets, number = self.package, self._root.find("{*}sheets"), 1
        while (part := posixpath.join(posixpath.dirname(package.main), f"worksheets/sheet{number}.xml")) in package:
            number += 1
        package.add(part, _NEW_SHEET, _SHEET_TYPE)
        relation = package.relate(package.main, "worksheet", f"worksheets/sheet{number}.xml")
        number = max(int(each.get("sheetId")) for each in sheets) + 1
        element(sheets, "sheet", name=title, sheetId=str(number), **{RELATION_ID: relation})

    def format_of(self, cell: Any) -> str:
        return format_code(self._formats[int(cell.get("s", 0))]) if self._formats else "General"

    def set_format(self, cell: Any, code: str) -> None:
        if (key := (cell.get("s", "0"), code)) not in self._restyled:
            styles = self.package.xml(next(iter(self.package.related(self.package.main, "styles").values())))
            codes, looks = _child(styles, "numFmts", ""), styles.find("{*}cellXfs")
            number = str(max([163, *(int(each.get("numFmtId")) for each in styles.iter("{*}numFmt"))]) + 1)
            element(codes, "numFmt", numFmtId=number, formatCode=code)
            looks.append(look := copy.deepcopy(looks[int(key[0])]))
            look.attrib.update({"numFmtId": number, "applyNumberFormat": "1"})
            for listing in (codes, looks):
                listing.set("count", str(len(listing)))
            self._formats.append(code)
            self._restyled[key] = str(len(looks) - 1)
        cell.set("s", self._restyled[key])

    def saved(self) -> bytes:
        """A spreadsheet program is asked to work everything out again, and loses its list of where formulas were."""
        _child(self._root, "calcPr", _BEFORE_CALCULATION).set("fullCalcOnLoad", "1")
        for source in pivot_sources(self.package):
            source.getroottree().getroot().set("refreshOnLoad", "1")
        chains = self.package.related(self.package.main, "calcChain")
        for relation in self.package.relations(self.package.main):
            if relation.get("Id") in chains:
                self.package.remove(chains[relation.get("Id")])
                relation.getparent().remove(relation)
        self._drop_unused_texts()
        return self.package.saved()

    def _drop_unused_texts(self) -> None:
        """Texts are stored apart from their cells, and one that was removed would go out with the file."""
        sheets = [part for part in self.package if re.search(r"sheets/[^/]+\.xml$", part)]
        roots = map(self.package.xml, {*sheets, *sheet_parts(self.package).values()})
        used = {int(each.text) for root in roots for each in root.iterfind(".//{*}c[@t='s']/{*}v") if each.text}
        for part in self.package.related(self.package.main, "sharedStrings").values():
            for number, text in enumerate(self.package.xml(part).iterfind("{*}si")):
                if number not in used:
                    del text[:]
                    element(text, "t")


class Cells:
    """Of one sheet."""

    def __init__(self, book: Book, title: str, part: str) -> None:
        self._book, self._title, self._part = book, title, part
        self._root = book.package.xml(part)
        self._rows: dict[int, Any] = {}
        self.cells: dict[Place, Any] = {}
        line = 0
        for row in self._root.find("{*}sheetData"):  # an address may be left out where it follows on
            self._rows[line := int(row.get("r", line + 1))] = row
            row.set("r", str(line))
            column = 0
            for cell in row.iterfind("{*}c"):
                column = place_of(cell.get("r"))[1] if cell.get("r") else column + 1
                cell.set("r", address_of((line, column)))
                self.cells[line, column] = cell
        self._lines = sorted(self._rows)
        self._arrays = [each.get("ref") for each in self._root.iterfind(".//{*}f[@t='array'][@ref]")]
        self._merges = [each.get("ref") for each in self._root.iterfind("{*}mergeCells/{*}mergeCell")]
        self._tables = [book.package.xml(each) for each in book.package.related(part, "table").values()]
        self._links = {each.get("ref"): each for each in self._root.iterfind("{*}hyperlinks/{*}hyperlink")}

    def computed(self) -> list[Place]:
        """The cells whose values come from formulas."""
        own = sorted(place for place in self.cells if self.formula(place) is not None)
        return own + [p for area in self._arrays if ":" in area for p in list(places_in(area))[1:] if p in self.cells]

    def formula(self, place: Place) -> Any:
        """Its element, or None."""
        return self.cells[place].find("{*}f") if place in self.cells else None

    def has_figures(self, line: int) -> bool:
        """Numbers, dates or formulas, which a heading seldom has."""
        cells = self._rows.get(line, ())
        return any(cell.find("{*}f") is not None or (cell.get("t", "n") == "n" and len(cell)) for cell in cells)

    def imitate(self, model: int, line: int, columns: range = range(20_000)) -> None:
        """Gives a row's empty cells the looks and the formulas of another row."""
        for source in self._rows[model].iterfind("{*}c") if model in self._rows else ():
            origin = place_of(source.get("r"))
            if origin[1] not in columns or len(cell := self._cell(place := (line, origin[1]))):
                continue
            cell.set("s", source.get("s", "0"))
            if (formula := self.formula(origin)) is not None and ":" not in formula.get("ref", ""):
                array = {"t": "array", "ref": address_of(place)} if formula.get("t") == "array" else {}
                element(cell, "f", **array).text = moved_formula(f"={formula.text}", origin, place)[1:]

    def tables_above(self, places: set[Place]) -> Iterator[tuple[Any, int]]:
        """Each Excel table that some of these lie right under, and how many rows they add to it."""
        for table in self._tables:
            (_, left), (bottom, right) = (place_of(table.get("ref").split(":")[end]) for end in (0, -1))
            lines = {line for line, column in places if left <= column <= right}
            lines -= {line for (line, column), cell in self.cells.items() if left <= column <= right and len(cell)}
            if count := next(n for n in range(len(lines) + 1) if bottom + n + 1 not in lines):
                yield table, count

    def put(self, place: Place, value: Any) -> None:
        """The cell keeps its look. Text stays text, whatever it begins with."""
        self._check_free(place)
        self._book.changed.add(self._title)
        cell = self._cell(place)
        if cell.find("{*}f[@t='shared']") is not None:
            self.unshare()
        del cell[:]
        for attribute in ("t", "cm", "vm"):
            cell.attrib.pop(attribute, None)
        if (link := self._links.pop(address_of(place), None)) is not None:
            (links := link.getparent()).remove(link)
            if links.find("*") is None:
                self._root.remove(links)
        if isinstance(value, str):
            cell.set("t", "inlineStr")
            element(element(cell, "is"), "t", **{KEEP_SPACES: "preserve"}).text = value
        elif isinstance(value, date | time):
            if not is_date_format(self._book.format_of(cell)):
                clock = "yyyy-mm-dd hh:mm" if isinstance(value, datetime) else "hh:mm"
                self._book.set_format(cell, "yyyy-mm-dd" if type(value) is date else clock)
            store_value(cell, to_excel(value, self._book.epoch))
        elif value is not None:
            store_value(cell, value)

    def link(self, place: Place, address: str) -> None:
        relation = self._book.package.relate(self._part, "hyperlink", address, TargetMode="External")
        links = _child(self._root, "hyperlinks", _BEFORE_LINKS)
        element(links, "hyperlink", ref=address_of(place), **{RELATION_ID: relation})

    def _check_free(self, place: Place) -> None:
        where = f"{self._title}!{address_of(place)}"
        if area := next((a for a in self._merges if _covers(a, place) and place != next(places_in(a))), None):
            raise SidekickError(f"{where} is hidden inside the merged cells {area}. Set the first of those.")
        if area := next((a for a in self._arrays if _covers(a, place) and len(set(a.split(":"))) > 1), None):
            raise SidekickError(f"{where} is part of one formula that fills {area}, so it cannot be set alone.")
        for table in self._tables:
            is_heading = table.get("headerRowCount") != "0" and place[0] == next(places_in(table.get("ref")))[0]
            if is_heading and _covers(table.get("ref"), place):
                raise SidekickError(f"{where} names a column of an Excel table, so only Excel can change it safely.")

    def _cell(self, place: Place) -> Any:
        """A new one looks like the one above it, as when a row is added to a list."""
        line, column = place
        if line not in self._rows:
            self._lines.insert(index := bisect(self._lines, line), line)
            self._rows[line] = element(rows := self._root.find("{*}sheetData"), "row", r=str(line))
            if index:
                self._rows[self._lines[index - 1]].addnext(self._rows[line])
            else:
                rows.insert(0, self._rows[line])
        if place not in self.cells:
            (row := self._rows[line]).attrib.pop("spans", None)
            index = sum(place_of(each.get("r"))[1] < column for each in row.iterfind("{*}c"))
            row.insert(index, cell := element(row, "c", r=address_of(place)))
            self.cells[place] = cell
            if style := self._style_for_new(line, column):
                cell.set("s", style)
            if (extent := self._root.find("{*}dimension")) is not None:
                bottom, right = place_of(extent.get("ref").split(":")[-1])
                extent.set("ref", f"A1:{address_of((max(bottom, line), max(right, column)))}")
        return self.cells[place]

    def _style_for_new(self, line: int, column: int) -> str:
        if (line - 2, column) in self.cells and (line - 1, column) in self.cells:  # so the one above is no heading
            return str(self.cells[line - 1, column].get("s", ""))
        columns = self._root.iterfind("{*}cols/{*}col")
        return next((c.get("style", "") for c in columns if int(c.get("min")) <= column <= int(c.get("max"))), "")

    def unshare(self) -> None:
        """A formula that was filled down is stored in its first cell. This gives each cell its own."""
        shared = {at: own for at in self.cells if (own := self.formula(at)) is not None and own.get("t") == "shared"}
        firsts = {formula.get("si"): (f"={formula.text}", place) for place, formula in shared.items() if formula.text}
        for place, formula in shared.items():
            formula.text = moved_formula(*firsts[formula.get("si")], place)[1:]
            formula.attrib.clear()


def store_value(cell: Any, value: Any, *, is_error: bool = False) -> None:
    """A number, or what a formula gives."""
    cell[:] = cell.findall("{*}f")
    cell.attrib.pop("t", None)
    if isinstance(value, bool | str):
        cell.set("t", "e" if is_error else "b" if isinstance(value, bool) else "str")
    element(cell, "v").text = str(int(value)) if isinstance(value, bool) else re.sub(r"^(-?\d+)\.0$", r"\1", str(value))
