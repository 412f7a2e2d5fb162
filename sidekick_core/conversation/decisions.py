"""Turning a decision in LangChain's form into an event, or refusing it before anything has changed."""

from collections.abc import Mapping
from typing import Any

from sidekick_core.conversation.events import Decided
from sidekick_core.conversation.view import Step
from sidekick_core.errors import SidekickError


def read_decision(step: Step, decision: Any) -> Decided:
    assert step.asked
    card = step.asked.approval
    kind = decision.get("type") if isinstance(decision, Mapping) else None
    if kind not in card.decisions:
        raise SidekickError(f"The type of this decision must be one of: {', '.join(card.decisions)}.")
    decided = Decided(action=step.asked.action, decision=kind, message=str(decision.get("message") or "").strip())
    if kind == "edit":
        edited = decision.get("edited_action")
        if not isinstance(edited, Mapping) or not isinstance(edited.get("args"), Mapping):
            raise SidekickError("An edit needs an edited_action with the action's name and its args.")
        if edited.get("name", step.tool) != step.tool:
            raise SidekickError("An edit can change an action's arguments, but not make it another action.")
        decided.args = {**step.final_args, **edited["args"]}
    return decided
