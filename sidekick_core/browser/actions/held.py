"""The guard around every action. Repeating one whose request was held asks, and sends it without pressing again."""

from langchain_core.tools import ToolException

from sidekick_core.browser.actions.acting import Action, carry_out, unknown_if_lost
from sidekick_core.browser.actions.filling import Type
from sidekick_core.browser.guard import outcomes
from sidekick_core.browser.guard.asking import ask_about_held
from sidekick_core.browser.guard.place import is_signed_in
from sidekick_core.browser.reading.page import Attempt, Page, Result
from sidekick_core.conversation.events import Approval, Args


async def review(action: Action, page: Page) -> Approval | None:
    memory, call = page.guard, _call(action)  # as it came, since a review may resolve its target
    await _yield_to_user(action, page)
    memory.asked = None
    card = await _card(action, page)
    if memory.asked and card and card.effect:
        memory.asked.call = call
        if getattr(action, "irreversible", False) and card.effect.action == "change":
            card.effect.action = "submit"
        card.warnings += [memory.warning] * (f" {card.site} " in memory.warning)
    return card


async def run(action: Action, page: Page, by_rule: bool = False) -> Result:
    memory = page.guard
    await _yield_to_user(action, page)
    try:
        result = await (_act(action, page, by_rule) if action.acts else action.run(page))
    finally:
        outcomes.mark_idle(page)
    by_hand, memory.by_hand = memory.by_hand, []
    content, facts = outcomes.reporting(result, by_hand)
    facts["private"] = is_signed_in(page)
    # The next action of the same batch would leave a held request unsent before the model had heard of it.
    return content, facts | ({"halts": True} if action.acts and page.state["held"] else {})


async def _yield_to_user(action: Action, page: Page) -> None:
    """What the user did in person is never done again on the strength of a card from before."""
    asked = page.guard.asked
    if note := await outcomes.notice_hand(page):
        page.guard.asked = None
        if asked and asked.call == _call(action):
            raise ToolException(f"Not carried out. {note} Look at the page before you try it again.")
        page.notes.append(note)


async def _card(action: Action, page: Page) -> Approval | None:
    if not (attempt := _repeated(action, page)):
        return await action.review(page)
    field = page.last_control and page.last_control.field
    typed = [("Type", "••••" if field.secret else action.text)] if isinstance(action, Type) and field else []
    return await ask_about_held(page, attempt, *typed)


async def _act(action: Action, page: Page, by_rule: bool) -> Result:
    memory, text_before = page.guard, page.last_text
    asked = memory.asked if memory.asked and memory.asked.call == _call(action) else None
    earlier, memory.asked, memory.behind_dialog, memory.control = memory.behind_dialog, None, None, None
    if asked:
        memory.warning = ""
    await page.driver.ask("beginStep", by_rule=by_rule)
    result = await _perform(action, page)
    with unknown_if_lost(page, commits=asked is not None):
        if action.continues and earlier and not asked and await outcomes.has_sent(page):
            asked = earlier
        return await outcomes.with_effects(page, result, asked, text_before)


async def _perform(action: Action, page: Page) -> Result:
    if action.continues:
        return await action.run(page)
    if _repeated(action, page):
        return page.tell(await carry_out(page, _release(page), commits=True))
    if page.state["held"] and await page.driver.ask("drop"):
        page.notes.append("The earlier request was left unsent, whatever the page shows.")
    page.last_action = Attempt(_call(action), action.wording(page), page.state["url"], page.last_text)
    return await action.run(page)


def _call(action: Action) -> tuple[str, Args]:
    return action.tool, action.model_dump(exclude={"irreversible"})


def _repeated(action: Action, page: Page) -> Attempt | None:
    attempt = page.last_action
    if action.continues or not (page.state["held"] and attempt):
        return None
    page.refuse_if_dialog()
    if not attempt.is_announced:  # it was sent late, after the action's own result
        raise ToolException(f"This call was not carried out. {page.announce_held()}")
    return attempt if attempt.call == _call(action) else None


async def _release(page: Page) -> None:
    if not await page.driver.ask("release"):
        raise ToolException("The page stopped waiting, so nothing was sent. Look at the page, then do it again.")
