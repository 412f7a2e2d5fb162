"""Asks before an action, and is the one place where placeholders turn back into real values for a tool.

The graph's interrupt only pauses. Cards and decisions are in the journal, each decision tied to one card, so a
second click, tab or process has nothing left to decide.
"""

import asyncio
import uuid
from collections.abc import Mapping
from urllib.parse import urlsplit

from langchain.agents.middleware import AgentMiddleware, HumanInTheLoopMiddleware, ToolCallRequest
from langchain_core.messages import ToolMessage
from langchain_core.tools import ToolException
from langgraph.types import interrupt
from pydantic import BaseModel, ValidationError

from sidekick_core.abilities import Ability, wrong_arguments
from sidekick_core.agent.middleware.outbound import review_outbound
from sidekick_core.agent.middleware.steps import Declined, step_of
from sidekick_core.agent.middleware.types import ToolHandler, ToolResult
from sidekick_core.conversation import events as e
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.open_steps import declined_result
from sidekick_core.conversation.view import Step
from sidekick_core.errors import SidekickError
from sidekick_core.privacy.vault import PLACEHOLDER, UnknownPlaceholder, mentions_card
from sidekick_core.verdict.amounts import unconfirmed_amounts

_MESSAGES = ("push", "mail")


def _check_arguments(ability: Ability, args: e.Args) -> None:
    """The user is never asked about a call that its tool would refuse."""
    schema = ability.tool.tool_call_schema
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        try:
            schema.model_validate(args)
        except ValidationError as error:
            raise ToolException(wrong_arguments(error)) from None


class Approvals(HumanInTheLoopMiddleware):
    """Per call, not per batch, since a click can only be judged once the calls before it have filled the form."""

    def __init__(self, journal: Journal, abilities: Mapping[str, Ability]) -> None:
        super().__init__({}, interrupt_mode="per_call")
        self._journal, self._abilities = journal, abilities

    # With these inherited hooks the graph would get a node, and a checkpoint, that does nothing.
    after_model = AgentMiddleware.after_model
    aafter_model = AgentMiddleware.aafter_model

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolResult:
        if (step := step_of(request, self._journal)) is None:
            return await handler(request)
        ability = self._abilities[step.tool]
        await self._await_consent(ability, step)
        if not ability.parallel and any(self._goes_first(other, step) for other in self._journal.view.pending):
            interrupt({"type": "queued"})  # its gate had nothing to ask, but an earlier call's had
        args = self._revealed(ability, step.final_args)
        if ability.acts or step.asked:
            self._journal.add(e.StepLaunched(step=step.id, effect=ability.effect_of(step.final_args)))
        result = await handler(request.override(tool_call={**request.tool_call, "args": args}))
        if not isinstance(result, ToolMessage):
            return result
        if step.decided and step.decided.decision == "edit":
            return self._prepend_notice(result, {"name": step.tool, "args": step.final_args})
        if step.asked and step.asked.approval.kind == "browser" and isinstance(result.content, str):
            result.content = f"(The user approved this.)\n{result.content}"
        if PLACEHOLDER.search(str(args)) and isinstance(result.content, str):
            result.content += "\n(The placeholder was passed as written: real values never go into a URL or a search.)"
        return result

    async def check_edit(self, step: Step, args: e.Args) -> None:
        """Refuse an edit that could not run, while the user can still mend it."""
        try:
            await self._card_from_gate(self._abilities[step.tool], args)
        except (ToolException, KeyError) as error:
            raise SidekickError(f"That edit cannot be used. {error}") from None

    def _goes_first(self, other: Step, step: Step) -> bool:
        return other.number < step.number and not self._abilities[other.tool].parallel

    async def _await_consent(self, ability: Ability, step: Step) -> None:
        if step.decided and step.decided.decision == "reject":
            raise Declined(declined_result(step))
        if not step.waiting:
            card = await self._card(ability, step)
            if card is None or (step.asked and step.asked.approval.fingerprint == card.fingerprint):
                return
            self._weigh_earlier_cards(step, card)
            if step.asked:
                card.warnings.append("This changed after you decided, so it needs your decision again.")
            unasked = step.tool in self._journal.view.task.started.unasked and not mentions_card(step.args)
            with self._journal.locked():
                action = uuid.uuid4().hex[:12]
                self._journal.add(e.ApprovalAsked(step=step.id, action=action, approval=card))
                if unasked:
                    self._journal.add(e.Decided(action=action, decision="approve"))
                    return
        assert step.asked
        interrupt({"type": "tool_approval", "name": step.tool, **step.asked.model_dump(include={"action", "approval"})})

    def _weigh_earlier_cards(self, step: Step, card: e.Approval) -> None:
        view = self._journal.view
        for other in view.task.steps:
            if other is step or not other.asked or other.asked.approval.fingerprint != card.fingerprint:
                continue
            if other.outcome == "declined":
                raise Declined("The user already declined exactly this in this task, so it was not done. Leave it.")
            if card.kind in _MESSAGES and other.outcome != "failed" and other in view.turn.steps:
                raise ToolException(f"Not sent again: step {other.number} was this same message.")
            if other.outcome in ("done", "unknown") and card.kind != "help":
                card.warnings.append("You approved this once already in this task. Approving would do it again.")
                return

    async def _card(self, ability: Ability, step: Step) -> e.Approval | None:
        view = self._journal.view
        card = await self._card_from_gate(ability, step.args)
        outbound = ability.outbound(self._revealed(ability, step.args)) if ability.outbound else None
        if outbound and not card:
            card = review_outbound(outbound, view)
        if (outbound or card) and mentions_card([step.args.get(name) for name in ability.reveals]):
            site = urlsplit(outbound.url).netloc if outbound else ""
            details = [("Text", (outbound and outbound.typed) or "")]
            card = card or e.Approval(
                kind="card", title=f"Enter your card number on {site}?", site=site, details=details
            )
            card.warnings.append("This hands over your card number.")
        if card is None:
            return None
        card = self._journal.vault.mask(card)
        if card.kind in _MESSAGES:
            text = "\n".join(value for value in (card.args or step.args).values() if isinstance(value, str))
            amounts = await asyncio.to_thread(unconfirmed_amounts, text, view)
            card.warnings += [f"Unconfirmed: {amount} is in no source that was read." for amount in amounts]
        return card

    async def _card_from_gate(self, ability: Ability, args: e.Args) -> e.Approval | None:
        if ability.gate or ability.outbound:
            _check_arguments(ability, args)
        return await ability.gate(self._revealed(ability, args)) if ability.gate else None

    def _revealed(self, ability: Ability, args: e.Args) -> e.Args:
        private = {name: value for name, value in args.items() if name in ability.reveals}
        try:
            return args | self._journal.vault.reveal_for_use(private, bare_cards=ability.outbound is not None)
        except UnknownPlaceholder as error:
            kept = " Card numbers are not kept across a restart." if mentions_card(str(error)) else ""
            raise ToolException(f"{error} has no known value.{kept} Ask the user to give it again.") from None
