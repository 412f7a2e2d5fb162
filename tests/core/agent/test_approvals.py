import asyncio
import threading
from dataclasses import replace

import pytest
from langchain_core.tools import tool

from sidekick_core.conversation.events import Decided, StepLaunched
from sidekick_core.conversation.journal import Journal
from sidekick_core.errors import SidekickError
from sidekick_core.tools.servers.abilities import ability_for
from tests.support.http import Response
from tests.support.model import call, say
from tests.support.waiting import until

pytestmark = pytest.mark.slow

APPROVE = {"type": "approve"}


def push(text):
    return call("send_push_notification", text=text)


def edit(name="send_push_notification", **args):
    return {"type": "edit", "edited_action": {"name": name, "args": args}}


async def test_several_actions_are_decided_one_by_one(api, model, pushover, sidekick):
    model.script(push("one") + push("two") + push("three"), say("Done."))
    history = await sidekick.run_turn("Tell me", "", [])
    assert [action["args"]["text"] for action in sidekick.pending] == ["one", "two", "three"]
    assert sidekick.pending[0]["allowed_decisions"] == ["approve", "edit", "reject"]
    await sidekick.resume(history, [APPROVE, {"type": "reject", "message": "Too many."}, edit(text="THREE")])
    assert pushover.messages == ["one", "THREE"]
    _, declined, edited = model.worker_requests[-1].results
    assert "Too many." in declined and "Do not retry" in declined and "THREE" in edited
    assert [step.outcome for step in sidekick.view.turn.steps] == ["done", "declined", "done"]


@pytest.mark.parametrize(
    "decisions",
    [
        [],
        [APPROVE] * 2,
        APPROVE,
        [{"type": "yes"}],
        ["approve"],
        [{"type": "edit"}],
        [edit("write_file", text="x")],
        [edit(text=" ")],
        [edit(text=3)],
        [APPROVE | {"remember": "for ever"}],
        [{"type": "reject", "remember": "always"}],
    ],
)
async def test_bad_decisions_are_refused_and_a_good_one_still_works(model, pushover, sidekick, decisions):
    model.script(push("one"), say("Done."))
    history = await sidekick.run_turn("Tell me", "", [])
    with pytest.raises(SidekickError):
        await sidekick.resume(history, decisions)
    assert sidekick.paused
    await sidekick.resume(history, [APPROVE])
    assert pushover.messages == ["one"]


async def test_a_decision_applies_once_and_only_to_its_own_card(model, pushover, open_sidekick):
    model.script(push("one"), push("two"), say("Done."))
    first = open_sidekick()
    await first.run_turn("Tell me", "", [])
    second = open_sidekick(first.conversation_id)
    card = second.pending[0]["id"]
    clicks = await asyncio.gather(*(tab.decide(card, APPROVE) for tab in (first, second, first)))
    assert clicks.count(True) == 1
    await first.wait()
    assert not await first.decide(card, APPROVE)
    await second.resume()  # it has seen only the first card
    assert pushover.messages == ["one"] and first.pending[0]["args"] == {"text": "two"}


async def test_concurrent_resumes_send_once(model, pushover, sidekick):
    model.script(push("one"), push("two"), say("Done."))
    history = await sidekick.run_turn("Tell me", "", [])
    await asyncio.gather(sidekick.resume(history), sidekick.resume(history))
    assert pushover.messages == ["one"] and sidekick.paused


async def test_a_declined_action_is_not_asked_again_but_a_changed_one_is(model, pushover, sidekick):
    model.script(push("one"), push("one"), push("other"), say("Done."))
    history = await sidekick.run_turn("Tell me", "", [])
    history = await sidekick.resume(history, [{"type": "reject"}])
    assert [action["args"]["text"] for action in sidekick.pending] == ["other"]
    assert "already declined" in model.worker_requests[-1].last_result
    assert pushover.messages == []


async def test_a_message_is_not_sent_twice_in_one_turn(model, pushover, sidekick):
    model.script(push("one"), push("one"), say("Done."))
    await sidekick.resume(await sidekick.run_turn("Tell me", "", []))
    assert pushover.messages == ["one"] and not sidekick.paused


