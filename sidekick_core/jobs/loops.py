"""The `each` loops of one run of code: where it stands in them, and the ledger that it leaves."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from sidekick_core.conversation import events as e
from sidekick_core.conversation.approvals.cards import Batch
from sidekick_core.conversation.jobs import Item, Job
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.view import Step, View
from sidekick_core.errors import SidekickError
from sidekick_core.text import shorten

MOST_ITEMS = 10_000
_LONGEST_CELL, _LONGEST_WHY = 4_000, 200
_MOST_NAMED = 15
_DAY = 24 * 3600
_TO_GO_ON = "To go on, run the loop again under the same title. Nothing that is done is repeated or paid for twice."


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:12]


def jobs_in_hand(view: View) -> list[Job]:
    """This task's, after those that earlier ones left unfinished. What a job only read goes stale in a day."""

    def is_left(job: Job) -> bool:
        is_fresh = job.counts["not_reached"] and view.task.started.at - view.steps[job.step].at < _DAY
        return not job.is_finished and bool(is_fresh or any(item.actions for item in job.items))

    return [*(job for task in view.tasks[:-1] for job in task.jobs if is_left(job)), *view.task.jobs]


@dataclass
class Visit:
    """This run's calls for one item, or those outside any loop."""

    loop: "Loop | None" = None
    index: int = 0
    calls: Counter[str] = field(default_factory=Counter)  # how often each was made
    steps: list[Step] = field(default_factory=list)
    is_under_way: bool = False  # a call of it has really run
    is_cut_off: bool = False  # it had acted in an earlier run, and what was left of it could not be done
    error: str = ""  # of a call that made no step

    @property
    def item(self) -> Item | None:
        return self.loop.items[self.index] if self.loop else None


@dataclass
class Loop:
    job: Job
    items: list[Item]  # in the code's order
    skipped: set[int]  # indexes
    again: bool  # the code says that it knows of any earlier job on the same items
    was_unfinished: bool

    def after(self, index: int) -> list[int]:
        return [at for at in range(index + 1, len(self.items)) if self.items[at].outcome in ("not_reached", "failed")]

    def batch_after(self, index: int) -> Batch:
        rest = [self.items[at] for at in self.after(index)]
        columns = list(dict.fromkeys(column for item in rest for column in item.cells))
        rows = {item.number: [item.cells.get(column, "") for column in columns] for item in rest}
        return Batch(title=self.job.title, columns=columns, rows=rows)


class Loops:
    def __init__(self, journal: Journal, parent: str) -> None:
        self._journal, self._parent = journal, parent
        self.loops: list[Loop] = []
        self._open = [Visit()]  # the innermost is last
        self._titles: Counter[str] = Counter()

    @property
    def visit(self) -> Visit:
        return self._open[-1]

    def begin(self, values: list[Any], title: str, again: bool) -> Loop:
        if len(values) > MOST_ITEMS:
            raise SidekickError(f"each takes at most {MOST_ITEMS:,} items, and this has {len(values):,}.")
        title = self._journal.vault.mask(shorten(" ".join(title.split()) or "Working through the list", 120))
        self._titles[title] += 1
        title += f" ({self._titles[title]})" if self._titles[title] > 1 else ""
        listed, twins = [], Counter[str]()
        for cells in self._journal.vault.mask([_cells(value) for value in values]):
            twins[key := digest(self._journal.vault.reveal(cells))] += 1
            cells = {column: shorten(text, _LONGEST_CELL) for column, text in cells.items()}
            listed.append(e.ListedItem(key=f"{key}{twins[key]}", cells=cells))
        earlier = self._carried_on(title, [each.key for each in listed])
        job_id = earlier.id if earlier else f"{self._parent}/{digest(title)}"
        new = [each for each in listed if not earlier or each.key not in earlier.by_key]
        was_unfinished = not (earlier and earlier.is_finished)
        if new or not earlier or earlier.step != self._parent:
            self._journal.add(e.JobStarted(job=job_id, step=self._parent, title=title, items=new))
        job = self._journal.view.jobs[job_id]
        items = [job.by_key[each.key] for each in listed]
        skipped = {at for at, item in enumerate(items) if self._is_left(item)}
        self.loops.append(Loop(job, items, skipped, again, was_unfinished))
        return self.loops[-1]

    def follow(self, trail: list[tuple[int, int]]) -> None:
        """Each turn is a loop's number and the index that it moved to, or -1 at its end."""
        if not trail:
            return
        with self._journal.locked():
            for number, index in trail:
                loop = self.loops[number]
                while any(visit.loop is loop for visit in self._open):
                    self._end(self._open.pop())
                if index >= 0:
                    self._open.append(Visit(loop, index))

    def close(self, error: str) -> None:
        while self.visit.loop:
            self._end(self._open.pop(), error)

    def fail_unsaved(self) -> None:
        """The code's changes to files are dropped when it fails, so items that did nothing else are not done."""
        with self._journal.locked():
            for loop in self.loops:
                for item in (item for item in loop.items if item.outcome == "done" and not item.actions):
                    why = "the code failed before its files were saved"
                    self._journal.add(e.ItemEnded(job=loop.job.id, item=item.number, outcome="failed", why=why))

    def decline_the_rest(self, visit: Visit) -> None:
        assert visit.loop
        with self._journal.locked():
            for at in visit.loop.after(visit.index):
                number = visit.loop.items[at].number
                self._journal.add(e.ItemEnded(job=visit.loop.job.id, item=number, outcome="declined"))

    def report(self) -> str:
        """For the worker, whatever the code printed or swallowed."""
        jobs = [loop.job for loop in self.loops]
        amiss = [job for job in jobs if job.not_done or job.passed_over]
        lines = [line for job in (jobs if len(jobs) <= 5 else amiss[:5]) for line in _account_of(job)]
        return "\n".join(
            [*lines, _TO_GO_ON] if any(job.counts["not_reached"] + job.counts["failed"] for job in jobs) else lines
        )

    def _carried_on(self, title: str, keys: list[str]) -> Job | None:
        """One of this title with some of these items, or an unfinished one that only read the very same."""
        jobs = [
            job for job in jobs_in_hand(self._journal.view)[::-1] if all(job is not loop.job for loop in self.loops)
        ]
        for job in jobs:
            if job.title == title and (job.step == self._parent or any(key in job.by_key for key in keys)):
                return job
        only_read = (job for job in jobs if not job.is_finished and not any(item.actions for item in job.items))
        return next((job for job in only_read if list(job.by_key) == keys and job.step != self._parent), None)

    def _is_left(self, item: Item) -> bool:
        """What this same code has met and got past is met again, so that the code goes as it went."""
        was_met = item.ended_under == self._parent and bool(item.steps)
        return item.outcome == "left_out" or (item.outcome in ("unknown", "declined") and not was_met)

    def _end(self, visit: Visit, error: str = "") -> None:
        assert visit.loop and visit.item
        outcome, why = _outcome(visit, error)
        if outcome != visit.item.outcome or not visit.item.ended_under:
            why = shorten(" ".join(why.split()), _LONGEST_WHY)
            self._journal.add(e.ItemEnded(job=visit.loop.job.id, item=visit.item.number, outcome=outcome, why=why))


