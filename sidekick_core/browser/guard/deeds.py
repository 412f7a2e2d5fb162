"""Names what an action does. Only a "change" is covered by the grant for an app."""

import re

from sidekick_core.browser.guard.commits import (
    icon_word,
    is_form_step,
    is_harmless,
    is_personal,
    may_commit,
    sends_message,
)
from sidekick_core.browser.guard.summary import Summary
from sidekick_core.browser.guard.vocabulary import PRICE, fold, pattern, says, starts_with
from sidekick_core.browser.reading.controls import Control


def deed_of(control: Control, summary: Summary, words: str = "") -> str:
    """One of "pay", "delete", "send", "submit" for any other commitment, and "change"."""
    button = control.default_button or control
    is_bystander = is_harmless(control) or control.role == "page"
    names = [name for name in (words, *([] if is_bystander else [*button.names, icon_word(button)])) if name]
    if button.in_dialog and not is_bystander and not says("cancel", button.name):
        # The question that it answers, or all that it agrees to.
        names += [button.around] if says("proceed", button.name) else re.findall(r"[^.?!。]*[?？]", button.around)
    commits = any(map(may_commit, names)) or says("sure", *names)
    amounts = summary.amounts()
    is_step = is_form_step(button) and not (amounts and says("paying", button.page_text))
    deeds = {"pay" if deed == "checkout" else deed for deed in summary.deeds if not (deed == "checkout" and is_step)}
    only_keeps = is_step or is_bystander or starts_with("saving", button.name)
    has_total = says("total", *(label for label, _ in amounts)) and not only_keeps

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
    if has_total or (commits and PRICE.search(f"{button.around} {button.row}")):
        return "pay"
    if "send" in deeds or (sends_message(control) and not only_keeps):
        return "send"
    stands_alone = says("cancel", button.name) or pattern("apply").fullmatch(fold(button.name))
    renews = button.role == "switch" and re.search("renew|auto|recurring", button.name, re.I)
    hands_in = button.submits and (says("proceed", button.name) or is_personal(button))
    is_doubtful = amounts or renews or hands_in or (stands_alone and not button.fields)
    return "submit" if commits or says("stakes", button.around) or (is_doubtful and not only_keeps) else "change"


def may_be_a_deed(control: Control, page_text: str) -> bool:
    """Whether what a control sends is held and weighed in spite of a grant, since its words or a price give doubt."""
    shows_price = any(map(PRICE.search, (control.around, page_text)))
    is_priced = control.is_button and shows_price and not starts_with("saving", control.name)
    return not is_harmless(control) and (is_priced or deed_of(control, Summary()) != "change")