@pytest.mark.parametrize("together", [False, True])
async def test_a_message_is_not_sent_again_after_an_edit_made_it(model, pushover, sidekick, together):
    model.script(*([push("A") + push("B")] if together else [push("A"), push("B")]), say("Done."))
    await sidekick.run_turn("Tell me")
    await sidekick.decide(sidekick.pending[0]["id"], edit(text=" B "))
    await sidekick.wait()
    assert pushover.messages == ["B"] and sidekick.status != "paused"
    assert sidekick.view.turn.steps[1].withheld == "it would be a repeat"


async def test_an_edit_gets_its_own_warnings_and_is_never_cut_short(model, pushover, site, sidekick):
    shop = site({"/": "<h1>Kettle</h1><p>This kettle costs $40.</p>"})
    model.script(call("fetch_page", url=shop.url), push("Sent first"), push("It costs $33"), say("Done."))
    await sidekick.resume(await sidekick.run_turn("Tell me"))
    card = sidekick.pending[0]["id"]

    async def warnings(text):
        return " ".join((await sidekick.check_edit(card, edit(text=text))).warnings)

    assert await warnings("It costs $40") == ""
    assert "$44" in await warnings("It costs $44")
    assert "once already" in await warnings("Sent first")
    with pytest.raises(SidekickError, match="at most 1,024 characters, and this has 1,025"):
        await sidekick.decide(card, edit(text="x" * 1009 + " ann@example.org"))
    await sidekick.resume(decisions=[edit(text="x" * 1024)])
    assert pushover.messages == ["Sent first", "x" * 1024]
    assert sidekick.view.turn.steps[2].card.warnings == []


@pytest.mark.parametrize("approved", [0, 2])
async def test_an_approved_action_runs_while_others_still_wait(model, pushover, sidekick, approved):
    model.script(push("0") + push("1") + push("2"))
    await sidekick.run_turn("Tell me")
    cards = [action["id"] for action in sidekick.pending]
    await sidekick.decide(cards.pop(approved), APPROVE)
    await sidekick.wait()
    assert pushover.messages == [str(approved)] and [action["id"] for action in sidekick.pending] == cards
    await sidekick.stop()
    assert [bool(step.withheld) for step in sidekick.view.turn.steps] == [at != approved for at in range(3)]


async def test_a_card_decided_while_another_action_runs_is_acted_on(model, pushover, open_sidekick):
    started, release = threading.Event(), threading.Event()

    @tool
    def slow() -> str:
        """Take a while."""
        started.set()
        release.wait(60)
        return "Finished."

    model.script(push("one") + call("slow") + push("three"))
    sidekick = open_sidekick(tools=[slow])
    await sidekick.run_turn("Go")
    first, second, third = (action["id"] for action in sidekick.pending)
    await sidekick.decide(second, APPROVE)
    await until(started.is_set)
    await sidekick.decide(first, APPROVE)
    release.set()
    await sidekick.wait()
    assert pushover.messages == ["one"] and [action["id"] for action in sidekick.pending] == [third]


async def test_only_an_idempotent_action_is_run_again_after_a_crash(model, open_sidekick, table_tools, monkeypatch):
    ran, tools = table_tools
    for idempotent, outcome in [(False, "unknown"), (True, "done")]:
        model.script(call("clear_table"), say("Done."))
        monkeypatch.setattr(
            "sidekick_tools.ability_for",
            lambda *a, flag=idempotent, **k: replace(ability_for(*a, **k), idempotent=flag),
        )
        sidekick = open_sidekick(tools=tools)
        await sidekick.run_turn("Go")
        (step,), journal = sidekick.view.pending, Journal(sidekick.conversation_id)
        journal.add(Decided(action=step.asked.action, decision="approve"))
        journal.add(StepLaunched(step=step.id))
        await sidekick.resume()
        assert (step.outcome, len(ran)) == (outcome, idempotent)


async def test_missing_keys_are_reported_before_any_approval(model, sidekick):
    model.script(push("one"), say("I could not."))
    history = await sidekick.run_turn("Tell me", "", [])
    assert "approval" not in [entry["role"] for entry in history]
    assert "PUSHOVER_TOKEN" in model.worker_requests[-1].last_result


