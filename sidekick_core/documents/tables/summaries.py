"""Tells a table's records from the lines among them: totals, balances, and the second lines of a description.

Shape and arithmetic decide, in any language. A total lacks what the other rows have, and equals their sum. A row that
equals their sum and lacks nothing could be either, so the reader has to ask.
"""

import re
from collections import Counter
from collections.abc import Callable
from itertools import combinations, pairwise, takewhile
from typing import Any

from sidekick_core.documents.tables.columns import NO_VALUE
from sidekick_core.documents.tables.dates import compact_date, scan_date
from sidekick_core.documents.tables.numbers import scan_number
from sidekick_core.documents.tables.rows import Row

_SAMPLE = 120
_EDGE = 4  # rows at either end that may be balances
_DIGITS_ALIKE = str.maketrans("123456789", "0" * 9)
# A familiar label only tips a doubtful case, since Total is also a petrol station.
_TOTAL = re.compile(
    r"(?:(?:grand|sub|sous)[ -]?)?total[es]?\b.{0,30}|.{1,30} totals?:?|sum:?|(?:zwischen|gesamt|end)?summe\b.{0,30}"
    r"|(?:ins)?gesamt(?:betrag|ergebnis)?:?|(?:opening|closing|ending) balance:?|(?:anfangs|end)saldo:?",
    re.IGNORECASE,
)


def says_total(row: Row) -> bool:
    return any(isinstance(cell, str) and _TOTAL.fullmatch(cell) for cell in row.cells[:4])


def _cell(row: Row, column: int) -> Any:
    return row.cells[column] if column < len(row.cells) else ""


def _kind(cell: Any) -> str:
    if isinstance(cell, str) and cell.lower() in NO_VALUE:
        return ""
    if compact_date(cell) or not isinstance(cell, str | int | float) or (isinstance(cell, str) and scan_date(cell)):
        return "date"
    return "number" if type(cell) in (int, float) or scan_number(str(cell)) else "text"


def _equal(one: float, other: float) -> bool:
    return abs(one) > 0.004 and abs(abs(one) - abs(other)) < 0.0051


class Shape:
    """What most of a table's rows have in common."""

    def __init__(self, rows: list[Row]) -> None:
        sample = rows if len(rows) <= 2 * _SAMPLE else rows[:_SAMPLE] + rows[-_SAMPLE:]
        width = max((len(row.cells) for row in sample), default=0)
        kinds = [[_kind(_cell(row, column)) for column in range(width)] for row in sample]
        dates = Counter(column for row in kinds for column, kind in enumerate(row) if kind == "date")
        texts = Counter(column for row in kinds for column, kind in enumerate(row) if kind in ("text", "number"))
        self.date = max((c for c in sorted(dates) if dates[c] + 2 >= texts[c]), key=dates.__getitem__, default=None)
        self._is_date: dict[Any, bool] = {}
        records = [row for row in kinds if self.date is None or row[self.date] == "date"]
        columns = [Counter(column) for column in zip(*records, strict=True)]
        self.unused = {index for index, seen in enumerate(columns) if seen[""] == len(records)}
        self.usual = [index for index, seen in enumerate(columns) if seen[""] * 2 < len(records) + (len(records) == 2)]
        self.first = min(self.usual, default=0)
        self.amounts = [index for index, seen in enumerate(columns) if seen["number"] > seen["text"] + seen["date"]]
        self.words = {index for index, seen in enumerate(columns) if seen["text"]} - {self.date, *self.amounts}
        written = (scan_number(str(_cell(row, column))) for row in sample for column in self.amounts)
        marks = Counter(number.mark for number in written if number)
        self._mark = "," if marks[","] > marks["."] else "."

    def is_undated(self, row: Row) -> bool:
        if self.date is None:
            return False
        cell = _cell(row, self.date)
        form = cell.translate(_DIGITS_ALIKE) if isinstance(cell, str) else type(cell)
        if not self._is_date.get(form):
            self._is_date[form] = _kind(cell) == "date"
        return not self._is_date[form]

    def lacks(self, row: Row) -> set[int]:
        missing = {column for column in self.usual if _cell(row, column) == ""}
        return missing | {self.date} if self.date is not None and self.is_undated(row) else missing

    def amount(self, row: Row, column: int) -> float:
        if type(cell := _cell(row, column)) in (int, float):
            return float(cell)
        return float(number.plain(self._mark)) if cell and (number := scan_number(str(cell))) else 0.0

    def has_amount(self, row: Row) -> bool:
        return any(_kind(_cell(row, column)) == "number" for column in self.amounts)


