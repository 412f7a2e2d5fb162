"""Standing errands: saved requests, each with its criteria and perhaps a schedule."""

import math
import time
from dataclasses import dataclass, replace
from datetime import datetime

from sidekick_core.conversation.events import Noticed
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.lasting_text import fit_to_keep
from sidekick_core.conversation.runs import ask_to_stop
from sidekick_core.errands.schedules import Schedule
from sidekick_core.errors import SidekickError
from sidekick_core.storage.database import database
from sidekick_core.text import shorten

MAX_ERRANDS = 100
MAX_NAME = 80
MAX_TEXT = 10_000
DEFAULT_DOLLARS = 0.25
_LAST_RUN = "(SELECT coalesce(max(id), 0) FROM errand_runs)"


@dataclass(frozen=True)
class Errand:
    request: str
    criteria: str = ""
    schedule: str = ""
    name: str = ""
    notify: bool = False
    max_dollars: float = DEFAULT_DOLLARS
    id: int | None = None
    due: str | None = None
    paused: str = ""
    forgiven: int = 0
    edited_after: int = 0

    @property
    def next_run(self) -> float | None:
        return datetime.fromisoformat(self.due).timestamp() if self.due and not self.paused else None


def list_errands() -> list[Errand]:
    return [Errand(**row) for row in database().query("SELECT * FROM errands ORDER BY id")]


def find_errand(errand_id: int) -> Errand:
    if rows := database().query("SELECT * FROM errands WHERE id = ?", (errand_id,)):
        return Errand(**rows[0])
    raise SidekickError("That errand has been deleted.")


def checked(errand: Errand) -> Errand:
    """The errand as it would be saved."""
    if not (request := fit_to_keep(errand.request, "An errand's request", MAX_TEXT)):
        raise SidekickError("An errand needs a request.")
    if not 0 < errand.max_dollars < math.inf:
        raise SidekickError("The budget for each run must be a number of dollars above zero, such as 0.25.")
    name = fit_to_keep(" ".join(errand.name.split()), "An errand's name", MAX_NAME)
    errand = replace(
        errand,
        name=name or shorten(" ".join(request.split()), 60),
        request=request,
        criteria=fit_to_keep(errand.criteria, "An errand's criteria", MAX_TEXT),
        schedule=str(Schedule.parse(errand.schedule).anchored(time.time())) if errand.schedule.strip() else "",
    )
    others = [other for other in list_errands() if other.id != errand.id]
    if len(others) >= MAX_ERRANDS:
        raise SidekickError(f"There are already {MAX_ERRANDS} errands. Delete one to make room.")
    if any((other.request, other.schedule) == (request, errand.schedule) for other in others):
        raise SidekickError("An errand with this request and schedule is already saved.")
    if errand.id and (stored := find_errand(errand.id)).schedule == errand.schedule:
        return replace(errand, due=stored.due)
    if not (due := _due_after(errand.schedule, time.time())) and errand.schedule:
        raise SidekickError(f"“{errand.schedule}” has already passed.")
    return replace(errand, due=due)


def save_errand(errand: Errand) -> Errand:
    """Add an errand, or change the one with its id."""
    db = database()
    with db.transaction():
        new = checked(errand)
        columns = "(name, request, criteria, schedule, notify, max_dollars, due)"
        values = (new.name, new.request, new.criteria, new.schedule, new.notify, new.max_dollars, new.due, new.id)
        if new.id:
            # What it found for another request says nothing about this one.
            if db.query(
                f"UPDATE errands SET edited_after = {_LAST_RUN} WHERE id = ? AND (request, criteria) != (?, ?) "
                "RETURNING id",
                (new.id, new.request, new.criteria),
            ):
                _call_off_runs(new.id, "The errand was changed, so this run of its old request was stopped.")
            db.query(f"UPDATE errands SET {columns} = (?, ?, ?, ?, ?, ?, ?) WHERE id = ?", values)
            return find_errand(new.id)
        db.query(f"INSERT INTO errands {columns} VALUES (?, ?, ?, ?, ?, ?, ?)", values[:-1])
        return list_errands()[-1]


def delete_errand(errand_id: int) -> None:
    """The conversations of its runs stay, and those that the list of conversations left out stay out."""
    db = database()
    with db.transaction():
        _call_off_runs(errand_id, "The errand was deleted, so this run was stopped.")
        db.query(
            "INSERT OR IGNORE INTO retired_runs SELECT conversation, digested FROM errand_runs "
            "WHERE errand = ? AND conversation IN superseded_runs",
            (errand_id,),
        )
        db.query("DELETE FROM errands WHERE id = ?", (errand_id,))


def pause_errand(errand_id: int, why: str) -> None:
    database().query("UPDATE errands SET paused = ? WHERE id = ?", (why, errand_id))


def resume_errand(errand_id: int) -> None:
    """It waits for its next time, with its failures forgiven. With no time left, it makes up for the one it missed."""
    errand = find_errand(errand_id)
    due = _due_after(errand.schedule, time.time()) or errand.due
    database().query(f"UPDATE errands SET paused = '', due = ?, forgiven = {_LAST_RUN} WHERE id = ?", (due, errand_id))


def move_on(errand: Errand, now: float) -> None:
    """Set the first time after now, however many were missed."""
    database().query(
        "UPDATE errands SET due = ? WHERE id = ? AND due = ?",
        (_due_after(errand.schedule, now, errand.due), errand.id, errand.due),
    )


def _call_off_runs(errand_id: int, why: str) -> None:
    for (conversation,) in database().query(
        "SELECT conversation FROM errand_runs JOIN conversations ON conversations.id = conversation "
        "WHERE errand = ? AND state IN ('working', 'paused')",
        (errand_id,),
    ):
        if len((journal := Journal(conversation)).view.tasks) == 1:  # a later task is the user's own
            journal.add(Noticed(text=why))
            ask_to_stop(journal)


def _due_after(schedule: str, now: float, previous: str | None = None) -> str | None:
    if not schedule:
        return None
    due = Schedule.parse(schedule).next_after(now, datetime.fromisoformat(previous) if previous else None)
    return due.isoformat() if due else None
