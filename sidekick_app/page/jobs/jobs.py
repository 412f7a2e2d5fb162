"""A job's progress, and its ledger a page at a time, so that the tab holds little however many items there are."""

from typing import Any

from markupsafe import Markup

from sidekick import Sidekick
from sidekick_app.open_conversations import sidekick_for
from sidekick_app.page.chat.steps import step_html
from sidekick_app.page.rendering import render
from sidekick_core.conversation.jobs import Item
from sidekick_core.conversation.view import Task, Turn

PAGE = 25


def progress(sidekick: Sidekick, task: Task, turn: Turn, live: str) -> list[dict[str, str]]:
    """The head of each job that this turn's code ran last."""
    codes = {step.id for step in turn.steps if not step.parent} if task.jobs else set()
    heads = []
    for job in (job for job in task.jobs if job.step in codes):
        latest = turn.steps[-1]
        is_running = live == "working" and latest.job == job.id and sidekick.view.steps[job.step].outcome is None
        title, doing = sidekick.reveal([job.title, latest.wording if is_running else ""])
        heads.append({"id": job.id, "html": render("jobs", "head", job, title, doing)})
    return heads


def ledger(asked: dict[str, Any]) -> dict[str, str]:
    """The items from `start` on, of those that hold the words of `find` and, with `amiss`, are not done."""
    sidekick = sidekick_for(asked["conversation"])
    if not (job := sidekick.view.jobs.get(asked["job"])):
        return {"html": ""}
    items = job.not_done if asked["amiss"] else job.items
    if words := asked["find"].casefold().split():
        texts = ((item, sidekick.reveal(_all_text(item)).casefold()) for item in items)
        items = [item for item, text in texts if all(word in text for word in words)]
    start = max(0, min(asked["start"], (len(items) - 1) // PAGE * PAGE))
    live = sidekick.status if sidekick.view.steps[job.step].outcome is None else ""
    rows = [
        (
            item,
            *sidekick.reveal([item.label, item.why]),
            [Markup(step_html(sidekick, step, live)) for step in item.steps],
        )
        for item in items[start : start + PAGE]
    ]
    return {"html": render("jobs", "ledger", rows, start, len(items), PAGE)}


def _all_text(item: Item) -> str:
    found = (str(each.value) for step in item.steps for each in step.facts.extracted)
    return " ".join([*item.cells.values(), *found, item.why])
