"""What the user said or was told stays, and the plan and the record say what happened."""

import re
import threading

import pytest

from sidekick_core.conversation.export import as_markdown
from sidekick_core.conversation.view import DEFAULT_CRITERIA
from tests.support.model import call, pass_everything, point, say, verdict
from tests.support.waiting import until


def plan(*statuses):
    items = ("Let Ann know", "Write the notification's price to a file", "Wrap up")
    return call("write_todos", todos=[{"content": c, "status": s} for c, s in zip(items, statuses, strict=False)])


PUSH = call("send_push_notification", text="The price is in a file")
WRITE = call("write_file", path="price.txt", content="Low")


@pytest.mark.parametrize("first", ["Names a city\nIs short", ""])
async def test_a_steers_criteria_are_added_and_the_answer_that_it_overtook_stays(model, sidekick, first):
    hold = threading.Event()
    model.script(say("Lyon is a fine city to visit. " * 5, hold=hold), say("Lyon est belle."))
    await sidekick.send("Somewhere to go", first)
    await until(lambda: sidekick.draft)
    await sidekick.send("In French", f"{first}\nIs in French")
    hold.set()
    await sidekick.wait()
    assert sidekick.view.task.criteria == f"{first or DEFAULT_CRITERIA}\nIs in French"
    assert [said.text[:9] for said in sidekick.view.turn.asides] == ["Lyon is a", "In French"]
    assert [each["content"][:8] for each in sidekick.history if each["role"] == "assistant"] == ["Lyon is ", "Lyon est"]


async def test_what_had_streamed_in_stays_after_a_stop(model, sidekick):
    hold = threading.Event()
    model.script(say("Lyon is a fine city to visit. " * 5, hold=hold), say("Nice."))
    await sidekick.send("Somewhere to go")
    await until(lambda: sidekick.draft)
    await sidekick.stop()
    hold.set()
    await sidekick.carry_on()
    await sidekick.wait()
    assert [each["content"][:4] for each in sidekick.history if each["role"] == "assistant"] == ["Lyon", "Nice"]
    assert "until you stopped it (not checked)\n\nLyon" in as_markdown(sidekick.conversation_id)
    assert sidekick.status == "met"


async def test_an_answer_stays_when_a_message_comes_while_it_is_checked(model, sidekick):
    hold = threading.Event()
    model.script(say("Lyon."), say("Nice."))
    model.judge = lambda request: hold.wait(60) and pass_everything(request)
    await sidekick.send("Somewhere to go")
    await until(lambda: model.judge_requests)
    await sidekick.send("By the sea")
    hold.set()
    await sidekick.wait()
    assert [said.text for said in sidekick.view.turn.asides] == ["Lyon.", "By the sea"]
    assert [each["content"] for each in sidekick.history[1:-1]] == ["Lyon.", "By the sea", "Nice."]
    assert re.search("Lyon.*By the sea.*Nice", as_markdown(sidekick.conversation_id), re.DOTALL)


async def test_a_stopped_task_is_carried_on_with_a_message_and_keeps_its_criteria(model, pushover, sidekick):
    model.script(PUSH, say("Lyon est belle."))
    await sidekick.run_turn("Somewhere to go", "Names a city")
    await sidekick.stop()
    await sidekick.run_turn("Continue, but in French", "Is in French", same_task=True)
    assert [task.criteria for task in sidekick.view.tasks] == ["Names a city\nIs in French"]
    assert "Leave it" not in model.worker_requests[-1].user_text
    assert (sidekick.status, pushover.messages) == ("met", [])


@pytest.mark.parametrize(
    ("replies", "ticked"),
    [
        ([plan("in_progress", "pending") + PUSH, plan("completed", "completed") + WRITE], [False, True]),
        ([plan("in_progress", "pending"), PUSH, WRITE], [False, True]),
        ([plan("pending", "in_progress") + WRITE, plan("completed", "completed") + PUSH], [True, False]),
        # The plan was not kept up, so the push may be any item but one that the worker has since left open.
        ([plan("in_progress", "pending", "pending") + WRITE, PUSH], [False] * 3),
        ([plan("in_progress", "pending") + WRITE, PUSH, plan("completed", "pending")], [True, False]),
    ],
)
async def test_the_item_under_which_an_action_was_declined_is_not_ticked(model, pushover, sidekick, replies, ticked):
    model.script(*replies, say("It is written."))
    await sidekick.run_turn("Note the price")
    await sidekick.resume(decisions=[{"type": "reject"}])
    assert sidekick.status == "met"
    assert [todo["status"] == "completed" for todo in sidekick.todos] == ticked


@pytest.mark.parametrize(("reason", "undone"), [("Say it is low", 0), ("", 1)])
async def test_an_action_that_was_replaced_is_not_left_undone(model, pushover, sidekick, reason, undone):
    model.script(PUSH, call("send_push_notification", text="It is low"), say("Sent."))
    await sidekick.run_turn("Tell me the price")
    await sidekick.resume(decisions=[{"type": "reject", "message": reason}])
    await sidekick.resume()
    assert len(sidekick.view.turn.verdict.undone) == undone


async def test_the_export_has_the_reason_for_a_decline_and_none_of_the_advice_to_the_model(model, pushover, sidekick):
    model.script(PUSH, say("Not sent."))
    model.judge = lambda _: verdict(point("It is sent", met=False, evidence=[("step:1", "Do not retry it unchanged")]))
    await sidekick.run_turn("Tell me the price", "It is sent")
    await sidekick.resume(decisions=[{"type": "reject", "message": "I am asleep"}])
    exported = as_markdown(sidekick.conversation_id)
    assert "You said: “I am asleep”" in exported and "Do not retry" not in exported


@pytest.mark.parametrize("reply", [say("No.", refusal=True), say(""), say("Half", too_long=True)])
async def test_a_missing_answer_can_be_retried(model, sidekick, reply):
    model.worker = lambda _: reply
    await sidekick.run_turn("Somewhere to go", "Names a city")
    assert sidekick.status == "not_met" and sidekick.view.turn.lacks_answer
    model.worker = lambda _: say("Lyon.")
    await sidekick.carry_on()
    await sidekick.wait()
    assert (sidekick.status, len(sidekick.view.tasks)) == ("met", 1)
