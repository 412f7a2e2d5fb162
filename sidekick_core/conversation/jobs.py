"""The ledger of an `each` loop: its items, and what became of each."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from sidekick_core.conversation import events as e
from sidekick_core.text import shorten

if TYPE_CHECKING:
    from sidekick_core.conversation.view import Step

Standing = e.ItemOutcome | Literal["not_reached"]
_LONGEST_LABEL = 80


@dataclass
class Item:
    number: int  # within its job, from 1
    key: str  # the same for the same item in a later run of the code
    cells: dict[str, str]  # its values by column; a plain value has the one column ""
    steps: list["Step"] = field(default_factory=list)  # of every run
    outcome: Standing = "not_reached"
    why: str = ""  # of one that is not done
    ended_under: str = ""  # the step whose code last got past it

    @property
    def label(self) -> str:
        return shorten(", ".join(filter(None, self.cells.values())), _LONGEST_LABEL) or f"Item {self.number}"

    @property
    def actions(self) -> list["Step"]:
        """The steps that changed something, or may have."""
        return [
            step
            for step in self.steps
            if step.launched and (step.outcome in (None, "unknown") or (step.outcome == "done" and step.effects))
        ]


@dataclass
class Job:
    """When mended code goes through the same items, it carries the same job on."""

    id: str
    title: str
    step: str  # the step whose code ran it last
    items: list[Item] = field(default_factory=list)
    by_key: dict[str, Item] = field(default_factory=dict)
    counts: Counter[Standing] = field(default_factory=Counter)
    approvals: list["Step"] = field(default_factory=list)  # whose cards were approved for the rest of the batch
    dollars: float | None = 0.0  # spent on `extract`

    @property
    def progress(self) -> str:
        """Such as "37 of 200, 2 failed"."""
        others = [f"{self.counts[each]:,} {each.replace('_', ' ')}" for each in _AMISS if self.counts[each]]
        return ", ".join([f"{len(self.items) - self.counts['not_reached']:,} of {len(self.items):,}", *others])

    @property
    def is_finished(self) -> bool:
        return not (self.counts["not_reached"] or self.counts["failed"] or self.counts["unknown"])

    @property
    def has_acted(self) -> bool:
        return any(item.actions for item in self.items)

    @property
    def kinds(self) -> set[str]:
        """Of the effects that its items had, or were to have."""
        return {effect.kind for item in self.items for step in item.steps for effect in step.effects}

    @property
    def is_false_start(self) -> bool:
        """Its code broke before anything came of it, so the next job takes its place."""
        came_to_nothing = self.counts["not_reached"] + self.counts["failed"] == len(self.items)
        return came_to_nothing and self.counts["failed"] <= 1 and not self.has_acted

    @property
    def not_done(self) -> list[Item]:
        return [item for item in self.items if item.outcome != "done"]

    @property
    def passed_over(self) -> list[Item]:
        """Done with no action, where others had one: the code skipped them, or swallowed an error of its own."""
        idle = [item for item in self.items if item.outcome == "done" and not item.actions]
        return idle if self.has_acted else []

    def add(self, listed: list[e.ListedItem]) -> None:
        for each in listed:
            self.items.append(Item(len(self.items) + 1, each.key, each.cells))
            self.by_key[each.key] = self.items[-1]
        self.counts["not_reached"] += len(listed)

    def end(self, number: int, outcome: Standing, why: str = "") -> None:
        item = self.items[number - 1]
        self.counts[item.outcome] -= 1
        self.counts[outcome] += 1
        item.outcome, item.why = outcome, why


_AMISS: tuple[Standing, ...] = ("failed", "declined", "unknown", "left_out")
