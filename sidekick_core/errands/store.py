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
from sidekick_core.skills.parameters import with_values
from sidekick_core.skills.store import find_skill
from sidekick_core.storage.database import database
from sidekick_core.text import shorten

MAX_ERRANDS = 100
MAX_NAME = 80
MAX_TEXT = 10_000
DEFAULT_DOLLARS = 0.25
CLOCK_SLACK = 30 * 60  # a clock that is set back by less must not bring a run round again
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
    due_set: float = 0
    due_before: str | None = None
    skill: str = ""
    skill_values: str = ""  # for its code: NAME = value, one a line

    @property
    def next_run(self) -> float | None:
        return datetime.fromisoformat(self.due).timestamp() if self.due and not self.paused else None

    @property
    def whole_request(self) -> str:
        """With its skill and values, which are as much the user's words."""
        return (
            f"{self.request}\n\nUse the skill {self.skill}.\n{self.skill_values}".strip()
            if self.skill
            else self.request
        )

    def code(self) -> str:
        """Its skill's, with its values. Raises if the skill is gone or the values do not fit."""
        return with_values(find_skill(self.skill).code, self.skill_values) if self.skill else ""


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
    stored = find_errand(errand.id) if errand.id else None
    if not name or (stored and name == _name_from(stored.request)):
        name = _name_from(request)
    errand = replace(
        errand,
        name=name,
        request=request,
        criteria=fit_to_keep(errand.criteria, "An errand's criteria", MAX_TEXT),
        skill_values=fit_to_keep(errand.skill_values, "A skill's values", MAX_TEXT) if errand.skill else "",
        schedule=str(Schedule.parse(errand.schedule).anchored(time.time())) if errand.schedule.strip() else "",
    )
    errand.code()
    others = [other for other in list_errands() if other.id != errand.id]
    if len(others) >= MAX_ERRANDS:
        raise SidekickError(f"There are already {MAX_ERRANDS} errands. Delete one to make room.")
    if any((other.whole_request, other.schedule) == (errand.whole_request, errand.schedule) for other in others):
        raise SidekickError("An errand with this request and schedule is already saved.")
    if stored and stored.schedule == errand.schedule:
        return replace(errand, due=stored.due, due_set=stored.due_set, due_before=stored.due_before)
    if not (due := _due_after(errand.schedule, time.time())) and errand.schedule:
        raise SidekickError(f"“{errand.schedule}” has already passed.")
    return replace(errand, due=due, due_set=time.time(), due_before=None)


def save_errand(errand: Errand) -> Errand:
    """Add an errand, or change the one with its id."""
    db = database()
    with db.transaction():
        new = checked(errand)
        asked = ("request", "criteria", "skill", "skill_values")
        names = (*asked, "name", "schedule", "notify", "max_dollars", "due", "due_set", "due_before")
        columns, marks = ", ".join(names), ", ".join("?" * len(names))
        values = [getattr(new, name) for name in names]
        if new.id:
            # What it found for another request says nothing about this one.
            if db.query(
                f"UPDATE errands SET edited_after = {_LAST_RUN} WHERE id = ? "
                f"AND ({', '.join(asked)}) != (?, ?, ?, ?) RETURNING id",
                (new.id, *values[: len(asked)]),
            ):
                _call_off_runs(new.id, "The errand was changed, so this run of its old request was stopped.")
            db.query(f"UPDATE errands SET ({columns}) = ({marks}) WHERE id = ?", [*values, new.id])
            return find_errand(new.id)
        db.query(f"INSERT INTO errands ({columns}) VALUES ({marks})", values)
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
    sql = (
        f"UPDATE errands SET paused = '', due = ?, due_set = ?, due_before = NULL, forgiven = {_LAST_RUN} WHERE id = ?"
    )
    database().query(sql, (due, time.time(), errand_id))


def move_on(errand: Errand, now: float) -> None:
    """Set the first time after now, however many were missed."""
    database().query(
        "UPDATE errands SET due = ?, due_set = ?, due_before = NULL WHERE id = ? AND due = ?",
        (_due_after(errand.schedule, now, errand.due), now, errand.id, errand.due),
    )


def follow_the_clock(errand: Errand, now: float) -> Errand:
    """Keep its next time right when the clock has jumped back. Which of two readings was wrong cannot be known."""
    if errand.next_run and now < errand.due_set - CLOCK_SLACK:
        # It may have been ahead, and then the errand would be silent until that time came.
        due, before = _due_after(errand.schedule, now, errand.due), errand.due_before or errand.due
        if not due or datetime.fromisoformat(due).timestamp() >= errand.next_run:
            return errand
    elif errand.due_before and now >= errand.due_set:  # it was behind instead, and is right again
        due, before = errand.due_before, None
    else:
        return errand
    sql = "UPDATE errands SET due = ?, due_before = ? WHERE id = ? AND due = ?"
    database().query(sql, (due, before, errand.id, errand.due))
    return replace(errand, due=due, due_before=before)


def _name_from(request: str) -> str:
    return shorten(" ".join(request.split()), 60)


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
