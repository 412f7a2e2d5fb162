"""The browser tools that the model is offered. Playwright MCP's others, such as running code, are never exposed."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from functools import cache, partial
from typing import Any

from langchain_core.tools import StructuredTool, ToolException
from langchain_core.utils.json_schema import dereference_refs
from pydantic import ValidationError

from sidekick_core import engine
from sidekick_core.abilities import Ability, Group, Outbound, wrong_arguments
from sidekick_core.browser.actions import guarded
from sidekick_core.browser.actions.acting import Action
from sidekick_core.browser.actions.choosing import SelectOption
from sidekick_core.browser.actions.dragging import Drag
from sidekick_core.browser.actions.filling import FillForm, Type
from sidekick_core.browser.actions.looking import (
    Hover,
    Navigate,
    NavigateBack,
    Screenshot,
    Scroll,
    Snapshot,
    Tabs,
    WaitFor,
)
from sidekick_core.browser.actions.pressing import Click, FileUpload, HandleDialog, PressKey
from sidekick_core.browser.reading.page import Page, Result
from sidekick_core.conversation.events import Approval, Args

Turn = Callable[[bool], AbstractAsyncContextManager[None]]

BROWSER = Group("browser", "click, type, sign in", "browser")
# Seldom needed. A result about a dialog or a new tab names its tool, which brings the group.
GESTURES = Group("gestures", "drag, hover, back, tabs")
ACTIONS: tuple[type[Action], ...] = (
    *(Navigate, NavigateBack, Snapshot, Click, Type, FillForm, SelectOption, PressKey),
    *(Drag, Hover, Scroll, WaitFor, Tabs, HandleDialog, FileUpload, Screenshot),
)


def browser_abilities(page: Page, turn: Turn) -> list[Ability]:
    return [_ability(kind, page, turn) for kind in ACTIONS]


@cache
def _schema(kind: type[Action]) -> dict[str, Any]:
    """A model must say what a press does, since it would forget a flag. Code that leaves it out still runs."""
    schema: dict[str, Any] = dereference_refs(kind.model_json_schema())
    schema.pop("$defs", None)
    for name, field in schema["properties"].items():
        field.pop("default", None)
        if name == "does" and "enum" in field:
            schema["required"].append(name)
    return schema


async def _run(action: Action, page: Page) -> Result:
    try:
        content, facts = await guarded.run(action, page)
        return content, facts | ({"wording": action.wording(page)} if any(page.refs.found.values()) else {})
    finally:
        page.refs.found.clear()


def _ability(kind: type[Action], page: Page, turn: Turn) -> Ability:
    def parse(args: Args) -> Action:
        try:
            return kind.model_validate({name: value for name, value in args.items() if value is not None})
        except ValidationError as error:
            raise ToolException(wrong_arguments(error)) from None

    async def in_turn(work: Callable[[Page], Any]) -> Any:
        async with turn(kind.opens):
            return await work(page)

    async def run(**args: Any) -> Result:
        return await engine.run(in_turn(partial(_run, parse(args))))

    async def gate(args: Args) -> Approval | None:
        if not (kind.acts or page.guard.held):
            return None
        return await engine.run(in_turn(partial(guarded.review, parse(args))))

    async def on_decline() -> str:
        with suppress(ToolException):  # a browser that was lost can send nothing
            return await engine.run(in_turn(guarded.decline))
        return ""

    def wording(args: Args) -> str:
        try:
            return parse(args).wording(page)
        except (ToolException, ValueError):
            return kind.doing

    def outbound(args: Args) -> Outbound | None:
        return parse(args).outbound(page)

    tool = StructuredTool(
        name=kind.tool,
        description=kind.__doc__ or "",
        args_schema=_schema(kind),
        coroutine=run,
        response_format="content_and_artifact",
    )
    return Ability(
        tool,
        wording,
        gate=gate,
        on_decline=on_decline,
        outbound=outbound if kind.outbound is not Action.outbound else None,
        reveals=kind.reveals,
        reads=True,
        public=True,
        acts=kind.acts,
        lane="browser",
        group=GESTURES if kind in (Drag, Hover, NavigateBack, HandleDialog, Tabs) else BROWSER,
        leads=kind is Navigate,
    )
