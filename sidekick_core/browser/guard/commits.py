"""What a control's words and surroundings say of it before it is used.

Only plain words ask beforehand. Where they merely give doubt, the control is used and what it sends is held (deeds.py).
"""

import re
from typing import Literal
from urllib.parse import urlsplit

from sidekick_core.browser.guard.vocabulary import MONEY, fold, pattern, says, starts_with
from sidekick_core.browser.reading.controls import Control

Purpose = Literal["", "looking", "basket", "cookies", "signing in"]

_LONGEST_PAGE = 20_000  # describe.js gives no more of it
_CHOICES = ("checkbox", "radio", "switch", "menuitemcheckbox", "menuitemradio")
_FIELDS = ("textbox", "searchbox", "combobox", "select", "slider", "file")
_PASSIVE = (*_CHOICES, *_FIELDS, "tab", "summary", "treeitem", "columnheader")
_MOVING_KEYS = re.compile(r"(Shift\+)?(Arrow\w+|Page(Up|Down)|Home|End|Tab|Escape)")
_ACTING_ADDRESS = re.compile(
    r"\b(buy|pay|purchase|charge|subscribe|send|confirm|approve|cancel|remove|vote|rsvp|accept)\b", re.I
)
_DEED_ADDRESS = re.compile(r"subscri|order|purchase|pay|apply|application|alert|sign.?up|register|join|delete", re.I)
_ACTING_HINTS = re.compile(r"\b(buy|pay|purchase|place order|send|publish|subscribe|delete|trash|destroy)\b", re.I)
_FILE_NAME = re.compile(r"\S+\.[a-z]\w{0,4}\b")
_QUOTED_ITEM = re.compile(r'(?<=\w):? [“"„«].*[”"“»]$')  # Add to cart: “The Order”
_SMALL_PRINT = re.compile(r"consent|cookies? (policy|notice|statement)", re.I)  # found under any form
_NOT_TYPED = ("hidden", "checkbox", "radio", "select-one", "select-multiple", "range", "date", "month", "time")


def click_commits(control: Control) -> bool:
    """Whether pressing it plainly changes something. `deed_of` then says if that needs a card of its own."""
    if not control.submits:
        if control.role in _PASSIVE or control.disclosure or control.pops_up:
            return False
        if control.role == "link" and control.href and not control.scripted:
            return _link_commits(control)
        if control.role == "option":
            is_suggestion = control.name.islower() or _narrows(control.around_hints)  # what others have searched for
            return not is_suggestion and choice_commits(control.name)
    if _only_tidies(control) or _opens_editor(control):
        return False
    if any(map(name_commits, control.names)):
        return not (control.submits and _is_search_form(control) and not says("buying", *control.names))
    if _posts_a_deed(control):
        return True
    if is_checkout_step(control) or _is_cookie_banner(control):
        return False
    if says("harmless", *control.names):
        is_named = any(says(kind, control.name) for kind in ("signing_in", "basket", "previewing"))
        return _sends_form(control) and is_personal(control) and not is_named
    if _sends_form(control):
        return not (_is_search_form(control) or (starts_with("asking", control.name) and not is_personal(control)))
    if icon_word(control):
        return True
    is_at_stake = says("stakes", control.around) or _holds_card(control)
    return starts_with("remove", control.name) or (is_at_stake and says("proceed", control.name))


def only_looks(control: Control) -> bool:
    """A link to a page, or a part of a search that is sent by GET."""
    is_link = control.role == "link" and bool(control.href) and not control.scripted
    return is_link or ((control.in_search or is_search_box(control)) and not control.posts)


def key_only_looks(control: Control, key: str) -> bool:
    return only_looks(control) if control.role != "page" else bool(_MOVING_KEYS.fullmatch(key))


def is_harmless(control: Control) -> bool:
    return bool(purpose_of(control))


def purpose_of(control: Control) -> Purpose:
    """What a control is recognisably for, if that is harmless."""
    if control.default_button and control.role == "textbox":
        return "looking" if is_search_box(control) else purpose_of(control.default_button)
    if control.field and control.field.type == "password" and not control.in_form:
        return "signing in"
    only_leads_on = (control.role == "link" or control.disclosure or control.pops_up) and not control.field
    if _only_tidies(control):
        return "basket" if _is_in_basket(control) else "looking"
    if only_leads_on and len(control.name.split()) <= 4 and name_commits(control.name):
        return ""  # "Buy now" may be a link or open a menu, but then it has nothing to send
    if says("basket", *control.names) and says("harmless", *control.names):
        return "basket"
    if _is_cookie_banner(control):
        return "cookies"
    is_price = bool(MONEY.fullmatch(control.name))  # which would pass for a page number
    if says("harmless", *control.names) and not is_price:
        return "signing in" if says("signing_in", control.name) else "looking"
    is_plain_link = control.role == "link" and control.href and not control.scripted
    if not is_plain_link and (starts_with("asking", control.name) or control.in_search):
        return "looking"
    if control.field and (
        is_search_box(control) or _narrows(*control.names) or says("filtering", control.around_hints)
    ):
        return "looking"
    shows = control.role in ("tab", "summary", "columnheader")
    return "looking" if shows or is_plain_link or control.disclosure or control.pops_up else ""


