"""Whether an action would commit the user to something, judged from the live page alone."""

import re
from typing import Literal
from urllib.parse import urlsplit

from sidekick_core.browser.guard.vocabulary import MONEY, fold, pattern, says, starts_with
from sidekick_core.browser.reading.controls import Control, Field

Purpose = Literal["", "showing", "searching", "basket", "cookies", "signing in"]

_LOOKING = ["query", "lookup", "log", "basket"]
_UNNAMED = [*_LOOKING, "unknown", "write"]
_EXCUSED: dict[Purpose, list[str]] = {
    "": ["query", "basket"],
    "showing": _LOOKING,
    "searching": _UNNAMED,
    "signing in": _UNNAMED,
    "cookies": [*_UNNAMED, "consent"],
    "basket": [*_UNNAMED, "near basket"],
}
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
_QUOTED_ITEM = re.compile(r'(?<=\w):? [“"„«].*[”"“»]$')  # Add to cart: “The Order”
_SMALL_PRINT = re.compile(r"consent|cookies? (policy|notice|statement)", re.I)  # found under any form
_NOT_TYPED = ("hidden", "checkbox", "radio", "select-one", "select-multiple", "range", "date", "month", "time")


def click_commits(control: Control) -> bool:
    if control.was_held:
        return True
    if control.role in _PASSIVE and not control.submits:
        return _is_live_switch(control)
    if control.role == "link" and control.href and not (control.scripted or control.submits):
        return _link_commits(control)
    if control.role == "option" and not control.submits:
        is_suggestion = control.name.islower() or _narrows(control.around_hints)  # what others have searched for
        return not is_suggestion and choice_commits(control.name)
    if _only_tidies(control) or _opens_editor(control) or (control.disclosure and not control.submits):
        return False
    if any(map(name_commits, control.names)):
        return not (_is_search_form(control) and control.submits and not _names_a_deal(control))
    if _posts_a_deed(control):
        return True
    if is_checkout_step(control):
        return False
    if _is_cookie_banner(control):
        return False
    if says("harmless", *control.names):
        return (
            _sends_form(control)
            and _is_personal(control)
            and not any(says(kind, control.name) for kind in ("signing_in", "basket", "previewing"))
        )
    if _sends_form(control):
        is_asking = starts_with("asking", control.name) and not _is_personal(control)
        return not (is_asking or _is_search_form(control))
    if any(starts_with(kind, name) for name in control.names for kind in ("looking", "asking")):
        return False
    return _surroundings_commit(control)


def is_harmless(control: Control) -> bool:
    return bool(purpose_of(control))


def purpose_of(control: Control) -> Purpose:
    """What a control is recognisably for, if that is harmless."""
    if control.default_button and control.role == "textbox":
        return "searching" if is_search_box(control) else purpose_of(control.default_button)
    only_leads_on = (control.role == "link" or control.disclosure or control.pops_up) and not control.field
    if _only_tidies(control):
        return "basket" if _is_in_basket(control) else "searching"
    if only_leads_on and len(control.name.split()) <= 4 and name_commits(control.name):
        return ""  # "Buy now" may be a link or open a menu, but then it has nothing to send
    if says("basket", *control.names) and says("harmless", *control.names):
        return "basket"
    if _is_cookie_banner(control):
        return "cookies"
    is_price = bool(MONEY.fullmatch(control.name))  # which would pass for a page number
    if says("harmless", *control.names) and not is_price:
        return "signing in" if says("signing_in", control.name) else "searching"
    is_plain_link = control.role == "link" and control.href and not control.scripted
    if not is_plain_link and (starts_with("asking", control.name) or control.in_search):
        return "searching"
    if control.field and (
        is_search_box(control) or _narrows(*control.names) or says("filtering", control.around_hints)
    ):
        return "searching"
    shows = control.role in ("tab", "summary", "columnheader", "option", "gridcell") or control.role == "page"
    return "showing" if shows or is_plain_link or control.disclosure or control.pops_up else ""


def excused_requests(control: Control, typing: bool) -> list[str]:
    """The kinds of request (requests.cjs) that may leave when this control is used with no card.

    A request's own name never excuses it: the control must be one that would send such a request.
    """
    purpose = purpose_of(control.model_copy(update={"default_button": None}) if typing else control)
    if typing and not purpose:
        # Suggestions, checks and quantities. A form saves when it is sent, so what its field posts before is a check.
        return _LOOKING + ["unknown"] * control.in_form
    if not purpose and starts_with("saving", control.name):
        return ["basket"]  # saving a search or a filter is no query
    return _EXCUSED[purpose]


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
    if control.was_held:
        return True
    if _MOVING_KEYS.fullmatch(key):
        return False
    if key.endswith("Enter") and control.field:
        return _enter_commits(control, control.field)
    if key in ("Enter", "NumpadEnter", "Space", " "):
        return control.role != "page" and not is_typing and click_commits(control)
    # Outside a field, a key is a shortcut that may do anything, such as delete a message.
    return not is_typing or bool(re.match(r"(Alt|Control|Meta)\w*\+(?![azAZ]$|Backspace|Arrow)", key))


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
    if says("basket", name) and says("harmless", without_item := _QUOTED_ITEM.sub("", name)):
        name = without_item
    rest = pattern("harmless").sub("~", fold(name))
    if starts_with("looking", name) and not starts_with("final", name):
        rest = "".join(pattern("joining").split(rest, maxsplit=1)[1:]).strip()
    if says("topic", rest) and not says("final", rest):
        return False
    # Verbs are endless, but what they act on is not: "make payment", "leave review", "Termin absagen".
    does_deed = says("doing", rest) and (says("deeds", rest) or bool(MONEY.search(name)))
    is_phrase = len(rest.split()) > 1 and "~" not in rest and not says("showing", rest)
    return does_deed or (is_phrase and says("deals", rest)) or says("commit", rest) or says("final", rest)


