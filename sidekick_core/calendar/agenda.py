"""All of the user's calendars as one, and what read_calendar says of them. Everything here blocks."""

import hashlib
import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from icalendar import Calendar

from sidekick_core.abilities import result
from sidekick_core.calendar import display, times
from sidekick_core.calendar.account import account_of, is_set_up, links_of
from sidekick_core.calendar.events import Occurrence, Unreadable, name_of, parse, series_in
from sidekick_core.calendar.links import read_link
from sidekick_core.calendar.server import Server, Stored, path_of
from sidekick_core.calendar.times import DAY, Span
from sidekick_core.conversation.events import Source
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings

MAX_DAYS = 800
MAX_FREE_DAYS = 62
MAX_LISTED = 100
_NOTES_BUDGET = 4_000  # characters, over all the events that are listed


def digest(text: str, length: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def id_of(stored: Stored, key: str = "") -> str:
    """It holds all that is needed to find the occurrence again, in any process."""
    return f"e{digest(path_of(stored.collection.url), 3)}{digest(path_of(stored.url), 8)}" + (f"_{key}" if key else "")


@dataclass(frozen=True)
class Entry:
    occurrence: Occurrence
    calendar: str
    id: str  # empty for one that cannot be changed
    busy: bool

    def line(self, notes_length: int = 200) -> str:
        fields = [self.id or "read-only", self.calendar, display.line(self.occurrence, notes_length)]
        return " | ".join(fields) + (" | does not block time" if not self.busy else "")


@dataclass
class Found:
    entries: list[Entry] = field(default_factory=list)
    calendars: list[str] = field(default_factory=list)  # those that could be read
    problems: list[str] = field(default_factory=list)


class Agenda:
    def __init__(self, settings: Settings) -> None:
        account = account_of(settings)
        self.server = Server(account) if account else None
        self.zone = times.local_zone()
        self._links = links_of(settings)
        self._mail_address = settings.get("SIDEKICK_MAIL_ADDRESS").lower()

    @property
    def own_addresses(self) -> list[str]:
        return [*(self.server.own_addresses if self.server else []), *filter(None, [self._mail_address])]

    def within(self, span: Span) -> Found:
        """A calendar or an event that cannot be read is named in `problems`, and costs no other."""
        found, own = Found(), {self._mail_address}
        try:
            own.update(self.own_addresses)
            self._add_account(found, span, own)
        except SidekickError as error:
            found.problems.append(str(error))
        for number, link in enumerate(self._links, 1):
            try:
                calendar = read_link(link, number)
            except SidekickError as error:
                found.problems.append(str(error))
                continue
            name = name_of(calendar) or f"Link {number}"
            found.calendars.append(f"{name} (read-only)")
            self._add(found, span, own | {name.lower()}, calendar, name, None)  # Google names it for its owner
        found.entries.sort(key=lambda entry: entry.occurrence.details.span.start)
        return found

    def _add_account(self, found: Found, span: Span, own: set[str]) -> None:
        for collection in self.server.collections if self.server else ():
            assert self.server
            try:
                held = self.server.within(collection, span)
            except SidekickError as error:
                found.problems.append(f"{collection.name} cannot be read. {error}")
                continue
            found.calendars.append(collection.name + (" (read-only)" if not collection.writable else ""))
            for stored in held:
                try:
                    self._add(found, span, own, parse(stored.text), collection.name, stored)
                except Unreadable as error:
                    found.problems.append(_unreadable("An event", collection.name, error))

    def _add(self, found: Found, span: Span, own: set[str], held: Calendar, name: str, stored: Stored | None) -> None:
        for series in series_in(held, self.zone):
            try:
                occurrences = [each for each in series.within(span) if each.status != "cancelled"]
            except Unreadable as error:
                found.problems.append(_unreadable(f"“{series.title}”", name, error))
                continue
            for each in occurrences:
                id = id_of(stored, each.key) if stored and stored.collection.writable else ""
                declined = any(each.answers.get(address) == "declined" for address in own)
                found.entries.append(Entry(each, name, id, busy=not (each.shows_as_free or declined)))

    def locate(self, id: str) -> tuple[Stored | None, str]:
        """What the server holds under an id, and the key of the occurrence."""
        match = re.fullmatch(r"(e[0-9a-f]{11})(?:_(\d{4}[01]\d[0-3]\d(?:T\d{4})?))?", id.strip())
        if not (match and self.server):
            raise SidekickError(f"“{id}” is not the id of an event that can be changed. Get one from read_calendar.")
        for collection in self.server.collections:
            if collection.writable and match[1].startswith(f"e{digest(path_of(collection.url), 3)}"):
                for url in self.server.urls_in(collection):
                    if id_of(Stored(collection, url, "", "")) == match[1]:
                        return self.server.get(collection, url), match[2] or ""
        return None, ""


def _unreadable(event: str, calendar: str, error: Unreadable) -> str:
    return f"{event} in {calendar} is left out, as {error}. Open and save it in your calendar program to mend it."


def read(settings: Settings, start: str, end: str, find: str, free_minutes: int) -> tuple[str, Any]:
    agenda = Agenda(settings)
    first, last = times.parse(start, agenda.zone), times.parse(end, agenda.zone)
    after = last if isinstance(last, datetime) else last + DAY
    span = Span(times.instant(first, agenda.zone), times.instant(after, agenda.zone), agenda.zone)
    most = MAX_FREE_DAYS if free_minutes > 0 else MAX_DAYS
    if span.end < span.start or span.end - span.start > timedelta(days=most, hours=1):
        raise SidekickError(f"The end must come after the start, by at most {most} days.")
    found = agenda.within(span)
    if not found.calendars:
        raise SidekickError(
            " ".join(found.problems) or "This account has no calendar. Make one in your calendar program."
        )
    words = find.casefold().split()
    matching = [entry for entry in found.entries if all(word in entry.line(100_000).casefold() for word in words)]
    lines = [f"Calendars: {', '.join(found.calendars)}. Times are in {agenda.zone}.", *_caveats(found.problems)]
    lines += _listing(matching, span)
    if free_minutes > 0:
        busy = [entry.occurrence.details.span for entry in found.entries if entry.busy]
        lines += [f"Free for {free_minutes} minutes or more:", *display.free_time(span, busy, free_minutes)]
    source = Source(location=f"calendar:{start.strip()}/{end.strip()}", title="Your calendar")
    return result("\n".join(lines), sources=[source], private=True)


def _caveats(problems: list[str]) -> list[str]:
    if not problems:
        return []
    more = [f"And {len(problems) - 5} more."] if len(problems) > 5 else []
    return ["Not everything could be read, so a time that looks free may not be. Tell the user:", *problems[:5], *more]


def _listing(entries: list[Entry], span: Span) -> list[str]:
    if not entries:
        return [f"No event from {span.in_words()}."]
    shown, rest = entries[:MAX_LISTED], entries[MAX_LISTED:]
    lines = [entry.line(max(_NOTES_BUDGET // len(shown), 60)) for entry in shown]
    if rest:
        next_start = times.written(rest[0].occurrence.details.span.ends_in(span.zone)[0])
        lines.append(f"{len(rest):,} more: read on from {next_start}, or use find.")
    return [f"Events from {span.in_words()}. The first field is the id.", *lines]


def check_calendar(settings: Settings) -> str:
    """Sign in and read the coming week, changing nothing."""
    if not is_set_up(settings):
        raise SidekickError("Give a calendar account, or the private link of a calendar.")
    agenda, today = Agenda(settings), datetime.now().date()
    goes_to = agenda.server.collection_for("").name if agenda.server else ""
    for number, link in enumerate(links_of(settings), 1):
        read_link(link, number)
    found = agenda.within(Span.of(today, today + 7 * DAY, agenda.zone))
    if not found.calendars:
        raise SidekickError(" ".join(found.problems))
    count = len(found.entries)
    new = f"New events go to {goes_to}." if goes_to else "New events are written as .ics files."
    return " ".join(
        [
            f"Read {', '.join(found.calendars)}: {count} event{'' if count == 1 else 's'} in the next 7 days.",
            new,
            *found.problems[:3],
        ]
    )
