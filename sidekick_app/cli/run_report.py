"""A run as the command line shows it: steps on standard error, and the answer and verdict on standard output."""

import time
from dataclasses import asdict
from typing import Any

from sidekick import Sidekick
from sidekick_app.page.rendering import counted, dollars, duration
from sidekick_app.terminal import harmless, labelled, tell
from sidekick_core.conversation import events as e
from sidekick_core.conversation.happenings import happenings
from sidekick_core.conversation.history import entries
from sidekick_core.conversation.jobs import Item, Job
from sidekick_core.conversation.view import Usage
from sidekick_core.settings import Settings
from sidekick_core.text import shorten

PROGRESS_SECONDS = 2
_OUTCOMES = {"failed": "Failed", "declined": "Declined", "unknown": "Outcome unknown"}
_NEXT = {
    "paused": "Waiting for your decision",
    "needs_you": "To answer",
    "failed": "To retry",
    "interrupted": "The run was interrupted. To continue",
    "stopped": "To continue",
}


class Progress:
    def __init__(self, sidekick: Sidekick) -> None:
        self._sidekick = sidekick
        self._shown = 0
        self._activity = ""
        self._job_line, self._job_told = "", 0.0

    def catch_up(self) -> None:
        events = self._sidekick.view.events[self._shown :]
        self._shown += len(events)
        lines = [self._line(event) for event in events]
        # A job's line comes now and then, and with any other line.
        view = self._sidekick.view
        is_due = any(lines) or time.monotonic() > self._job_told + PROGRESS_SECONDS
        if is_due and view.tasks and view.task.jobs and (line := _job_line(view.task.jobs[-1])) != self._job_line:
            self._job_line, self._job_told = line, time.monotonic()
            lines.append(line)
        if (activity := self._sidekick.activity) != self._activity:
            self._activity = activity
            lines.append(activity)
        for line in filter(None, lines):
            # On one line, so that a page's words cannot pass for a card or a verdict.
            tell("· " + shorten(" ".join(self._sidekick.reveal(line).split()), 300))

    def _line(self, event: e.Event) -> str:
        view = self._sidekick.view
        match event:
            case e.StepStarted() | e.StepFinished() if view.steps[event.step].item:
                return ""
            case e.Decided() if view.by_action[event.action].item:
                return ""
            case e.ItemEnded() if event.outcome in _OUTCOMES:
                return f"{_OUTCOMES[event.outcome]}: {view.jobs[event.job].items[event.item - 1].label}. {event.why}"
            case e.StepStarted():
                return event.wording
            case e.StepFinished() if event.withheld:
                return f"Not run ({event.withheld}): {view.steps[event.step].wording}"
            case e.Decided() if event.rule:
                return f"Allowed by your rule “{event.rule}”"
            case e.StepFinished() if event.outcome in _OUTCOMES:
                return f"{_OUTCOMES[event.outcome]}: {view.steps[event.step].wording}"
            case e.PlanChanged():
                return next((f"Plan: {todo.content}" for todo in event.todos if todo.status == "in_progress"), "")
            case e.SentBack():
                return "Not met yet, so trying again"
            case e.Noticed():
                return event.text
        return ""


def _job_line(job: Job) -> str:
    line = f"{' '.join(job.title.split())}: {job.progress}"
    return f"{line} · {dollars(job.dollars)}" if job.dollars else line


def show_card(card: e.Approval, number: str = "") -> None:
    tell(f"\n{number}{' '.join(card.title.split())}")
    site = [("Site", card.site)] if card.site else []
    for label, value in [*site, *card.lines, *(("Warning", warning) for warning in card.warnings)]:
        tell(labelled(label, value))


def _files(sidekick: Sidekick) -> list[str]:
    written = (path for step in sidekick.view.task.steps for path in [*step.facts.files, *step.facts.images])
    return [str(Settings.current().sandbox / sidekick.reveal(path)) for path in dict.fromkeys(written)]


def _cost(usage: Usage) -> str:
    parts = [counted(usage.tool_calls + usage.calls_by_code, "step"), duration(usage.seconds)]
    return " · ".join([*parts, dollars(usage.dollars)] if usage.dollars else parts)


def show_ending(sidekick: Sidekick) -> None:
    view = sidekick.view
    for action in sidekick.pending:
        show_card(action["approval"])
    if view.turn.verdict:
        *_, answer, verdict = sidekick.reveal(list(entries(view.events)))
        tell("")
        print(harmless(f"{answer['content']}\n\n{verdict['content']}"))
    tell("")
    if view.turn.state in ("failed", "stopped"):
        tell(view.turn.failure or "Stopped.")
        for happening in happenings(view.task.steps):
            tell(f"· {sidekick.reveal(happening.line)}")
    for job in view.task.jobs:
        tell(sidekick.reveal(_job_line(job)))
    for path in _files(sidekick):
        tell(f"Saved {path}")
    tell(_cost(view.task.usage))
    if lead := _NEXT.get(sidekick.status):
        tell(f"{lead}, open this conversation in the page (sidekick-app), at /?c={sidekick.conversation_id}")


def _ledger_row(item: Item) -> dict[str, Any]:
    found = [
        each.model_dump() | {"sources": [source.location for source in step.facts.sources]}
        for step in item.steps
        for each in step.facts.extracted
    ]
    return {"item": item.cells, "outcome": item.outcome, "why": item.why, "extracted": found}


def result_of(sidekick: Sidekick) -> dict[str, Any]:
    view, status = sidekick.view, sidekick.status
    turn, usage = view.turn, asdict(view.task.usage)
    return sidekick.reveal(
        {
            "status": status,
            "conversation_id": sidekick.conversation_id,
            "answer": turn.reply.text if turn.reply else None,
            "verdict": turn.verdict.model_dump(exclude={"feedback", "varies", "nothing_new"}) if turn.verdict else None,
            "error": turn.failure or None,
            "pending": [{key: action[key] for key in ("name", "args", "description")} for action in sidekick.pending],
            "steps": [{"tool": s.tool, "wording": s.wording, "outcome": s.outcome} for s in view.task.steps],
            "happened": [each.model_dump() for each in happenings(view.task.steps)],
            "jobs": [{"title": job.title, "items": list(map(_ledger_row, job.items))} for job in view.task.jobs],
            "files": _files(sidekick),
            "usage": {key: usage[key] for key in ("calls", "input_tokens", "output_tokens", "dollars", "seconds")},
        }
    )
