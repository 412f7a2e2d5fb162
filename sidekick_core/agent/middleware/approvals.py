"""Asks before an action, and is the one place where placeholders turn back into real values for a tool.

The graph's interrupt only pauses. Cards and decisions are in the journal, each decision tied to one card, so a
second click, tab or process has nothing left to decide.
"""

import asyncio
import json
import uuid
from collections.abc import Mapping
from urllib.parse import urlsplit

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import ToolMessage
from langchain_core.tools import ToolException
from langgraph.types import interrupt
from pydantic import BaseModel, ValidationError

from sidekick_core.abilities import Ability, wrong_arguments
from sidekick_core.agent.middleware.outbound import review_outbound
from sidekick_core.agent.middleware.steps import Declined, Withheld, step_of
from sidekick_core.agent.middleware.types import ToolHandler, ToolResult
from sidekick_core.conversation import events as e
from sidekick_core.conversation.approvals.rules import allowance, by_rule, rule_for
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.open_steps import declined_result
from sidekick_core.conversation.view import Step
from sidekick_core.errors import SidekickError
from sidekick_core.privacy.vault import PLACEHOLDER, UnknownPlaceholder, mentions_card
from sidekick_core.sourcing.amounts import unconfirmed_amounts

_UNASKED = "Do this without asking"
_EDITED = "(The user edited this call, and that is what they want. Do not repeat yours. It ran with: {})"


def _check_arguments(ability: Ability, args: e.Args) -> None:
    """The user is never asked about a call that its tool would refuse."""
    schema = ability.tool.tool_call_schema
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        try:
            schema.model_validate(args)
        except ValidationError as error:
            raise ToolException(wrong_arguments(error)) from None


def _with_note(result: ToolMessage, note: str) -> ToolMessage:
    content = result.content
    result.content = f"{note}\n{content}" if isinstance(content, str) else [{"type": "text", "text": note}, *content]
    return result


def _is_message(card: e.Approval) -> bool:
    return card.kind == "push" or card.is_letter


def _twins(step: Step, card: e.Approval, steps: list[Step]) -> list[Step]:
    """The other steps that had this very card, as the model wrote it or as the user edited it."""
    mark = card.fingerprint
    return [
        other
        for other in steps
        if other is not step and other.asked and other.card
        if mark in (other.asked.approval.fingerprint, other.card.fingerprint)
    ]


def _warn_of_repeat(card: e.Approval, twins: list[Step]) -> None:
    outcomes = {twin.outcome for twin in twins}
    if outcomes & {"done", "unknown"} and card.kind != "help":
        card.warnings.append("You approved this once already in this task. Approving would do it again.")
        if _is_message(card) or "unknown" in outcomes:
            card.allows = None


