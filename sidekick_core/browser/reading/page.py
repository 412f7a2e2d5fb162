"""The current tab as the worker knows it: what it has read, what its refs mean, and what to tell it next."""

import asyncio
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from langchain_core.tools import ToolException

from sidekick_core.abilities import result
from sidekick_core.browser.guard.memory import Memory
from sidekick_core.browser.reading.controls import Control
from sidekick_core.browser.reading.page_text import LABELLED, PageText, Refs, Target, describe_change, without_repeats
from sidekick_core.browser.runtime.driver import Driver
from sidekick_core.conversation.events import Args, Source
from sidekick_core.documents.passages import excerpt
from sidekick_core.errors import SidekickError
from sidekick_core.workspace.sandbox import Sandbox

Result = tuple[Any, Args]

PART_LENGTH = 22_000
_NOTES_LENGTH = 5_000  # with a part and the header, a result stays under 30,000 characters
_MOST_LINKS = 2_000
_MOST_PLACES = 80
_REF = re.compile(r"(?:.*\[ref=|\[|ref=)?((?:f\d+)?e\d+)\]?")
_POINT = re.compile(r"\(?(\d+(?:\.\d+)?), ?(\d+(?:\.\d+)?)\)?")


@dataclass
class Reading:
    """One look at the page. See `look` in companion.cjs for `state`."""

    state: dict[str, Any]
    lines: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    refs: list[str] = field(default_factory=list)


@dataclass
class Attempt:
    """The last action, for when what it sends is held back."""

    call: tuple[str, Args]
    wording: str
    url: str
    text: str  # of the page before it
    is_announced: bool = False  # the worker knows that something is held


