from datetime import UTC, date, datetime, time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidekick_core.errands.schedules import Schedule
from sidekick_core.errands.store import Errand, list_errands, save_errand
from sidekick_core.errors import SidekickError


def runs(words, start, count):
    """Each next run as the local clock shows it, found as the scheduler does: from the moment of the last."""
    now, due, found = datetime.fromisoformat(start).timestamp(), None, []
    schedule = Schedule.parse(str(Schedule.parse(words).anchored(now)))
    while len(found) < count and (due := schedule.next_after(now, due)):
        now = due.timestamp()
        found.append(f"{datetime.fromtimestamp(now).astimezone():%a %m-%d %H:%M %Z}")
    return found


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("weekdays at 8", "Weekdays at 08:00"),
        ("Every weekday at 8 a.m.", "Weekdays at 08:00"),
        ("Mon-Fri 08:00", "Weekdays at 08:00"),
        ("daily at 12am and 12 pm", "Every day at 00:00 and 12:00"),
        ("every Tues & Thurs at 6.30pm", "Tuesdays and Thursdays at 18:30"),
        ("Sun, Mon at 18:00, 9:05", "Mondays and Sundays at 09:05 and 18:00"),
        ("friday to monday at 7", "Mondays, Fridays, Saturdays and Sundays at 07:00"),
        ("hourly", "Every hour"),
        ("every 120 minutes", "Every 2 hours"),
        ("monthly on the 1st at 9", "Monthly on day 1 at 09:00"),
        ("monthly on day 15 09:00", "Monthly on day 15 at 09:00"),
        ("monthly on day 31 at 9", "Monthly on the last day at 09:00"),
        ("every other Tuesday at 7pm", "Every 2 weeks on Tuesday at 19:00"),
        ("the last Friday of every month at 17:00", "Monthly on the last Friday at 17:00"),
        ("first weekday of the month at 9", "Monthly on the first weekday at 09:00"),
        ("once a year on March 14th at 9", "Every year on 14 March at 09:00"),
        ("quarterly on the 1st from 2031-04-01 at 9", "Every 3 months on day 1 at 09:00, from 2031-04-01"),
        ("2031-02-03 9:00", "Once on 2031-02-03 at 09:00"),
    ],
)
def test_schedules_as_people_write_them(typed, words):
    assert str(Schedule.parse(typed)) == words


@pytest.mark.parametrize(
    "typed",
    [
        *("0 8 * * 1-5", "weekdays", "daily at 25:00", "daily at 13pm", "daily at 8 UTC", "every second Monday at 8"),
        *("yearly on 31 April at 9", "the fifth Monday at 9", "every 0 weeks on Monday at 9", "monthly on Monday at 9"),
        *("03/04/2031 at 9", "2031-02-30 at 9", "monthly on day 0 at 9", "monthly on day 15", "t at 9", "month at 9"),
    ],
)
def test_a_schedule_is_never_guessed(typed):
    with pytest.raises(SidekickError, match="weekdays at 08:00"):
        Schedule.parse(typed)


TIMES = st.sets(st.builds(time, st.integers(0, 23), st.integers(0, 59)), min_size=1, max_size=4).map(sorted).map(tuple)
REPEATS = {"times": TIMES, "every": st.integers(1, 99), "start": st.none() | st.dates(date(2000, 1, 1))}
NTH = {"nth": st.sampled_from([1, 2, 3, 4, -1]), "weekdays": st.sampled_from([(0,), (6,), (0, 1, 2, 3, 4)])}


@given(
    st.builds(Schedule, minutes=st.integers(15, 500_000))
    | st.builds(Schedule, times=TIMES, weekdays=st.sets(st.integers(0, 6), min_size=1).map(sorted).map(tuple))
    | st.builds(Schedule, **REPEATS, weekdays=st.just((1, 3)))
    | st.builds(Schedule, **REPEATS, period=st.just("month"), day_of_month=st.integers(1, 31))
    | st.builds(Schedule, **REPEATS, period=st.just("month"), **NTH)
    | st.builds(Schedule, **REPEATS, period=st.just("year"), month=st.integers(1, 12), **NTH)
    | st.builds(Schedule, **REPEATS, period=st.just("year"), month=st.integers(1, 12), day_of_month=st.integers(1, 29))
    | st.builds(Schedule, times=TIMES, once=st.dates(date(2000, 1, 1)))
)
def test_the_stored_words_mean_the_same_schedule(schedule):
    assert Schedule.parse(str(schedule)) == schedule


