"""The cards that ask before the calendar changes. Everything here blocks."""

from sidekick_core.calendar import display, times
from sidekick_core.calendar.agenda import Agenda
from sidekick_core.calendar.changes import Change, Target, version_of
from sidekick_core.calendar.events import Details, repeat_in_words
from sidekick_core.calendar.wishes import arguments_for
from sidekick_core.conversation.events import Approval, Args
from sidekick_core.errors import SidekickError
from sidekick_core.foreign_text import visible, visible_line
from sidekick_core.settings import Settings
from sidekick_core.text import shorten

_CLASHES_SHOWN = 5


def saving_card(settings: Settings, args: Args) -> Approval:
    agenda = Agenda(settings)
    target = Target.of(agenda, *agenda.locate(args["id"])) if args.get("id") else None
    change = Change.saving(agenda, args, target)
    assert change.wanted and change.collection
    _refuse_what_is_so_already(change)
    zone = times.zone_named(args.get("zone", ""))
    final = arguments_for(change.wanted, zone) | ({"zone": args["zone"]} if args.get("zone") else {})
    final |= {} if target else {"calendar": change.collection.name}
    editable = [name for name in final if name != "repeat" or not change.is_one_of_many]
    final |= {"id": args["id"], "series": change.whole_series} if target else {}
    details = _details(change)
    if zone != agenda.zone and not change.wanted.span.all_day:
        details.insert(2, ("There", change.wanted.span.with_its_zone(zone)))
    clashes = _clashes(change)
    return Approval(
        kind="calendar",
        title=f"Change {_which(change)}?" if target else "Add this to your calendar?",
        details=details,
        decisions=["approve", "edit", "reject"],
        args=final | {"version": version_of(target.stored if target else None)},
        editable=editable,
        warnings=clashes + _unchecked(change) + _who_hears(change),
        effect=change.effect,
        witness="\n".join(clashes),  # a time that has been taken meanwhile is asked about again
    )


def deleting_card(settings: Settings, args: Args) -> Approval:
    agenda = Agenda(settings)
    target = Target.of(agenda, *agenda.locate(args["id"]))
    change = Change.deleting(agenda, args, target)
    return Approval(
        kind="calendar",
        title=f"Delete {_which(change)}?",
        details=_details(change),
        args={"id": args["id"], "series": change.whole_series, "version": version_of(target.stored)},
        warnings=_who_hears(change),
        effect=change.effect,
    )


def _refuse_what_is_so_already(change: Change) -> None:
    if change.wanted == change.before:
        raise SidekickError(f"Nothing would change: the event is already {display.headline(change.details)}.")
    for entry in () if change.target else change.around.entries:
        held = entry.occurrence.details
        is_same = (held.title.casefold(), held.span) == (change.details.title.casefold(), change.details.span)
        if is_same and change.collection and entry.calendar == change.collection.name:
            raise SidekickError(
                f"Not added again, as it is in the calendar. To change it, give its id.\n{entry.line()}"
            )


def _which(change: Change) -> str:
    return (
        "the whole series" if change.whole_series else "this one occurrence" if change.is_one_of_many else "this event"
    )


def _fields(details: Details) -> dict[str, str]:
    return {
        "Event": display.title(details),
        "When": details.span.with_its_zone(),
        "Repeats": repeat_in_words(details.repeat) if details.repeat else "",
        "Where": visible_line(details.location),
        "Guests": "\n".join(map(visible_line, details.guests)),
        "Reminder": f"{details.reminder} minutes before" if details.reminder else "",
        "Notes": visible(details.notes).strip(),
    }


def _details(change: Change) -> list[tuple[str, str]]:
    """All that is new, whole, and beside it what it replaces."""
    now, before = _fields(change.details), _fields(change.before) if change.before else None
    rows = []
    for label, value in now.items():
        if before and before[label] == value:
            value = shorten(value, 300) if label == "Notes" else value
        elif before and before[label]:
            value = f"{value or 'None'}\nWas: {shorten(before[label], 300)}"
        if label == "Repeats" and change.is_one_of_many:
            value = f"{value}\nThe other occurrences stay as they are.".strip()
        rows.append((label, value))
    rows.append(("Calendar", change.collection.name if change.collection else ""))
    return [(label, value) for label, value in rows if value]


def _clashes(change: Change) -> list[str]:
    found = change.clashes()
    lines = [f"Clashes with {display.headline(entry.occurrence.details)}." for entry in found[:_CLASHES_SHOWN]]
    return lines + ([f"It clashes with {len(found) - _CLASHES_SHOWN} more."] if len(found) > _CLASHES_SHOWN else [])


def _unchecked(change: Change) -> list[str]:
    return [f"There may be a clash that cannot be seen. {problem}" for problem in change.around.problems[:2]]


def _who_hears(change: Change) -> list[str]:
    server, own = change.agenda.server, change.agenda.own_addresses
    organiser = change.target.occurrence.organiser if change.target else ""
    if organiser and organiser not in own:
        outcome = "Only your own copy changes." if change.wanted else "They may be told that you decline."
        return [f"{visible_line(organiser)} organises this event. {outcome}"]
    had = change.before.guests if change.before else ()
    new = [guest for guest in change.details.guests if guest not in had]
    if (new or had) and not (server and server.sends_invitations):
        return ["This calendar server sends no mail, so the guests will not hear of this from it."]
    invited = [f"An invitation goes to {', '.join(new)}."] if new else []
    return invited + ([f"{visible_line(', '.join(had))} will be told."] if had else [])
