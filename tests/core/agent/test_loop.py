import asyncio
import os
import re
import subprocess
import sys
import threading
from datetime import date
from itertools import pairwise

import pytest

from sidekick import Sidekick
from sidekick_core.agent.checkpoints import LatestCheckpoint
from sidekick_core.conversation.listing import list_conversations, rename_conversation
from sidekick_core.errors import SidekickError
from tests.support import ROOT
from tests.support.flight_errand import CRITERIA, REQUEST, flight_judge, flight_worker
from tests.support.flights import FlightSite
from tests.support.model import call, error, point, say, verdict
from tests.support.waiting import until

TODOS = [{"content": "Look", "status": "completed"}, {"content": "Write", "status": "in_progress"}]


def roles(history):
    return [entry["role"] for entry in history]


def reject(request):
    return verdict(point("Name a colour", met=False, reason="None is named."), feedback="Say PURPLE.")


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic", "gemini"])
async def test_flight_errand(api, model, pushover, site, chromium, sidekick, sandbox_dir):
    flights = site(FlightSite())
    model.worker, model.judge = flight_worker(flights.url), flight_judge
    await sidekick.setup()

    history = await sidekick.run_turn(REQUEST, CRITERIA, [])
    assert sidekick.paused and pushover.messages == []
    assert [action["name"] for action in sidekick.pending] == ["send_push_notification"]

    history = await sidekick.resume(history)
    best = flights.best(3)
    assert roles(history) == ["user", "approval", "assistant", "evaluator"]
    assert history[-1]["status"] == "met"
    assert history == sidekick.history
    assert len(pushover.messages) == 1 and f"${best[0].price}" in pushover.messages[0]
    written = (sandbox_dir / "flights.md").read_text(encoding="utf-8")
    assert re.findall(r"\$(\d+)", written) == [str(fare.price) for fare in best]
    requests = model.worker_requests
    cache_misses = sum(not later.extends(earlier) for earlier, later in pairwise(requests))
    assert cache_misses == (0 if model.api == "responses" else 1)  # as the browser's tools come
    assert len(requests[0].raw) <= 9_000
    assert sum(len(request.raw) for request in model.requests) <= 200_000


async def test_each_api_gets_its_own_options(api, model, sidekick):
    await sidekick.run_turn("Hello", "", [])
    for request in model.requests:
        assert request.api == api
        assert request.body.get("store") is (False if api == "responses" else None)
        assert request.body.get("reasoning") == ({"effort": "low"} if api == "responses" else None)
    first = model.worker_requests[0]
    assert "clear, correct and complete" in first.user_text
    assert str(date.today()) in first.user_text and str(date.today()) not in str(first.items[0])


async def test_feedback_goes_back_and_stays_out_of_the_answer(model, sidekick):
    model.script(say("Something."), say("Purple."))
    model.judge = lambda request: (
        reject(request) if "Something." in request.user_text else verdict(point("Name a colour"))
    )
    history = await sidekick.run_turn("A colour?", "Name a colour", [])
    assert "Say PURPLE." in model.worker_requests[1].user_text
    assert [(entry["role"], entry["content"]) for entry in history[:2]] == [
        ("user", "A colour?"),
        ("assistant", "Purple."),
    ]
    assert history[2]["status"] == "met" and "PURPLE" not in str(history)


@pytest.mark.parametrize(("setting", "attempts"), [("", 3), ("2", 2)])
async def test_attempts_run_out(model, sidekick, monkeypatch, setting, attempts):
    monkeypatch.setenv("SIDEKICK_ATTEMPTS", setting)
    model.judge = reject
    history = await sidekick.run_turn("A colour?", "Name a colour", [])
    assert history[-1]["status"] == "not_met"
    assert len(model.worker_requests) == attempts


@pytest.mark.parametrize(("met", "statuses"), [(True, ["completed"] * 2), (False, ["completed", "pending"])])
async def test_the_plan_is_settled(model, sidekick, met, statuses):
    model.worker = lambda request: say("Done.") if request.results else call("write_todos", todos=TODOS)
    model.judge = model.judge if met else reject
    await sidekick.run_turn("A colour?", "Name a colour", [])
    assert [todo["status"] for todo in sidekick.todos] == statuses


