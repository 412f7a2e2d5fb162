import sqlite3
import threading
import time
from contextlib import closing
from dataclasses import replace

import pytest

from sidekick_app import open_conversations
from sidekick_app.page.settings.errands import errands_panel
from sidekick_app.server import errand_runner, scheduler
from sidekick_core.conversation.listing import list_conversations, rename_conversation
from sidekick_core.errands import costs
from sidekick_core.errands import runs as errand_runs
from sidekick_core.errands.runs import recent_runs
from sidekick_core.errands.store import (
    Errand,
    delete_errand,
    find_errand,
    list_errands,
    pause_errand,
    resume_errand,
    save_errand,
)
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings
from sidekick_core.storage.database import database, migrations
from tests.support.errands import latest, run_when_due, wait
from tests.support.model import call, error, pass_everything, say
from tests.support.telegram import OUTAGE

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("tidy_desk")]

HOUR, DAY = 3600, 24 * 3600


@pytest.fixture
def once():
    return save_errand(Errand("Check in", schedule="2099-01-05 at 8", name="Flight", notify=True))


def later(errand, now):
    scheduler.tick(now)
    wait(latest(errand).wait())
    return recent_runs(errand)[0]


def test_a_failed_one_off_is_carried_on_and_repeats_nothing(once, model, pushover):
    model.script(call("send_push_notification", text="Seat 12A"), error(401), say("Checked in."))
    run_when_due(once)
    assert later(once, once.next_run + 60).status == "failed"
    assert later(once, once.next_run + 600).status == "met"
    later(once, once.next_run + DAY)
    assert pushover.messages == ["Seat 12A", "“Flight” failed. Sidekick will try again."]


def test_it_gives_up_aloud_even_if_the_phone_was_out_of_reach(once, model, pushover):
    model.worker, pushover.allowance = lambda _: error(401), 0
    run_when_due(once)
    for hours in range(3, 18, 3):
        later(once, once.next_run + hours * HOUR)
    pushover.allowance = 10
    for hours in (20, 24):
        later(once, once.next_run + hours * HOUR)
    assert len(model.worker_requests) == 4
    assert pushover.messages[1:] == ["“Flight” failed after 4 tries. Errands in Sidekick says more."]


@pytest.mark.parametrize("by_shutdown", [True, False])
def test_a_shutdown_is_carried_on_but_the_users_stop_is_not(once, model, by_shutdown):
    model.worker = lambda _: say("Checking in.", hold=hold)
    hold = threading.Event()
    scheduler.tick(once.next_run)
    if by_shutdown:
        open_conversations._note_what_is_cut_off()
    wait(latest(once).stop())
    hold.set()
    assert later(once, once.next_run + 10).status == ("met" if by_shutdown else "stopped")


