import gc
import time
import weakref

import pytest

from sidekick_core.conversation import events as e
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.listing import list_conversations, rename_conversation
from sidekick_core.storage import database, upkeep
from sidekick_core.storage.database import Database
from tests.core.storage.test_storage import make

PICTURE = "data:image/jpeg;base64,AAAA"


def asked(name, days_ago, ended=True):
    journal, card = Journal(name), e.Approval(kind="browser", title="Buy?", image=PICTURE)
    journal.add(e.TaskStarted(request="Buy it"))
    journal.add(e.StepStarted(step="1", tool="browser_click", args={}, wording="Buying"))
    journal.add(e.ApprovalAsked(step="1", action="a", approval=card, at=time.time() - days_ago * 86400))
    if ended:
        journal.add(e.StepFinished(step="1", outcome="declined", result=""))
        journal.add(e.Stopped())


@pytest.mark.slow
async def test_after_a_run_only_old_screenshots_on_answered_cards_are_gone(sidekick):
    for name, days_ago in (("old", 91), ("recent", 89), ("waiting", 91), ("from-format-2", 91)):
        asked(name, days_ago, ended=name != "waiting")
    database.database().query("DELETE FROM screenshots WHERE conversation = 'from-format-2'")
    await sidekick.run_turn("Hello")
    cards = {
        name: Journal(name).view.steps["1"].asked.approval for name in ("old", "recent", "waiting", "from-format-2")
    }
    assert [name for name, card in cards.items() if card.image != PICTURE] == ["old"]
    assert cards["old"].title == "Buy?"


def test_a_long_log_keeps_its_newest_lines_and_an_earlier_release_keeps_all(tmp_path, monkeypatch):
    monkeypatch.setattr(upkeep, "MAX_LOG_BYTES", 100)
    home, lines = make(tmp_path / "old", "PRAGMA user_version = 1").parent, "".join(f"line {n}\n" for n in range(99))

    def log():
        (home / "logs").mkdir()
        (home / "logs" / "sidekick.log").write_bytes(lines.encode())

    log()
    opened = Database(home)
    log()
    upkeep.tidy(opened)
    assert (home / "logs" / "sidekick.log").read_text() == lines[-48:]
    assert (home / "logs-earlier" / "sidekick.log").read_text() == lines
    assert upkeep.space_used(home)["Logs"] == len(lines) + 48


def test_only_a_vault_with_a_card_outlives_its_conversation():
    plain, paying = Journal("plain"), Journal("paying")
    plain.add(e.TaskStarted(request="Write to ann@example.org"))
    paying.add(e.TaskStarted(request="Pay with 4111 1111 1111 1111"))
    vault = weakref.ref(plain.vault)
    del plain, paying
    gc.collect()
    assert vault() is None
    assert Journal("plain").vault.reveal("[email_1]") == "ann@example.org"
    assert Journal("paying").vault.reveal("[card_1]") == "4111 1111 1111 1111"


def test_a_large_database_is_not_read_whole_at_each_start(tmp_path, monkeypatch):
    opened = Database(tmp_path)
    (page,) = opened.query("SELECT rootpage FROM sqlite_master WHERE name = 'facts'")[0]
    opened.close()
    with opened.path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    with pytest.raises(ValueError, match="damaged"):
        Database(tmp_path)
    monkeypatch.setattr(database, "CHECKED_AT_START", 0)
    large = Database(tmp_path)
    with pytest.raises(ValueError, match="damaged"):
        large.query("SELECT * FROM facts")


def test_search_finds_a_new_title_in_any_case_and_the_criteria():
    for name in ("bank", "other"):
        Journal(name).add(e.TaskStarted(request="Pay", criteria="A receipt from Éa" if name == "bank" else ""))
    rename_conversation("bank", "Überweisung an Ann@Example.org")
    for words in ("überweisung", "ÜBERWEISUNG", "üb", "U\u0308berweisung", "ann@example.org", "ann@", "receipt", "éa"):
        assert [found.id for found in list_conversations(words)] == ["bank"], words
