"""What the phone needs of a chat service.

`link.current_channel` chooses the service. Another would also need a sender in net/notifications.py, and its pairing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from sidekick_core.errors import SidekickError

Button = tuple[str, str]  # its label, and up to 64 bytes that a tap on it brings back


class Unavailable(Exception):
    """The service cannot be used just now, so the same thing is to be tried again. The message is for the user."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


class Refused(SidekickError):
    """The service will never take this one message or file."""


@dataclass(frozen=True)
class File:
    name: str
    handle: str = ""  # for `Channel.fetch`
    size: int = 0
    data: bytes | None = None  # where it came with the message


@dataclass
class Arrival:
    """A message, a tap on a button, or something else that has only to be confirmed."""

    id: str  # the same each time that it is delivered
    sender: str = ""  # empty unless it is a person, in their private chat
    text: str = ""
    files: list[File] = field(default_factory=list)
    reply_to: str = ""  # the id of the message that it replies to, or whose button was tapped
    quoted: str = ""  # what it replies to, in words for the model
    quotes_part: bool = False  # they marked a part of it
    quotes_own: bool = False  # the sender wrote that themselves
    tapped: str = ""
    receipt: str = ""  # of the tap


class Channel(Protocol):
    """It holds no state, and raises only `Unavailable` and `Refused`. It sends no card number and no markup."""

    @property
    def account(self) -> str:
        """Which bot this is, and no secret. Empty until the channel is set up."""

    @property
    def owner(self) -> str:
        """The paired sender, or empty."""

    def pair(self, sender: str) -> None: ...

    def receive(self) -> list[Arrival]:
        """Wait a while for arrivals. They come again until they are confirmed."""

    def confirm(self, arrivals: Sequence[Arrival]) -> None: ...

    def fetch(self, file: File) -> bytes: ...

    def acknowledge(self, tap: Arrival, text: str) -> None: ...

    def split(self, text: str) -> list[str]:
        """Into pieces that each fit a message, with room left for a line more."""

    def send(self, text: str, buttons: Sequence[Button] = ()) -> str:
        """Send one piece to the owner, and return the message's id."""

    def send_file(self, name: str, data: bytes, *, as_picture: bool = False) -> str: ...

    def rewrite(self, message: str, text: str) -> None:
        """Replace a message's text, and take its buttons away."""
