"""Asks about the requests that js/holding.cjs holds back. Repeating their action sends them, and presses nothing."""

from langchain_core.tools import ToolException

from sidekick_core.browser.actions.acting import Action, carry_out
from sidekick_core.browser.actions.filling import Type
from sidekick_core.browser.guard import cards
from sidekick_core.browser.guard.asking import with_picture
from sidekick_core.browser.reading.page import Attempt, Page, Result
from sidekick_core.conversation.events import Approval, Args


async def review(action: Action, page: Page) -> Approval | None:
    if not (attempt := _repeated(action, page)):
        return await action.review(page)
    # The control may be gone by now, so it is shown as it was. A total counts both as it was and as it is.
    text = "\n".join([attempt.text, *(await page.look()).lines])
    control = page.last_control and page.last_control.model_copy(update={"texts": [text]})
    details = [("Step", attempt.wording), *(("Request", one[:300]) for one in dict.fromkeys(page.state["held"]))]
    if isinstance(action, Type) and control and control.field:
        details.append(("Type", "••••" if control.field.secret else action.text))
    card = cards.card("Let the page send this?", attempt.url, details, control)
    return await with_picture(page, card, None, sender=True)


async def run(action: Action, page: Page) -> Result:
    if not action.acts or action.continues:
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
