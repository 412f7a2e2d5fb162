"""What code did for many items: a ledger and a sample for the judge, and the items that were not done."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import TypeVar

from sidekick_core.conversation.events import Extracted
from sidekick_core.conversation.jobs import Item, Job
from sidekick_core.conversation.verdicts import JudgedPoint
from sidekick_core.conversation.view import Step, Task
from sidekick_core.sourcing.provenance import text_of
from sidekick_core.text import shorten
from sidekick_core.verdict.judge import AuditedPoint
from sidekick_core.verdict.wording import listed

T = TypeVar("T")
_SAMPLE, _MOST_OF_AN_ITEM, _MOST_NAMED, _MOST_QUOTES = 5, 12, 30, 150
_GO_ON = "Run the loop again, which skips the items that are done, or tell the user which are missing and why."


def spread(items: Sequence[T], count: int) -> Sequence[T]:
    """A sample at even distances, with the first and the last."""
    return items if len(items) <= count else [items[at * (len(items) - 1) // (count - 1)] for at in range(count)]


def sampled_items(task: Task) -> list[Item]:
    return [item for job in task.jobs for item in spread([it for it in job.items if it.outcome == "done"], _SAMPLE)]


def steps_to_show(task: Task, unasked: Collection[int]) -> list[Step]:
    """The worker's own, and of the calls by code a sample: whole items, calls outside any loop, and unasked effects."""
    by_code = [step for step in task.steps if step.parent]
    kinds = defaultdict[object, list[Step]](list)
    for step in (step for step in by_code if not step.item or step.number in unasked):
        kinds[step.tool, step.outcome, step.number in unasked].append(step)
    sample = {step.id for steps in kinds.values() for step in spread(steps, _SAMPLE)}
    sample |= {step.id for item in sampled_items(task) for step in item.steps[-_MOST_OF_AN_ITEM:]}
    return [step for step in task.steps if not step.parent or step.id in sample]


def ledger(job: Job) -> str:
    """Its calls, the items that stand out, and each kind of quote that `extract` took a value from."""
    steps = [step for item in job.items for step in item.steps]
    calls = Counter(" ".join([step.tool, *(it.action for it in step.effects), f"{step.outcome}"]) for step in steps)
    lines = [job.title, f"Calls: {', '.join(f'{count} × {call}' for call, count in calls.items())}"]
    lines += [f"{_described(item)} {shorten(item.why, 100)}" for item in job.not_done[:_MOST_NAMED]]
    lines += [f"{item.label}: no action was taken" for item in job.passed_over[:_MOST_NAMED]]
    alike = defaultdict[tuple[str, str], list[tuple[Item, Extracted]]](list)
    for item in job.items:
        for each in {each.field: each for step in item.steps for each in step.facts.extracted}.values():
            alike[each.field, _shape(each)].append((item, each))
    for found in spread(sorted(alike.values(), key=len), _MOST_QUOTES):
        (item, each), others = found[0], f" and {len(found) - 1} like it" if found[1:] else ""
        source = f"{shorten(str(each.value), 80)} from “{shorten(each.quote, 120)}”" if each.quote else "not found"
        lines.append(f"{each.field}: {source} ({item.label}{others})")
    return "\n".join(lines)


def items_left(task: Task) -> list[str]:
    return [_described(item) for job in task.jobs for item in _left(job, task)]


def job_faults(task: Task) -> Iterator[AuditedPoint]:
    """Whatever the code printed. The user may leave items out, and a search may stop once it has found its item."""
    for job in task.jobs:
        broke_off = job.has_acted or any(step.id == job.step and step.outcome != "done" for step in task.steps)
        excused = ("left_out",) if broke_off else ("left_out", "not_reached")
        if left := [item for item in _left(job, task) if item.outcome not in excused]:
            reason = f"{len(left):,} of {len(job.items):,} not done: {listed([item.label for item in left], '; ')}."
            # What fails a second time, such as a dead link, will fail a third.
            may_go_on = task.turns[-1].attempts == 1 and any(item.outcome in ("failed", "not_reached") for item in left)
            point = JudgedPoint(criterion=f"{job.title}: every item", kind="action", reason=reason, met=False)
            yield AuditedPoint(point, f"{reason} {_GO_ON}" if may_go_on else "")


def _left(job: Job, task: Task) -> list[Item]:
    """The items that are not done, but for a few that failed and that the worker then did in another way."""
    last = max((item.steps[-1].number for item in job.items if item.steps), default=0)
    later = [step for step in task.steps[last:] if step.outcome == "done"]
    if due := {(it.kind, it.action) for item in job.items for step in item.steps for it in step.effects}:
        # To name an item in a report is not to do it: the action must be of the loop's own kind, and aimed at it.
        alike = [(step, it) for step in later for it in step.effects if (it.kind, it.action) in due]
        given = text_of([it.target if it.kind in ("mail", "file") else step.final_args for step, it in alike])
    else:
        given = text_of([step.final_args for step in later if step.facts.sources])

    def is_mended(item: Item) -> bool:
        name = max(item.cells.values(), key=len, default="") or item.key
        return item.outcome == "failed" and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", given))

    return [item for at, item in enumerate(job.not_done) if at >= _MOST_NAMED or not is_mended(item)]


def _described(item: Item) -> str:
    return f"{item.label} ({item.outcome.replace('_', ' ')})"


def _shape(found: Extracted) -> str:
    """Quotes that differ only in their figures and their value say the same thing of different items."""
    value = f"{found.value:g}" if isinstance(found.value, float) else str(found.value)
    quote = re.sub(r"(?<=\d),(?=\d{3})", "", found.quote)
    marked = re.sub(r"\d+", "#", re.sub(rf"(?<!\w){re.escape(value)}(?!\d)", "§", quote, count=1))
    return marked if "§" in marked or type(found.value) in (int, float) else f"{marked} {value}"
