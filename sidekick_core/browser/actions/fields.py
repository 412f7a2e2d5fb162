"""Checks a field before text goes into it, and reports what it holds afterwards."""

from contextlib import suppress
from dataclasses import dataclass

from langchain_core.tools import ToolException

from sidekick_core.browser.actions.acting import named
from sidekick_core.browser.guard.commits import is_search_box
from sidekick_core.browser.reading.controls import Control
from sidekick_core.browser.reading.page import Page, Result
from sidekick_core.privacy.detection import replace_private

TICKED = ("checkbox", "radio", "switch")
_LONGEST_QUOTE = 200


@dataclass
class Typed:
    """How typing went, from keyboard.cjs."""

    wanted: str | None = None  # all that the field should hold
    held: str | None = None  # all that it holds, where the page draws only a part
    has_moved: bool = False  # the page took the keyboard elsewhere
    is_relay: bool = False
    is_interrupted: bool = False  # by a dialog


async def text_field(page: Page, target: str, text: str) -> Control:
    control = await page.inspect(target)
    what = target or "What has the keyboard"
    if control.field is None or control.role in (*TICKED, "select", "file"):
        raise ToolException(f"{what} is not a text field. Click it: it may show one, or move by arrow keys.")
    if control.read_only:
        raise ToolException(f"{what} cannot be typed in. Click it: it may open a picker, or unlock.")
    if is_search_box(control) and replace_private(text, lambda *_: "") != text:
        raise ToolException("Email addresses and card numbers are never typed into a search box. Use other words.")
    return control


async def tell_values(page: Page, filled: dict[str, Typed]) -> Result:
    """Pages reformat, cut short and reject what is entered. Fields are read before a new look renews their refs."""
    await page.settle()
    for target, typed in filled.items():
        with suppress(ToolException):
            page.notes.append(
                f"{named(page, target, target or 'The field')} {_state(await page.inspect(target), typed)}."
            )
        if typed.has_moved:
            page.notes.append("The page moved the keyboard on while typing, so see where the rest went.")
        if typed.is_interrupted:
            page.notes.append("A dialog cut the typing short.")
    return page.tell(await page.look())


def _state(control: Control, typed: Typed) -> str:
    if typed.is_relay:
        return "only passes keys on to the page, so any earlier text was not replaced. See what the page shows"
    if not control.field:
        return f"now shows “{control.names[-1] if control.names else ''}”"
    value = control.field.value if typed.held is None else typed.held
    if control.role in TICKED:
        return f"is now {value or 'unchecked'}"
    if len(value) <= _LONGEST_QUOTE and "\n" not in value:
        return f"now holds “{value}”"
    if value == typed.wanted:
        return f"now holds exactly what was asked ({len(value):,} characters)"
    if typed.wanted is None:
        return f"now holds {len(value):,} characters"
    same = next((at for at, pair in enumerate(zip(value, typed.wanted, strict=False)) if len(set(pair)) > 1), None)
    at = max(0, (min(len(value), len(typed.wanted)) if same is None else same) - 20)
    return f"differs from what was asked: it has {value[at : at + 60]!r} for {typed.wanted[at : at + 60]!r}"