@pytest.mark.parametrize(("criteria", "tasks"), [("", 1), ("Name a city", 1), ("Name a river", 2)])
async def test_an_answer_continues_the_task_unless_it_brings_new_criteria(model, sidekick, criteria, tasks):
    model.script(say("Which country?"), say("Lyon."))
    passing, model.judge = model.judge, lambda _: verdict(point("Name a city", met=False), user_input_needed=True)
    history = await sidekick.run_turn("Somewhere to go", "Name a city", [])
    assert history[-1]["status"] == "needs_you"
    model.judge = passing
    history = await sidekick.run_turn("France", criteria, history)
    assert roles(history) == ["user", "assistant", "evaluator"] * 2
    assert len(sidekick.view.tasks) == tasks
    assert (criteria or "Name a city") in model.judge_requests[-1].user_text


async def test_a_failed_evaluator_leaves_the_answer_unchecked(model, sidekick):
    model.judge = lambda _: error(400, "No.", "invalid_request_error")
    history = await sidekick.run_turn("Hello", "", [])
    assert history[-2]["content"] == "Done." and history[-1]["status"] == "unchecked"


async def test_the_answer_streams_without_commentary(api, model, sidekick):
    hold, answer = threading.Event(), "A long answer that arrives in pieces. " * 10
    model.script(say(answer, commentary="Let me think.", hold=hold))
    await sidekick.send("Hello")
    assert answer.startswith(await until(lambda: sidekick.draft))
    hold.set()
    await sidekick.wait()
    assert sidekick.history[1]["content"] == answer.strip() and sidekick.draft == ""


async def test_a_tool_failure_goes_back_to_the_model(api, model, sidekick):
    model.script(call("read_file", path="absent.txt") + call("no_such_tool") + call("web_search"), say("Sorry."))
    await sidekick.run_turn("Read it", "", [])
    missing, unknown, incomplete = model.worker_requests[1].results
    assert "absent.txt" in missing and "not a valid tool" in unknown and "query" in incomplete
    assert [step.outcome for step in sidekick.view.turn.steps] == ["failed", "failed"]


async def test_a_batch_runs_in_order(model, sidekick):
    writes = call("write_file", path="a.txt", content="one") + call("write_file", path="a.txt", content="two")
    model.script(writes + call("read_file", path="a.txt"), say("Done."))
    await sidekick.run_turn("Write", "", [])
    assert "two" in model.worker_requests[1].last_result


async def test_research_runs_in_parallel(model, serper, sidekick):
    together = threading.Barrier(3, timeout=30)
    serper.results = lambda query: [{"title": f"About {query} {together.wait() >= 0}", "link": "https://example.org"}]
    model.script(
        call("web_search", query="a") + call("web_search", query="b") + call("web_search", query="c"), say("Done.")
    )
    await sidekick.run_turn("Research", "", [])
    assert [step.outcome for step in sidekick.view.turn.steps] == ["done"] * 3


def test_one_sidekick_works_across_event_loops(model, sidekick):
    asyncio.run(sidekick.setup())
    history = asyncio.run(sidekick.run_turn("One", "", []))
    history = asyncio.run(sidekick.run_turn("Two", "", history))
    assert len(history) == 6 and "One" in model.worker_requests[-1].user_text
    assert "model" in sidekick.worker.get_graph().nodes


async def test_a_conversation_reopens_renames_and_deletes(model, open_sidekick):
    first, other = open_sidekick(), open_sidekick()
    history = await first.run_turn("Remember the word quince", "", [])
    await other.run_turn("Unrelated", "", [])
    again = open_sidekick(first.conversation_id)
    assert again.history == history
    await again.run_turn("Which word?", "", history)
    assert "quince" in model.worker_requests[-1].user_text
    rename_conversation(first.conversation_id, "Fruit")
    assert [(found.title, found.status) for found in list_conversations("quince")] == [("Fruit", "met")]
    assert [found.title for found in list_conversations("QU")] == ["Fruit"]

    await again.delete()
    assert [found.id for found in list_conversations()] == [other.conversation_id]
    stored = again._journal.database.query("SELECT thread_id FROM checkpoints UNION SELECT thread_id FROM writes")
    assert [row[0] for row in stored] == [other.conversation_id]


