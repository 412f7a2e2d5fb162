"""Changes to iCalendar text. Whatever a change does not name stays as the user's other programs wrote it."""

from copy import deepcopy
from datetime import UTC, date, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from icalendar import Alarm, Calendar, Event, vCalAddress, vRecur, vText

from sidekick_core.calendar.events import (
    Details,
    Occurrence,
    Series,
    address,
    all_of,
    parse,
    series_in,
    start_of,
    time_of,
)
from sidekick_core.calendar.times import DAY, Span, comes_twice
from sidekick_core.errors import SidekickError

_TEXTS = {"title": "SUMMARY", "location": "LOCATION", "notes": "DESCRIPTION"}


def created(details: Details, zone: tzinfo, uid: str, organiser: str) -> str:
    calendar, event = Calendar(), Event()
    calendar.add("VERSION", "2.0")
    calendar.add("PRODID", "-//Sidekick//EN")
    event.add("UID", uid)
    _set_span(event, details.span, zone)
    _set_details(event, Details("", details.span), details, organiser)
    _set_repeat(event, details.repeat)
    _put(event, "DTSTAMP", datetime.now(UTC))
    calendar.add_component(event)
    return _text_of(calendar)


def changed(text: str, key: str, wanted: Details, whole_series: bool, zone: tzinfo | None, organiser: str) -> str:
    """`zone` is where its new times belong, if not where its old ones did."""
    calendar, series, occurrence = _opened(text, key, wanted.span.zone)
    before = occurrence.details
    if key and whole_series:
        touched = _change_series(series, occurrence, wanted, zone, organiser)
    else:
        event = _own_event(calendar, series, occurrence)
        if wanted.span != before.span:
            _set_span(event, wanted.span, zone or getattr(start_of(event), "tzinfo", None) or wanted.span.zone)
        _set_details(event, before, wanted, organiser)
        if wanted.repeat != before.repeat:
            _set_repeat(event, wanted.repeat)
        touched = [event]
    for event in touched:
        _stamp(event)
    if before.repeat and not wanted.repeat:
        calendar.subcomponents = [part for part in calendar.subcomponents if "RECURRENCE-ID" not in part]
    text = _text_of(calendar)
    if key and whole_series:
        held = series_in(parse(text), wanted.span.zone)[0].within(wanted.span)
        if all(each.details.span != wanted.span for each in held):
            raise SidekickError(
                "The series would then have no occurrence at that time. To end it, give the id of the last one that "
                "stays. To move it to other days, end it and save a new series."
            )
    return text


def without(text: str, key: str, zone: tzinfo) -> str | None:
    """The series less one occurrence. None if nothing is left of it."""
    calendar, series, occurrence = _opened(text, key, zone)
    exceptions = series.versions(key)
    _check_stands_alone(series.latest(key))
    calendar.subcomponents = [part for part in calendar.subcomponents if part not in exceptions]
    if master := series.master:
        master.add("EXDATE", _like(start_of(master), time_of(occurrence.component, "RECURRENCE-ID")))
        for event in series.events:  # or an exception that now looked older than its series could be dropped
            _stamp(event)
    return _text_of(calendar) if calendar.events else None


def _opened(text: str, key: str, zone: tzinfo) -> tuple[Calendar, Series, Occurrence]:
    calendar = parse(text)
    series = series_in(calendar, zone)[0]
    occurrence = series.occurrence(key)
    assert occurrence
    return calendar, series, occurrence


def _own_event(calendar: Calendar, series: Series, occurrence: Occurrence) -> Event:
    """The component that speaks for this occurrence alone, which is made if the series did so far."""
    if event := series.latest(occurrence.key):
        _check_stands_alone(event)
        return event
    event = Event(occurrence.component)
    event.subcomponents = deepcopy(occurrence.component.subcomponents)
    calendar.add_component(event)
    return event


