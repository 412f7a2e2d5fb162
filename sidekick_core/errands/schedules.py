"""When a standing errand runs. A schedule is written, shown and stored in plain words."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from sidekick_core.conversation.times import in_words as in_words
from sidekick_core.errors import SidekickError

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")  # APScheduler's order, from 0
LAST_DAY = 31
LAST_YEAR = 2999  # Windows cannot tell the time much beyond it
SHORTEST_MINUTES = 15
LONGEST_MINUTES = 365 * 24 * 60

_DAY_SETS = {"Every day": (0, 1, 2, 3, 4, 5, 6), "Weekdays": (0, 1, 2, 3, 4), "Weekends": (5, 6)}
_UNITS = {"week": 7 * 24 * 60, "day": 24 * 60, "hour": 60, "minute": 1}
_CLOCK = r"(\d\d?)(?:[:.](\d\d))? ?(?:([ap])\.?m\.?)?"
_AND = r"(?:,? and |, ?| & )"


@dataclass(frozen=True)
class Schedule:
    """An interval in `minutes`, or `times` on the local clock on one of: some weekdays, a day of the month, a date."""

    minutes: int = 0
    times: tuple[time, ...] = ()
    weekdays: tuple[int, ...] = ()
    day_of_month: int = 0
    once: date | None = None

    @classmethod
    def parse(cls, words: str) -> "Schedule":
        text = " ".join(words.lower().split()).removesuffix(".")
        try:
            if match := re.fullmatch(r"hourly|every (\d{1,6})? ?(week|day|hour|minute|min)s?", text):
                return cls(minutes=_minutes(int(match[1] or 1), match[2] or "hour"))
            if len(text) > 300 or not (match := re.fullmatch(rf"(.+?),? (?:at )?({_CLOCK}(?:{_AND}{_CLOCK})*)", text)):
                raise ValueError
            days, times = match[1], tuple(sorted({_time(*clock) for clock in re.findall(_CLOCK, match[2])}))
            if match := re.fullmatch(r"(?:once )?(?:on )?(\d{4}-\d\d-\d\d)", days):
                return cls(times=times, once=date.fromisoformat(match[1]))
            if match := re.fullmatch(
                r"(?:monthly|every month) on (?:the |day )?(last|\d\d?)(?:st|nd|rd|th| day)?", days
            ):
                return cls(times=times, day_of_month=_day_of_month(match[1]))
            return cls(times=times, weekdays=_weekdays(days))
        except SidekickError:
            raise
        except ValueError:
            raise SidekickError(
                f"“{words[:100]}” is not a schedule that Sidekick knows. Write it like “weekdays at 08:00”, “Mon, Thu "
                "at 09:00, 18:30”, “every 6 hours”, “monthly on day 15 at 09:00” or “2030-01-31 at 09:00”."
            ) from None

    def __str__(self) -> str:
        if self.minutes:
            unit = next(unit for unit, length in _UNITS.items() if self.minutes % length == 0)
            count = self.minutes // _UNITS[unit]
            return f"Every {count} {unit}s" if count > 1 else f"Every {unit}"
        if self.once:
            days = f"Once on {self.once}"
        elif self.day_of_month:
            days = "Monthly on " + ("the last day" if self.day_of_month == LAST_DAY else f"day {self.day_of_month}")
        else:
            named = [name for name, members in _DAY_SETS.items() if members == self.weekdays]
            days = named[0] if named else _listed([f"{DAYS[day]}s" for day in self.weekdays])
        return f"{days} at {_listed([f'{moment:%H:%M}' for moment in self.times])}"

    def next_after(self, now: float, previous: datetime | None = None) -> datetime | None:
        """The next run: a moment for an interval, which keeps in step with `previous`, else a naive local time."""
        from apscheduler.triggers.combining import OrTrigger
        from apscheduler.triggers.cron import CronTrigger
        from apscheduler.triggers.interval import IntervalTrigger

        if self.minutes:
            after = datetime.fromtimestamp(now + 1, UTC)
            start = previous or after + timedelta(minutes=self.minutes)
            return IntervalTrigger(minutes=self.minutes, start_date=start, timezone=UTC).get_next_fire_time(None, after)

        if self.once and self.once < date.fromtimestamp(now):
            return None
        if self.once and self.once.year > LAST_YEAR:
            raise SidekickError(f"{self.once} is too far off. Give a date before the year {LAST_YEAR + 1}.")

        # A trigger in a real zone fires twice in the hour that autumn repeats, so the local clock poses as UTC.
        trigger = OrTrigger(
            [
                CronTrigger(**days, hour=moment.hour, minute=moment.minute, timezone=UTC)
                for moment in self.times
                for days in self._cron_days()
            ]
        )
        clock = datetime.fromtimestamp(now)
        while found := trigger.get_next_fire_time(None, clock.replace(tzinfo=UTC) + timedelta(seconds=1)):
            clock = found.replace(tzinfo=None)
            if clock.timestamp() > now:
                return clock
        return None

    def _cron_days(self) -> list[dict[str, int | str]]:
        if self.once:
            return [{"year": self.once.year, "month": self.once.month, "day": self.once.day}]
        if self.weekdays:
            return [{"day_of_week": day} for day in self.weekdays]
        if self.day_of_month == LAST_DAY:
            return [{"day": "last"}]
        if self.day_of_month > 28:
            return [{"month": "1,3-12", "day": self.day_of_month}, {"month": 2, "day": "last"}]
        return [{"day": self.day_of_month}]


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
    for part in re.split(_AND, re.sub(r"^(?:weekly on|every|each|on) ", "", text)):
        if part in ("day", "daily"):
            days.update(_DAY_SETS["Every day"])
        elif named := _DAY_SETS.get(part.capitalize().removesuffix("s") + "s"):
            days.update(named)
        else:
            ends = [_weekday(word) for word in re.split(r" ?[-–] ?| to ", part, maxsplit=1)]
            days.update((ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1))
    return tuple(sorted(days))


def _weekday(word: str) -> int:
    return [len(word) > 2 and f"{day}s".lower().startswith(word) for day in DAYS].index(True)
