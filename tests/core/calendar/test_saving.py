import gzip
from datetime import UTC, date, datetime, timedelta

import icalendar
import pytest

from sidekick_core.abilities import OutcomeUnknown
from sidekick_core.errors import SidekickError
from tests.support.calendar import event

pytestmark = pytest.mark.slow
DENTIST = {"title": "Dentist", "start": "2027-07-06T09:00", "end": "2027-07-06T09:30"}
LONDON = "Europe/London:202703"
ALARM = ("BEGIN:VALARM", "ACTION:DISPLAY", "DESCRIPTION:Go", "TRIGGER:-PT10M", "END:VALARM")
MARCH = ("2027-03-01", "2027-04-30")


@pytest.fixture
def choir(calendars):
    """Tuesdays from 9 March to 6 April, but not on the 16th, and with the 23rd an hour later."""
    rule = ("RRULE:FREQ=WEEKLY;BYDAY=TU;UNTIL=20270406T170000Z", f"EXDATE;TZID={LONDON}16T180000")
    calendars.add(
        event("Choir", f"{LONDON}09T180000", f"{LONDON}09T190000", *rule, "X-COLOUR:teal", *ALARM),
        event("Choir", f"{LONDON}23T190000", f"{LONDON}23T200000", f"RECURRENCE-ID;TZID={LONDON}23T180000"),
    )


def times(rows):
    return [row.replace(" 2027,", "").removesuffix(" Choir") for row in rows]


async def test_a_new_event_is_saved_as_on_its_card_and_read_back(tools, calendars):
    calendars.add(event("Gym", "20270706T081500Z", "20270706T090000Z"))
    calendars.add(event("Breakfast", "20270706T070000Z", "20270706T080000Z"))
    notes = "Bring; the card,\nEND:VEVENT\\ \\\\server\\Notes\\new 歯医者 " + "long " * 30 + "end"
    card = await tools.card(
        **DENTIST | {"start": "2027-07-06T04:00-04:00"}, notes=notes, invite=["Sam <Sam@a.example>"], reminder=30
    )
    shown = dict(card.details)
    assert (shown["When"], shown["Guests"]) == ("Tue 6 Jul 2027, 09:00–09:30 (Europe/London)", "sam@a.example")
    assert (
        card.warnings[0] == "Clashes with “Gym”, Tue 6 Jul 2027, 09:15–10:00." and "sends no mail" in card.warnings[1]
    )
    assert (card.effect.action, card.effect.target, len(calendars.stored())) == ("create", "Home", 2)
    said = await tools.run("save_event", card.args)
    [saved] = [each for each in calendars.stored() if each["SUMMARY"] == "Dentist"]
    assert (saved.start, saved.duration) == (datetime(2027, 7, 6, 8, tzinfo=UTC), timedelta(minutes=30))
    assert (saved["DESCRIPTION"], saved["ATTENDEE"]) == (notes, "mailto:sam@a.example")
    assert saved["ORGANIZER"] == f"mailto:{calendars.user}"
    assert timedelta(minutes=-30) == saved.walk("VALARM")[0].TRIGGER
    assert f"{await tools.id_on('2027-07-06', find='dentist')} | Tue 6 Jul 2027, 09:00–09:30 | Dentist" in said
    assert "guests were not told" in said and said.count("clashes") == 1
    with pytest.raises(SidekickError, match="Not added again"):
        await tools.card(**DENTIST)


async def test_whole_days_other_zones_and_a_series_over_a_clock_change(tools, calendars):
    await tools.approve(title="Trip", start="2027-03-20", end="2027-03-22")
    assert [(each.start, each.end) for each in calendars.stored()] == [(date(2027, 3, 20), date(2027, 3, 23))]
    call = {"title": "Call", "start": "2027-03-08 09:00", "zone": "America/New_York"}
    card = await tools.card(**call, repeat="RRULE:FREQ=WEEKLY;UNTIL=20270322")
    assert card.details[1:4] == [
        ("When", "Mon 8 Mar 2027, 14:00–15:00 (Europe/London)"),
        ("There", "Mon 8 Mar 2027, 09:00–10:00 (America/New_York)"),
        ("Repeats", "every week, until 2027-03-22"),
    ]
    assert "“Trip”" in card.warnings[0]
    await tools.run("save_event", card.args)
    assert [row[-16:] for row in await tools.rows(*MARCH, find="call")] == [
        "14:00–15:00 Call",
        *["13:00–14:00 Call"] * 2,
    ]


