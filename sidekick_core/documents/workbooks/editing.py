"""Sets cells of an existing workbook. Its other cells, sheets, formats and charts stay as they are."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Any

from sidekick_core.documents.formats import kind_of, suffix_of
from sidekick_core.documents.isolation import in_subprocess
from sidekick_core.documents.tables.workbook import sheets_of
from sidekick_core.documents.workbooks import values
from sidekick_core.documents.workbooks.calculation import Spot, recalculate
from sidekick_core.documents.workbooks.cells import Book, sheet_title
from sidekick_core.documents.workbooks.markup import address_of, place_of, places_in, sheet_parts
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
    return _finished(book, name, changes, notes)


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
    book.changed.add(title)
    changes: dict[Spot, Any] = {}
    for line, row in enumerate(rows, after + 1):
        book[title].imitate(shift.line(shift.model), line)
        for column, value in enumerate(row, 1):
            if value not in (None, ""):
                changes[title, (line, column)] = value = values.for_a_sheet(values.plain(_as_typed(value)))
                book[title].put((line, column), value)
    back = Shift(after, -shift.count)
    notes = recalculate(
        book, data, name, {}, lambda at: (title, (back.line(at[1][0]), at[1][1])) if at[0] == title else at
    )
    return _finished(book, name, changes, notes)


def _finished(book: Book, name: str, changes: dict[Spot, Any], notes: list[str]) -> tuple[bytes, list[str]]:
    notes = notes + values.note_on_dead_formulas(changes.values()) + _void_pivots(book)
    data = book.saved()
    # Another library reads it back. A number in a cell that is formatted as a date, say, is no longer that number.
    sheets, odd = {sheet.name: sheet for sheet in sheets_of(data, name)}, []
    for (title, (line, column)), value in changes.items():
        if isinstance(value, str | int | float) and value != "":
            row = sheets[title].stored()[line - 1 : line] or [[]]
            if (cell := row[0][column - 1] if column <= len(row[0]) else "") != value:
                odd.append(f"{title}!{address_of((line, column))} as {str(cell)[:60]!r}")
    return data, notes + ([f"CHECK: the saved file reads {', '.join(odd[:10])}."] if odd else [])


def _as_typed(value: Any) -> Any:
    """A tool's arguments have no dates."""
    with suppress(TypeError, ValueError):
        return date.fromisoformat(value) if re.fullmatch(r"\d{4}-\d\d-\d\d", value) else value
    return value


def _void_pivots(book: Book) -> list[str]:
    """Only a spreadsheet program can refresh one. Previews and Excel's protected view would show its old figures."""
    package, voided = book.package, []
    parts = sheet_parts(package)
    tables = {package.xml(each).get("name"): t for t in parts for each in package.related(parts[t], "table").values()}
    changed = {None, *book.changed}  # a named range may lie anywhere
    for title, pivot in ((t, each) for t in parts for each in package.related(parts[t], "pivotTable").values()):
        caches = map(package.xml, package.related(pivot, "pivotCacheDefinition").values())
        sources = (source for cache in caches for source in cache.iter("{*}worksheetSource"))
        if any(source.get("sheet", tables.get(source.get("name"))) in changed for source in sources):
            location = package.xml(pivot).find("{*}location")
            (top, left), *_ = places = list(places_in(location.get("ref")))
            first = top + int(location.get("firstDataRow")), left + int(location.get("firstDataCol"))
            for place in places:
                if place[0] >= first[0] and place[1] >= first[1] and len(book[title].cells.get(place, ())):
                    book[title].put(place, "(refresh)")
            voided.append(f"{title}!{location.get('ref')}")
    how = "until a spreadsheet program opens the file for editing. Formulas that use them are old. Sum in code."
    return [f"The pivot tables at {', '.join(voided)} show “(refresh)” in place of figures {how}"] if voided else []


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
