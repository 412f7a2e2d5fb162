import itertools
import threading

import pytest
from langchain_core.tools import tool

from sidekick_core.agent.middleware.context import CLEARED
from tests.support.model import call, point, say, verdict
from tests.support.waiting import until

pytestmark = pytest.mark.slow


@tool
def read_chapter(number: int, size: int = 2000) -> str:
    """Read a chapter."""
    return f"Chapter {number}. " + "word " * (size // 5)


read_chapter.metadata = {"approval": False}


def wrapping_up(request):
    return request.body.get("tool_choice") == "none"


def endless(step):
    numbers = itertools.count()
    return lambda request: say("Found so far: little.") if wrapping_up(request) else step(next(numbers))


def reject(request):
    return verdict(point("Finish", met=False), feedback="Not finished.")


async def test_thirty_calls_hold_across_approvals_and_retries(api, model, pushover, sidekick):
    steps = [call("list_files"), say("Done?"), *(call("send_push_notification", text=f"No. {n}") for n in range(3))]
    model.worker, model.judge = endless(lambda n: steps[n] if n < len(steps) else steps[0]), reject
    history = await sidekick.run_turn("Go on for ever", "Finish", [])
    while sidekick.paused:
        history = await sidekick.resume(history)
    assert len(model.worker_requests) == 30
    assert history[-2]["content"] == "Found so far: little."
    assert history[-1]["status"] == "not_met" and sidekick.view.turn.capped

    model.script(call("list_files"), say("Finished."))
    model.judge = lambda _: verdict(point("Finish"))
    await sidekick.carry_on()
    await sidekick.wait()
    assert sidekick.status == "met" and len(sidekick.view.tasks) == 1 and sidekick.view.task.usage.calls == 32


async def test_a_model_that_ignores_the_wrap_up_still_ends_with_an_account(model, sidekick, monkeypatch):
    monkeypatch.setenv("SIDEKICK_MAX_CALLS", "3")
    model.worker, model.judge = lambda _: call("write_file", path="a.txt", content="x"), reject
    history = await sidekick.run_turn("Go", "Finish", [])
    assert len(model.worker_requests) == 3 and "a.txt" in history[-2]["content"]


async def test_no_approval_is_asked_past_the_cap_on_tool_calls(model, pushover, sidekick, monkeypatch):
    monkeypatch.setenv("SIDEKICK_MAX_TOOL_CALLS", "2")
    batch = call("list_files") + call("list_files") + call("send_push_notification", text="Hello")
    model.worker, model.judge = endless(lambda _: batch), reject
    history = await sidekick.run_turn("Go", "Finish", [])
    assert [entry["role"] for entry in history] == ["user", "assistant", "evaluator"]
    assert len(model.worker_requests) == 2 and sidekick.view.turn.capped


async def test_the_cap_in_dollars_holds(model, sidekick, monkeypatch):
    monkeypatch.setenv("SIDEKICK_MAX_DOLLARS", "0.01")
    model.worker, model.judge = endless(lambda _: call("list_files")), reject
    await sidekick.run_turn("Go", "Finish", [])
    assert 0.003 < sidekick.view.task.usage.dollars <= 0.01 and sidekick.view.turn.capped
    assert len(model.worker_requests) < 30


async def test_cost_follows_the_reported_tokens(api, model, sidekick):
    model.script(call("run_python", code="1"), say("Done."))
    await sidekick.run_turn("Go", "", [])
    used = sidekick.view.task.usage
    assert used.cached_tokens > 1024 and used.seconds > 0
    fresh = used.input_tokens - used.cached_tokens
    assert used.dollars == pytest.approx((fresh * 0.75 + used.cached_tokens * 0.075 + used.output_tokens * 4.5) / 1e6)


async def test_an_unknown_price_gives_no_cost_and_says_that_the_cap_is_off(model, sidekick, monkeypatch):
    model.models.add("local")
    monkeypatch.setenv("SIDEKICK_MODEL", "local")
    history = await sidekick.run_turn("Go", "", [], max_dollars=1)
    assert sidekick.view.task.usage.dollars is None and sidekick.view.task.usage.input_tokens > 0
    assert sum("price is unknown" in entry["content"] for entry in history) == 1


async def test_a_repeated_failure_is_told_to_change_course(model, sidekick):
    model.script(*[call("read_file", path="absent.txt")] * 2, say("Sorry."))
    await sidekick.run_turn("Go", "", [])
    assert ["Change course" in result for result in model.worker_requests[-1].results] == [False, True]


async def test_old_results_are_cleared_past_fifty_thousand_tokens(api, model, open_sidekick):
    model.script(*(call("read_chapter", number=n, size=25_000) for n in range(11)), say("Done."))
    await open_sidekick(tools=[read_chapter]).run_turn("Read", "", [])
    requests = model.worker_requests
    assert CLEARED not in requests[7].results
    assert (
        requests[-1].results[0] == f"{CLEARED} read_result(number=1) has it."
        and "Chapter 10" in requests[-1].last_result
    )
    assert sum(not later.extends(earlier) for earlier, later in itertools.pairwise(requests)) == 1


@pytest.mark.parametrize("told", [True, False], ids=["size set", "size learnt from refusals"])
async def test_a_small_model_stays_in_its_context_and_keeps_the_task(api, model, open_sidekick, monkeypatch, told):
    model.context_tokens = 9_000
    monkeypatch.setenv("SIDEKICK_CONTEXT_TOKENS", "9000" if told else "")
    chatter = say("I am thinking aloud. " * 60)
    model.script(*(chatter + call("read_chapter", number=n, size=40_000) for n in range(14)), say("Done."))
    model.other = lambda _: say("Chapters were read.")
    sidekick = open_sidekick(tools=[read_chapter])
    history = await sidekick.run_turn("Read the quince book", "Mention marmalade", [])
    assert history[-2]["content"] == "Done."
    assert "Chapters were read." in model.worker_requests[-1].user_text
    assert all("quince" in r.user_text and "marmalade" in r.user_text for r in model.worker_requests)
    assert sidekick.view.task.usage.calls == 15 + sum(request.role == "other" for request in model.requests)
    assert not told or len(model.worker_requests) == 15


async def test_a_request_that_can_never_fit_says_what_to_do(model, open_sidekick):
    sidekick = open_sidekick(tools=[read_chapter])
    model.context_tokens = 100
    history = await sidekick.run_turn("Hello", "", [])
    assert "SIDEKICK_CONTEXT_TOKENS" in history[-1]["content"] and len(model.worker_requests) <= 3

    model.context_tokens = 20_000
    model.script(call("read_chapter", number=1, size=7000), say("Done."))
    await sidekick.run_turn("Read", "", [])
    assert len(model.worker_requests[-1].last_result) > 7000


async def test_a_worker_that_only_calls_a_tool_that_is_not_there(model, sidekick, monkeypatch):
    monkeypatch.setenv("SIDEKICK_MAX_CALLS", "4")
    model.worker = lambda _: call("google", query="fares")
    history = await sidekick.run_turn("Find fares")
    assert ["Change course" in result for result in model.worker_requests[-1].results] == [False, True, True]
    assert history[-1]["status"] == "not_met" and sidekick.view.turn.capped


async def test_a_steer_that_comes_too_late_for_the_budget_waits_for_keep_going(model, sidekick, monkeypatch):
    monkeypatch.setenv("SIDEKICK_MAX_CALLS", "1")
    steered, passing = threading.Event(), model.judge
    model.judge = lambda request: steered.wait(60) and passing(request)
    model.script(say("Red."), say("Blue."))
    await sidekick.send("A colour?")
    await until(lambda: model.judge_requests)
    await sidekick.send("Make it blue")
    steered.set()
    await sidekick.wait()
    assert "budget ran out" in sidekick.view.turn.notices[0] and sidekick.status == "not_met"
    await sidekick.carry_on()
    await sidekick.wait()
    assert "Make it blue" in model.worker_requests[-1].user_text
