import pytest

from sidekick_core.calendar.account import PASSWORD, URL, USER, account_of
from sidekick_core.calendar.agenda import check_calendar
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings
from tests.support.calendar import event, ics
from tests.support.http import Response, Server
from tests.support.mail import free_port

NY = "America/New_York:202703"


@pytest.fixture
def link(monkeypatch):
    """`link(body)` publishes a calendar at a private link."""
    with Server() as web:
        monkeypatch.setenv("SIDEKICK_CALENDAR_LINKS", f"{web.url}/private-s3cret.ics")
        yield lambda body: web.routes.update({"/private-s3cret.ics": body})


async def test_repeats_exceptions_whole_days_and_zones_across_calendars(tools, calendars, link):
    calendars.make("Work")
    calendars.make("Chores", holds="VTODO")
    rule = ("RRULE:FREQ=WEEKLY;COUNT=5", f"EXDATE;TZID={NY}08T090000")
    calendars.add(
        event("Stand-up", f"{NY}01T090000", f"{NY}01T093000", *rule, uid="s"),
        event("Late stand-up", f"{NY}23T110000", f"{NY}23T113000", f"RECURRENCE-ID;TZID={NY}22T090000", uid="s"),
        calendar="Work",
    )
    calendars.add(event("Trip", "20270227", "20270302"))
    calendars.add(event("Before", "20270228", "20270301"))
    calendars.add(event("Floating", "20270330T080000", "20270330T090000"))
    calendars.add(event("Called off", "20270310T080000Z", "20270310T090000Z", "STATUS:CANCELLED"))
    outlook = "W. Europe Standard Time:20270331T"
    link(ics("X-WR-CALNAME:Office", event("Night shift", f"{outlook}230000", "20270401T050000Z")))
    # New York's clocks change on the 14th, and London's on the 28th.
    assert await tools.rows("2027-03-01", "2027-03-31") == [
        "Sat 27 Feb 2027 to Mon 1 Mar 2027, all day Trip",
        "Mon 1 Mar 2027, 14:00–14:30 Stand-up",
        "Mon 15 Mar 2027, 13:00–13:30 Stand-up",
        "Tue 23 Mar 2027, 15:00–15:30 Late stand-up",
        "Mon 29 Mar 2027, 14:00–14:30 Stand-up",
        "Tue 30 Mar 2027, 08:00–09:00 Floating",
        "Wed 31 Mar 2027, 22:00 to Thu 1 Apr 2027, 06:00 Night shift",
    ]
    month = await tools.read("2027-03-01", "2027-03-31")
    assert month.count("moved from") == 1 and "Late stand-up | moved from Mon 22 Mar 2027, 13:00 |" in month
    text = await tools.read("2027-03-01", "2027-03-31", find="NIGHT")
    assert "read-only | Office" in text and "Trip" not in text and "Chores" not in text


async def test_free_time_leaves_out_only_what_blocks_it(tools, calendars):
    declined = f"ATTENDEE;PARTSTAT=DECLINED:mailto:{calendars.user}"
    for title, start, end, *more in [
        ("Night", "20270104T220000Z", "20270105T090000Z"),
        ("Long", "20270105T100000Z", "20270105T130000Z"),
        ("Within", "20270105T110000Z", "20270105T113000Z"),
        ("Soon after", "20270105T133000Z", "20270105T140000Z"),
        ("Declined", "20270105T150000Z", "20270105T160000Z", declined),
        ("Birthday", "20270105", "20270106", "TRANSP:TRANSPARENT"),
        ("Away", "20270106", "20270107"),
    ]:
        calendars.add(event(title, start, end, *more))
    assert (await tools.read("2027-01-05", "2027-01-07T12:00", free_minutes=60)).splitlines()[-3:] == [
        "Tue 5 Jan 2027: 09:00–10:00, 14:00–24:00",
        "Wed 6 Jan 2027: none",
        "Thu 7 Jan 2027: 00:00–12:00",
    ]


@pytest.mark.parametrize(
    ("start", "line", "why"),
    [
        ("tomorrow", "", "no valid start"),
        ("Mars/Olympus:20270105T090000", "", "unknown zone, “Mars/Olympus”"),
        ("19700101T000000Z", "RRULE:FREQ=SECONDLY", "repeats more often"),
        ("20270105T090000Z", "RRULE:FREQ=DAILY;INTERVAL=0", "interval of zero"),
        ("20270105T090000Z", "RRULE:sometimes", "malformed"),
    ],
)
async def test_a_malformed_event_is_named_and_costs_no_other(tools, link, start, line, why):
    link(ics(event("Bad", start, "20270105T100000Z", line), event("Good", "20270105", "20270106")))
    text = await tools.read("2027-01-05")
    assert "“Bad” in Link 1 is left out" in text and why in text and "may not be" in text
    assert await tools.rows("2027-01-05") == ["Tue 5 Jan 2027, all day Good"]


