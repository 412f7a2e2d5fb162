"""The current tab as the tools use it: following its state, looking at it, and making a result of that."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

from langchain_core.tools import ToolException

from sidekick_core.abilities import result
from sidekick_core.browser.guard.memory import Memory
from sidekick_core.browser.reading.controls import Control
from sidekick_core.browser.reading.page_text import PageText
from sidekick_core.browser.reading.targets import Refs
from sidekick_core.browser.reading.telling import NOTES_LENGTH, Reading, Told
from sidekick_core.browser.runtime import logins
from sidekick_core.browser.runtime.driver import Driver
from sidekick_core.conversation.events import Args, Source
from sidekick_core.errors import SidekickError
from sidekick_core.net.addresses import allowed_hosts
from sidekick_core.net.links import Link
from sidekick_core.settings import Settings
from sidekick_core.workspace.sandbox import Sandbox
from sidekick_core.workspace.versions import Origin

Result = tuple[Any, Args]


class Page:
    def __init__(self, sandbox: Sandbox, granted: Callable[[str], str]) -> None:
        self.sandbox = sandbox
        self.driver: Driver
        self.refs = Refs()
        self.state: dict[str, Any] = {}
        self.url = ""  # outlasts the browser, to say what was lost
        self.notes: list[str] = []
        self.last_control: Control | None = None  # what was acted on, which may have opened a dialog
        self.guard = Memory(granted)
        self.copied = ""  # our own clipboard, since the system's is the user's
        self.is_opening = False  # still true at the next action if an opening was stopped
        self.is_seen = False  # the worker took a screenshot of this page, and so goes by what is on the screen
        self._files: list[str] = []
        self._told = Told()
        self._loaded_at: dict[int, int] = {}
        self._selected = 1

    @property
    def last_text(self) -> str:
        return "\n".join(self._told.last.lines if self._told.last else [])

    def loss(self) -> str:
        if not self.url:
            return "No page is open. If one was, it was lost with its refs when Sidekick or the browser restarted."
        return (
            f"The browser was closed or stopped answering, so the page at {self.url[:300]} was lost, "
            "with its tabs, refs, anything typed and any login that was not kept."
        )

    def forget(self) -> None:
        self.refs.forget()
        self._loaded_at.clear()
        self.guard.held, self.guard.begun = None, None
        self._told.last, self.last_control, self._selected = None, None, 1

    async def begin(self, driver: Driver) -> None:
        self.driver = driver
        driver.proxy.failures.clear()
        abandon, self.is_opening = self.is_opening, False
        state = await driver.ask("begin", abandon=abandon)
        await self._follow(await driver.ask("settle", slow=True) if state["navigating"] else state)

    async def inspect(self, target: str, *, click: bool = False) -> Control:
        """The control that a target names, or with no target the one that has the keyboard."""
        self.refuse_if_dialog()
        found = await self.driver.ask("inspect", selector=target and self.refs.selector(target), click=click)
        if found is None:
            raise ToolException(f"“{target[:100]}” {await self.refs.why_not_found(target, self.driver)}")
        control = Control.model_validate(found)
        self.refs.note_found(target, control.name)
        return control

    def refuse_if_dialog(self) -> None:
        if self.state["dialog"]:
            raise ToolException(_dialog_note(self.state["dialog"]))

    async def leave_dialog(self) -> None:
        if self.state["dialog"] and self.state["dialog"]["type"] != "beforeunload":
            await self._follow(await self.driver.ask("leaveDialog"))
        self.refuse_if_dialog()

    async def settle(self) -> None:
        await self._follow(await self.driver.ask("settle", slow=True))

    async def look(self, with_urls: bool = False) -> Reading:
        """Wait while the page is busy, then read it."""
        state = await self.driver.ask("look", slow=True)
        await self._follow(state)
        self.notes += state["notes"]
        await self.collect_downloads()
        if not state["tree"]:
            return Reading(state)
        text = PageText(self.refs, state["tab"], with_urls)
        return Reading(state, await asyncio.to_thread(text.lines, state["tree"]), text.links, text.given)

    def tell(self, reading: Reading, *, whole: bool = False, find: str = "", part: int = 1) -> Result:
        """The page for the model, or just what changed since it was last told."""
        state = reading.state
        text, links = self._told.next(reading, whole=whole, find=find, part=part)
        if not state["dialog"]:
            self.refs.shown = reading.refs
        notes = "\n".join([*self.notes, *self._remarks(state)])[:NOTES_LENGTH]
        header = f"Page: {state['title']} <{state['url'][:1500]}>"
        files, self._files, self.notes = self._files, [], []
        return result("\n".join(filter(None, [notes, header, text])), sources=self.sources(), links=links, files=files)

    def sources(self) -> list[Source]:
        is_site = self.state["url"].startswith("http")
        source = Source(location=self.state["url"], title=self.state["title"], is_error=self.state["status"] >= 400)
        return [source] if is_site else []

    async def collect_downloads(self) -> None:
        for download in await self.driver.ask("downloads"):
            try:
                origin: Origin = "web" if self._is_public(download["url"]) else ""
                file = Path(download["path"])
                path = await asyncio.to_thread(self.sandbox.add, download["name"], file, "downloads", origin)
            except SidekickError as error:
                self.notes.append(f"A download was not kept: {error}")
            else:
                self._files.append(path)
                self.notes.append(f"Downloaded {path}.")

    def _is_public(self, url: str) -> bool:
        """A site that one is signed in to may hand its files over through any other, so no login may be in play."""
        own_hosts = {host for host, _ in allowed_hosts(Settings.current().get("SIDEKICK_ALLOW_HOSTS"))}
        kept = set(logins.kept())
        return not self.state.get("signed_in") and all(
            each.startswith("http") and Link.parse(each).host not in own_hosts and not logins.covering(each, kept)
            for each in (url, self.url or url)
        )

    async def _follow(self, state: dict[str, Any]) -> None:
        self.state, tab = state, state["tab"]
        self.refs.tab = tab
        if state["url"].startswith("http"):
            self.url = state["url"]
        if self._loaded_at.get(tab) != state["loaded_at"]:
            self._loaded_at[tab] = state["loaded_at"]
            self.refs.forget(tab)
            self.is_seen = False
            self.last_control = None
        if tab != self._selected:
            await self.driver.use("browser_tabs", action="select", index=self.tab_ids().index(tab))
            self._selected = tab

    def tab_ids(self) -> list[int]:
        return [tab["id"] for tab in self.state["tabs"]]

    def _remarks(self, state: dict[str, Any]) -> list[str]:
        tabs = "; ".join(
            f"{index}: {tab['title'][:60]}{' (current)' if tab['id'] == state['tab'] else ''}"
            for index, tab in enumerate(state["tabs"])
        )
        has_failed = state["url"].startswith("chrome-error:") and not state["asks_sign_in"]
        reason = self.driver.proxy.why_unreachable(state["destination"]) if has_failed else ""
        remarks = [
            (state["dialog"], state["dialog"] and _dialog_note(state["dialog"])),
            (state["choosing_file"], "The page is asking for a file: call browser_file_upload."),
            (state["unanswered"], "The site did not answer, so loading was stopped."),
            (not state["finished"], "The page is still loading something; browser_wait_for can wait for it."),
            (state["asks_sign_in"], "The site wants a name and password. Have the user sign in: request_human_help."),
            (state["status"] >= 400, f"The site answered with HTTP status {state['status']}."),
            (has_failed, f"The page did not load. {reason}"),
            (len(state["tabs"]) > 1, f"Tabs: {tabs}. Switch with browser_tabs."),
        ]
        return [remark for applies, remark in remarks if applies]


def _dialog_note(dialog: dict[str, str]) -> str:
    message = dialog["message"] or "Leave this page?"
    way_out = "" if dialog["type"] == "beforeunload" else ", or leave with browser_navigate"
    return f"A dialog ({dialog['type']}) is open: “{message}” Answer it with browser_handle_dialog{way_out}."
