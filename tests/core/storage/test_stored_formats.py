"""A home in each released format, as write_home.py left it, opens whole and carries on."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sidekick_core.agent.middleware.context import Context
from sidekick_core.agent.middleware.stack import Stack
from sidekick_core.conversation.export import as_markdown
from sidekick_core.conversation.listing import list_conversations
from sidekick_core.errands.store import list_errands
from sidekick_core.memory.facts import list_facts
from sidekick_core.settings import Settings
from tests.support.model import call, say

HOMES = sorted(Path(__file__).with_name("homes").glob("format_*.sql"))


@pytest.fixture(params=HOMES, ids=lambda script: script.stem)
def old_home(request, sandbox_dir):
    with closing(sqlite3.connect(Settings.current().home / "sidekick.db")) as database:
        database.executescript(request.param.read_text(encoding="utf-8"))
    (sandbox_dir / "note.md").write_text("Pick the quinces")


def test_everything_is_there(old_home):
    assert [(each.id, each.status) for each in list_conversations()] == [("waiting", "paused"), ("finished", "met")]
    for words in ("überfluss", "october", "month", "bob@example.org"):
        assert [each.id for each in list_conversations(words)] == ["finished"], words
    assert "Quinces ripen in October." in as_markdown("finished")
    assert list(list_facts().values()) == ["My garden faces south"]
    assert [(errand.request, bool(errand.next_run)) for errand in list_errands()] == [("Check the frost warning", True)]


@pytest.mark.slow
async def test_a_pending_approval_is_carried_out_once(old_home, model, pushover, open_sidekick):
    waiting = open_sidekick("waiting")
    assert [action["args"] for action in waiting.pending] == [{"text": "Ask ann@example.org for a ladder"}]
    model.script(say("The note is written and the reminder is sent."), say("In October."))
    await waiting.resume()
    assert (waiting.status, pushover.messages) == ("met", ["Ask ann@example.org for a ladder"])
    assert [name for name, *_ in model.worker_requests[0].exchanges] == ["write_file", "send_push_notification"]

    finished = open_sidekick("finished")
    await finished.run_turn("When was that?")
    assert finished.status == "met"
    assert "Quinces ripen in October." in model.worker_requests[1].text


async def test_a_run_that_ended_at_a_node_that_is_gone_carries_on(model, open_sidekick, monkeypatch):
    async def fail_after_a_step(self, state, runtime):
        assert state["messages"][-1].type != "tool"

    model.script(call("write_file", path="note.md", content="Quinces"), say("The note is written."))
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(Stack, "name", "Earlier")
        earlier_release.setattr(Context, "abefore_model", fail_after_a_step)
        before = open_sidekick()
        await before.run_turn("Write a note")
    assert before.status == "failed"

    after = open_sidekick(before.conversation_id)
    await after.resume()
    assert (after.status, after.view.turn.reply.text) == ("met", "The note is written.")
    assert [step.tool for step in after.view.task.steps] == ["write_file"]
