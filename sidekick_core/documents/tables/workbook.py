"""The rows of an XLSX, XLS or ODS workbook. Calamine gives the values, and an XLSX file's markup the rest."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, time
from functools import cached_property
from typing import Any

from python_calamine import SheetTypeEnum, SheetVisibleEnum, load_workbook

from sidekick_core.documents.currencies import SIGN
from sidekick_core.documents.formats import explained
from sidekick_core.documents.isolation import in_subprocess
from sidekick_core.documents.office import Package
from sidekick_core.documents.tables.numbers import scan_number
from sidekick_core.documents.tables.other_workbooks import markups_of
from sidekick_core.documents.tables.rows import MAX_CELLS, Row, filled_rows, trimmed
from sidekick_core.documents.workbooks.markup import Markup, Place, address_of, number_formats, sheet_parts
from sidekick_core.errors import SidekickError

Merges = list[tuple[tuple[int, int], tuple[int, int]]]
_MAX_AREA = 10 * MAX_CELLS  # calamine sets memory aside for the empty cells too
_PADDED = re.compile(r'0[0#][0# "\\-]*')  # a postcode's or a telephone number's format, such as 00000-0000


@dataclass
class Sheet:
    name: str
    hidden: bool
    _file: str
    _source: Any  # calamine's workbook, or what was read from it
    _package: Package | None = None  # only XLSX has one
    formats: list[str | int] = field(default_factory=list)

    @cached_property
    def markup(self) -> Markup:
        with explained(self._file):
            return Markup(self._package.read(sheet_parts(self._package)[self.name]) if self._package else b"")

    @cached_property
    def links(self) -> dict[Place, str]:
        relations = self._package.relations(sheet_parts(self._package)[self.name]) if self._package else []
        targets = {each.get("Id"): each.get("Target") for each in relations}
        return {place: targets.get(relation, "") for place, relation in self.markup.links().items()}

    @cached_property
    def _content(self) -> tuple[list[list[Any]], Merges]:
        if (corner := self.markup.corner())[0] * corner[1] > _MAX_AREA:
            raise SidekickError(
                f"{self._file} has cells as far out as {address_of(corner)}, which spans more than the limit of "
                f"{_MAX_AREA:,} cells. The stray ones must be cleared."
            )
        with explained(self._file):
            grid, merges = _read(self._source, self.name) if self._package else self._source
            never_computed = {place: self.markup.formula(place) for place in self.markup.never_computed()}
        for (row, column), text in (self.markup.errors | never_computed).items():
            grid += [[] for _ in range(row - len(grid))]
            grid[row - 1] += [""] * (column - len(grid[row - 1]))
            grid[row - 1][column - 1] = text
        return grid, merges

    def stored(self) -> list[list[Any]]:
        """Every row from the first, with each value as it is stored."""
        return self._content[0]

    def rows(self) -> Iterable[Row]:
        """With labels tidied, and with the zeros and the currency that only a cell's format holds."""
        return filled_rows(self._numbered(), self._file)

    @cached_property
    def _telling_formats(self) -> dict[int, list[tuple[int, str]]]:
        own = {style: code for style, code in enumerate(self.formats) if isinstance(code, str)}
        # Where the workbook has several currencies, an amount means little without its own.
        mixed = len(set(map(_currency_of, own.values())) - {""}) > 1
        telling = {
            style: code for style, code in own.items() if _PADDED.fullmatch(code) or (mixed and _currency_of(code))
        }
        by_line: dict[int, list[tuple[int, str]]] = {}
        for (line, column), code in self.markup.styled(telling):
            by_line.setdefault(line, []).append((column - 1, code))
        return by_line

    def _numbered(self) -> Iterator[tuple[int, list[Any]]]:
        grid, merges = self._content
        merged: dict[int, list[tuple[int, int]]] = {}
        for (top, left), (bottom, right) in merges:
            if left == right:
                merged.setdefault(top + 1, []).append((left, bottom + 1))
        carried: dict[int, tuple[int, Any]] = {}
        for line, row in enumerate(grid, 1):
            cells = [plain(value) for value in row]
            for column, code in self._telling_formats.get(line, ()):
                if column < len(cells) and type(cells[column]) in (int, float):
                    cells[column] = _as_formatted(cells[column], code)
            if carried := {column: merge for column, merge in carried.items() if line <= merge[0]}:
                for column, (_, value) in carried.items() if any(cell != "" for cell in cells) else ():
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = value
            for column, last in merged.get(line, ()):
                # A merged label holds for each of its rows, but a merged amount must count once.
                if column < len(cells) and not isinstance(cells[column], int | float):
                    carried[column] = (last, cells[column])
            yield line, cells


def sheets_of(data: bytes, name: str) -> list[Sheet]:
    with explained(name):
        package = Package(data) if data.startswith(b"PK") else None
        if package and "_rels/.rels" in package and package.main.endswith(".xml"):
            book, formats = load_workbook(io.BytesIO(data)), number_formats(package)
            sheets = [Sheet(title, hidden, name, book, package, formats) for title, hidden in _titles(book)]
        else:  # nothing tells how much memory these will take
            sheets = in_subprocess(_read_whole, data, name)
    if not sheets:
        raise SidekickError(f"{name} has no sheet with cells.")
    return sheets


def _titles(book: Any) -> list[tuple[str, bool]]:
    sheets = (each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet)
    return [(each.name, each.visible != SheetVisibleEnum.Visible) for each in sheets]


def _read(book: Any, title: str) -> tuple[list[list[Any]], Merges]:
    sheet = book.get_sheet_by_name(title)
    return sheet.to_python(skip_empty_area=False), sheet.merged_cell_ranges or []


def _read_whole(data: bytes, name: str) -> list[Sheet]:
    book = load_workbook(io.BytesIO(data))
    sheets = [Sheet(title, hidden, name, _read(book, title)) for title, hidden in _titles(book)]
    markups = markups_of(data)
    for sheet in sheets:
        sheet.markup = markups[sheet.name]
    return sheets


def plain(value: Any) -> Any:
    if (kind := type(value)) is str:
        return trimmed(value)
    if kind is float:
        return int(value) if value.is_integer() and abs(value) < 1e15 else float(f"{value:.15g}")
    return value.date() if kind is datetime and value.time() == time() else value


def _currency_of(number_format: str) -> str:
    found = re.search(rf"\[\$([^\]-]+)|(?<!\[)({SIGN})", number_format)
    return (found[1] or found[2]) if found else ""


def _as_formatted(value: float, number_format: str) -> Any:
    if currency := _currency_of(number_format):
        # Never three places, which could be thousands.
        digits = f"{value:.2f}" if round(value, 2) == value else f"{value:.6f}"
        return written if scan_number(written := f"{currency}{digits}") else value
    padded = str(value).zfill(len(re.findall("[0#]", number_format)))
    return padded if type(value) is int and value >= 0 and padded.startswith("0") else value
