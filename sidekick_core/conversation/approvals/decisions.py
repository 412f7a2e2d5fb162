"""Turning a decision in LangChain's form into an event, or refusing it before anything has changed."""

from collections.abc import Mapping, Sequence
from typing import Any

from sidekick_core.conversation.approvals.rules import make_rule, rule_for
from sidekick_core.conversation.events import Approval, Decided, Noticed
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
        if remember not in ("task", "always", "batch") or kind == "reject":
            raise SidekickError('“remember” is "task", "always" or "batch", and goes only with approving or editing.')
        if remember == "batch" and kind == "edit":
            raise SidekickError("An edit is for one action, so it cannot approve the rest of the batch.")
        decided.remember = remember
    if leave_out := decision.get("leave_out"):
        rows = list(card.batch.rows) if card.batch and remember == "batch" else []
        if not isinstance(leave_out, list | tuple | set) or any(number not in rows for number in leave_out):
            raise SidekickError('“leave_out” goes with "remember": "batch", and lists numbers of the batch’s rows.')
        decided.leave_out = sorted(leave_out)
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
            if card.kind == "app" and card.allows and decided.decision == "approve" and decided.remember != "always":
                decided.remember = "task"  # that is what its card asks
            if decided.remember and not _can_remember(journal, card, decided.remember):
                decided.remember = None
                journal.add(Noticed(text=f"No rule can cover “{card.title}”, so it is approved only this once."))
            journal.add(decided)
        for asked in [step.asked for step in view.pending if step.asked]:
            if rule := rule_for(journal, asked.approval.allows):
                journal.add(Decided(action=asked.action, decision="approve", rule=str(rule)))
        return True


def _can_remember(journal: Journal, card: Approval, remember: str) -> bool:
    """Makes the rule, where it is one."""
    if remember == "batch":
        return card.batch is not None
    return make_rule(journal, card.allows, always=remember == "always")
