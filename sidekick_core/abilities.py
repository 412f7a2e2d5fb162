"""A tool together with what the guards need to know about it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from sidekick_core.events import Approval, Args, Facts

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool


@dataclass(frozen=True)
class Outbound:
    """What a call would show to a web site."""

    url: str
    typed: str | None = None  # text entered into the page at `url`; None when the call opens `url`


class OutcomeUnknown(Exception):
    """An action broke off after it may have taken effect, so it must not simply be tried again."""


@dataclass(frozen=True)
class Ability:
    """A tool reports a failure by raising `ToolException` with words for the model, and its `Facts` by `result`."""

    tool: "BaseTool"
    # The step in plain words, from arguments that may be incomplete: "Searching the web for …".
    wording: Callable[[Args], str]
    # Returns the card if this call needs approval, or raises ToolException if it cannot run at all. It is called
    # just before the tool would run, and again on approval: a card with another fingerprint is asked anew.
    gate: Callable[[Args], Awaitable[Approval | None]] | None = None
    outbound: Callable[[Args], Outbound | None] | None = None
    # Arguments in which placeholders turn back into real values, for the tool, its gate and `outbound`.
    reveals: tuple[str, ...] = ()
    # Its result is a source: something read or computed, not an echo of the model's own words.
    reads: bool = False
    # It changes something, so it can be evidence of an action and is never replayed after a crash.
    acts: bool = False
    # It may run beside other calls. The rest run one at a time, in the model's order, and wait behind an approval.
    parallel: bool = False
    # Calls of one lane depend on each other: later ones wait for an earlier one's approval, and fall with it.
    lane: str = ""
    # Found through tool search instead of being listed in every request.
    deferred: bool = False


def wrong_arguments(error: ValidationError) -> str:
    faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
    return f"Wrong arguments. {'; '.join(faults)}."


def result(content: Any, **facts: Any) -> tuple[Any, Args]:
    """The return value of a `content_and_artifact` tool. Content is text or LangChain's standard content blocks."""
    return content, Facts(**facts).model_dump(exclude_defaults=True)
