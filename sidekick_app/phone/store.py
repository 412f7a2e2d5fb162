"""What the phone's side keeps in the database, so that a restart neither loses nor repeats anything."""

import json
import threading
import time
from dataclasses import dataclass
from typing import Any

from sidekick_core.storage.database import database

BEGUN_HERE = "phone-"  # how the ids of the phone's own conversations start
ARRIVALS_KEPT = 3 * 24 * 3600  # longer than any service delivers one again
MESSAGES_KEPT = 90 * 24 * 3600

# Held from following a conversation until something is said in it, or it could be found at rest and let go.
following = threading.Lock()


@dataclass(frozen=True)
class Report:
    conversation: str
    position: int
    part: int
    revivals: int


def recall(name: str, default: Any = None) -> Any:
    rows = database().query("SELECT value FROM phone_state WHERE name = ?", (name,))
    return json.loads(rows[0]["value"]) if rows else default


def keep(name: str, value: Any) -> None:
    if recall(name) != value:
        database().query("INSERT OR REPLACE INTO phone_state VALUES (?, ?)", (name, json.dumps(value)))


def belong_to(account: str, owner: str) -> None:
    """Ids mean nothing to another bot or in another chat."""
    db, before = database(), recall("chat", ["", ""])
    if before != [account, owner]:
        with db.transaction():
            for table in ("phone_reports", "phone_tasks", "phone_messages"):
                db.query(f"DELETE FROM {table}")
            if before[0] != account:
                db.query("DELETE FROM phone_arrivals")
            keep("chat", [account, owner])
            keep("since", time.time())
            keep("conversation", "")
            if not account:
                db.query("DELETE FROM phone_state WHERE name LIKE 'trouble %'")


def is_handled(arrival: str) -> bool:
    return bool(database().query("SELECT 1 FROM phone_arrivals WHERE id = ? AND done", (arrival,)))


def mark_handled(arrival: str) -> None:
    db, now = database(), time.time()
    with db.transaction():
        db.query("INSERT OR REPLACE INTO phone_arrivals (id, at, done) VALUES (?, ?, 1)", (arrival, now))
        db.query("DELETE FROM phone_arrivals WHERE at < ?", (now - ARRIVALS_KEPT,))
        db.query("DELETE FROM phone_messages WHERE at < ? AND action = ''", (now - MESSAGES_KEPT,))


def note_handover(arrival: str, conversation: str, position: int) -> None:
    row = (arrival, time.time(), conversation, position)
    database().query("INSERT OR REPLACE INTO phone_arrivals VALUES (?, ?, ?, ?, 0)", row)


def handover_of(arrival: str) -> tuple[str, int] | None:
    rows = database().query("SELECT conversation, position FROM phone_arrivals WHERE id = ?", (arrival,))
    return (rows[0]["conversation"], rows[0]["position"]) if rows else None


def follow(conversation: str, position: int) -> None:
    """Report it from this event on, unless the phone is still owed earlier ones."""
    database().query(
        "INSERT INTO phone_reports (conversation, position) VALUES (?, ?) ON CONFLICT (conversation) DO UPDATE "
        "SET position = excluded.position, part = 0, following = 1, revivals = 0 WHERE NOT following",
        (conversation, position),
    )


def join(conversation: str, task: int, *, wrote: bool) -> None:
    """The user takes part in this task from the phone, which is therefore told how it ends."""
    database().query(
        "INSERT INTO phone_tasks VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET wrote = wrote OR excluded.wrote",
        (conversation, task, wrote),
    )


def leave_after(conversation: str, task: int) -> None:
    database().query("DELETE FROM phone_tasks WHERE conversation = ? AND task > ?", (conversation, task))


def joined(conversation: str) -> dict[int, bool]:
    """By the number of each task that the phone takes part in, whether the user wrote to it from there."""
    rows = database().query("SELECT task, wrote FROM phone_tasks WHERE conversation = ?", (conversation,))
    return {task: bool(wrote) for task, wrote in rows}


def followed() -> list[Report]:
    sql = "SELECT conversation, position, part, revivals FROM phone_reports WHERE following ORDER BY rowid"
    return [Report(**row) for row in database().query(sql)]


def note_report(conversation: str, **values: int) -> None:
    columns = ", ".join(f"{name} = ?" for name in values)
    database().query(f"UPDATE phone_reports SET {columns} WHERE conversation = ?", (*values.values(), conversation))


def waiting_unreported(left_since: float) -> list[str]:
    """Errands' runs that wait for a decision or an answer, and other conversations whose card has been left alone."""
    rows = database().query(
        "SELECT id FROM conversations AS c WHERE state IN ('paused', 'needs_you') "
        "AND (id IN (SELECT conversation FROM errand_runs WHERE conversation = c.id AND NOT followed_up "
        "  AND (state = 'paused' OR updated > ?1)) OR (state = 'paused' AND updated BETWEEN ?1 AND ?2)) "
        "AND NOT EXISTS (SELECT 1 FROM phone_reports WHERE conversation = c.id "
        "  AND (following OR position > (SELECT max(position) FROM events WHERE conversation = c.id)))",
        (recall("since", 0), left_since),
    )
    return [row["id"] for row in rows]


def note_message(message: str, conversation: str, action: str = "") -> None:
    row = (message, time.time(), conversation, action)
    database().query("INSERT OR REPLACE INTO phone_messages VALUES (?, ?, ?, ?)", row)


def conversation_of(message: str) -> str:
    rows = database().query("SELECT conversation FROM phone_messages WHERE id = ?", (message,))
    return rows[0]["conversation"] if rows else ""


def last_message() -> str:
    rows = database().query("SELECT id FROM phone_messages ORDER BY rowid DESC LIMIT 1")
    return rows[0]["id"] if rows else ""


def close_card(message: str) -> None:
    database().query("UPDATE phone_messages SET action = '' WHERE id = ?", (message,))


def open_cards() -> list[tuple[str, str, str]]:
    """The message, the conversation and the action of each card that shows buttons."""
    rows = database().query("SELECT id, conversation, action FROM phone_messages WHERE action != ''")
    return [(row["id"], row["conversation"], row["action"]) for row in rows]
