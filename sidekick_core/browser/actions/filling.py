"""The tools that put values into fields, and report the value that stuck."""

import re
from contextlib import suppress

from langchain_core.tools import ToolException
from pydantic import BaseModel, ConfigDict, field_validator

from sidekick_core.abilities import Outbound
from sidekick_core.browser.actions.acting import Action, aim, carry_out, click, named, unknown_if_lost, use
from sidekick_core.browser.actions.pressing import key_question, press
from sidekick_core.browser.guard.asking import ask_about
from sidekick_core.browser.guard.commits import choice_commits, click_commits, is_search_box, key_commits
from sidekick_core.browser.guard.vocabulary import fold
from sidekick_core.browser.reading.controls import Control
from sidekick_core.browser.reading.page import Page, Result
from sidekick_core.conversation.events import Approval
from sidekick_core.net.mcp_sessions import ServerLost
from sidekick_core.privacy.detection import replace_private

_TICKED = ("checkbox", "radio", "switch")
_FORMATS = {"date": "2027-03-31", "time": "19:30", "month": "2027-03", "datetime-local": "2027-03-31T19:30"}
_NO_LIST = "No list opened: use browser_snapshot and browser_click."
_KEYED = ("text", "search")
_YES, _NO = ("true", "yes", "on", "checked", "1"), ("false", "no", "off", "unchecked", "0", "")


class Type(Action):
    """Replace a field's text. submit presses Enter."""

    tool, doing, acts, reveals = "browser_type", "Typing on the page", True, ("text",)
    target: str
    text: str
    submit: bool = False
    irreversible: bool = False

    def wording(self, page: Page) -> str:
        return f"Typing in {named(page, self.target, 'a field')}"

    def outbound(self, page: Page) -> Outbound:
        return Outbound(page.url, typed=self.text)

    async def review(self, page: Page) -> Approval | None:
        control = await self._field(page)
        if not self._commits(control):
            return None
        shown = "••••" if control.field and control.field.secret else self.text
        return await ask_about(page, self.target, self._question, ("Type", shown))

    async def run(self, page: Page) -> Result:
        control = await self._field(page)
        commits = self._commits(control)
        with unknown_if_lost(page, commits and not self.submit):
            await _type(page, self.target, control, self.text, commits)
            if not self.submit:
                return await _tell_values(page, [self.target])
        # Typing may have moved the keyboard on to another control.
        return page.tell(await carry_out(page, press(page, control, "Enter", commits, self.target), commits))

    async def _field(self, page: Page) -> Control:
        self.target = page.field_named(self.target)
        return await _text_field(page, self.target, self.text)

    def _question(self, control: Control) -> str:
        return key_question(control, "Enter") if self.submit else f"Type in “{control.name[:80]}”, which sends it?"

    def _commits(self, control: Control) -> bool:
        return self.irreversible or click_commits(control) or (self.submit and key_commits(control, "Enter"))


class SelectOption(Action):
    """Choose in any dropdown."""

    tool, doing, acts, reveals = "browser_select_option", "Choosing from a list", True, ("values",)
    target: str
    values: list[str]

    @field_validator("values", mode="before")
    @classmethod
    def _listed(cls, values: object) -> object:
        return values if isinstance(values, list) else [values]

    def wording(self, page: Page) -> str:
        return f"Choosing “{', '.join(self.values)}” in {named(page, self.target, 'a list')}"

    async def review(self, page: Page) -> Approval | None:
        if await self._commits(page):
            return await ask_about(page, self.target, lambda _: f"Choose “{', '.join(self.values)}”?")
        return None

    async def run(self, page: Page) -> Result:
        commits = await self._commits(page)
        with unknown_if_lost(page, commits):
            await _choose(page, self.target, self.values, commits)
            return await _tell_values(page, [self.target])

    async def _commits(self, page: Page) -> bool:
        self.target = page.field_named(self.target)
        return _choosing_commits(await page.inspect(self.target, click=True), self.values)


class Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    target: str
    value: str

    @field_validator("value", mode="before")
    @classmethod
    def _worded(cls, value: object) -> object:
        return str(value).lower() if isinstance(value, bool) else value


class FillForm(Action):
    """Set fields and dropdowns. Checkbox, radio: true or false."""

    tool, doing, acts, reveals = "browser_fill_form", "Filling in the form", True, ("fields",)
    fields: list[Entry]

    def outbound(self, page: Page) -> Outbound:
        return Outbound(page.url, typed="\n".join(entry.value for entry in self.fields))

    async def review(self, page: Page) -> None:
        for entry in self.fields:
            await _fillable(page, entry)

    async def run(self, page: Page) -> Result:
        for done, entry in enumerate(self.fields):
            try:
                await _fill(page, entry, await _fillable(page, entry))
            except ServerLost:
                raise
            except ToolException as error:
                raise ToolException(f"Stopped at {entry.target}, after {done} of the fields. {error}") from None
            await page.settle()
            if page.state["dialog"]:
                page.notes.append(f"Stopped after {entry.target}.")
                break
        return await _tell_values(page, [entry.target for entry in self.fields])


