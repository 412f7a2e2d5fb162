"""What calamine does not tell of an XLS or ODS file: its hidden rows, and its errors, which it reads as empty."""

from collections import defaultdict
from typing import Any

from sidekick_core.documents.office import Package
from sidekick_core.documents.workbooks.markup import Markup, Place

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_KIND = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"


def markups_of(data: bytes) -> dict[str, Markup]:
    """By the sheet's name."""
    markups: dict[str, Markup] = defaultdict(Markup)
    if not data.startswith(b"PK"):
        import xlrd

        for sheet in xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True).sheets():
            markups[sheet.name].hidden_rows = {row + 1 for row, look in sheet.rowinfo_map.items() if look.hidden}
            markups[sheet.name].errors = {
                (line, column): xlrd.error_text_from_code.get(cell.value, "#N/A")
                for line, row in enumerate(sheet.get_rows(), 1)
                for column, cell in enumerate(row, 1)
                if cell.ctype == xlrd.XL_CELL_ERROR
            }
    elif "content.xml" in (package := Package(data)):
        for table in package.xml("content.xml").iter(_TABLE + "table"):
            markup = markups[table.get(_TABLE + "name")]
            markup.hidden_rows, markup.errors = _of_an_open_document(table)
    return markups


def _of_an_open_document(table: Any) -> tuple[set[int], dict[Place, str]]:
    hidden, errors, line = set[int](), {}, 1
    for row in table.iter(_TABLE + "table-row"):
        column, end = 1, line + int(row.get(_TABLE + "number-rows-repeated", 1))
        if row.get(_TABLE + "visibility", "visible") != "visible":
            hidden.update(range(line, end))
        for cell in row:
            if cell.get(_KIND) == "error":
                errors[line, column] = "".join(cell.itertext())
            column += int(cell.get(_TABLE + "number-columns-repeated", 1))
        line = end
    return hidden, errors
