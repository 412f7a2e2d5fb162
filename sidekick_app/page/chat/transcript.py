"""A conversation as the pieces of HTML that a tab is missing.

A turn has named slots, its jobs, and a list of the steps that are not in a job's ledger. Only the last turn ever
changes, so a tab that has seen the events up to a cursor needs that turn's slots and jobs, the steps that later events
touched, and any turns after it.
"""

from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from sidekick import Sidekick
from sidekick_app.page.approval import approval_card
from sidekick_app.page.chat.steps import is_file, step_html
from sidekick_app.page.jobs import jobs
from sidekick_app.page.markdown import to_html
from sidekick_app.page.rendering import render
from sidekick_core.conversation import events as e
from sidekick_core.conversation.checklists import current_checklist
from sidekick_core.conversation.happenings import for_the_user, happenings
from sidekick_core.conversation.view import Step, Task, Turn


@dataclass(frozen=True)
class Seen:
    """How much of the conversation a tab has."""

    cursor: int = 0
    turns: int = 0


def changed_turns(sidekick: Sidekick, status: str, seen: Seen) -> list[dict[str, Any]]:
    view = sidekick.view
    turns = [(task, turn) for task in view.tasks for turn in task.turns]
    news = view.events[seen.cursor :]
    touched = {getattr(event, "step", None) for event in news}
    decided = {event.action for event in news if isinstance(event, e.Decided)}

    def is_changed(step: Step) -> bool:
        # An unfinished step also changes with the run's status, which a crash changes with no event.
        return step.id in touched or step.outcome is None or bool(step.asked and step.asked.action in decided)

    changed = []
    for index in range(max(0, seen.turns - 1), len(turns)):
        task, turn = turns[index]
        live = status if index == len(turns) - 1 else ""
        changed.append(
            {
                "index": index,
                # After a crash, the last step may be one whose outcome is unknown.
                "open": live in ("working", "paused", "interrupted"),
                "slots": _slots(sidekick, task, turn, live),
                "jobs": jobs.progress(sidekick, task, turn, live),
                "steps": [
                    {"index": number, "html": step_html(sidekick, step, live)}
                    for number, step in enumerate(step for step in turn.steps if not step.item)
                    if is_changed(step)
                ],
            }
        )
    return changed


def passing(sidekick: Sidekick, status: str) -> dict[str, str]:
    """What passes between events: the answer as it streams, and what the run is busy with."""
    if status != "working":
        return {"draft": "", "activity": ""}
    turn = sidekick.view.turn
    draft = "" if turn.reply else sidekick.draft
    busy = draft or any(step.outcome is None for step in turn.steps)
    activity = sidekick.activity or ("" if busy else "Thinking…")
    return {"draft": to_html(draft, lambda _: False), "activity": render("turn", "activity", activity)}


def plan(sidekick: Sidekick, status: str) -> str:
    view = sidekick.view
    return render("frame", "plan", sidekick.reveal(view.task.todos) if view.tasks else [], status == "working")


def _slots(sidekick: Sidekick, task: Task, turn: Turn, live: str) -> dict[str, str]:
    reveal = sidekick.reveal
    steps = [step for past in task.turns if past.opening.at <= turn.opening.at for step in past.steps]
    pictures = {path: step.ended for step in turn.steps for path in step.facts.images}
    reply = reveal(turn.reply.text) if turn.reply else ""
    asides = [
        (said, _answer_html(sidekick, said.text, task, steps) if isinstance(said, e.Replied) else "")
        for said in reveal(turn.asides)
    ]
    return {
        "opening": render("turn", "opening", reveal(turn.opening)),
        "summary": render("turn", "summary", turn, task.usage if turn is task.turns[-1] else None, live == "working"),
        "asides": render("turn", "asides", asides, reveal(turn.notices)),
        "answer": render("turn", "answer", reply, _answer_html(sidekick, reply, task, steps)) if reply else "",
        "pictures": render("turn", "pictures", reveal(list(pictures.items()))),
        "verdict": _verdict(sidekick, turn, steps) or _before_verdict(sidekick, turn, live),
        "next": approval_card.card(sidekick, live) or render("turn", "ending", live, turn, reveal(turn.failure)),
    }


def _answer_html(sidekick: Sidekick, reply: str, task: Task, steps: list[Step]) -> Markup:
    messages = [message for turn in task.turns for message in (turn.opening, *turn.steering)]
    attached = [path for message in messages for path in getattr(message, "attachments", [])]
    names = sidekick.reveal([*attached, *(path for step in steps for path in step.facts.files)])
    return to_html(reply, is_file, set(names))


def _before_verdict(sidekick: Sidekick, turn: Turn, live: str) -> str:
    """What will be checked or, where the run has ended short of a verdict, what it did."""
    if live not in ("working", "paused"):
        record = e.Verdict(status="unchecked", summary="", happened=happenings(turn.steps), read_sources=True)
        return render("turn", "unjudged", sidekick.reveal(record)) if turn.steps else ""
    checklist = current_checklist(sidekick.view)
    return render("verdict", "checklist", sidekick.reveal(checklist.points)) if checklist and checklist.points else ""


def _verdict(sidekick: Sidekick, turn: Turn, steps: list[Step]) -> str:
    if not turn.verdict:
        return ""
    read = [(step, source) for step in steps for source in sidekick.reveal(step.facts.sources)]
    sources = {source.location: (source, step.at, is_file(source.location)) for step, source in read}
    # A quote links to its page where its step read just one.
    pages = {f"step:{step.number}": source.location for step, source in read if len(step.facts.sources) == 1}
    verdict = sidekick.reveal(for_the_user(turn.verdict, steps))
    return render("verdict", "card", verdict, turn.attempts, list(sources.values()), pages)
