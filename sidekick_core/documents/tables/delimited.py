"""The rows of CSV and TSV text, whichever separator it was saved with."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from statistics import mode

from sidekick_core.documents.tables.numbers import scan_number
from sidekick_core.documents.tables.rows import Row, filled_rows, trimmed
from sidekick_core.errors import SidekickError
from sidekick_core.workspace.sandbox import MAX_FILE_BYTES

_DELIMITERS = "\t;|,"  # a comma last, since it also stands inside numbers and names
_NO_DELIMITER = "\x1f"
_SAMPLE_LINES = 200


def delimited_rows(text: str, name: str, delimiter: str = "") -> Iterable[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    if fenced := re.fullmatch(r"\s*```\w*(\s.*)```\s*", text, re.DOTALL):  # as pasted from a chat
        text = fenced[1]
    # The added line shows up a quotation mark that is still open at the end.
    lines = io.StringIO(text.rstrip("\x1a\0") + "\n\n", newline=None).readlines()
    if declared := re.match(r'"?sep=(.)', lines[0], re.IGNORECASE):
        lines[0], delimiter = "\n", delimiter or declared[1]
    return filled_rows(_records(lines, delimiter or _delimiter(lines[:_SAMPLE_LINES]), name), name)


def _records(lines: list[str], delimiter: str, name: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    for cells in reader:
        if reader.line_num > start + 1:
            try:
                list(csv.reader(lines[start : reader.line_num], reader.dialect, strict=True))
            except csv.Error:
                raise SidekickError(
                    f"{name}, line {start + 1}: a quotation mark opens a cell and is never closed, which would swallow "
                    "the rows after it. Remove or close it."
                ) from None
        yield start + 1, [trimmed(cell) for cell in cells]
        start = reader.line_num


def _delimiter(sample: list[str]) -> str:
    """The one that splits a long run of lines, beginning with a header."""
    sample = [line for line in sample if line.strip()]
    numbers = sum(1 for _ in takewhile(scan_number, map(str.strip, reversed(sample[1:]))))
    if numbers * 2 >= len(sample) > 0 and "," not in sample[-numbers - 1]:
        return _NO_DELIMITER  # one column of numbers, whose commas are their own
    runs = {delimiter: _longest_run(sample, delimiter) for delimiter in _DELIMITERS}
    longest = max(map(len, runs.values()))
    if longest < min(2, len(sample)) or not longest:
        # With no run of rows, the header is the first line or, under a title and above nothing, the last.
        last = next((line for line in reversed(sample) if line.strip('"\n')), "")
        labels = "" if len(sample) > 10 or re.search(r'\d|[^"], ', last) else last
        return next((mark for line in [*sample[:1], labels] for mark in _DELIMITERS if mark in line), _NO_DELIMITER)

    def merit(delimiter: str) -> tuple[bool, int]:
        width = mode(map(len, runs[delimiter]))
        first = next(cells for cells in runs[delimiter] if len(cells) >= width)
        return not re.search(r"\d", "".join(first)), len(runs[delimiter])

    return max((delimiter for delimiter, run in runs.items() if len(run) * 2 > longest), key=merit)


def _longest_run(sample: list[str], delimiter: str) -> list[list[str]]:
    runs: list[list[list[str]]] = [[]]
    for cells in csv.reader(sample, delimiter=delimiter, skipinitialspace=True):
        if len(cells) > 1:
            runs[-1].append(cells)
        else:
            runs.append([])
    return max(runs, key=len)