async def test_the_card_shows_the_shortened_text_and_unconfirmed_amounts(model, pushover, site, sidekick):
    shop = site({"/": "<h1>Kettle</h1><p>This kettle costs $40.</p>"})
    model.script(call("fetch_page", url=shop.url), push("It costs $33. " + "la " * 500), say("Done."))
    await sidekick.run_turn("Tell me", "", [])
    action = sidekick.pending[0]
    assert "$33" in " ".join(action["approval"].warnings)
    await sidekick.resume()
    assert pushover.messages == [action["args"]["text"]] and 1020 < len(pushover.messages[0]) <= 1024


async def test_an_unanswered_push_is_unknown_and_not_retried(model, pushover, sidekick):
    pushover.handle = lambda request: Response("Bad gateway", 502)
    model.script(push("one"), say("It may have gone."))
    history = await sidekick.resume(await sidekick.run_turn("Tell me", "", []))
    assert len(pushover.received) == 1
    assert model.worker_requests[1].last_result.startswith("Outcome unknown")
    assert any(entry["role"] == "notice" and "unknown" in entry["content"] for entry in history)


@pytest.mark.parametrize(("decision", "told"), [(APPROVE, "it is done"), ({"type": "reject"}, "could not do this")])
async def test_human_help(model, sidekick, decision, told):
    model.script(call("request_human_help", instructions="Log in."), say("Done."))
    history = await sidekick.run_turn("Go", "", [])
    assert "Log in." in history[-1]["content"] and sidekick.pending[0]["allowed_decisions"] == ["approve", "reject"]
    await sidekick.resume(history, [decision])
    assert told in model.worker_requests[1].last_result


async def test_browser_calls_wait_behind_a_pause_and_fall_with_it(model, site, sidekick):
    page = site({"/": "Hello"})
    model.script(
        call("request_human_help", instructions="Log in.") + call("browser_navigate", url=page.url), say("No.")
    )
    await sidekick.run_turn("Go", "", [])
    assert len(sidekick.pending) == 1 and len(sidekick.view.turn.steps) == 1
    await sidekick.resume([], [{"type": "reject"}])
    assert "Not run" in model.worker_requests[1].last_result and page.received == []
    assert sidekick.view.turn.steps[1].withheld


async def test_a_call_that_was_never_tried_does_not_count_as_a_failure(model, sidekick):
    asks = [call("request_human_help", instructions=f"Try {n}") + call("browser_snapshot") for n in range(2)]
    model.script(*asks, say("No."))
    await sidekick.run_turn("Go")
    for _ in asks:
        await sidekick.resume(decisions=[{"type": "reject"}])
    assert "Not run" in model.worker_requests[2].last_result and "Change course" not in model.worker_requests[2].text


async def test_typing_during_a_pause_is_refused_and_harms_nothing(model, pushover, sidekick):
    model.script(push("one"), say("Done."))
    history = await sidekick.run_turn("Tell me", "", [])
    with pytest.raises(SidekickError, match="decision"):
        await sidekick.run_turn("Also this", "", history)
    await sidekick.resume(history)
    assert pushover.messages == ["one"]


async def test_stop_drops_a_pending_action(api, model, pushover, sidekick):
    model.script(push("one"), say("Hello."))
    await sidekick.run_turn("Tell me", "", [])
    await sidekick.stop()
    history = await sidekick.run_turn("Never mind", "", [])
    assert history[-1]["status"] == "met" and pushover.messages == []
    assert sidekick.view.tasks[0].steps[0].withheld == "stopped first"


@pytest.mark.parametrize("from_elsewhere", [False, True])
async def test_stop_ends_a_slow_tool_and_the_conversation_goes_on(api, model, open_sidekick, from_elsewhere):
    started, release = threading.Event(), threading.Event()

    @tool
    def slow() -> str:
        """Take for ever."""
        started.set()
        release.wait(120)
        return "finished"

    slow.metadata = {"approval": False}
    sidekick = open_sidekick(tools=[slow])
    model.script(call("slow"), say("Hello."))
    turn = asyncio.ensure_future(sidekick.run_turn("Be slow", "", []))
    await until(started.is_set)
    await (open_sidekick(sidekick.conversation_id) if from_elsewhere else sidekick).stop()
    history = await turn
    assert history[-1] == {"role": "notice", "content": "Stopped."}
    history = await sidekick.run_turn("Next", "", history)
    release.set()
    assert history[-1]["status"] == "met"
    assert "Be slow" in model.worker_requests[-1].user_text and "stopped" in model.worker_requests[-1].last_result


