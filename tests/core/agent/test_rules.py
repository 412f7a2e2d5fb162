import time

import pytest
from langchain_core.tools import tool

from sidekick_core.conversation import events as e
from sidekick_core.conversation.approvals.decisions import record_decisions
from sidekick_core.conversation.approvals.rules import allowance, list_rules, make_rule, revoke_rule, rule_for
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.listing import erase_conversation
from sidekick_core.errands.runs import add_run
from sidekick_core.errands.store import Errand, delete_errand, save_errand
from tests.core.agent.test_approvals import APPROVE, edit, push
from tests.support.model import call, say

TASK, ALWAYS = (APPROVE | {"remember": scope} for scope in ("task", "always"))
CARD = "4111 1111 1111 1111"


async def test_a_rule_for_a_task_covers_its_other_cards_and_ends_with_it(model, pushover, sidekick):
    model.script(push("one") + push("two"), push("three"), say("Done."), push("four"))
    await sidekick.run_turn("Tell me")
    await sidekick.decide(sidekick.pending[0]["id"], TASK)
    await sidekick.wait()
    assert pushover.messages == ["one", "two", "three"]
    rule = "Allow notifications to your phone for this task"
    assert [step.decided.rule for step in sidekick.view.task.steps] == ["", rule, rule]
    await sidekick.run_turn("Again", "Sent")
    assert sidekick.paused and list_rules() == []


async def test_a_lasting_rule_holds_elsewhere_but_not_for_a_card_number_or_once_revoked(model, pushover, open_sidekick):
    model.script(push("one"), say("Done."), push("two"), push("Pay with [card_1]"), push("three"))
    first, second = open_sidekick(), open_sidekick()
    await first.resume(await first.run_turn("Tell me"), [edit(text="One") | {"remember": "always"}])
    await second.run_turn(f"My card is {CARD}")
    assert pushover.messages == ["One", "two"] and second.pending[0]["approval"].allows is None
    (rule,) = list_rules()
    assert str(rule) == "Always allow notifications to your phone"
    revoke_rule(rule.id)
    history = await second.resume(decisions=[ALWAYS])
    assert "only this once" in history[0]["content"] and list_rules() == []
    assert second.pending[0]["args"] == {"text": "three"}


async def test_an_edited_mail_makes_a_rule_for_the_recipients_that_it_went_to(mail, model, sidekick):
    def send(body, **recipients):
        return call("send_mail", subject="Keys", body=body, **recipients)

    ann, bob = "ann@example.org", "bob@example.org"
    model.script(send("One", to=[bob]), send("Two", to=[ann.title()]), send("Three", to=[ann], bcc=[bob]))
    await sidekick.run_turn("Write about the keys")
    await sidekick.resume(decisions=[edit("send_mail", to=[ann]) | {"remember": "task"}])
    assert [step.outcome for step in sidekick.view.turn.steps] == ["done", "done", None]
    assert [str(rule) for rule in list_rules()] == [f"Allow mail to {ann} for this task"]
    assert f"Bcc: {bob}" in sidekick.pending[0]["description"]


@tool
def add_note(text: str) -> str:
    """Add one."""
    return "Added."


@tool
def read_notes() -> str:
    """Read them."""
    return "None."


add_note.metadata, read_notes.metadata = {"approval": True}, {"approval": True, "readOnlyHint": True}


async def test_a_tools_rule_covers_that_tool_only_and_waits_its_turn(model, open_sidekick):
    model.script(call("read_notes"), call("add_note", text="a") + call("read_notes"))
    sidekick = open_sidekick(tools=[add_note, read_notes])
    await sidekick.resume(await sidekick.run_turn("Go"), [ALWAYS])
    read, added, read_again = sidekick.view.turn.steps
    assert read.outcome == "done" and read.effects == []
    assert added.waiting and read_again.decided.rule == "Always allow using “read notes”" and not read_again.launched

    revoke_rule(list_rules()[0].id)
    await sidekick.resume()
    assert added.outcome == "done" and [action["name"] for action in sidekick.pending] == ["read_notes"]


def task(conversation=None):
    journal = Journal(conversation)
    journal.add(e.TaskStarted(request="Go"))
    return journal


def ask(journal, kind, action, target, args=(), **card):
    """Put a card, and give what a rule would have to allow."""
    step = f"step-{journal.view.cursor}"
    journal.add(e.StepStarted(step=step, tool="some_tool", args=dict(args), wording="Doing it"))
    effect = e.Effect(kind=kind, action=action, target=target)
    card = journal.vault.mask(
        e.Approval(
            kind="app" if (kind, action) == ("web", "change") else "browser",
            title="Do it?",
            site=target,
            effect=effect,
            **card,
        )
    )
    card.allows = allowance(journal, journal.view.steps[step], card)
    journal.add(e.ApprovalAsked(step=step, action=step, approval=card))
    return card.allows


def test_a_sites_rule_covers_only_unnamed_changes_there():
    journal = task()
    assert make_rule(journal, ask(journal, "web", "change", "shop.example"), always=True)
    assert rule_for(journal, ask(journal, "web", "change", "shop.example"))
    for site in ("www.shop.example", "shop.example:8443", "shop.example.org"):
        assert not rule_for(journal, ask(journal, "web", "change", site))
    for action in ("pay", "send", "delete", "submit", ""):
        assert ask(journal, "web", action, "shop.example") is None
    assert ask(journal, "web", "change", "shop.example", {"text": CARD}) is None


def test_a_mail_rule_goes_by_addresses_and_not_by_their_placeholders():
    first, second = task(), task()
    make_rule(first, ask(first, "mail", "send", "ann@example.org"), always=True)
    other = ask(second, "mail", "send", "eve@example.org")
    assert other.target == "[email_1]" and not rule_for(second, other)
    second.vault.mask("Ann@Example.org")
    assert str(rule_for(second, ask(second, "mail", "send", "ann@example.org"))).endswith("mail to ann@example.org")
    assert not rule_for(second, ask(second, "mail", "send", "ann@example.org, eve@example.org"))


@pytest.mark.parametrize("kind", ["memory", "schedule", "file", "calendar"])
def test_other_effects_always_ask(kind):
    assert ask(task(), kind, "change", "something") is None


def test_a_rule_made_in_an_errands_run_belongs_to_that_errand():
    def run(errand):
        journal = task()
        add_run(errand, journal.conversation, time.time())
        return journal

    def is_allowed(journal):
        return bool(rule_for(journal, ask(journal, "push", "send", "")))

    watch, other = save_errand(Errand("Watch the fare")), save_errand(Errand("Watch the rent"))
    first = run(watch)
    for _ in range(2):
        make_rule(first, ask(first, "push", "send", ""), always=True)
    erase_conversation(first.conversation)
    (rule,) = list_rules()
    assert str(rule) == "Always allow notifications to your phone for the errand “Watch the fare”"
    later = run(watch)
    assert [is_allowed(each) for each in (later, run(other), task())] == [True, False, False]
    assert not is_allowed(task(later.conversation))

    waiting = run(other)
    ask(waiting, "push", "send", "")
    delete_errand(other.id)
    record_decisions(waiting, [e.Decided(action="step-1", decision="approve", remember="always")])
    delete_errand(watch.id)
    assert list_rules() == []
