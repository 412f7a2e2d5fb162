"""Turning a decision in LangChain's form into an event, or refusing it before anything has changed."""

from collections.abc import Mapping, Sequence
from typing import Any

from sidekick_core.conversation.approvals.rules import make_rule, rule_for
from sidekick_core.conversation.events import Decided, Noticed
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.view import Step
from sidekick_core.errors import SidekickError


def read_decision(step: Step, decision: Any) -> Decided:
    assert step.asked
    card = step.asked.approval
    kind = decision.get("type") if isinstance(decision, Mapping) else None
    if kind not in card.decisions:
        raise SidekickError(f"The type of this decision must be one of: {', '.join(card.decisions)}.")
    decided = Decided(action=step.asked.action, decision=kind, message=str(decision.get("message") or "").strip())
    if remember := decision.get("remember"):
        if remember not in ("task", "always") or kind == "reject":
            raise SidekickError('“remember” is "task" or "always", and goes only with approving or editing.')
        decided.remember = remember
    if kind == "edit":
        edited = decision.get("edited_action")
        if not isinstance(edited, Mapping) or not isinstance(edited.get("args"), Mapping):
            raise SidekickError("An edit needs an edited_action with the action's name and its args.")
        if edited.get("name", step.tool) != step.tool:
            raise SidekickError("An edit can change an action's arguments, but not make it another action.")
        decided.args = {**step.final_args, **edited["args"]}
    return decided


def record_decisions(journal: Journal, decisions: Sequence[Decided]) -> bool:
    """All or none: False if one's card no longer waits. A rule that they make also decides the cards that it covers."""
    with journal.locked() as view:
        pending = {step.asked.action: step.asked.approval for step in view.pending if step.asked}
        if any(decided.action not in pending for decided in decisions):
            return False
        for decided in decisions:
            card = decided.approval or pending[decided.action]
            if decided.remember and not make_rule(journal, card.allows, always=decided.remember == "always"):
                decided.remember = None
                journal.add(Noticed(text=f"No rule can cover “{card.title}”, so it is approved only this once."))
            journal.add(decided)
        for asked in [step.asked for step in view.pending if step.asked]:
            if rule := rule_for(journal, asked.approval.allows):
                journal.add(Decided(action=asked.action, decision="approve", rule=str(rule)))
        return True
