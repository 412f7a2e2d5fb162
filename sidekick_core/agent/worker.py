"""The worker: one `create_agent` inside its guards, and the calls that judge its work."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig

from sidekick_core.abilities import Ability
from sidekick_core.agent.checkpoints import checkpointer
from sidekick_core.agent.evaluation import Evaluation
from sidekick_core.agent.middleware.budget import Budget
from sidekick_core.agent.middleware.context import Context
from sidekick_core.agent.middleware.corrections import Corrections
from sidekick_core.agent.middleware.groups import Groups
from sidekick_core.agent.middleware.inbox import Inbox
from sidekick_core.agent.middleware.plan import Plan
from sidekick_core.agent.middleware.privacy import Privacy
from sidekick_core.agent.middleware.request_shape import RequestShape
from sidekick_core.agent.middleware.skills import Skills
from sidekick_core.agent.middleware.stack import Stack
from sidekick_core.agent.middleware.steps import Steps, pictures_by_step
from sidekick_core.conversation.events import Replied, Steered, Verdict
from sidekick_core.conversation.journal import Journal
from sidekick_core.door.door import Door
from sidekick_core.errors import SidekickError
from sidekick_core.jobs.extract import extract_ability
from sidekick_core.models.chat import Model
from sidekick_core.models.faults import explain, is_overfull
from sidekick_core.models.listing import with_size
from sidekick_core.models.profile import Profile
from sidekick_core.models.replies import ending_of, final_text
from sidekick_core.models.tracing import tracing
from sidekick_core.prompts import prompt
from sidekick_core.settings import Settings
from sidekick_core.tools.results import results_ability
from sidekick_core.verdict.suggest import suggest_criteria


def system_prompt(profile: Profile) -> str:
    return prompt("small_worker" if profile.is_small else "worker")


class Worker:
    def __init__(
        self,
        journal: Journal,
        settings: Settings,
        abilities: Sequence[Ability],
        on_text: Callable[[str], None],
        on_wait: Callable[[str], None],
        *,
        profile: Profile,
        evaluator: Profile,
    ) -> None:
        self._journal, self._settings, self._profile = journal, settings, profile
        self._evaluator = Model(about=evaluator)
        self._config: RunnableConfig = {"configurable": {"thread_id": journal.conversation}}
        self.budget = Budget(journal, settings)
        by_name = {ability.tool.name: ability for ability in abilities}
        by_name.setdefault("read_result", results_ability(journal))
        abilities = list(by_name.values())
        extract = extract_ability(
            Model(about=profile), partial(self.budget.record, role="extractor"), journal.vault.mask
        )
        self.door = Door(journal, {extract.tool.name: extract} | by_name, self.budget.check)
        self._evaluation = Evaluation(
            journal, settings, self._evaluator, self.door, lambda reply: self.budget.record(reply, "evaluator")
        )
        self._steps = Steps(journal, self.door, self.budget)
        self._context = Context(journal, Model(about=profile), self.budget)
        plan = Plan(journal)
        groups = Groups(journal, abilities, few=profile.is_small)
        tools = [ability.tool for ability in abilities]
        every_tool = [tool.name for tool in [*tools, *plan.tools, *groups.tools]]
        middleware: list[AgentMiddleware[Any, Any]] = [
            Privacy(journal),
            Inbox(journal),
            self._evaluation,
            self._context,
            Skills(journal),
            plan,
            Corrections(every_tool, journal, self.budget, profile),
            self._steps,
            self.budget,
            groups,
            RequestShape(),
        ]
        stack = Stack(middleware)
        stack.tools = [tool for tool in stack.tools if tool.name not in by_name]  # the user's own take their place
        self.graph = create_agent(
            Model(about=profile, on_text=on_text, on_wait=on_wait),
            tools,
            system_prompt=system_prompt(profile),
            middleware=[stack],
            checkpointer=checkpointer(journal.database.path),
        )

    @classmethod
    async def create(cls, journal: Journal, settings: Settings, *others: Any) -> "Worker":
        """Takes the constructor's arguments but for the profiles, which a local server is asked to complete."""
        profile = evaluator = await with_size(Profile.of(settings))
        if settings.evaluator_model != settings.model:
            evaluator = await with_size(Profile.of(settings, "evaluator"))
        return cls(journal, settings, *others, profile=profile, evaluator=evaluator)

    async def work(self) -> int | None:
        """Go on from the checkpoint until there is a reply, and return how much of `View.said` it answers.

        Returns None at a pause for approval.
        """
        journal, overfull, has_run = self._journal, False, False
        while True:
            state = await self.graph.aget_state(self._config)
            heard: int = state.values.get("heard", 0)
            unheard = journal.view.said[heard:]
            # A steer waits for the calls under way. Anything else that is said leaves them behind.
            only_steers = all(isinstance(said, Steered) for said in unheard)
            continuing = only_steers and bool(state.tasks)
            # An earlier release may have stopped at a node that is gone, so having no task does not prove a reply.
            reply = next(reversed(state.values.get("messages", [])), None)
            if only_steers and not continuing and isinstance(reply, AIMessage) and not reply.tool_calls:
                if not unheard or self.budget.calls_left <= 0:
                    journal.add(Replied(text=final_text(reply), ending=ending_of(reply)))
                    return heard
                if has_run:  # the user has watched it stream in
                    journal.add(Replied(text=final_text(reply), ending=ending_of(reply), overtaken_by=len(unheard)))
            self._steps.begin()
            try:
                start: Any = None if continuing and not overfull else {"messages": []}
                with tracing(self._settings), self._evaluation.ending_with_the_run():
                    await self.graph.ainvoke(start, self._config, durability="sync")
                overfull, has_run = False, True
            except Exception as error:
                if not (overfull := is_overfull(error) and self._context.shrink()):
                    raise
            if journal.view.pending:
                return None

    async def evaluate(self) -> Verdict:
        state = await self.graph.aget_state(self._config)
        return await self._evaluation.evaluate(pictures_by_step(state.values.get("messages", [])))

    async def suggest_criteria(self, request: str) -> str:
        self.require_model()
        try:
            with tracing(self._settings):
                return await suggest_criteria(request, self._evaluator)
        except Exception as error:
            raise SidekickError(explain(error)) from error

    def require_model(self) -> None:
        self._profile.require_key()
