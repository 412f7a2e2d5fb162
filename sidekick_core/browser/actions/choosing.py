"""Choosing from a dropdown, native or drawn by the page."""

from langchain_core.tools import ToolException
from pydantic import field_validator

from sidekick_core.browser.actions.acting import Action, act, aim, click, named, unknown_if_lost
from sidekick_core.browser.actions.fields import Typed, tell_values
from sidekick_core.browser.guard.asking import ask_about
from sidekick_core.browser.guard.commits import choice_commits, click_commits, only_looks
from sidekick_core.browser.guard.memory import Deed
from sidekick_core.browser.guard.vocabulary import fold
from sidekick_core.browser.reading.controls import Control
from sidekick_core.browser.reading.page import Page, Result
from sidekick_core.conversation.events import Approval

_NO_LIST = "No new options showed. If it suggests as one types, use browser_type; else browser_click."


class SelectOption(Action):
    """Choose in any dropdown."""

    tool, doing, acts, reveals = "browser_select_option", "Choosing from a list", True, ("values",)
    target: str
    values: list[str]
    does: Deed = "other"

    @field_validator("values", mode="before")
    @classmethod
    def _listed(cls, values: object) -> object:
        return values if isinstance(values, list) else [values]

    def wording(self, page: Page) -> str:
        return f"Choosing “{', '.join(self.values)}” in {named(page, self.target, 'a list')}"

    async def review(self, page: Page) -> Approval | None:
        self.target = page.refs.field_named(self.target)
        control = await page.inspect(self.target, click=True)
        opens_a_list = control.field or control.role in ("select", "combobox") or control.pops_up or control.disclosure
        if click_commits(control) and not opens_a_list:
            raise ToolException(f"{self.target} is no dropdown, and pressing it may take effect. Use browser_click.")
        if self.does == "other" and not choosing_commits(control, self.values):
            return None
        chosen = ", ".join(_labels(control, self.values))
        return await ask_about(page, self.target, lambda _: f"Choose “{chosen}”?", words=chosen)

    async def only_looks(self, page: Page) -> bool:
        return only_looks(await page.inspect(self.target, click=True))

    async def run(self, page: Page) -> Result:
        self.target = page.refs.field_named(self.target)
        with unknown_if_lost(page):
            await choose(page, self.target, self.values)
            return await tell_values(page, {self.target: Typed()})


def choosing_commits(control: Control, values: list[str]) -> bool:
    return click_commits(control) or any(map(choice_commits, _labels(control, values)))


def _labels(control: Control, values: list[str]) -> list[str]:
    """An option may be given by its key, which says nothing of what it does."""
    return [label for label, value in control.options if value in values or fold(label) in map(fold, values)] or values


def _plain(label: str) -> str:
    return " ".join(label.replace('"', "'").casefold().split())


def _match(wanted: str, options: list[tuple[str, str]]) -> str:
    """The key of the option with this label or key. A part of a label is none: "Niger" is not "Nigeria"."""
    keys = [key for label, key in options if label == wanted] or [key for _, key in options if key == wanted]
    keys = keys or [key for label, key in options if _plain(label) == _plain(wanted)]
    if len(set(keys)) > 1:
        raise ToolException(f"Several options are called “{wanted}”. Give one of these instead: {'; '.join(keys)}")
    if keys:
        return keys[0]
    near = [label for label, _ in options if fold(wanted) in fold(label)] or [label for label, _ in options]
    offered = "; ".join(label[:200] for label in near[:300])
    raise ToolException(f"No option is called “{wanted}”. " + (f"Choose from: {offered}" if offered else _NO_LIST))


async def choose(page: Page, target: str, values: list[str]) -> None:
    control = await page.inspect(target, click=True)
    if control.role == "select":
        keys = [_match(value, control.options) for value in values]
        await aim(page, target, control)
        await act(page, "choose", values=keys)
        return
    listed: dict[str, str] = {}
    for value in values:
        # A list that takes several choices stays open, and another click would shut it.
        shown = await _shown(page)
        listed = _still_listed(page, shown, listed) or await _open(page, target, shown)
        ref = _match(value, [(name, ref) for ref, name in listed.items()])
        option = await page.inspect(ref, click=True)
        if click_commits(option) and page.guard.consent != "approved":
            raise ToolException(f"The list is open. “{option.name}” needs approval: click {ref} with browser_click.")
        await click(page, ref, option)
    if _still_listed(page, await _shown(page), listed):
        page.notes.append(
            "The list is still open. Some pages take the choice only once it is shut, by a click outside."
        )


async def _shown(page: Page) -> dict[str, str]:
    return {ref: page.refs.targets[ref].name for ref in (await page.look()).refs}


def _still_listed(page: Page, shown: dict[str, str], listed: dict[str, str]) -> dict[str, str]:
    """The list's options if it is still open. A page may draw them anew, or leave one in the field as a chip."""
    names = set(listed.values())
    left = {ref: name for ref, name in shown.items() if ref in listed or (name in names and _is_item(page, ref))}
    return left if len(left) * 2 > len(listed) else {}


def _is_item(page: Page, ref: str) -> bool:
    return page.refs.targets[ref].role.startswith(("option", "menuitem"))


async def _open(page: Page, target: str, before: dict[str, str]) -> dict[str, str]:
    """The list's options by ref. If the first click only takes some away, it was open without saying so."""
    for _ in range(2):
        control = await page.inspect(target, click=True)
        if control.expanded and (options := {ref: name for ref, name in before.items() if _is_item(page, ref)}):
            return options
        await click(page, target, control)
        shown = await _shown(page)
        is_shut = len(shown) < len(before)
        if not is_shut or page.guard.consent == "approved":
            break
        before = shown
    return {ref: name for ref, name in shown.items() if ref not in before or page.refs.targets[ref].role == "option"}
