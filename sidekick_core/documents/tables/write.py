"""Rows as a CSV, TSV or XLSX file in which text never turns into a formula."""

import csv
import io
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font, PatternFill

from sidekick_core.documents.formats import suffix_of
from sidekick_core.documents.workbooks import values
from sidekick_core.documents.workbooks.cells import sheet_title
from sidekick_core.documents.workbooks.markup import letters_of
from sidekick_core.documents.workbooks.values import Formula
from sidekick_core.errors import SidekickError

_MOST_LINKS = 65_000  # in a sheet, for Excel
_MONEY = "#,##0.00"
# A sign before a number, or signs alone as in +/-, compute nothing.
_FORMULA = re.compile(r"\s*[=@]|\s*[-+](?![\d.,\s]*$|[-+/\s]*$)|[\t\r]")
_BOLD, _LINKED = Font(name="Calibri", size=11, bold=True), Font(name="Calibri", size=11, u="single", color="1A56B8")

Grid = list[list[Any]]


def table_file(name: str, rows: Any, formats: dict[str, str] | None = None, notes: list[str] | None = None) -> bytes:
    """`rows` is a list of dicts, or of lists with the header first. For XLSX it may map sheet names to such lists.

    `formats` gives a workbook's columns their number formats. What the writer should know is added to `notes`.
    """
    suffix, notes = suffix_of(name), [] if notes is None else notes
    if suffix not in (".xlsx", ".csv", ".tsv"):
        raise SidekickError(f"A table's name ends in .xlsx, .csv or .tsv, which {name} does not.")
    given = rows if isinstance(rows, dict) and rows and suffix == ".xlsx" else {"Sheet1": rows}
    sheets = {str(title): _grid(sheet) for title, sheet in given.items()}
    notes += values.note_on_dead_formulas(value for grid in sheets.values() for row in grid for value in row)
    if suffix == ".xlsx":
        return _workbook(name, sheets, formats or {}, notes)
    writer = csv.writer(text := io.StringIO(), delimiter="\t" if suffix == ".tsv" else ",")
    writer.writerows([_csv_cell(value) for value in row] for row in sheets["Sheet1"])
    # Without the mark, Excel reads UTF-8 as the system's old code page.
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")


def _grid(rows: Any) -> Grid:
    if isinstance(rows, list | tuple) and rows:
        if all(isinstance(row, dict) for row in rows):
            names = list(dict.fromkeys(name for row in rows for name in row))
            return [[str(name) for name in names], *([values.plain(row.get(name)) for name in names] for row in rows)]
        if all(isinstance(row, list | tuple) for row in rows):
            return [[values.plain(value) for value in row] for row in rows]
    raise SidekickError('rows must be a non-empty list of dicts, such as [{"Category": "Food", "Total": 12.5}].')


def _csv_cell(value: Any) -> Any:
    if isinstance(value, Formula):
        raise SidekickError("A formula needs a workbook. Write a .xlsx, or work the value out in code.")
    if isinstance(value, str):
        # read_table takes an apostrophe before such a sign for this protection, so a text's own gets another.
        return "'" + value if _FORMULA.match(value) or re.match(r"'+\s*[-+=@\d]", value) else value
    # Written as 1.234, it could be taken for thousands when it is read again.
    return (
        f"{value}0"
        if isinstance(value, float | Decimal) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", str(value))
        else value
    )


def _workbook(name: str, sheets: dict[str, Grid], formats: dict[str, str], notes: list[str]) -> bytes:
    if any(len(grid) > values.SHEET_ROWS or max(map(len, grid)) > values.SHEET_COLUMNS for grid in sheets.values()):
        raise SidekickError("The rows exceed what Excel holds in a sheet. Write a .csv instead.")
    headings = [str(heading) for grid in sheets.values() for heading in grid[0]]
    if not isinstance(formats, dict) or not set(formats) <= set(headings):
        raise SidekickError(f'formats is a dict such as {{"Share": "0.0%"}}, with keys among {headings[:30]}.')
    sheets = {title: [list(map(values.for_a_sheet, row)) for row in grid] for title, grid in sheets.items()}
    book, formulas = Workbook(write_only=True), dict[str, Formula]()
    book.properties.creator = ""
    for title, grid in sheets.items():
        sheet = book.create_sheet(sheet_title(title))
        for cells in _rows(sheet, grid, formats):
            sheet.append(cells)
        for line, row in enumerate(grid, 1):
            spots = ((f"{sheet.title}!{letters_of(n)}{line}", v) for n, v in enumerate(row, 1) if type(v) is Formula)
            formulas.update(spots)
    book.save(saved := io.BytesIO())
    if not formulas:
        return saved.getvalue()
    from sidekick_core.documents.workbooks.editing import with_cells

    data, account = with_cells(saved.getvalue(), name, formulas)
    notes += account
    return data


def _rows(sheet: Any, grid: Grid, formats: dict[str, str]) -> Iterator[list[Any]]:
    sheet.freeze_panes = "A2"
    sheet.sheet_properties.pageSetUpPr.fitToPage, sheet.page_setup.fitToHeight = True, 0
    column_formats = []
    for index in range(max(map(len, grid))):
        column = [row[index] for row in grid if index < len(row) and row[index] is not None]
        longest = max((10 if type(value) is Formula else len(str(value)) for value in column[:500]), default=0)
        sheet.column_dimensions[letters_of(index + 1)].width = min(60, max(10, longest + 4))
        heading = str(grid[0][index]) if index < len(grid[0]) else ""
        column_formats.append((formats.get(heading, ""), _number_format(column), Formula in set(map(type, column))))
    links = 0
    for line, row in enumerate(grid):
        cells = [_cell(sheet, value, *form) for value, form in zip(row, column_formats, strict=False)]
        for cell, value in zip(cells, row, strict=True):
            if values.is_link(value) and (links := links + 1) <= _MOST_LINKS:
                cell.hyperlink, cell.font = value, _LINKED
        if not line or (row is grid[-1] and _sums_a_column(row)):
            for cell in cells:
                cell.font, cell.fill = _BOLD, PatternFill("solid", fgColor="E8ECF2")
        for cell, below in zip(cells, grid[1] if not line and len(grid) > 1 else (), strict=False):
            if type(below) in (int, float, Decimal, Formula):
                cell.alignment = Alignment(horizontal="right")
        yield cells


def _sums_a_column(row: list[Any]) -> bool:
    formulas = ((letters_of(n), value.text) for n, value in enumerate(row, 1) if type(value) is Formula)
    return any(re.search(rf"\({own}2:{own}\d+\)", text.replace("$", "")) for own, text in formulas)


def _number_format(column: list[Any]) -> str:
    if fractions := [value for value in column if isinstance(value, float | Decimal)]:
        return _MONEY if all(abs(float(value) - round(float(value), 2)) < 1e-9 for value in fractions) else "General"
    return "0"  # General would show a long number as 1.2E+11


def _cell(sheet: Any, value: Any, chosen_format: str, fitting_format: str, has_formulas: bool) -> Any:
    cell = WriteOnlyCell(sheet, None if type(value) is Formula else value)
    if isinstance(value, str):
        cell.data_type = "s"
        if _FORMULA.match(value):
            cell.quotePrefix = True  # so that it is still text after the user has edited the cell
    elif chosen_format:
        cell.number_format = str(chosen_format)
    elif type(value) is int and 1900 <= value <= 2100 and not has_formulas:
        cell.number_format = "0"  # it may be a year among amounts
    elif type(value) in (int, float, Decimal) or (type(value) is Formula and fitting_format == _MONEY):
        cell.number_format = fitting_format
    return cell
