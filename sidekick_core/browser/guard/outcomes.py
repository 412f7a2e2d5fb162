"""What an action changed, by what the site answered, and what the user changed in person meanwhile."""

import time

from langchain_core.tools import ToolException
from pydantic import BaseModel

from sidekick_core.abilities import OutcomeUnknown
from sidekick_core.browser.guard.cards import site_of
from sidekick_core.browser.guard.commits import purpose_of
from sidekick_core.browser.guard.memory import Asked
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
    requests: int  # of any kind
    waited: bool
    was_held: bool
    invalid: str | None = None  # the browser's own reason for not sending a form
    complaints: list[str] = []
    in_forms: list[str] = []  # those of them that stand in a form
    prompts: list[str] = []


def mark_idle(page: Page) -> None:
    page.guard.idle_since = time.time() * 1000


async def with_effects(page: Page, result: Result, asked: Asked | None, text_before: str) -> Result:
    """An action's result with what it changed. Raises if the site refused it, or did not say."""
    outcome = _Outcome.model_validate(await page.driver.ask("outcome", slow=True, name=asked and asked.name))
    content, facts = result
    if outcome.waited:
        later, more = page.tell(await page.look())
        content, facts = f"{content}\nThen the site answered.\n{later}", facts | more
    if asked is None:
        return reporting((content, facts), _basket_effects(page, outcome))
    _check_accepted(outcome, asked, content)
    if not outcome.sent:
        if page.state["dialog"]:
            page.guard.behind_dialog = asked
        asks_more = set(outcome.prompts) - set(asked.summary.prompts)
        only_opened = page.state["dialog"] or page.state["choosing_file"] or asks_more
        did_nothing = asked.needs_request or (not outcome.requests and page.last_text == text_before)
        if only_opened or did_nothing or outcome.was_held:
            return content, facts
    return reporting((content, facts), [asked.card.effect] if asked.card.effect else [])


async def _sent_so_far(page: Page) -> list[_Sent]:
    return _Outcome.model_validate(await page.driver.ask("outcome", name=None)).sent


async def has_sent(page: Page) -> bool:
    return bool(await _sent_so_far(page))


async def has_committed(page: Page, *, unnamed_too: bool) -> bool:
    """Whether the step has so far sent a form or a request that names a deed."""
    sent = await _sent_so_far(page)
    return any(one.is_form or one.deed or (unnamed_too and one.kind in ("unknown", "write", "change")) for one in sent)


def reporting(result: Result, effects: list[Effect]) -> Result:
    content, facts = result
    listed = [*facts.get("effects", []), *(effect.model_dump() for effect in effects)]
    return content, (facts | {"effects": listed} if listed else facts)


async def notice_hand(page: Page) -> str:
    """What the user sent since the worker's last turn, in words, if it is a deed or may be the waiting card's."""
    memory = page.guard
    found = await page.driver.ask("byHand", since=memory.idle_since, has_card=memory.asked is not None)
    mark_idle(page)
    sent = [one for one in map(_Sent.model_validate, found["sent"]) if one.deed or memory.asked]
    if not (sent or found["pressed"]):
        return ""
    what = f"sent {sent[-1].endpoint[:200]}" if sent else "pressed this control"
    site, deed = site_of(page.url), sent[-1].deed.replace("checkout", "pay") if sent else ""
    effect = Effect(kind="web", action=deed, target=site, content=sent[-1].endpoint[:200]) if deed else None
    if found["pressed"] and memory.asked:
        effect = memory.asked.card.effect
    if effect and sent and sent[-1].answer == "accepted":
        memory.by_hand.append(effect.model_copy(update={"content": f"By hand: {effect.content}"}))
    memory.warning = f"You already sent something to {site} by hand. If that was this, approving does it twice."
    return f"The user used the browser in person and {what}, which may have done this already."


def _check_accepted(outcome: _Outcome, asked: Asked, content: str) -> None:
    answers = {one.answer for one in outcome.sent} - {""}
    if answers == {"refused"}:
        status = outcome.sent[-1].status
        reason = f"HTTP status {status}" if status >= 400 else "its answer reports an error"
        raise ToolException(f"The site refused this ({reason}), so it was not done.\n{content}")
    if answers - {"accepted"}:
        raise OutcomeUnknown(
            "The site did not accept all of this, so it may or may not have gone through. "
            f"Check on the site before trying it again.\n{content}"
        )
    if outcome.invalid and not outcome.sent:
        raise ToolException(f"The form was not sent. {outcome.invalid}\n{content}")
    # A form that is refused twice comes back with the same complaint, where an accepted one leads elsewhere.
    came_back = any(one.is_form and one.status == 200 for one in outcome.sent)
    new = [text for text in outcome.complaints if text not in asked.summary.complaints]
    if complaints := new or outcome.in_forms * came_back:
        said = complaints[0][:200]
        if any(one.answer and not one.is_form for one in outcome.sent) and complaints[0] not in outcome.in_forms:
            raise OutcomeUnknown(
                f"The site accepted this, yet the page objects (“{said}”), so it may or may not have gone through. "
                f"Check on the site before trying it again.\n{content}"
            )
        raise ToolException(f"The page objects (“{said}”), so this does not count as done.\n{content}")


def _basket_effects(page: Page, outcome: _Outcome) -> list[Effect]:
    control = page.guard.control
    is_named = control and purpose_of(control.default_button or control) == "basket" and not outcome.was_held
    answers = {one.answer for one in outcome.sent if is_named or one.kind == "basket"}
    # A basket may be kept in the page alone, but typing a quantity changes it only once that is sent.
    if not control or not (answers or (is_named and not control.field)) or answers - {"accepted"}:
        return []
    content = f"“{control.name[:80]}” on {(control.heading or page.state['title'])[:100]}"
    return [Effect(kind="web", action="basket", target=site_of(control.url), content=content)]
