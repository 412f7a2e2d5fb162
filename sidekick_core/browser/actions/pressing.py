"""The tools that press something, and ask first if that commits."""

import asyncio
import hashlib
import re

from langchain_core.tools import ToolException

from sidekick_core.abilities import Outbound
from sidekick_core.browser.actions.acting import Action, aim, carry_out, click, named, use
from sidekick_core.browser.guard.asking import ask_about, ask_about_dialog, ask_about_upload
from sidekick_core.browser.guard.commits import click_commits, dialog_commits, key_commits
from sidekick_core.browser.reading.controls import Control
from sidekick_core.browser.reading.page import Page, Result
from sidekick_core.conversation.events import Approval
from sidekick_core.workspace.sandbox import size_in_words

_PASTE = re.compile(r"(?:Control|Meta).*\+(?:Key)?V$|Shift.*\+Insert$", re.IGNORECASE)
_KEY_SPELLINGS = {"enter": "Enter", "return": "Enter", "\n": "Enter", "\r": "Enter", "esc": "Escape", " ": "Space"}


def click_question(control: Control) -> str:
    return f"Click “{control.name[:80]}”?" if control.name else "Click the marked control?"


class Click(Action):
    """Click a ref (e12) or exact text. Set irreversible if it buys, books, sends or deletes."""

    tool, doing, acts, reveals = "browser_click", "Clicking on the page", True, ("target",)
    target: str
    irreversible: bool = False

    def wording(self, page: Page) -> str:
        return f"Clicking {named(page, self.target, 'on the page')}"

    async def review(self, page: Page) -> Approval | None:
        if self.irreversible or click_commits(await self._control(page)):
            return await ask_about(page, self.target, click_question, click=True)
        return None

    async def run(self, page: Page) -> Result:
        control = await self._control(page)
        commits = self.irreversible or click_commits(control)
        return page.tell(await carry_out(page, click(page, self.target, control, commits), commits))

    async def _control(self, page: Page) -> Control:
        if not self.target.strip():
            raise ToolException("Give the ref of the control to click, such as e12.")
        return await page.inspect(self.target, click=True)


class PressKey(Action):
    """Press a key, e.g. Enter."""

    tool, doing, acts = "browser_press_key", "Pressing a key", True
    key: str
    irreversible: bool = False

    @property
    def _key(self) -> str:
        return _KEY_SPELLINGS.get(self.key.lower(), self.key)

    def wording(self, page: Page) -> str:
        return f"Pressing {self._key}"

    def outbound(self, page: Page) -> Outbound | None:
        return Outbound(page.url, typed=self.key) if len(self._key) == 1 else None

    async def review(self, page: Page) -> Approval | None:
        if self._commits(await page.inspect("")):
            return await ask_about(page, "", lambda control: key_question(control, self._key))
        return None

    async def run(self, page: Page) -> Result:
        control = await page.inspect("")
        commits = self._commits(control)
        return page.tell(await carry_out(page, press(page, control, self._key, commits), commits))

    def _commits(self, control: Control) -> bool:
        if _PASTE.search(self.key):
            raise ToolException("The clipboard is the user's. Use browser_type to enter text.")
        return self.irreversible or key_commits(control, self._key)


def key_question(control: Control, key: str) -> str:
    if key == "Enter" and control.default_button and control.default_button.name:
        return f"Press Enter to “{control.default_button.name[:80]}”?"
    return f"Press {key} in “{control.name[:80]}”?" if control.name else f"Press {key} on this page?"


async def press(page: Page, control: Control, key: str, commits: bool, target: str = "") -> None:
    typing = control.role == "textbox" and not key.endswith("Enter")
    await aim(page, target, control, commits=commits, focus=bool(target), typing=typing)
    await use(page, "browser_press_key", key=key)


class HandleDialog(Action):
    """Answer a dialog."""

    tool, doing, acts, reveals = "browser_handle_dialog", "Answering the page's question", True, ("promptText",)
    continues = True
    accept: bool
    promptText: str = ""  # spelled as in Playwright MCP

    def outbound(self, page: Page) -> Outbound | None:
        return Outbound(page.url, typed=self.promptText) if self.promptText else None

    async def review(self, page: Page) -> Approval | None:
        return ask_about_dialog(page, self.promptText) if self._commits(page) else None

    async def run(self, page: Page) -> Result:
        commits = self._commits(page)
        if commits:
            await page.driver.ask("allow")
        answer = use(page, self.tool, **self.model_dump(exclude_defaults=True))
        return page.tell(await carry_out(page, answer, commits))

    def _commits(self, page: Page) -> bool:
        if not (dialog := page.state["dialog"]):
            raise ToolException("No dialog is open. A dialog that is part of the page is closed with browser_click.")
        return self.accept and dialog_commits(dialog["type"], dialog["message"])


class FileUpload(Action):
    """Upload sandbox files, after clicking the file control."""

    tool, doing, acts = "browser_file_upload", "Uploading a file", True
    paths: list[str]

    def wording(self, page: Page) -> str:
        return f"Uploading {', '.join(self.paths) or 'a file'}"

    async def review(self, page: Page) -> Approval:
        contents = await self._contents(page)
        details = [("File", f"{path} ({size_in_words(len(data))})") for path, data in contents.items()]
        witness = "".join(hashlib.sha256(data).hexdigest() for data in contents.values())
        question = "Upload this file?" if len(contents) == 1 else "Upload these files?"
        return await ask_about_upload(page, question, details, witness)

    async def run(self, page: Page) -> Result:
        paths = [str(page.sandbox.resolve(path)) for path in await self._contents(page)]
        page.notes.append(f"Gave the page {', '.join(self.paths)}.")
        return page.tell(await carry_out(page, page.driver.ask("upload", slow=True, paths=paths), commits=True))

    async def _contents(self, page: Page) -> dict[str, bytes]:
        page.refuse_if_dialog()
        contents = {path: await asyncio.to_thread(page.sandbox.read, path) for path in self.paths}
        if not contents or not page.state["choosing_file"]:
            raise ToolException("First click the control that asks for a file, then give the paths of sandbox files.")
        return contents