async def _text_field(page: Page, target: str, text: str) -> Control:
    control = await page.inspect(target)
    if control.field is None or control.role in (*_TICKED, "select", "file"):
        raise ToolException(f"{target} is not a text field. Use browser_click or browser_select_option.")
    if control.read_only:
        raise ToolException(f"{target} cannot be typed in. Click it: it may open a picker, or unlock.")
    if is_search_box(control) and replace_private(text, lambda *_: "") != text:
        raise ToolException("Email addresses and card numbers are never typed into a search box. Use other words.")
    return control


async def _fillable(page: Page, entry: Entry) -> Control:
    entry.target = page.field_named(entry.target)
    control = await page.inspect(entry.target)
    if control.role in _TICKED and entry.value.lower() not in (*_YES, *_NO):
        raise ToolException(f"{entry.target} is a {control.role}: give true or false.")
    if _choosing_commits(control, [entry.value] if control.role == "select" else []):
        raise ToolException(f"{entry.target} may take effect at once. Set it in a call of its own.")
    if control.role in (*_TICKED, "select", "combobox") or (control.disclosure and control.field is None):
        return control
    return await _text_field(page, entry.target, entry.value)


async def _fill(page: Page, entry: Entry, control: Control) -> None:
    if control.role in _TICKED:
        if (entry.value.lower() in _YES) != bool(control.field and control.field.value):
            await click(page, entry.target, control, commits=False)
    elif control.role == "textbox":
        await _type(page, entry.target, control, entry.value, commits=False)
    else:
        await _choose(page, entry.target, [entry.value], commits=False)


async def _type(page: Page, target: str, control: Control, text: str, commits: bool) -> None:
    """The last letter is a real key press, since some suggestion lists listen for nothing else."""
    assert control.field
    is_keyed = control.field.type in _KEYED and not control.field.secret and text[-1:].isascii() and text[-1:].isalpha()
    if (
        (example := _FORMATS.get(control.field.type))
        and text
        and re.sub(r"\d", "0", text) != re.sub(r"\d", "0", example)
    ):
        raise ToolException(f"This field takes the form {example}.")
    await aim(page, target, control, commits=commits, typing=True)
    await use(page, "browser_type", target=page.selector(target), text=text[:-1] if is_keyed else text)
    if is_keyed:
        await use(page, "browser_press_key", key=text[-1])


def _choosing_commits(control: Control, values: list[str]) -> bool:
    labels = [label for label, value in control.options if value in values or _mentions(values, label)]
    return click_commits(control) or any(map(choice_commits, labels or values))


def _mentions(values: list[str], label: str) -> bool:
    return any(fold(value) and fold(value) in fold(label) for value in values)


def _match(wanted: str, options: list[tuple[str, str]]) -> str:
    """The key of the option with this label or key, else of the only one whose label contains it."""
    exact = [key for label, key in options if fold(label) == fold(wanted)] or [k for _, k in options if k == wanted]
    partial = [(label, key) for label, key in options if _mentions([wanted], label)]
    if exact or len(partial) == 1:
        return exact[0] if exact else partial[0][1]
    offered = "; ".join(label[:60] for label, _ in (partial or options)[:300])
    raise ToolException(f"No single option matches “{wanted}”. " + (f"Choose from: {offered}" if offered else _NO_LIST))


async def _choose(page: Page, target: str, values: list[str], commits: bool) -> None:
    control = await page.inspect(target, click=True)
    if control.role == "select":
        keys = [_match(value, control.options) for value in values]
        await aim(page, target, control, commits=commits)
        await use(page, "browser_select_option", target=page.selector(target), values=keys)
        return
    for value in values:
        before = set((await page.look()).refs)
        if not control.expanded:
            await click(page, target, control, commits)
        shown = {ref: page.refs.targets[ref] for ref in (await page.look()).refs}
        options = [(one.name, ref) for ref, one in shown.items() if one.role == "option" or ref not in before]
        ref = _match(value, options)
        option = await page.inspect(ref, click=True)
        if click_commits(option) and not commits:
            raise ToolException(f"The list is open. “{option.name}” needs approval: click {ref} with browser_click.")
        await click(page, ref, option, commits)
        with suppress(ToolException):
            control = await page.inspect(target, click=True)


async def _tell_values(page: Page, targets: list[str]) -> Result:
    """Pages reformat, cut short and reject what is entered. Fields are read before a new look renews their refs."""
    await page.settle()
    for target in targets:
        with suppress(ToolException):
            control = await page.inspect(target)
            value = control.field.value if control.field else control.names[-1] if control.names else ""
            state = (
                f"is now {value or 'unchecked'}"
                if control.field and control.role in _TICKED
                else f"now holds “{value[:200]}”"
            )
            page.notes.append(f"{named(page, target, target)} {state}.")
    return page.tell(await page.look())
