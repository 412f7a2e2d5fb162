"""One conversation's record: append events, and read them back as a view."""

import re
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from filelock import FileLock, Timeout

from sidekick_core.conversation import events as e
from sidekick_core.conversation.view import Step, View
from sidekick_core.errors import SidekickError
from sidekick_core.privacy.vault import vault_of
from sidekick_core.storage.database import Database, database
from sidekick_core.storage.faults import StorageError
from sidekick_core.text import shorten

Status = Literal["new", "working", "paused", "interrupted", "stopped", "failed"] | e.VerdictStatus
TITLE_LENGTH = 60
WITHDRAWN = "[This quoted a conversation that has since been deleted. Search again for the rest.]"
_MARK = 48  # characters of a stored event, which begins with its exact time and so tells it from any other
_NEWS = f"""
    SELECT position, iif(position < ?2, substr(body, 1, {_MARK}), body) FROM events
    WHERE conversation = ?1 AND position >= ?2 - 1 ORDER BY position
"""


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
    return shorten(" ".join(request.split()), TITLE_LENGTH)


def _words_in(event: e.Event) -> str:
    """What a search looks through."""
    match event:
        case e.TaskStarted():
            return "\n".join([event.request, event.criteria, *event.attachments])
        case e.StepLaunched() if event.effect and event.effect.kind != "memory":
            return f"{event.effect.target}\n{event.effect.content}"
        case e.StepFinished():
            changes = (text for effect in event.facts.effects for text in (effect.target, effect.content))
            return "\n".join(dict.fromkeys([*event.facts.files, *changes]))
        case e.Steered():
            return f"{event.text}\n{event.criteria}"
        case e.Answered() | e.Replied():
            return event.text
    return ""


class Journal:
    def __init__(self, conversation: str | None = None) -> None:
        self.conversation = conversation or uuid.uuid4().hex[:12]
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.conversation):
            raise SidekickError("A conversation's id has only letters, digits, “-” and “_”, and at most 64 of them.")
        self.database = database()
        self.vault = vault_of(self.database, self.conversation)
        self._view = View()
        self._last_mark = ""
        self._unsaved = (0, "")  # the length of the journal, and why its run ended there
        self._folding = threading.RLock()

    @property
    def view(self) -> View:
        """Up to date with every process, at the cost of reading only the new events."""
        with self._folding:
            cursor = self._view.cursor
            rows = self.database.query(_NEWS, (self.conversation, cursor))
            if cursor and not (rows and tuple(rows.pop(0)) == (cursor - 1, self._last_mark)):
                self._start_afresh()  # it was deleted or restored elsewhere
                self.vault.forget()
                return self.view
            for _, body in rows:
                self._view.apply(e.EVENT.validate_json(body))
                self._last_mark = body[:_MARK]
            if failure := self.unsaved_failure:
                self._view.turn.state, self._view.turn.failure = "failed", failure
            return self._view

    @property
    def unsaved_failure(self) -> str:
        """Why the last run ended, where there was no room to record it."""
        return self._unsaved[1] if self._view.cursor == self._unsaved[0] > 0 else ""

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
        with self.database.transaction():
            yield self.view

    def add(self, event: e.Event) -> None:
        event = self.vault.mask(event)
        query = self.database.query
        with self.locked() as view:
            if isinstance(event, e.TaskStarted):
                row = (self.conversation, _title(event.request), "working", event.at)
                query("INSERT OR IGNORE INTO conversations VALUES (?, ?, ?, ?)", row)
            elif not query("SELECT 1 FROM conversations WHERE id = ?", (self.conversation,)):
                raise SidekickError("This conversation has been deleted.")
            # The view is about to hold an event that other threads cannot read yet, and that may never be committed.
            self.database.hold(self._folding)
            self.database.on_rollback(self._start_afresh)
            place = (self.conversation, view.cursor)
            query("INSERT INTO events VALUES (?, ?, ?)", (*place, event.model_dump_json()))
            state = _state(self.view)
            query("UPDATE conversations SET state = ?, updated = ? WHERE id = ?", (state, event.at, self.conversation))
            if text := _words_in(event):
                query("INSERT INTO conversation_text VALUES (?, ?)", (self.conversation, self.vault.searchable(text)))
            if isinstance(event, e.ApprovalAsked) and event.approval.image:
                query("INSERT INTO screenshots VALUES (?, ?, ?)", (*place, event.at))

    def keep_result(self, step: str, masked_text: str) -> None:
        self.database.query("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", (self.conversation, step, masked_text))

    def is_withdrawn(self, step: Step) -> bool:
        """Whether its result quotes a conversation that has been deleted, and so may not be told again."""
        sql = "SELECT 1 FROM conversations WHERE id = ?"
        return not all(self.database.query(sql, (name,)) for name in step.recalled)

    def whole_result(self, step: Step) -> str:
        if self.is_withdrawn(step):
            return WITHDRAWN
        if not step.is_cut:
            return step.result
        found = self.database.query(
            "SELECT text FROM results WHERE (conversation, step) = (?, ?)", (self.conversation, step.id)
        )
        return str(found[0]["text"]) if found else step.result

    def fail_unsaved(self, error: StorageError) -> None:
        with self._folding:
            self._unsaved = (self.view.cursor, str(error))

    def _start_afresh(self) -> None:
        self._view = View()