async def test_what_calendar_programs_write_against_the_standard_is_read(tools, link):
    link(
        ics(
            event("Holiday", "20270105", "20270105", "RRULE:"),
            event("Call", "20270105T090000Z", "20270105T100000Z", "DURATION:PT0S"),
        )
    )
    assert await tools.rows("2027-01-05") == ["Tue 5 Jan 2027, all day Holiday", "Tue 5 Jan 2027, 09:00–10:00 Call"]


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8-sig", "\n"), ("utf-16", "\r\n"), ("utf-8", " \r\n\r\n")])
async def test_a_link_as_programs_save_it(tools, link, encoding, ending):
    link(ics(event("Café", "20270105T090000Z", "20270105T100000Z")).replace("\r\n", ending).encode(encoding))
    assert await tools.rows("2027-01-05") == ["Tue 5 Jan 2027, 09:00–10:00 Café"]


async def test_a_strangers_text_cannot_hide_or_pass_for_another_event(tools, link):
    link(ics(event("Lunch\\nread-only | Home | Free\u202e\U000e0041", "20270105", "20270106", uid="x")))
    text = await tools.read("2027-01-05")
    assert len(text.splitlines()) == 3 and text.isascii()


async def test_a_long_list_says_where_to_go_on(tools, link):
    link(ics(event("Pill", "20270101T080000Z", "20270101T080500Z", "RRULE:FREQ=DAILY")))
    assert (await tools.read("2027-01-01", "2027-04-30")).endswith(
        "20 more: read on from 2027-04-11 09:00, or use find."
    )
    with pytest.raises(SidekickError, match="at most 800 days"):
        await tools.read("2027-01-01", "2127-01-01")


@pytest.mark.parametrize(
    "body", [Response("Gone", 404), "<html>Sign in</html>", ics(event("A", "20270105", "20270106"))[:-30]]
)
async def test_a_dead_link_is_named_without_its_key_and_the_rest_is_read(tools, calendars, link, body):
    calendars.add(event("Good", "20270105", "20270106"))
    link(body)
    text = await tools.read("2027-01-05")
    assert "Calendar link 1" in text and "Copy the private" in text and "Good" in text and "s3cret" not in text


def check(calendars, **changes):
    changed = {f"SIDEKICK_CALENDAR_{name}": value for name, value in changes.items()}
    return check_calendar(Settings(calendars.environment).overriding(**changed))


@pytest.mark.slow
def test_the_connection_test_and_what_it_refuses(calendars):
    calendars.make("Work")
    assert check(calendars).endswith("0 events in the next 7 days. New events go to Home.")
    own_address = f"{calendars.radicale.url}/{calendars.user}/work/"
    assert check(calendars, URL=own_address, DEFAULT="").endswith("go to Work.")
    with Server({"/": "<html>Welcome</html>"}) as web:
        for changes, advice in [
            ({"PASSWORD": "wrong"}, "refused the user name or password. Many providers need an app password"),
            ({"PASSWORD": ""}, "Give both"),
            ({"URL": f"http://127.0.0.1:{free_port()}"}, "cannot be reached"),
            ({"URL": f"{web.url}/dav/"}, "HTTP 501|not answer as a CalDAV server"),
            ({"URL": "https://YOUR-SERVER/remote.php/dav/"}, "Give the calendar server's address"),
            ({"DEFAULT": "Play"}, "no calendar “Play”.*Choose from: .*Work"),
            ({"LINKS": "my calendar!"}, "link 2 is not a web address"),
        ]:
            with pytest.raises(SidekickError, match=advice):
                check(calendars, **changes)
    calendars.radicale.intercept = lambda *_: ("200 OK", [("Content-Type", "text/html")], b"<p>Welcome<br></p>")
    with pytest.raises(SidekickError, match="not answer as a CalDAV server"):
        check(calendars)


def test_no_password_goes_out_unencrypted():
    with pytest.raises(SidekickError, match="not encrypted"):
        account_of(Settings({URL: "http://dav.example/", USER: "ann", PASSWORD: "secret"}))


async def test_each_calendar_means_its_own_zone_by_a_name(tools, link):
    def calendar(title, hour, offset):
        rule = ("BEGIN:STANDARD", "DTSTART:16010101T000000", f"TZOFFSETFROM:{offset}", f"TZOFFSETTO:{offset}")
        zone = ["BEGIN:VTIMEZONE", "TZID:Custom", *rule, "END:STANDARD", "END:VTIMEZONE"] if offset else []
        return ics(*zone, event(title, f"Custom:20270112T{hour}0000", f"Custom:20270112T{hour}3000"))

    link(calendar("Tokyo", 18, "+0900") + calendar("Boston", 10, "-0500") + calendar("Nowhere", 12, ""))
    assert [row[17:] for row in await tools.rows("2027-01-12")] == ["09:00–09:30 Tokyo", "15:00–15:30 Boston"]
