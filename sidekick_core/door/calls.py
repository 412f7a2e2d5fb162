"""A call as it comes to the door, and the ways in which it may not get through."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sidekick_core.conversation.approvals.cards import Batch
from sidekick_core.conversation.events import Args


@dataclass(frozen=True)
class Call:
    id: str  # of its step. A call that comes again with the same id goes on from where the journal has it
    tool: str
    args: Args  # masked
    unrecorded: Args = field(default_factory=dict)  # further arguments for the tool, which the journal leaves out
    # For a call that code makes:
    parent: str = ""  # the step that runs the code
    job: str = ""
    item: int = 0
    rest: Callable[[], Batch] | None = None  # lists the items still to come, if a card needs them
    holds_private: bool = False  # the code has opened the user's files, which no finished step shows yet


class Waiting(Exception):
    """The call waits for the user's decision, on its own card or on an earlier call's."""


class Declined(Exception):
    """The user said no. The message is for the model."""


class Withheld(Exception):
    """A call that is not tried. The message is for the model, and `why` for the user, to follow "not run:"."""

    def __init__(self, message: str, why: str) -> None:
        super().__init__(message)
        self.why = why
