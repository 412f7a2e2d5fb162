import re
import subprocess
import sys
import threading
from dataclasses import replace

import pytest

from sidekick_app.server import scheduler
from sidekick_core.conversation.listing import list_conversations
from sidekick_core.errands.runs import recent_runs
from sidekick_core.errands.store import Errand, delete_errand, find_errand, list_errands, resume_errand, save_errand
from sidekick_core.errors import SidekickError
from sidekick_core.storage.database import database
from tests.support import ROOT
from tests.support.errands import latest, look_in, run_when_due, wait
from tests.support.model import call, error, point, say, verdict

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("tidy_desk")]

DAY = 24 * 3600

# The real scheduler thread in a fresh process, which ends when the errand has had argv[1] turns.
PROCESS = """
import sys, time
from sidekick_app.server.scheduler import start_scheduler
from sidekick_core.errands.runs import recent_runs
from sidekick_core.errands.store import list_errands
start_scheduler()
start_scheduler()
while sum(1 + run.checks for run in recent_runs(list_errands()[0]) if run.status == "met") < int(sys.argv[1]):
    time.sleep(0.05)
"""


def python(code, *arguments):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], cwd=ROOT)


def run_in_new_processes(errand, count=1):
    """As when Sidekick starts after being off for years."""
    database().query("UPDATE errands SET due = '2020-01-06T08:00:00'")
    number = sum(1 + run.checks for run in recent_runs(errand)) + 1
    processes = [python(PROCESS, number) for _ in range(count)]
    try:
        assert [process.wait(200) for process in processes] == [0] * count
    finally:
        for process in processes:
            process.kill()


def test_a_fare_watch_pushes_once_for_each_drop_across_restarts(fare, pushover):
    errand, heard = save_errand(fare.watch), []
    days = [(450, run_when_due), (450, run_when_due), (380, run_when_due), (380, run_when_due)]
    days += [(350, lambda errand: run_in_new_processes(errand, 2)), (350, run_when_due)]
    for fare.price, run in days:
        run(errand)
        heard.append(len(pushover.messages))
    assert heard == [0, 0, 1, 1, 2, 2]
    assert pushover.messages == ["Rome is down to $380", "Rome is down to $350"]
    assert [(run.status, run.checks) for run in recent_runs(errand)] == [("met", 1)] * 3
    assert [conversation.title for conversation in list_conversations()] == ["Rome fare"]
    assert len(list_conversations("Rome")) == 3


def test_without_leave_a_push_waits_and_blocks_later_runs_until_it_is_decided(fare, pushover):
    errand, fare.price = save_errand(replace(fare.watch, notify=False)), 380
    sidekick = run_when_due(errand)
    assert run_when_due(errand) is run_when_due(errand) is sidekick
    with pytest.raises(SidekickError, match="waiting for you"):
        scheduler.run_now(errand.id)
    assert pushover.messages == ["“Rome fare” is waiting for your approval in Sidekick."]

    wait(sidekick.resume())
    assert run_when_due(errand) is sidekick
    assert [(run.skipped, run.checks) for run in recent_runs(errand)] == [(2, 1)]
    assert pushover.messages[1:] == ["Rome is down to $380"]


@pytest.mark.parametrize("change", ["request", "deleted", "name"])
def test_a_waiting_card_falls_with_the_request_that_it_served(model, pushover, change):
    model.script(call("send_push_notification", text="For Ann"), say("Sent."))
    errand = save_errand(Errand("Tell Ann", schedule="hourly"))
    sidekick = run_when_due(errand)
    [card] = sidekick.pending
    delete_errand(errand.id) if change == "deleted" else save_errand(replace(errand, **{change: "Tell Bob"}))
    wait(sidekick.decide(card["id"], {"type": "approve"}))
    wait(sidekick.wait())
    assert (sidekick.status, pushover.messages) == (("met", ["For Ann"]) if change == "name" else ("stopped", []))


def test_leave_to_push_covers_nothing_else(model, pushover):
    model.script(call("remember", fact="Buys from this shop"))
    errand = save_errand(Errand("Look", schedule="hourly", notify=True))
    assert [action["name"] for action in run_when_due(errand).pending] == ["remember"]


def test_a_watch_remembers_through_a_failed_run_and_a_deleted_conversation(fare, model, pushover):
    errand, fare.price, worker = save_errand(fare.watch), 380, model.worker
    first = run_when_due(errand)
    model.worker, fare.footer = lambda _: error(401), "<p>Now with wifi.</p>"
    assert run_when_due(errand).status == "failed"
    wait(first.delete())
    model.worker = worker
    assert run_when_due(errand).status == "met"
    assert pushover.messages == ["Rome is down to $380"]
    assert "Rome is down to $380" in model.worker_requests[-1].user_text


def test_a_later_task_in_a_runs_conversation_is_not_its_result(model):
    errand = save_errand(Errand("Count the seats", schedule="hourly"))
    model.script(say("Twelve seats."), say("A limerick."), say("Still twelve."))
    wait(run_when_due(errand).run_turn("Now write a limerick"))
    run_when_due(errand)
    assert "Twelve seats." in model.worker_requests[-1].text
    assert "limerick" not in model.worker_requests[-1].text
    assert len(list_conversations()) == 2


def test_the_last_result_carries_addresses_but_never_a_card(model, sandbox_dir):
    (sandbox_dir / "bill.txt").write_text("From ann@example.org, paid by 4111 1111 1111 1111")
    errand = save_errand(Errand("Read the bill", schedule="hourly"))
    model.script(call("read_file", path="bill.txt"), say("[email_1] paid by [card_2]."), say("Still [email_1]."))
    run_when_due(errand)
    (sandbox_dir / "bill.txt").write_text("From ann@example.org, paid")
    assert run_when_due(errand).history[-2]["content"] == "Still ann@example.org."
    assert "[email_1] paid by (a card)." in model.worker_requests[-1].user_text
    assert recent_runs(errand)[1].result == "ann@example.org paid by (a card)."