async def test_what_cannot_be_saved_is_refused_before_any_card(tools, calendars):
    for change, advice in [
        ({"start": "06/07/2027 9am"}, "2027-01-31 14:30"),
        ({"start": "2027-03-28T01:30"}, "clocks go forward"),
        ({"start": "2026-10-25T01:30"}, r"comes twice.*01:30\+01:00 or .*01:30\+00:00"),
        ({"end": "2027-07-06T08:00"}, "end before it starts"),
        ({"end": "2027-07-06"}, "both as days"),
        ({"title": " "}, "needs a title"),
        ({"zone": "../Mars"}, "not a time zone"),
        ({"repeat": "every other Tuesday"}, "FREQ=WEEKLY"),
        ({"repeat": "FREQ=SECONDLY"}, "FREQ=WEEKLY"),
        ({"invite": ["Sam"]}, "not a mail address"),
        ({"calendar": "Work"}, "Choose from: Home"),
        ({"id": "7"}, "Get one from read_calendar"),
        ({"id": "e0123456789a"}, "no longer in the calendar"),
    ]:
        with pytest.raises(SidekickError, match=advice):
            await tools.card(**DENTIST | change)


async def test_a_change_keeps_all_that_it_does_not_name(tools, calendars):
    guests = ("ORGANIZER:mailto:boss@a.example", "ATTENDEE;PARTSTAT=ACCEPTED:mailto:a@a.example")
    more = ("LOCATION:Room 1", "DESCRIPTION:Agenda", "X-COLOUR:teal", *guests, *ALARM)
    calendars.add(event("Review", "Europe/Paris:20270706T100000", "Europe/Paris:20270706T104500", *more))
    card = await tools.card(id=await tools.id_on("2027-07-06"), start="2027-07-06T09:30", notes="", remove=["location"])
    assert dict(card.details)["When"].endswith("\nWas: Tue 6 Jul 2027, 09:00–09:45 (Europe/London)")
    assert card.warnings == ["boss@a.example organises this event. Only your own copy changes."]
    await tools.run("save_event", card.args)
    [saved] = calendars.stored()
    assert (str(saved.start), saved.duration) == ("2027-07-06 10:30:00+02:00", timedelta(minutes=45))
    assert (saved["DESCRIPTION"], saved["X-COLOUR"], saved.sequence, "LOCATION" in saved) == (
        "Agenda",
        "teal",
        1,
        False,
    )
    assert saved["ATTENDEE"].params["PARTSTAT"] == "ACCEPTED" and saved.walk("VALARM")


async def test_the_card_says_whom_a_scheduling_server_will_mail(tools, calendars):
    outbox = b"<C:schedule-outbox-URL><href>/out/</href></C:schedule-outbox-URL><C:calendar-home-set>"

    def with_scheduling(_, forward):
        status, headers, body = forward()
        body = gzip.decompress(body) if ("Content-Encoding", "gzip") in headers else body
        kept = [(name, value) for name, value in headers if name not in ("Content-Length", "Content-Encoding")]
        return status, kept, body.replace(b"<C:calendar-home-set>", outbox)

    calendars.radicale.intercept = with_scheduling
    await tools.approve(**DENTIST, invite=["a@a.example"])
    id = await tools.id_on("2027-07-06")
    card = await tools.card(id=id, invite=["b@a.example"])
    assert card.warnings == ["An invitation goes to b@a.example.", "a@a.example will be told."]
    await tools.run("save_event", card.args | {"invite": ["b@a.example"]})
    assert (await tools.card("delete_event", id=id)).warnings == ["b@a.example will be told."]


