"""Dates as people write them: 2024-01-31, 31.01.24, 1/31/2024 2:05 PM, 31 Jan 2024."""

import re
from contextlib import suppress
from datetime import date, datetime, time

from sidekick_core.documents.tables.numbers import narrowed

ORDERS = ("DMY", "MDY", "YMD")
_YEARS_AHEAD = 15  # a two-digit year further off than this is in the past

_MONTHS = [
    "january januar jänner janvier enero gennaio januari janeiro",
    "february februar février febrero febbraio februari fevereiro",
    "march märz mrz mars marzo maart mrt março",
    "april avril abril aprile",
    "may mai mayo maggio mei maio",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
]
_MONTH_NUMBERS = {
    name[:length]: number
    for number, names in enumerate(_MONTHS, 1)
    for name in names.split()
    for length in (3, 4, 5, len(name))
    if name[:length] != "jui"
}
_PART = r"(\d{1,4}|[^\W\d_]{3,10})(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{_PART}(?P<gap>[-/.年 ]|[.,] | de ){_PART}(?:[-/.月 ]|[.,] | de )"
    r"(\d{1,4})[日.]?(?:(?:t|,? +| at )(?P<clock>\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?)\s?(?P<half>[ap]m)?"
    r" ?(?P<zone>z|utc|gmt|[-+]\d\d:?\d\d)?)?"
)


def _with_century(short_year: int) -> int:
    latest = date.today().year + _YEARS_AHEAD
    return latest - (latest - short_year) % 100


def scan_date(text: str) -> dict[str, date] | None:
    """What a text means in each order in which it is a date. The key is "" where the order is beyond doubt."""
    if len(text) > 50 or not (match := _DATE.fullmatch(narrowed(text).lower())):
        return None
    first, gap, second, third = match.group(1, 2, 3, 4)
    if not first.isdigit():
        forms = {"": (third, first, second)}
    elif len(first) == 4:
        forms = {"": (first, second, third)}
    elif not second.isdigit():
        forms = {"": (third, second, first)}
    elif gap == " " or (gap == "." and len(third) == 2 and len(first + second) < 4):
        return None  # 1.2.10 is more often a version than a date
    else:
        forms = {"DMY": (third, second, first), "MDY": (third, first, second), "YMD": (first, second, third)}
    readings = {}
    for order, (year, month, day) in forms.items():
        with suppress(ValueError):
            if len(year) in (2, 4) and len(day) <= 2:
                full_year = int(year) if len(year) == 4 else _with_century(int(year))
                readings[order] = _at(date(full_year, _MONTH_NUMBERS.get(month) or int(month), int(day)), match)
    return readings or None


def compact_date(cell: object) -> date | None:
    """20240131 or 20240131140500, which could also be a number."""
    if type(cell) in (str, int) and re.fullmatch(r"(?:19|20)\d{6}(?:[ T]?\d{6})?", text := str(cell)):
        with suppress(ValueError):
            return datetime.fromisoformat(f"{text[:8]}T{text[-6:]}") if text[8:] else date.fromisoformat(text)
    return None


def _at(day: date, match: re.Match[str]) -> date:
    if not match["clock"]:
        return day
    hour, rest = match["clock"].split(":", 1)
    hours = int(hour) % 12 + 12 * (match["half"] == "pm") if match["half"] else int(hour)
    zone = re.sub("z|utc|gmt", "Z", match["zone"] or "")
    return datetime.combine(day, time.fromisoformat(f"{hours:02}:{rest}{zone}"))
