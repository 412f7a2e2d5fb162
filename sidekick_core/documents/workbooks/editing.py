"""Sets cells of an existing workbook. Its other cells, sheets, formats and charts stay as they are."""

import re
from collections.abc import Iterator
from typing import Any

from sidekick_core.documents.formats import kind_of, suffix_of
from sidekick_core.documents.isolation import in_subprocess
from sidekick_core.documents.workbooks import values
from sidekick_core.documents.workbooks.calculation import Spot, recalculate
from sidekick_core.documents.workbooks.cells import Book, sheet_title
from sidekick_core.documents.workbooks.markup import address_of, place_of
from sidekick_core.errors import SidekickError

_ADDRESS = re.compile(r"(?:'?(.+?)'?!)?\$?([A-Za-z]{1,3})\$?([1-9]\d{0,6})")
_USAGE = 'cells is a dict such as {"B2": 5, "C2": formula("=B2*2"), "A7": [a row, another row]}.'


def with_cells(data: bytes, name: str, cells: Any, sheet: str | int | None = None) -> tuple[bytes, list[str]]:
    """The changed workbook, and an account of what came of it."""
    if kind_of(data, name) != "xlsx" or not data.startswith(b"PK") or suffix_of(name) in (".ods", ".xlsb"):
        raise SidekickError(
            f"set_cells changes XLSX files, which {name} is not. Edit a CSV with write_file's replace; "
            "for another workbook, write a new .xlsx with write_table."
        )
    if not isinstance(cells, dict) or not cells:
        raise SidekickError(_USAGE)
    return in_subprocess(set_cells, data, name, cells, sheet)


def set_cells(data: bytes, name: str, cells: dict[Any, Any], sheet: str | int | None = None) -> tuple[bytes, list[str]]:
    book, formulas = Book(data), {}
    titles = book.titles
    changes = dict(_spots(book, name, cells, sheet))
    computed = {(title, place) for title in {title for title, _ in changes} for place in book[title].computed()}
    for (title, place), value in changes.items():
        if is_formula := isinstance(value, values.Formula):
            formulas[title, place] = value
        book[title].put(place, None if is_formula else value)
        if values.is_link(value):
            book[title].link(place, value)
    notes = [f"Added the sheet {title!r}." for title in book.titles if title not in titles]
    if lost := [
        f"{t}!{address_of(place)}" for t, place in changes if (t, place) in computed and (t, place) not in formulas
    ]:
        notes.append(f"{', '.join(lost[:10])} held a formula before. If that has moved, mend what refers to it.")
    notes += recalculate(book, data, name, formulas) + values.note_on_dead_formulas(changes.values())
    return book.saved(), notes


def _spots(book: Book, name: str, cells: dict[Any, Any], sheet: str | int | None) -> Iterator[tuple[Spot, Any]]:
    for address, given in cells.items():
        if not (found := _ADDRESS.fullmatch(str(address).strip())):
            raise SidekickError(f"{address!r} is no cell's address. {_USAGE}")
        title = _title(book, name, found[1].replace("''", "'") if found[1] else sheet)
        top, left = place_of(found[2].upper() + found[3])
        for line, row in enumerate(_block(given), top):
            for column, value in enumerate(row, left):
                if line > values.SHEET_ROWS or column > values.SHEET_COLUMNS:
                    raise SidekickError(f"{address} lies beyond the edge of a sheet.")
                yield (title, (line, column)), values.for_a_sheet(values.plain(value))


def _block(given: Any) -> list[Any]:
    """One value, a row, or a list of rows."""

    def is_list(value: Any) -> bool:
        return isinstance(value, list | tuple) and not values.is_formula(value)

    if not is_list(given):
        return [[given]]
    if given and all(isinstance(row, dict) for row in given):
        names = list(dict.fromkeys(key for row in given for key in row))
        return [names, *([row.get(key) for key in names] for row in given)]
    return list(given) if all(map(is_list, given)) else [given]


def _title(book: Book, name: str, wanted: str | int | None) -> str:
    titles = book.titles
    if wanted is None and len(titles) == 1:
        return titles[0]
    if isinstance(wanted, int) and 0 <= wanted < len(titles):
        return titles[wanted]
    if not isinstance(wanted, str):
        raise SidekickError(f"Say which sheet of {name} with sheet=: {titles}. A new name adds a sheet.")
    for title in titles:
        if title.strip().casefold() == sheet_title(wanted).strip().casefold():
            return title
    book.add_sheet(sheet_title(wanted))
    return sheet_title(wanted)
