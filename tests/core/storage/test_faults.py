"""Only committed state is seen, and a disk that fails is named and loses nothing."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from sidekick_core.conversation import events as e
from sidekick_core.conversation.export import as_markdown
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.listing import list_conversations, rename_conversation
from sidekick_core.errors import SidekickError
from sidekick_core.storage.database import Database
from tests.support.model import call, say

CARD = "4111 1111 1111 1111"


@pytest.mark.parametrize("commits", [True, False])
def test_another_thread_sees_only_what_is_committed_and_erases_no_card(commits):
    journal = Journal()
    task = journal.vault.mask(e.TaskStarted(request=f"Pay with {CARD}"))
    with ThreadPoolExecutor() as threads:
        try:
            with journal.locked():
                journal.add(task)
                wait([seen := threads.submit(lambda: journal.view.cursor)], 0.05)
                if not commits:
                    raise SidekickError("Refused.")
        except SidekickError:
            pass
        assert seen.result() == journal.view.cursor == commits
    assert journal.vault.reveal(task.request) == f"Pay with {CARD}"


def test_a_placeholder_that_was_rolled_back_is_issued_again():
    journal = Journal()
    with pytest.raises(ZeroDivisionError), journal.locked():
        journal.add(e.TaskStarted(request="Write to ann@example.org"))
        raise ZeroDivisionError
    journal.add(e.TaskStarted(request="Write to ann@example.org"))
    assert [tuple(row) for row in journal.database.query("SELECT placeholder, value FROM placeholders")] == [
        ("[email_1]", "ann@example.org")
    ]


@pytest.fixture
def disk_is_full(monkeypatch):
    """While it is set, the journal's commits fail as they do on a full disk."""
    full, connect = threading.Event(), sqlite3.connect

    class Connection(sqlite3.Connection):
        saved = 0

        def __enter__(self):
            self.saved = self.total_changes
            return self

        def __exit__(self, *raised):
            if full.is_set() and not raised[0] and self.total_changes > self.saved:
                self.rollback()
                error = sqlite3.OperationalError("database or disk is full")
                error.sqlite_errorcode = sqlite3.SQLITE_FULL
                raise error
            return super().__exit__(*raised)

    monkeypatch.setattr(sqlite3, "connect", lambda *args, **options: connect(*args, **options, factory=Connection))
    return full


@pytest.mark.slow
async def test_a_full_disk_is_named_and_nothing_is_done_unrecorded(disk_is_full, model, sidekick, pushover):
    disk_is_full.set()
    with pytest.raises(SidekickError, match="is full"):
        await sidekick.run_turn("Tell me")
    assert (sidekick.status, model.requests) == ("new", [])

    disk_is_full.clear()
    model.script(call("send_push_notification", text="Hi"), lambda _: disk_is_full.set() or say("Sent."), say("Sent."))
    await sidekick.run_turn("Tell me")
    disk_is_full.set()
    with pytest.raises(SidekickError, match="is full"):
        await sidekick.resume()
    assert (sidekick.status, pushover.messages) == ("paused", [])

    disk_is_full.clear()
    await sidekick.resume()
    assert sidekick.status == "failed"
    assert "is full" in sidekick.view.turn.failure
    disk_is_full.clear()
    await sidekick.resume()
    assert (sidekick.status, pushover.messages) == ("met", ["Hi"])


def test_sqlites_own_refusal_for_space_is_a_sentence(tmp_path):
    database = Database(tmp_path)
    database.query("PRAGMA max_page_count = 1")
    with pytest.raises(SidekickError, match=r"is full.*Free some space"):
        database.query("INSERT INTO facts (text) VALUES (?)", ["x" * 100_000])


@pytest.mark.slow
async def test_half_a_surrogate_pair_breaks_nothing(model, sidekick, pushover, serper):
    half = "a\ud83d b"
    serper.results = [{"title": half, "link": "https://example.org/", "snippet": half}]
    model.script(
        call("web_search", query=half, **{half: 1}) + call("write_file", path=f"{half}.md", content=half),
        call("send_push_notification", text=half),
        call("send_push_notification", text=half + "!"),
        say(half),
    )
    await sidekick.run_turn(half, half, background=half)
    await sidekick.resume(decisions=[{"type": "reject", "message": half}])
    await sidekick.resume()
    rename_conversation(sidekick.conversation_id, half)
    assert pushover.messages == ["a? b!"]
    assert [step.outcome for step in sidekick.view.task.steps if step.tool != "write_file"] == [
        "done",
        "declined",
        "done",
    ]
    assert sidekick.view.turn.verdict
    assert [found.title for found in list_conversations(half)] == ["a? b"]
    assert as_markdown(sidekick.conversation_id).encode()