class Approvals(AgentMiddleware):
    """Per call, not per batch, since a click can only be judged once the calls before it have filled the form."""

    def __init__(self, journal: Journal, abilities: Mapping[str, Ability]) -> None:
        self._journal, self._abilities = journal, abilities

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolResult:
        if (step := step_of(request, self._journal)) is None:
            return await handler(request)
        ability = self._abilities[step.tool]
        if not step.launched:  # else it is run again after a crash, and its gate would see its own work
            await self._await_consent(ability, step)
        # What the user has just approved runs at once. What nobody looked at may rest on an earlier call.
        by_user = step.decided is not None and not step.decided.rule
        if not (by_user or ability.parallel) and any(self._goes_first(other, step) for other in self._steps):
            interrupt({"type": "queued"})
        args = self._revealed(ability, step.final_args)
        if ability.acts or step.asked:
            self._journal.add(e.StepLaunched(step=step.id, effect=ability.effect_of(step.final_args)))
        # Each call runs in a task of its own, so this reaches no other.
        by_rule.set(bool(step.decided and step.decided.rule not in ("", _UNASKED)))
        result = await handler(request.override(tool_call={**request.tool_call, "args": args}))
        if not isinstance(result, ToolMessage):
            return result
        if step.decided and step.decided.decision == "edit":
            return _with_note(result, _EDITED.format(json.dumps(step.final_args, ensure_ascii=False)))
        if step.asked and step.asked.approval.kind == "browser":
            _with_note(result, "(The user approved this.)")
        if not ability.offline and PLACEHOLDER.search(str(args)) and isinstance(result.content, str):
            result.content += "\n(The placeholder was passed as written: real values never go into a URL or a search.)"
        return result

    async def check_edit(self, step: Step, args: e.Args) -> e.Approval | None:
        """The card as an edit leaves it. One that could not run is refused, while the user can still mend it."""
        try:
            card = await self._card(self._abilities[step.tool], step, args)
        except (ToolException, SidekickError, KeyError) as error:
            raise SidekickError(f"That edit cannot be used. {error}") from None
        if card and card.kind == "push":
            typed, sent = (len(self._journal.vault.reveal(each["text"]).strip()) for each in (args, card.args or args))
            if sent < typed:
                raise SidekickError(f"A notification can have at most {sent:,} characters, and this has {typed:,}.")
        if card:
            _warn_of_repeat(card, _twins(step, card, self._steps))
        return card

    @property
    def _steps(self) -> list[Step]:
        return self._journal.view.task.steps

    def _goes_first(self, other: Step, step: Step) -> bool:
        if other.batch != step.batch or other.number >= step.number or other.outcome is not None:
            return False
        return other.tool in self._abilities and not self._abilities[other.tool].parallel

    async def _await_consent(self, ability: Ability, step: Step) -> None:
        if step.decided and step.decided.decision == "reject":
            raise Declined(declined_result(step))
        overtaken = self._was_sent_by_edit(step)
        if overtaken or not step.waiting:
            if (card := await self._card(ability, step, step.args)) is None:
                return
            changed = step.asked and step.asked.approval.fingerprint != card.fingerprint
            revoked = step.decided and step.decided.rule and not self._rule(step, card)
            if step.asked and not (changed or overtaken or revoked):
                return
            self._weigh_earlier_cards(step, card)
            if changed and step.decided and not step.decided.rule:
                card.warnings.append("This changed after you decided, so it needs your decision again.")
            with self._journal.locked():
                action = uuid.uuid4().hex[:12]
                self._journal.add(e.ApprovalAsked(step=step.id, action=action, approval=card))
                if rule := self._rule(step, card):
                    self._journal.add(e.Decided(action=action, decision="approve", rule=rule))
                    return
        assert step.asked
        interrupt({"type": "tool_approval", "name": step.tool, **step.asked.model_dump(include={"action", "approval"})})

    def _rule(self, step: Step, card: e.Approval) -> str:
        """In words, what allows this without asking, if anything does."""
        if step.tool in self._journal.view.task.started.unasked and not mentions_card(step.args):
            return _UNASKED
        return str(rule_for(self._journal, card.allows) or "")

    def _was_sent_by_edit(self, step: Step) -> bool:
        """Since its card was made, another call was edited into this very one, and ran."""
        if not step.asked or (step.decided and step.decided.decision == "edit"):
            return False
        twins = _twins(step, step.asked.approval, self._steps)
        edits = (twin.decided for twin in twins if twin.launched and twin.decided)
        return any(edit.decision == "edit" and edit.at > step.asked.at for edit in edits)

    def _weigh_earlier_cards(self, step: Step, card: e.Approval) -> None:
        twins = _twins(step, card, self._steps)
        for twin in twins:
            if twin.outcome == "declined":
                raise Declined("The user already declined exactly this in this task, so it was not done. Leave it.")
            if _is_message(card) and twin.outcome != "failed" and twin in self._journal.view.turn.steps:
                raise Withheld(f"Not sent again: step {twin.number} was this same message.", "it would be a repeat")
        _warn_of_repeat(card, twins)

    async def _card(self, ability: Ability, step: Step, args: e.Args) -> e.Approval | None:
        view = self._journal.view
        card = await self._card_from_gate(ability, args)
        outbound = ability.outbound(self._revealed(ability, args)) if ability.outbound else None
        leak = review_outbound(outbound, view) if outbound else None
        card = card or leak
        if (outbound or card) and mentions_card([args.get(name) for name in ability.reveals]):
            site = urlsplit(outbound.url).netloc if outbound else ""
            details = [("Text", (outbound and outbound.typed) or "")]
            card = card or e.Approval(
                kind="card", title=f"Enter your card number on {site}?", site=site, details=details
            )
            card.warnings.append("This hands over your card number.")
        if card is None:
            return None
        card.effect = card.effect or ability.effect_of(card.args or args)
        card = self._journal.vault.mask(card)
        card.allows = None if leak else allowance(self._journal, step, card)
        if _is_message(card):
            text = "\n".join(value for value in (card.args or args).values() if isinstance(value, str))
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
            bare_cards = ability.outbound is not None
            return args | self._journal.vault.reveal_for_use(private, bare_cards=bare_cards, in_urls=ability.offline)
        except UnknownPlaceholder as error:
            kept = " Card numbers are not kept across a restart." if mentions_card(str(error)) else ""
            raise ToolException(f"{error} has no known value.{kept} Ask the user to give it again.") from None