def joined(rows: list[Row], shape: Shape) -> tuple[list[Row], list[Row]]:
    """The rows with the further lines of their descriptions, and those lines."""
    if shape.date is None or not shape.amounts:
        return rows, []
    whole: list[Row] = []
    further: list[Row] = []
    for previous, row in zip([None, *rows], rows, strict=False):
        if previous and _cell(row, shape.first) == "" and row.line <= previous.line + 2:
            filled = [column for column, cell in enumerate(row.cells) if cell != ""]
            if set(filled) <= shape.words and not shape.is_undated(whole[-1]):
                cells = whole[-1].cells + [""] * (len(row.cells) - len(whole[-1].cells))
                for column in filled:
                    cells[column] = f"{cells[column]} {row.cells[column]}".strip()
                whole[-1] = whole[-1]._replace(cells=cells)
                further.append(row)
                continue
        whole.append(row)
    return whole, further


def summary_lines(rows: list[Row], shape: Shape) -> set[int]:
    if not (odd := {row.line: lacks for row in rows if (lacks := shape.lacks(row))}):
        return set()
    lines = _balance_lines(rows, odd, shape)
    rows = [row for row in rows if row.line not in lines]
    lines |= _opening_and_closing(rows, odd, shape)
    return lines | _totals([row for row in rows if row.line not in lines], odd, shape)


def _balance_lines(rows: list[Row], odd: dict[int, set[int]], shape: Shape) -> set[int]:
    """Rows whose only figures are a running balance, or stand in columns that no record uses."""
    balances = {column for column in shape.amounts if _is_running(rows[:_SAMPLE], column, shape)}
    lines = set()
    for row in (row for row in rows if row.line in odd):
        figures = {column for column, cell in enumerate(row.cells) if _kind(cell) == "number"} - shape.words
        if figures and figures <= balances | (shape.unused if shape.is_undated(row) else set()):
            lines.add(row.line)
    return lines


def _is_running(rows: list[Row], column: int, shape: Shape) -> bool:
    """It moves by an amount of one of the two rows, whichever way they are sorted."""
    stated = [row for row in rows if _cell(row, column) != ""]
    others = [other for other in shape.amounts if other != column]
    moves = [
        any(_equal(change, shape.amount(row, other)) for row in pair for other in others)
        for pair in pairwise(stated)
        if (change := shape.amount(pair[1], column) - shape.amount(pair[0], column))
    ]
    return shape.date is not None and sum(moves) * 2 > len(moves)


def _opening_and_closing(rows: list[Row], odd: dict[int, set[int]], shape: Shape) -> set[int]:
    """Two like rows at the ends, whose difference is the sum of the others."""
    ends = {row.line: row for row in rows[:_EDGE] + rows[-_EDGE:] if row.line in odd}
    for one, other in combinations(ends.values(), 2) if shape.date is not None else ():
        rest = [row for row in rows if row is not one and row is not other and not shape.is_undated(row)]
        if odd[one.line] != odd[other.line] or any(odd[one.line] <= odd.get(row.line, set()) for row in rest):
            continue
        for column in shape.amounts:
            first, second = shape.amount(one, column), shape.amount(other, column)
            if first and second and _equal(first - second, sum(shape.amount(row, column) for row in rest)):
                return {one.line, other.line}
    return set()


class _Sum:
    def __init__(self) -> None:
        self.all, self.positive, self.count = 0.0, 0.0, 0

    def add(self, amount: float, times: int = 1) -> None:
        self.all += times * amount
        self.positive += times * max(amount, 0)
        self.count += times * bool(amount)


