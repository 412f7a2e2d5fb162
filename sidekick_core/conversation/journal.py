"""One conversation's record: append events, and read them back as a view."""

import re
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Literal

from filelock import FileLock, Timeout

from sidekick_core.conversation import events as e
from sidekick_core.conversation.view import View
from sidekick_core.errors import SidekickError
from sidekick_core.privacy.vault import Vault
from sidekick_core.storage.database import Database, database

Status = Literal["new", "working", "paused", "interrupted", "stopped", "failed"] | e.VerdictStatus
TITLE_LENGTH = 60

# Card numbers are in no file, so each conversation keeps one vault for as long as the process lives.
vault_of = cache(Vault)


def run_lock(database: Database, conversation: str) -> FileLock:
    """Held for as long as a run lasts. The system frees it when its process dies, which is how a crash shows."""
    return FileLock(database.home / "locks" / f"{conversation}.lock", thread_local=False)


def is_running(database: Database, conversation: str) -> bool:
    # Runs take the lock inside a transaction too, so this brief hold can never be mistaken for one.
    try:
        with database.transaction(), run_lock(database, conversation).acquire(blocking=False):
            return False
    except Timeout:
        return True


def status_from(state: str, running: bool) -> Status:
    if running:
        return "working"
    return "interrupted" if state == "working" else state  # type: ignore[return-value]


def _state(view: View) -> str:
    if not view.tasks:
        return "new"
    if view.turn.verdict:
        return view.turn.verdict.status
    if view.turn.state != "open":
        return view.turn.state
    return "paused" if view.pending else "working"


def _title(request: str) -> str:
    line = " ".join(request.split())
    return line if len(line) <= TITLE_LENGTH else line[:TITLE_LENGTH].rsplit(" ", 1)[0] + "…"


class Journal:
    def __init__(self, conversation: str | None = None) -> None:
        self.conversation = conversation or uuid.uuid4().hex[:12]
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.conversation):
            raise SidekickError("A conversation's id has only letters, digits, “-” and “_”, and at most 64 of them.")
        self.database = database()
        self.vault = vault_of(self.database, self.conversation)
        self._view = View()
        self._first: list[str] = []
        self._folding = threading.Lock()

    @property
    def view(self) -> View:
        """Up to date with every process, at the cost of reading only the new events."""
        with self._folding:
            first = self._bodies("position = 0")
            if self._view.cursor and first != self._first:  # it was deleted elsewhere, and perhaps begun anew
                self._view = View()
                self.vault.forget()
            self._first = first
            for body in self._bodies(f"position >= {self._view.cursor}"):
                self._view.apply(e.EVENT.validate_json(body))
            return self._view

    @property
    def status(self) -> Status:
        if (state := _state(self.view)) not in ("working", "paused"):
            return status_from(state, running=False)
        with self.locked() as view:
            state = _state(view)
            return status_from(state, state in ("working", "paused") and is_running(self.database, self.conversation))

    @contextmanager
    def locked(self) -> Iterator[View]:
        """Read, decide and append with no other thread or process in between."""
        try:
            with self.database.transaction():
                yield self.view
        except SidekickError:
            raise  # refusals come before anything is appended
        except BaseException:
            self._view = View()  # it may hold events that were rolled back
            raise

    def _bodies(self, condition: str) -> list[str]:
        sql = f"SELECT body FROM events WHERE conversation = ? AND {condition} ORDER BY position"
        return [row["body"] for row in self.database.query(sql, (self.conversation,))]

    def add(self, event: e.Event) -> None:
        event = self.vault.mask(event)
        query = self.database.query
        with self.locked() as view:
            if isinstance(event, e.TaskStarted):
                row = (self.conversation, _title(event.request), "working", event.at)
                query("INSERT OR IGNORE INTO conversations VALUES (?, ?, ?, ?)", row)
            elif not query("SELECT 1 FROM conversations WHERE id = ?", (self.conversation,)):
                raise SidekickError("This conversation has been deleted.")
            body = event.model_dump_json()
            query("INSERT INTO events VALUES (?, ?, ?)", (self.conversation, view.cursor, body))
            state = _state(self.view)
            query("UPDATE conversations SET state = ?, updated = ? WHERE id = ?", (state, event.at, self.conversation))
            if isinstance(event, e.TaskStarted | e.Answered | e.Steered | e.Replied):
                text = event.request if isinstance(event, e.TaskStarted) else event.text
                query("INSERT INTO conversation_text VALUES (?, ?)", (self.conversation, self.vault.searchable(text)))