async def test_changing_or_deleting_one_occurrence_leaves_the_series(tools, calendars, choir):
    card = await tools.card(id=await tools.id_on("2027-03-30"), start="2027-03-31T20:00")
    assert card.title == "Change this one occurrence?" and not card.warnings
    await tools.run("save_event", card.args)
    await tools.approve(id=await tools.id_on("2027-03-31"), title="Concert")
    await tools.approve("delete_event", id=await tools.id_on("2027-03-23"))
    await tools.approve("delete_event", id=await tools.id_on("2027-03-09"))
    assert times(await tools.rows(*MARCH)) == ["Wed 31 Mar 20:00–21:00 Concert", "Tue 6 Apr 18:00–19:00"]
    master, exception = calendars.stored()
    assert (master["SUMMARY"], str(master.start)) == ("Choir", "2027-03-09 18:00:00+00:00")
    assert str(exception["RECURRENCE-ID"].dt) == "2027-03-30 18:00:00+01:00" and "RRULE" not in exception
    assert exception["X-COLOUR"] == "teal" and exception.walk("VALARM")


async def test_a_whole_series_moves_with_its_exceptions(tools, calendars, choir):
    id = await tools.id_on("2027-03-30")
    with pytest.raises(SidekickError, match="give a new repeat"):
        await tools.card(id=id, series=True, start="2027-03-31T18:00")
    with pytest.raises(SidekickError, match="series=true"):
        await tools.card(id=id, repeat="DAILY")
    await tools.approve(id=id, series=True, start="2027-03-30T18:30", end="2027-03-30T20:00")
    usual = [f"Tue {day} 18:30–20:00" for day in ("9 Mar", "30 Mar", "6 Apr")]
    assert times(await tools.rows(*MARCH)) == [usual[0], "Tue 23 Mar 19:30–21:00", *usual[1:]]
    card = await tools.card("delete_event", id=await tools.id_on("2027-04-06"), series=True)
    assert card.title == "Delete the whole series?"
    await tools.run("delete_event", card.args)
    assert not calendars.stored()


async def test_one_day_of_an_all_day_series(tools, calendars):
    calendars.add(event("Bins", "20270301", "20270302", "RRULE:FREQ=WEEKLY;COUNT=3"))
    await tools.approve("delete_event", id=await tools.id_on("2027-03-08"))
    await tools.approve(id=await tools.id_on("2027-03-15"), start="2027-03-16")
    assert await tools.rows(*MARCH) == ["Mon 1 Mar 2027, all day Bins", "Tue 16 Mar 2027, all day Bins"]


@pytest.mark.parametrize(("tool", "args"), [("save_event", {"title": "Mine"}), ("delete_event", {})])
async def test_what_was_changed_elsewhere_is_never_overwritten(tools, calendars, tool, args):
    def change_elsewhere(title):
        calendars.add(event(title, "20270706T080000Z", "20270706T090000Z", uid="d"))

    def at_the_last_moment(method, forward):
        if method in ("PUT", "DELETE"):
            calendars.radicale.intercept = None
            change_elsewhere("Theirs again")
        return forward()

    change_elsewhere("First")
    args = args | {"id": await tools.id_on("2027-07-06")}
    old = await tools.card(tool, **args)
    change_elsewhere("Theirs")
    new = await tools.card(tool, **args)
    assert new.fingerprint != old.fingerprint
    with pytest.raises(SidekickError, match="changed elsewhere after"):
        await tools.run(tool, old.args)
    calendars.radicale.intercept = at_the_last_moment
    with pytest.raises(SidekickError, match="changed elsewhere just now"):
        await tools.run(tool, new.args)
    assert [each["SUMMARY"] for each in calendars.stored()] == ["Theirs again"]


