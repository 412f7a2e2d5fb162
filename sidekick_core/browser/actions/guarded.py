"""The guard around every browser call: which card it needs, what it may send, and what becomes of a held request.

| Where the browser is | Free | "Work in this app?" | A card of its own |
| A public page | Reading, searching, a basket | When it first tries another change | Paying, sending, deleting… |
| An app (place.py) | Links, scrolling, a search by GET | Before the first other action | The same |
"""

from langchain_core.tools import ToolException

from sidekick_core.abilities import Held, OutcomeUnknown
from sidekick_core.browser.actions.acting import Action, carry_out, unknown_if_lost
from sidekick_core.browser.guard import cards, outcomes
from sidekick_core.browser.guard.asking import ask_about_held
from sidekick_core.browser.guard.memory import Asked, Attempt, Call
from sidekick_core.browser.guard.place import is_app, is_signed_in
from sidekick_core.browser.reading.page import Page, Result
from sidekick_core.conversation.events import Approval

_CLOSED = "The page was closed, so that it cannot send this later. browser_navigate opens it afresh."


async def review(action: Action, page: Page) -> Approval | None:
    memory, call = page.guard, _call(action)  # as it came, since a review may resolve its target
    await _catch_up(page, call)
    memory.asked, memory.grant_offered = None, None
    memory.declared = "other" if memory.held else getattr(action, "does", "other")
    card = await (ask_about_held(page, memory.held) if memory.held else action.review(page))
    if memory.asked:
        memory.asked.call = call
        if not memory.asked.is_ordinary:
            return _own_card(page)
    site = card.site if card else cards.site_of(page.state["url"])
    if memory.granted(site) or not (card or (is_app(page) and not await action.only_looks(page))):
        return None
    memory.grant_offered = call
    return cards.grant(site, memory.held.wording if memory.held else action.wording(page))


async def run(action: Action, page: Page) -> Result:
    memory, call = page.guard, _call(action)
    await _catch_up(page, call)
    asked = memory.asked if memory.asked and memory.asked.call == call else None
    rule = memory.granted(asked.card.site if asked else cards.site_of(page.state["url"]))
    is_granted = rule or memory.grant_offered == call
    memory.consent = "approved" if asked and not asked.is_ordinary else "granted" if is_granted else ""
    if memory.held and not (asked and memory.consent):
        raise Held
    if action.acts or asked:
        memory.asked, memory.grant_offered = None, None
    if asked and memory.consent == "approved":
        memory.warning = ""
        memory.in_doubt.discard((asked.card.site, asked.name))
    attempt = memory.held or Attempt(call, action.wording(page), page.state["url"], page.last_text)
    try:
        result = await (_release(action, page, attempt, asked) if memory.held and asked else _perform(action, page))
        if page.state["held"] and memory.consent != "approved" and isinstance(result[0], str):
            attempt.result, memory.held = result, attempt
            raise Held
        if action.acts or asked:
            with unknown_if_lost(page):
                result = await outcomes.with_effects(page, result, asked, attempt, continues=action.continues)
    except OutcomeUnknown:
        if control := memory.control:  # a grant must not let it be done twice
            memory.in_doubt.add((cards.site_of(attempt.url), (control.default_button or control).name))
        raise
    finally:
        await outcomes.mark_idle(page)
    unreported, memory.unreported = memory.unreported, []
    content, facts = outcomes.reporting(result, unreported)
    return content, facts | {"private": is_signed_in(page), "rule": rule if memory.consent == "granted" else ""}


async def decline(page: Page) -> str:
    """Makes sure that what was declined never leaves, and says so for the model."""
    memory = page.guard
    if memory.asked and not memory.asked.is_ordinary:  # the worker may try it again, and call it something else
        memory.in_doubt.add((memory.asked.card.site, memory.asked.name))
    attempt, memory.asked, memory.grant_offered, memory.begun = memory.held, None, None, None
    if not attempt:
        return ""
    has_sent = attempt.result is not None and await outcomes.has_sent(page)
    await _discard(page)
    if has_sent:
        raise OutcomeUnknown(f"The user declined the rest of this, but a part of it had gone out. {_CLOSED}")
    return _CLOSED


def _call(action: Action) -> Call:
    return action.tool, action.model_dump(exclude={"does"})


def _own_card(page: Page) -> Approval | None:
    """None where the page only asks for a confirmation of what the user has just approved."""
    memory, asked = page.guard, page.guard.asked
    assert asked
    if memory.begun and asked.confirms(memory.begun):
        asked.card.effect = memory.begun.card.effect
        return None
    if f" {asked.card.site} " in memory.warning:
        asked.card.warnings.append(memory.warning)
    return asked.card


async def _catch_up(page: Page, call: Call) -> None:
    """Deals with what has happened since the last call: the user's own doings, and requests that are held."""
    memory, asked = page.guard, page.guard.asked
    await outcomes.notice_late_changes(page)
    if note := await outcomes.notice_hand(page):
        memory.asked, memory.held = None, None
        if asked and asked.call == call:
            raise ToolException(f"Not carried out. {note} Look at the page before you try it again.")
        page.notes.append(note)
    if memory.held and not page.state["held"]:
        attempt, memory.held, memory.asked = memory.held, None, None
        if attempt.call == call and attempt.result:
            raise ToolException("The page went on without sending this. Look at it before you try it again.")
    elif memory.held and memory.held.call != call and asked:  # its card was never decided
        await _discard(page)
        page.notes.append(f"An earlier request was left unsent. {_CLOSED}")
    elif page.state["held"] and not page.state["dialog"] and not (memory.held and memory.held.call == call):
        # It came late, so it is asked about before this call does anything.
        memory.held = Attempt(call, memory.last_wording, page.state["url"], page.last_text)
        memory.asked = None


async def _perform(action: Action, page: Page) -> Result:
    if action.acts:
        page.guard.control, page.guard.last_wording = None, action.wording(page)
        await page.driver.ask("beginStep", consent=page.guard.consent, continues=action.continues)
    return await action.run(page)


async def _release(action: Action, page: Page, attempt: Attempt, asked: Asked) -> Result:
    page.guard.held = None
    with unknown_if_lost(page):
        released = await page.driver.ask("release", consent=page.guard.consent)
    if attempt.result is None:
        await page.look()
        if released == "sent" and asked.card.effect:
            page.guard.unsent.pop(asked.card.site, None)
            page.guard.unreported.append(asked.card.effect)
        raise Held  # the call itself is still to be weighed
    if released == "form" and action.acts:
        if await outcomes.has_sent(page):
            raise OutcomeUnknown("A part of this went out, but not its form. Check on the site before trying it again.")
        return await _perform(action, page)
    if released != "sent" and page.guard.consent == "approved":
        raise ToolException("The page stopped waiting, so nothing was sent. Do it again, and say what it does.")
    if released != "sent":
        page.notes.append("The page had stopped waiting for an answer. See whether it has saved this.")
    (earlier, facts), (later, more) = attempt.result, page.tell(await carry_out(page))
    return f"{earlier}\nThen the page was allowed to send what it had held back.\n{later}", facts | more


async def _discard(page: Page) -> None:
    page.guard.held, page.guard.asked = None, None
    if await page.driver.ask("discard", slow=True):
        page.guard.on_storage_cleared()
    await outcomes.mark_idle(page)
    await page.settle()
