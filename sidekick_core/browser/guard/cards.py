"""The approval card for a browser action. All that it shows, but for the picture, must hold until it is approved."""

import hashlib
import re
from urllib.parse import urlsplit

from sidekick_core.browser.guard.deeds import deed_of
from sidekick_core.browser.guard.memory import Deed
from sidekick_core.browser.guard.summary import Row, Summary
from sidekick_core.browser.guard.vocabulary import MONEY, says
from sidekick_core.browser.reading.controls import Control
from sidekick_core.conversation.events import Approval, Effect
from sidekick_core.text import shorten

_CLOCK = re.compile(r"\d+(?::\d\d)+|(?:\d+ ?m\w* ?)?\d+ ?(?:s\b|[sS]e[ckg]\w*|秒)")
_AGE = re.compile(r"\d+ ?(?:sec|min|hour)\w* (?:ago|left|remaining)|(?:in|for) \d+ ?min\w*|\bnow(?= by\b)|just now")
_DEAL_FIELD = re.compile(r"amount|price|total|qty|quantity|currency|item|product|sku|plan|recipient|^to$|^id$", re.I)


def site_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def card(
    title: str, details: list[Row], control: Control, summary: Summary, words: str = "", declared: Deed = "other"
) -> Approval:
    """`words` say what is done where the control's name does not: a dialog's question, or the option chosen."""
    url = control.url
    elsewhere = {urlsplit(address).hostname for address in (control.frame_url, control.action, control.href)}
    elsewhere -= {None, urlsplit(url).hostname}
    unseen = [
        *(urlsplit(address)[:3] for address in (url, control.action)),
        control.href,
        # What is too long to be shown whole.
        [(field.value, field.digest) for field in summary.fields],
        [(one.value, one.digest) for one in control.fields if one.type != "hidden" or _DEAL_FIELD.search(one.label)],
        len(summary.selected),
        summary.every_amount(),
    ]
    action = deed_of(control, summary, words)
    if declared != "other" and action != "pay":
        action = "submit" if declared == "book" else declared
    return Approval(
        kind="browser",
        title=title,
        site=site_of(url),
        details=[*details, *_details(control, summary, action)],
        warnings=[f"This goes to another site: {host}." for host in sorted(map(str, elsewhere))],
        effect=Effect(kind="web", action=action, target=site_of(url), content=_in_a_line(control, summary, words)),
        witness=witness(unseen),
    )


def grant(site: str, first_step: str) -> Approval:
    """The one card for a place. It is the same whichever action comes first, so a decline holds for them all."""
    details = [
        ("Allows", "Clicking, typing, saving and running things here during this task. Each change is recorded."),
        ("Still asks", "Before paying, sending, deleting, booking or uploading."),
    ]
    effect = Effect(kind="web", action="change", target=site, content=first_step)
    return Approval(kind="app", title="Work in this app?", site=site, details=details, effect=effect)


def witness(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]


def shows_clock(approval: Approval) -> bool:
    return bool(_clocks(approval))


def without_countdowns(earlier: Approval, later: Approval) -> Approval:
    """A time that moved between two looks is a countdown. One that stood still, as in "Book 19:30", matters."""
    still = _clocks(earlier) & _clocks(later)

    def steady(text: str) -> str:
        return _CLOCK.sub(lambda time: time[0] if time[0] in still else "…", text)

    details = [(steady(label), steady(value)) for label, value in later.details]
    return later.model_copy(update={"title": steady(later.title), "details": details})


def _clocks(approval: Approval) -> set[str]:
    return set(_CLOCK.findall("\n".join([approval.title, *(text for row in approval.details for text in row)])))


def _details(control: Control, summary: Summary, action: str) -> list[Row]:
    rows = [("Control", f"{control.role} “{control.name}”")] if control.name else []
    if control.question:
        rows.append(("The page asks", _AGE.sub("…", control.question)))
    if (about := _subject(control)) and not summary.selected and (action != "pay" or control.row):
        rows.append(("About", about))
    passages = summary.passages() if action == "pay" else []
    selected = [(label, _AGE.sub("…", row)) for label, row in summary.selection()]
    shown = [*selected, *summary.entered(), *summary.sent(), *passages, *_money(control, summary, action)]
    hidden = [one for one in control.fields if one.type == "hidden" and one.value and _DEAL_FIELD.search(one.label)]
    return [*rows, *(shown or [(one.label, one.value[:200]) for one in hidden[:10]])]


def _money(control: Control, summary: Summary, action: str) -> list[Row]:
    """All of it for a commitment. An entry in a list is about its own fields, and a row's control about that row."""
    if action != "pay" and summary.feeds_list():
        return summary.amounts(without_lists=True) if action == "submit" else []
    if action != "pay" and control.row and MONEY.search(control.about):
        return []
    if action in ("pay", "submit"):
        return [*summary.elsewhere(), *(row for row in summary.amounts() if " ".join(row) not in control.question)]
    return [row for row in summary.amounts() if says("total", row[0]) or MONEY.search(control.around)]


def _subject(control: Control) -> str:
    return "" if control.about in (control.name, control.question) else _AGE.sub("…", control.about)


def _in_a_line(control: Control, summary: Summary, words: str) -> str:
    name = words or (control.default_button or control).name or "An unnamed control"
    count = len(summary.selected)
    about = summary.selected[0] if count == 1 else f"{count} selected rows" if count else _subject(control)
    return f"“{shorten(name, 80)}” on {shorten(about, 100)}" if about else f"“{shorten(name, 80)}”"
