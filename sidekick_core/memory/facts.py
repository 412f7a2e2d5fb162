"""The facts that the user has agreed to keep."""

import hashlib

from sidekick_core.conversation.events import FACTS_HEADING
from sidekick_core.conversation.lasting_text import fit_to_keep
from sidekick_core.errors import SidekickError
from sidekick_core.storage.database import database

MAX_FACTS = 50
MAX_FACT_LENGTH = 300


def list_facts() -> dict[int, str]:
    return {row["id"]: row["text"] for row in database().query("SELECT * FROM facts ORDER BY id")}


def save_fact(text: str, fact_id: int | None = None) -> None:
    """Add a fact, or reword the one with this id."""
    db = database()
    with db.transaction():
        db.query("INSERT OR REPLACE INTO facts VALUES (?, ?)", (fact_id, checked_fact(text, fact_id)))


def delete_fact(fact_id: int) -> None:
    database().query("DELETE FROM facts WHERE id = ?", (fact_id,))


def remembered() -> str:
    """The facts as background for a task; empty when there are none."""
    lines = [f"- {text}" for text in list_facts().values()]
    return "\n".join([FACTS_HEADING, *lines]) if lines else ""


def facts_hash() -> str:
    return hashlib.sha256(remembered().encode(errors="replace")).hexdigest()[:16]


def checked_fact(text: str, fact_id: int | None) -> str:
    text = fit_to_keep(" ".join(text.split()), "A fact", MAX_FACT_LENGTH)
    others = [other.casefold() for number, other in list_facts().items() if number != fact_id]
    if not text:
        raise SidekickError("A fact cannot be empty.")
    if text.casefold() in others:
        raise SidekickError("That is already remembered.")
    if len(others) >= MAX_FACTS:
        raise SidekickError(f"Memory is full at {MAX_FACTS} facts. Delete one under Memory to make room.")
    return text