def _check_stands_alone(event: Event | None) -> None:
    if event and "RANGE" in getattr(event.get("RECURRENCE-ID"), "params", {}):
        raise SidekickError("Later occurrences depend on this one. Change it in your calendar program.")


def _change_series(
    series: Series, occurrence: Occurrence, wanted: Details, zone: tzinfo | None, organiser: str
) -> list[Event]:
    before, master = occurrence.details, series.master
    if not master:
        raise SidekickError("Only single occurrences of this series are in the calendar. Change each by itself.")
    if zone and not wanted.span.all_day and str(zone) != str(getattr(start_of(master), "tzinfo", None) or zone):
        raise SidekickError("A series cannot change its time zone. Leave out zone, or end it and save a new series.")
    if wanted.span != before.span:
        own = series.latest(occurrence.key)
        if own and "RECURRENCE-ID" in own and start_of(own) != time_of(own, "RECURRENCE-ID") and wanted.repeat:
            raise SidekickError("This occurrence was moved by itself. To move the series, give the id of another.")
        _move_series(series, master, before, wanted)
    if wanted.repeat != before.repeat:
        if not wanted.repeat:  # this occurrence is the one that stays
            _set_span(master, wanted.span, getattr(start_of(master), "tzinfo", None) or wanted.span.zone)
            master.pop("EXDATE", None)
            master.pop("RDATE", None)
        _set_repeat(master, wanted.repeat)
    for event in series.events:
        _set_details(event, before, wanted, organiser)
    return series.events


def _move_series(series: Series, master: Event, before: Details, wanted: Details) -> None:
    """By the clock of the series' own zone, and with its exceptions, which name occurrences by their times."""
    if wanted.span.all_day != before.span.all_day:
        raise SidekickError("A series cannot change between all-day and timed. Delete it and save a new one.")
    zone = getattr(start_of(master), "tzinfo", None) or wanted.span.zone
    (old_start, old_end), (new_start, new_end) = before.span.ends_in(zone), wanted.span.ends_in(zone)
    shift, longer = new_start - old_start, (new_end - new_start) - (old_end - old_start)
    if new_start.toordinal() != old_start.toordinal() and "BY" in wanted.repeat:
        if wanted.repeat == before.repeat:
            raise SidekickError(f"The rule {before.repeat} names its days. To move the series, give a new repeat too.")
        if "," in before.repeat + wanted.repeat and ("EXDATE" in master or len(series.events) > 1):
            raise SidekickError("Its cancelled or changed occurrences could not follow. End it and save a new series.")
    first = start_of(master)

    def moved(when: date) -> date:
        return _like(first, when) + shift

    for event in series.events:
        start = start_of(event)
        end = time_of(event, "DTEND") if "DTEND" in event else event.end
        event.pop("DURATION", None)
        if type(start) is type(first):  # and not an exception that takes the whole day
            start, end = moved(start), moved(end) + longer
        _put(event, "DTSTART", start)
        _put(event, "DTEND", end)
        if "RECURRENCE-ID" in event:
            params = {name: value for name, value in event["RECURRENCE-ID"].params.items() if name == "RANGE"}
            _put(event, "RECURRENCE-ID", moved(time_of(event, "RECURRENCE-ID")))
            event["RECURRENCE-ID"].params.update(params)
    for name in ("EXDATE", "RDATE"):
        listed = [each.dt for line in all_of(master, name) for each in line.dts]
        master.pop(name, None)
        for when in listed:
            master.add(name, moved(when[0] if isinstance(when, tuple) else when))
    for rule in all_of(master, "RRULE"):
        if "UNTIL" in rule:
            rule["UNTIL"] = [rule["UNTIL"][0] + shift]


def _like(model: date, when: date) -> date:
    """`when` in the form of a series' start, which is the form that other programs match."""
    if not isinstance(model, datetime):
        return date(when.year, when.month, when.day)
    if not isinstance(when, datetime):
        return datetime.combine(when, model.timetz())
    return when.astimezone(model.tzinfo) if when.tzinfo and model.tzinfo else when.replace(tzinfo=model.tzinfo)


