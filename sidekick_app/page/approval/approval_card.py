"""The card that asks for a decision, and the decision that its fields add up to."""

import json
from dataclasses import dataclass
from typing import Any

from sidekick import Sidekick
from sidekick_app.page.rendering import render
from sidekick_core.conversation.approvals.batches import stands_alone
from sidekick_core.conversation.events import Approval, ApprovalAsked, Args, Decided
from sidekick_core.errors import SidekickError

_DECIDED = {"approve": "approved", "edit": "edited and approved", "reject": "declined"}
_LABELS = {
    "criteria": "Done means",
    "invite": "Guests",
    "reminder": "Reminder, minutes before",
    "text": "Message",
    "url": "Address",
    "zone": "Time zone",
}


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    text: str
    is_list: bool


def card(sidekick: Sidekick, live: str) -> str:
    """The first action that waits, with any that may be approved together with it."""
    view, pending = sidekick.view, sidekick.pending
    if not pending or live not in ("paused", "working"):
        return ""
    asked = [step for step in view.turn.steps if step.asked and step.batch == view.turn.steps[-1].batch]
    decided = sum(bool(step.decided and not step.decided.rule) for step in asked)
    if live == "working" and not decided:
        return ""  # more cards may be on their way
    action = pending[0]
    approval, args = action["approval"], action["args"]
    fields = fields_of(approval, args) if "edit" in approval.decisions else []
    count, others = decided + len(pending), alike(sidekick, pending)
    is_for_all = view.declines_all(view.by_action[action["id"]])
    return render("approval", "card", action["id"], approval, args, fields, decided + 1, count, others, is_for_all)


def fields_of(approval: Approval, args: Args) -> list[Field]:
    return [_field(name, args.get(name, "")) for name in approval.editable]


def alike(sidekick: Sidekick, pending: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The other waiting actions that may be approved with the first: of its tool and kind, and never a payment."""

    def nature(action: dict[str, Any]) -> tuple[str, str] | None:
        step, card = sidekick.view.by_action[action["id"]], action["approval"]
        return None if stands_alone(step, card) or card.batch or card.image else (step.tool, card.kind)

    first = nature(pending[0])
    return [action for action in pending[1:] if first and nature(action) == first]


def changing_parts(approval: Approval) -> dict[str, str]:
    return {"warnings": render("approval", "warnings", approval), "offer": render("approval", "offer", approval.allows)}


def why_too_late(sidekick: Sidekick, action: str) -> str:
    """For a click on a card that no longer waits."""
    events = [event for event in sidekick.view.events if getattr(event, "action", None) == action]
    match events:
        case [ApprovalAsked(approval=asked), Decided(decision=decision)]:
            fate = f"was already {_DECIDED[decision]} somewhere else"
        case [ApprovalAsked(approval=asked)]:
            fate = "was no longer waiting for a decision"
        case _:
            return "That is no longer waiting for a decision, so your click changed nothing."
    return sidekick.reveal(f"“{asked.title}” {fate}, so your click changed nothing.")


def decision(action: dict[str, Any], approved: bool, edits: dict[str, str], reason: str) -> dict[str, Any]:
    """`edits` holds only the fields that the user changed, so that the rest run exactly as they were."""
    if not approved:
        return {"type": "reject", "message": reason.strip()} if reason.strip() else {"type": "reject"}
    if not edits:
        return {"type": "approve"}
    args = action["args"]
    edited = {name: _value(name, text, args.get(name, "")) for name, text in edits.items()}
    return {"type": "edit", "edited_action": {"name": action["name"], "args": args | edited}}


def as_edited(approval: Approval, args: Args) -> Approval:
    """For an edit that was recorded without its card. A mail is drawn from its arguments anyway."""
    fields = fields_of(approval, args)
    details = approval.details if approval.kind == "mail" else [(field.label, field.text) for field in fields]
    return approval.model_copy(update={"details": details})


def _is_lines(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) and "\n" not in item for item in value)


def _label(name: str) -> str:
    return _LABELS.get(name) or name.replace("_", " ").capitalize()


def _field(name: str, value: Any) -> Field:
    if _is_lines(value):
        return Field(name, _label(name), "\n".join(value), is_list=True)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
    return Field(name, _label(name), text, is_list=False)


def _value(name: str, text: str, before: Any) -> Any:
    if _is_lines(before):
        return [line.strip() for line in text.splitlines() if line.strip()]
    if isinstance(before, str):
        return text
    try:
        return json.loads(text)
    except ValueError:
        form = {bool: "true or false", int: "a number such as 12", float: "a number such as 1.5"}.get(type(before))
        raise SidekickError(f"“{_label(name)}” must be {form or 'valid JSON'}.") from None
