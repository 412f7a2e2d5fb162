"""Makes the card for an action from the live page, and says what to hold back when there is no card."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from sidekick_core.browser.guard import cards
from sidekick_core.browser.guard.commits import click_commits, excused_requests, is_checkout_step
from sidekick_core.browser.guard.deeds import may_be_a_deed
from sidekick_core.browser.guard.memory import Asked, Attempt
from sidekick_core.browser.guard.place import is_app
from sidekick_core.browser.guard.summary import Row, Summary, lines_in, one_picture
from sidekick_core.browser.guard.vocabulary import MONEY, PRICE, says
from sidekick_core.browser.reading.controls import Control
from sidekick_core.browser.reading.page import Page
from sidekick_core.browser.runtime.driver import PageError
from sidekick_core.conversation.events import Approval


async def ask_about(
    page: Page,
    target: str,
    question: Callable[[Control], str],
    *details: Row,
    click: bool = False,
    words: str = "",
    needs_request: bool = False,
) -> Approval:
    """The card for an action on a target, from the page as it is now."""

    async def look() -> Asked:
        control = await page.inspect(target, click=click)
        summary = await _summary(page, target and page.refs.selector(target), control, click)
        card = cards.card(question(control), list(details), control, summary, words, page.guard.declared)
        asked = _asked(page, card, control, summary)
        asked.needs_request = needs_request
        return asked

    return await _steady(page, look)


async def ask_about_held(page: Page, attempt: Attempt) -> Approval:
    """The control may be gone by now, so it is shown as it was, and then so are the amounts."""
    place = page.state["held_at"]
    is_here = cards.site_of(place) == cards.site_of(attempt.url)
    # What a page saves as one types is an edit, whatever the field is called.
    control = (is_here and not page.guard.is_typing and page.last_control) or Control(role="page")
    control = control.model_copy(update={"url": attempt.url if is_here else place, "default_button": None})
    requests = [("Request", one[:300]) for one in dict.fromkeys(page.state["held"])]

    async def look() -> Asked:
        summary = await _summary(page, None, control)
        if summary.is_gone and not summary.amounts():
            summary.lines = lines_in(attempt.text)
        card = cards.card("Let the page send this?", [("Step", attempt.wording), *requests], control, summary)
        if card.effect and control.role == "page":
            card.effect.content = attempt.wording
        return _asked(page, card, control, summary)

    return await _steady(page, look)


def ask_about_dialog(page: Page, answer: str) -> Approval:
    """The dialog blocks the page, so the control that opened it is shown as it was then."""
    dialog, earlier = page.state["dialog"], page.guard.begun
    control = page.last_control or Control(role="page", url=page.state["url"])
    summary = earlier.summary if earlier else Summary(lines=lines_in(page.last_text))
    details = [("The page asks", dialog["message"])]
    if answer:
        details.append(("Answer", answer))
    card = cards.card("Say yes to this?", details, control, summary, dialog["message"])
    card.image = earlier.card.image if earlier else ""
    # A page asks "are you sure?" about more than a change.
    asked = page.guard.asked = _asked(page, card, control, summary, is_grave=dialog["type"] == "confirm")
    asked.in_dialog = not answer and not PRICE.search(dialog["message"])
    return card


async def ask_about_upload(page: Page, question: str, details: list[Row], witness: str) -> Approval:
    control = Control.model_validate(await page.driver.ask("inspectChooser"))

    async def look() -> Asked:
        summary = await _summary(page, "", control)
        card = cards.card(question, details, control, summary)
        card.witness = cards.witness([card.witness, witness])
        if card.effect:
            card.effect.action, card.effect.content = "send", f"Upload of {', '.join(name for _, name in details)}"
        return Asked(card, summary, "", needs_request=True)

    return await _steady(page, look)


def watch_for(page: Page, control: Control, *, typing: bool) -> dict[str, Any]:
    """Notes what is about to be acted on, and says which of its requests may leave (holding.cjs)."""
    memory, site = page.guard, cards.site_of(control.url)
    page.last_control, memory.control, memory.is_typing = control, control, typing
    if typing and control.field and control.field.secret == "card":
        memory.card_sites.add(site)
    button = control.default_button or control
    is_in_app = is_app(page) and not memory.consent
    is_judged = control.posts and (control.submits or (control.role == "textbox" and not typing))
    is_named = says("basket", *button.names) or says("signing_in", button.name)
    is_step = is_checkout_step(button) or (is_judged and memory.consent == "granted")  # its address was weighed
    return {
        "isInApp": is_in_app,
        "isDoubtful": memory.is_wary_of(site, button) or (not typing and may_be_a_deed(control, page.last_text)),
        "excused": [] if is_in_app else excused_requests(control, typing),
        "sendsForm": not is_in_app and (is_judged or not (typing or click_commits(control.posting()))),
        # Deeds that a form's address may name although the form is not one: /buy-box, /checkout.
        "formDeeds": ["pay", "checkout"] if is_named else ["checkout"] if is_step else [],
    }


def _asked(page: Page, card: Approval, control: Control, summary: Summary, is_grave: bool = False) -> Asked:
    """No grant covers a change that goes to another site, or that there is reason to be wary of."""
    button, memory = control.default_button or control, page.guard
    asked = Asked(card, summary, button.name, control.in_dialog)
    is_grave = is_grave or memory.is_wary_of(card.site, button)
    if card.effect and asked.is_ordinary and (is_grave or card.warnings):
        card.effect.action = "submit"
    return asked


async def _summary(page: Page, selector: str | None, control: Control, click: bool = False) -> Summary:
    sends_form = selector is not None and control.posts and (control.submits or control.role == "textbox")
    action = control.action if sends_form else ""
    found = await page.driver.ask("summary", selector=selector, click=click, action=action, money=MONEY.pattern)
    return Summary.model_validate(found)


async def _steady(page: Page, look: Callable[[], Awaitable[Asked]]) -> Approval:
    """A card without what changes by itself, with its picture."""
    asked = page.guard.asked = await look()
    if asked.is_ordinary:
        return asked.card
    if cards.shows_clock(earlier := asked.card):
        await asyncio.sleep(1.1)
        asked = await look()
        asked.card = cards.without_countdowns(earlier, asked.card)
    page.guard.asked = asked
    await add_picture(page, asked.card, asked.summary)
    return asked.card


async def add_picture(page: Page, card: Approval, summary: Summary) -> None:
    is_about_money = card.effect and card.effect.action in ("pay", "submit") and not summary.is_gone
    try:
        card.image = one_picture(await page.driver.ask("picture", lines=summary.to_picture() if is_about_money else []))
    except PageError:
        card.warnings.append("No screenshot could be taken.")
