"""Which calls of code are answered from the journal.

A job goes on by running its code again, after a pause, a crash or a mend alike. A call is known by what it asks and
the item that it is for, never by its place in the run, so mended code finds its earlier calls too.
"""

from collections.abc import Mapping

from sidekick_core.abilities import Ability
from sidekick_core.conversation.view import Step, View
from sidekick_core.jobs.extract import EXTRACT
from sidekick_core.jobs.loops import Loop, Visit, jobs_in_hand


def signature_of(step: Step) -> str:
    """A step's id is its parent's, its signature, and a number that tells it from an earlier try."""
    return step.id.split("/")[-2]


def lasts(step: Step) -> bool:
    """A file, unlike a mail, can simply be written again."""
    return any(effect.kind != "file" for effect in step.effects)


class Replay:
    def __init__(self, view: View, abilities: Mapping[str, Ability], parent: str, *, page_is_intact: bool) -> None:
        """`page_is_intact`: the browser is as this same run of the code left it, at a pause."""
        self._view, self._abilities, self._parent, self._page_is_intact = view, abilities, parent, page_is_intact
        self._by_signature: dict[str, Step] = {}
        self._lasting: dict[str, Step] = {}  # readings that hold for the whole task, by what was asked
        self._launched_before = {step.id for step in view.steps.values() if step.launched}
        # Code that was stopped may be run again from a later task.
        code = view.steps[parent].args
        runs = {step.parent for job in jobs_in_hand(view) for item in job.items for step in item.steps}
        stopped = {run for run in runs if view.steps[run].args == code}
        for step in (step for task in view.tasks for step in task.steps):
            if step.parent and (step.at >= view.task.started.at or step.parent in stopped):
                self.note(step)

    def note(self, step: Step) -> None:
        self._by_signature[signature_of(step)] = step
        ability = self._abilities.get(step.tool)
        holds = ability and ability.parallel and (ability.public or step.tool == EXTRACT) and not step.args.get("fresh")
        if holds and step.outcome == "done":
            self._lasting[signature_of(step).split(".")[1]] = step

    def take_in(self, loop: Loop) -> None:
        """Its job may be from the task before."""
        for step in (step for item in loop.items for step in item.steps):
            self.note(step)

    def earlier(self, signature: str, visit: Visit) -> Step | None:
        """The step that answers this call, or the unfinished one that it goes on with. None where it runs anew."""
        step = self._by_signature.get(signature)
        if step and (step.parent == self._parent if step.outcome is None else self._still_holds(step, visit)):
            return step
        return self._lasting.get(signature.split(".")[1])

    def action_taken(self, visit: Visit, tool: str) -> Step | None:
        """The item's earlier action by this tool or lane, which a call that differs from it would do a second time."""
        if not (item := visit.item):
            return None
        is_page = bool(self._abilities[tool].lane)
        is_mine_settled = item.outcome == "done" or (is_page and not self._page_is_intact)
        for step in item.actions:
            is_earlier = step.id in self._launched_before and (step.parent != self._parent or is_mine_settled)
            # An item may have two mails, but a page that is gone cannot be taken up half-way.
            is_met = not is_page and any(step is other for other in visit.steps)
            if is_earlier and not is_met and self.lane_of(step.tool) == self.lane_of(tool) and lasts(step):
                return step
        return None

    def has_failed(self, signature: str) -> bool:
        return signature in self._by_signature and self._by_signature[signature].outcome == "failed"

    def lane_of(self, tool: str) -> str:
        return (tool in self._abilities and self._abilities[tool].lane) or tool

    def _still_holds(self, step: Step, visit: Visit) -> bool:
        is_mine, item = step.parent == self._parent, visit.item
        if step.outcome in ("declined", "unknown") or (step.outcome == "done" and step.effects):
            return is_mine or bool(item) or self._view.steps[step.parent].outcome != "done"
        if not is_mine and step.outcome != "done":
            return False
        if self.lane_of(step.tool) == step.tool:
            return is_mine or bool(
                item and visit.loop and (item.actions or visit.loop.was_unfinished) and item.outcome == "done"
            )
        if (is_mine and self._page_is_intact) or self.action_taken(visit, step.tool):
            return True
        # The page is gone. A finished item that began by opening its own leaves nothing that a later one needs.
        first = next((each for each in item.steps if self.lane_of(each.tool) != each.tool), None) if item else None
        is_same_code = self._view.steps[step.parent].args == self._view.steps[self._parent].args
        was_broken_off = is_mine or (visit.loop and visit.loop.was_unfinished)
        return bool(
            item
            and first
            and item.outcome == "done"
            and self._abilities[first.tool].leads
            and is_same_code
            and was_broken_off
        )
