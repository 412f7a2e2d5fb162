"""The tools that press something, and ask first if that commits."""

import asyncio
import hashlib
import re
from typing import Literal

from langchain_core.tools import ToolException

from sidekick_core.abilities import Outbound
from sidekick_core.browser.actions.acting import Action, act, aim, carry_out, click, named, use
from sidekick_core.browser.actions.fields import text_field
from sidekick_core.browser.guard.asking import ask_about, ask_about_dialog, ask_about_upload
from sidekick_core.browser.guard.commits import click_commits, dialog_commits, key_commits, key_only_looks, only_looks
from sidekick_core.browser.guard.memory import Deed
from sidekick_core.browser.guard.vocabulary import says
from sidekick_core.browser.reading.controls import Control
from sidekick_core.browser.reading.page import Page, Result
from sidekick_core.conversation.events import Approval
from sidekick_core.workspace.sandbox import size_in_words

_PASTE = re.compile(r"(?:Control|Meta).*\+(?:Key)?V$|Shift.*\+Insert$", re.IGNORECASE)
_COPY = re.compile(r"(?:Control|Meta)\w*\+(?:(?:Key)?([CX])|Insert)$", re.IGNORECASE)
_REPEATABLE = re.compile(r"(?:Shift\+)?(?:Arrow\w+|Page\w+|Tab|Backspace|Delete)")
_MOST_TIMES = 500
_KEY_SPELLINGS = {"enter": "Enter", "return": "Enter", "\n": "Enter", "\r": "Enter", "esc": "Escape", " ": "Space"}


def click_question(control: Control, verb: str = "Click") -> str:
    return f"{verb} “{control.name[:80]}”?" if control.name else f"{verb} the marked control?"


class Click(Action):
    """does: what this very call commits the user to."""

    tool, doing, acts, reveals = "browser_click", "Clicking on the page", True, ("target",)
    target: str
    doubleClick: bool = False  # spelled as in Playwright MCP
    button: Literal["left", "right", "middle"] = "left"
    does: Deed = "other"

    @property
    def _verb(self) -> str:
        return "Double-click" if self.doubleClick else "Right-click" if self.button == "right" else "Click"

    def wording(self, page: Page) -> str:
        return f"{self._verb}ing {named(page, self.target, 'on the page')}"

    async def review(self, page: Page) -> Approval | None:
        control = await self._control(page)
        confirms = page.guard.begun and control.in_dialog and says("proceed", control.name)
        if not (self.does != "other" or confirms or click_commits(control)):
            return None
        if self.doubleClick and (control.is_button or control.submits):
            raise ToolException("A double click could do this twice. Click it once.")
        return await ask_about(page, self.target, lambda control: click_question(control, self._verb), click=True)

    async def only_looks(self, page: Page) -> bool:
        return self._is_document(page) or only_looks(await self._control(page))

    async def run(self, page: Page) -> Result:
        control = await self._control(page)
        return page.tell(await carry_out(page, self._click(page, control)))

    async def _click(self, page: Page, control: Control) -> None:
        if self._is_document(page):
            await aim(page, self.target, control)
            await act(page, "save")
        elif self.doubleClick or self.button != "left":
            await click(page, self.target, control, double=self.doubleClick, button=self.button)
        else:
            await click(page, self.target, control)

    def _is_document(self, page: Page) -> bool:
        return bool((known := page.refs.known(self.target)) and known.role == "document")

    async def _control(self, page: Page) -> Control:
        if not self.target.strip():
            raise ToolException("Give the ref of the control to click, such as e12.")
        control = await page.inspect(self.target, click=True)
        return Control(role="page", url=control.url) if self._is_document(page) else control