@pytest.mark.parametrize("message", ["", "  \n", "x" * 100_001], ids=["empty", "blank", "huge"])
async def test_a_bad_message_is_refused_and_not_stored(sidekick, message):
    with pytest.raises(SidekickError):
        await sidekick.run_turn(message, "", [])
    assert list_conversations() == []


def test_a_conversation_id_cannot_be_a_path():
    with pytest.raises(SidekickError, match="letters"):
        Sidekick("../elsewhere")


@pytest.mark.slow
def test_importing_the_page_starts_nothing_and_loads_nothing_heavy(tmp_path):
    program = "import app, sys, threading; print(*sys.modules, *(thread.name for thread in threading.enumerate()))"
    root = ROOT
    home = tmp_path / "its-own-home"  # threads of earlier tests may touch the one in this process's environment
    environment = os.environ | {"SIDEKICK_HOME": str(home)}
    loaded = subprocess.run(
        [sys.executable, "-c", program], cwd=root, env=environment, capture_output=True, text=True, check=True
    )
    heavy = {"langchain_core", "langgraph", "openai", "playwright", "markitdown", "matplotlib", "sidekick-engine"}
    assert not heavy & set(loaded.stdout.split())
    assert not home.exists()


@pytest.mark.parametrize("paused", [False, True])
async def test_an_idle_browser_closes_but_never_during_a_pause(model, site, chromium, sidekick, monkeypatch, paused):
    monkeypatch.setenv("SIDEKICK_IDLE_MINUTES", "0.002")
    ending = call("request_human_help", instructions="Log in.") if paused else say("Done.")
    model.script(call("browser_navigate", url=site({"/": "<h1>Hello</h1>"}).url), ending, say("Done."))
    await sidekick.run_turn("Look", "", [])
    if paused:
        await asyncio.sleep(0.5)
        assert sidekick.browser.is_open
        await sidekick.resume()
    await until(lambda: not sidekick.browser.is_open)


async def test_a_conversation_deleted_elsewhere_starts_afresh(model, open_sidekick):
    first = open_sidekick()
    await first.run_turn("Order the ink", "", [])
    await open_sidekick(first.conversation_id).delete()
    await first.run_turn("Hello", "", [])
    assert "ink" not in model.worker_requests[-1].user_text
    assert roles(open_sidekick(first.conversation_id).history) == ["user", "assistant", "evaluator"]


async def test_a_message_on_the_heels_of_a_verdict_gets_a_run_of_its_own(model, open_sidekick):
    first = open_sidekick()
    second, add, sent = open_sidekick(first.conversation_id), first._journal.add, []

    def add_then_send(event):
        add(event)
        if event.type == "verdict":
            sent.append(asyncio.ensure_future(Sidekick.send.__wrapped__(second, "Two")))

    first._journal.add = add_then_send
    await first.run_turn("One", "", [])
    await until(lambda: len(second.history) >= 6)
    assert roles(second.history) == ["user", "assistant", "evaluator"] * 2 and len(model.judge_requests) == 2


async def test_two_plans_in_one_batch_leave_the_later_one(model, sidekick):
    first, second = (call("write_todos", todos=[{"content": text, "status": "pending"}]) for text in ("Old", "New"))
    model.script(first + second, say("Done."))
    await sidekick.run_turn("Plan it")
    assert (sidekick.status, [todo["content"] for todo in sidekick.todos]) == ("met", ["New"])


async def test_a_step_with_no_news_saves_the_history_twice(model, sidekick, monkeypatch):
    """It rests on the name of one of LangGraph's channels."""
    saved, put = [], LatestCheckpoint.put
    monkeypatch.setattr(LatestCheckpoint, "put", lambda *args: saved.append(args[2]) or put(*args))
    model.script(call("list_files"), call("list_files"), say("There are none."))
    await sidekick.run_turn("List my files")
    assert [len(each["channel_values"].get("messages", [])) for each in saved][-6:] == [1, 2, 3, 4, 5, 6]
