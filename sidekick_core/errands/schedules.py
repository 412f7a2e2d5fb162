"""When a standing errand runs. A schedule is written, shown and stored in plain words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from dateutil.rrule import DAILY, MONTHLY, WEEKLY, YEARLY, rrule

from sidekick_core.conversation.times import in_words as in_words
from sidekick_core.errors import SidekickError

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
LAST_DAY = 31
LAST_YEAR = 2999  # Windows cannot tell the time much beyond it
SHORTEST_MINUTES = 15
LONGEST_MINUTES = 365 * 24 * 60

_DAY_SETS = {"Every day": (0, 1, 2, 3, 4, 5, 6), "Weekdays": (0, 1, 2, 3, 4), "Weekends": (5, 6)}
_UNITS = {"week": 7 * 24 * 60, "day": 24 * 60, "hour": 60, "minute": 1}
_FREQUENCIES: dict[str, Any] = {"day": DAILY, "week": WEEKLY, "month": MONTHLY, "year": YEARLY}
_NTH = {"first": 1, "second": 2, "third": 3, "fourth": 4, "last": -1, "1st": 1, "2nd": 2, "3rd": 3, "4th": 4}
_CLOCK = r"(\d\d?)(?:[:.](\d\d))? ?(?:([ap])\.?m\.?)?"
_AND = r"(?:,? and |, ?| & )"
_DATE = r"(\d{4}-\d\d-\d\d)"
_DAY_NUMBER = r"(?:day )?(last|\d\d?)(?:st|nd|rd|th| day)?"
_PERIODS = {
    "weekly": "every week",
    "fortnightly": "every 2 weeks",
    "monthly": "every month",
    "quarterly": "every 3 months",
    "yearly": "every year",
    "annually": "every year",
    "once a": "every",
    "each": "every",
    "other": "2",
}


@dataclass(frozen=True)
class Schedule:
    """An interval in `minutes`, or `times` on the local clock: on the date `once`, or on some days of each `period`."""

    minutes: int = 0
    times: tuple[time, ...] = ()
    once: date | None = None
    period: str = "week"  # or day, month or year
    weekdays: tuple[int, ...] = ()  # Monday is 0
    nth: int = 0  # only that one of the month's `weekdays`; -1 is the last
    day_of_month: int = 0
    month: int = 0
    every: int = 1  # how many periods lie between runs
    start: date | None = None  # no run comes before it, and `every` counts from the first that follows it

    @classmethod
    def parse(cls, words: str) -> "Schedule":
        text = " ".join(words.lower().split()).removesuffix(".")
        try:
            if match := re.fullmatch(r"hourly|every (\d{1,6})? ?(week|day|hour|minute|min)s?", text):
                return cls(minutes=_minutes(int(match[1] or 1), match[2] or "hour"))
            start = None
            if match := re.search(rf",? (?:from|starting(?: on)?) {_DATE}", text):
                text, start = text.replace(match[0], ""), date.fromisoformat(match[1])
            if len(text) > 300 or not (match := re.fullmatch(rf"(.+?),? (?:at )?({_CLOCK}(?:{_AND}{_CLOCK})*)", text)):
                raise ValueError
            times = tuple(sorted({_time(*clock) for clock in re.findall(_CLOCK, match[2])}))
            if not start and (once := re.fullmatch(rf"(?:once )?(?:on )?{_DATE}", match[1])):
                return cls(times=times, once=date.fromisoformat(once[1]))
            return replace(_repeating(match[1]), times=times, start=start)
        except SidekickError:
            raise
        except ValueError:
            raise SidekickError(
                f"“{words[:100]}” is not a schedule that Sidekick knows. Write it like “weekdays at 08:00”, “every 6 "
                "hours”, “every 2 weeks on Tuesday at 19:00”, “monthly on day 15 at 09:00”, “monthly on the last "
                "Friday at 17:00”, “every year on 14 March at 09:00” or “2030-01-31 at 09:00”."
            ) from None

    def __str__(self) -> str:
        if self.minutes:
            unit = next(unit for unit, length in _UNITS.items() if self.minutes % length == 0)
            count = self.minutes // _UNITS[unit]
            return f"Every {count} {unit}s" if count > 1 else f"Every {unit}"
        words = f"{self._days_in_words()} at {_listed([f'{moment:%H:%M}' for moment in self.times])}"
        return f"{words}, from {self.start}" if self.start else words

    def _days_in_words(self) -> str:
        if self.once:
            return f"Once on {self.once}"
        period = f"Every {self.every} {self.period}s" if self.every > 1 else f"Every {self.period}"
        if self.period == "day":
            return period
        if self.period == "week":
            if self.every > 1:
                return f"{period} on {_listed([DAYS[day] for day in self.weekdays])}"
            named = [name for name, members in _DAY_SETS.items() if members == self.weekdays]
            return named[0] if named else _listed([f"{DAYS[day]}s" for day in self.weekdays])
        if self.nth:
            nth = next(word for word, number in _NTH.items() if number == self.nth)
            day = f"the {nth} {DAYS[self.weekdays[0]] if len(self.weekdays) == 1 else 'weekday'}"
        elif self.month:
            return f"{period} on {self.day_of_month} {MONTHS[self.month - 1]}"
        else:
            day = "the last day" if self.day_of_month == LAST_DAY else f"day {self.day_of_month}"
        if self.month:
            return f"{period} on {day} of {MONTHS[self.month - 1]}"
        return f"{'Monthly' if self.every == 1 else period} on {day}"

    def anchored(self, now: float) -> "Schedule":
        """With the date of its first run, which one that skips periods needs in order to stay in step."""
        if self.every == 1 or self.start or not (first := replace(self, every=1).next_after(now)):
            return self
        return replace(self, start=first.date())

    def next_after(self, now: float, previous: datetime | None = None) -> datetime | None:
        """The next run: a moment for an interval, which keeps in step with `previous`, else a naive local time."""
        if self.minutes:
            after, length = datetime.fromtimestamp(now + 1, UTC), timedelta(minutes=self.minutes)
            return after + ((previous - after) % length if previous else length)
        if (far := self.once or self.start) and far.year > LAST_YEAR:
            raise SidekickError(f"{far} is too far off. Give a date before the year {LAST_YEAR + 1}.")
        clock = datetime.fromtimestamp(now)
        days = [self.once] if self.once else self.anchored(now)._days(clock.date())
        runs = (datetime.combine(day, moment) for day in days for moment in self.times)
        # Both tests, or a time in the hour that autumn repeats would come twice.
        return next((run for run in runs if run > clock and run.timestamp() > now), None)

    def _days(self, today: date) -> Iterator[date]:
        # A month that lacks the day has its last one instead.
        month_days = range(min(self.day_of_month, 28), self.day_of_month + 1) if self.day_of_month else None
        rule = rrule(
            _FREQUENCIES[self.period],
            dtstart=self.start or today,
            wkst=0,
            byweekday=self.weekdays or None,
            bymonthday=month_days,
            bymonth=self.month or None,
            bysetpos=-1 if month_days else self.nth or None,
        )
        return (day.date() for day in rule.replace(dtstart=rule[0], interval=self.every))


def _repeating(text: str) -> Schedule:
    """From the words for its days."""
    text = re.sub(rf"\b({'|'.join(_PERIODS)})\b", lambda word: _PERIODS[word[0]], text)
    period, every = "", 1
    if match := re.search(r"(?:of |in )?\b(?:every (?:([1-9]\d?) )?|(?<=of )the )(day|week|month|year)s?\b", text):
        period, every, text = match[2], int(match[1] or 1), text.replace(match[0], "")
    elif match := re.fullmatch(r"every ([2-9]) (.+)", text):
        period, every, text = "week", int(match[1]), match[2]
    text = re.sub(r"^(?:on )?(?:the )?", "", text.strip(" ,"))
    if period == "day" and not text:
        return Schedule(period="day", every=every) if every > 1 else Schedule(weekdays=_DAY_SETS["Every day"])
    month = 0
    if period == "year":
        if not (match := re.fullmatch(r"(.+?) (?:of |in )?([a-z]+)|([a-z]+) (?:the )?(.+)", text)):
            raise ValueError
        month, text = _named(match[2] or match[3], MONTHS) + 1, match[1] or match[4]
    if period in ("month", "year") and (match := re.fullmatch(_DAY_NUMBER, text)):
        day = _day_of_month(match[1])
        date(2000, month or 1, day)  # refuses 31 April
        return Schedule(period=period, every=every, day_of_month=day, month=month)
    if period in ("", "month", "year") and (match := re.fullmatch(rf"({'|'.join(_NTH)}) ([a-z]+)", text)):
        days = _DAY_SETS["Weekdays"] if match[2] == "weekday" else (_named(match[2], DAYS),)
        return Schedule(period=period or "month", every=every, weekdays=days, nth=_NTH[match[1]], month=month)
    if period not in ("", "week"):
        raise ValueError
    return Schedule(every=every, weekdays=_weekdays(text))


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _minutes(count: int, unit: str) -> int:
    if not SHORTEST_MINUTES <= (minutes := count * _UNITS.get(unit, 1)) <= LONGEST_MINUTES:
        raise SidekickError(f"An errand can repeat from every {SHORTEST_MINUTES} minutes to every 365 days.")
    return minutes


def _time(hour: str, minute: str, half: str) -> time:
    if half and not 1 <= int(hour) <= 12:
        raise ValueError
    return time(int(hour) % 12 + 12 * (half == "p") if half else int(hour), int(minute or 0))


def _day_of_month(word: str) -> int:
    if not 1 <= (day := LAST_DAY if word == "last" else int(word)) <= LAST_DAY:
        raise ValueError
    return day


def _weekdays(text: str) -> tuple[int, ...]:
    days: set[int] = set()
    for part in re.split(_AND, text.removeprefix("every ")):
        if part in ("day", "daily"):
            days.update(_DAY_SETS["Every day"])
        elif named := _DAY_SETS.get(part.capitalize().removesuffix("s") + "s"):
            days.update(named)
        else:
            ends = [_named(word, DAYS) for word in re.split(r" ?[-–] ?| to ", part, maxsplit=1)]
            days.update((ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1))
    return tuple(sorted(days))


def _named(word: str, names: Sequence[str]) -> int:
    """The place of the name that it spells or shortens."""
    return [len(word) > 2 and f"{name}s".lower().startswith(word) for name in names].index(True)
