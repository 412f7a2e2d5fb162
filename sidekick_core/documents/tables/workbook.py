"""The rows of an XLSX workbook, with each cell as the spreadsheet shows it."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import range_boundaries

from sidekick_core.documents.formats import damaged
from sidekick_core.documents.tables.numbers import scan_number
from sidekick_core.documents.tables.rows import Row, filled_rows, trimmed
from sidekick_core.errors import SidekickError

# openpyxl warns about styling that it would not save again.
warnings.filterwarnings("ignore", module="openpyxl")


@dataclass(frozen=True)
class Sheet:
    name: str
    hidden: bool
    _file: str
    _data: bytes
    _values: Any
    _names_currencies: bool  # the workbook has several, so an amount means little without its own

    def rows(self) -> Iterable[Row]:
        return filled_rows(self._numbered(), self._file)

    def _numbered(self) -> Iterator[tuple[int, list[Any]]]:
        try:
            # In its streaming mode openpyxl tells of neither merged cells nor formulas that lack a value.
            xml = zipfile.ZipFile(io.BytesIO(self._data)).read(self._values._worksheet_path)
            merged = _merged_downwards(xml)
            formulas = None
            if re.search(rb"</f>(?:<v ?/>|<v></v>)?</c>", xml):
                formulas = _all_rows(load_workbook(io.BytesIO(self._data), read_only=True)[self.name])
            carried: dict[int, tuple[int, Any]] = {}
            for line, row in enumerate(_all_rows(self._values), 1):
                cells = [_priced(cell) if self._names_currencies else _shown(cell) for cell in row]
                for column, cell in enumerate(next(formulas) if formulas else ()):
                    if cell.data_type == "f" and cells[column] == "" and row[column].data_type != "str":
                        cells[column] = str(getattr(cell.value, "text", cell.value))
                carried = {column: merge for column, merge in carried.items() if line <= merge[0]}
                for column, (_, value) in carried.items() if any(cell != "" for cell in cells) else ():
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = value
                carried |= {
                    column: (last, cells[column]) for column, last in merged.get(line, ()) if _is_label(cells, column)
                }
                yield line, cells
        except Exception as error:
            raise damaged(self._file) from error


def sheets_of(data: bytes, name: str) -> list[Sheet]:
    try:
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except Exception as error:
        raise damaged(name) from error
    if not book.worksheets:
        raise SidekickError(f"{name} has no sheet with cells.")
    mixed = len(set(map(_currency_of, book._number_formats)) - {""}) > 1
    return [Sheet(sheet.title, sheet.sheet_state != "visible", name, data, sheet, mixed) for sheet in book.worksheets]


def _all_rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # some programs state a size that cuts rows off
    return iter(sheet.iter_rows())


def _merged_downwards(xml: bytes) -> dict[int, list[tuple[int, int]]]:
    """For each line where cells merged over several lines begin: their column and their last line."""
    merged: dict[int, list[tuple[int, int]]] = {}
    for area in re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', xml):
        left, top, right, bottom = range_boundaries(area.decode())
        if left == right:
            merged.setdefault(top, []).append((left - 1, bottom))
    return merged


def _is_label(cells: list[Any], column: int) -> bool:
    """A merged label holds for each of its rows, but a merged amount must count once."""
    return column < len(cells) and not isinstance(cells[column], int | float)


def _currency_of(number_format: str) -> str:
    found = re.search(r"\[\$([^\]-]+)|(?<!\[)([$€£¥₹])", number_format)
    return (found[1] or found[2]) if found else ""


def _priced(cell: Any) -> Any:
    if type(value := _shown(cell)) in (int, float) and (currency := _currency_of(cell.number_format)):
        # Never three places, which could be thousands.
        digits = f"{value:.2f}" if round(value, 2) == value else f"{value:.6f}"
        return written if scan_number(written := f"{currency}{digits}") else value
    return value


def _shown(cell: Any) -> Any:
    value = cell.value
    if value is None or isinstance(value, str):
        return trimmed(value or "")
    if isinstance(value, datetime):
        return value.date() if value.time() == time() else value
    if isinstance(value, float):
        value = int(value) if value.is_integer() and abs(value) < 1e15 else float(f"{value:.15g}")
    # A postcode's or a telephone number's format, such as 00000-0000.
    if type(value) is int and value >= 0 and re.fullmatch(r'0[0#][0# "\\-]*', cell.number_format):
        padded = str(value).zfill(len(re.findall("[0#]", cell.number_format)))
        return padded if padded.startswith("0") else value
    return value
