"""Caps on a whole task. They are counted from the journal, so approvals, retries and restarts cannot reset them."""

from dataclasses import replace

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, HumanMessage

from sidekick_core.agent.middleware.types import ModelHandler
from sidekick_core.conversation.events import Noticed
from sidekick_core.conversation.jobs import Job
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.view import Step
from sidekick_core.door.calls import Withheld
from sidekick_core.models.prices import given_rates, usage_of
from sidekick_core.models.profile import Role
from sidekick_core.models.replies import OUT_OF_CALLS, final_text
from sidekick_core.prompts import prompt
from sidekick_core.settings import Settings

MOST_CALLS_BY_CODE = 50_000
_ITEMS_TO_GO_BY = 5
NO_PRICE = "This model's price is unknown, so the cap in dollars cannot be applied. Set SIDEKICK_PRICES to apply it."


class Budget(AgentMiddleware):
    def __init__(self, journal: Journal, settings: Settings) -> None:
        self._journal, self._settings = journal, settings
        self._max_calls = settings.count("SIDEKICK_MAX_CALLS", 30)
        self._max_tool_calls = settings.count("SIDEKICK_MAX_TOOL_CALLS", 100)
        self._max_dollars = settings.number("SIDEKICK_MAX_DOLLARS", 0)
        self._max_job_dollars = settings.number("SIDEKICK_MAX_JOB_DOLLARS", 2)
        self._warned: set[str] = set()
        given_rates(settings)  # a mistyped price is refused before anything is spent

    @property
    def calls_left(self) -> int:
        return self._max_calls - self._journal.view.task.spent.calls

    @property
    def is_spent(self) -> bool:
        spent = self._journal.view.task.spent
        return self.calls_left <= 0 or spent.tool_calls >= self._max_tool_calls or bool(self.why_jobs_must_stop())

    def why_jobs_must_stop(self) -> str:
        spent = self._journal.view.task.spent
        # Room is kept for the wrap-up and the evaluator.
        dear = self._dollar_cap and spent.dollars and spent.dollars + 3 * spent.dearest_call >= self._dollar_cap
        if dear or self._max_job_dollars <= spent.dollars_by_code or spent.calls_by_code >= MOST_CALLS_BY_CODE:
            return "The code was ended, since this task's budget is used up. The user can choose Keep going."
        return ""

    def warn_if_dear(self, job: Job) -> None:
        left = job.counts["not_reached"]
        ended = len(job.items) - left
        if job.id in self._warned or not job.dollars or ended < _ITEMS_TO_GO_BY:
            return
        spent, to_come = self._journal.view.task.spent, job.dollars / ended * left
        caps = [(self._max_job_dollars, spent.dollars_by_code), (self._dollar_cap, spent.dollars or 0)]
        if passed := [cap for cap, so_far in caps if 0 < cap < so_far + to_come]:
            self._warned.add(job.id)
            cost = f"“{job.title}” looks set to cost about ${job.dollars + to_come:,.2f}."
            self._journal.add(
                Noticed(text=f"{cost} It will stop at the cap of ${min(passed):,.2f}, and can then go on.")
            )

    @property
    def _dollar_cap(self) -> float:
        return self._journal.view.task.started.max_dollars or self._max_dollars

    def record(self, reply: AIMessage, role: Role) -> None:
        used = usage_of(reply, self._settings, role)
        if used.dollars is None and self._dollar_cap and self._journal.view.task.usage.dollars is not None:
            self._journal.add(Noticed(text=NO_PRICE))
        self._journal.add(used)

    async def awrap_model_call(self, request: ModelRequest, handler: ModelHandler) -> ModelResponse:
        if self.calls_left <= 0:
            return ModelResponse([self._steps_so_far()])
        wrapping_up = self.calls_left == 1 or self.is_spent
        if wrapping_up:
            request = request.override(
                messages=[*request.messages, HumanMessage(prompt("wrap_up"))], tool_choice="none"
            )
        response = await handler(request)
        reply = response.result[0]
        assert isinstance(reply, AIMessage)
        self.record(reply, "worker")
        if wrapping_up and reply.tool_calls:  # some servers ignore tool_choice
            return replace(response, result=[self._steps_so_far(final_text(reply))])
        return response

    def check(self, step: Step) -> None:
        if step.rank > (MOST_CALLS_BY_CODE + 1_000 if step.parent else self._max_tool_calls):  # an item may finish
            raise Withheld("Not run: this task's budget of tool calls is used up.", "the budget was used up")

    def _steps_so_far(self, said: str = "") -> AIMessage:
        done = dict.fromkeys(step.wording for step in self._journal.view.task.steps if step.outcome == "done")
        steps = "".join(f"\n- {wording}" for wording in list(done)[-15:])
        account = OUT_OF_CALLS + (steps and f" The last steps that worked:\n{steps}")
        return AIMessage(f"{said}\n\n{account}".strip(), response_metadata={"ending": "out_of_calls"})