def _names_a_deal(control: Control) -> bool:
    """Search forms are also sent with "Send", in many languages, but never with "Book"."""
    return not all(
        re.fullmatch(r"send|(ab)?senden|envoyer|enviar|invia|送信|отправить", fold(n)) for n in control.names
    )


def _link_commits(control: Control) -> bool:
    """A link leads to a page, unless its words or its address say that following it is the deed."""
    if any(starts_with("looking", name) or name.endswith("?") or len(name) > 50 for name in control.names):
        return False
    if says("article", control.name):
        return False
    if says("final", *(pattern("harmless").sub("~", fold(name)) for name in control.names)):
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
    updates = control.submits and says("updating", control.name) and not _is_personal(control)
    in_filter = removes and says("filtering", control.around_hints, control.hints)
    return (removes or updates) and not says("deeds", control.name) and (_is_in_basket(control) or in_filter)


def _is_in_basket(control: Control) -> bool:
    endpoint = urlsplit(control.action).path.rstrip("/").rpartition("/")[2]
    return says("basket", control.heading, control.around_hints, control.hints, endpoint)


def _opens_editor(control: Control) -> bool:
    """With nothing written, "Reply" has nothing to send. If it sends all the same, that is held."""
    has_text = any(field.type not in _NOT_TYPED and field.type != "search" for field in control.fields)
    return starts_with("answering", control.name) and not (control.submits or control.in_dialog or has_text)


def _is_live_switch(control: Control) -> bool:
    """A switch with no form to save it takes effect at once."""
    if control.role != "switch" or control.in_form or _is_cookie_banner(control):
        return False
    return any(map(name_commits, control.names)) or bool(re.search(r"renew|auto|recurring", control.name, re.I))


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


def _is_personal(control: Control) -> bool:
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
    return control.submits and (control.posts or _is_personal(control))


def _posts_a_deed(control: Control) -> bool:
    """A form may look like a search or a banner, and still be sent to an address that says what it does."""
    endpoint = urlsplit(control.action).path.rstrip("/").rpartition("/")[2]
    is_named = says("harmless", *control.names) or says("search", control.name) or starts_with("asking", control.name)
    return control.submits and control.posts and bool(_DEED_ADDRESS.match(endpoint)) and not is_named


def _is_search_form(control: Control) -> bool:
    if _is_personal(control):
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


def _surroundings_commit(control: Control) -> bool:
    """For a name that says too little: "OK", "Apply", "Cancel", an icon, or a language that is not known."""
    name, place = control.name, (control.heading, control.around_hints, control.hints)
    narrows = _is_search_form(control) or _narrows(*place, *(field.label for field in control.fields))
    if says("cancel", name):
        backs_out = control.in_dialog or bool(control.fields)
        return not backs_out and (len(name.split()) > 1 or says("holdings", control.heading, control.around))
    if says("remove", name):
        return not narrows
    if says("apply", name):
        return not (narrows or (control.fields and not _is_personal(control)))
    if says("submit", name):
        is_plain_query = control.submits and not control.posts and narrows
        return _is_personal(control) or says("stakes", control.around) or not (is_plain_query or _narrows(name, *place))
    is_unnamed = not re.search(r"[^\W\d]{2}|[\u3040-\u9fff]", name)
    if is_unnamed and _ACTING_HINTS.search(control.hints):
        return True
    has_message = any(field.type == "textarea" and field.value for field in control.fields)
    # Beside a message stand its menus and its toolbar, as well as what sends it.
    may_send = (is_unnamed or control.is_button) and not re.search(r"menu|dropdown|toolbar", control.around_hints)
    if (has_message and may_send) or (
        _holds_card(control) and (control.submits or not control.in_form or says("proceed", name))
    ):
        return True
    questions = re.findall(r"[^.?!。]*[?？]", control.around) if control.in_dialog else []
    if control.in_dialog and says("proceed", name):
        questions += re.findall(r"[^.?!。]*\bwill\b[^.?!。]*", control.around)
    asks_to_commit = any(name_commits(one) or says("remove", one) or says("sure", one) for one in questions)
    # The last step of a checkout may say no more than "Continue".
    is_last_step = says("total", control.around) and says("paying", control.around)
    is_at_stake = says("stakes", control.around, control.heading) or asks_to_commit or is_last_step
    return is_at_stake and (says("proceed", name) or (control.in_dialog and not is_unnamed))


def _enter_commits(control: Control, field: Field) -> bool:
    if control.default_button and field.type != "textarea":
        return click_commits(control.default_button)
    if is_search_box(control):
        return False
    if control.in_form:
        sending = control.model_copy(update={"submits": True, "role": "button", "names": []})
        return (
            _is_personal(control)
            or click_commits(sending)
            or not (_narrows(*control.names) or _is_search_form(control))
        )
    # With no form, Enter may send a chat message.
    is_picker = control.disclosure or control.role != "textbox" or field.type in _NOT_TYPED
    return not (is_picker or _narrows(*control.names))
