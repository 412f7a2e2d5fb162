"""The tools that move about and read, and so never need approval."""

import asyncio
import re
import time
from typing import Literal
from urllib.parse import urlsplit

from langchain_core.tools import ToolException

from sidekick_core.abilities import Outbound, result
from sidekick_core.browser.actions.acting import Action, named, use, worded
from sidekick_core.browser.reading.page import Page, Result
from sidekick_core.net.addresses import check_url
from sidekick_core.privacy.detection import COVERED, blanked
from sidekick_core.privacy.vault import cards_seen

_LONGEST_WAIT = 30


class Navigate(Action):
    """Open a URL, which brings the tools to click, type and upload."""

    tool, doing, opens = "browser_navigate", "Opening a page", True
    url: str

    @property
    def address(self) -> str:
        url = self.url.strip()
        return url if re.match(r"[a-zA-Z][\w+.-]*:(?!\d+(/|$))", url) else f"https://{url}"

    def wording(self, page: Page) -> str:
        return f"Opening {urlsplit(self.address).hostname or 'a page'} in the browser"

    def outbound(self, page: Page) -> Outbound:
        return Outbound(self.address)

    async def run(self, page: Page) -> Result:
        await asyncio.to_thread(check_url, self.address)
        await page.leave_dialog()
        page.is_opening = True
        try:
            await use(page, self.tool, url=self.address)
        except ToolException:
            await page.settle()
            if not page.state["asks_sign_in"]:
                raise
        page.is_opening = False
        return page.tell(await page.look(), whole=True)


class NavigateBack(Action):
    """Go back."""

    tool, doing = "browser_navigate_back", "Going back a page"

    async def run(self, page: Page) -> Result:
        await page.leave_dialog()
        await use(page, self.tool)
        return page.tell(await page.look())


class Snapshot(Action):
    """Reread the page, or lines matching find."""

    tool, doing, reveals = "browser_snapshot", "Reading the page", ("find",)
    find: str = ""
    part: int = 0
    urls: bool = False

    def wording(self, page: Page) -> str:
        return f"Looking for “{self.find}” on the page" if self.find else self.doing

    async def run(self, page: Page) -> Result:
        return page.tell(await page.look(self.urls), whole=True, find=self.find, part=self.part)


class Screenshot(Action):
    """See the screen."""

    tool, doing = "browser_take_screenshot", "Looking at the screen"

    async def run(self, page: Page) -> Result:
        page.refuse_if_dialog()
        texts = await page.driver.ask("textsToCover")
        covered = await asyncio.to_thread(lambda: [blanked(text, cards_seen()) for text in texts])
        picture = await page.driver.ask("screenshot", blanked=covered)
        page.is_seen = True
        said = f"Screenshot of {page.state['url'][:1500]}{await page.refs.places(page.driver)}"
        content = [
            {"type": "text", "text": said if covered == texts else f"{said}\n{COVERED}"},
            {"type": "image", "base64": picture, "mime_type": "image/jpeg"},
        ]
        return result(content, sources=page.sources(), saw_image=True)


class Hover(Action):
    """Hover."""

    tool, doing = "browser_hover", "Pointing at the page"
    target: str

    def wording(self, page: Page) -> str:
        return f"Pointing at {named(page, self.target, 'the page')}"

    async def run(self, page: Page) -> Result:
        await page.inspect(self.target)
        await worded(page, page.driver.ask("hover", selector=page.refs.selector(self.target)))
        return page.tell(await page.look())


class Scroll(Action):
    """Scroll to load more."""

    tool, doing = "browser_scroll", "Scrolling the page"
    target: str = ""
    up: bool = False
    screens: int = 0

    async def run(self, page: Page) -> Result:
        await page.inspect(self.target)
        selector = self.target and page.refs.selector(self.target)
        # The text holds all that is drawn, so a reader goes to the end of that. A screenshot holds one screen.
        screens = max(self.screens, 0) or (1 if page.is_seen else None)
        if await page.driver.ask("scroll", selector=selector, up=self.up, screens=screens):
            page.notes.append("It can be scrolled further.")
        return page.tell(await page.look())


class WaitFor(Action):
    """Wait for text, or seconds."""

    tool, doing, reveals = "browser_wait_for", "Waiting for the page", ("text",)
    text: str = ""
    time: float = 0

    async def run(self, page: Page) -> Result:
        seconds = min(self.time, _LONGEST_WAIT) if self.time > 0 else _LONGEST_WAIT if self.text else 1
        deadline = time.monotonic() + seconds
        await asyncio.sleep(0 if self.text else seconds)
        while True:
            reading = await page.look()
            if reading.state["dialog"] or self.text.lower() in " ".join(reading.lines).lower():
                return page.tell(reading)
            if time.monotonic() > deadline:
                page.notes.append(f"“{self.text}” did not appear in {seconds:g} seconds.")
                return page.tell(reading)
            await asyncio.sleep(0.3)


class Tabs(Action):
    """Manage tabs."""

    tool, doing = "browser_tabs", "Switching tabs"
    action: Literal["list", "new", "select", "close"]
    index: int = -1
    url: str = ""

    def outbound(self, page: Page) -> Outbound | None:
        return Navigate(url=self.url).outbound(page) if self.action == "new" and self.url else None

    async def run(self, page: Page) -> Result:
        ids = page.tab_ids()
        index = ids.index(page.state["tab"]) if self.index < 0 else self.index
        if index >= len(ids) and self.action in ("select", "close"):
            raise ToolException(f"There is no tab {index}: they go from 0 to {len(ids) - 1}.")
        if self.action == "close" and len(ids) == 1:
            raise ToolException("This is the only tab. Leave it open.")
        if self.action == "select":
            await page.driver.ask("select", id=ids[index])
        elif self.action != "list":
            await use(page, self.tool, action=self.action, index=index)
        elif len(ids) == 1:
            page.notes.append("This is the only tab.")
        reading = await page.look()
        return await Navigate(url=self.url).run(page) if self.outbound(page) else page.tell(reading)
