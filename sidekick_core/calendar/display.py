"""Events, free time and invitations as compact text for the model."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from sidekick_core.calendar.events import Details, Occurrence, Unreadable, parse, repeat_in_words, series_in
from sidekick_core.calendar.times import DAY, Span, day_in_words, instant, local_zone
from sidekick_core.foreign_text import visible_line
from sidekick_core.text import shorten

_GUESTS_SHOWN = 10
_INVITATIONS_SHOWN = 10
_METHODS = {"REQUEST": "Invitation", "CANCEL": "Cancelled event", "REPLY": "Answer to an invitation"}


def title(details: Details) -> str:
    return shorten(visible_line(details.title), 200) or "(no title)"


def headline(details: Details) -> str:
    return f"“{title(details)}”, {details.span.in_words()}"


def line(occurrence: Occurrence, notes_length: int) -> str:
    """One line, so that no text in an event can pass for another event."""
    details = occurrence.details
    guests = ", ".join(details.guests[:_GUESTS_SHOWN]) + (", …" if len(details.guests) > _GUESTS_SHOWN else "")
    extras = {
        "moved from": moved.in_words() if (moved := occurrence.moved_from) else "",
        "at": shorten(details.location, 300),
        "repeats": repeat_in_words(details.repeat) if details.repeat else "",
        "organised by": occurrence.organiser,
        "guests:": guests,
        "status:": occurrence.status if occurrence.status in ("tentative", "cancelled") else "",
        "reminder:": f"{details.reminder} minutes before" if details.reminder else "",
        "notes:": shorten(visible_line(details.notes), notes_length),
    }
    fields = [f"{label} {visible_line(value)}" for label, value in extras.items() if value]
    return " | ".join([details.span.in_words(), title(details), *fields])


def free_time(span: Span, busy: Sequence[Span], minutes: int) -> Iterator[str]:
    """A line for each day."""
    day, waiting = span.start.astimezone(span.zone).date(), sorted(busy, key=lambda each: each.start)
    while (start := max(instant(day, span.zone), span.start)) < span.end:
        end, gaps = min(instant(day + DAY, span.zone), span.end), []
        waiting = [each for each in waiting if each.end > max(start, each.start)]
        for taken in [*(each for each in waiting if each.start < end), Span(end, end, span.zone)]:
            if (taken.start - start) / timedelta(minutes=1) >= minutes:
                gaps.append(_gap(Span(start, taken.start, span.zone), day))
            start = max(start, taken.end)
        yield f"{day_in_words(day)}: {', '.join(gaps) or 'none'}"
        day += DAY


def _gap(span: Span, day: date) -> str:
    start, end = (moment.astimezone(span.zone) for moment in (span.start, span.end))
    return f"{start:%H:%M}–{'24:00' if end.date() > day else f'{end:%H:%M}'}"


def invitation(text: str) -> str:
    """What a calendar file in a mail holds."""
    zone, lines = local_zone(), []
    try:
        calendar = parse(text)
    except Unreadable as error:
        return f"[A calendar attachment cannot be read: {error}.]"
    kind, found = _METHODS.get(str(calendar.get("METHOD")).upper(), "Event"), series_in(calendar, zone)
    for series in found[:_INVITATIONS_SHOWN]:
        try:
            if first := series.first():
                said = visible_line(", ".join(map(" ".join, first.answers.items())))
                answers = f" | {said}" if kind == _METHODS["REPLY"] else ""
                lines.append(f"[{kind}, in the user's time ({zone}): {line(first, 1000)}{answers}]")
        except Unreadable as error:
            lines.append(f"[{kind} “{series.title}” cannot be read: {error}.]")
    if len(found) > _INVITATIONS_SHOWN:
        lines.append(f"[And {len(found) - _INVITATIONS_SHOWN} more.]")
    return "\n".join(lines)
