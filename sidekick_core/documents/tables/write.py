"""Rows as a CSV, TSV or XLSX file in which text never turns into a formula."""

import csv
import io
import math
import re
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import get_column_letter

from sidekick_core.documents.formats import suffix_of
from sidekick_core.documents.tables.numbers import without_noise
from sidekick_core.errors import SidekickError

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH = 1_048_576, 16_384, 32_767
_FORMULA = re.compile(r"\s*[=@]|\s*[-+](?![\d.,\s]*$)|[\t\r]")


def table_file(name: str, rows: Any) -> bytes:
    """`rows` is a list of dicts, or of lists with the header first. For XLSX it may map sheet names to such lists."""
    suffix = suffix_of(name)
    if suffix == ".xlsx":
        sheets = rows if isinstance(rows, dict) and rows else {"Sheet1": rows}
        return _workbook({str(title): _grid(sheet) for title, sheet in sheets.items()})
    if suffix not in (".csv", ".tsv"):
        raise SidekickError(f"A table's name ends in .xlsx, .csv or .tsv, which {name} does not.")
    writer = csv.writer(text := io.StringIO(), delimiter="\t" if suffix == ".tsv" else ",")
    writer.writerows([_csv_cell(value) for value in row] for row in _grid(rows))
    # Without the mark, Excel reads UTF-8 as the system's old code page.
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")


def _grid(rows: Any) -> list[list[Any]]:
    if isinstance(rows, list | tuple) and rows:
        if all(isinstance(row, dict) for row in rows):
            names = list(dict.fromkeys(name for row in rows for name in row))
            return [[str(name) for name in names], *([_plain(row.get(name)) for name in names] for row in rows)]
        if all(isinstance(row, list | tuple) for row in rows):
            return [[_plain(value) for value in row] for row in rows]
    raise SidekickError('rows must be a non-empty list of dicts, such as [{"Category": "Food", "Total": 12.5}].')


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return without_noise(value) if math.isfinite(value) else str(value)
    return value if value is None or isinstance(value, str | int | Decimal | date | time) else str(value)


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return "'" + value if _FORMULA.match(value) else value
    # Written as 1.234, it could be taken for thousands when it is read again.
    return (
        f"{value}0"
        if isinstance(value, float | Decimal) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", str(value))
        else value
    )


def _workbook(sheets: dict[str, list[list[Any]]]) -> bytes:
    for grid in sheets.values():
        too_long = any(isinstance(value, str) and len(value) > _CELL_LENGTH for row in grid for value in row)
        if too_long or len(grid) > _SHEET_ROWS or max(map(len, grid)) > _SHEET_COLUMNS:
            raise SidekickError("The rows exceed what Excel holds in a cell or a sheet. Write a .csv instead.")
    book = Workbook(write_only=True)
    for title, grid in sheets.items():
        sheet = book.create_sheet(re.sub(r"[\\/*?:\[\]\x00-\x1f]", " ", title)[:31])
        sheet.freeze_panes = "A2"
        formats = []
        for index in range(max(map(len, grid))):
            column = [row[index] for row in grid if index < len(row) and row[index] is not None]
            longest = max((len(str(value)) for value in column[:500]), default=0)
            sheet.column_dimensions[get_column_letter(index + 1)].width = min(60, max(10, longest + 4))
            formats.append(_number_format(column))
        header = [_cell(sheet, value, "General") for value in grid[0]]
        for cell in header:
            cell.font, cell.fill = Font(name="Calibri", size=11, bold=True), PatternFill("solid", fgColor="E8ECF2")
        sheet.append(header)
        for row in grid[1:]:
            sheet.append([_cell(sheet, value, form) for value, form in zip(row, formats, strict=False)])
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def _number_format(column: list[Any]) -> str:
    fractions = [value for value in column if isinstance(value, float | Decimal)]
    if fractions:
        return (
            "#,##0.00" if all(abs(float(value) - round(float(value), 2)) < 1e-9 for value in fractions) else "General"
        )
    return "0"  # General would show a long number as 1.2E+11


def _cell(sheet: Any, value: Any, number_format: str) -> Any:
    loses_digits = isinstance(value, int | Decimal) and math.fabs(Decimal(value)) >= (
        1e15 if type(value) is int else 1e13
    )
    if loses_digits or (isinstance(value, datetime | time) and value.tzinfo):
        value = str(value)
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", value) if isinstance(value, str) else value)
    if isinstance(value, str):
        cell.data_type = "s"
        if _FORMULA.match(value):
            cell.quotePrefix = True  # so that it is still text after the user has edited the cell
    elif type(value) in (int, float, Decimal):
        cell.number_format = number_format
    return cell
