"""The tools that put values into fields."""

import re

from langchain_core.tools import ToolException
from pydantic import BaseModel, ConfigDict, field_validator

from sidekick_core.abilities import Outbound
from sidekick_core.browser.actions.acting import Action, act, aim, carry_out, click, named, unknown_if_lost
from sidekick_core.browser.actions.choosing import choose, choosing_commits
from sidekick_core.browser.actions.fields import TICKED, Typed, tell_values, text_field
from sidekick_core.browser.actions.pressing import key_question, press
from sidekick_core.browser.guard.asking import ask_about
from sidekick_core.browser.guard.commits import click_commits, key_commits, only_looks
from sidekick_core.browser.guard.memory import Deed
from sidekick_core.browser.guard.outcomes import has_sent
from sidekick_core.browser.reading.controls import Control
from sidekick_core.browser.reading.page import Page, Result
from sidekick_core.conversation.events import Approval
from sidekick_core.net.mcp_sessions import ServerLost

_FORMATS = {"date": "2027-03-31", "time": "19:30", "month": "2027-03", "datetime-local": "2027-03-31T19:30"}
_YES, _NO = ("true", "yes", "on", "checked", "1"), ("false", "no", "off", "unchecked", "0", "")


class Type(Action):
    """Set a field, editor or slider. replace: change only this passage. submit presses Enter."""

    tool, doing, acts, reveals = "browser_type", "Typing on the page", True, ("text", "replace")
    target: str
    text: str
    replace: str = ""
    submit: bool = False
    does: Deed = "other"

    def wording(self, page: Page) -> str:
        return f"Typing in {named(page, self.target, 'a field')}"

    def outbound(self, page: Page) -> Outbound:
        return Outbound(page.url, typed=self.text)

    async def review(self, page: Page) -> Approval | None:
        control = await self._field(page)
        if not self._commits(control):
            return None
        shown = "••••" if control.field and control.field.secret else self.text
        replaced = [("In place of", self.replace)] if self.replace else []
        return await ask_about(
            page, self.target, self._question, ("Type", shown), *replaced, needs_request=not self.submit
        )

    async def only_looks(self, page: Page) -> bool:
        return only_looks(await self._field(page))

    async def run(self, page: Page) -> Result:
        control = await self._field(page)
        with unknown_if_lost(page):
            is_secret = bool(control.field and control.field.secret)
            # Where typing is what sends, each key would send. Boxes for a code take no more than one key, though.
            at_once = page.guard.consent == "approved" and not self.submit and not is_secret
            typed = await _type(page, self.target, control, self.text, self.replace, at_once)
            if not self.submit or typed.is_interrupted or (page.guard.consent and await _sent_itself(page, is_secret)):
                return await tell_values(page, {self.target: typed})
        # Typing may have moved the keyboard on to another control.
        return page.tell(await carry_out(page, press(page, control, "Enter", self.target)))

    async def _field(self, page: Page) -> Control:
        self.target = page.refs.field_named(self.target)
        control = await text_field(page, self.target, self.text)
        if self.replace and control.field and control.field.secret:
            raise ToolException("A password, code or card field is typed whole. Leave out replace.")
        return control

    def _question(self, control: Control) -> str:
        return key_question(control, "Enter") if self.submit else f"Type in “{control.name[:80]}”, which sends it?"

    def _commits(self, control: Control) -> bool:
        return self.does != "other" or click_commits(control) or (self.submit and key_commits(control, "Enter"))


class Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    target: str
    value: str

    @field_validator("value", mode="before")
    @classmethod
    def _worded(cls, value: object) -> object:
        return str(value).lower() if isinstance(value, bool) else value


class FillForm(Action):
    """Set fields, dropdowns, ticks (true, false)."""

    tool, doing, acts, reveals = "browser_fill_form", "Filling in the form", True, ("fields",)
    fields: list[Entry]

    def outbound(self, page: Page) -> Outbound:
        return Outbound(page.url, typed="\n".join(entry.value for entry in self.fields))

    async def review(self, page: Page) -> None:
        for entry in self.fields:
            await _fillable(page, entry)

    async def only_looks(self, page: Page) -> bool:
        return all([only_looks(await _fillable(page, entry)) for entry in self.fields])

    async def run(self, page: Page) -> Result:
        filled: dict[str, Typed] = {}
        for done, entry in enumerate(self.fields):
            try:
                typed = await _fill(page, entry, await _fillable(page, entry))
            except ServerLost:
                raise
            except ToolException as error:
                raise ToolException(f"Stopped at {entry.target}, after {done} of the fields. {error}") from None
            filled[entry.target] = typed
            await page.settle()
            if page.state["dialog"]:
                page.notes.append(f"Stopped after {entry.target}.")
                break
        return await tell_values(page, filled)


async def _fillable(page: Page, entry: Entry) -> Control:
    entry.target = page.refs.field_named(entry.target)
    control = await page.inspect(entry.target)
    if control.role in TICKED and entry.value.lower() not in (*_YES, *_NO):
        raise ToolException(f"{entry.target} is a {control.role}: give true or false.")
    if choosing_commits(control, [entry.value] if control.role == "select" else []):
        raise ToolException(f"{entry.target} may take effect at once. Set it in a call of its own.")
    if control.role in (*TICKED, "select", "combobox") or (control.disclosure and control.field is None):
        return control
    return await text_field(page, entry.target, entry.value)


async def _fill(page: Page, entry: Entry, control: Control) -> Typed:
    if control.role in ("textbox", "slider"):
        return await _type(page, entry.target, control, entry.value)
    if control.role in TICKED:
        if (entry.value.lower() in _YES) != bool(control.field and control.field.value):
            await click(page, entry.target, control)
    else:
        await choose(page, entry.target, [entry.value])
    return Typed()


async def _sent_itself(page: Page, is_secret: bool) -> bool:
    """A field for a code often sends its form at the last digit, and Enter would send it again."""
    await page.settle()
    if has_gone := await has_sent(page, unnamed_too=is_secret):
        page.notes.append("The page sent this as it was typed, so Enter was not pressed.")
    return has_gone


async def _type(
    page: Page, target: str, control: Control, text: str, replace: str = "", at_once: bool = False
) -> Typed:
    assert control.field
    example = _FORMATS.get(control.field.type)
    if example and text and re.sub(r"\d", "0", text) != re.sub(r"\d", "0", example):
        raise ToolException(f"This field takes the form {example}.")
    # Moving a slider is a choice, which the page may save at once.
    await aim(page, target, control, typing=control.field.type != "range")
    text, replace = (re.sub(r"\r\n?", "\n", one) for one in (text, replace))
    return Typed(**await act(page, "type", text=text, replace=replace, at_once=at_once) or {"is_interrupted": True})