def excused_requests(control: Control, typing: bool) -> list[str]:
    """The kinds of request (requests.cjs) that may leave a public page when this control is used with no card."""
    purpose = purpose_of(control.model_copy(update={"default_button": None}) if typing else control)
    if purpose in ("basket", "cookies", "signing in"):
        return ["query", "basket", "unknown", "change"]
    # A form saves when it is sent, so what its field posts before then is a check.
    if purpose or (typing and control.in_form):
        return ["query", "basket", "unknown"]
    return ["basket"] if starts_with("saving", control.name) else ["query", "basket"]  # a saved search is no query


def is_form_step(control: Control) -> bool:
    """It takes what was filled in on to another step, and nothing there speaks of paying."""
    has_fields = any(field.type not in ("hidden", "checkbox") for field in control.fields)
    is_last = _holds_card(control) or says("stakes", control.around) or says("paying", control.around)
    return starts_with("onward", control.name) and has_fields and not is_last


def is_checkout_step(control: Control) -> bool:
    """An order is placed where its price is shown, so a checkout's step that shows none only takes an address."""
    here, there = urlsplit(control.frame_url), urlsplit(control.action)
    has_secret = any(field.secret and field.value for field in control.fields)
    text = control.page_text
    return (
        control.submits
        and is_form_step(control)
        and here.netloc == there.netloc
        and says("checkout", here.path)
        and not (has_secret or MONEY.search(text) or says("stakes", text) or len(text) >= _LONGEST_PAGE)
    )


def key_commits(control: Control, key: str) -> bool:
    """For a key pressed while this control has the keyboard."""
    is_typing = control.field is not None and control.role not in _CHOICES
    if key.endswith("Enter") and is_typing:
        if control.default_button and control.field and control.field.type != "textarea":
            return click_commits(control.default_button)
        sending = control.model_copy(update={"submits": True, "role": "button", "names": []})
        return not is_search_box(control) and (click_commits(sending) if control.in_form else sends_message(control))
    if key.endswith("Enter") or key == "Space":
        return control.role != "page" and not is_typing and click_commits(control)
    return key == "Delete" and not is_typing


def sends_message(control: Control) -> bool:
    """Whether it stands by a text that somebody may be sent, or is the box for one. Code is no message."""
    own = control.field
    if own and control.role == "textbox":
        return not own.is_code and (own.type == "textarea" or says("messages", *control.names))
    is_written = any(one.type == "textarea" and one.value and not one.is_code for one in control.fields)
    return is_written and control.role in ("button", "link") and not re.search("menu|toolbar", control.around_hints)


def choice_commits(option: str) -> bool:
    """A dropdown of actions may carry one out as soon as it is chosen."""
    return starts_with("final", option)


def dialog_commits(kind: str, message: str) -> bool:
    """A page asks "are you sure?" for a reason, so accepting commits unless the question is recognisably harmless."""
    if kind in ("alert", "beforeunload"):
        return False
    if name_commits(message) or says("stakes", message):
        return True
    return not any(says(words, message) for words in ("harmless", "cookies", "leaving"))


def is_search_box(control: Control) -> bool:
    return control.field is not None and (
        control.field.type == "search" or control.in_search or says("search", *control.names)
    )


def name_commits(name: str) -> bool:
    rest = _verbs_in(name)
    return says("final", rest) or (says("commit", rest) and not says("topic", rest))


def may_commit(name: str) -> bool:
    """Verbs are endless, but what they act on is not: "make payment", "leave review", "Termin absagen"."""
    rest = _verbs_in(name)
    does_deed = says("doing", rest) and (says("deeds", rest) or bool(MONEY.search(name)))
    return name_commits(name) or does_deed or (len(rest.split()) > 1 and says("deals", rest))


def _verbs_in(name: str) -> str:
    """A name without what cannot commit: the names of files and goods, harmless phrases, and a verb of looking."""
    if says("basket", name) and says("harmless", without_item := _QUOTED_ITEM.sub("", name)):
        name = without_item
    rest = pattern("harmless").sub("~", fold(_FILE_NAME.sub("file", name)))
    if starts_with("looking", name) and not starts_with("final", name):
        return "".join(pattern("joining").split(rest, maxsplit=1)[1:]).strip()
    return rest