@pytest.mark.parametrize(
    ("words", "start", "expected"),
    [
        ("weekdays at 8", "2027-03-11 09:00", ["Fri 03-12 08:00 EST", "Mon 03-15 08:00 EDT"]),
        ("sundays at 8", "2027-11-01 09:00", ["Sun 11-07 08:00 EST", "Sun 11-14 08:00 EST"]),
        ("daily at 2:30", "2027-03-13 09:00", ["Sun 03-14 03:30 EDT", "Mon 03-15 02:30 EDT"]),
        ("daily at 1:30", "2027-11-06 09:00", ["Sun 11-07 01:30 EDT", "Mon 11-08 01:30 EST"]),
        ("daily at 1:30", "2027-11-07 01:10-05:00", ["Mon 11-08 01:30 EST"]),
        ("every hour", "2027-11-07 00:30", ["Sun 11-07 01:30 EDT", "Sun 11-07 01:30 EST", "Sun 11-07 02:30 EST"]),
        ("monthly on day 30 at 9", "2027-01-31 09:00", ["Sun 02-28 09:00 EST", "Tue 03-30 09:00 EDT"]),
        ("every 2 weeks on Tuesday at 19:00", "2027-03-03", ["Tue 03-09 19:00 EST", "Tue 03-23 19:00 EDT"]),
        ("every other day at 9", "2027-03-03 10:00", ["Thu 03-04 09:00 EST", "Sat 03-06 09:00 EST"]),
        ("monthly on the second Monday at 09:00", "2027-02-09", ["Mon 03-08 09:00 EST", "Mon 04-12 09:00 EDT"]),
        ("the last Friday at 9", "2027-04-01", ["Fri 04-30 09:00 EDT", "Fri 05-28 09:00 EDT"]),
        ("every year on 14 March at 09:00", "2027-01-01", ["Sun 03-14 09:00 EDT", "Tue 03-14 09:00 EDT"]),
        ("yearly on 29 Feb at 9", "2027-01-01", ["Sun 02-28 09:00 EST", "Tue 02-29 09:00 EST"]),
        ("monthly on day 31 at 9", "2027-04-01 09:00", ["Fri 04-30 09:00 EDT", "Mon 05-31 09:00 EDT"]),
    ],
)
def test_runs_follow_the_local_clock(local_zone, words, start, expected):
    local_zone("America/New_York")
    assert runs(words, start, len(expected)) == expected


def test_a_single_date_runs_once(local_zone):
    local_zone("Europe/Paris")
    assert runs("2027-05-03 at 9", "2027-01-01", 5) == ["Mon 05-03 09:00 CEST"]


def test_a_saved_time_travels_with_the_computer(local_zone):
    local_zone("America/New_York")
    save_errand(Errand("Wake me", schedule="2099-01-05 at 8"))
    local_zone("Asia/Tokyo")
    assert list_errands()[0].next_run == datetime(2099, 1, 4, 23, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("errand", "message"),
    [
        (Errand("  "), "needs a request"),
        (Errand("x" * 10_001), "at most 10,000"),
        (Errand("Pay with 4111 1111 1111 1111"), "card number"),
        (Errand("Look", schedule="every 5 minutes"), "every 15 minutes"),
        (Errand("Look", schedule="2020-01-01 at 9"), "already passed"),
        (Errand("Look", max_dollars=float("nan")), "above zero"),
        (Errand("Look", id=7), "has been deleted"),
    ],
)
def test_a_bad_errand_is_refused(errand, message):
    with pytest.raises(SidekickError, match=message):
        save_errand(errand)
    assert not list_errands()