async def test_running_an_approved_call_again_changes_nothing_more(tools, calendars, choir):
    for tool, args in [
        ("save_event", DENTIST),
        ("save_event", {"id": await tools.id_on("2027-03-30"), "series": True, "start": "2027-03-30T19:00"}),
        ("delete_event", {"id": (await tools.id_on("2027-03-09")).replace("T18", "T19")}),
    ]:
        approved = (await tools.card(tool, **args)).args
        await tools.run(tool, approved, call="same")
        once = calendars.stored()
        assert (await tools.run(tool, approved, call="same")).startswith(("Saved", "Deleted"))
        assert calendars.stored() == once


async def test_reading_back_settles_a_save_that_got_no_proper_answer(tools, calendars):
    def failing(status, passes_on):
        def intercept(method, forward):
            answer = forward() if passes_on or method != "PUT" else None
            return (status, [], b"") if method == "PUT" else answer

        calendars.radicale.intercept = intercept

    failing("403 Forbidden", passes_on=False)
    with pytest.raises(SidekickError, match="nothing was saved"):
        await tools.approve(**DENTIST)
    failing("201 Created", passes_on=False)
    with pytest.raises(OutcomeUnknown, match="does not show it"):
        await tools.approve(**DENTIST)
    failing("502 Bad Gateway", passes_on=True)
    assert (await tools.approve(**DENTIST)).startswith("Saved in Home.")
    assert len(calendars.stored()) == 1


async def test_with_no_account_an_event_goes_into_a_valid_file(tools, sandbox_dir):
    assert list(tools.abilities) == ["save_event"]
    said = await tools.run("save_event", DENTIST | {"title": "Zahnärztin/Dr. Li"})
    assert "not in a calendar" in said and "Zahnärztin-Dr. Li.ics" in said
    raw = (sandbox_dir / "Zahnärztin-Dr. Li.ics").read_bytes()
    calendar = icalendar.Calendar.from_ical(raw)
    [saved] = calendar.events
    assert (saved["SUMMARY"], saved.start) == ("Zahnärztin/Dr. Li", datetime(2027, 7, 6, 8, tzinfo=UTC))
    assert {"VERSION", "PRODID"} <= set(calendar) and {"UID", "DTSTAMP"} <= set(saved)
    assert [zone.tz_name for zone in calendar.timezones] == ["Europe/London"]
    assert raw.count(b"\n") == raw.count(b"\r\n") and max(map(len, raw.splitlines())) <= 75


async def test_a_change_that_would_put_a_series_elsewhere_than_its_card_says_is_refused(tools, calendars, choir):
    for day, change, advice in [
        ("23", {"start": "2027-03-23T17:00"}, "moved by itself"),
        ("30", {"repeat": "FREQ=WEEKLY;BYDAY=TU;UNTIL=20270329"}, "last one that stays"),
        ("30", {"start": "2027-03-31T18:00", "repeat": "FREQ=WEEKLY;BYDAY=WE,FR"}, "could not follow"),
        ("30", {"start": "2027-03-30T14:00", "zone": "America/New_York"}, "time zone"),
    ]:
        with pytest.raises(SidekickError, match=advice):
            await tools.card(id=await tools.id_on(f"2027-03-{day}"), series=True, **change)
    await tools.approve(id=await tools.id_on("2027-03-30"), series=True, repeat="FREQ=WEEKLY;BYDAY=TU;UNTIL=20270330")
    assert len(await tools.rows(*MARCH)) == 3


async def test_an_occurrence_that_later_ones_follow_is_not_deleted(tools, calendars):
    onwards = f"RECURRENCE-ID;RANGE=THISANDFUTURE;TZID={LONDON}16T180000"
    calendars.add(
        event("Choir", f"{LONDON}09T180000", f"{LONDON}09T190000", "RRULE:FREQ=WEEKLY;COUNT=4"),
        event("Choir", f"{LONDON}16T190000", f"{LONDON}16T200000", onwards),
    )
    with pytest.raises(SidekickError, match="Later occurrences depend"):
        await tools.card("delete_event", id=await tools.id_on("2027-03-16"))
