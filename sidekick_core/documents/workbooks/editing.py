"""Sets cells of an existing workbook. Its other cells, sheets, formats and charts stay as they are."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Any

from sidekick_core.documents.formats import kind_of, suffix_of
from sidekick_core.documents.isolation import in_subprocess
from sidekick_core.documents.workbooks import values
from sidekick_core.documents.workbooks.calculation import Spot, recalculate
from sidekick_core.documents.workbooks.cells import Book, sheet_title
from sidekick_core.documents.workbooks.markup import address_of, pivot_sources, place_of
from sidekick_core.documents.workbooks.rows import Shift, grow_table, shifted
from sidekick_core.errors import SidekickError

_ADDRESS = re.compile(r"(?:'?(.+?)'?!)?\$?([A-Za-z]{1,3})\$?([1-9]\d{0,6})")
_USAGE = 'cells is a dict such as {"B2": 5, "C2": formula("=B2*2"), "A7": [a row, another row]}.'


def check_editable(data: bytes, name: str) -> None:
    if kind_of(data, name) != "xlsx" or not data.startswith(b"PK") or suffix_of(name) in (".ods", ".xlsb"):
        raise SidekickError(
            f"This changes XLSX files, which {name} is not. Edit a CSV or a Word table with write_file's replace; "
            "for another workbook, write a new .xlsx with write_table."
        )


def with_cells(data: bytes, name: str, cells: Any, sheet: str | int | None = None) -> tuple[bytes, list[str]]:
    """The changed workbook, and an account of what came of it."""
    check_editable(data, name)
    if not isinstance(cells, dict) or not cells:
        raise SidekickError(_USAGE)
    return in_subprocess(set_cells, data, name, cells, sheet)


def set_cells(data: bytes, name: str, cells: dict[Any, Any], sheet: str | int | None = None) -> tuple[bytes, list[str]]:
    book, formulas = Book(data), {}
    titles = book.titles
    changes = dict(_spots(book, name, cells, sheet))
    notes = [f"Added the sheet {title!r}." for title in book.titles if title not in titles]
    computed = {(title, place) for title in {title for title, _ in changes} for place in book[title].computed()}
    for title in titles:
        filled = {place for (own, place), value in changes.items() if own == title and value is not None}
        notes += [grow_table(book, title, *each) for each in book[title].tables_above(filled)] if filled else []
    for (title, place), value in changes.items():
        if is_formula := isinstance(value, values.Formula):
            formulas[title, place] = value
        book[title].put(place, None if is_formula else value)
        if values.is_link(value):
            book[title].link(place, value)
    if lost := [
        f"{t}!{address_of(place)}" for t, place in changes if (t, place) in computed and (t, place) not in formulas
    ]:
        notes.append(f"{', '.join(lost[:10])} held a formula before. If that has moved, mend what refers to it.")
    notes += recalculate(book, data, name, formulas, lambda spot: spot)
    return book.saved(), notes + values.note_on_dead_formulas(changes.values()) + _note_on_pivots(book)


def change_rows(
    data: bytes, name: str, sheet: str | None, after: int, rows: list[list[Any]], removed: int
) -> tuple[bytes, list[str]]:
    """Inserts rows after a row, or else removes so many. A None leaves a cell the formula of its neighbour."""
    book = Book(data)
    if sheet and sheet.casefold() not in map(str.casefold, book.titles):
        raise SidekickError(f"{name} has no sheet {sheet!r}. It has {book.titles}.")
    title = _title(book, name, sheet)
    is_under_heading = not book[title].has_figures(after) and book[title].has_figures(after + 1)
    shift = Shift(after, len(rows), after + 1 if is_under_heading else after) if rows else Shift(after, -removed)
    book = shifted(book, title, shift)
    for line, row in enumerate(rows, after + 1):
        book[title].imitate(shift.line(shift.model), line)
        for column, value in enumerate(row, 1):
            if value not in (None, ""):
                book[title].put((line, column), values.for_a_sheet(values.plain(_as_typed(value))))
    back = Shift(after, -shift.count)
    notes = recalculate(
        book, data, name, {}, lambda at: (title, (back.line(at[1][0]), at[1][1])) if at[0] == title else at
    )
    return book.saved(), notes + values.note_on_dead_formulas(v for row in rows for v in row) + _note_on_pivots(book)


def _as_typed(value: Any) -> Any:
    """A tool's arguments have no dates."""
    with suppress(TypeError, ValueError):
        return date.fromisoformat(value) if re.fullmatch(r"\d{4}-\d\d-\d\d", value) else value
    return value


def _note_on_pivots(book: Book) -> list[str]:
    note = "Its pivot tables are refreshed when the file is opened. Until then their figures are OLD: quote none."
    return [note] if pivot_sources(book.package) else []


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
