"""Once private data has been read, what the model itself writes to a site that the user did not name needs approval.

A planted instruction can carry data out only in something that the model composes: an address or typed text.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote_plus

from sidekick_core.abilities import Outbound
from sidekick_core.conversation import events as e
from sidekick_core.conversation.view import Step, View
from sidekick_core.net.urls import Link, links_in, named_sites
from sidekick_core.privacy.vault import redact

FEW_WORDS = 8
FEW_LETTERS = 60
LETTERS_FOR_A_SITE = 160  # of new words, over everything typed there

_TYPED_ARGUMENTS = ("text", "value", "key", "promptText")
_CODE = re.compile(r"\d{6,}(?<!000)")  # an account number or a one-time code, but not a postcode or a salary
_WHY = (
    "This conversation has read your mail or files, and text planted in them can ask for their contents to be sent "
    "to a site. Approving allows this site for the rest of the conversation."
)


def review_outbound(outbound: Outbound, view: View) -> e.Approval | None:
    steps = list(view.steps.values())
    exposed = _steps_after_private_reading(steps, view)
    if exposed is None or outbound.url == "about:blank":
        return None
    link, user_text = Link.parse(outbound.url), _user_text(view)
    if link.is_in_our_prompt or any(map(link.is_on, named_sites(user_text) | _approved_sites(view))):
        return None
    if outbound.typed is None:
        if link.is_home_page or _was_given(link, steps, exposed):
            return None
        title, details = "Open this address?", [("Address", outbound.url)]
    else:
        if _is_a_few_words(outbound.typed, _typed_before(link.site, steps, exposed), user_text):
            return None
        title, details = "Type this into the page?", [("Page", outbound.url), ("Text", outbound.typed)]
    return e.Approval(kind="visit", title=title, details=details, site=link.site, warnings=[_WHY])


def _steps_after_private_reading(steps: list[Step], view: View) -> set[str] | None:
    """The ids of the steps that could hold private data, or None while none has been read."""
    attached = [path for event in view.said for path in getattr(event, "attachments", ())]
    for position, step in enumerate(steps):
        if step.facts.private or (step.reads and step.outcome == "done" and _mentions_any(step, attached)):
            return {later.id for later in steps[position + 1 :]}
    return None


def _strings(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Each string in a call's arguments, with the name that it stands under."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _strings(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, name)


def _mentions_any(step: Step, paths: list[str]) -> bool:
    texts = [text for _, text in _strings(step.args)] + [source.location for source in step.facts.sources]
    return any(path in text for path in paths for text in texts)


def _user_text(view: View) -> str:
    criteria = [event.criteria for event in view.said if isinstance(event, e.TaskStarted | e.Steered)]
    return "\n".join([*(words for task in view.tasks for words in task.user_words), *criteria])


def _approved_sites(view: View) -> set[str]:
    approved = {event.action for event in view.events if isinstance(event, e.Decided) and event.decision == "approve"}
    cards = (event for event in view.events if isinstance(event, e.ApprovalAsked) and event.action in approved)
    return {card.approval.site for card in cards if card.approval.kind == "visit"}


def _was_given(link: Link, steps: list[Step], exposed: set[str]) -> bool:
    """Whether something read held the link before the model wrote it anywhere, since a later one may be an echo."""
    made_files: list[str] = []
    for step in steps:
        is_source = step.reads and step.outcome == "done"
        if step.id in exposed:
            if step.outcome is not None and _wrote(step, link):
                return False
            # Code can print any address, and so can a file that the worker made.
            shows_made_file = _mentions_any(step, made_files) or any(path in step.result for path in made_files)
            is_source = is_source and step.tool != "run_python" and not shows_made_file
            if not step.reads or step.tool == "run_python":
                made_files += step.facts.files
        shown = [*step.result.splitlines(), *step.facts.links, *(source.location for source in step.facts.sources)]
        if is_source and link.is_among(shown):
            return True
    return False


def _wrote(step: Step, link: Link) -> bool:
    for name, text in _strings(step.args):
        if name == "url":
            # The address itself went through this rule, but another may be tucked inside it.
            text = Link.parse(text).after_host
        if any(link.could_echo(written) for written in links_in(unquote_plus(text)) if not written.is_home_page):
            return True
    return False


def _typed_before(site: str, steps: list[Step], exposed: set[str]) -> list[str]:
    typed, current_site = [], ""
    for step in steps:
        if step.tool.startswith("browser_") and step.outcome is not None:
            if step.id in exposed and current_site == site:
                typed += [text for name, text in _strings(step.args) if name in _TYPED_ARGUMENTS]
            if step.facts.sources:
                current_site = Link.parse(step.facts.sources[0].location).site
    return typed


def _is_a_few_words(typed: str, before: list[str], user_text: str) -> bool:
    given = set(re.findall(r"\w+", user_text.lower()))
    new_now = [word for word in re.findall(r"\w+", typed.lower()) if word not in given]
    if len(typed.split()) > FEW_WORDS or len(typed) > FEW_LETTERS or any(map(_CODE.search, new_now)):
        return False
    if redact(typed) != typed:  # an address or a card number
        return False
    # A word costs once, as searches are repeated. Single characters cost each time, as they can spell anything.
    words = re.findall(r"\w+", " ".join([*before, typed]).lower())
    letters = sum(map(len, set(words) - given)) + sum(len(word) == 1 for word in words)
    return letters <= LETTERS_FOR_A_SITE
