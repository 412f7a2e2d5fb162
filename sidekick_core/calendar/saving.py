"""What save_event and delete_event do. Everything here blocks.

Both are safe to run again after a crash: a write names the version that it replaces, and its result is read back.
"""

from contextlib import suppress
from typing import Any

from sidekick_core.abilities import OutcomeUnknown, result
from sidekick_core.calendar import display
from sidekick_core.calendar.agenda import Agenda, id_of
from sidekick_core.calendar.changes import Change, NoSuchEvent, Target, version_of
from sidekick_core.calendar.events import Details, Occurrence, parse, series_in
from sidekick_core.calendar.server import ChangedElsewhere, Stored
from sidekick_core.calendar.wishes import wished
from sidekick_core.conversation.events import Args, Effect
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings
from sidekick_core.workspace.sandbox import Sandbox

_CHANGED = "The event was changed elsewhere after the user decided, so it was left as it is. Read it and ask again."


def save(settings: Settings, args: Args, call: str) -> tuple[str, Any]:
    agenda = Agenda(settings)
    stored, key = agenda.locate(args["id"]) if args["id"] else (None, "")
    if args["id"] and args["version"] not in ("", version_of(stored)):
        wanted = wished(args, None, agenda.zone)
        if not (stored and (done := _holding(stored, wanted)) and _agree(done.details, wanted)):
            raise SidekickError(_CHANGED)
        change = Change(agenda, stored.collection, Target(stored, done), wanted, args["series"], "", stored.text)
        return _saved(change, stored, done)
    change = Change.saving(agenda, args, Target.of(agenda, stored, key) if args["id"] else None, call)
    stored, doubt = _write(change)
    if stored and (done := _holding(stored, change.details)) and (not doubt or _agree(done.details, change.details)):
        return _saved(change, stored, done)
    raise doubt or OutcomeUnknown("The calendar server accepted the event, but does not show it as it was saved.")


def delete(settings: Settings, args: Args) -> tuple[str, Any]:
    agenda = Agenda(settings)
    stored, key = agenda.locate(args["id"])
    try:
        target = Target.of(agenda, stored, key)
    except NoSuchEvent:
        if not args["version"] or (stored and (args["series"] or not key)):
            raise
        return result("Deleted: the calendar no longer holds it.")
    if args["version"] not in ("", version_of(stored)):
        raise SidekickError(_CHANGED)
    change = Change.deleting(agenda, args, target)
    left, doubt = _write(change)
    if left and (change.text is None or series_in(parse(left.text), agenda.zone)[0].occurrence(key)):
        raise doubt or OutcomeUnknown("The calendar server accepted the deletion, but still shows the event.")
    scope = " The rest of its series stays." if change.is_one_of_many else ""
    if change.whole_series:
        scope += " So is its whole series."
    said = f"Deleted {display.headline(change.details)}. Read back: it is gone from {target.stored.collection.name}."
    return result(said + scope, effects=[change.effect], private=True)


def write_file(settings: Settings, sandbox: Sandbox, args: Args, call: str) -> tuple[str, Any]:
    if args["id"]:
        raise SidekickError("With no calendar account, no event can be changed. The user can add one in Settings.")
    change = Change.saving(Agenda(settings), args, None, call)
    assert change.text
    clashes = _clash_lines(change, None)
    name = sandbox.add(f"{display.title(change.details)[:60].replace('/', '-')}.ics", change.text.encode())
    said = (
        f"No calendar account is set up, so the event is not in a calendar and nobody was invited. It was written to "
        f"{name}: opening that file adds it in any calendar program.\n{display.invitation(change.text)}"
    )
    effects = [Effect(kind="file", action="write", target=name)]
    return result(said + clashes, files=[name], effects=effects, private=bool(clashes))


def _write(change: Change) -> tuple[Stored | None, Exception | None]:
    """What the server holds afterwards, and any doubt, which that may settle."""
    server, collection, doubt = change.agenda.server, change.collection, None
    assert server and collection
    replaced = change.target.stored if change.target else None
    url = replaced.url if replaced else f"{collection.url}{change.uid}.ics"
    try:
        server.write(url, change.text, replaced)
    except (ChangedElsewhere, OutcomeUnknown) as error:
        doubt = error
    with suppress(SidekickError):
        return server.get(collection, url), doubt
    raise doubt or OutcomeUnknown("The calendar server accepted the change, but it could not be read back.")


def _holding(stored: Stored, wanted: Details) -> Occurrence | None:
    with suppress(SidekickError, IndexError):
        for each in series_in(parse(stored.text), wanted.span.zone)[0].within(wanted.span):
            if (each.details.title.strip(), each.details.span) == (wanted.title.strip(), wanted.span):
                return each
    return None


def _agree(held: Details, wanted: Details) -> bool:
    """Servers reorder guests, and the end of a rule is stored in UTC."""

    def compared(details: Details) -> tuple[Any, ...]:
        rule = sorted(part[: len("UNTIL=20270131")] if "UNTIL" in part else part for part in details.repeat.split(";"))
        return details.location, details.notes, set(details.guests), details.reminder, rule

    return compared(held) == compared(wanted)


def _saved(change: Change, stored: Stored, done: Occurrence) -> tuple[str, Any]:
    server, name = change.agenda.server, stored.collection.name
    scope = " The rest of its series is unchanged." if change.is_one_of_many else ""
    if change.whole_series:
        scope += " For the whole series."
    if done.details.guests and server and not server.sends_invitations:
        scope += " This server sends no invitations, so the guests were not told."
    line = f"{id_of(stored, done.key)} | {display.line(done, 300)}"
    said = f"Saved in {name}.{scope} Read back, in {change.agenda.zone} time:\n{line}"
    clashes = _clash_lines(change, stored)
    return result(said + clashes, effects=[change.effect], private=bool(change.target or clashes))


def _clash_lines(change: Change, stored: Stored | None) -> str:
    """Also here, since the user may have edited the time after the card looked."""
    clashes = change.clashes(stored)[:5]
    return "".join(f"\nIt clashes with {display.headline(entry.occurrence.details)}." for entry in clashes)
