"""The card that asks the user before an action."""

import hashlib
from typing import Any, Literal

from pydantic import BaseModel

from sidekick_core.conversation.effects import Effect, EffectKind

DecisionType = Literal["approve", "edit", "reject"]
_LETTER = {"to": "To", "cc": "Cc", "bcc": "Bcc", "subject": "Subject", "body": "Text", "attachments": "Attached"}


class Allowance(BaseModel):
    """What a rule made from a card would allow."""

    kind: EffectKind
    target: str
    words: str  # to follow "Allow": "notifications to your phone"
    errand: int | None = None  # the standing errand that is running, to which "always" is then limited


class Batch(BaseModel):
    """The items of a loop that come after the one whose action a card shows."""

    title: str
    columns: list[str]  # [""] for plain values
    rows: dict[int, list[str]]  # by the item's number


class Approval(BaseModel):
    """The card that the user decides on."""

    kind: Literal[
        "push", "help", "browser", "app", "mail", "visit", "search", "card", "memory", "schedule", "tool", "calendar",
        "skill",
    ]  # fmt: skip
    title: str  # a question: "Send this to your phone?"
    details: list[tuple[str, str]] = []  # label and value
    decisions: list[DecisionType] = ["approve", "reject"]
    args: dict[str, Any] | None = None  # what will really run, where that is not what the model passed
    editable: list[str] = []  # the arguments that Edit may change
    warnings: list[str] = []
    effect: Effect | None = None  # what approving would change
    allows: Allowance | None = None  # None where no rule may cover it; the door fills this in
    batch: Batch | None = None  # what `"remember": "batch"` would approve with it
    leaks: list[str] = []  # the words in it that may be private
    site: str = ""
    image: str = ""  # a data: URI
    witness: str = ""  # anything else that must be unchanged on approval, such as the hash of an attachment

    @property
    def is_letter(self) -> bool:
        """A mail to send, which is in `args` and not among the details."""
        return self.kind == "mail" and "body" in (self.args or {})

    @property
    def lines(self) -> list[tuple[str, str]]:
        """All that there is to read, for where there is only text."""
        letter = self.args if self.args and self.is_letter else {}
        parts = [(label, letter.get(name)) for name, label in _LETTER.items()]
        written = [(label, part if isinstance(part, str) else ", ".join(part)) for label, part in parts if part]
        return self.details[:1] + written + self.details[1:]  # what is forwarded has headers of its own

    @property
    def fingerprint(self) -> str:
        """Equal for two cards exactly when a decision on one holds for the other."""
        shown = self.model_dump_json(include={"kind", "title", "details", "args", "site", "witness"})
        return hashlib.sha256(shown.encode()).hexdigest()[:16]
