"""A CSV or TSV file, or a workbook's sheet, as typed rows, with an account of how it was read."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from sidekick_core.documents.formats import file_text, kind_of
from sidekick_core.documents.tables.columns import Column
from sidekick_core.documents.tables.dates import ORDERS
from sidekick_core.documents.tables.delimited import delimited_rows
from sidekick_core.documents.tables.layout import body_of, check_widths, column_names, find_header, is_labelled_total
from sidekick_core.documents.tables.numbers import scan_number
from sidekick_core.documents.tables.rows import MAX_CELLS, Row
from sidekick_core.documents.tables.workbook import Sheet, sheets_of
from sidekick_core.errors import SidekickError


@dataclass(frozen=True)
class Table:
    rows: list[dict[str, Any]]
    account: str  # the columns' types, and everything that was left out or looks odd


def read_table(
    data: bytes,
    name: str,
    sheet: str | int | None = None,
    *,
    dates: str = "",
    decimal: str = "",
    header_row: int | None = None,
    delimiter: str = "",
    encoding: str = "",
    text: Collection[str] = (),
    keep: Collection[int] = (),
    totals: Collection[int] | None = None,
    hidden: bool = True,
) -> Table:
    if dates.upper() not in ("", *ORDERS) or decimal not in ("", ".", ","):
        raise SidekickError('dates is "DMY", "MDY" or "YMD", and decimal is "." or ",".')
    notes: list[str] = []
    kind = kind_of(data, name)
    unseen: set[int] = set()
    if kind == "xlsx":
        chosen = _chosen(sheets_of(data, name), sheet, notes)
        rows, unseen = list(chosen.rows()), chosen.markup.hidden_rows
    elif kind == "text":
        content, note = file_text(data, name, encoding)
        if note:
            notes.append(note)
        rows = list(delimited_rows(content, name, delimiter))
    else:
        raise SidekickError(f"{name} holds {kind.upper()}, not a table. Use read_file for it.")
    if not rows:
        raise SidekickError(" ".join([f"{name} is empty.", *notes]))

    header = find_header(rows) if header_row is None else _row_at(rows, header_row)
    keep = {keep} if isinstance(keep, int) else set(keep)
    told = {totals} if isinstance(totals, int) else set(totals or ())
    body, others, further, doubtful, ambiguous = body_of([row for row in rows if row.line not in told], header, keep)
    others += [row for row in rows if row.line in told]
    warnings = []
    if ambiguous and totals is None:
        doubt = (
            f"{_named(ambiguous)} is ambiguous: it looks like the other rows, yet equals their sum. Pass "
            f"totals={[row.line for row in ambiguous[:50]]} to leave out what is a total, or totals=[] if all is data."
        )
        figures = (str(cell) for row in ambiguous for cell in row.cells if scan_number(str(cell)))
        if any(len(figure) > 1 for figure in figures):  # 1, 2, 3 is no reason to stop
            raise SidekickError(f"In {name}, {doubt}")
        warnings.append(f"CHECK, since it was kept: {doubt}")
    if unseen_rows := [row for row in body if row.line in unseen]:
        fate = "INCLUDED; hidden=False leaves them out" if hidden else "left out"
        warnings.append(
            f"{len(unseen_rows)} row(s), hidden or filtered out in the sheet, are {fate}: {_named(unseen_rows)}."
        )
        body = [row for row in body if hidden or row.line not in unseen]
    if not header:
        notes.append("No header row was found; if there is one, pass header_row=its line.")
    elif kind == "text":
        check_widths(body, header)

    columns = _columns(header, body, name, [text] if isinstance(text, str) else text)
    mark = decimal or _agreed(column.marks for column in columns)
    order = _agreed(orders for column in columns if len(orders := column.orders) == 1)
    values = [column.values(mark, order, given_order=dates.upper()) for column in columns]
    if labelled := next(filter(is_labelled_total, reversed(body)), None):
        warnings.append(f"Kept {labelled}, which reads like a total but is not the sum of the rows above.")
    if doubtful := [row for row in doubtful if row is not labelled and row not in others]:
        warnings.append(f"CHECK {_named(doubtful)}: kept as data, but lacking a date or a value that the rest have.")
    if left_out := [row for row in rows if header and row.line < header.line and row.line not in keep] + others:
        notes.append(f"Left out {len(left_out)} title, total, balance or remark line(s): {_named(left_out)}.")
    if further:
        notes.append(f"Joined {len(further)} line(s) to the row above: {_named(further)}.")
    if others or further:
        notes.append("If such a line is a row of data, pass keep=[its number].")
    names = [column.name for column in columns]
    types = ", ".join(f"{column.name!r} {column.kind}" for column in columns)
    notes += [note for column in columns for note in column.notes]
    return Table(
        [dict(zip(names, row, strict=True)) for row in zip(*values, strict=True)],
        " ".join([f"{name}: {len(body)} rows; {types}.", *warnings, *notes]),
    )


def _named(rows: list[Row]) -> str:
    if len(rows) <= 8:
        return ", ".join(map(str, rows))
    lines = ", ".join(str(row.line) for row in rows[3:-3][:30]) + (" and more" if len(rows) > 36 else "")
    return ", ".join([*map(str, rows[:3]), f"lines {lines}", *map(str, rows[-3:])])


def _chosen(sheets: list[Sheet], wanted: str | int | None, notes: list[str]) -> Sheet:
    if wanted is not None:
        for index, sheet in enumerate(sheets):
            if wanted == index or str(wanted).strip().casefold() == sheet.name.strip().casefold():
                return sheet
        raise SidekickError(f"There is no sheet {wanted!r}. The sheets are {[sheet.name for sheet in sheets]}.")
    openings = {sheet.name: list(islice(sheet.rows(), 30)) for sheet in sheets}
    filled = [sheet for sheet in sheets if openings[sheet.name]] or sheets
    # The first that is more than a cover page.
    chosen = max(filled, key=lambda s: (not s.hidden, min(2, sum(row.filled > 1 for row in openings[s.name]))))
    if rest := [sheet.name for sheet in filled if sheet is not chosen]:
        notes.append(f"This is ONLY sheet {chosen.name!r}; pass sheet= to read {', '.join(map(repr, rest))}.")
    return chosen


def _row_at(rows: list[Row], line: int) -> Row | None:
    header = next((row for row in rows if row.line == line), None)
    if line and not header:
        raise SidekickError(f"Line {line} is empty. header_row counts from 1, and 0 means that there is no header.")
    return header


def _columns(header: Row | None, body: list[Row], name: str, as_text: Collection[str]) -> list[Column]:
    width = max((len(row.cells) for row in [*body, *([header] if header else [])]), default=0)
    if width * len(body) > MAX_CELLS:
        raise SidekickError(f"{name} is over the limit of {MAX_CELLS:,} cells. Split it up.")
    lines = [row.line for row in body]
    columns = []
    for index, label in enumerate(column_names(header, width)):
        cells = [row.cells[index] if index < len(row.cells) else "" for row in body]
        if cells.count("") < len(cells) or (header and header.cells[index : index + 1] not in ([], [""])):
            columns.append(Column(label, cells, lines, as_text=label in as_text))
    return columns


def _agreed(findings: Iterable[set[str]]) -> str:
    found: set[str] = set().union(*findings)
    return found.pop() if len(found) == 1 else ""
