"""A watch that needs no model: repeat the last run's reads, and see whether the model would be shown anything new."""

import difflib
import hashlib
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import date
from urllib.parse import unquote

from sidekick_core.abilities import Result
from sidekick_core.conversation.checklists import first_checklist
from sidekick_core.conversation.events import Args, Facts
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.view import Step, Task, View
from sidekick_core.errands.runs import Run, portable, was_left_alone
from sidekick_core.errands.schedules import Schedule
from sidekick_core.errands.store import Errand
from sidekick_core.memory.facts import facts_hash
from sidekick_core.privacy.vault import PLACEHOLDER
from sidekick_core.text import shorten
from sidekick_core.workspace.sandbox import Sandbox

WEEK = 7 * 24 * 3600
STEP_SECONDS = 180
MOST_LINES = 12
LINE_LENGTH = 240
# Code can write a file for one input and not for another, so it is never run again. The files stand for it.
CODE_TOOL = "run_python"

Look = Callable[[str, Args, float], Awaitable[Result | None]]  # the door, for a caller that cannot ask

_CLOCK_OR_CHANCE = re.compile(r"\b(?:now|today|time)\(|\brandom\b")
_NUMBER = re.compile(r"\d+(?:[-/.]\d+)*")  # or several that are joined, as in a date


@dataclass(frozen=True)
class Surroundings:
    """What a run's answer may rest on besides its reads."""

    facts_hash: str
    files_hash: str

    @classmethod
    def of(cls, sandbox: Sandbox) -> "Surroundings":
        files = repr([(entry.path, entry.size, entry.modified) for entry in sandbox.everywhere()])
        return cls(facts_hash(), hashlib.sha256(files.encode(errors="replace")).hexdigest()[:16])


def reads_to_repeat(errand: Errand, last: Run, now: float, around: Surroundings) -> list[Step]:
    """The steps whose results, if unchanged, leave the last run's answer standing. Empty where there is any doubt."""
    if last.status != "met" or last.id <= errand.edited_after or last.facts_hash != around.facts_hash:
        return []
    if abs(_following_time(errand, now) - last.started) > WEEK or not (view := Journal(last.conversation).view).tasks:
        return []
    task = view.tasks[0]
    reads = [step for step in task.steps if (step.reads or step.acts) and not (step.effects or step.withheld)]
    code = [step for step in reads if step.tool == CODE_TOOL]
    doubts = [
        not _only_watched(view),
        not any(step.outcome == "done" and (step.facts.sources or step not in code) for step in reads),
        any(step.asked or step.facts.files or step.facts.saw_image or not step.reads for step in reads),
        any(step.outcome not in ("done", "failed") for step in reads),
        any(_CLOCK_OR_CHANCE.search(str(step.args)) for step in code),
        code and last.files_hash != around.files_hash,
        date.fromtimestamp(now) != date.fromtimestamp(last.started) and _chose_a_number(task, reads),
    ]
    return [] if any(doubts) else reads


async def first_change(journal: Journal, reads: list[Step], look: Look) -> str:
    """What differs, in words for the model, or nothing. It stops there: later steps suited the old page."""
    for step in reads:
        if step.tool != CODE_TOOL and (change := await _change_in(step, look, journal)):
            return portable(journal, f"The step {json.dumps(step.wording, ensure_ascii=False)} {change}")
    return ""


def _following_time(errand: Errand, now: float) -> float:
    """The next chance of a full run, if this one is passed up."""
    following = Schedule.parse(errand.schedule).next_after(now) if errand.schedule else None
    return following.timestamp() if following else now


def _only_watched(view: View) -> bool:
    """It had nothing to do but read, and tell the user if there was news, which then is news no longer."""
    task, checklist = view.tasks[0], first_checklist(view)
    verdict = task.turns[-1].verdict
    if not verdict or verdict.varies or not was_left_alone(task):
        return False
    actions = [point for point in checklist.points if point.effect not in ("none", None)] if checklist else []
    may_push = any(point.effect == "push" for point in actions)
    return all(point.conditional for point in actions) and all(
        may_push and effect.kind == "push" and step.outcome == "done" for step in task.steps for effect in step.effects
    )


def _chose_a_number(task: Task, reads: list[Step]) -> bool:
    """One that came from neither the user nor an earlier result may stand for that day, in whatever notation.

    A search for mail after yesterday would then stay unchanged for ever.
    """
    given = _numbers([task.started.request, task.criteria, task.started.facts])
    for step in reads:
        if not _numbers(step.args) <= given:
            return True
        given |= _numbers([_undated(step.result, step.facts), step.facts.links])
    return False


def _numbers(value: object) -> set[str]:
    return set(_NUMBER.findall(unquote(PLACEHOLDER.sub("", str(value)))))


async def _change_in(step: Step, look: Look, journal: Journal) -> str:
    if (seen := await look(step.tool, step.args, STEP_SECONDS)) is None:
        return "would now need approval, change something or is no longer possible, so it was not repeated."
    text, failed, facts = seen.text, not seen.succeeded, seen.facts
    if failed or step.outcome == "failed":
        # A site that turns the plain reader away each time, before the browser gets in, is no news.
        is_as_before = failed and step.outcome == "failed" and text and text in step.result
        return "" if is_as_before else "failed this time." if failed else "failed then, but works now."
    if facts.effects or facts.saw_image:
        return "does more than it did."
    then, fresh = _undated(journal.whole_result(step), step.facts), _undated(text, facts)
    if then == fresh:
        return ""
    # Only a step's own result tells the guards that something private has been read.
    is_private = step.facts.private or facts.private or not step.facts.sources
    return "gives something else now." + ("" if is_private else f" What went (-) and came (+):\n{_diff(then, fresh)}")


def _undated(text: str, facts: Facts) -> str:
    return text.replace(facts.retrieved, "", 1)


def _diff(then: str, fresh: str) -> str:
    old, new = then.splitlines(), fresh.splitlines()
    lines = []
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            lines += [("-", line) for line in old[start:end]] + [("+", line) for line in new[new_start:new_end]]
    # Quoted, so that a page's words cannot pass for the user's.
    shown = [
        f"{sign} {json.dumps(shorten(line, LINE_LENGTH), ensure_ascii=False)}" for sign, line in lines[:MOST_LINES]
    ]
    return "\n".join([*shown, "…"] if len(lines) > MOST_LINES else shown)
