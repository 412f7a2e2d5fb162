"""Nothing private reaches a search provider, or a site that the user did not name, without a card.

Data can leave only in what the worker composes: a query, an address or typed text. No list of encodings could be
whole, so the test runs the other way. Each word must have an origin that is not private: the user's own words, a public
page, or the dictionary. What has been encoded has none.
"""

import re
from datetime import date
from urllib.parse import unquote_plus

from sidekick_core.abilities import Outbound
from sidekick_core.conversation import events as e
from sidekick_core.door.calls import Call
from sidekick_core.door.exposure import Exposure, Origin
from sidekick_core.net.links import Link
from sidekick_core.privacy.vault import PLACEHOLDER, redact
from sidekick_core.privacy.words import is_a_word, words_in

FEW_WORDS = 8  # typed into a site, which unlike a search provider may be the one that planted an instruction
SCRAPS_AT_ONCE, SCRAPS_FOR_A_SITE = 3, 24  # single letters and small numbers, which can spell anything
_COPIED_RUN = 4
_SEARCH = "a search"
_WHY = "Text planted in a page or a message can ask for what is private to be sent out."


def review_outbound(outbound: Outbound, exposure: Exposure, call: Call) -> e.Approval | None:
    """Blocks while it reads the conversation and the word lists."""
    with exposure.lock:
        exposure.catch_up()
        link = Link.parse(outbound.url)
        if outbound.url == "about:blank" or any(map(link.is_on, exposure.named)):
            return None
        is_search = not outbound.url or link.is_in_our_prompt
        site = _SEARCH if is_search else link.site
        origins = [origin for place, origin in exposure.private.items() if place != site]
        if not (origins or call.holds_private or (exposure.user_codes and not is_search)):
            return None
        if outbound.typed is None and (link.is_home_page or exposure.was_given(link)):
            return None
        text = _composed(link, exposure) if outbound.typed is None else outbound.typed
        words = words_in(PLACEHOLDER.sub(" ", text))
        has_read = call.holds_private or any(origin.was_read for origin in origins)
        # Code can turn anything into innocent words, and a site can read meaning into any address.
        if has_read and (call.parent or (not is_search and (outbound.typed is None or len(words) > FEW_WORDS))):
            leaks = [word for word in words if word not in exposure.user_words | exposure.released]
            leaks = leaks or ([text] if outbound.typed is None else [])
        else:
            leaks = _without_public_origin(words, origins, exposure, site)
        if not leaks and has_read and redact(text) != text:  # an email address or a card number
            leaks = [text]
        return _card(outbound, link, list(dict.fromkeys(leaks)), is_search) if leaks else None


def _composed(link: Link, exposure: Exposure) -> str:
    """The part of an address that could carry data."""
    front = Link(link.host, link.port)
    host = "" if front.is_home_page or link.is_in_our_prompt or exposure.was_given(front) else link.host + link.port
    rest = re.sub(r"(?<=[ &])[a-z]=", "", link.after_host, count=1)  # as in ?q=
    return unquote_plus(f"{link.login} {host} {rest}")


def _without_public_origin(words: list[str], origins: list[Origin], exposure: Exposure, site: str) -> list[str]:
    allowed = exposure.user_words | exposure.released if site == _SEARCH else exposure.user_words - exposure.user_codes
    new = [word for word in words if word not in allowed]
    codes = {code for origin in origins for code in origin.codes} | exposure.user_codes
    leaks = [word for word in new if _is_telling(word, origins, exposure)]
    # Words that each say nothing can still copy a passage, or spell a code, also over several calls.
    for start in range(len(words) - _COPIED_RUN + 1):
        run = words[start : start + _COPIED_RUN]
        unknown = [word for word in run if word not in allowed and not exposure.is_public(word)]
        if unknown and any(f" {' '.join(run)} " in passage for origin in origins for passage in origin.passages):
            leaks += unknown
    scraps = [word for word in new if word.isascii() and (len(word) == 1 or (len(word) < 5 and word.isdigit()))]
    earlier = exposure.sent[site]
    spelt = "".join([*earlier, *scraps])
    spells_a_code = any(
        len(code) > 3 and (code in spelt or code[::-1] in spelt) for code in codes - allowed - {*scraps}
    )
    too_many = len(scraps) > SCRAPS_AT_ONCE or (site != _SEARCH and len(earlier) + len(scraps) > SCRAPS_FOR_A_SITE)
    if scraps and (spells_a_code or too_many):
        leaks += scraps
    if not leaks:
        earlier += scraps
    return leaks


def _is_telling(word: str, origins: list[Origin], exposure: Exposure) -> bool:
    is_private = any(word in origin.words for origin in origins) or word in exposure.user_codes
    if not word.isalpha():
        # A page could list every number, so being on one frees no private code.
        return not _is_plain_number(word) and (is_private or not exposure.is_public(word))
    if exposure.is_public(word):
        return False
    return not is_a_word(word, everyday=is_private or any(origin.has_pictures for origin in origins))


def _is_plain_number(word: str) -> bool:
    """A day, a round sum or a year about now; or a name such as 4k."""
    if not word.isdecimal():
        return len(word) <= 2
    return bool(re.fullmatch(r"\d\d?0{0,6}", word)) or (len(word) == 4 and abs(int(word) - date.today().year) <= 5)


def _card(outbound: Outbound, link: Link, leaks: list[str], is_search: bool) -> e.Approval:
    if outbound.typed is None:
        title, details = "Open this address?", [("Address", outbound.url)]
    elif outbound.url:
        title, details = "Type this into the page?", [("Page", outbound.url), ("Text", outbound.typed)]
    else:
        title, details = "Search the web for this?", [("Search", outbound.typed)]
    then = "these words in later searches" if is_search else "this site for the rest of the conversation"
    warning = f"This may hold something from your facts, files, mail or accounts. {_WHY} Approving allows {then}."
    card = e.Approval(kind="search", title=title, details=details, warnings=[warning], leaks=leaks)
    return card if is_search else card.model_copy(update={"kind": "visit", "site": link.site})
