"""A CSV, TSV or XLSX file as typed rows, with an account of how it was read."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from sidekick_core.documents.formats import decode, encoding_of, kind_of, note_on_guess
from sidekick_core.documents.tables.columns import Column
from sidekick_core.documents.tables.dates import ORDERS
from sidekick_core.documents.tables.delimited import delimited_rows
from sidekick_core.documents.tables.layout import check_widths, column_names, data_rows, find_header, is_labelled_total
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
) -> Table:
    if dates.upper() not in ("", *ORDERS) or decimal not in ("", ".", ","):
        raise SidekickError('dates is "DMY", "MDY" or "YMD", and decimal is "." or ",".')
    notes: list[str] = []
    kind = kind_of(data, name)
    if kind == "xlsx":
        rows = list(_chosen(sheets_of(data, name), sheet, notes).rows())
    elif kind == "text":
        encoding = encoding or encoding_of(data, name)
        if note := note_on_guess(data, encoding):
            notes.append(note)
        rows = list(delimited_rows(decode(data, name, encoding), name, delimiter))
    else:
        raise SidekickError(f"{name} holds {kind.upper()}, not CSV, TSV or XLSX. Use read_file for it.")
    if not rows:
        raise SidekickError(" ".join([f"{name} is empty.", *notes]))

    header = find_header(rows) if header_row is None else _row_at(rows, header_row)
    body, others = data_rows(rows, header)
    if not header:
        notes.append("No header row was found; if there is one, pass header_row=its line.")
    elif kind == "text":
        check_widths(body, header)
    if left_out := [row for row in rows if header and row.line < header.line] + others:
        shown = left_out if len(left_out) <= 6 else left_out[:3] + left_out[-3:]
        notes.append(f"Left out {len(left_out)} title, total or remark line(s): {', '.join(map(str, shown))}.")

    if doubtful := next(filter(is_labelled_total, reversed(body)), None):
        notes.append(f"Kept {doubtful}, which reads like a total but is not the sum of the rows above.")

    columns = _columns(header, body, name)
    for column in columns:
        if column.name in ([text] if isinstance(text, str) else text):
            column.kind = "text"
    mark = decimal or _agreed(column.marks for column in columns)
    order = _agreed(orders for column in columns if len(orders := column.orders) == 1)
    values = [column.values(mark, order, given_order=dates.upper()) for column in columns]
    names = [column.name for column in columns]
    types = ", ".join(f"{column.name!r} {column.kind}" for column in columns)
    notes += [note for column in columns for note in column.notes]
    return Table(
        [dict(zip(names, row, strict=True)) for row in zip(*values, strict=True)],
        " ".join([f"{name}: {len(body)} rows; {types}.", *notes]),
    )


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


def _columns(header: Row | None, body: list[Row], name: str) -> list[Column]:
    width = max((len(row.cells) for row in [*body, *([header] if header else [])]), default=0)
    if width * len(body) > MAX_CELLS:
        raise SidekickError(f"{name} is over the limit of {MAX_CELLS:,} cells. Split it up.")
    lines = [row.line for row in body]
    columns = []
    for index, label in enumerate(column_names(header, width)):
        cells = [row.cells[index] if index < len(row.cells) else "" for row in body]
        if cells.count("") < len(cells) or (header and header.cells[index : index + 1] not in ([], [""])):
            columns.append(Column(label, cells, lines))
    return columns


def _agreed(findings: Iterable[set[str]]) -> str:
    found: set[str] = set().union(*findings)
    return found.pop() if len(found) == 1 else ""
