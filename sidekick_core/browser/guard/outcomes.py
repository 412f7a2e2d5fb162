"""What an action changed, by what the site answered, and what the user changed in person meanwhile."""

import time

from langchain_core.tools import ToolException
from pydantic import BaseModel

from sidekick_core.abilities import OutcomeUnknown
from sidekick_core.browser.guard.cards import site_of
from sidekick_core.browser.guard.commits import is_harmless, purpose_of
from sidekick_core.browser.guard.memory import Asked, Attempt, Unsent
from sidekick_core.browser.guard.place import is_app
from sidekick_core.browser.guard.vocabulary import says
from sidekick_core.browser.reading.controls import Control
from sidekick_core.browser.reading.page import Page, Result
from sidekick_core.conversation.events import Effect


class _Sent(BaseModel):
    endpoint: str
    kind: str
    deed: str
    answer: str  # "accepted", "refused", "unknown", or none yet
    status: int
    is_form: bool


class _Outcome(BaseModel):
    """See `outcome` in methods.cjs."""

    sent: list[_Sent]
    at: float  # when the step began
    requests: int  # of any kind
    waited: bool
    has_stored: bool  # in the page's own database
    invalid: str | None = None  # the browser's own reason for not sending a form
    complaints: list[str] = []
    in_forms: list[str] = []  # those of them that stand in a form
    prompts: list[str] = []


async def mark_idle(page: Page) -> None:
    page.guard.idle_since = time.time() * 1000
    if page.driver.is_alive:
        await page.driver.ask("endStep")


async def with_effects(page: Page, result: Result, asked: Asked | None, attempt: Attempt, *, continues: bool) -> Result:
    """An action's result with what it changed. Raises if the site refused it, or did not say."""
    memory = page.guard
    begun, memory.begun = memory.begun, None
    if continues and not asked and await has_sent(page):
        asked = begun
    outcome = _Outcome.model_validate(await page.driver.ask("outcome", slow=True, name=asked and asked.name))
    earlier = memory.unsent.pop(site_of(attempt.url), None)
    content, facts = result
    if outcome.waited:
        later, more = page.tell(await page.look())
        content, facts = f"{content}\nThen the site answered.\n{later}", facts | more
    basket = [] if asked else _basket_effects(page, outcome)
    if basket or not (asked or memory.consent):
        return reporting((content, facts), basket)
    _check_accepted(outcome, asked, content)
    change = _change_by(page, attempt)
    if not asked and _has_changed(page, outcome):
        return reporting((content, facts), [change])
    effect = asked and _approved_effect(page, outcome, asked, attempt)
    if not (effect or memory.begun):
        change.content = f"Saved by the page after this step: {change.content}"
        memory.unsent[change.target] = Unsent(attempt.call[0], change, earlier.since if earlier else outcome.at)
    return reporting((content, facts), [effect] if effect else [])


def _approved_effect(page: Page, outcome: _Outcome, asked: Asked, attempt: Attempt) -> Effect | None:
    prompts = set(outcome.prompts) - set(asked.summary.prompts)
    # An app may save its layout as it opens a question, but a deletion that it still asks about has not happened.
    asks_first = asked.deed == "delete" and any(says(kind, *prompts) for kind in ("erase", "sure"))
    has_sent = any(one.deed or one.is_form or not asks_first for one in outcome.sent)
    if not has_sent and (page.state["dialog"] or prompts):
        page.guard.begun = None if asked.is_ordinary else asked
        return None
    did_nothing = asked.needs_request or (not outcome.requests and page.last_text == attempt.text)
    return None if not has_sent and (page.state["choosing_file"] or did_nothing) else asked.card.effect


def _change_by(page: Page, attempt: Attempt) -> Effect:
    control = page.guard.control
    about = control.about if control and control.about not in ("", control.name) else page.state["title"]
    content = f"{attempt.wording} on {about[:100]}" if about else attempt.wording
    return Effect(kind="web", action="change", target=site_of(attempt.url), content=content)


def _has_changed(page: Page, outcome: _Outcome) -> bool:
    """An app may send an edit long after it was made, so what it stored or was typed into it counts at once."""
    control = page.guard.control or Control(role="page")
    is_edit = page.guard.is_typing and not control.in_form and is_app(page)
    return bool(_changes(outcome.sent)) or ((outcome.has_stored or is_edit) and not is_harmless(control))


