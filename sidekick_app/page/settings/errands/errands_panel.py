"""Standing errands in the settings view."""

import time
from contextlib import suppress
from dataclasses import asdict

from sidekick_app.page.rendering import dollars, render
from sidekick_app.page.settings.errands.cost import cost_in_words
from sidekick_app.page.settings.settings_card import save_to_env, settings_card
from sidekick_app.server.scheduler import run_now
from sidekick_core.conversation.events import Args
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.lasting_text import reveal_addresses
from sidekick_core.errands import costs
from sidekick_core.errands import store as errands
from sidekick_core.errands.runs import recent_runs
from sidekick_core.errands.schedules import DAYS, Schedule, in_words
from sidekick_core.errors import SidekickError
from sidekick_core.net.notifications import route
from sidekick_core.settings import Settings
from sidekick_core.skills.parameters import parameters_of
from sidekick_core.skills.store import list_skills


def build() -> None:
    functions = [show, preview, skills, borrow, edit, save, cap, save_cap, run, pause, resume, remove]
    settings_card("errands_panel", functions, days=DAYS, default_dollars=errands.DEFAULT_DOLLARS)


def show(_: Args) -> Args:
    now = time.time()
    listed = [_listed(errand, now) for errand in errands.list_errands()]
    return {"html": render("errands_panel", "items", listed, in_words, bool(route()))}


def _listed(errand: errands.Errand, now: float) -> Args:
    runs = recent_runs(errand)
    is_held = errand.next_run is not None and errand.next_run <= now and costs.is_held_back(errand, now)
    return {"errand": errand, "runs": runs, "cost": cost_in_words(errand, runs[:1], now), "is_held": is_held}


def cap(_: Args) -> Args:
    spent = costs.spent_today(time.time())
    return {
        "dollars": Settings.current().get(costs.CAP_SETTING, f"{costs.DEFAULT_CAP:g}"),
        "spent": f"{dollars(spent) if spent else 'Nothing'} spent today.",
    }


def save_cap(data: Args) -> Args:
    try:
        amount = Settings({costs.CAP_SETTING: str(data["dollars"])}).number(costs.CAP_SETTING, 0)
    except SidekickError:
        raise SidekickError("The daily cap must be a number of dollars above zero, such as 2.") from None
    save_to_env({costs.CAP_SETTING: f"{amount:g}"})
    return show(data)


def preview(data: Args) -> Args:
    if not data["schedule"]:
        return {"text": ""}
    schedule = Schedule.parse(data["schedule"])
    due = schedule.next_after(time.time())
    return {"text": f"{schedule}. " + (f"Next: {in_words(due.timestamp())}." if due else "That has already passed.")}


def skills(_: Args) -> Args:
    """By name, the values that each one's code takes."""
    values = {}
    for skill in list_skills()[0]:
        with suppress(SidekickError):  # its code is broken
            values[skill.name] = parameters_of(skill.code)
    return {"values": values}


def borrow(data: Args) -> Args:
    journal = Journal(data.get("conversation"))
    if not journal.view.tasks:
        raise SidekickError("This conversation has no request yet.")
    task = journal.view.task
    return {
        "request": reveal_addresses(journal, "\n".join(task.user_words)),
        "criteria": reveal_addresses(journal, task.criteria),
    }


def edit(data: Args) -> Args:
    errand = errands.find_errand(data["id"])
    form = asdict(errand) | {"title": errand.name, "dollars": errand.max_dollars}
    if errand.schedule:
        schedule = Schedule.parse(errand.schedule)
        has_controls = not (schedule.start or schedule.nth or schedule.month)
        controls = asdict(schedule) | {"times": [f"{moment:%H:%M}" for moment in schedule.times]}
        form["schedule"] = controls if has_controls else {"words": errand.schedule}
    return form


def save(data: Args) -> Args:
    errands.save_errand(errands.Errand(**data))
    return show(data)


def run(data: Args) -> Args:
    return {"conversation": run_now(data["id"])} | show(data)


def pause(data: Args) -> Args:
    errands.pause_errand(data["id"], "Paused by you.")
    return show(data)


def resume(data: Args) -> Args:
    errands.resume_errand(data["id"])
    return show(data)


def remove(data: Args) -> Args:
    errands.delete_errand(data["id"])
    return show(data)
