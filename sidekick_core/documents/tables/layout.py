"""Finds the table among a file's rows: its header, and the titles, totals and footnotes that are not data."""

import re
from collections import Counter
from collections.abc import Collection
from statistics import median_high
from typing import Any, NamedTuple

from sidekick_core.documents.tables.columns import NO_VALUE, unprotected
from sidekick_core.documents.tables.dates import scan_date
from sidekick_core.documents.tables.numbers import scan_number
from sidekick_core.documents.tables.rows import Row
from sidekick_core.documents.tables.summaries import Shape, joined, says_total, summary_lines, sums_like_records
from sidekick_core.errors import SidekickError

_HEADER_WITHIN = 60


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
            # A line of headings that each span several columns has gaps, and stands above the real header.
            above = sample[index - 1].cells if not starts_block else []
            is_under_groups = "" in above[1:] and "" not in row.cells and index - 1 in merits
            merits[index] = (
                min(len(row.cells), usual_width),
                not re.search(r"^# |:$", str(row.cells[0])),
                # Among equals the first, unless what came before was a preamble that looks unlike the data.
                opens_data and (starts_block or usual_width == 1 or is_under_groups),
                -index,
            )
    return sample[max(merits, key=merits.__getitem__)] if merits else None


def column_names(header: Row | None, width: int) -> list[str]:
    labels = [" ".join(unprotected(cell).split()) for cell in header.cells] if header else []
    names: dict[str, None] = {}
    seen: Counter[str] = Counter()
    for index, label in enumerate(labels + [""] * (width - len(labels)), 1):
        name = label = label or f"column_{index}"
        while name in names:
            seen[label] += 1
            name = f"{label}_{seen[label] + 1}"
        names[name] = None
    return list(names)


class Body(NamedTuple):
    """The rows below the header."""

    records: list[Row]
    left_out: list[Row]
    joined: list[Row]  # each is now part of the record above it
    doubtful: list[Row]  # records that lack what the others have
    ambiguous: list[Row]  # records that look like the others and equal their sum


def body_of(rows: list[Row], header: Row | None, keep: Collection[int] = ()) -> Body:
    """The lines in `keep` are records, whatever they look like."""
    below = [row for row in rows if (not header or row.line > header.line) and row.line not in keep]
    width = header.filled if header else max(row.filled for row in rows)
    records, further, doubtful, others = below, list[Row](), list[Row](), set[int]()
    if width > 1:
        others = {row.line for row in below if header and row.cells == header.cells} | _units_row(below)
        shape = Shape(records := [row for row in below if row.line not in others])
        records, further = joined(records, shape)
        others |= _remarks(records, width)
        others |= summary_lines([row for row in records if row.line not in others], shape)
        records = [row for row in records if row.line not in others]
        doubtful = [row for row in records if shape.is_undated(row) and shape.has_amount(row)]
        if shape.date is None and len(records) > 2 and (lacks := shape.lacks(last := records[-1])):
            is_alone = lacks.difference(*map(shape.lacks, records[:-1]))
            doubtful = [last] if is_alone and shape.has_amount(last) else []
    sums = sums_like_records(
        records, shape if width > 1 else Shape(records), [row for row in below if row.line in others]
    )
    others |= {row.line for row in sums if says_total(row)}
    records = [row for row in records if row.line not in others]
    if keep:
        records = sorted(records + [row for row in rows if row.line in keep], key=lambda row: row.line)
    ambiguous = [row for row in sums if row.line not in others]
    return Body(records, [row for row in below if row.line in others], further, doubtful, ambiguous)


def check_widths(body: list[Row], header: Row) -> None:
    """A separator inside an unquoted cell, as in 1,234.50, moves every later cell into the wrong column."""
    if spilled := next((row for row in body if len(row.cells) > header.width), None):
        raise SidekickError(
            f"{spilled} has {len(spilled.cells)} cells, but the header on line {header.line} has {header.width}. "
            "A cell that holds the separator needs quotation marks; if the header is another line, pass header_row=."
        )


def is_labelled_total(row: Row) -> bool:
    return says_total(row) and not any(scan_date(str(cell)) for cell in row.cells)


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
    if set(body[0].cells) <= {"", "-"}:
        return {body[0].line}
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
