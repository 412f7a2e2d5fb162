"""Draws the checklist beside the work, and has each reply judged against it."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage

from sidekick_core.agent.middleware.types import ModelHandler
from sidekick_core.conversation.checklists import basis_of, current_checklist
from sidekick_core.conversation.events import Args, Listed, Verdict
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.view import Step
from sidekick_core.door.door import Door
from sidekick_core.models.chat import Model
from sidekick_core.models.tracing import tracing
from sidekick_core.settings import Settings
from sidekick_core.verdict.checklist import draw_checklist
from sidekick_core.verdict.evaluator import evaluate
from sidekick_core.verdict.evidence import Records
from sidekick_core.workspace.sandbox import Sandbox

REREAD_SECONDS = 30


class Evaluation(AgentMiddleware):
    def __init__(
        self,
        journal: Journal,
        settings: Settings,
        model: Model,
        door: Door,
        record: Callable[[AIMessage], None],
    ) -> None:
        self._journal, self._settings, self._door, self._record = journal, settings, door, record
        self._model = model
        self._drawing: asyncio.Task[None] | None = None
        self._drawn_for: tuple[float, str] | None = None

    async def awrap_model_call(self, request: ModelRequest, handler: ModelHandler) -> ModelResponse:
        before = self._drawing
        if not self._model.about.is_small:  # which is asked afterwards, if at all
            self._draw_if_due()
        if self._drawing and self._drawing is not before and self._model.about.is_local:
            # A local server caches one prompt, so the worker's must come second or be read twice.
            await asyncio.wait([self._drawing], timeout=1)
        return await handler(request)

    @contextmanager
    def ending_with_the_run(self) -> Iterator[None]:
        """A stop or a fault ends the drawing too. A pause does not wait for it."""
        try:
            yield
        except BaseException:
            self._drawn_for = None
            if self._drawing:
                self._drawing.cancel()
            raise

    async def evaluate(self, pictures: dict[str, list[Args]]) -> Verdict:
        journal, settings = self._journal, self._settings
        self._draw_if_due()
        with self.ending_with_the_run():
            if self._drawing:
                await asyncio.wait([self._drawing])
        vault = journal.vault
        records = Records(Sandbox.current(), vault.mask, vault.legend, journal.whole_result, self._reread, pictures)
        with tracing(settings):
            verdict = await evaluate(journal.view, records, self._model, self._record, current_checklist(journal.view))
        if verdict.status == "unchecked":
            self._drawn_for = None  # Retry asks for a checklist again, if that call failed too
        task = journal.view.task
        if verdict.status == "not_met" and task.skill_step and not task.usage.calls:
            # Even where this run is past mending, the skill's code must not go wrong in the same way next time.
            verdict.feedback = verdict.feedback or f"- {verdict.summary}"
        return verdict

    def _draw_if_due(self) -> None:
        view = self._journal.view
        wanted = (view.task.started.at, basis_of(view.task))
        if wanted != self._drawn_for and not current_checklist(view):
            if self._drawing:
                self._drawing.cancel()
            self._drawn_for, self._drawing = wanted, asyncio.create_task(self._draw())

    async def _draw(self) -> None:
        effects = {name: ability.effect_of({}) for name, ability in self._door.abilities.items()}
        tools = [name for name, effect in effects.items() if effect and effect.kind == "tool"]
        # The verdict tries once more, and says why if that fails too.
        with suppress(Exception), tracing(self._settings):
            checklist = await draw_checklist(
                self._journal.view, tools, self._model, self._journal.vault.mask, self._record
            )
            self._journal.add(Listed(checklist=checklist))

    async def _reread(self, step: Step) -> str:
        """A page in the browser is looked at, not loaded. A call that ever had a card is not repeated."""
        name, args = step.tool, step.final_args
        if not (ability := self._door.abilities.get(name)):
            return ""
        if ability.lane == "browser":
            name, args = "browser_snapshot", {}
        elif step.asked or step.outcome == "declined" or step.withheld or step.facts.files:
            return ""
        elif "fresh" in ability.tool.args:
            args = args | {"fresh": True}
        seen = await self._door.look(name, args, REREAD_SECONDS)
        return seen.text if seen and seen.succeeded else ""
