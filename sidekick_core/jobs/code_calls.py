"""The calls that one run of the worker's code makes. Each goes through the door, as a step under the code's own."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any, Protocol

from sidekick_core.conversation import events as e
from sidekick_core.conversation.jobs import Job
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.open_steps import finish_unknown
from sidekick_core.conversation.view import Step
from sidekick_core.documents.passages import WHOLE
from sidekick_core.documents.reading import to_text
from sidekick_core.door.calls import Call, Waiting
from sidekick_core.door.door import Door
from sidekick_core.errors import SidekickError
from sidekick_core.jobs.extract import EXTRACT, Material
from sidekick_core.jobs.loops import Loops, Visit, digest, jobs_in_hand
from sidekick_core.jobs.read_ahead import certain_fetches
from sidekick_core.jobs.replay import Replay, lasts
from sidekick_core.tools.python_calls import Answer, Halted, Trail
from sidekick_core.tools.python_sandbox import RunSandbox

READ_AHEAD = 4
_PICTURE_SECONDS = 120
_DONE_BEFORE = "Not run: this item was acted on in an earlier run, and nothing is done twice."
_OTHER_WORK = "If this is other work on the same items, give it another title and pass again=True to each."


class JobBudget(Protocol):
    def why_jobs_must_stop(self) -> str: ...
    def warn_if_dear(self, job: Job) -> None: ...


class CodeCalls:
    """Lives on the engine's loop."""

    def __init__(
        self, journal: Journal, door: Door, budget: JobBudget, parent: str, paused: set[str], heard: int
    ) -> None:
        """`paused` holds the steps whose code this process has paused, and whose page is therefore still open.

        `heard` is how much of `View.said` the worker had heard when it wrote the code.
        """
        self._journal, self._door, self._budget, self.parent, self._paused = journal, door, budget, parent, paused
        self._loops = Loops(journal, parent)
        self._heard, self._held_back = heard, 0
        self._origins: dict[int, Step] = {}  # of the texts that the code was given, by their hash
        self._ahead: dict[tuple[str, int], asyncio.Task[None]] = {}
        self._fields: dict[str, Any] = {}  # by job, what was last extracted from the whole of a fetched page
        self.names = [name for name, ability in door.abilities.items() if not ability.runs_code]
        self.has_read_private = False

    def begin(self, code: str, files: RunSandbox) -> float:
        """Returns the time that the code is to see, which is the same in every run of this step."""
        view, self._files, self._certain = self._journal.view, files, certain_fetches(code)
        for step in view.turn.steps:
            is_open = step.parent == self.parent and step.launched and step.outcome is None
            if is_open and not (step.tool in self.names and self._door.abilities[step.tool].idempotent):
                finish_unknown(self._journal, step, "Sidekick was shut down while this ran.")
        self._replay = Replay(view, self._door.abilities, self.parent, page_is_intact=self.parent in self._paused)
        self._paused.discard(self.parent)
        return view.steps[self.parent].at

    async def begin_each(self, values: list[Any], title: str, again: bool, trail: Trail) -> tuple[int, list[int]]:
        """The loop's number, and the indexes that it is to skip."""
        self._loops.follow(trail)
        loop = self._loops.begin(values, title, again)
        self._replay.take_in(loop)
        return len(self._loops.loops) - 1, sorted(loop.skipped)

    async def call(self, tool: str, positional: tuple[Any, ...], named: e.Args, trail: Trail) -> Answer:
        self._loops.follow(trail)
        try:
            return await self._call(self._loops.visit, tool, positional, named)
        except SidekickError as error:
            self._loops.visit.error = str(error)  # it made no step, and the code may swallow it
            raise

    async def _call(self, visit: Visit, tool: str, positional: tuple[Any, ...], named: e.Args) -> Answer:
        ability = self._door.abilities[tool]
        names = ["text", "fields"] if tool == EXTRACT else ability.parameters
        if len(positional) > len(names):
            raise SidekickError(f"{tool} takes {', '.join(names) or 'no arguments'}.")
        args = json.loads(json.dumps(dict(zip(names, positional, strict=False)) | named, default=str))
        if visit.loop and not visit.calls:
            await self._read_ahead(visit)
        if tool == EXTRACT:
            step = await self._extract(visit, **args)
        elif tool == "read_file" and (path := args.get("path")) in self._files.written:
            return Answer(await asyncio.to_thread(to_text, self._files.content(path), path))
        else:
            if unsaved := [name for name in self._files.written if name in _paths_in(args)]:
                raise SidekickError(f"{unsaved[0]} is saved only when this code has ended. Use it in a second run.")
            step = await self._step(visit, tool, self._masked(args))
        return self._answer(visit, step) if step else Answer(_DONE_BEFORE)

    async def finish_reading(self) -> None:
        """What was begun ahead has been paid for, so it is kept."""
        await asyncio.gather(*self._ahead.values(), return_exceptions=True)

    def end(self, trail: Trail, error: str, *, halted: bool) -> str:
        """Returns what the worker is to know of the loops."""
        self._loops.follow(trail)
        if not halted:
            self._loops.close(error)
        if error and self._files.has_changes:
            self._loops.fail_unsaved()
        held_back = f"\n[{self._held_back:,} calls were not run, since their items were acted on before. {_OTHER_WORK}]"
        return self._loops.report() + (held_back if self._held_back else "")

    def abandon(self) -> None:
        for reading in self._ahead.values():
            reading.cancel()

    def mark_saving(self) -> None:
        """Until its files are saved, the code can simply be run again."""
        self._journal.add(e.StepLaunched(step=self.parent))

    def _masked(self, args: e.Args) -> e.Args:
        vault = self._journal.vault
        return vault.mask_result(vault.mask(args, exactly=True), self._journal.view.steps[self.parent].args)

    def _answer(self, visit: Visit, step: Step) -> Answer:
        text = self._journal.vault.reveal(self._journal.whole_result(step))
        visit.steps.append(step)
        self.has_read_private |= bool(step.facts.private)
        if step.outcome == "done":
            if step.tool == EXTRACT:
                return Answer(self._journal.vault.reveal({each.field: each.value for each in step.facts.extracted}))
            self._origins[hash(text)] = step
            return Answer(text)
        ends_loop = bool(step.outcome == "declined" and step.decided and self._journal.view.declines_all(step))
        if ends_loop:
            self._loops.decline_the_rest(visit)
        return Answer(text.removeprefix("Error: "), str(step.outcome), ends_loop)

    async def _step(self, visit: Visit, tool: str, args: e.Args, unrecorded: e.Args | None = None) -> Step | None:
        """None for a call that is held back, since its item has had its action."""
        ability, item, loop = self._door.abilities[tool], visit.item, visit.loop
        if "part" in ability.parameters and not (args.get("part") or args.get("find")):
            args = args | {"part": WHOLE}
        asked = digest([tool, args])
        visit.calls[asked] += 1
        signature = f"{digest([loop.job.id, item.key]) if loop and item else ''}.{asked}.{visit.calls[asked]}"
        if (step := self._replay.earlier(signature, visit)) and step.outcome:
            return step
        if (ability.acts or (ability.lane and not ability.leads)) and self._is_held_back(visit, tool, signature):
            return None
        if not (step or visit.is_under_way or (item and item.actions and item.outcome == "not_reached")):
            self._halt_if_due()
        visit.is_under_way = bool(loop)
        if ability.acts:
            self._halt_if_another_job_settled_it(visit, tool)
        call = Call(
            step.id if step else f"{self.parent}/{signature}/{len(self._journal.view.steps)}",
            tool,
            args,
            unrecorded or {},
            parent=self.parent,
            holds_private=self._files.private,
        )
        if loop and item:
            call = replace(call, job=loop.job.id, item=item.number, rest=partial(loop.batch_after, visit.index))
        try:
            step, _ = await self._door.run(call)
        except Waiting:
            self._paused.add(self.parent)
            raise
        self._replay.note(step)
        if loop and tool == EXTRACT:
            self._budget.warn_if_dear(loop.job)
        return step

    def _halt_if_due(self) -> None:
        """Between two items, so that none is left half done."""
        if len(self._journal.view.said) > self._heard:
            raise Halted("The code was ended, since the user has just said more. Read that first.")
        if why := self._budget.why_jobs_must_stop():
            raise Halted(why)

    def _is_held_back(self, visit: Visit, tool: str, signature: str) -> bool:
        ability, item = self._door.abilities[tool], visit.item
        is_a_retry = not ability.lane and self._replay.has_failed(signature)
        if not item or is_a_retry or not (action := self._replay.action_taken(visit, tool)):
            return False
        if action.at < self._journal.view.task.started.at and ability.acts:
            raise Halted(
                f"Not run: an earlier task acted on {item.label} in another way. To finish that job, loop over only "
                f"the items that are left. {_OTHER_WORK}"
            )
        self._held_back += ability.acts
        if not ability.lane:
            visit.steps.append(action)  # it stands for this call
        # Then this call may be the one that is still owed.
        follows_a_failure = any(
            step.outcome == "failed" and step.acts and step.place < action.place for step in item.steps
        )
        visit.is_cut_off |= ability.acts and item.outcome != "done" and (bool(ability.lane) or follows_a_failure)
        return True

    def _halt_if_another_job_settled_it(self, visit: Visit, tool: str) -> None:
        if not (visit.loop and visit.item):
            return
        view, lane = self._journal.view, self._replay.lane_of(tool)
        for job in jobs_in_hand(view):
            if job is visit.loop.job or not (twin := job.by_key.get(visit.item.key)):
                continue
            if twin.outcome in ("left_out", "declined") and view.steps[job.step].at > view.turn.opening.at:
                asked = (step for item in job.items for step in item.steps if step.asked)
                if any(self._replay.lane_of(step.tool) == lane for step in asked):
                    raise Halted(f"Not run: the user chose to leave out {twin.label}. Do not work around that.")
            has_acted = any(lasts(step) and self._replay.lane_of(step.tool) == lane for step in twin.actions)
            if has_acted and not visit.loop.again and all(job is not loop.job for loop in self._loops.loops):
                raise Halted(
                    f"Not run: “{job.title}” has already acted on {twin.label}. To carry that job on, use its title. "
                    f"{_OTHER_WORK}"
                )

    async def _extract(self, visit: Visit, text: Any = None, fields: Any = None, **others: Any) -> Step | None:
        text = str(text) if isinstance(text, PurePath) else text
        if isinstance(fields, list):
            fields = dict.fromkeys(map(str, fields), "")
        if others or not (isinstance(text, str) and isinstance(fields, dict) and fields):
            raise SidekickError('It takes a text and a dict: extract(text, {"rent": "monthly, a number"}).')
        origin = self._origins.get(hash(text))
        if not origin and self._is_a_path(text):
            origin = await self._step(visit, "read_file", self._masked({"path": text}))
            if not origin or origin.outcome != "done":
                return origin
            text = self._answer(visit, origin).value
        if origin and visit.loop and origin.tool == "fetch_page":
            self._fields[visit.loop.job.id] = fields
        if (
            not origin
            and visit.steps
            and text.strip() in self._journal.vault.reveal(self._journal.whole_result(visit.steps[-1]))
        ):
            origin = visit.steps[-1]
        return await self._extract_from(visit, text, origin, fields)

    def _is_a_path(self, text: str) -> bool:
        with suppress(SidekickError, OSError, ValueError):
            return 0 < len(text) < 1000 and "\n" not in text and self._files.is_file(self._files.name(text))
        return False

    async def _extract_from(self, visit: Visit, text: str, origin: Step | None, fields: e.Args) -> Step | None:
        mask = self._journal.vault.mask
        material = Material(await asyncio.to_thread(mask, text), private=self._files.private or self.has_read_private)
        identity: Any = text
        if origin:
            material.sources, material.private = origin.facts.sources[:1], bool(origin.facts.private)
        elif self._files.private:
            material.sources = [e.Source(location=name) for name in self._files.read[-1:]]
        if origin and origin.facts.saw_image:  # pictures are never stored
            seen = await self._door.look(origin.tool, origin.args, _PICTURE_SECONDS)
            material.images = seen.images if seen else []
            identity = [text, origin.id if self._door.abilities[origin.tool].lane else material.images]
        args = {"source": digest(identity), "fields": mask({name: str(meaning) for name, meaning in fields.items()})}
        return await self._step(visit, EXTRACT, args, {"material": material})

    async def _read_ahead(self, visit: Visit) -> None:
        """Start on the next items' pages, and wait for this one's."""
        assert visit.loop
        loop = visit.loop
        if certainty := self._certain.get(loop.job.title):
            for index in range(visit.index + 1, min(visit.index + 1 + READ_AHEAD, len(loop.items))):
                item = loop.items[index]
                is_due = visit.index and item.outcome == "not_reached" and certainty.column in item.cells
                if is_due and (loop.job.id, index) not in self._ahead:
                    fields = self._fields.get(loop.job.id) if certainty.extracts else None
                    reading = self._read_early(Visit(loop, index), {"url": item.cells[certainty.column]}, fields)
                    self._ahead[loop.job.id, index] = asyncio.create_task(reading)
        if mine := self._ahead.get((loop.job.id, visit.index)):
            await asyncio.gather(mine, return_exceptions=True)  # the item's own call meets any fault again
            del self._ahead[loop.job.id, visit.index]

    async def _read_early(self, visit: Visit, args: e.Args, fields: e.Args | None) -> None:
        ability = self._door.abilities["fetch_page"]
        call = Call("", "fetch_page", args, parent=self.parent, holds_private=self._files.private)
        if not ability.public or await self._door.consent.card(ability, call, args):
            return
        if (page := await self._step(visit, "fetch_page", args)) and page.outcome == "done" and fields:
            await self._extract_from(visit, self._journal.vault.reveal(self._journal.whole_result(page)), page, fields)


def _paths_in(args: e.Args) -> list[Any]:
    return [args.get("path"), *(each for value in args.values() if isinstance(value, list) for each in value)]
