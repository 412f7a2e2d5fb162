"""Standing errands in the settings view."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from sidekick_app.page import rendering
from sidekick_app.page.settings.errands.cost import cost_in_words
from sidekick_app.page.settings.settings_card import list_card, save_to_env
from sidekick_app.server.scheduler import run_now
from sidekick_core.conversation.events import Args
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.lasting_text import reveal_addresses
from sidekick_core.errands import costs
from sidekick_core.errands import store as errands
from sidekick_core.errands.runs import recent_runs
from sidekick_core.errands.schedules import Schedule, in_words
from sidekick_core.errors import SidekickError
from sidekick_core.net.notifications import route
from sidekick_core.settings import Settings
from sidekick_core.skills.parameters import parameters_of
from sidekick_core.skills.store import list_skills


def build() -> None:
    actions: list[Callable[..., Any]] = [preview, skills, borrow, edit, save, cap, run]
    actions += [errands.pause_errand, errands.resume_errand, errands.delete_errand]
    examples = ["Weekdays at 8:00", "Every 6 hours", "Every other Tuesday at 19:00", "Monthly on day 1 at 9:00"]
    list_card("errands_panel", show, actions, examples=examples, default_dollars=errands.DEFAULT_DOLLARS)


def show() -> str:
    now = time.time()
    listed = [_listed(errand, now) for errand in errands.list_errands()]
    return rendering.render("errands_panel", "items", listed, in_words, bool(route()))


def _listed(errand: errands.Errand, now: float) -> Args:
    runs = recent_runs(errand)
    is_held = errand.next_run is not None and errand.next_run <= now and costs.is_held_back(errand, now)
    return {"errand": errand, "runs": runs, "cost": cost_in_words(errand, runs[:1], now), "is_held": is_held}


def cap(dollars: str | None = None) -> Args:
    """Sets it, if `dollars` is given."""
    if dollars is not None:
        try:
            amount = Settings({costs.CAP_SETTING: dollars}).number(costs.CAP_SETTING, 0)
        except SidekickError:
            raise SidekickError("The daily cap must be a number of dollars above zero, such as 2.") from None
        save_to_env({costs.CAP_SETTING: f"{amount:g}"})
    spent = costs.spent_today(time.time())
    return {
        "dollars": Settings.current().get(costs.CAP_SETTING, f"{costs.DEFAULT_CAP:g}"),
        "spent": f"{rendering.dollars(spent) if spent else 'Nothing'} spent today.",
    }


def preview(schedule: str) -> Args:
    if not schedule.strip():
        return {"text": ""}
    due = (parsed := Schedule.parse(schedule)).next_after(time.time())
    return {"text": f"{parsed}. " + (f"Next: {in_words(due.timestamp())}." if due else "That has already passed.")}


def skills() -> Args:
    """By name, the values that each one's code takes."""
    values = {}
    for skill in list_skills()[0]:
        with suppress(SidekickError):  # its code is broken
            values[skill.name] = parameters_of(skill.code)
    return {"values": values}


def borrow(conversation: str) -> Args:
    journal = Journal(conversation)
    if not journal.view.tasks:
        raise SidekickError("This conversation has no request yet.")
    task = journal.view.task
    return {
        "request": reveal_addresses(journal, "\n".join(task.user_words)),
        "criteria": reveal_addresses(journal, task.criteria),
    }


def edit(errand_id: int) -> Args:
    return asdict(errands.find_errand(errand_id))


def save(**form: Any) -> None:
    errands.save_errand(errands.Errand(**form))


def run(errand_id: int) -> Args:
    return {"conversation": run_now(errand_id)}
