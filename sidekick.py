"""`Sidekick`: one conversation with a worker, its tools and its evaluator. It runs work, check, retry."""

import asyncio
import atexit
import functools
import threading
import weakref
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import wait as wait_for_futures
from contextlib import suppress
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from sidekick_core import engine
from sidekick_core.conversation import events as e
from sidekick_core.conversation.approvals.decisions import read_decision, record_decisions
from sidekick_core.conversation.approvals.rules import grant_for
from sidekick_core.conversation.happenings import record_late_change
from sidekick_core.conversation.history import Entry, describe, entries
from sidekick_core.conversation.journal import Journal, Status
from sidekick_core.conversation.listing import erase_conversation
from sidekick_core.conversation.open_steps import close_open_steps
from sidekick_core.conversation.runs import Runs
from sidekick_core.conversation.user_messages import as_event, attach, check_message
from sidekick_core.conversation.view import Step, View
from sidekick_core.errors import SidekickError
from sidekick_core.memory.facts import list_facts, remembered
from sidekick_core.settings import Settings
from sidekick_core.skills.store import note_on_skills
from sidekick_core.verdict.plan import settled
from sidekick_core.workspace.folders import note_on_folders

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

    from sidekick_core.agent.worker import Worker
    from sidekick_core.browser.session import Browser
    from sidekick_tools import Toolbox

P = ParamSpec("P")
T = TypeVar("T")
Decision = Mapping[str, Any]
CLOSE_SECONDS = 15
WARM_UP_AFTER_SECONDS = 1.0  # lets the page be served first

_alive: "weakref.WeakSet[Sidekick]" = weakref.WeakSet()