def test_a_crash_before_the_first_word_loses_no_run(once, model, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(errand_runner, "_begin", lambda *_: exit())
        scheduler.tick(once.next_run)
    assert later(once, once.next_run + 10).status == "met"
    assert (len(recent_runs(once)), find_errand(once.id).next_run) == (1, None)


def test_an_alert_outlasts_an_outage_and_the_next_run_is_told_how_it_stands(fare, model, telegram):
    errand, fare.price = save_errand(replace(fare.watch, schedule="hourly")), 380
    telegram.faults["sendMessage"] = [OUTAGE] * 2
    run_when_due(errand)
    run_when_due(errand)
    assert "not delivered yet" in model.worker_requests[-1].user_text
    assert not telegram.texts
    for hours in (2.5, 4):
        later(errand, errand.next_run + hours * HOUR)
    [alert] = telegram.texts
    assert alert.endswith("may have reached you already:\nRome is down to $380")


@pytest.mark.parametrize("schedule", ["every day at 8", "every 6 hours"])
@pytest.mark.parametrize(("wrong_by", "runs"), [(365 * DAY, 1), (-365 * DAY, 0)])
def test_a_clock_that_is_wrong_for_a_tick_moves_no_later_run(model, schedule, wrong_by, runs):
    errand = save_errand(Errand("Look", schedule=schedule))
    scheduler.tick(time.time() + wrong_by)
    if runs:
        wait(latest(errand).wait())
    scheduler.tick(errand.due_set + 0.001)
    assert (len(recent_runs(errand)), find_errand(errand.id).next_run) == (runs, errand.next_run)
    run_when_due(errand)
    assert len(recent_runs(errand)) == runs + 1


@pytest.mark.parametrize(("name", "after"), [("", "Watch Paris"), ("Holiday", "Holiday")])
def test_an_edited_errand_shows_nothing_of_its_old_request(model, name, after):
    errand = save_errand(Errand("Watch Rome", schedule="hourly", name=name))
    errand_runs.note_run(run_when_due(errand).conversation_id, checks=1)
    assert "No change" in errands_panel.show()
    assert save_errand(replace(errand, request="Watch Paris")).name == after
    assert "No change" not in errands_panel.show()


def test_a_one_off_resumed_after_its_time_runs(once, model):
    pause_errand(once.id, "Paused by you.")
    database().query("UPDATE errands SET schedule = 'Once on 2020-01-06 at 08:00', due = '2020-01-06T08:00:00'")
    resume_errand(once.id)
    assert later(once, time.time()).status == "met"


@pytest.mark.parametrize(("year", "why"), [("1926", "already passed"), ("0001", "already passed"), ("9999", "far off")])
def test_a_date_out_of_reach_is_refused_in_words(year, why):
    with pytest.raises(SidekickError, match=why):
        save_errand(Errand("Look", schedule=f"{year}-12-31 at 23:59"))


def test_a_cap_that_is_no_number_is_reported_once(once, model, pushover, monkeypatch):
    monkeypatch.setenv("SIDEKICK_DAILY_DOLLARS", "lots")
    scheduler.tick(once.next_run)
    scheduler.tick(once.next_run + 10)
    [told] = pushover.messages
    assert told.startswith("“Flight” could not run. SIDEKICK_DAILY_DOLLARS must be a number")


def test_the_daily_cap_holds_over_all_errands_and_tells_once(model, pushover, monkeypatch):
    first, second = (save_errand(Errand(f"Look {n}", schedule=f"2099-01-05 at {n}, {n + 2}")) for n in (8, 9))
    run_when_due(first)
    cost = recent_runs(first)[0].dollars
    monkeypatch.setenv("SIDEKICK_DAILY_DOLLARS", str(1.2 * cost))
    delete_errand(first.id)
    for hours in range(4):
        scheduler.tick(second.next_run + hours * HOUR)
    assert not recent_runs(second)
    assert [text[:35] for text in pushover.messages] == ["Errands have reached today's cap of"]

    scheduler.run_now(second.id)  # the user is there
    wait(latest(second).wait())
    tomorrow = later(second, second.next_run + DAY)
    assert (tomorrow.origin, tomorrow.budget) == ("schedule", pytest.approx(1.2 * cost))
    assert costs.spent_today(second.next_run) == cost
    assert costs.cost_this_month(second, second.next_run) == tomorrow.dollars


def test_runs_that_are_due_together_cannot_pass_the_cap_between_them(model, monkeypatch):
    monkeypatch.setenv("SIDEKICK_DAILY_DOLLARS", "0.3")
    hold = threading.Event()
    model.worker = lambda _: say("Looked at it.", hold=hold)
    first, second = (save_errand(Errand(f"Look {n}", schedule="2099-01-05 at 8")) for n in (1, 2))
    scheduler.tick(first.next_run)
    assert (len(recent_runs(first)), len(recent_runs(second))) == (1, 0)
    hold.set()
    wait(latest(first).wait())
    assert later(second, first.next_run + 10).status == "met"


def test_only_uneventful_runs_are_thinned(model, monkeypatch):
    monkeypatch.setattr(errand_runs, "RECENT_RUNS", 2)
    errand, conversations = save_errand(Errand("Look", schedule="hourly", name="Shop")), []
    saving = [call("write_file", path="a.md", content="Red"), say("It is red.")]
    runs = [["It is red."], ["It is red."], saving, ["It is red."], ["It is blue."], ["Still blue."], *[["Blue."]] * 2]
    for replies in runs:
        model.script(*replies, say("You are welcome."))
        model.judge = lambda request, same=replies == ["Still blue."]: pass_everything(request) | {"nothing_new": same}
        conversations.append(run_when_due(errand))
        if len(conversations) == 4:
            recent_runs(errand)
            wait(conversations[3].run_turn("Thanks"))
        if len(conversations) == 2:
            rename_conversation(conversations[1].conversation_id, "Shop, to keep")
    scheduler.tick(0)
    kept = {conversation.id for conversation in list_conversations("Shop")}
    assert [number for number, run in enumerate(conversations) if run.conversation_id not in kept] == [5]

    listed = list_conversations()
    delete_errand(errand.id)
    assert list_conversations() == listed
    model.script(say("Again."))
    wait(conversations[0].run_turn("One more thing"))
    assert len(list_conversations()) == len(listed) + 1


def test_the_runs_of_format_2_are_costed_and_never_thinned_or_retried(model):
    with closing(sqlite3.connect(Settings.current().home / "sidekick.db")) as old, old:
        old.executescript(f"{migrations()[0]}{migrations()[1]} PRAGMA user_version = 2;")
        old.execute("INSERT INTO errands VALUES (1, 'Old', 'Look', '', 'Every hour', 0, 0.25, NULL, '', 0)")
        for number in range(15):
            events = ['{"type": "task", "request": "Look"}', '{"type": "reply", "text": "Red."}']
            events.append('{"type": "verdict", "verdict": {"status": "met", "summary": ""}}')
            events[2] = '{"type": "failed", "text": "Down."}' if number == 14 else events[2]
            old.execute("INSERT INTO conversations VALUES (?, 'Old', 'met', 5)", (f"c{number}",))
            old.executemany("INSERT INTO events VALUES (?, ?, ?)", [(f"c{number}", *row) for row in enumerate(events)])
            old.execute(
                "INSERT INTO errand_runs (errand, conversation, started, status, result, dollars) "
                "VALUES (1, ?, ?, 'met', 'Red.', 0.01)",
                (f"c{number}", time.time()),
            )
    [errand] = list_errands()
    assert costs.cost_this_month(errand, time.time()) == pytest.approx(0.15)
    scheduler.tick(time.time() + DAY)
    assert not model.requests
    for _ in range(2):
        scheduler.run_now(save_errand(replace(errand, name="New")).id)
        wait(latest(errand).wait())
    scheduler.tick(0)
    assert len(list_conversations("Old")) == 15
