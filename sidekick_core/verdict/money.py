"""Finds sums of money in text, however they are written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cache

from sidekick_core.verdict.layout import Cell, cells, without_emphasis

_CODES = (
    "USD|EUR|GBP|JPY|CNY|RMB|INR|CAD|AUD|NZD|CHF|SEK|NOK|DKK|ISK|PLN|CZK|HUF|RON|BGN|TRY|RUB|UAH|BRL|MXN|ARS|CLP|COP"
    "|ZAR|NGN|KES|EGP|MAD|AED|SAR|QAR|ILS|SGD|HKD|TWD|KRW|THB|VND|IDR|MYR|PKR"
)
_SIGN = r"[$€£¥￥₹₩₽₺₪₫฿₱₦₴]"
_BEFORE = rf"(?<![A-Za-z$])(?:(?:{_CODES}) ?{_SIGN}?|[A-Z]{{1,2}}\$|Rs\.?|Rp|RM|kr\.?)|(?<!\$[A-Z]){_SIGN}"
_AFTER = (
    rf"{_SIGN}(?!\d)|[円元원]|(?:{_CODES}|usd|eur|gbp|kr|zł|Kč|Ft|pounds sterling|(?:US |U\.S\. )?[Dd]ollars?|[Ee]uros?"
    r"|bucks|quid|yen|yuan|rupees|francs|pesos|baht|kron[eo]r)(?!\w)"
)
_NAMES = {"$": r"\$|usd|dollar|buck", "€": "eur", "£": "gbp|quid|pound", "¥": "jpy|yen|円|￥", "₹": "inr|rs|rupee"}
_SCALES = {"k": 3, "thousand": 3, "万": 4, "lakh": 5, "m": 6, "mn": 6, "million": 6, "crore": 7}
_SCALES |= {"b": 9, "bn": 9, "billion": 9, "tn": 12, "trillion": 12}
_SCALE = r"(?:(?i:[kmb]| ?(?:thousand|lakh|mn|million|crore|bn|billion|tn|trillion))(?![\w²])|万)"
_NUMBER = (
    r"(?<!\d)(?:[1-9]\d{0,2}(?:,\d\d){0,3}(?:,\d{3}){1,5}(?:\.\d{1,20})?"
    r"|[1-9]\d{0,2}(?:[.'’ \u00a0\u202f\u2009]\d{3}){1,5}(?:[.,]\d{1,2})?"
    r"|\d{1,18}(?:\.\d{1,20}|,\d{1,2})?)(?!\d)"
)
_GAP = r"[ \u00a0\u202f\u2009]?"
_UNIT = (
    r"(?:[:/-]\d|[ -]?(?:%|[ap]m\b|h\b|(?:stop|night|day|week|month|year|hour|hr|min|km|mile|star|people|kg|GB)s?\b))"
)
_MONEY = re.compile(
    rf"(?P<before>{_BEFORE}){_GAP}[-−]?(?P<first>{_NUMBER})(?P<scale>{_SCALE})?"
    rf"(?:(?:[-–—]| to )(?P<last>{_NUMBER})(?P<last_scale>{_SCALE})?(?!{_UNIT}))?"
    rf"|(?<![A-Za-z:.])(?:(?P<low>{_NUMBER})(?P<low_scale>{_SCALE})?(?:[-–—]| to ))?"
    rf"(?P<high>{_NUMBER})(?P<high_scale>{_SCALE})?(?:[,.][-–])?{_GAP}(?P<after>{_AFTER})"
)
_FIGURE = re.compile(rf"(?P<number>{_NUMBER})(?P<scale>{_SCALE})?")
_CURRENCY = re.compile(rf"{_SIGN}|(?<![A-Za-z])(?i:{_CODES})(?![A-Za-z])")
_PRICE_WORDS = "price|cost|fare|fee|salary|rent|preis|prix|precio|betrag"
_PRICE_HEADER = re.compile(rf"(?<![a-z])(?:{_PRICE_WORDS})s?(?![a-z])(?!.*(?:%|rank|score|level|rating|id\b))", re.I)
_PRICE_FIELD = re.compile(
    rf"\b(?:\w{{1,20}}_)?(?:{_PRICE_WORDS})(?:_usd|_eur|_gbp)?\"?: ?\"?({_NUMBER})\"?(?:$|[,}}])", re.I
)
_SUM_HEADER = re.compile("amount|total|balance|paid|spent", re.I)
_PRICE_LABEL = re.compile(
    rf"(?:{_PRICE_WORDS}|amount|total|balance|budget|pa[iy]d?|due|charge|tax|tip|deposit|spen[dt])[^\d.]{{0,20}}$", re.I
)
_OTHER_LABEL = re.compile(
    r"(?:\b[A-Z][A-Z\d]|#|(?i:\b(?:flight|no|number|id|ref|reference|order|room|gate|seat|code|page|year|zip|phone"
    r"|results?|reviews?|qty|quantity|count|invoice(?!:)|account)))[ .:#=\"_]*$"
)
_PART_BEFORE, _PART_AFTER = re.compile(r"(?:[A-Za-z]|\d[:/.-])$"), re.compile(rf"{_UNIT}|\.\d")
_URL = re.compile(r"https?://[^\s|)\]>\"]+")


@dataclass(frozen=True)
class Amount:
    written: str
    readings: tuple[Decimal, ...]  # the likeliest first: "1.204" is 1204 in Berlin and a petrol price in Boston
    currency: str
    cell: Cell
    start: int
    end: int

    @property
    def before(self) -> str:
        return self.cell.text[max(0, self.start - 200) : self.start]

    @property
    def after(self) -> str:
        return self.cell.text[self.end : self.end + 80]


def amounts_in(text: str) -> list[Amount]:
    """Figures that the text marks as money, by a currency beside them or at the top of their column."""
    return [amount for cell in _cells(text) for amount in _amounts(cell)]


def numbers_in(text: str) -> set[Decimal]:
    """Every figure, in every way that it can be read."""
    found = {reading for figure in set(_FIGURE.findall(text)) for reading in _readings(*figure)}
    # In code and in a CSV row, a comma parts two figures.
    return found | set(map(Decimal, set(re.findall(r"\d{1,18}(?:\.\d{1,20})?", text))))


def prices_in(source: str) -> set[Decimal]:
    """What a source may mean as money. A flight number, a time or a count must not vouch for a price."""
    found: set[Decimal] = set()
    # A shop's page often puts the sign, the units and the cents in elements of their own.
    joined = re.sub(rf"(?<![\d ])( ?{_SIGN})[\s|]{{1,9}}(?=\d)", r"\1", source)
    found.update(
        Decimal(f"{a}.{b}") for a, b in re.findall(rf"{_SIGN}(\d{{1,6}})[\s|]{{0,3}}[.,]?[\s|.]{{1,3}}(\d\d)\b", joined)
    )
    found.update(
        Decimal(cents) / 100 for cents in re.findall(r"(?<![\d.,])(\d\d?) ?(?:cents?\b|pence\b|p\b|¢)", joined)
    )
    for cell in _cells(joined):
        found.update(reading for amount in _amounts(cell) for reading in amount.readings)
        for match in _FIGURE.finditer(cell.text):
            if _may_be_price(match, cell):
                found.update(_readings(match["number"], match["scale"]))
    return found


def _cells(text: str) -> Iterator[Cell]:
    return (cell for cell in cells(without_emphasis(_URL.sub("", text))) if re.search(r"\d", cell.text))


def _may_be_price(match: re.Match[str], cell: Cell) -> bool:
    before, after = cell.text[max(0, match.start() - 40) : match.start()], cell.text[match.end() : match.end() + 12]
    if _PART_BEFORE.search(before[-2:]) or _PART_AFTER.match(after):
        return False
    if re.search(r"[.,]\d\d$", match["number"]) or _PRICE_LABEL.search(before):
        return True
    stands_last = re.match(r"\"?\s*(?:$|[,}\]|])", after)
    return bool(stands_last and not _OTHER_LABEL.search(before if before.strip() else cell.header))


def _amounts(cell: Cell) -> Iterator[Amount]:
    for match in _MONEY.finditer(cell.text):
        sign = match["before"] or match["after"]
        low, high = (match["first"], match["last"]) if match["before"] else (match["low"], match["high"])
        low_scale, high_scale = match["scale"] or match["low_scale"], match["last_scale"] or match["high_scale"]
        if low and high:
            if _readings(low)[0] < _readings(high)[0]:
                low_scale = low_scale or high_scale
            elif not (high_scale and high_scale != low_scale):  # no range: "from 2019 to 450 €"
                low, high = (low, None) if match["before"] else (None, high)
        for number, scale in ((low, low_scale), (high, high_scale)):
            if number:
                figure = number + (scale or "")
                alone = f"{sign}{' ' * sign[-1].isalpha()}{figure}" if match["before"] else f"{figure} {sign}"
                written = alone if match["last"] or match["low"] else match[0]
                yield Amount(written, _readings(number, scale, sign), _currency(sign), cell, *match.span())
    for field in _PRICE_FIELD.finditer(cell.text):
        yield Amount(field[1], _readings(field[1]), "", cell, *field.span(1))
    if cell.header and (bare := re.fullmatch(rf"[-~≈]? ?({_NUMBER})", cell.text)):
        unit = _CURRENCY.search(cell.header)
        has_cents = re.search(r"[.,]\d\d$", bare[1])
        if unit or _PRICE_HEADER.search(cell.header) or (has_cents and _SUM_HEADER.search(cell.header)):
            yield Amount(bare[1], _readings(bare[1]), _currency(unit[0]) if unit else "", cell, *bare.span(1))


@cache
def _currency(sign: str) -> str:
    return next((name for name, spelling in _NAMES.items() if re.search(spelling, sign, re.I)), sign.strip().upper())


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
    return tuple(reading.scaleb(_SCALES[scale.strip().lower()] if scale else 0) for reading in readings)