class PressKey(Action):
    """Press a key, e.g. Control+c."""

    tool, doing, acts = "browser_press_key", "Pressing a key", True
    key: str
    times: int = 0
    does: Deed = "other"

    @property
    def _key(self) -> str:
        key = _KEY_SPELLINGS.get(self.key.lower(), self.key)
        # Models say Control for the key that is Command on a Mac.
        return re.sub(r"(?i)^(?:ctrl|control|cmd|meta)\+(?=[a-z]$)", "ControlOrMeta+", key)

    def wording(self, page: Page) -> str:
        return f"Pressing {_KEY_SPELLINGS.get(self.key.lower(), self.key)}"

    def outbound(self, page: Page) -> Outbound | None:
        typed = page.copied if _PASTE.search(self._key) else self.key if len(self._key) == 1 else ""
        return Outbound(page.url, typed=typed) if typed else None

    async def review(self, page: Page) -> Approval | None:
        if self._commits(await self._control(page)):
            key = self._key.replace("ControlOrMeta", "Control")
            pasted = [("Paste", page.copied)] if _PASTE.search(key) else []
            words = key if key == "Delete" else ""
            return await ask_about(page, "", lambda control: key_question(control, key), *pasted, words=words)
        return None

    async def only_looks(self, page: Page) -> bool:
        return key_only_looks(await self._control(page), self._key)

    async def run(self, page: Page) -> Result:
        control = await self._control(page)
        return page.tell(await carry_out(page, self._press(page, control)))

    async def _press(self, page: Page, control: Control) -> None:
        if _PASTE.search(self._key):
            await aim(page, "", control, typing=True)
            await act(page, "paste", text=page.copied)
        elif copy := _COPY.match(self._key):
            await aim(page, "", control, typing=control.role == "textbox")
            if not (copied := await act(page, "copy")):
                raise ToolException(
                    "Nothing that may be copied is selected. Select text with browser_drag, or Control+a."
                )
            page.copied = copied
            page.notes.append(f"Copied:\n{copied}")
            if copy[1] in ("x", "X") and control.role == "textbox":
                await act(page, "press", key="Delete")
        else:
            await press(page, control, self._key, times=max(self.times, 1))

    async def _control(self, page: Page) -> Control:
        if not _PASTE.search(self._key):
            return await page.inspect("")
        if not page.copied:
            raise ToolException("Nothing was copied here, and the clipboard is the user's. Use browser_type.")
        return await text_field(page, "", page.copied)

    def _commits(self, control: Control) -> bool:
        if _PASTE.search(self._key):
            return self.does != "other" or click_commits(control)
        is_selecting = _COPY.match(self._key) or self._key.lower() == "controlormeta+a"
        commits = self.does != "other" or (not is_selecting and key_commits(control, self._key))
        if self.times > 1 and (commits or self.times > _MOST_TIMES or not _REPEATABLE.fullmatch(self._key)):
            raise ToolException(f"Only keys that move or erase can be repeated, up to {_MOST_TIMES} times.")
        return commits


def key_question(control: Control, key: str) -> str:
    if key == "Enter" and control.default_button and control.default_button.name:
        return f"Press Enter to “{control.default_button.name[:80]}”?"
    return f"Press {key} in “{control.name[:80]}”?" if control.name else f"Press {key} on this page?"


async def press(page: Page, control: Control, key: str, target: str = "", times: int = 1) -> None:
    typing = control.role == "textbox" and not key.endswith("Enter")
    await aim(page, target, control, focus=bool(target), typing=typing)
    await act(page, "press", key=key, times=times)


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

    async def only_looks(self, page: Page) -> bool:
        return not (self.accept and page.state["dialog"]["type"] in ("confirm", "prompt"))

    async def run(self, page: Page) -> Result:
        answer = use(page, self.tool, **self.model_dump(exclude_defaults=True))
        return page.tell(await carry_out(page, answer))

    def _commits(self, page: Page) -> bool:
        if not (dialog := page.state["dialog"]):
            raise ToolException("No dialog is open. A dialog that is part of the page is closed with browser_click.")
        return self.accept and dialog_commits(dialog["type"], dialog["message"])


class FileUpload(Action):
    """Upload files, after clicking the file control."""

    tool, doing, acts = "browser_file_upload", "Uploading a file", True
    continues = True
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
        return page.tell(await carry_out(page, page.driver.ask("upload", slow=True, paths=paths)))

    async def _contents(self, page: Page) -> dict[str, bytes]:
        page.refuse_if_dialog()
        contents = {path: await asyncio.to_thread(page.sandbox.read, path) for path in self.paths}
        if not contents or not page.state["choosing_file"]:
            raise ToolException("First click the control that asks for a file, then give the paths of sandbox files.")
        return contents
