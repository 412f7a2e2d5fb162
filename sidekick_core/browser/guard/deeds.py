"""Names what an action does. The name never decides whether to ask, but only a "change" can be allowed by a rule."""

from sidekick_core.browser.guard.commits import is_form_step, is_harmless, name_commits
from sidekick_core.browser.guard.summary import Summary
from sidekick_core.browser.guard.vocabulary import PRICE, says, starts_with
from sidekick_core.browser.reading.controls import Control


def deed_of(control: Control, summary: Summary, words: str = "") -> str:
    """One of "pay", "delete", "send", "submit" for any other commitment, and "change"."""
    button = control.default_button or control
    # A control that closes a menu has nothing to do with what the menu then saves.
    is_bystander = bool(summary.choices) or is_harmless(control)
    names = [name for name in (words, *summary.choices, *([] if is_bystander else button.names)) if name]
    if button.in_dialog and says("proceed", button.name):
        names.append(button.around)
    commits = any(map(name_commits, names))
    amounts = summary.amounts()
    is_step = is_form_step(button) and not (amounts and says("paying", button.page_text))
    deeds = {"pay" if deed == "checkout" else deed for deed in summary.deeds if not (deed == "checkout" and is_step)}
    has_total = says("total", *(label for label, _ in amounts)) and not is_step
    is_priced = bool(PRICE.search(f"{button.around} {button.row}"))
    only_keeps = is_step or is_bystander or starts_with("saving", button.name)

    if any(field.secret == "card" for field in [*control.fields, *summary.fields]):
        return "pay"
    if any(says(kind, *names) for kind in ("erase", "remove", "ending")):
        return "delete"
    if "pay" in deeds or PRICE.search(button.name) or (commits and says("buying", *names)):
        return "pay"
    if commits and says("sending", *names):
        return "send"
    if "delete" in deeds:
        return "delete"
    if (has_total and not only_keeps) or (commits and is_priced):
        return "pay"
    if "send" in deeds or (_has_message(control) and not only_keeps):
        return "send"
    is_doubtful = amounts or any(says(kind, button.name) for kind in ("submit", "apply", "cancel"))
    is_at_stake = has_total or says("stakes", button.around)
    return "submit" if commits or deeds or is_at_stake or (is_doubtful and not only_keeps) else "change"


def _has_message(control: Control) -> bool:
    is_chat_box = control.role == "textbox" and not control.in_form
    return is_chat_box or any(one.type == "textarea" and one.value for one in [*control.fields, control.field] if one)
