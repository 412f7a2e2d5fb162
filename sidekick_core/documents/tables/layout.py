"""Finds the table among a file's rows: its header, and the titles, totals and footnotes that are not data."""

import re
from collections import Counter
from statistics import median_high
from typing import Any

from sidekick_core.documents.tables.columns import NO_VALUE
from sidekick_core.documents.tables.dates import scan_date
from sidekick_core.documents.tables.numbers import scan_number
from sidekick_core.documents.tables.rows import Row
from sidekick_core.errors import SidekickError

_HEADER_WITHIN = 60
_TOTAL = re.compile(
    r"(?:(?:grand|sub|sous)[ -]?)?total[es]?\b.{0,30}|.{1,30} totals?:?|sum:?|(?:zwischen|gesamt|end)?summe\b.{0,30}"
    r"|(?:ins)?gesamt(?:betrag|ergebnis)?:?|(?:eind)?totaal:?|summa:?|suma:?|razem:?|итого:?|合計|合计"
    r"|(?:opening|closing|ending) balance:?|(?:anfangs|end)saldo:?",
    re.IGNORECASE,
)


def find_header(rows: list[Row]) -> Row | None:
    """The widest row of labels above the data, or None if the table starts with data."""
    sample = rows[:_HEADER_WITHIN]
    several = [row for row in rows[: _HEADER_WITHIN * 3] if row.filled > 1] or sample
    usual_width = median_high(len(row.cells) for row in several)
    usual_filled = median_high(row.filled for row in several)
    patterns = [[_is_value(cell) for cell in row.cells] for row in sample]  # where each row has values
    merits = {}
    widest_data = 0
    for index, (row, below) in enumerate(zip(sample, [*sample[1:], sample[-1]], strict=True)):
        starts_block = index == 0 or sample[index - 1].line < row.line - 1
        if not _is_labels(row):
            widest_data = max(widest_data, row.filled)
        elif row.filled * 2 > usual_filled and (starts_block or row.filled > widest_data):
            opens_data = below is not row and not _is_labels(below) and patterns[index + 1] not in patterns[:index]
            merits[index] = (
                min(len(row.cells), usual_width),
                not re.search(r"^# |:$", str(row.cells[0])),
                # Among equals the first, unless what came before was a preamble that looks unlike the data.
                opens_data and (starts_block or usual_width == 1),
                -index,
            )
    return sample[max(merits, key=merits.__getitem__)] if merits else None


def column_names(header: Row | None, width: int) -> list[str]:
    labels = [" ".join(str(cell).split()) for cell in header.cells] if header else []
    names: dict[str, None] = {}
    seen: Counter[str] = Counter()
    for index, label in enumerate(labels + [""] * (width - len(labels)), 1):
        name = label = label or f"column_{index}"
        while name in names:
            seen[label] += 1
            name = f"{label}_{seen[label] + 1}"
        names[name] = None
    return list(names)


def data_rows(rows: list[Row], header: Row | None) -> tuple[list[Row], list[Row]]:
    """The rows of data, and the others below the header."""
    body = [row for row in rows if not header or row.line > header.line]
    width = header.filled if header else max(row.filled for row in rows)
    others = {row.line for row in body if header and width > 1 and row.cells == header.cells}
    if width > 1:
        others |= _remarks(body, width) | _units_row(body)
        others |= _totals([row for row in body if row.line not in others])
    return [row for row in body if row.line not in others], [row for row in body if row.line in others]


def check_widths(body: list[Row], header: Row) -> None:
    """A separator inside an unquoted cell, as in 1,234.50, moves every later cell into the wrong column."""
    if spilled := next((row for row in body if len(row.cells) > header.width), None):
        raise SidekickError(
            f"{spilled} has {len(spilled.cells)} cells, but the header on line {header.line} has {header.width}. "
            "A cell that holds the separator needs quotation marks; if the header is another line, pass header_row=."
        )


def is_labelled_total(row: Row) -> bool:
    return _says_total(row) and not any(scan_date(str(cell)) for cell in row.cells)


def _says_total(row: Row) -> bool:
    return any(isinstance(cell, str) and _TOTAL.fullmatch(cell) for cell in row.cells[:4])


