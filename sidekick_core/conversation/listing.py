"""The list of stored conversations."""

import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sidekick_core.conversation.journal import Status, is_running, run_lock, status_from
from sidekick_core.errors import SidekickError
from sidekick_core.privacy.vault import PLACEHOLDER, vault_of
from sidekick_core.storage.database import database, folded

MAX_TITLE = 200
_ADDRESS_IN_TITLE = (
    "EXISTS (SELECT 1 FROM placeholders WHERE conversation = id AND instr(title, placeholder) "
    "AND instr(folded(coalesce(value, '')), ?))"
)


@dataclass(frozen=True)
class Conversation:
    id: str
    title: str
    status: Status
    updated: float


def list_conversations(search: str = "", limit: int = 50, *, before: float = math.inf) -> list[Conversation]:
    """Newest first. Each word of `search` must be in the title, the criteria, a message, an effect or a file's name."""
    # An hourly errand would bury the list, so its older Met runs show only in a search.
    conditions, values = ["1" if search.strip() else "id NOT IN superseded_runs"], []
    for word in search.replace("\0", " ").split()[:20]:
        # The index is of three-letter runs, so it cannot find a shorter word.
        if len(word) > 2:
            test, term = "text MATCH ?", '"' + word.replace('"', '""') + '"'
        else:
            test, term = f"instr({'lower' if word.isascii() else 'folded'}(text), ?)", folded(word)
        said = f"SELECT conversation FROM conversation_text WHERE {test}"
        conditions.append(f"(id IN ({said}) OR instr(folded(title), ?) OR {_ADDRESS_IN_TITLE})")
        values += [term, folded(word), folded(word)]
    db = database()
    rows = db.query(
        f"SELECT * FROM conversations WHERE {' AND '.join(conditions)} AND updated < ? ORDER BY updated DESC LIMIT ?",
        [*values, before, limit],
    )
    return [
        Conversation(
            id,
            vault_of(db, id).reveal(title) if PLACEHOLDER.search(title) else title,
            status_from(state, state == "working" and is_running(db, id)),
            updated,
        )
        for id, title, state, updated in rows
    ]


def conversation_title(conversation: str) -> str | None:
    """Masked, as it is stored. None where there is no such conversation."""
    rows = database().query("SELECT title FROM conversations WHERE id = ?", (conversation,))
    return rows[0]["title"] if rows else None


def rename_conversation(conversation: str, title: str) -> None:
    title = " ".join(title.split())
    if not 0 < len(title) <= MAX_TITLE:
        raise SidekickError(f"A name needs between 1 and {MAX_TITLE} characters.")
    db = database()
    db.query("UPDATE conversations SET title = ? WHERE id = ?", (vault_of(db, conversation).mask(title), conversation))


def erase_conversation(conversation: str) -> None:
    """Its journal and its checkpoints. `Sidekick.delete` stops its run first."""
    db = database()
    with db.transaction():
        known = conversation_title(conversation) is not None
        db.query("DELETE FROM conversations WHERE id = ?", (conversation,))
        db.query("DELETE FROM placeholders WHERE conversation = ?", (conversation,))
        db.query("DELETE FROM conversation_text WHERE conversation = ?", (conversation,))
        # LangGraph makes its tables at the first run.
        for (table,) in db.query("SELECT name FROM sqlite_master WHERE name IN ('checkpoints', 'writes')"):
            db.query(f"DELETE FROM {table} WHERE thread_id = ?", (conversation,))
        if known and not is_running(db, conversation):
            with suppress(OSError):
                Path(run_lock(db, conversation).lock_file).unlink()
    vault_of(db, conversation).forget()
