"""What the actions share: asking before a commitment, and carrying an action out."""

from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from langchain_core.tools import ToolException
from pydantic import BaseModel, ConfigDict

from sidekick_core.abilities import Outbound, OutcomeUnknown
from sidekick_core.browser.guard.asking import watch_for
from sidekick_core.browser.reading.controls import Control
from sidekick_core.browser.reading.page import Page, Result
from sidekick_core.browser.reading.telling import Reading
from sidekick_core.browser.runtime.driver import PageError
from sidekick_core.conversation.events import Approval
from sidekick_core.net.mcp_sessions import ServerLost

_UNKNOWN = "It may or may not have gone through. Check on the site before trying it again."


class Action(BaseModel):
    """One tool. Its docstring and its fields are what the model sees, so every word of them is paid for."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    tool: ClassVar[str]
    doing: ClassVar[str]  # the step in words, for when its arguments say nothing better
    opens: ClassVar[bool] = False  # it makes sense in a browser that has just started
    acts: ClassVar[bool] = False
    continues: ClassVar[bool] = False  # it is part of the action before it
    reveals: ClassVar[tuple[str, ...]] = ()

    def wording(self, page: Page) -> str:
        return self.doing

    def outbound(self, page: Page) -> Outbound | None:
        return None

    async def review(self, page: Page) -> Approval | None:
        return None

    async def only_looks(self, page: Page) -> bool:
        """Whether it can do no more than follow a link, scroll or search by GET, which is free even in an app."""
        return not self.acts

    async def run(self, page: Page) -> Result:
        raise NotImplementedError


def named(page: Page, target: str, otherwise: str) -> str:
    """A control's name, as the page gave it."""
    return f"“{name[:60]}”" if (name := page.refs.name_of(target)) else otherwise


async def aim(
    page: Page, target: str, control: Control, *, click: bool = False, focus: bool = False, typing: bool = False
) -> None:
    """Before a gesture, say which of its requests to hold back (guard/holding.cjs)."""
    watch = watch_for(page, control, typing=typing)
    selector = target and page.refs.selector(target)
    try:
        await page.driver.ask("aim", selector=selector, click=click, focus=focus, watch=watch)
    except PageError as error:
        raise ToolException(await _advice(page, error)) from None


async def use(page: Page, tool: str, **arguments: Any) -> None:
    """Run a tool of Playwright MCP."""
    await worded(page, page.driver.use(tool, **arguments))


async def act(page: Page, gesture: str, **details: Any) -> Any:
    """Do one of the companion's gestures to what was aimed at."""
    return await worded(page, page.driver.ask("act", slow=True, gesture=gesture, **details))


async def worded(page: Page, work: Awaitable[Any]) -> Any:
    """Words the browser's failure for the model."""
    try:
        return await work
    except PageError as error:
        if "waiting for scheduled navigations" in error.log:
            return None  # it was done, and the next page is slow
        if error.log.endswith(("performing click action", "click action done", "performing dblclick action")):
            raise  # it may have landed
        raise ToolException(await _advice(page, error)) from None


async def click(page: Page, target: str, control: Control, **how: Any) -> None:
    by_key = not how and control.restyled and control.role in ("checkbox", "radio", "switch")
    await aim(page, target, control, click=True, focus=by_key)
    if by_key:
        await act(page, "press", key="Space")
    else:
        await act(page, "click", **how)


async def carry_out(page: Page, gesture: Awaitable[None] | None = None) -> Reading:
    """Do something and look. What was allowed to change things and breaks off is never reported as a plain failure."""
    with unknown_if_lost(page):
        if gesture:
            await gesture
        reading = await page.look()
    if page.guard.consent and (reading.state["unanswered"] or reading.state["url"].startswith("chrome-error:")):
        raise OutcomeUnknown(f"The site did not answer. {_UNKNOWN}")
    return reading


@contextmanager
def unknown_if_lost(page: Page) -> Iterator[None]:
    try:
        yield
    except ToolException as error:
        is_lost = isinstance(error, ServerLost) or not page.driver.is_alive
        if page.guard.consent and (is_lost or isinstance(error, PageError)):
            raise OutcomeUnknown(f"{page.loss() if is_lost else error} {_UNKNOWN}") from None
        raise


async def _advice(page: Page, error: PageError) -> str:
    if "has been closed" in error.log:
        raise error
    if "ERR_SOCKS" in error.log and (reason := page.driver.proxy.why_unreachable(await page.driver.ask("destination"))):
        return reason
    if "intercepts pointer events" in error.log:
        return "Something covers that control: an open list, a banner or a dialog. Close that first, as with Escape."
    for fault in ("not enabled", "not visible", "not editable", "not stable"):
        if f"element is {fault}" in error.log:
            return f"That control is {fault}. See browser_snapshot for what the page needs first."
    if "does not match any elements" in error.log or "not attached to the DOM" in error.log:
        return "That control is no longer on the page. Call browser_snapshot for fresh refs."
    if "Element is not an <input>" in error.log:
        return "That is not a text field. Click it, or use browser_select_option."
    return f"The browser could not do that: {error}"