@pytest.mark.parametrize("during", ["a call", "the answer", "the check"])
async def test_typing_during_a_run_steers_it(api, model, sidekick, during):
    hold = threading.Event()
    first = call("list_files") if during == "a call" else say("Red.")
    first.hold = None if during == "the check" else hold
    passing = model.judge
    model.judge = lambda request: hold.wait(60) and passing(request)
    model.script(first, say("Blue."))
    await sidekick.send("A colour?")
    await until(lambda: model.judge_requests if during == "the check" else model.worker_requests)
    await sidekick.send("Make it blue")
    hold.set()
    await sidekick.wait()
    assert "Make it blue" in model.worker_requests[1].user_text
    between = {
        "a call": ["Make it blue"],
        "the answer": ["Make it blue", "Red."],
        "the check": ["Red.", "Make it blue"],
    }
    assert [entry["content"] for entry in sidekick.history[:-1]] == ["A colour?", *between[during], "Blue."]


@pytest.fixture
def table_tools():
    ran = []

    @tool
    def clear_table() -> str:
        """Clear it."""
        ran.append("clear")
        return "Cleared."

    @tool
    def add_row() -> str:
        """Add one."""
        ran.append("add")
        return "Added."

    add_row.metadata = {"approval": False}
    return ran, [clear_table, add_row]


async def test_nothing_overtakes_an_action_that_waits(model, open_sidekick, table_tools):
    ran, tools = table_tools
    model.script(call("clear_table") + call("add_row"), say("Done."))
    sidekick = open_sidekick(tools=tools)
    await sidekick.resume(await sidekick.run_turn("Go", "", []))
    assert ran == ["clear", "add"]


async def test_approving_a_tool_that_is_gone_fails_its_step(model, open_sidekick, table_tools):
    model.script(call("clear_table"), say("I could not."))
    first = open_sidekick(tools=table_tools[1])
    await first.run_turn("Go", "", [])
    await open_sidekick(first.conversation_id).resume()
    assert (
        first.view.turn.steps[0].outcome == "failed" and "no longer available" in model.worker_requests[1].last_result
    )


async def test_a_request_stopped_before_the_model_heard_it_is_marked_as_stopped(model, sidekick):
    await sidekick.setup()
    await sidekick._setting_up.acquire()  # holds the run before its first call
    await sidekick.send("Erase my notes")
    await sidekick.stop()
    sidekick._setting_up.release()
    await sidekick.run_turn("What is 2+2?", "", [])
    heard = model.worker_requests[0].user_text
    assert heard.index("Erase") < heard.index("stopped unfinished") < heard.index("2+2")


async def test_a_decline_holds_through_a_stop(model, sidekick, pushover):
    first = call("send_push_notification", text="One")
    model.script(first + call("send_push_notification", text="Two"), first, say("Left."))
    await sidekick.run_turn("Push twice")
    await sidekick.decide(sidekick.pending[0]["id"], {"type": "reject", "message": "Too early"})
    await sidekick.stop()
    await sidekick.resume()
    assert "Too early" in model.worker_requests[1].results[0]
    assert not sidekick.paused and pushover.messages == []


async def test_a_steer_holds_back_an_action_that_has_not_begun(model, sidekick, sandbox_dir):
    writing = call("write_file", path="notes.md", content="New")
    writing.hold = threading.Event()
    model.script(writing, say("Left alone."))
    await sidekick.send("Write some notes")
    await until(lambda: model.worker_requests)
    await sidekick.send("No, leave that file")
    writing.hold.set()
    await sidekick.wait()
    assert not (sandbox_dir / "notes.md").exists()
    assert "leave that file" in model.worker_requests[1].user_text


async def test_it_is_paused_until_the_last_card_is_decided(model, pushover, sidekick):
    model.script(push("one") + push("two") + push("three"), say("Done."))
    await sidekick.run_turn("Tell me")
    while sidekick.paused:
        await sidekick.decide(sidekick.pending[0]["id"], APPROVE)
    await sidekick.wait()
    assert pushover.messages == ["one", "two", "three"]
