import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from filelock import FileLock

from sidekick_app.cli.backup import backup, restore
from sidekick_core.conversation import events as e
from sidekick_core.conversation.approvals.cards import Allowance
from sidekick_core.conversation.approvals.rules import confirm_rule, list_rules, make_rule, rule_for
from sidekick_core.conversation.journal import Journal, run_lock
from sidekick_core.conversation.listing import erase_conversation, list_conversations
from sidekick_core.errands.store import Errand, list_errands, save_errand
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings
from sidekick_core.storage.backup import write_backup
from sidekick_core.storage.database import database
from tests.support import ROOT
from tests.support.model import call, say

SAVED = Path("saved.zip")


def talk(name, request):
    journal = Journal(name)
    journal.add(e.TaskStarted(request=request))
    journal.add(e.Stopped())
    return journal


def found(words=""):
    return sorted(conversation.id for conversation in list_conversations(words))


def test_a_restore_reaches_open_conversations_and_can_be_undone():
    home, kept = Settings.current().home, talk("kept", "Write to ann@example.org")
    talk("deleted", "Find quinces")
    (home / "mcp.json").write_text("{}")
    backup(SAVED)
    erase_conversation("deleted")
    talk("later", "Find pears")
    kept.add(e.TaskStarted(request="And to bob@example.org"))
    (home / "mcp.json").write_text("changed")

    restore(SAVED)
    assert (found(), found("quinces"), found("pears")) == (["deleted", "kept"], ["deleted"], [])
    assert [kept.vault.reveal(task.started.request) for task in kept.view.tasks] == ["Write to ann@example.org"]
    assert (home / "mcp.json").read_text() == "{}"

    restore(*(home / "backups").iterdir())
    assert (found(), len(kept.view.tasks), (home / "mcp.json").read_text()) == (["kept", "later"], 2, "changed")


@pytest.mark.slow
async def test_an_approval_waits_on_a_new_machine_but_is_not_offered_twice(model, pushover, open_sidekick, monkeypatch):
    here = open_sidekick("errand")
    model.script(call("send_push_notification", text="Hi"), *[say("Sent.")] * 3)
    await here.run_turn("Tell me")
    backup(SAVED)
    await here.resume()
    restore(SAVED)
    assert (here.status, here.view.task.steps[0].outcome) == ("stopped", "unknown")
    await here.resume()
    assert pushover.messages == ["Hi"]

    monkeypatch.setenv("SIDEKICK_HOME", "new machine")
    restore(SAVED)
    there = open_sidekick("errand")
    assert there.paused
    await there.resume()
    assert (there.status, pushover.messages) == ("met", ["Hi", "Hi"])


def test_restored_errands_and_rules_wait_for_the_user():
    for schedule in ("every day at 07:00", "2099-01-01 07:00", ""):
        save_errand(Errand("Order bread", schedule=schedule))
    journal, pushes = talk("kept", "Hello"), Allowance(kind="push", target="", words="notifications")
    make_rule(journal, pushes, always=True)
    database().query("INSERT INTO notices VALUES ('paused', 'An errand is paused', 0, 0, NULL)")
    backup(SAVED)
    restore(SAVED)
    assert [row["due"] for row in database().query("SELECT due FROM notices")] == [None]
    assert [bool(errand.paused) for errand in list_errands()] == [True, True, False]
    assert rule_for(journal, pushes) is None
    confirm_rule(list_rules()[0].id)
    assert rule_for(journal, pushes)


def test_a_damaged_database_is_set_aside(monkeypatch):
    talk("kept", "Hello")
    backup(SAVED)
    monkeypatch.setenv("SIDEKICK_HOME", "broken")
    (Settings.current().home / "sidekick.db").write_text("Dear diary" * 500)
    with pytest.raises(SidekickError, match="damaged"):
        backup(Path("other.zip"))
    restore(SAVED)
    assert found() == ["kept"]
    assert [path.read_text() for path in Path("broken").glob("backups/damaged*/sidekick.db")] == ["Dear diary" * 500]


def test_refusals_change_nothing():
    talk("first", "Hello")
    backup(SAVED)
    Journal("busy").add(e.TaskStarted(request="Work"))
    with run_lock(database(), "busy"), pytest.raises(SidekickError, match="A task is running"):
        restore(SAVED)
    with pytest.raises(SidekickError, match="already exists"):
        backup(SAVED)
    Path("cut.zip").write_bytes(SAVED.read_bytes()[:-100])
    with zipfile.ZipFile(SAVED) as archive:
        data = archive.read("sidekick.db")
    newer = data[:60] + (999).to_bytes(4) + data[64:]
    for name, member, content in (("photos", "a.jpg", b""), ("newer", "sidekick.db", newer)):
        with zipfile.ZipFile(f"{name}.zip", "w") as archive:
            archive.writestr(member, content)
    for name, cause in (("cut", "damaged"), ("photos", "not a backup"), ("newer", "newer"), ("none", "no backup file")):
        with pytest.raises(SidekickError, match=cause):
            restore(Path(f"{name}.zip"))
    assert found() == ["busy", "first"]


def test_undo_goes_back_one_change_after_a_restore(sandbox):
    talk("kept", "Write")
    for text in (b"one", b"two"):
        sandbox.write("a.txt", text)
    backup(SAVED)
    for text in (b"three", b"four"):
        sandbox.write("a.txt", text)
    restore(SAVED)
    sandbox.undo("a.txt")
    assert sandbox.read("a.txt") == b"three"


def test_a_backup_removes_what_a_killed_one_left_but_not_a_running_ones(tmp_path):
    talk("one", "Hello")
    killed = "import os, zipfile; zipfile.ZipFile.write = lambda *_: os._exit(9); from sidekick_app.cli import main; "
    subprocess.run(
        [sys.executable, "-c", killed + "main(['backup', 'a.zip'])"], env=os.environ | {"PYTHONPATH": str(ROOT)}
    )
    (left,) = tmp_path.glob(".unfinished*")
    with FileLock(next(left.glob("*.lock"))):
        write_backup(database().home, tmp_path / "b.zip")
        assert left.exists()
        killed_again = shutil.copytree(left, tmp_path / ".unfinished-again")
        write_backup(database().home, tmp_path / "c.zip")
    assert not killed_again.exists()