def _sums(rows: list[Row], shape: Shape, fits: Callable[[Row, list[tuple[float, _Sum]]], bool]) -> set[int]:
    """The lines that add up the rows since the last such line, or all above, or in the first line all below.

    `fits` is given a row, and each of its amounts with the sum of that column.
    """

    def adds_up(row: Row, amounts: list[float], sums: list[_Sum]) -> bool:
        return fits(row, [(amount, total) for amount, total in zip(amounts, sums, strict=True) if amount])

    found: set[int] = set()
    above = block = [_Sum() for _ in shape.amounts]
    for row in rows:
        amounts = [shape.amount(row, column) for column in shape.amounts]
        if adds_up(row, amounts, above) or (found and adds_up(row, amounts, block)):
            found.add(row.line)
            block = [_Sum() for _ in block]
        else:
            for amount, total in zip(amounts * 2, above + block if found else above, strict=False):
                total.add(amount)
    for first in rows[:1]:
        for amount, total in zip(
            amounts := [shape.amount(first, column) for column in shape.amounts], above, strict=True
        ):
            total.add(amount, times=-1)
        found |= {first.line} if adds_up(first, amounts, above) else set()
    return found


def _totals(rows: list[Row], odd: dict[int, set[int]], shape: Shape) -> set[int]:
    """`odd` has the columns that each line lacks."""

    def fits(row: Row, sums: list[tuple[float, _Sum]]) -> bool:
        """The more a row looks like a record, the more of its arithmetic must agree. It may add up one sign alone."""
        if row.line not in odd:
            return False
        stands_out = shape.is_undated(row) or says_total(row) or _cell(row, shape.first) == ""
        agreed = sum(
            total.count > (0 if stands_out else 1)
            and any(_equal(amount, each) for each in (total.all, total.positive, total.all - total.positive))
            for amount, total in sums
        )
        return agreed > (0 if stands_out else len(sums) / 2)

    candidates = [row for row in rows if row.line in odd and shape.has_amount(row)]
    sums = _sums(rows, shape, fits) if candidates else set()
    tail = {row.line for row in takewhile(lambda row: row.line in odd, reversed(rows))}
    after_a_sum = {line for line in tail if line > min(sums & tail, default=line)}
    # A payment with no memo can equal the two before it by chance, so what a total lacks, the rest must have.
    rest = (row for row in rows if row.line not in sums and row.line not in after_a_sum and row.filled > 1)
    optional = {column for row in rest for column in odd.get(row.line, ())}
    totals = {line for line in sums | after_a_sum if odd[line] - optional}
    if not totals & sums & tail:
        totals -= after_a_sum
    for row in candidates:
        is_undated, is_at_an_end = shape.is_undated(row), row.line in tail or row is rows[0]
        has_label_for_date = shape.date is not None and is_undated and _cell(row, shape.date) != ""
        is_bare = shape.words and all(_cell(row, column) == "" for column in shape.words)
        if (has_label_for_date and (row.line in sums or (is_bare and is_at_an_end))) or (
            says_total(row) and (row.line in sums or is_undated or len(odd[row.line]) > 1)
        ):
            totals.add(row.line)
    return totals


def sums_like_records(rows: list[Row], shape: Shape, left_out: list[Row]) -> list[Row]:
    """The rows that look like the others and equal their sum. Amid a table, a few round figures do so by chance."""

    def fits(row: Row, sums: list[tuple[float, _Sum]], round_too: bool) -> bool:
        met = [amount for amount, total in sums if total.count > 1 and abs(total.all - amount) < 0.0051]
        if not met or says_total(row):
            return bool(met)
        is_at_an_end = row is rows[0] or row is rows[-1]
        if not is_at_an_end and (shape.date is not None or not shape.words):  # a subtotal has a label and no date
            return False
        if (is_at_an_end and len(rows) > 3 and max(map(abs, met)) >= 10) or any(map(_is_precise, met)):
            return len(met) * 2 >= len(sums)
        return len(met) == len(sums) and (round_too or is_at_an_end)

    if not (lines := _sums(rows, shape, lambda row, sums: fits(row, sums, True))):
        return []
    # A total that counts every row proves them all to be records.
    labelled = _sums(rows, shape, lambda row, sums: says_total(row) and fits(row, sums, True))
    whole = {column: sum(shape.amount(row, column) for row in rows) for column in shape.amounts}
    if rows[-1].line in labelled or any(_equal(shape.amount(row, c), whole[c]) for row in left_out for c in whole):
        lines = labelled
    elif rows[-1].line not in lines:  # round subtotals are believed only if they go on to the end
        lines = _sums(rows, shape, lambda row, sums: fits(row, sums, False))
    return [row for row in rows if row.line in lines]


def _is_precise(amount: float) -> bool:
    return len(f"{abs(amount):.2f}".replace(".", "").strip("0")) > 2
