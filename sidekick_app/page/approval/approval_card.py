"""The card that asks for a decision, and the decision that its fields add up to."""

import json
from dataclasses import dataclass
from typing import Any

from sidekick_app.page.rendering import render
from sidekick_core.conversation.events import Approval, Args
from sidekick_core.errors import SidekickError

_LABELS = {"cc": "Cc", "criteria": "Done means", "text": "Message", "url": "Address"}


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    text: str
    is_list: bool


def card(pending: list[dict[str, Any]]) -> str:
    """The first action that waits, since they are decided one at a time."""
    if not pending:
        return ""
    action = pending[0]
    approval, args = action["approval"], action["args"]
    fields = [_field(name, args.get(name, "")) for name in approval.editable if "edit" in approval.decisions]
    return render("approval", "card", action["id"], approval, args, fields, len(pending))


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
    """The card with the user's values in place of its details. A mail is drawn from its arguments anyway."""
    fields = [_field(name, args.get(name, "")) for name in approval.editable]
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
