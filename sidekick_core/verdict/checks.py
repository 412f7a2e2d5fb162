"""What code checks for itself, whatever the judge says: files, links and amounts."""

import re
from dataclasses import dataclass, field

from sidekick_core.conversation.events import Point
from sidekick_core.conversation.view import View
from sidekick_core.models.replies import NO_REPLY, OUT_OF_CALLS
from sidekick_core.verdict.amounts import AmountCheck
from sidekick_core.verdict.files import File
from sidekick_core.verdict.layout import sentences, without_programs
from sidekick_core.verdict.links import Link, urls_in
from sidekick_core.verdict.provenance import Provenance, text_of

_MOST_NAMED = 8
_PROGRAM_FILE = re.compile(r"\.(?:py|sh|js|ts|sql|php|ps1|css|svg|xml)$", re.IGNORECASE)
_ADMITS_FAILURE = re.compile(
    r"\b(?:not|cannot|unable|fail\w*|error|[45]\d\d|block\w*|down|unavailable|unreachable|timed out|tried|declined"
    r"|refused|denied)\b|n['’]t\b",
    re.IGNORECASE,
)
_MESSAGES = {"send_push_notification": "the push notification", "send_mail": "the mail"}


@dataclass(frozen=True)
class Finding:
    """A point for the card, and what the worker can do about it: nothing, if `advice` is empty."""

    point: Point
    advice: str = ""
    is_false_claim: bool = False  # worth putting right even where the task cannot be done


@dataclass
class Checks:
    faults: list[Finding] = field(default_factory=list)
    unconfirmed: list[str] = field(default_factory=list)

    def fail(self, criterion: str, reason: str, advice: str, *, is_false_claim: bool = True) -> None:
        point = Point(criterion=criterion, reason=reason, met=False)
        self.faults.append(Finding(point, advice and f"{reason} {advice}", is_false_claim))


def run_checks(view: View, reply: str, files: list[File]) -> Checks:
    checks, seen = Checks(), Provenance(view)
    texts = {"the answer": reply}
    if reply == NO_REPLY:
        checks.fail("There is an answer", "The answer is empty.", "Tell the user the result.")
    elif OUT_OF_CALLS in reply:
        checks.fail("There is an answer", "The budget ran out before there was an answer.", "")
    for file in files:
        if file.required and (flaw := _flaw(file, view)):
            advice = "Write it, or say plainly that you could not."
            checks.fail(f"{file.path} exists and is not empty", f"{file.path} {flaw}.", advice, is_false_claim=False)
        if file.written and file.path in seen.own_files and file.text and not _PROGRAM_FILE.search(file.path):
            seen.take_in_file(file.text)
            texts[file.path] = file.text
    for place, text in texts.items():
        if unseen := _unseen_links(text, seen, view):
            reason = f"No page, result, file or message of yours held {_listed(unseen)}, given in {place}."
            checks.fail(f"Links in {place} were seen", reason, "Open it to confirm it, or take it out.")
    amounts = AmountCheck(view, seen)
    advice = (
        "Use the source's figure, show the amounts that it is worked out from, or call it an estimate if it is one."
    )
    sent = [
        (f"{_MESSAGES[step.tool]} that was sent", text_of(step.final_args), "")
        for step in view.task.steps
        if step.tool in _MESSAGES and step.outcome == "done"
    ]
    for place, text, remedy in [*((place, text, advice) for place, text in texts.items()), *sent]:
        findings = amounts.review(text)
        checks.unconfirmed += findings.unconfirmed
        if findings.invented:
            reason = f"No source or calculation bears out {_listed(findings.invented)} in {place}."
            checks.fail(f"Amounts in {place} have a source", reason, remedy)
    checks.unconfirmed = list(dict.fromkeys(checks.unconfirmed))
    return checks


def _flaw(file: File, view: View) -> str:
    if not file.has_content:
        return "does not exist" if file.size is None else "is empty"
    tried = any(
        step.acts and step.args.get("path") == file.path for step in view.task.steps if step.outcome == "failed"
    )
    return "could not be written, and is as it was before" if tried and not file.written else ""


def _unseen_links(text: str, seen: Provenance, view: View) -> list[str]:
    """An address that would not open may be named as such."""
    tried = {Link.of(str(step.args["url"])) for step in view.steps.values() if "url" in step.args}
    unseen = []
    for sentence in sentences(re.sub(r"xmlns\S+", "", without_programs(text))):
        for url in urls_in(sentence):
            readings = (Link.of(url), Link.of(re.split("[,;']", url)[0]))
            is_admitted = readings[0] in tried and _ADMITS_FAILURE.search(sentence.replace(url, ""))
            if not is_admitted and not any(link in seen.links for link in readings):
                unseen.append(url)
    return list(dict.fromkeys(unseen))


def _listed(items: list[str]) -> str:
    more = len(items) - _MOST_NAMED
    return ", ".join(item[:200] for item in items[:_MOST_NAMED]) + f" and {more} more" * (more > 0)
