"""Names what an action does. The name never decides whether to ask, but only a "change" can be allowed by a rule."""

from sidekick_core.browser.guard.commits import is_form_step, is_harmless, name_commits
from sidekick_core.browser.guard.summary import Summary
from sidekick_core.browser.guard.vocabulary import PRICE, says, starts_with
from sidekick_core.browser.reading.controls import Control


def deed_of(control: Control, summary: Summary, words: str = "") -> str:
    """One of "pay", "delete", "send", "submit" for any other commitment, and "change"."""
    button = control.default_button or control
    # A harmless control that closes a menu has nothing to do with what the menu then saves.
    is_bystander = bool(summary.choices) or is_harmless(control)
    names = [words, *summary.choices, *([] if is_bystander else button.names)]
    if button.in_dialog and says("proceed", button.name):
        names.append(button.around)
    commits = any(map(name_commits, filter(None, names)))
    amounts = [] if is_bystander else summary.amounts()
    is_step = is_form_step(button)
    deeds = {"pay" if deed == "checkout" else deed for deed in summary.deeds if not (deed == "checkout" and is_step)}

    if any(field.secret == "card" for field in [*control.fields, *summary.fields]):
        return "pay"
    if any(says("erase", name) or says("remove", name) or says("ending", name) for name in names):
        return "delete"
    if commits and says("sending", *names) and not says("buying", *names) and "pay" not in deeds:
        return "send"
    is_priced = PRICE.search(" ".join([*names, button.around, button.row])) or says("total", *(a for a, _ in amounts))
    if "pay" in deeds or (commits and says("buying", *names)):
        return "pay"
    if is_priced and not (is_step or is_bystander or "delete" in deeds or starts_with("saving", button.name)):
        return "pay"
    if named := next((deed for deed in ("delete", "send", "submit") if deed in deeds), None):
        return named
    if is_step or is_bystander or starts_with("saving", button.name):
        return "submit" if commits else "change"
    has_message = any(field.type == "textarea" and field.value for field in [*control.fields, control.field] if field)
    if has_message or (control.role == "textbox" and not control.in_form):
        return "send"
    is_at_stake = says("stakes", button.around) or says("submit", button.name) or says("apply", button.name)
    return "submit" if commits or amounts or is_at_stake or says("cancel", button.name) else "change"