class Page:
    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self.driver: Driver
        self.refs = Refs()
        self.state: dict[str, Any] = {}
        self.url = ""  # outlasts the browser, to say what was lost
        self.notes: list[str] = []
        self.last_control: Control | None = None  # what was acted on, which may have opened a dialog
        self.guard = Memory()
        self.last_action: Attempt | None = None
        self.copied = ""  # our own clipboard, since the system's is the user's
        self.is_opening = False  # still true at the next action if an opening was stopped
        self._files: list[str] = []
        self._told: Reading | None = None
        self._told_links: set[str] = set()
        self._loaded_at: dict[int, int] = {}
        self._selected = 1

    @property
    def last_text(self) -> str:
        return "\n".join(self._told.lines if self._told else [])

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
        self._told, self.last_control, self._selected = None, None, 1

    async def begin(self, driver: Driver) -> None:
        self.driver = driver
        driver.proxy.failures.clear()
        abandon, self.is_opening = self.is_opening, False
        state = await driver.ask("begin", abandon=abandon)
        await self._follow(await driver.ask("settle", slow=True) if state["navigating"] else state)

    def selector(self, target: str) -> str:
        """What frames.cjs finds a target by. A CSS selector is none, since it could probe a masked field."""
        if known := self.known(target := target.strip()):
            return f"ref={known.ref}"
        if ref := _REF.fullmatch(target):
            raise ToolException(f"{ref[1]} is not on the current page. Call browser_snapshot for fresh refs.")
        if len(refs := self._named(target)) > 1:
            raise ToolException(
                f"“{target[:100]}” names several controls: {', '.join(refs[:20])}. Use one of these refs."
            )
        if point := _POINT.fullmatch(target):
            return f"point={point[1]},{point[2]}"
        if re.fullmatch(r"#[\w-]+", target):
            return f"id={target[1:]}"
        return "words=" + (target.removeprefix("text=").strip("\"'") or target)

    def known(self, target: str) -> Target | None:
        """The control that a ref or a name stands for. Links of one name and one address are as good as one."""
        refs = [ref[1]] if (ref := _REF.fullmatch(target)) else self._named(target)
        found = [one for one in map(self.refs.targets.get, refs) if one and one.tab == self.state.get("tab")]
        return found[0] if len({one.url or one.ref for one in found}) == 1 else None

    def field_named(self, target: str) -> str:
        """The ref of the one field with this label, or else the target as it is."""
        refs = self._named(target, field=True)
        return refs[0] if len(refs) == 1 and not _REF.fullmatch(target) else target

    def _named(self, name: str, field: bool = False) -> list[str]:
        """The refs last shown with this name, with or without their role. A field and its button often share one."""
        wanted = _bare(name)
        shown = {
            ref: self.refs.targets[ref] for ref in (self._told.refs if self._told else []) if ref in self.refs.targets
        }
        refs = [
            ref
            for ref, one in shown.items()
            if one.name and wanted in (_bare(one.name), _bare(f"{one.role} {one.name}"))
        ]
        return [ref for ref in refs if (shown[ref].role in LABELLED) == field] or refs

    async def inspect(self, target: str, *, click: bool = False) -> Control:
        """The control that a target names, or with no target the one that has the keyboard."""
        self.refuse_if_dialog()
        found = await self.driver.ask("inspect", selector=target and self.selector(target), click=click)
        if found is None:
            raise ToolException(f"“{target[:100]}” {await self._why_not_found(target)}")
        return Control.model_validate(found)

    async def _why_not_found(self, target: str) -> str:
        kind, _, words = self.selector(target).partition("=")
        if kind == "point":
            return "is outside the screen. Scroll, and take a screenshot."
        if kind == "words" and len(places := await self.driver.ask("placesOfWords", words=words)) > 1:
            spans = (" to ".join(f"{x},{y}" for x, y in place["ends"]) or "out of view" for place in places)
            listed = "; ".join(f"{span} in “{place['line'][:50]}”" for span, place in zip(spans, places, strict=True))
            return f"stands in several places: {listed}. Use a ref, more words or a point."
        shown = {ref: self.refs.targets.get(ref) for ref in (self._told.refs if self._told else [])}
        near = [f"{ref} “{one.name[:60]}”" for ref, one in shown.items() if one and words.lower() in one.name.lower()]
        if kind == "words" and near:
            return f"is only a part of these names: {'; '.join(near[:10])}. Use a ref."
        problem = "is no longer on the page" if kind == "ref" else "does not name exactly one element"
        return f"{problem}. Call browser_snapshot and use a ref such as e12."

    async def places(self) -> str:
        """Where the controls that text says least about are on the screen, since pixels are hard to judge by eye."""
        boxes = await self.driver.ask("placesOfRefs")
        known = {ref: one for ref, one in self.refs.targets.items() if one.ref in boxes and one.role != "link"}
        listed = "; ".join(
            "{} {},{} {}x{}".format(ref, *boxes[one.ref]) for ref, one in list(known.items())[:_MOST_PLACES]
        )
        return listed and f"\nMiddles and sizes: {listed}"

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
        state, told = reading.state, self._told
        text = None
        if told and not whole and all(told.state[key] == state[key] for key in ("tab", "loaded_at")):
            text = describe_change(told.lines, reading.lines)
        if text is None or len(text) > PART_LENGTH:
            text = excerpt("\n".join(reading.lines), find=find, part=part, limit=PART_LENGTH)
            text = text.replace(". Use find, or", ". Call browser_snapshot with find, or") or "The page shows no text."
        if not state["dialog"]:
            self._told = reading
        links = [link for link in dict.fromkeys(reading.links) if link not in self._told_links][:_MOST_LINKS]
        self._told_links.update(links)
        notes = "\n".join([*self.notes, *self._remarks(state)])[:_NOTES_LENGTH]
        header = f"Page: {state['title']} <{state['url'][:1500]}>"
        files, self._files, self.notes = self._files, [], []
        content = "\n".join(filter(None, [notes, header, "" if state["dialog"] else without_repeats(text)]))
        return result(content, sources=self.sources(), links=links, files=files)

    def announce_held(self) -> str:
        assert self.last_action
        self.last_action.is_announced = True
        return (
            f"{self.last_action.wording} sends something ({self.state['held'][0][:200]}), which was held back. "
            "Repeat the same call to ask the user's approval, or do something else to leave it unsent."
        )

    def sources(self) -> list[Source]:
        is_site = self.state["url"].startswith("http")
        return [Source(location=self.state["url"], title=self.state["title"])] if is_site else []

    async def collect_downloads(self) -> None:
        for download in await self.driver.ask("downloads"):
            try:
                path = await asyncio.to_thread(self.sandbox.add, download["name"], Path(download["path"]), "downloads")
            except SidekickError as error:
                self.notes.append(f"A download was not kept: {error}")
            else:
                self._files.append(path)
                self.notes.append(f"Downloaded {path}.")

    async def _follow(self, state: dict[str, Any]) -> None:
        self.state, tab = state, state["tab"]
        if state["url"].startswith("http"):
            self.url = state["url"]
        if self._loaded_at.get(tab) != state["loaded_at"]:
            self._loaded_at[tab] = state["loaded_at"]
            self.refs.forget(tab)
            self.last_control = None
        if tab != self._selected:
            await self.driver.use("browser_tabs", action="select", index=self.tab_ids().index(tab))
            self._selected = tab

    def tab_ids(self) -> list[int]:
        return [tab["id"] for tab in self.state["tabs"]]

    def _remarks(self, state: dict[str, Any]) -> list[str]:
        tabs = "; ".join(
            f"{index}: {tab['title'][:60]}{' (current)' * (tab['id'] == state['tab'])}"
            for index, tab in enumerate(state["tabs"])
        )
        has_failed = state["url"].startswith("chrome-error:")
        reason = self.driver.proxy.why_unreachable(state["destination"]) if has_failed else ""
        remarks = [
            (state["dialog"], state["dialog"] and _dialog_note(state["dialog"])),
            (state["held"], state["held"] and self.announce_held()),
            (state["choosing_file"], "The page is asking for a file: call browser_file_upload."),
            (state["unanswered"], "The site did not answer, so loading was stopped."),
            (not state["finished"], "The page is still loading something; browser_wait_for can wait for it."),
            (state["status"] >= 400, f"The site answered with HTTP status {state['status']}."),
            (has_failed, f"The page did not load. {reason}"),
            (len(state["tabs"]) > 1, f"Tabs: {tabs}. Switch with browser_tabs."),
        ]
        return [remark for applies, remark in remarks if applies]


def _bare(name: str) -> str:
    return " ".join(re.sub("[\"'“”]", "", name).split())


def _dialog_note(dialog: dict[str, str]) -> str:
    message = dialog["message"] or "Leave this page?"
    way_out = ", or leave with browser_navigate" * (dialog["type"] != "beforeunload")
    return f"A dialog ({dialog['type']}) is open: “{message}” Answer it with browser_handle_dialog{way_out}."
