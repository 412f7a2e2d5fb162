"""One conversation's browser: starting it on need, noticing its loss, and sharing it with the user."""

import asyncio
import logging
import os
import re
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from langchain_core.tools import ToolException

from sidekick_core import engine
from sidekick_core.abilities import Ability
from sidekick_core.browser.actions.tools import browser_abilities
from sidekick_core.browser.guard.outcomes import notice_late_changes
from sidekick_core.browser.reading.page import Page
from sidekick_core.browser.runtime import logins
from sidekick_core.browser.runtime.driver import Driver, PageError
from sidekick_core.browser.runtime.locate import find_browser, has_screen, install_browser
from sidekick_core.browser.runtime.login_sync import LoginSync
from sidekick_core.conversation.events import Effect
from sidekick_core.errors import SidekickError
from sidekick_core.net.mcp_sessions import ServerLost
from sidekick_core.settings import Settings
from sidekick_core.workspace.sandbox import Sandbox

log = logging.getLogger(__name__)


class Browser:
    """Its public methods work from any event loop."""

    def __init__(
        self, sandbox: Sandbox, report: Callable[[str], None], granted: Callable[[str], str] = lambda _: ""
    ) -> None:
        """`granted` gives the words of the rule that lets the worker work on a site, if there is one."""
        self._report = report
        self._page = Page(sandbox, granted)
        self._driver: Driver | None = None
        self._starting: asyncio.Task[None] | None = None
        self._closing: asyncio.Task[None] | None = None
        self._turns = asyncio.Lock()
        self._handed_back = asyncio.Event()
        self._handed_back.set()
        self._logins: LoginSync | None = None
        self._watching: asyncio.Task[None] | None = None

    @property
    def is_open(self) -> bool:
        return self._driver is not None and self._driver.is_alive

    @property
    def taken_over(self) -> bool:
        return not self._handed_back.is_set()

    def abilities(self) -> list[Ability]:
        return browser_abilities(self._page, self._turn)

    def on_late_change(self, record: Callable[[str, Effect], None]) -> None:
        """`record` hears of what a page saves after the step that changed it has ended, with that step's tool."""
        self._page.guard.on_late_change = record

    async def await_saves(self) -> None:
        """Lets a page finish a save that it has put off, so that the record is whole when the task is checked."""
        await engine.run(self._notice_saves(waits=True))

    async def close(self) -> None:
        await engine.run(self._close())

    async def take_over(self, taken: bool) -> None:
        """Make the worker's browser tools wait for the user, or go on."""

        async def change() -> None:
            (self._handed_back.clear if taken and self.is_open else self._handed_back.set)()

        await engine.run(change())

    async def screen(self, after: int) -> dict[str, Any]:
        """The current tab, with its latest frame unless that is number `after`."""
        return await engine.run(self._for_user("screen", after=after))

    async def by_hand(self, events: list[dict[str, Any]]) -> None:
        await engine.run(self._by_hand(events))

    async def stay_signed_in(self) -> str:
        return await engine.run(self._stay_signed_in())

    async def _by_hand(self, events: list[dict[str, Any]]) -> None:
        if self._logins and any(event["type"] in ("down", "key", "back") for event in events):
            with suppress(ToolException):
                await self._logins.catch_up()
        await self._for_user("hand", slow=True, events=events)

    async def _stay_signed_in(self) -> str:
        url, everything = (await self.screen(0))["url"], await self._for_user("storage", thorough=True)
        site = await asyncio.to_thread(logins.keep, url, everything)
        if self._logins:
            self._logins.adopt(site, everything)
        return site

    async def _for_user(self, method: str, **parameters: Any) -> Any:
        if self._driver:
            with suppress(ServerLost):
                try:
                    return await self._driver.ask(method, **parameters)
                except PageError as error:
                    raise SidekickError(f"The browser could not do that: {error}") from None
        raise SidekickError("The browser is closed.")

    @asynccontextmanager
    async def _turn(self, opens: bool) -> AsyncIterator[None]:
        """The worker's sole use of the page. Only an action that `opens` a page can go on after a loss."""
        async with self._turns:
            await self._wait_for_user()
            try:
                await self._begin(opens)
                yield
            except ServerLost:
                loss = self._page.loss()
                self._discard()
                raise ToolException(f"{loss} Open the page again with browser_navigate.") from None
            finally:
                if self._logins:
                    await self._logins.save()
                if self._page.guard.unsent and (self._watching is None or self._watching.done()):
                    self._watching = asyncio.create_task(self._watch_for_saves())

    async def _watch_for_saves(self) -> None:
        while self._page.guard.unsent and self.is_open:
            await asyncio.sleep(0.5)
            await self._notice_saves()

    async def _notice_saves(self, waits: bool = False) -> None:
        if self._page.guard.unsent:
            async with self._turns:
                with suppress(ToolException, SidekickError):  # the browser or the conversation is gone
                    await notice_late_changes(self._page, waits=waits)

    async def _wait_for_user(self) -> None:
        if self.taken_over:
            self._report("Waiting for you to hand the browser back…")
            try:
                while self.taken_over and self.is_open:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(1):
                            await self._handed_back.wait()
            finally:
                self._report("")

    async def _begin(self, opens: bool) -> None:
        try:
            await self._take_page()
        except ServerLost:
            if not opens:
                raise
            if self._page.url:
                self._page.notes.append(self._page.loss())
            self._discard()
            # A start goes on after Stop, which takes effect at once and leaves nothing half made.
            self._starting = self._starting or asyncio.create_task(self._start())
            await asyncio.shield(self._starting)
            await self._take_page()

    async def _take_page(self) -> None:
        if not (self._driver and self._logins):
            raise ServerLost
        await self._logins.catch_up()
        await self._page.begin(self._driver)

    async def _start(self) -> None:
        try:
            executable = await asyncio.to_thread(find_browser) or await install_browser(self._report)
            try:
                self._driver = await self._launch(executable, sandboxed=not _is_root())
            except PageError as error:
                if sys.platform != "linux" or not re.search("sandbox", error.log, re.I):
                    raise
                log.info("Chromium's own sandbox is not available to this user, so it runs without.")
                self._driver = await self._launch(executable, sandboxed=False)
            self._logins = LoginSync(self._driver)
            self._page.guard.on_storage_cleared = self._logins.start_afresh
        except (PageError, ServerLost, TimeoutError) as error:
            raise SidekickError(
                f"The browser at {executable} did not start ({error}). Set SIDEKICK_BROWSER to a working Chrome, "
                "Edge or Chromium, or SIDEKICK_HEADLESS=true if there is no screen. Reading pages works without one."
            ) from None
        finally:
            self._starting = None

    async def _launch(self, executable: str, sandboxed: bool) -> Driver:
        driver = Driver()
        headless = Settings.current().flag("SIDEKICK_HEADLESS", not has_screen())
        try:
            await driver.start(executable, headless=headless, sandboxed=sandboxed)
        except BaseException:
            await driver.close()
            raise
        return driver

    def _discard(self) -> None:
        driver, self._driver = self._driver, None
        if self._logins:
            self._logins.stop()
        self._logins = None
        self._handed_back.set()
        self._page.forget()
        self._page.guard.unsent.clear()
        if driver:
            self._closing = asyncio.create_task(_close_after(self._closing, driver))

    async def _close(self) -> None:
        if self._starting:
            self._starting.cancel()
            await asyncio.wait([self._starting])
        if self._driver and self.is_open:
            with suppress(ToolException, SidekickError, TimeoutError):
                async with asyncio.timeout(5):
                    await self._save()
        self._discard()
        if self._closing:
            await asyncio.shield(self._closing)

    async def _save(self) -> None:
        await self._notice_saves()
        await self._page.collect_downloads()
        if self._logins:
            await self._logins.save(thorough=True)


def _is_root() -> bool:
    return sys.platform == "linux" and os.geteuid() == 0


async def _close_after(earlier: asyncio.Task[None] | None, driver: Driver) -> None:
    await asyncio.gather(driver.close(), *filter(None, [earlier]))
