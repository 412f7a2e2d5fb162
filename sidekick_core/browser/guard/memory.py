"""What the guard remembers of one browser between steps."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from sidekick_core.browser.guard.summary import Summary
from sidekick_core.browser.reading.controls import Control
from sidekick_core.conversation.events import Approval, Args, Effect

Call = tuple[str, Args]
Deed = Literal["other", "pay", "book", "send", "delete"]


@dataclass
class Asked:
    """A card, with the page as it was when the card was made."""

    card: Approval
    summary: Summary
    name: str  # of the control
    in_dialog: bool = False
    needs_request: bool = False  # it has changed nothing until something is sent
    call: Call | None = None

    @property
    def deed(self) -> str:
        return self.card.effect.action if self.card.effect else ""

    @property
    def is_ordinary(self) -> bool:
        """The grant for its app covers it, so this card is never shown."""
        return self.deed == "change"

    def confirms(self, earlier: "Asked") -> bool:
        """Whether this is the earlier action's "are you sure?", which brings no amount and no value of its own."""
        now, then = ({*one.summary.amounts(), *one.summary.entered()} for one in (self, earlier))
        is_same = self.card.site == earlier.card.site and self.deed in (earlier.deed, "submit")
        return self.in_dialog and is_same and now <= then


@dataclass
class Attempt:
    """A call with the page before it, for when a request is held and the call has to wait."""

    call: Call
    wording: str
    url: str
    text: str
    result: tuple[Any, Args] | None = (
        None  # so far; None if it has not begun, since an earlier action's request is held
    )


@dataclass
class Unsent:
    """An allowed action that nothing has gone out for yet. The page may still save it."""

    tool: str
    effect: Effect
    since: float  # in the browser's milliseconds


@dataclass
class Memory:
    granted: Callable[[str], str]  # in words, the rule that lets the worker work on a site, if there is one
    on_storage_cleared: Callable[[], None] = lambda: None
    on_late_change: Callable[[str, Effect], None] = lambda *_: None  # with the tool whose step it belongs to
    # The call that comes next, or is running:
    asked: Asked | None = None
    grant_offered: Call | None = None  # its card is "Work in this app?"
    held: Attempt | None = None
    declared: Deed = "other"  # by the worker, which can add a card but never spare one
    consent: Literal["", "granted", "approved"] = ""
    control: Control | None = None  # even after it has led to another page
    is_typing: bool = False
    # From earlier calls:
    last_wording: str = "The page"
    begun: Asked | None = None  # an approved action that has so far only opened a dialog
    unsent: dict[str, Unsent] = field(default_factory=dict)  # by site
    unreported: list[Effect] = field(default_factory=list)
    idle_since: float = 0  # in the browser's milliseconds; what is sent after it is not the worker's doing
    warning: str = ""  # for the next card, after the user acted in person
    card_sites: set[str] = field(default_factory=set)  # that were given a card number, so that any press may pay
    in_doubt: set[tuple[str, str]] = field(default_factory=set)  # sites and controls: declined, or of unknown outcome

    def is_wary_of(self, site: str, control: Control) -> bool:
        """Whether a change by this control needs its own card in spite of a grant."""
        return site in self.card_sites or (site, control.name) in self.in_doubt