def icon_word(control: Control) -> str:
    """For a control with no words, the deed that its id or classes name."""
    has_words = re.search(r"[^\W\d]{2}|[\u3040-\u9fff]", control.name)
    return found[0] if not has_words and (found := _ACTING_HINTS.search(control.hints)) else ""


def _link_commits(control: Control) -> bool:
    """A link leads to a page, unless its words or its address say that following it is the deed."""
    is_title = len(control.name.split()) > 4 or control.name.endswith("?")
    if is_title or any(starts_with("looking", name) for name in control.names):
        return False
    if says("final", *map(_verbs_in, control.names)):
        return not _only_tidies(control) and not re.search(r"/(help|support|faq|blog|docs|wiki)\b", control.href)
    address = urlsplit(control.href)
    acts = _ACTING_ADDRESS.search(f"{address.path} {address.query}".replace("_", " "))
    is_deed = any(map(name_commits, control.names)) or any(
        starts_with(kind, control.name) for kind in ("cancel", "remove", "proceed")
    )
    return bool(acts and is_deed and re.search(r"\d|=", address.path + address.query) and not _only_tidies(control))


def _only_tidies(control: Control) -> bool:
    """Changing a basket's lines, or taking a chip out of a filter."""
    removes = says("remove", control.name) or starts_with("erase", control.name)
    updates = control.submits and says("updating", control.name) and not is_personal(control)
    in_filter = removes and says("filtering", control.around_hints, control.hints)
    return (removes or updates) and not says("deeds", control.name) and (_is_in_basket(control) or in_filter)


def _is_in_basket(control: Control) -> bool:
    endpoint = urlsplit(control.action).path.rstrip("/").rpartition("/")[2]
    return says("basket", control.heading, control.around_hints, control.hints, endpoint)


def _opens_editor(control: Control) -> bool:
    """With nothing written, "Reply" has nothing to send. If it sends all the same, that is held."""
    has_text = any(field.type not in _NOT_TYPED and field.type != "search" for field in control.fields)
    return starts_with("answering", control.name) and not (control.submits or control.in_dialog or has_text)


def _is_cookie_banner(control: Control) -> bool:
    has_typing = any(field.type not in _NOT_TYPED for field in control.fields if control.in_form)
    is_about_cookies = says("cookies", _SMALL_PRINT.sub("", control.around), control.around_hints, *control.names)
    return is_about_cookies and not has_typing and not says("stakes", control.around) and not _is_shop(control)


def _is_shop(control: Control) -> bool:
    """A bakery's cookies have a total or a price. A banner with a price offers "Accept" as the other way."""
    is_consent = says("proceed", control.name) or says("cookies", control.name)
    return says("total", control.around) or (control.posts and bool(MONEY.search(control.around)) and not is_consent)


def _holds_card(control: Control) -> bool:
    return any(field.secret == "card" for field in control.fields)


def is_personal(control: Control) -> bool:
    return any(
        field.secret
        or field.type in ("textarea", "email", "tel", "file")
        or (field.type == "text" and says("personal", field.label))
        for field in control.fields
    )


def _narrows(*texts: str) -> bool:
    return says("narrowing", *texts)


def _sends_form(control: Control) -> bool:
    """Scripts post forms that name no method, so a form with personal fields counts too."""
    return control.submits and (control.posts or is_personal(control))


def _posts_a_deed(control: Control) -> bool:
    """A form may look like a search or a banner, and still be sent to an address that says what it does."""
    endpoint = urlsplit(control.action).path.rstrip("/").rpartition("/")[2]
    is_named = says("harmless", *control.names) or says("search", control.name) or starts_with("asking", control.name)
    return control.submits and control.posts and bool(_DEED_ADDRESS.match(endpoint)) and not is_named


def _is_search_form(control: Control) -> bool:
    if is_personal(control):
        return False
    typed = [field for field in control.fields if field.type not in _NOT_TYPED]
    endpoint = urlsplit(control.action).path.rstrip("/").rpartition("/")[2]
    if control.in_search or any(says(kind, endpoint) for kind in ("search", "filtering")):
        return True
    if typed and all(field.type == "search" or says("search", field.label) for field in typed):
        return True
    shown = [field.label for field in control.fields if field.type != "hidden"]
    is_coupon = says("apply", control.name) and bool(typed) and all(_narrows(field.label) for field in typed)
    return (
        is_coupon
        or (not control.posts and says("search", control.around_hints))
        or (bool(shown) and all(says("harmless", s) for s in shown))
    )
