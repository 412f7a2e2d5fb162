"""Makes the card for an action from the live page, and says what to hold back when there is no card."""

import asyncio
from collections.abc import Callable
from typing import Any

from sidekick_core.browser.guard import cards
from sidekick_core.browser.guard.commits import click_commits, is_harmless
from sidekick_core.browser.reading.controls import Control
from sidekick_core.browser.reading.page import Page
from sidekick_core.browser.runtime.driver import PageError
from sidekick_core.conversation.events import Approval


async def ask_about(
    page: Page, target: str, question: Callable[[Control], str], *details: tuple[str, str], click: bool = False
) -> Approval:
    """The card for an action on a target, from the page as it is now."""

    def card(control: Control) -> Approval:
        return cards.card(question(control), control.url, list(details), control)

    control = await page.inspect(target, click=click, texts=True)
    if cards.shows_clock(card(control)):
        await asyncio.sleep(1.1)
        control = cards.without_countdowns(control, await page.inspect(target, click=click, texts=True))
    return await with_picture(page, card(control), target and page.selector(target))


def ask_about_dialog(page: Page, answer: str) -> Approval:
    details = [("The page asks", page.state["dialog"]["message"]), *[("Answer", answer)] * bool(answer)]
    control = page.last_control and page.last_control.model_copy(update={"texts": [page.last_text]})
    card = cards.card("Say yes to this?", page.state["url"], details, control)
    return card.model_copy(update={"image": page.guard.picture if control else ""})


async def ask_about_upload(page: Page, question: str, details: list[tuple[str, str]], witness: str) -> Approval:
    control = Control.model_validate(await page.driver.ask("inspectChooser"))
    return await with_picture(page, cards.card(question, control.url, details, control, witness), "")


async def with_picture(page: Page, approval: Approval, marked: str | None, sender: bool = False) -> Approval:
    page.guard.picture = ""
    try:
        picture = await page.driver.ask("picture", marked=marked, sender=sender)
    except PageError:
        return approval.model_copy(update={"warnings": [*approval.warnings, "No screenshot could be taken."]})
    page.guard.picture = f"data:image/jpeg;base64,{picture}"
    return approval.model_copy(update={"image": page.guard.picture})


def watch_for(page: Page, control: Control, *, commits: bool, typing: bool) -> dict[str, Any] | None:
    """Notes what is about to be acted on, and says which of its requests to hold back (holding.cjs)."""
    page.last_control, page.guard.picture = control, page.guard.picture if commits else ""
    sends_form = control.posts and (control.submits or (control.role == "textbox" and not typing))
    watch = {
        "forms": not sends_form and click_commits(control.posting()),
        "requests": [] if typing else ["commits"] if is_harmless(control) else ["commits", "unknown"],
    }
    return None if commits else watch
