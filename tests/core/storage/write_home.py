"""Writes the home that test_stored_formats.py opens, as homes/format_N.sql, with the Sidekick on the import path.

Run `uv run python -m tests.core.storage.write_home` for each new format, and never change an earlier one's file.
"""

import asyncio
import os
import sqlite3
import tempfile
from contextlib import chdir, closing
from pathlib import Path

from sidekick import Sidekick
from sidekick_core.conversation.listing import rename_conversation
from sidekick_core.errands.store import Errand, save_errand
from sidekick_core.memory.facts import save_fact
from tests.support.model import ModelServer, call, say
from tests.support.services import Pushover

HOMES = Path(__file__).absolute().with_name("homes")


async def use_sidekick(model):
    finished, waiting = Sidekick("finished"), Sidekick("waiting")
    model.script(
        say("Quinces ripen in October."),
        call("write_file", path="note.md", content="Pick the quinces"),
        call("send_push_notification", text="Ask [email_1] for a ladder"),
    )
    await finished.run_turn("When do quinces ripen?", "Names a month for bob@example.org")
    await waiting.run_turn("Write a note, and remind me to ask ann@example.org for a ladder", "A reminder is sent")
    assert (finished.status, waiting.status) == ("met", "paused")
    rename_conversation("finished", "Überfluss")
    save_fact("My garden faces south")
    save_errand(Errand("Check the frost warning", schedule="every day at 07:00"))
    finished.cleanup()
    waiting.cleanup()


def statements(database):
    """Unlike `iterdump`, this leaves a search index to rebuild its own tables."""
    made = database.execute("SELECT name, type, sql FROM sqlite_master WHERE sql NOT NULL ORDER BY type = 'trigger'")
    for name, kind, sql in made.fetchall():
        if name.startswith(("sqlite_", "conversation_text_")):
            continue
        yield sql
        if kind == "table":
            values = " || ', ' || ".join(f'quote("{row[1]}")' for row in database.execute(f"PRAGMA table_info({name})"))
            yield from (
                f"INSERT INTO {name} VALUES ({row})" for (row,) in database.execute(f"SELECT {values} FROM {name}")
            )


def main():
    with tempfile.TemporaryDirectory() as folder, chdir(folder), ModelServer("responses") as model, Pushover() as push:
        os.environ.update(model.environment | push.environment, SIDEKICK_HOME="home", SIDEKICK_SANDBOX="sandbox")
        asyncio.run(use_sidekick(model))
        with closing(sqlite3.connect("home/sidekick.db")) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            script = ";\n".join([*statements(database), f"PRAGMA user_version = {version};\n"])
    script = script.replace(str(Path(folder).resolve()), "/elsewhere")  # where the sandbox was
    for private in (folder, str(Path.cwd())):
        assert private not in script and private.encode().hex().upper() not in script
    (path := HOMES / f"format_{version}.sql").write_text(script, encoding="utf-8", newline="\n")
    print(path)


if __name__ == "__main__":
    main()
