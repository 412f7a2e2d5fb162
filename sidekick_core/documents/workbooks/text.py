"""A workbook as text: for a model to read, and as its cells look in a spreadsheet."""

import re
from collections.abc import Iterator
from datetime import timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import partial
from itertools import islice
from typing import Any

import ironcalc

from sidekick_core.documents.office import Package
from sidekick_core.documents.tables.rows import Row, filled_rows
from sidekick_core.documents.tables.workbook import Sheet, plain, sheets_of
from sidekick_core.documents.workbooks.markup import Place, address_of, format_code, place_of, sheet_parts


def workbook_text(data: bytes, name: str, *, exact: bool = False) -> str:
    """MarkItDown reads a workbook through pandas, which drops leading zeros and writes NaN in empty cells."""
    lines, sheets = [], sheets_of(data, name)
    package = Package(data) if sheets[0].formats else None
    for sheet in sheets:
        lines.append(f"## {sheet.name}{' (hidden)' if sheet.hidden else ''}")
        has_header, notes = False, _notes(package, sheet.name) if package else []
        for row in sheet.rows():
            cells = _exactly(sheet, row) if exact else (" ".join(str(cell).split()) for cell in row.cells)
            escaped = " | ".join(cell.replace("|", r"\|") for cell in cells)
            lines.append(f"| {escaped} | row {row.line}" if exact else f"| {escaped} |")
            if row.line in sheet.markup.hidden_rows:
                lines[-1] += " (hidden)"
            if not has_header and (has_header := row.filled > 1):  # a lone cell above it is a title
                lines.append("|" + "-|" * len(row.cells))
            while notes and notes[-1][0] <= row.line:
                lines.append(notes.pop()[1])
        lines += [note for _, note in reversed(notes)]
    return "\n".join(lines)


def _notes(package: Package, title: str) -> list[tuple[int, str]]:
    """What the sheet says beside its cells, each with its row, the last first."""
    part, notes = sheet_parts(package)[title], []
    for root in map(package.xml, package.related(part, "comments").values()):
        authors = {str(number): each.text or "" for number, each in enumerate(root.iter("{*}author"))}
        for note in root.iter("{*}comment"):
            text, author = "".join(each.text or "" for each in note.iter("{*}t")), authors.get(note.get("authorId"), "")
            if author.startswith("tc="):  # a thread, whose copy here begins with a paragraph for old versions of Excel
                text, author = text.split("\n\n", 2)[-1], ""
            cell, who = note.get("ref").partition(":")[0], f" by {author}" if author else ""
            notes.append((place_of(cell)[0], f"[Note on {cell}{who}: {' '.join(text.split())}]"))
    for pivot in package.related(part, "pivotTable").values():
        area = package.xml(pivot).find("{*}location").get("ref")
        notes.append((0, f"[{area} is a pivot table. Its figures are those of its last refresh, and may be old.]"))
    return sorted(notes, reverse=True)


def _exactly(sheet: Sheet, row: Row) -> Iterator[str]:
    stored = sheet.stored()[row.line - 1]
    for column, cell in enumerate(row.cells, 1):
        place, own = (row.line, column), stored[column - 1] if column <= len(stored) else ""
        text = re.sub(r"\r\n|\r|\n", "<br>", own) if own and isinstance(own, str) else str(cell)
        if formula := sheet.markup.formula(place):
            text = f"{'not yet computed' if text == formula else text} [{address_of(place)}: {formula}]"
        elif text.startswith("="):
            text += " [text, not a formula]"
        link = sheet.links.get(place, "")
        yield text if link.removeprefix("mailto:") in text else f"{text} <{link}>"


def displayed_rows(sheet: Sheet, most: int) -> list[Row]:
    """Its first rows, with numbers in their cells' formats. Dates are given year first, which nobody misreads."""
    numbered = ((line, list(map(plain, cells))) for line, cells in enumerate(sheet.stored(), 1))
    rows = list(islice(filled_rows(numbered, sheet.name), most))
    codes: dict[Place, str] = {}
    for place, code in sheet.markup.styled({n: format_code(each) for n, each in enumerate(sheet.formats) if each}):
        if not rows or place[0] > rows[-1].line:
            break
        codes[place] = code
    formatter = partial(_formatted, ironcalc.create("formats", "en", "UTC"))
    return [
        row._replace(cells=[formatter(cell, codes.get((row.line, n), "")) for n, cell in enumerate(row.cells, 1)])
        for row in rows
    ]


def _duration(length: timedelta, with_seconds: bool) -> str:
    minutes, seconds = divmod(round(abs(length.total_seconds())), 60)
    shown = f"{'-' if length < timedelta() else ''}{minutes // 60}:{minutes % 60:02}"
    return f"{shown}:{seconds:02}" if with_seconds else shown


def _rounded(value: float, code: str) -> tuple[float, str]:
    """The figure to show, and a format that only lays it out: IronCalc rounds halves down, and loses a carry."""
    literal = r'"[^"]*"|[\\_*].|\[[^\]]*\]'
    sections = re.sub(literal, "", code).split(";")
    section = sections[1] if value < 0 and len(sections) > 1 else sections[0]
    places = len(found[1]) if (found := re.search(r"\.([0#?]+)", section)) else 0
    figure = Decimal(f"{value:.15g}").scaleb(2 * section.count("%"))
    if re.search("[eE][-+]", section):
        places -= figure.adjusted()
    elif thousands := re.search(r"[0#?](,+)(?![0#?,])", section):
        places -= 3 * len(thousands[1])
    rounded = figure.scaleb(places).to_integral_value(ROUND_HALF_UP).scaleb(-places)
    return float(rounded), re.sub(f"({literal})|%", lambda found: found[1] or '"%"', code)


def _formatted(model: Any, value: Any, code: str) -> str:
    if type(value) is bool:
        return str(value).upper()
    if isinstance(value, timedelta):
        return _duration(value, with_seconds="s" in code or not code)
    # IronCalc draws no fractions.
    if type(value) not in (int, float) or not re.search("[0#]", code) or re.search(r"[?#0]/[?\d]", code):
        return str(value)
    rounded, code = _rounded(value, re.sub(r"\[\$([^\]-]*)[^\]]*\]", r'"\1"', code))
    sign = "-" if rounded < 0 and ";" not in code else ""  # IronCalc would drop that of -1
    model.update_cell_with_number(0, 1, 1, -rounded if sign else rounded)
    style = model.get_cell_style(0, 1, 1)
    style["num_fmt"] = code
    model.set_cell_style(0, 1, 1, style)
    shown = model.get_formatted_cell_value(0, 1, 1).strip()
    return str(value) if shown.startswith("#") else sign + shown