@pytest.mark.parametrize(("schedule", "longest_gap"), [("every day at 8", DAY + 3600), ("every 6 hours", 6 * 3600)])
def test_after_sleep_it_catches_up_once(model, schedule, longest_gap):
    errand = save_errand(Errand("Look", schedule=schedule))
    look_in(errand)
    assert not recent_runs(errand)
    woke = errand.next_run + 9.1 * DAY
    run_when_due(errand, late=9.1 * DAY)
    scheduler.tick(woke + 10)
    assert len(recent_runs(errand)) == 1
    assert woke < find_errand(errand.id).next_run <= woke + longest_gap


def test_runs_never_overlap_and_a_single_date_waits_its_turn(model):
    hold = threading.Event()
    model.worker = lambda _: say("Looked at it.", hold=hold)
    hourly = save_errand(Errand("Look", schedule="hourly"))
    once = save_errand(Errand("Look", schedule="2099-01-05 at 8"))
    for errand in (hourly, once):
        scheduler.run_now(errand.id)
    scheduler.tick(once.next_run)
    assert len(recent_runs(hourly)) == len(recent_runs(once)) == 1
    hold.set()
    for errand in (hourly, once):
        wait(latest(errand).wait())
    run_when_due(once)
    assert (len(recent_runs(hourly)), len(recent_runs(once))) == (1, 2)
    assert find_errand(once.id).next_run is None


def test_a_run_keeps_to_its_budget(model):
    model.worker = lambda request: call("run_python", code=f"{len(request.results)} + 1")
    model.judge = lambda _: verdict(point("Done", met=False), feedback="Go on.")
    errand = save_errand(Errand("Count for ever", schedule="hourly", max_dollars=0.01))
    sidekick = run_when_due(errand)
    assert sidekick.view.turn.capped
    assert 0 < recent_runs(errand)[0].dollars <= 0.01
    assert 1 < len(model.worker_requests) < 29


def test_three_failures_in_a_row_pause_it_and_say_why(model, pushover):
    errand = save_errand(Errand("Look", schedule="hourly", name="Shop"))
    for met in (False, False, True, False, False, False):
        model.judge = lambda _, met=met: verdict(point("The price is given", met=met, reason="The shop is down."))
        run_when_due(errand)
    scheduler.tick(find_errand(errand.id).next_run)
    scheduler.tick(errand.next_run + DAY)
    assert len(recent_runs(errand)) == 6
    assert re.match("Paused after 3 failed runs in a row.*The shop is down", find_errand(errand.id).paused)
    assert pushover.messages == ["“Shop” is paused after 3 failed runs. Errands in Sidekick says why."]

    resume_errand(errand.id)
    run_when_due(errand)
    look_in(errand)
    assert (len(recent_runs(errand)), find_errand(errand.id).paused) == (7, "")


def test_runs_that_a_small_model_cannot_judge_are_no_failures(model, pushover, monkeypatch):
    model.models.add("tiny")
    monkeypatch.setenv("SIDEKICK_MODEL", "tiny")
    errand = save_errand(Errand("Look", schedule="hourly"))
    for _ in range(4):
        run_when_due(errand)
    assert [(run.status, run.retries) for run in recent_runs(errand)] == [("unchecked", 0)] * 4
    assert (find_errand(errand.id).paused, pushover.messages) == ("", [])


def test_a_question_is_announced_once(model, pushover):
    model.judge = lambda _: verdict(point("Done", met=False), user_input_needed=True)
    model.script(say("For which day?"))
    errand = save_errand(Errand("Book it", schedule="hourly"))
    run_when_due(errand)
    look_in(errand)
    look_in(errand)
    assert pushover.messages == ["“Book it” is waiting for your answer in Sidekick."]


def test_the_worker_schedules_only_with_approval_and_cannot_grant_itself_pushes(model, sidekick):
    proposal = {"request": "Mail [email_1] the fare", "criteria": "It is sent", "notify": True}
    model.script(
        call("schedule_errand", when="0 8 * * 1-5", **proposal),
        call("schedule_errand", when="mon-fri 8am", **proposal),
        say("Scheduled."),
    )
    wait(sidekick.run_turn("Weekdays at 8, mail ann@example.org the fare"))
    assert "Write it like" in model.worker_requests[-1].last_result
    card = dict(sidekick.pending[0]["approval"].details)
    assert card["When"] == "Weekdays at 08:00"
    assert re.match(r"(Mon|Tue|Wed|Thu|Fri) \d+ \w+ \d{4} at 08:00", card["Next run"])
    assert not list_errands()

    def edit(when):
        return sidekick.resume(decisions=[{"type": "edit", "edited_action": {"args": {"when": when}}}])

    with pytest.raises(SidekickError, match="not a schedule"):
        wait(edit("now and then"))
    wait(edit("every 6 hours"))
    [errand] = list_errands()
    assert (errand.request, errand.schedule, errand.notify) == ("Mail ann@example.org the fare", "Every 6 hours", False)


def test_an_idle_scheduler_loads_nothing_heavy():
    save_errand(Errand("Look", schedule="hourly"))
    code = """
import sys, time
from sidekick_app.server import scheduler
scheduler.tick(time.time())
sys.exit(", ".join({"langchain_core", "mcp", "openai"} & set(sys.modules)) or 0)
"""
    assert python(code).wait(200) == 0
