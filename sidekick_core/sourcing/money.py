"""Finds sums of money in text by their signs and their layout, in any script."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal

from sidekick_core.documents.currencies import AFTER_A_FIGURE, BEFORE_A_FIGURE, CODE, SIGN, usual_sign

_SPELLED = {unicodedata.name(sign).split()[-2]: sign for sign in "$€¥₹₱฿"}
_AFTER = rf"{AFTER_A_FIGURE}|(?i:usd|eur|gbp|(?:{'|'.join(_SPELLED)})s?)(?![A-Za-z])"
_POWERS = {"k": 3, "m": 6, "b": 9, "万": 4, "만": 4, "億": 8, "亿": 8}
_SCALE = r"(?:(?i:[kmb])n?(?![A-Za-z\d²])|[万만億亿])"
_NUMBER = (
    r"(?<!\d)(?:[1-9]\d{0,2}(?:,\d\d){0,3}(?:,\d{3}){1,5}(?:\.\d{1,20})?"
    r"|[1-9]\d{0,2}(?:[.'’ ]\d{3}){1,5}(?:[.,]\d{1,2})?"
    r"|\d{1,18}(?:\.\d{1,20}|,\d{1,2})?)(?!\d)"
)
_MONEY = re.compile(
    rf"(?P<before>{BEFORE_A_FIGURE}) ?[-−]?(?P<first>{_NUMBER})(?P<scale>{_SCALE})?"
    rf"(?:[-–—](?P<last>{_NUMBER})(?P<last_scale>{_SCALE})?(?![:/%-]\d))?"
    rf"|(?<![A-Za-z:.])(?:(?P<low>{_NUMBER})(?P<low_scale>{_SCALE})?[-–—])?"
    rf"(?P<high>{_NUMBER})(?P<high_scale>{_SCALE})?(?:[,.][-–])? ?(?P<after>{_AFTER})"
)
_FIGURE = re.compile(rf"(?P<number>{_NUMBER})(?P<scale>{_SCALE})?")
_CURRENCY = re.compile(rf"{SIGN}|(?<![A-Za-z])(?i:{CODE})(?![A-Za-z])")
_PART_OF_A_CODE = re.compile(r"(?:[A-Za-z#]|\d[:/.-]|\b[A-Z][A-Z\d] )$")
_PROGRAM = re.compile(r"(?m)^[ \t]*```(?!(?:text|txt|md|markdown|csv|json)\b)\w+[ \t]*\n(?:(?![ \t]*```).*\n)*")
_DELIMITERS = {"\t": r"\S\t+\S", ";": r"\S;\S", ",": r"[^\d\s],[^\s\"”*]|\d,[^\d\s*]|\S,\"\S"}
_PLAIN_MARKS = str.maketrans("\u00a0\u202f\u2009٫٬，．", "   .,,.")


@dataclass(frozen=True)
class Amount:
    written: str
    readings: tuple[Decimal, ...]  # the likeliest first: "1.204" is 1204 in Berlin and a petrol price in Boston
    currency: str
    line: int
    column: int | None
    header: str
    row: str  # its whole line
    before: str
    after: str


def without_programs(text: str) -> str:
    """In a program, `$1` is no price and an address is no citation."""
    return _PROGRAM.sub("", text)


def amounts_in(text: str, price_headers: Collection[str] = ()) -> list[Amount]:
    """Figures with a currency beside them, or in a column headed by one or by one of `price_headers`."""
    amounts = []
    for cell, line, column, header, row in _cells(text):
        found = [(*each, match) for match in _MONEY.finditer(cell) for each in _marked(match)]
        unit = _CURRENCY.search(header)
        if (unit or header.casefold() in price_headers) and (bare := re.fullmatch(rf"[-~≈]? ?({_NUMBER})", cell)):
            found.append((bare[1], _readings(bare[1]), unit[0] if unit else "", bare))
        for written, readings, sign, match in found:
            currency = _SPELLED.get(name := sign.strip().upper().removesuffix("S")) or usual_sign(name)
            around = cell[max(0, match.start() - 4) : match.start() + 1], cell[match.end() : match.end() + 4]
            amounts.append(Amount(written, readings, currency, line, column, header, row, *around))
    return amounts


def numbers_in(text: str) -> set[Decimal]:
    """Every figure, in every way that it can be read."""
    text = _plain(text)
    found = {reading for figure in set(_FIGURE.findall(text)) for reading in _readings(*figure)}
    # In code and in a CSV row, a comma parts two figures.
    return found | set(map(Decimal, set(re.findall(r"\d{1,18}(?:\.\d{1,20})?", text))))


def prices_in(source: str, *, likeliest: bool = False) -> list[Decimal]:
    """What a source may mean as money: a figure with a sign or cents, or that ends its line, cell or field."""
    # A shop's page often puts the sign, the units and the cents in elements of their own.
    joined = re.sub(rf"(?<![\d ])( ?{SIGN})[\s|]{{1,9}}(?=\d)", r"\1", source)
    apart = re.findall(rf"{SIGN}(\d{{1,6}})[\s|]{{0,3}}[.,]?[\s|.]{{1,3}}(\d\d)\b", joined)
    found = [] if likeliest else [Decimal(f"{units}.{cents}") for units, cents in apart]
    for cell, *_ in _cells(joined):
        figures = [readings for match in _MONEY.finditer(cell) for _, readings, _ in _marked(match)]
        for match in () if likeliest and figures else _FIGURE.finditer(cell):
            before, after = cell[max(0, match.start() - 4) : match.start()], cell[match.end() : match.end() + 4]
            has_cents = re.search(r"[.,]\d\d$", match["number"]) and not re.match(r"[:/.-]\d| ?%", after)
            if (has_cents or re.match(r"[\"']?\s*(?:$|[}\]|]|, ?[\"'])", after)) and not _PART_OF_A_CODE.search(before):
                figures.append(_readings(match["number"], match["scale"]))
        found += [reading for readings in figures for reading in readings[: 1 if likeliest else None]]
    return found


def _plain(text: str) -> str:
    return re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text.translate(_PLAIN_MARKS))


def _cells(text: str) -> Iterator[tuple[str, int, int | None, str, str]]:
    """Each line, or each cell of a table, that has a figure: its text, line, column, header and row."""
    delimiter, headers = "", [""]
    text = re.sub(r"https?://[^\s|)\]>\"]+|\*{2,}|__|`|\\(?=[^\w\s]|_)", "", text)
    for number, (raw, line) in enumerate(zip(text.splitlines(), _plain(text).splitlines(), strict=True)):
        marks = (mark for mark, sign in _DELIMITERS.items() if mark in raw and re.search(sign, raw))
        previous = delimiter
        delimiter = "|" if line.count("|") > 1 else previous if previous and previous in line else next(marks, "")
        if delimiter == "|" or (delimiter and len(line) >= csv.field_size_limit()):
            row = line.strip().strip(delimiter).split(delimiter)
        else:
            row = next(csv.reader([line], delimiter=delimiter)) if delimiter else [line]
        headers = headers if delimiter and delimiter == previous else row
        for column, cell in enumerate(row):
            header = headers[column].strip()[:200] if column < len(headers) and row is not headers else ""
            if re.search(r"\d", cell):
                yield cell.strip(), number, column if delimiter else None, header, line[:300]


def _marked(match: re.Match[str]) -> Iterator[tuple[str, tuple[Decimal, ...], str]]:
    """An amount, or both ends of a range."""
    sign = match["before"] or match["after"]
    low, high = (match["first"], match["last"]) if match["before"] else (match["low"], match["high"])
    low_scale, high_scale = match["scale"] or match["low_scale"], match["last_scale"] or match["high_scale"]
    if low and high:
        if _readings(low)[0] < _readings(high)[0]:
            low_scale = low_scale or high_scale
        elif not (high_scale and high_scale != low_scale):  # no range: "$389-2 stops"
            low, high = (low, None) if match["before"] else (None, high)
    for number, scale in ((low, low_scale), (high, high_scale)):
        if number:
            figure = number + (scale or "")
            gap = " " if sign[-1].isalpha() else ""
            alone = f"{sign}{gap}{figure}" if match["before"] else f"{figure} {sign}"
            yield alone if match["last"] or match["low"] else match[0], _readings(number, scale, sign), sign


def _readings(number: str, scale: str | None = None, sign: str = "") -> tuple[Decimal, ...]:
    plain = re.sub(r"[^\d.,]", "", number)
    whole, decimals = re.fullmatch(r"(.*?)(?:[.,](\d+))?", plain).groups("")  # type: ignore[union-attr]
    as_decimal = Decimal(f"{re.sub('[.,]', '', whole)}.{decimals or 0}" if decimals else whole)
    readings = [as_decimal]
    if len(decimals) == 3 and len(set(re.findall("[.,]", plain))) == 1 and not plain.startswith("0"):
        as_grouped = Decimal(re.sub("[.,]", "", plain))
        if "," in plain or plain.count(".") > 1:
            readings = [as_grouped]
        else:
            readings = [as_decimal, as_grouped] if scale or sign in ("$", "£") else [as_grouped, as_decimal]
    if " " in number:  # a space may part thousands, or two figures
        readings += [_readings(number.split(" ")[end])[0] for end in (0, -1)]
    return tuple(reading.scaleb(_POWERS[scale[0].lower()] if scale else 0) for reading in readings)