async def notice_late_changes(page: Page, *, waits: bool = False) -> None:
    """Records a granted action once the page has saved something for it. Only for between steps."""
    memory = page.guard
    for site, unsent in list(memory.unsent.items()):
        if not memory.held and await page.driver.ask("hasSaved", slow=True, site=site, since=unsent.since, waits=waits):
            memory.unsent.pop(site, None)
            memory.on_late_change(unsent.tool, unsent.effect)


def _changes(sent: list[_Sent]) -> list[_Sent]:
    return [one for one in sent if one.kind in ("unknown", "change")]


async def has_sent(page: Page, *, unnamed_too: bool = True) -> bool:
    """Whether the step has so far sent a change, or else only a form or a request that names a deed."""
    outcome = _Outcome.model_validate(await page.driver.ask("outcome", slow=True, name=None))
    return any(one.is_form or one.deed or unnamed_too for one in _changes(outcome.sent))


def reporting(result: Result, effects: list[Effect]) -> Result:
    content, facts = result
    listed = [*facts.get("effects", []), *(effect.model_dump() for effect in effects)]
    return content, (facts | {"effects": listed} if listed else facts)


async def notice_hand(page: Page) -> str:
    """What the user sent since the worker's last turn, in words, if it is a deed or may be the waiting card's."""
    memory = page.guard
    found = await page.driver.ask("byHand", since=memory.idle_since, has_card=memory.asked is not None)
    memory.idle_since = time.time() * 1000
    sent = [one for one in map(_Sent.model_validate, found["sent"]) if one.deed or memory.asked]
    if not (sent or found["pressed"]):
        return ""
    what = f"sent {sent[-1].endpoint[:200]}" if sent else "pressed this control"
    site, deed = site_of(page.url), sent[-1].deed.replace("checkout", "pay") if sent else ""
    effect = Effect(kind="web", action=deed, target=site, content=sent[-1].endpoint[:200]) if deed else None
    if found["pressed"] and memory.asked:
        effect = memory.asked.card.effect
    if effect and sent and sent[-1].answer == "accepted":
        memory.unreported.append(effect.model_copy(update={"content": f"By hand: {effect.content}"}))
    memory.warning = f"You already sent something to {site} by hand. If that was this, approving does it twice."
    return f"The user used the browser in person and {what}, which may have done this already."


def _check_accepted(outcome: _Outcome, asked: Asked | None, content: str) -> None:
    answers = {one.answer for one in (outcome.sent if asked else _changes(outcome.sent))} - {""}
    if answers == {"refused"}:
        status = outcome.sent[-1].status
        reason = f"HTTP status {status}" if status >= 400 else "its answer reports an error"
        raise ToolException(f"The site refused this ({reason}), so it was not done.\n{content}")
    if answers - {"accepted"}:
        raise OutcomeUnknown(
            "The site did not accept all of this, so it may or may not have gone through. "
            f"Check on the site before trying it again.\n{content}"
        )
    if not asked:
        return
    if outcome.invalid and not outcome.sent:
        raise ToolException(f"The form was not sent. {outcome.invalid}\n{content}")
    # A form that is refused twice comes back with the same complaint, where an accepted one leads elsewhere.
    came_back = any(one.is_form and one.status == 200 for one in outcome.sent)
    new = [text for text in outcome.complaints if text not in asked.summary.complaints]
    if complaints := new or (outcome.in_forms if came_back else []):
        said = complaints[0][:200]
        if any(one.answer and not one.is_form for one in outcome.sent) and complaints[0] not in outcome.in_forms:
            raise OutcomeUnknown(
                f"The site accepted this, yet the page objects (“{said}”), so it may or may not have gone through. "
                f"Check on the site before trying it again.\n{content}"
            )
        raise ToolException(f"The page objects (“{said}”), so this does not count as done.\n{content}")


def _basket_effects(page: Page, outcome: _Outcome) -> list[Effect]:
    control = page.guard.control
    is_named = control and purpose_of(control.default_button or control) == "basket"
    answers = {one.answer for one in outcome.sent if is_named or one.kind == "basket"}
    # A basket may be kept in the page alone, but typing a quantity changes it only once that is sent.
    if not control or not (answers or (is_named and not control.field)) or answers - {"accepted"}:
        return []
    content = f"“{control.name[:80]}” on {(control.heading or page.state['title'])[:100]}"
    return [Effect(kind="web", action="basket", target=site_of(control.url), content=content)]
