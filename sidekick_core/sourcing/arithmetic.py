"""Whether an amount follows from others by one step: a sum, difference, multiple, percentage or rounding."""

import ast
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import accumulate, chain, combinations, permutations

from sidekick_core.documents.currencies import SIGN
from sidekick_core.sourcing.money import Amount

# Among many operands some pair adds up to almost anything, so only the nearest are tried.
_NEAR, _FEW, _REACH, _MOST_FACTORS, _MOST_COLUMNS = 6, 8, 60, 12, 20
_EVERYDAY = [Decimal(factor) for factor in (*range(2, 13), 30, 52, 365)]
_COUNT = re.compile(
    rf"(?<![\w.,:/-])(?<!{SIGN})(?<![A-Z]{{2}} )(\d{{1,5}}(?:\.\d{{1,4}})?)(?![\d:/]|[.,]\d| ?(?:%|{SIGN})|\. )"
)
_PERCENT = re.compile(r"(?<![\d.,])(\d{1,3}(?:[.,]\d{1,3})?) ?%")


def rounds_to(exact: Decimal, value: Decimal) -> bool:
    """To the cent, or to the unit where no cents are given."""
    return abs(exact - value) <= (Decimal("0.5") if value == int(value) and value >= 10 else Decimal("0.01"))


def is_round_figure_for(exact: Decimal, value: Decimal) -> bool:
    """1,200 for 1,204.50, but not 1,000 for 1,400."""
    last_place = Decimal(1).scaleb(int(value.normalize().as_tuple().exponent))
    return abs(exact - value) <= min(last_place / 2, value / 20)


def derive(amounts: list[Amount], settled: dict[int, Decimal], given: list[Decimal], words: str) -> dict[int, Decimal]:
    """`settled`, which is by index, and each amount that follows from it. A step that is shown can carry the next.

    `given` are operands from outside the text, and `words` is where counts and percentages are looked for.
    """
    known = dict(settled)
    counts, shares = _factors(words)
    for _ in range(3):  # a total may stand before its parts, and a grand total before both
        before = len(known)
        for index, amount in enumerate(amounts):
            if index in known:
                continue
            value, operands = amount.readings[0], _nearest(amounts, known, index)
            own_counts, own_shares = _factors(f"{amount.header} {amount.row}")
            results = chain(
                _results(operands, given, own_counts + counts, own_shares + shares),
                (a * count + b for a, b in permutations(operands[:3], 2) for count in own_counts),
            )
            if any(rounds_to(result, value) for result in results) or any(
                is_round_figure_for(operand, value) for operand in operands
            ):
                known[index] = value
        for series in list(_series(amounts, known, settled)):
            known |= _totals(amounts, series, known)
        if len(known) in (before, len(amounts)):
            break
    return known


def sums_of(prices: list[Decimal]) -> set[Decimal]:
    """What one source's prices come to: all of them, and of a short list any run, pair or difference."""
    totals = [Decimal(0), *accumulate(prices)]
    if len(prices) > _FEW:
        return {totals[-1]}
    pairs = (result for one, other in combinations(prices, 2) for result in (one + other, abs(one - other)))
    return {*pairs, *(end - start for start, end in combinations(totals, 2))}


def work_out(formula: str, figures: set[Decimal]) -> Decimal | None:
    """The judge's sum, if every term rests on one of `figures`. Only what multiplies or divides may be its own."""

    def value(node: ast.expr) -> tuple[Decimal, bool]:
        if not isinstance(node, ast.BinOp):
            number = Decimal(ast.unparse(node))
            return number, number in figures
        (left, has_left), (right, has_right) = value(node.left), value(node.right)
        if isinstance(node.op, ast.Add | ast.Sub):
            return left + right if isinstance(node.op, ast.Add) else left - right, has_left and has_right
        return left * right if isinstance(node.op, ast.Mult) else left / right, has_left or has_right

    try:
        plain = re.sub(r"[^\d.()*/+-]", "", formula[:300].partition("=")[0].replace("×", "*"))
        result, is_founded = value(ast.parse(plain, mode="eval").body)
    except (SyntaxError, ArithmeticError):
        return None
    return abs(result) if is_founded else None


def _factors(text: str) -> tuple[list[Decimal], list[Decimal]]:
    counts = map(Decimal, _COUNT.findall(text))
    shares = (Decimal(percent.replace(",", ".")) / 100 for percent in _PERCENT.findall(text))
    return [*dict.fromkeys(filter(None, counts))][:_MOST_FACTORS], [*dict.fromkeys(shares)][:_MOST_FACTORS]


def _nearest(amounts: list[Amount], known: dict[int, Decimal], index: int) -> list[Decimal]:
    currency = amounts[index].currency
    others = (index + side * distance for distance in range(1, _REACH) for side in (-1, 1))
    fitting = (other for other in others if other in known and amounts[other].currency in (currency, ""))
    return [*dict.fromkeys(known[other] for other in fitting)][:_NEAR]


def _results(
    operands: list[Decimal], given: list[Decimal], counts: list[Decimal], shares: list[Decimal]
) -> Iterator[Decimal]:
    for first, second in combinations(operands + given, 2):
        yield from (first + second, abs(first - second))
    for operand in operands[:2]:
        yield from (result for times in _EVERYDAY for result in (operand * times, round(operand / times, 2)))
    for operand in operands + given:
        for count in counts:
            yield from (operand * count, operand / count)
        for share in shares:
            yield from (operand * share, operand * (1 + share), operand * (1 - share), operand / (1 + share))


def _series(amounts: list[Amount], known: dict[int, Decimal], settled: dict[int, Decimal]) -> Iterator[list[int]]:
    """Runs that people add up, both ways: all amounts, and each column."""
    places: dict[object, set[int]] = {"all": set(known)}
    for index in known:
        if (column := amounts[index].column) is not None and column < _MOST_COLUMNS:
            places.setdefault(column, set()).add(index)
    unknown = {index for index in range(len(amounts)) if index not in known}
    for currency in {amounts[index].currency for index in unknown}:
        for place in places.values():
            for parts in (place, place & settled.keys()):  # with and without subtotals
                series = sorted(index for index in parts | unknown if amounts[index].currency in (currency, ""))
                yield from (series, series[::-1])


def _totals(amounts: list[Amount], series: list[int], known: dict[int, Decimal]) -> dict[int, Decimal]:
    """Amounts that are the sum of the run that leads up to them, or the mean of all of it."""
    found: dict[int, Decimal] = {}
    total, count, starts = Decimal(0), 0, {Decimal(0)}
    for index in series:
        value = amounts[index].readings[0]
        if index in known:
            total, count = total + known[index], count + 1
            starts.add(total)
        elif count and (total - value in starts or rounds_to(total, value) or rounds_to(total / count, value)):
            found[index] = value
    return found
