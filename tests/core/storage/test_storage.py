import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from sidekick_core.errors import SidekickError
from sidekick_core.storage import database
from sidekick_core.storage.database import Database, migrations
from tests.support.model import call, say


def make(home, statement):
    home.mkdir()
    with closing(sqlite3.connect(home / "sidekick.db")) as connection:
        connection.executescript(f"{migrations()[0]}; {statement}")
    return home / "sidekick.db"


def test_an_older_database_is_brought_up_to_date(tmp_path):
    make(tmp_path / "old", "INSERT INTO conversations VALUES ('a', 'Kept', 'met', 0); PRAGMA user_version = 1")
    opened = Database(tmp_path / "old")
    assert opened.query("PRAGMA user_version")[0][0] == len(migrations()) > 1
    assert opened.query("SELECT title FROM conversations")[0][0] == "Kept"


def test_a_migration_that_fails_changes_nothing(tmp_path, monkeypatch):
    path = make(tmp_path / "old", "PRAGMA user_version = 1")
    monkeypatch.setattr(database, "migrations", lambda: ["", "CREATE TABLE half (x); NOT SQL"])
    with pytest.raises(sqlite3.Error):
        Database(path.parent)
    assert database.stored_version(path) == 1


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda data: data[:60] + (999).to_bytes(4) + data[64:], "newer Sidekick"),
        (lambda data: b"Dear diary" * 500, "damaged"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data[:8192] + b"\xff" * 8192 + data[16384:], "damaged"),
    ],
    ids=["newer", "not a database", "cut short", "overwritten"],
)
def test_a_newer_or_damaged_database_is_refused_and_untouched(tmp_path, harm, message):
    path = make(tmp_path / "old", "PRAGMA user_version = 1")
    path.write_bytes(before := harm(path.read_bytes()))
    with pytest.raises(SidekickError, match=message):
        Database(path.parent)
    assert path.read_bytes() == before


async def test_only_the_latest_checkpoint_is_kept(model, sidekick):
    model.script(*[call("list_files")] * 5, say("Done."))
    await sidekick.run_turn("Go", "", [])
    assert database.database().query("SELECT count(*) FROM checkpoints")[0][0] == 1


def test_threads_that_start_together_share_one_database():
    with ThreadPoolExecutor(8) as pool:
        opened = list(pool.map(lambda _: database.database(), range(8)))
    assert len(set(map(id, opened))) == 1
