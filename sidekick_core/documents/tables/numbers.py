"""Numbers as people write them: 1,234.50, 1.234,50 €, (12.00), 12,00-, 7 %."""

import math
import re
from decimal import Decimal
from typing import NamedTuple

from sidekick_core.documents.currencies import AFTER_A_FIGURE, BEFORE_A_FIGURE, WITH_DECIMAL_POINT

_UNIT = rf"{BEFORE_A_FIGURE}|(?:{AFTER_A_FIGURE}|Fr)\.?|%"
_NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+−–])?\s*(?P<before>{_UNIT})?\s*(?P<inner>[-+−–(])?\s*"
    r"(?P<digits>[0-9](?:[0-9.,'’\s]{0,40}[0-9])?|[.,][0-9]{1,40})(?:[.,][-–]{1,2}|(?P<power>[eE][-+]?[0-9]{1,2}))?"
    rf"(?P<shut>\))?\s*(?P<after>{_UNIT})?\s*(?P<end>[-+−)]|CR|DR|Cr|Dr)?"
)
# With a decimal point; swapping points and commas gives the other form. Groups of two are Indian.
_WELL_FORMED = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:([,'’\s])\d{3})(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_SWAP = str.maketrans(".,", ",.")
_NOT_DIGITS = re.compile(r"[^\d.]")
_LONG_FLOAT = re.compile(r"(?<![\w.])\d+\.\d{5,}(?!\w|\.\d)")


class Written(NamedTuple):
    """A number whose decimal mark may still be in doubt."""

    with_point: str | None  # its plain digits if the mark is a point; None if it cannot be
    with_comma: str | None
    unit: str
    credit: bool  # marked CR

    @property
    def mark(self) -> str:
        """The decimal mark that it proves, if any."""
        return "" if self.with_point and self.with_comma else "." if self.with_point else ","

    @property
    def in_doubt(self) -> bool:
        return not self.mark and self.with_point != self.with_comma

    def plain(self, mark: str) -> str:
        return str(self.with_comma if (self.mark or mark) == "," else self.with_point)


def narrowed(text: str) -> str:
    """Full-width digits and signs, as East Asian keyboards type them, in their ASCII form."""
    return text if text.isascii() else text.translate(_FULL_WIDTH)


def scan_number(text: str) -> Written | None:
    if len(text) > 60 or not (match := _NUMBER.fullmatch(narrowed(text))):
        return None
    opening, sign, before, inner, digits, power, shut, after, end = match.groups("")
    marks = opening + sign + inner + shut + end
    if marks.count("(") != marks.count(")") or (power[1:].isdigit() and digits.isdigit()):
        return None  # 12E3 is a code
    unit = before or after
    minus = "-" if marks.strip("+") and end.upper() != "CR" else ""
    point, comma = (
        minus + _NOT_DIGITS.sub("", form) + power if _WELL_FORMED.fullmatch(form) else None
        for form in (digits, digits.translate(_SWAP))
    )
    if point and "," in digits and before in WITH_DECIMAL_POINT:
        comma = None  # $1,234 is never a dollar and a bit
    return Written(point, comma, unit, end.upper() == "CR") if point or comma else None


def to_number(plain: str, *, percent: bool) -> int | float | Decimal:
    if percent:
        return float(Decimal(plain) / 100)
    if plain.lstrip("-").isdigit():
        return int(plain)
    # From here on a float no longer holds the cents.
    return Decimal(plain) if abs(value := float(plain)) >= 1e13 and "e" not in plain.lower() else value


def without_noise(value: float) -> float:
    """0.1 + 0.2 as 0.3: sums of floats are off in their last digits, which spreadsheets hide in the same way."""
    if not math.isfinite(value) or float(f"{value:.12g}") == value:
        return value
    cents = round(value, 2)
    if cents and abs(value - cents) < max(1e-8, min(abs(value) * 1e-12, 1e-4)):
        return cents
    return shorter if (shorter := float(f"{value:.12g}")) == float(f"{value:.15g}") else value


def text_without_noise(text: str) -> str:
    def clean(match: re.Match[str]) -> str:
        return repr(without_noise(float(match[0]))) if repr(float(match[0])) == match[0] else match[0]

    return _LONG_FLOAT.sub(clean, text)