def _is_value(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(scan_number(cell) or scan_date(cell))


def _is_labels(row: Row) -> bool:
    cells = [cell for cell in row.cells if cell != ""]
    values = [cell for cell in cells if _is_value(cell) or cell.lower() in NO_VALUE]
    # Columns are often named after years or months.
    periods = all(re.fullmatch(r"(?:19|20)\d\d", str(cell)) for cell in values) or (
        len(values) > 2 and all(scan_date(str(cell)) for cell in values)
    )
    return not values or (periods and cells[0] not in values)


def _units_row(body: list[Row]) -> set[int]:
    """A second line of the header, such as “EUR” or “(kg)”, has words above every column of numbers or dates."""
    if len(body) < 3 or any(map(_is_value, body[0].cells)):
        return set()
    first, below = body[0], body[1:_HEADER_WITHIN]
    words = [index for index, cell in enumerate(first.cells) if cell.lower() not in NO_VALUE]
    valued = [
        i for i in words if all(_is_value(row.cells[i]) for row in below if row.cells[i : i + 1] not in ([], [""]))
    ]
    are_units = all(re.fullmatch(r"[(\[].{1,20}[)\]]|\S{1,4}", first.cells[index]) for index in words)
    return {first.line} if valued and are_units and (0 not in words or 0 in valued) else set()


def _remarks(body: list[Row], width: int) -> set[int]:
    """Comments, rules, and lone text at the end where data rows begin with a value or are much fuller."""
    lone = [row for row in body if row.filled == 1 and not _is_value(row.cells[-1])]
    remarks = {row.line for row in lone if re.match(r"#\s|//|[-=_*]{3}", row.cells[-1])}
    full = [row for row in body[:_HEADER_WITHIN] if row.filled > 1]
    if not full:
        return remarks
    if all(_is_value(row.cells[0]) for row in full):
        return remarks | {row.line for row in lone if len(row.cells) == 1}
    lone_lines = {row.line for row in lone}
    last = max(row.line for row in body if row.line not in lone_lines)
    tail = [row for row in lone if row.line > last]
    if tail and (tail[0].line > last + 1 or (width > 2 and len(str(tail[0].cells[-1]).split()) > 2)):
        remarks |= {row.line for row in tail}
    return remarks


def _totals(body: list[Row]) -> set[int]:
    """Rows that would count everything twice. A label is not enough, since Total is also a petrol station."""
    labelled = {row.line for row in body if is_labelled_total(row)}
    if not body or not (labelled or _is_bare_figures(body[-1]) or _says_total(body[-1])):
        return set()
    plain = [row for row in body[:-1] if row.line not in labelled] or body[:1]
    # Columns in which a row of data always has something, and those where that is a number or a date.
    always = [i for i in range(min(len(row.cells) for row in plain)) if all(row.cells[i] != "" for row in plain)]
    valued = [i for i in always if all(_is_value(row.cells[i]) for row in plain[:_HEADER_WITHIN])]
    totals: set[int] = set()
    start = 0
    for index, row in enumerate(body):
        is_last = row is body[-1] and 0 in always and index > 1 and (_is_bare_figures(row) or _says_total(row))
        if row.line in labelled or is_last:
            cells = row.cells + [""] * (max(always, default=0) + 1 - len(row.cells))
            unlike = sum(cells[i] == "" for i in always) > 1 or not all(_is_value(cells[i]) for i in valued)
            everything = [other for other in body[:-1] if other.line not in totals] if row is body[-1] else []
            if (unlike and row.line in labelled) or _adds_up(row, body[start:index]) or _adds_up(row, everything):
                totals.add(row.line)
            start = index + 1
    return totals


def _is_bare_figures(row: Row) -> bool:
    return row.cells[0] == "" and all(cell == "" or _is_value(cell) for cell in row.cells)


def _adds_up(total: Row, rows: list[Row]) -> bool:
    def amount(row: Row, column: int, mark: str) -> float:
        number = scan_number(str(row.cells[column])) if column < len(row.cells) else None
        return float(number.plain(mark)) if number else 0.0

    return any(
        (stated := amount(total, column, mark)) and abs(sum(amount(row, column, mark) for row in rows) - stated) < 0.011
        for column in range(len(total.cells))
        for mark in ".,"
    )
