"""iCalendar text as the occurrences that a calendar program would show."""

import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import cached_property
from typing import Any, cast

import recurring_ical_events
from icalendar import Calendar, Component, Event
from icalendar.timezone import tzp

from sidekick_core.calendar.times import DAY, Span, instant
from sidekick_core.errors import SidekickError
from sidekick_core.foreign_text import visible_line
from sidekick_core.text import shorten

_UNITS = {"HOURLY": "hour", "DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"}
_BEFORE_A_CALENDAR = re.compile(r"\n(?=BEGIN:VCALENDAR$)", re.IGNORECASE | re.MULTILINE)
_ZONE = re.compile(r"^BEGIN:VTIMEZONE\n.*?(?:^END:VTIMEZONE|\Z)", re.IGNORECASE | re.MULTILINE | re.DOTALL)
_WEEKDAYS = {day[:2].upper(): day for day in ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")}


class Unreadable(SidekickError):
    """The message says what is wrong with an event or a calendar, as the end of a sentence."""


@dataclass(frozen=True)
class Details:
    """All of an event that Sidekick shows and changes."""

    title: str
    span: Span
    location: str = ""
    notes: str = ""
    guests: tuple[str, ...] = ()
    repeat: str = ""  # an RRULE
    reminder: int = 0  # minutes before


@dataclass(frozen=True)
class Occurrence:
    details: Details
    key: str  # which one of a series it is, and empty for an event that stands alone
    component: Component

    @property
    def organiser(self) -> str:
        return address(self.component.get("ORGANIZER", ""))

    @property
    def moved_from(self) -> Span | None:
        """Where its series would have had it."""
        span, due = self.details.span, time_of(self.component, "RECURRENCE-ID") if self.key else None
        if not due or instant(due, span.zone) == span.start:
            return None
        return Span.of(due, due if isinstance(due, datetime) else due + DAY, span.zone)

    @property
    def status(self) -> str:
        return _text(self.component, "STATUS").strip().lower()

    @property
    def answers(self) -> dict[str, str]:
        """Such as "accepted" or "declined", by address."""
        guests = all_of(self.component, "ATTENDEE")
        return {address(guest): str(guest.params.get("PARTSTAT", "")).lower() for guest in guests}

    @property
    def shows_as_free(self) -> bool:
        return _text(self.component, "TRANSP").strip().upper() == "TRANSPARENT"


def all_of(component: Component, name: str) -> list[Any]:
    found = component.get(name, [])
    return found if isinstance(found, list) else [found]


def _text(component: Component, name: str) -> str:
    return str(next(iter(all_of(component, name)), ""))


def address(person: Any) -> str:
    """iCloud names a person by a path, and gives the address beside it."""
    return re.sub(r"^mailto:", "", str(getattr(person, "params", {}).get("EMAIL", person)).strip().lower())


def time_of(event: Component, name: str) -> date:
    return cast(Any, event[name]).dt


def start_of(event: Component) -> date:
    """The library's own `start` refuses events that calendar programs write, such as one with an end and a length."""
    with suppress(LookupError, ValueError, AttributeError):
        if isinstance(start := time_of(event, "DTSTART"), date):
            return start
    raise Unreadable("it has no valid start")


def key_of(recurrence_id: date) -> str:
    if not isinstance(recurrence_id, datetime):
        return f"{recurrence_id:%Y%m%d}"
    return f"{recurrence_id.astimezone(UTC) if recurrence_id.tzinfo else recurrence_id:%Y%m%dT%H%M}"


class _Parser:
    """The library remembers a zone by its name for the whole process, but each calendar defines its own names."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._zones: list[str] = []

    def calendars(self, text: str) -> list[Calendar]:
        with self._lock:
            if (zones := _ZONE.findall(text)) != self._zones:  # working out a zone anew takes long
                tzp.use_default()
                self._zones = zones
            return [part for part in Calendar.from_ical(text, multiple=True) if part.name == "VCALENDAR"]


_parser = _Parser()


def parse(text: str) -> Calendar:
    """Several calendars in one text are read as one."""
    # Spaces that end a line would become part of a name or a time. Before a fold, they are part of the text.
    text = re.sub(r"(?<![ \t])[ \t]++(?=\n(?![ \t]))", "", re.sub(r"\r+\n?", "\n", text))
    text = text.replace("\nRRULE:\n", "\n")  # which some programs write on an event that does not repeat
    try:
        first, *others = (part for piece in _BEFORE_A_CALENDAR.split(text.strip()) for part in _parser.calendars(piece))
    except Exception as error:  # the parser fails in many ways on text that breaks the grammar
        raise Unreadable("it is not a whole iCalendar (.ics) file") from error
    first.subcomponents += [component for other in others for component in other.subcomponents]
    return first


def name_of(calendar: Calendar) -> str:
    return shorten(visible_line(_text(calendar, "X-WR-CALNAME") or _text(calendar, "NAME")), 80)


def series_in(calendar: Calendar, zone: tzinfo) -> list["Series"]:
    by_uid: dict[object, list[Event]] = defaultdict(list)
    for number, event in enumerate(calendar.events):
        by_uid[_text(event, "UID") or number].append(event)
    return [Series(events, _text(calendar, "X-WR-TIMEZONE"), zone) for events in by_uid.values()]


def check_rule(rule: Any) -> None:
    """A stranger's rule could otherwise keep its expansion busy for ever."""
    if rule["FREQ"][0] not in _UNITS or len(rule.get("BYMINUTE", [0])) * len(rule.get("BYSECOND", [0])) > 4:
        raise Unreadable("it repeats more often than any appointment")
    if rule.get("INTERVAL", [1])[0] < 1:
        raise Unreadable("its repeat rule has an interval of zero")


@dataclass(frozen=True)
class Series:
    """One event with its exceptions. Each is expanded by itself, so that a malformed one costs no other."""

    events: list[Event]
    calendar_zone: str
    zone: tzinfo

    @property
    def title(self) -> str:
        return shorten(visible_line(_text(self.events[0], "SUMMARY")), 200)

    @cached_property
    def master(self) -> Event | None:
        return self.latest("")

    def versions(self, key: str) -> list[Event]:
        """Of the exception with this key or, with none, of the series itself. Some programs leave old ones in."""
        return [
            each
            for each in self.events
            if key == (key_of(time_of(each, "RECURRENCE-ID")) if "RECURRENCE-ID" in each else "")
        ]

    def latest(self, key: str) -> Event | None:
        return max(self.versions(key), key=lambda event: event.sequence, default=None)

    def within(self, span: Span) -> list[Occurrence]:
        return [each for each in self._between(span.start, span.end) if each.details.span.overlaps(span)]

    def occurrence(self, key: str) -> Occurrence | None:
        event = self.latest(key)
        if not (event or key):
            return None
        near = instant(start_of(event) if event else date.fromisoformat(key[:8]), self.zone)
        is_shifted = any("RANGE" in each["RECURRENCE-ID"].params for each in self.events if "RECURRENCE-ID" in each)
        reach = DAY * (366 if is_shifted else 1)  # an exception may have moved all that follow it
        return next((each for each in self._between(near - reach, near + reach) if each.key == key), None)

    def first(self) -> Occurrence | None:
        start = instant(start_of(min(self.events, key=lambda event: "RECURRENCE-ID" in event)), self.zone)
        return min(self._between(start, start), key=lambda each: each.details.span.start, default=None)

    def _between(self, start: datetime, end: datetime) -> list[Occurrence]:
        """With a day to spare on each side, since whole days and floating times belong to no zone."""
        try:
            self._check()
            calendar = Calendar({"X-WR-TIMEZONE": self.calendar_zone} if self.calendar_zone else {})
            calendar.subcomponents = list(self.events)
            return list(map(self._read, recurring_ical_events.of(calendar).between(start - DAY, end + DAY)))
        except Unreadable:
            raise
        except Exception as error:  # as for `parse`
            raise Unreadable("its times or its repeat rule are malformed") from error

    def _check(self) -> None:
        for event in self.events:
            start, named = start_of(event), event["DTSTART"].params.get("TZID")
            if named and isinstance(start, datetime) and not start.tzinfo:
                raise Unreadable(
                    f"its time, {start:%Y-%m-%d %H:%M}, is in an unknown zone, “{visible_line(named)[:60]}”"
                )
            for rule in all_of(event, "RRULE"):
                check_rule(rule)

    def _read(self, event: Component) -> Occurrence:
        start, end = time_of(event, "DTSTART"), time_of(event, "DTEND")
        if not isinstance(start, datetime):  # some programs end a day's event on that same day
            end = max(date(end.year, end.month, end.day), start + DAY)
        master = self.master
        rules = all_of(master, "RRULE") if master else []
        organiser = address(event.get("ORGANIZER", ""))
        details = Details(
            _text(event, "SUMMARY"),
            Span.of(start, end, self.zone),
            _text(event, "LOCATION"),
            _text(event, "DESCRIPTION"),
            tuple(guest for guest in map(address, all_of(event, "ATTENDEE")) if guest != organiser),
            rules[0].to_ical().decode() if rules else "",
            next(_reminders(event), 0),
        )
        stands_alone = master and not rules and "RDATE" not in master
        return Occurrence(details, "" if stands_alone else key_of(time_of(event, "RECURRENCE-ID")), event)


def _reminders(event: Component) -> Iterator[int]:
    for alarm in event.walk("VALARM"):
        if isinstance(before := getattr(alarm.get("TRIGGER"), "dt", None), timedelta) and before < timedelta():
            yield int(-before.total_seconds() // 60)


def repeat_in_words(rule: str) -> str:
    """A part that has no plain words stays as it is written."""
    parts = dict(part.partition("=")[::2] for part in rule.split(";") if not part.startswith("WKST"))
    unit, interval = _UNITS[parts.pop("FREQ")], parts.pop("INTERVAL", "1")
    words = [f"every {unit}" if interval == "1" else f"every {interval} {unit}s"]
    if days := parts.pop("BYDAY", ""):
        words[0] += " on " + ", ".join(map(_weekday_in_words, days.split(",")))
    if days := parts.pop("BYMONTHDAY", ""):
        words[0] += " on the last day" if days == "-1" else f" on day {days}"
    if count := parts.pop("COUNT", ""):
        words.append(f"{count} times")
    if until := parts.pop("UNTIL", ""):
        words.append(f"until {until[:4]}-{until[4:6]}-{until[6:8]}")
    return ", ".join([*words, *map("=".join, parts.items())])


def _weekday_in_words(day: str) -> str:
    number = day[:-2].lstrip("+")
    nth = {"1": "first", "2": "second", "3": "third", "4": "fourth", "-1": "last"}.get(number, number)
    return f"the {nth} {_WEEKDAYS[day[-2:]]}" if nth else _WEEKDAYS[day[-2:]]
