"""The arguments of save_event, checked and turned into the event that they ask for, and back."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo

from icalendar import vRecur

from sidekick_core.calendar import times
from sidekick_core.calendar.events import Details, check_rule
from sidekick_core.calendar.times import DAY, Span
from sidekick_core.conversation.events import Args
from sidekick_core.errors import SidekickError
from sidekick_core.foreign_text import one_line, visible
from sidekick_core.net.mail_addresses import MAX_RECIPIENTS, recipients

MAX_TEXT = 100_000
MAX_REMINDER = 60 * 24 * 28
_USUAL_LENGTH = timedelta(hours=1)


def wished(args: Args, before: Details | None, local: tzinfo) -> Details:
    """What the model leaves empty stays as it is. A card's arguments are complete, so there empty means none."""
    span = _span(args, before.span if before else None, local)
    known = before or Details("", span)
    kept = Details("", span) if args.get("version") else _less(known, args.get("remove", []))
    details = Details(
        _checked(args.get("title", ""), known.title, one_line) or kept.title,
        span,
        _checked(args.get("location", ""), known.location, one_line) or kept.location,
        _checked(args.get("notes", ""), known.notes, _lines) or kept.notes,
        tuple(dict.fromkeys([*kept.guests, *_guests(args.get("invite", []), known.guests)])),
        _checked(args.get("repeat", ""), known.repeat, _rule) or kept.repeat,
        int(args.get("reminder", 0)) or kept.reminder,
    )
    if not (details.title or before):
        raise SidekickError("The event needs a title.")
    if len(details.title + details.location + details.notes) > MAX_TEXT:
        raise SidekickError(f"An event holds at most {MAX_TEXT:,} characters.")
    if len(details.guests) > max(MAX_RECIPIENTS, len(known.guests)):
        raise SidekickError(f"At most {MAX_RECIPIENTS} people can be invited.")
    if details.reminder != known.reminder and not 0 <= details.reminder <= MAX_REMINDER:
        raise SidekickError("Give the reminder in minutes before the event, up to four weeks.")
    return details


def arguments_for(details: Details, zone: tzinfo) -> Args:
    start, end = map(times.written, details.span.ends_in(zone))
    return {
        "title": details.title,
        "start": start,
        "end": end,
        "location": details.location,
        "invite": list(details.guests),
        "notes": details.notes,
        "repeat": details.repeat,
        "reminder": details.reminder,
    }


def _span(args: Args, before: Span | None, local: tzinfo) -> Span:
    zone = times.zone_named(args.get("zone", ""))
    start, end = (
        times.parse(text, zone) if (text := args.get(name, "").strip()) else None for name in ("start", "end")
    )
    if not (start := start or (before.ends_in(zone)[0] if before else None)):
        raise SidekickError("The event needs a start.")
    all_day = not isinstance(start, datetime)
    if end and isinstance(end, datetime) == all_day:
        raise SidekickError("Give start and end both as days, for an all-day event, or both with times.")
    like = before if before and before.all_day == all_day else None
    if all_day:
        first, last = like.ends_in(zone) if like else (start, start)
        span = Span.of(start, (end or start + (last - first)) + DAY, local)
    else:
        length = like.end - like.start if like else _USUAL_LENGTH
        span = Span.of(start, end or times.instant(start, zone) + length, local)
    if span.end < span.start or (all_day and span.end == span.start):
        raise SidekickError("The event would end before it starts.")
    return span


def _less(details: Details, removed: list[str]) -> Details:
    for name in (name.strip().lower() for name in removed):
        if name in details.guests:
            details = replace(details, guests=tuple(guest for guest in details.guests if guest != name))
        elif name in ("location", "notes", "repeat", "reminder"):
            details = replace(details, **{name: type(getattr(details, name))()})
        elif name:
            raise SidekickError(f"“{name}” cannot be removed. Name location, notes, repeat, reminder or a guest.")
    return details


def _checked(text: str, known: str, check: Callable[[str], str]) -> str:
    """What the event holds already goes back untouched, however untidy."""
    return text if text == known or not text else check(text)


def _lines(text: str) -> str:
    return "\n".join(visible(line).rstrip() for line in text.strip().splitlines())


def _guests(written: list[str], known: tuple[str, ...]) -> list[str]:
    return [guest.lower() for entry in written for guest in ([entry] if entry in known else recipients([entry]))]


def _rule(text: str) -> str:
    rule = text.strip().upper().removeprefix("RRULE:")
    try:
        parts = vRecur.from_ical(rule if "=" in rule else f"FREQ={rule}")
        check_rule(parts)
        if ("COUNT" in parts and "UNTIL" in parts) or not set(parts) <= set(vRecur.canonical_order):
            raise ValueError
        return str(parts.to_ical().decode())
    except (ValueError, KeyError, TypeError):
        raise SidekickError("Give the repeat as a rule such as FREQ=WEEKLY;BYDAY=MO,WE;COUNT=10.") from None
