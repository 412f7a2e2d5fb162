"""What the guard remembers of one browser between steps."""

from dataclasses import dataclass, field

from sidekick_core.browser.guard.summary import Summary
from sidekick_core.browser.reading.controls import Control
from sidekick_core.conversation.events import Approval, Args, Effect


@dataclass
class Asked:
    """A card, with the page as it was when the card was made."""

    card: Approval
    summary: Summary
    name: str  # of the control
    needs_request: bool = False  # it has changed nothing until something is sent
    call: tuple[str, Args] | None = None


@dataclass
class Memory:
    asked: Asked | None = None  # the card of the action that comes next, or is running
    control: Control | None = None  # of the running action, even after it has led to another page
    behind_dialog: Asked | None = None  # an approved action that has so far only opened a dialog
    idle_since: float = 0  # in the browser's milliseconds; what is sent after it is not the worker's doing
    by_hand: list[Effect] = field(default_factory=list)  # not yet reported
    warning: str = ""  # for the next card, after the user acted in person
