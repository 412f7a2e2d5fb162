"""A tool together with what the guards need to know about it."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from sidekick_core.conversation.events import Approval, Args, Effect, Facts
from sidekick_core.errors import SidekickError

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool


@dataclass(frozen=True)
class Outbound:
    """What a call would show to a web site or a search provider."""

    url: str  # empty for a search
    typed: str | None = None  # text entered into the page at `url`; None when the call opens `url`


@dataclass(frozen=True)
class Group:
    """Tools that stay out of the requests until one of them is called or the model asks for them by `name`."""

    name: str
    offers: str  # a few words, which every request pays for; with none, only a result that names a tool brings it
    prompt: str = ""  # the name of the prompt that comes with them
    searched: bool = False  # there are too many to bring at once, so the model says what it needs


@dataclass
class Result:
    """What a tool gave, masked."""

    text: str
    succeeded: bool = False
    facts: Facts = field(default_factory=Facts)
    images: list[dict[str, str]] = field(default_factory=list)  # never stored


class Held(Exception):
    """A tool stopped short of a change that it turned out to make. Its gate is asked again, and then it runs again."""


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
    # Awaited when its card is declined. Returns more words for the model, or raises OutcomeUnknown.
    on_decline: Callable[[], Awaitable[str]] | None = None
    outbound: Callable[[Args], Outbound | None] | None = None
    # Arguments in which placeholders turn back into real values, for the tool, its gate and `outbound`.
    reveals: tuple[str, ...] = ()
    # It never touches the network, so placeholders turn back inside URLs too.
    offline: bool = False
    # Its result is a source: something read or computed, not an echo of the model's own words.
    reads: bool = False
    # What it reads is the public web, unless a result's facts say `private`. Any other result is private.
    public: bool = False
    # It runs the model's code, which only the worker may do.
    runs_code: bool = False
    # In characters. The rest is kept, for `read_result`.
    longest_result: int = 100_000
    # It changes something, so it can be evidence of an action and is never replayed after a crash.
    acts: bool = False
    # Running it again with the same arguments changes nothing more, so after a crash it is run again, not left unknown.
    idempotent: bool = False
    # It may run beside other calls. The rest run one at a time, in the model's order, and wait behind an approval.
    parallel: bool = False
    # Calls of one lane depend on each other: later ones wait for an earlier one's approval, and fall with it.
    lane: str = ""
    # What a call would change, from its arguments, or None if it would not. Where only running it can tell, the
    # tool reports `effects` in its result, and its card has an `effect`.
    effect: Callable[[Args], Effect | None] | None = None
    # A tool with no group is listed in every request.
    group: Group | None = None
    # Listed from the start although it has a group, as the way into it.
    leads: bool = False

    @cached_property
    def parameters(self) -> list[str]:
        return list(self.tool.args)

    @cached_property
    def _schema(self) -> Any:
        return self.tool.tool_call_schema  # which LangChain builds anew each time

    def check_arguments(self, args: Args) -> None:
        """Before any card, since the user is never asked about a call that its tool would refuse."""
        missing = set(self.parameters) - args.keys()
        for key, value in args.items():  # weak models wrap their arguments
            if key not in self.parameters and isinstance(value, dict) and value.keys() & missing:
                shown = json.dumps(dict.fromkeys(value, "…"), ensure_ascii=False)
                raise SidekickError(f"Not run: the arguments were wrapped in an object. Call it with just {shown}.")
        if isinstance(self._schema, type) and issubclass(self._schema, BaseModel):
            try:
                self._schema.model_validate(args)
            except ValidationError as error:
                raise SidekickError(wrong_arguments(error)) from None

    def effect_of(self, args: Args) -> Effect | None:
        try:
            return self.effect(args) if self.effect else None
        except (TypeError, AttributeError, LookupError, ValueError):  # arguments of the wrong shape
            return None


def wrong_arguments(error: ValidationError) -> str:
    faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
    return f"Wrong arguments. {'; '.join(faults)}."


def result(content: Any, **facts: Any) -> tuple[Any, Args]:
    """The return value of a `content_and_artifact` tool. Content is text or LangChain's standard content blocks."""
    return content, Facts(**facts).model_dump(exclude_defaults=True)