def _put(event: Event, name: str, value: object) -> None:
    event.pop(name, None)
    if value:
        event.add(name, value)


def _set_span(event: Event, span: Span, zone: tzinfo) -> None:
    """In a named zone, so that a series keeps its hour when the clocks change."""
    start, end = span.ends_in(zone)
    is_unnamed = isinstance(zone, ZoneInfo) and zone.key in (None, "local")
    if isinstance(start, datetime) and isinstance(end, datetime):
        if is_unnamed or comes_twice(start) or comes_twice(end):
            start, end = span.start, span.end
    else:
        end += DAY
    event.pop("DURATION", None)
    _put(event, "DTSTART", start)
    _put(event, "DTEND", end)


def _set_details(event: Event, before: Details, wanted: Details, organiser: str) -> None:
    for field, name in _TEXTS.items():
        if getattr(wanted, field) != getattr(before, field):
            _put(event, name, getattr(wanted, field))
    if wanted.notes != before.notes:
        event.pop("X-ALT-DESC", None)  # Outlook would go on showing this
    if wanted.location != before.location:
        event.pop("X-APPLE-STRUCTURED-LOCATION", None)
    if wanted.guests != before.guests:
        added = [guest for guest in wanted.guests if guest not in before.guests]
        _set_guests(event, set(before.guests) - set(wanted.guests), added, organiser)
    if wanted.reminder != before.reminder:
        event.subcomponents = [part for part in event.subcomponents if part.name != "VALARM"]
        if wanted.reminder:
            alarm = Alarm({"ACTION": "DISPLAY", "DESCRIPTION": "Reminder"})
            alarm.add("TRIGGER", timedelta(minutes=-wanted.reminder))
            event.add_component(alarm)


def _set_guests(event: Event, dropped: set[str], added: list[str], organiser: str) -> None:
    kept = [guest for guest in all_of(event, "ATTENDEE") if address(guest) not in dropped]
    asked = {"PARTSTAT": "NEEDS-ACTION", "RSVP": "TRUE"}
    new = [vCalAddress(f"mailto:{guest}", params=asked) for guest in added if guest not in map(address, kept)]
    _put(event, "ATTENDEE", kept + new)
    if new and organiser and "ORGANIZER" not in event:
        event.add("ORGANIZER", vCalAddress(f"mailto:{organiser}"))


def _set_repeat(event: Event, rule: str) -> None:
    """The standard wants UNTIL as a day for whole days and otherwise in UTC, and some servers hold to that."""
    parts, start = vRecur.from_ical(rule) if rule else {}, start_of(event)
    if until := parts.get("UNTIL", [None])[0]:
        if isinstance(start, datetime) and not isinstance(until, datetime):
            until = datetime.combine(until, start.timetz())
        until = _like(start, until)
        parts["UNTIL"] = [until.astimezone(UTC) if isinstance(until, datetime) and until.tzinfo else until]
    _put(event, "RRULE", parts)


def _stamp(event: Event) -> None:
    event["SEQUENCE"] = event.sequence + 1
    for name in ("DTSTAMP", "LAST-MODIFIED"):
        _put(event, name, datetime.now(UTC))


class _Text(vText):
    def to_ical(self) -> bytes:
        """The library takes a backslash before an N, as in a Windows path, for a line break."""
        return b"\\\\".join(vText(piece).to_ical() for piece in self.split("\\"))


def _text_of(calendar: Calendar) -> str:
    for part in calendar.walk():
        for name, value in part.items():
            kept = [_Text(each, params=each.params) if type(each) is vText else each for each in all_of(part, name)]
            part[name] = kept if isinstance(value, list) else kept[0]
    calendar.add_missing_timezones()
    return calendar.to_ical().decode()