def _outcome(visit: Visit, error: str) -> tuple[e.ItemOutcome, str]:
    """By its steps, since the code may have swallowed an error."""
    if visit.is_cut_off:
        return "unknown", "It was broken off part-way, after an action."
    for step in visit.steps:
        if step.outcome in ("unknown", "declined"):
            return step.outcome, step.wording
    for at, step in enumerate(visit.steps):
        # A failed reading may be made good by another way of reading, and a failed action only by another try.
        later = (other for other in visit.steps[at + 1 :] if other.outcome == "done" and not other.facts.extracted)
        is_mended = any(_mends(other, step) for other in later)
        if step.outcome == "failed" and not is_mended:
            return "failed", step.result.removeprefix("Error: ")
    return ("failed", error or visit.error) if error or visit.error else ("done", "")


def _mends(later: Step, failed: Step) -> bool:
    if not failed.acts:
        return later.tool == failed.tool or bool(later.facts.sources)
    return later.tool == failed.tool and (later.args == failed.args or bool(later.effects and not failed.effects))


def _cells(value: Any) -> dict[str, str]:
    if isinstance(value, list | tuple):
        value = dict(enumerate(value, 1))
    cells: dict[str, str] = {}
    for name, cell in value.items() if isinstance(value, dict) else [("", value)]:
        if isinstance(cell, dict):  # such as the row of a numbered pair
            cells |= {f"{name} {inner}" if inner in cells else inner: text for inner, text in _cells(cell).items()}
        else:
            cells[str(name)] = "" if cell is None else f"{cell:.15g}" if isinstance(cell, float) else str(cell)
    return cells


def _account_of(job: Job) -> list[str]:
    def named(items: list[Item]) -> str:
        names = [f"{item.label} ({item.why})" if item.why else item.label for item in items[:_MOST_NAMED]]
        return "; ".join(names) + (f"; and {len(items) - _MOST_NAMED:,} more" if len(items) > _MOST_NAMED else "")

    groups: dict[str, list[Item]] = {}
    for item in job.items:
        if item.outcome not in ("done", "not_reached"):
            groups.setdefault(item.outcome.replace("_", " ").capitalize(), []).append(item)
        latest = {each.field: each.value for step in item.steps for each in step.facts.extracted}
        for name in (name for name, value in latest.items() if value is None):
            groups.setdefault(f"extract found no {name}", []).append(item)
    if job.passed_over:
        groups["No action was taken"] = job.passed_over
    return [f"[{job.title}: {job.progress}.]", *(f"[{title}: {named(items)}]" for title, items in groups.items())]