def _on_engine(method: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def hop(*args: P.args, **kwargs: P.kwargs) -> T:
        return await engine.run(method(*args, **kwargs))

    return hop


class Sidekick:
    """Making one starts nothing. Its methods work from any event loop, and refuse by raising `SidekickError`."""

    def __init__(self, conversation_id: str | None = None, *, tools: Sequence["BaseTool"] = ()) -> None:
        self._journal = Journal(conversation_id)
        self._runs = Runs(self._journal, self._work_check_retry, self._after_run, _explain)
        self._own_tools = list(tools)
        self._toolbox: Toolbox | None = None
        self._worker: Worker | None = None
        self._settings: Settings | None = None
        self._setting_up = asyncio.Lock()
        self._idle_timer: asyncio.TimerHandle | None = None
        self._shown: set[str] = set()
        self.conversation_id = self._journal.conversation
        self.activity = ""
        self.tools: list[BaseTool] = []

    # The loop

    async def _work_check_retry(self) -> None:
        worker, journal = await self._set_up(), self._journal
        worker.require_model()
        attempts = Settings.current().count("SIDEKICK_ATTEMPTS", 3)
        while (heard := await worker.work()) is not None:
            self.activity = "Checking the answer…"
            verdict = await self._check(worker)
            self.activity = ""
            with journal.locked() as view:
                unmet, unheard = verdict.status == "not_met", len(view.said) > heard
                if unheard and worker.budget.calls_left > 0:
                    journal.add(e.Resumed())  # the user said more meanwhile
                elif unmet and verdict.feedback and view.turn.attempts < attempts and not worker.budget.is_spent:
                    journal.add(e.SentBack(feedback=verdict.feedback))
                else:
                    if (todos := settled(view.task, verdict)) != view.task.todos:
                        journal.add(e.PlanChanged(todos=todos))
                    if unheard:
                        journal.add(e.Noticed(text="The budget ran out before your last message could be acted on."))
                        if verdict.status == "met":
                            verdict.status, verdict.summary = "not_met", "Your last message was not acted on."
                    capped = worker.budget.is_spent and (verdict.status != "met" or unheard)
                    journal.add(e.Judged(verdict=verdict, capped=capped))
                    self._runs.release()
                    return

    async def _check(self, worker: "Worker") -> e.Verdict:
        """A page may save a change after the worker's last step, even while that is being judged."""
        if self.browser:
            await self.browser.await_saves()
        start, verdict = self.view.cursor, await worker.evaluate()
        is_outdated = any(isinstance(event, e.SavedLater) for event in self.view.events[start:])
        return await self._check(worker) if is_outdated else verdict

    # Commands that wait for a pause or the end

    @_on_engine
    async def run_turn(
        self, message: str, success_criteria: str | None = "", history: Sequence[Entry] | None = None, **options: Any
    ) -> list[Entry]:
        """Send a message, and return `history` with the new entries. `options` are those of `send`."""
        start = self.view.cursor
        await self.send(message, success_criteria, **options)
        return await self._entries_when_idle(history, start)

    @_on_engine
    async def resume(
        self, history: Sequence[Entry] | None = None, decisions: Sequence[Decision] | None = None
    ) -> list[Entry]:
        """Approve all pending actions, or decide each in order. With none pending, carry on an unfinished run."""
        start, steps = self.view.cursor, self.view.pending
        actions = {step.asked.action for step in steps if step.asked}
        if self._shown and not actions <= self._shown:
            # The cards that this caller saw were decided elsewhere, and it has not seen these.
            return await self._entries_when_idle(history, start)
        if steps:
            await self._decide(steps, [{"type": "approve"}] * len(steps) if decisions is None else decisions)
        elif self.status in ("interrupted", "stopped", "failed", "unchecked"):
            await self.carry_on()
        return await self._entries_when_idle(history, start)

    async def _entries_when_idle(self, history: Sequence[Entry] | None, start: int) -> list[Entry]:
        await self._runs.wait()
        self._note_shown()
        new = self.reveal(list(entries(self.view.events, start)))
        if failure := self._journal.unsaved_failure:  # the disk is full
            new.append({"role": "notice", "content": failure})
        return [*(history or []), *new]

    # Commands that return at once

    @_on_engine
    async def send(
        self,
        message: str,
        success_criteria: str | None = "",
        *,
        attachments: Sequence[str | PathLike[str]] = (),
        background: str = "",
        unasked: Sequence[str] = (),
        max_dollars: float | None = None,
        same_task: bool = False,
        standing: bool = False,
        background_is_public: bool = False,
        skill: str = "",
        code: str = "",
    ) -> None:
        """Start a task, answer the worker's question, or steer the run. `same_task` carries an ended task on."""
        journal, criteria = self._journal, (success_criteria or "").strip()
        check_message(message, criteria, self.view, self.status)
        skills = "" if standing else await asyncio.to_thread(note_on_skills)
        task = e.TaskStarted(
            request=message.strip(),
            criteria=criteria,
            attachments=await asyncio.to_thread(attach, attachments) if attachments else [],
            background="\n\n".join(filter(None, [remembered(), note_on_folders(), skills, background])),
            facts=list(list_facts().values()),
            background_is_public=background_is_public,
            unasked=list(unasked),
            max_dollars=max_dollars,
            standing=standing,
            skill=skill,
            code=code,
        )
        task = journal.vault.mask(task)
        if self.view.stop_asked:
            await self._runs.wait()  # a steer would be lost with the run that is ending
        with journal.locked() as view:
            status = self.status
            check_message(message, criteria, view, status)
            if status != "working":
                close_open_steps(journal)
            journal.add(as_event(task, view, status, same_task))
            if status != "working":
                self._runs.start()

    @_on_engine
    async def decide(self, action_id: str, decision: Decision) -> bool:
        """Decide one action. False if it is no longer pending. An approved one runs at once."""
        steps = [step for step in self.view.pending if step.asked and step.asked.action == action_id]
        return bool(steps) and await self._decide(steps, [decision])

    @_on_engine
    async def check_edit(self, action_id: str, decision: Decision) -> e.Approval | None:
        """The card as an edit would leave it, with its warnings. It decides nothing, and refuses as `decide` would."""
        for step in self.view.pending:
            if step.asked and step.asked.action == action_id:
                return self.reveal((await self._read_decision(step, decision)).approval)
        return None

    async def _read_decision(self, step: Step, decision: Decision) -> e.Decided:
        decided = self._journal.vault.mask(read_decision(step, decision), exactly=True)
        if decided.args is not None:
            decided.approval = await (await self._set_up()).door.consent.check_edit(step, decided.args)
        return decided

    async def _decide(self, steps: list[Step], decisions: Sequence[Decision]) -> bool:
        if isinstance(decisions, Mapping) or len(decisions) != len(steps):
            raise SidekickError(f"Give a list with one decision for each pending action. There are {len(steps)}.")
        decided = [await self._read_decision(*pair) for pair in zip(steps, decisions, strict=True)]
        with self._journal.locked():
            if not record_decisions(self._journal, decided):
                return False
            if self.status != "working":
                self._journal.add(e.Resumed())
                self._runs.start()
        return True

    @_on_engine
    async def carry_on(self) -> None:
        """Continue after a crash or a stop, retry a fault, a check or a missing answer, or go on past the budget."""
        with self._journal.locked() as view:
            if self.status in ("interrupted", "stopped", "failed", "unchecked"):
                self._journal.add(e.Resumed())
            elif view.tasks and view.turn.capped:
                self._journal.add(e.KeptGoing())
            elif view.tasks and view.turn.lacks_answer:
                self._journal.add(e.KeptGoing(retry=True))
            else:
                return
            self._runs.start()

    @_on_engine
    async def wait(self) -> None:
        """Until the run pauses or ends."""
        await self._runs.wait()

    @_on_engine
    async def stop(self) -> None:
        """End the run, wherever it is running. Actions that wait for approval are dropped."""
        await self._runs.stop()

    @_on_engine
    async def suggest_criteria(self, request: str) -> str:
        check_message(request, "", View(), "new")
        return self.reveal(await (await self._set_up()).suggest_criteria(self._journal.vault.mask(request)))

    @_on_engine
    async def delete(self) -> None:
        await self._runs.stop()
        await self._close()
        erase_conversation(self.conversation_id)

    # Opening and closing

    @_on_engine
    async def setup(self) -> None:
        """Load the tools and build the worker. The browser starts only when it is needed."""
        await self._set_up()

    async def _set_up(self) -> "Worker":
        async with self._setting_up:
            settings = Settings.current()
            if self._worker is None or settings != self._settings or (self._toolbox and self._toolbox.has_changed):
                # These take seconds to import, which neither the page's start nor other runs should wait for.
                toolbox_type, worker_type = await asyncio.to_thread(_import_the_heavy_parts)
                self._toolbox = self._toolbox or toolbox_type(
                    self._own_tools, self._show_activity, partial(grant_for, self._journal), self.conversation_id
                )
                self._toolbox.browser.on_late_change(partial(record_late_change, self._journal))
                _alive.add(self)
                abilities = await self._toolbox.abilities()
                self._worker = await worker_type.create(
                    self._journal, settings, abilities, self._show_draft, self._show_activity
                )
                self._settings, self.tools = settings, [ability.tool for ability in abilities]
            if self._runs.running and self._toolbox:
                for problem in self._toolbox.new_problems():
                    self._journal.add(e.Noticed(text=problem))
            return self._worker

    def cleanup(self) -> None:
        """Close the browser and the MCP sessions. A run of this object's is stopped; a pause stays pending."""
        if self._toolbox or self._runs.running:
            closing = engine.submit(self._close())
            if not engine.is_current_thread():
                wait_for_futures([closing], CLOSE_SECONDS)

    async def _close(self) -> None:
        if self._runs.running:
            await self._runs.stop()
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._toolbox:
            await self._toolbox.close()

    def _after_run(self) -> None:
        self.activity = self._runs.draft = ""
        if self._idle_timer:
            self._idle_timer.cancel()
        self._idle_timer = engine.loop().call_later(self._idle_seconds, self._close_if_idle)

    def _close_if_idle(self) -> None:
        if self.status in ("working", "paused") or (self.browser and self.browser.taken_over):
            self._idle_timer = engine.loop().call_later(self._idle_seconds, self._close_if_idle)
        else:
            self.cleanup()

    @property
    def _idle_seconds(self) -> float:
        return 60 * (self._settings.number("SIDEKICK_IDLE_MINUTES", 30) if self._settings else 30)

    # What there is to see

    @property
    def view(self) -> View:
        """The conversation with placeholders. `reveal` gives the real values."""
        return self._journal.view

    def reveal(self, value: T) -> T:
        return self._journal.vault.reveal(value)

    @property
    def status(self) -> Status:
        return self._journal.status

    @property
    def history(self) -> list[Entry]:
        return self.reveal(list(entries(self.view.events)))

    @property
    def todos(self) -> list[dict[str, str]]:
        view = self.view
        return self.reveal([todo.model_dump() for todo in view.task.todos]) if view.tasks else []

    @property
    def paused(self) -> bool:
        self._note_shown()
        status, view = self.status, self.view
        if status != "working" or not view.pending:
            return status == "paused"
        # An approved action runs at once, while the other cards of its pause still wait.
        last = next(each for each in reversed(view.events) if isinstance(each, e.Decided | e.ApprovalAsked))
        return isinstance(last, e.Decided) and not last.rule

    @property
    def pending(self) -> list[dict[str, Any]]:
        self._note_shown()
        return [
            self.reveal(
                {
                    "id": step.asked.action,
                    "name": step.tool,
                    "args": step.final_args,
                    "description": describe(step.asked.approval),
                    "allowed_decisions": step.asked.approval.decisions,
                    "approval": step.asked.approval,
                }
            )
            for step in self.view.pending
            if step.asked
        ]

    @property
    def draft(self) -> str:
        """The answer as it streams in."""
        return self.reveal(self._runs.draft)

    @property
    def worker(self) -> Any:
        """The compiled agent, or None before `setup`."""
        return self._worker and self._worker.graph

    @property
    def browser(self) -> "Browser | None":
        return self._toolbox.browser if self._toolbox else None

    @property
    def in_use(self) -> bool:
        return self._runs.running or bool(self.browser and self.browser.is_open)

    def _note_shown(self) -> None:
        self._shown = {step.asked.action for step in self.view.pending if step.asked} or self._shown

    def _show_draft(self, text: str) -> None:
        self._runs.draft = text

    def _show_activity(self, text: str) -> None:
        self.activity = text


def _import_the_heavy_parts() -> "tuple[type[Toolbox], type[Worker]]":
    with engine.collector_paused():
        from sidekick_core.agent.worker import Worker
        from sidekick_tools import Toolbox
    return Toolbox, Worker


def warm_up() -> None:
    """Import in the background what the first task needs, which takes seconds. It reaches no service and no file."""

    def load() -> None:
        with suppress(Exception):  # the first task will say what is wrong
            _import_the_heavy_parts()
            from sidekick_core.models.providers import preload

            preload(settings)

    settings = Settings.load()
    if settings.has_model:
        loading = threading.Timer(WARM_UP_AFTER_SECONDS, load)
        loading.daemon = True
        loading.start()


def _explain(error: BaseException) -> str:
    from sidekick_core.models.faults import explain

    return explain(error)


@atexit.register
def _close_everything() -> None:
    with suppress(KeyboardInterrupt):  # a second Ctrl-C; the browser also ends by itself when this process has gone
        wait_for_futures([engine.submit(sidekick._close()) for sidekick in list(_alive)], CLOSE_SECONDS)
