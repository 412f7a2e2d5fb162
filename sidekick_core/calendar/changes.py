"""A change to the calendar, worked out in full before anything is written. Everything here blocks."""

import uuid
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

from sidekick_core.calendar import display, edits, times
from sidekick_core.calendar.agenda import Agenda, Entry, Found, digest, id_of
from sidekick_core.calendar.events import Details, Occurrence, Unreadable, parse, series_in
from sidekick_core.calendar.server import Collection, Stored
from sidekick_core.calendar.times import Span
from sidekick_core.calendar.wishes import wished
from sidekick_core.conversation.events import Args, Effect
from sidekick_core.errors import SidekickError

CLASH_DAYS = 90  # how far a series is checked
NEW = "new"


class NoSuchEvent(SidekickError):
    def __init__(self) -> None:
        super().__init__("That event is no longer in the calendar as it was. Find it again with read_calendar.")


def version_of(stored: Stored | None) -> str:
    return f"v{digest(stored.etag or stored.text, 10)}" if stored else NEW


@dataclass(frozen=True)
class Target:
    """An occurrence that is in the calendar."""

    stored: Stored
    occurrence: Occurrence

    @classmethod
    def of(cls, agenda: Agenda, stored: Stored | None, key: str) -> "Target":
        try:
            held = series_in(parse(stored.text), agenda.zone) if stored else []
            occurrence = held[0].occurrence(key) if held else None
        except ValueError as error:
            raise SidekickError(f"That event cannot be changed here, as {error}. Use your calendar program.") from error
        if not (stored and occurrence):
            raise NoSuchEvent
        return cls(stored, occurrence)


@dataclass(frozen=True)
class Change:
    agenda: Agenda
    collection: Collection | None  # None with no account, when the event goes into a file
    target: Target | None  # None for a new event
    wanted: Details | None  # None to delete
    whole_series: bool
    uid: str
    text: str | None  # what the server is to hold, and None for nothing

    @classmethod
    def saving(cls, agenda: Agenda, args: Args, target: Target | None, call: str = "") -> "Change":
        """The same `call` gives a new event the same UID, so that running it again cannot make a second one."""
        before = target.occurrence.details if target else None
        wanted, server = wished(args, before, agenda.zone), agenda.server
        organiser, name = next(iter(agenda.own_addresses), ""), args.get("calendar", "").strip()
        zone = times.zone_named(args["zone"]) if args.get("zone") else None
        if not (target and before):
            uid = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{call} {wanted.title} {wanted.span.start} {wanted.span.end}"))
            text = edits.created(wanted, zone or agenda.zone, uid, organiser)
            return cls(agenda, server.collection_for(name) if server else None, None, wanted, False, uid, text)
        collection, key = target.stored.collection, target.occurrence.key
        whole_series = bool(key and args.get("series"))
        if name and name.casefold() != collection.name.casefold():
            raise SidekickError(f"The event is in {collection.name}. To move it, save a new one and delete this one.")
        if key and not whole_series and wanted.repeat != before.repeat:
            raise SidekickError("The repeat belongs to the whole series. Give series=true to change it.")
        text = edits.changed(target.stored.text, key, wanted, whole_series, zone, organiser)
        return cls(agenda, collection, target, wanted, whole_series, "", text)

    @classmethod
    def deleting(cls, agenda: Agenda, args: Args, target: Target) -> "Change":
        key = target.occurrence.key
        whole_series = bool(key and args.get("series"))
        text = edits.without(target.stored.text, key, agenda.zone) if key and not whole_series else None
        return cls(agenda, target.stored.collection, target, None, whole_series, "", text)

    @property
    def before(self) -> Details | None:
        return self.target.occurrence.details if self.target else None

    @property
    def details(self) -> Details:
        details = self.wanted or self.before
        assert details
        return details

    @property
    def is_one_of_many(self) -> bool:
        return bool(self.target and self.target.occurrence.key and not self.whole_series)

    @property
    def effect(self) -> Effect:
        action = "delete" if not self.wanted else "change" if self.target else "create"
        name = self.collection.name if self.collection else ""
        return Effect(kind="calendar", action=action, target=name, content=display.headline(self.details))

    @cached_property
    def spans(self) -> list[Span]:
        """The times that the saved event takes, from this occurrence on."""
        if not (self.wanted and self.text):
            return []
        span = self.wanted.span
        if self.is_one_of_many or not self.wanted.repeat:
            return [span]
        ahead = replace(span, end=span.end + timedelta(days=CLASH_DAYS))
        try:
            return [each.details.span for each in series_in(parse(self.text), span.zone)[0].within(ahead)] or [span]
        except Unreadable as error:
            raise SidekickError(f"The event cannot be saved, as {error}.") from error

    @cached_property
    def around(self) -> Found:
        if not self.spans:
            return Found()
        start, end = min(span.start for span in self.spans), max(span.end for span in self.spans)
        return self.agenda.within(Span(start, end, self.agenda.zone))

    def clashes(self, saved: Stored | None = None) -> list[Entry]:
        stored = saved or (self.target and self.target.stored)
        own = (
            id_of(stored, self.target.occurrence.key if self.target and self.is_one_of_many else "") if stored else "?"
        )
        return [
            entry
            for entry in self.around.entries
            if entry.busy and not entry.id.startswith(own)
            if any(map(entry.occurrence.details.span.overlaps, self.spans))
        ]
