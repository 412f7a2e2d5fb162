"""The approval card for a browser action. All that it shows, but for the picture, must hold until it is approved."""

import hashlib
import re
from urllib.parse import urlsplit

from sidekick_core.browser.guard.vocabulary import MONEY, says
from sidekick_core.browser.reading.controls import Control
from sidekick_core.conversation.events import Approval
from sidekick_core.privacy.vault import map_text

_CLOCK = re.compile(r"\d+(?::\d\d)+|(?:\d+ ?m\w* ?)?\d+ ?(?:s\b|[sS]e[ckg]\w*|秒)")
_AGE = re.compile(r"\d+ ?(?:min|hour)\w* (?:ago|left|remaining)|(?:in|for) \d+ ?min\w*")
_DEAL_FIELD = re.compile(r"amount|price|total|qty|quantity|currency|item|product|sku|plan|recipient|^to$|^id$", re.I)
_SUBTOTAL = re.compile(r"(?:sub|sous)\W?total", re.I)
_ASIDE = re.compile(
    rf"\((?:[^()\n]*?(?:{MONEY.pattern}))[^()\n]*\)(?=[\s\S]*\d)"
    rf"|\b(?i:in[ck]l\w*|dont|davon|enthält|was|sav\w+)\.? (?:{MONEY.pattern})"
)
_LONGEST_VALUE = 2000


def card(title: str, url: str, details: list[tuple[str, str]], control: Control | None, witness: str = "") -> Approval:
    site = urlsplit(url).netloc.rpartition("@")[2]
    if control is None:
        return Approval(kind="browser", title=title, site=site, details=details, witness=witness)
    elsewhere = {urlsplit(address).hostname for address in (control.frame_url, control.action, control.href)}
    elsewhere -= {None, urlsplit(url).hostname}
    unseen = [
        *(urlsplit(address)[:3] for address in (control.url, control.action)),
        control.href,
        # In case the amount shown is not the one that counts.
        [MONEY.findall(passage) for text in control.texts for passage in _total_passages(text)],
        *((field.value, field.digest) for field in control.fields if field.type != "hidden" or _is_deal(field.label)),
    ]
    return Approval(
        kind="browser",
        title=title,
        site=site,
        details=[*details, *_details(control)],
        warnings=[f"This goes to another site: {host}." for host in sorted(map(str, elsewhere))],
        witness=hashlib.sha256(ascii([witness, unseen]).encode()).hexdigest()[:16],
    )


def shows_clock(approval: Approval) -> bool:
    return any(_CLOCK.search(text) for text in (approval.title, *(value for _, value in approval.details)))


def without_countdowns(earlier: Control, later: Control) -> Control:
    """A time that moved between two looks is a countdown. One that stood still, as in "Book 19:30", matters."""
    before, after = (set(_CLOCK.findall(repr(_shown(control)))) for control in (earlier, later))
    still = before & after
    changes = map_text(_shown(later), lambda text: _CLOCK.sub(lambda time: time[0] if time[0] in still else "…", text))
    return later.model_copy(update=changes)


def _shown(control: Control) -> dict[str, object]:
    return {name: getattr(control, name) for name in ("names", "row", "around", "fields")}


def _is_deal(name: str) -> bool:
    return bool(_DEAL_FIELD.search(name))


def _details(control: Control) -> list[tuple[str, str]]:
    details = [("Control", f"{control.role} “{control.name}”")] if control.name else []
    if (place := control.around if control.in_dialog else control.row) and place != control.name:
        details.append(("Next to", _AGE.sub("…", place)[:300]))
    for field in control.fields:
        if field.value and field.type != "hidden":
            more = f"… ({len(field.value):,} characters)" if len(field.value) > _LONGEST_VALUE else ""
            details.append((field.label or "Field", field.value[:_LONGEST_VALUE] + more))
    if totals := next(filter(None, map(_totals, control.texts)), None):
        return [*details, *(("Total", total) for total in totals)]
    prices = dict.fromkeys(MONEY.findall(control.around))
    return [*details, ("Amounts nearby", ", ".join(list(prices)[:6]))] if prices else details


def _total_passages(text: str) -> list[str]:
    """What follows each word for "total", whose amount may stand a few lines below it."""
    lines = [line for line in map(str.strip, _SUBTOTAL.sub("", text).splitlines()) if line]
    passages = []
    for index, line in enumerate(lines):
        if says("total", line):
            words = line.split()
            start = next((place for place, word in enumerate(words) if says("total", word)), 0)
            passages.append("\n".join([" ".join(words[start:]), *lines[index + 1 : index + 4]])[:200])
    return passages


def _totals(text: str) -> list[str]:
    """The first amount in each passage, passing over one that the total only includes or saves."""
    found = (MONEY.search(_ASIDE.sub("", passage)) or MONEY.search(passage) for passage in _total_passages(text))
    return list(dict.fromkeys(amount[0] for amount in found if amount))[-3:]
