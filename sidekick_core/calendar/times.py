"""Days and moments: read from ISO text, and put in the user's own time."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

import tzlocal

from sidekick_core.errors import SidekickError

DAY = timedelta(days=1)


def local_zone() -> tzinfo:
    """Asked anew each time, since a laptop travels."""
    return tzlocal.reload_localzone()


def zone_named(name: str) -> tzinfo:
    try:
        return ZoneInfo(name.strip()) if name.strip() else local_zone()
    except (KeyError, ValueError, OSError):
        raise SidekickError(f"“{name}” is not a time zone. Give one such as Europe/Paris.") from None


def parse(text: str, zone: tzinfo) -> date:
    """A day, or a moment in `zone`."""
    text = text.strip()
    try:
        when = date.fromisoformat(text) if len(text) <= len("2027-01-31") else datetime.fromisoformat(text)
        if not 1900 <= when.year <= 2200:
            raise ValueError
    except ValueError:
        raise SidekickError(f"Write “{text}” as 2027-01-31 for a day, or 2027-01-31 14:30 for a time.") from None
    if not isinstance(when, datetime):
        return when
    if when.tzinfo:
        return when.astimezone(zone).replace(microsecond=0)
    first, second = (when.replace(tzinfo=zone, fold=fold, microsecond=0) for fold in (0, 1))
    if first.timestamp() > second.timestamp():
        raise SidekickError(f"There is no {text} in {zone}, as the clocks go forward then. Give another time.")
    if first.timestamp() < second.timestamp():
        raise SidekickError(f"{text} comes twice in {zone}. Give {written(first)} or {written(second)}.")
    return first


def comes_twice(moment: datetime) -> bool:
    return moment.replace(fold=0).utcoffset() != moment.replace(fold=1).utcoffset()


def written(when: date) -> str:
    """What `parse` reads back in the same zone."""
    if not isinstance(when, datetime):
        return when.isoformat()
    shown = when if comes_twice(when) else when.replace(tzinfo=None)
    return shown.isoformat(" ", "seconds" if when.second else "minutes")


def instant(when: date, zone: tzinfo) -> datetime:
    """In UTC, as Python compares two times of one zone by their clocks. A day begins at midnight in `zone`."""
    moment = when if isinstance(when, datetime) else datetime.combine(when, time())
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def day_in_words(day: date) -> str:
    return f"{day:%a} {day.day} {day:%b %Y}"


@dataclass(frozen=True)
class Span:
    """`end` is not part of it. Both are in UTC, and whole days are those of `zone`."""

    start: datetime
    end: datetime
    zone: tzinfo
    all_day: bool = False

    @classmethod
    def of(cls, start: date, end: date, zone: tzinfo) -> "Span":
        return cls(instant(start, zone), instant(end, zone), zone, not isinstance(start, datetime))

    def overlaps(self, other: "Span") -> bool:
        """One that takes no time still lies within another."""
        return (self.start < other.end and other.start < self.end) or self.start == other.start

    def ends_in(self, zone: tzinfo) -> tuple[date, date]:
        """As people give them: two moments, or the first day and the last."""
        if self.all_day:
            return self.start.astimezone(self.zone).date(), self.end.astimezone(self.zone).date() - DAY
        return self.start.astimezone(zone), self.end.astimezone(zone)

    def in_words(self, zone: tzinfo | None = None) -> str:
        start, end = self.ends_in(zone or self.zone)
        if self.all_day:
            until = f" to {day_in_words(end)}" if end > start else ""
            return f"{day_in_words(start)}{until}, all day"
        if day_in_words(start) != day_in_words(end):
            return f"{day_in_words(start)}, {start:%H:%M} to {day_in_words(end)}, {end:%H:%M}"
        return f"{day_in_words(start)}, {start:%H:%M}" + (f"–{end:%H:%M}" if self.end > self.start else "")

    def with_its_zone(self, zone: tzinfo | None = None) -> str:
        return self.in_words(zone) + (f" ({zone or self.zone})" if not self.all_day else "")
