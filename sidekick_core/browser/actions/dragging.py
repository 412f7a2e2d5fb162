"""Dragging, which moves things, draws and selects text."""

from typing import Annotated

from langchain_core.tools import ToolException
from pydantic import WithJsonSchema

from sidekick_core.browser.actions.acting import Action, act, aim, carry_out, named
from sidekick_core.browser.guard.asking import ask_about
from sidekick_core.browser.guard.commits import click_commits
from sidekick_core.browser.guard.memory import Deed
from sidekick_core.browser.reading.controls import Control
from sidekick_core.browser.reading.page import Page, Result
from sidekick_core.conversation.events import Approval
from sidekick_core.text import shorten

_MOST_STOPS = 100


class Drag(Action):
    """Drag, or select text from words to words. A path ends "x,y;x,y"."""

    tool, doing, acts, reveals = "browser_drag", "Dragging on the page", True, ("startTarget", "endTarget")
    startTarget: str  # spelled as in Playwright MCP
    endTarget: str
    does: Annotated[Deed, WithJsonSchema({"type": "string"})] = "other"  # the other tools have listed its values

    def wording(self, page: Page) -> str:
        return f"Dragging {named(page, self.startTarget, 'on the page')}"

    async def review(self, page: Page) -> Approval | None:
        start, end = await self._ends(page)
        if not self._commits(start, end):
            return None
        place = f"“{end.name[:80]}”" if end.name else self.endTarget[:80]

        def question(control: Control) -> str:
            return f"Drag {f'“{control.name[:80]}”' if control.name else 'the marked control'} to {place}?"

        return await ask_about(
            page, self.startTarget, question, click=True, words=end.name if click_commits(end) else ""
        )

    async def run(self, page: Page) -> Result:
        start, _ = await self._ends(page)
        return page.tell(await carry_out(page, self._drag(page, start)))

    async def _drag(self, page: Page, start: Control) -> None:
        # A link or a tab is harmless to follow, which says nothing of moving it.
        moved = Control(**start.model_dump(include={"url", "frame_url", "names", "row", "around"}), role="draggable")
        await aim(page, self.startTarget, moved, click=True)
        outcome = await act(page, "drag", stops=[page.refs.selector(stop) for stop in self._stops(page)]) or {}
        if selected := outcome.get("selected"):
            page.notes.append(f"Selected: {shorten(selected, 1000)}")
        elif middle := outcome.get("middle"):
            page.notes.append(f"It moved, and its middle is now at {middle}.")

    def _stops(self, page: Page) -> list[str]:
        stops = self.endTarget.split(";", _MOST_STOPS)
        is_path = all(stop.strip() and page.refs.selector(stop).startswith("point=") for stop in stops)
        return stops if is_path else [self.endTarget]

    async def _ends(self, page: Page) -> tuple[Control, Control]:
        if not (self.startTarget.strip() and self.endTarget.strip()):
            raise ToolException("Give both what to drag and where to.")
        return await page.inspect(self.startTarget, click=True), await page.inspect(self._stops(page)[-1], click=True)

    def _commits(self, start: Control, end: Control) -> bool:
        """A drag that ends where it began is a click, and "Delete" may be a place to drag to."""
        return self.does != "other" or click_commits(start) or click_commits(end)
