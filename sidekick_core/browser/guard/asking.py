"""Makes the card for an action from the live page, and says what to hold back when there is no card."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from sidekick_core.browser.guard import cards
from sidekick_core.browser.guard.commits import click_commits, excused_requests, is_checkout_step
from sidekick_core.browser.guard.memory import Asked
from sidekick_core.browser.guard.summary import Row, Summary, lines_in, one_picture
from sidekick_core.browser.guard.vocabulary import MONEY, says
from sidekick_core.browser.reading.controls import Control
from sidekick_core.browser.reading.page import Attempt, Page
from sidekick_core.browser.runtime.driver import PageError
from sidekick_core.conversation.events import Approval


async def ask_about(
    page: Page, target: str, question: Callable[[Control], str], *details: Row, click: bool = False
) -> Approval:
    """The card for an action on a target, from the page as it is now."""

    async def look() -> Asked:
        control = await page.inspect(target, click=click)
        summary = await _summary(page, target and page.refs.selector(target), control, click)
        if click_commits(control.default_button or control) or control.field:
            summary.choices = []  # the card is about the control itself, whichever menu it closes
        title = question(control)
        chosen = title.partition("“")[2].rpartition("”")[0] if control.options else ""
        card = cards.card(title, list(details), control, summary, chosen)
        return Asked(card, summary, (control.default_button or control).name)

    return await _steady(page, look)


async def ask_about_held(page: Page, attempt: Attempt, *details: Row) -> Approval:
    """The control may be gone by now, so it is shown as it was, and then so are the amounts."""
    control = (page.last_control or Control(role="page")).model_copy(
        update={"url": attempt.url, "default_button": None}
    )
    requests = [("Request", one[:300]) for one in dict.fromkeys(page.state["held"])]

    async def look() -> Asked:
        summary = await _summary(page, None, control)
        if summary.is_gone and not summary.amounts():
            summary.lines = lines_in(attempt.text)
        card = cards.card("Let the page send this?", [("Step", attempt.wording), *requests, *details], control, summary)
        if card.effect:  # a rule is for the site that gets the request
            sites = {cards.site_of(one.partition(" ")[2]) for _, one in requests}
            card.effect.target = ", ".join(sorted(sites))
        return Asked(card, summary, control.name)

    return await _steady(page, look)


def ask_about_dialog(page: Page, answer: str) -> Approval:
    """The dialog blocks the page, so the control that opened it is shown as it was then."""
    message, earlier = page.state["dialog"]["message"], page.guard.behind_dialog
    control = page.last_control or Control(role="page", url=page.state["url"])
    summary = earlier.summary if earlier else Summary(lines=lines_in(page.last_text))
    details = [("The page asks", message), *[("Answer", answer)] * bool(answer)]
    card = cards.card("Say yes to this?", details, control, summary, message)
    if earlier:
        card.image = earlier.card.image
        card.effect = card.effect if _is_unnamed(earlier.card) else earlier.card.effect
    elif card.effect and _is_unnamed(card):  # a page asks "are you sure?" about more than a change
        card.effect.action = "submit"
    page.guard.asked = Asked(card, summary, control.name)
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


def watch_for(page: Page, control: Control, *, commits: bool, typing: bool) -> dict[str, Any]:
    """Notes what is about to be acted on, and says which of its requests may leave (holding.cjs)."""
    page.last_control = page.guard.control = control
    button = control.default_button or control
    is_judged = control.posts and (control.submits or (control.role == "textbox" and not typing))
    is_named = says("basket", *button.names) or says("signing_in", button.name)
    return {
        "isApproved": commits,
        "isTyping": typing,
        "excused": excused_requests(control, typing),
        "sendsForm": is_judged or not (typing or click_commits(control.posting())),
        # Deeds that a form's address may name although the form is not one: /buy-box, /checkout.
        "formDeeds": ["pay", "checkout"] if is_named else ["checkout"] * (commits or is_checkout_step(button)),
        "choice": "" if control.role == "textbox" else control.name[:60],
    }


def _is_unnamed(card: Approval) -> bool:
    return card.effect is not None and card.effect.action == "change"


async def _summary(page: Page, selector: str | None, control: Control, click: bool = False) -> Summary:
    sends_form = selector is not None and control.posts and (control.submits or control.role == "textbox")
    action = control.action if sends_form else ""
    found = await page.driver.ask("summary", selector=selector, click=click, action=action, money=MONEY.pattern)
    return Summary.model_validate(found)


async def _steady(page: Page, look: Callable[[], Awaitable[Asked]]) -> Approval:
    """A card without what changes by itself, with its picture."""
    asked = await look()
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
