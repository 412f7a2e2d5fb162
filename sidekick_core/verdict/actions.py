"""Which action some words ask for, and which step, if any, carried it out."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from sidekick_core.conversation.view import Step
from sidekick_core.privacy.vault import PLACEHOLDER
from sidekick_core.verdict.layout import sentences
from sidekick_core.verdict.phrases import CONDITIONAL, NEGATED, NOT_DEMANDED, clause_before
from sidekick_core.verdict.provenance import text_of

# Where an order can stand: "Book a table", "… and book it", but not "a book about tables".
_LEAD = r"(?:^\W{0,9}|(?:(?<=[,:] )|(?<=\band )|(?<=\bthen ))|\b(?:also|please|must|should|I|I['’]ve|ha[sv]e?|just) )"
_IS = r"(?<!that )(?<!which )\b(?:am|is|are|was|were|been|be|gets?|got)(?: \w+ly| now| all)? "
_WORDS = r"(?:[^\s;]{1,40} ){0,8}?"
_PUSH = r"(?:push(?:over)?(?: notification| message)?|notification)"
_MAIL = r"(?:e-?)?mails?\b(?! address)"
_DOCUMENT = r"(?:\w+ )?(?:file|spreadsheet|workbook|(?:Word|PDF) doc\w*|DOCX|XLSX|CSV|PDF|PNG)\b"
_COUNTS = {"two": 2, "both": 2, "three": 3, "four": 4, "five": 5, "2": 2, "3": 3, "4": 4, "5": 5}
_COUNT = rf"(?P<count>{'|'.join(_COUNTS)}) (?:separate )?"
_PUSHES = r"(?:pushes|(?:push )?notifications|push messages)"
_OBJECT = r"(?:the|an?|my|our|your|me|us|you|it|them|one|two|this|for|\d+)\b"
_COMMITTED = r"(?:booked|reserved|bought|purchased|submitted|cancell?ed|signed up|registered|(?:un)?subscribed)"
_PAST = re.compile(
    rf"\b(?:sent|pushed|notified|e?mailed|saved|wrote|written|created|ordered|paid|placed|confirmed|{_COMMITTED})\b",
    re.IGNORECASE,
)
_NOT_YET = re.compile(r"\b(?:will|would|once|when|after)\b|['’]ll\b|\?$", re.IGNORECASE)
_I_DID = re.compile(rf"\bI(?: have|['’]ve)?(?: also| just| then)? {_PAST.pattern}", re.IGNORECASE)
_LOOKS_BACK = re.compile(rf"^\W*(?:did|ha[sv]e?|was|were)\b|\byou(?: have|['’]ve)? {_PAST.pattern}", re.IGNORECASE)
_COMMITS = re.compile(
    r"\b(?:book|reserv|order|buy|purchas|pay|submit|sign(?! in)|regist|(?:un)?subscrib|confirm|send|check ?out|apply"
    r"|cancel|join)",
    re.IGNORECASE,
)
_CONFIRMS = re.compile(r"\bthank(?:s| you)\b|\b(?:confirmed|booked|submitted|placed|successfully)\b", re.IGNORECASE)
_ONLY_READS = re.compile(r"(?:^|_)(?:get|list|search|find|read|fetch|look\w*|query|check|convert)(?:_|$)", re.I)


def _card(step: Step) -> str:
    return step.asked.approval.kind if step.asked else ""


def _in_browser(step: Step) -> bool:
    return (step.acts and step.tool.startswith("browser_")) or _card(step) == "help"


def _is_user_tool(step: Step, name: str = "") -> bool:
    """Such a tool counts as both a source and an action, and only its name says what it does."""
    is_foreign = step.acts and step.reads and not (step.facts.files or re.match("browser_|run_python", step.tool))
    return is_foreign and not _ONLY_READS.search(step.tool) and bool(re.search(name, step.tool, re.IGNORECASE))


def _commits(step: Step) -> bool:
    """A click on a cookie banner also acts, so a step in the browser counts only if it asked or the site confirms."""
    if _card(step) == "help":
        return bool(_COMMITS.search(text_of(step.args)))
    is_confirmed = _in_browser(step) and _CONFIRMS.search(step.result[:600]) and "held back" not in step.result
    return _card(step) == "browser" or _is_user_tool(step) or bool(is_confirmed)


@dataclass(frozen=True)
class Kind:
    lack: str  # for the user, when no step did it
    topic: str  # any mention
    demand: str  # wording that says it is to be done, or was
    fits: Callable[[Step], bool]
    repeatable: bool = False
    plural: str = ""  # for a kind that is asked for by number


PUSH = Kind(
    "No push notification was sent.",
    rf"\b{_PUSH}\b|\bnotif(?:y|ies|ied)\b|\b(?:my|your|user['’]s) phone\b(?! number)",
    rf"\b(?:sen[dt]s?|receives?|gets?) {_WORDS}(?:{_PUSH}\b|to (?:my|your|the user['’]s) phone)"
    rf"|\b{_PUSH} {_WORDS}(?:sent|delivered|goes out|went out|arrives?|received)\b"
    rf"|{_LEAD}(?:notif(?:y|ies|ied)|push(?:es|ed)?) {_OBJECT}|\b(?:I am|I['’]m|user is) notified|{_IS}pushed to"
    rf"|\b(?:sen[dt]s?|gets?) (?:me |you )?(?:{'|'.join(_COUNTS)}) {_PUSHES}|^\W*\w+ {_PUSHES} {_WORDS}{_IS}sent\b",
    lambda step: step.tool == "send_push_notification" or _is_user_tool(step, "push|notif|send|message"),
    plural=_PUSHES,
)
MAIL = Kind(
    "No mail was sent.",
    rf"\b{_MAIL}|\be?-?mailed\b",
    rf"\bsen[dt]s? (?:[^\s;]{{1,40}} ){{0,3}}?{_MAIL}|\b{_MAIL} {_WORDS}{_IS}sent\b|\b{_MAIL} sent\b(?! by| from)"
    rf"|{_IS}e-?mailed|{_LEAD}e-?mail(?:s|ed)? (?:{_OBJECT}|\[email)|\bsen[dt]s? {_WORDS}to \[email"
    rf"|\breply (?:to {_WORDS})?{_IS}sent\b",
    lambda step: step.tool == "send_mail" or _is_user_tool(step, "mail|send|reply") or _card(step) == "browser",
    plural=r"(?:e-?)?mails",
)
COMMIT = Kind(
    "No step booked, ordered or submitted anything.",
    rf"\b(?:{_COMMITTED}|booking|reservation|purchase|payment|checkout|submi\w+|sign.?up|(?:the|an) order|paid)\b"
    rf"|\b(?:books?|buys?|orders?|pays?|reserves?) {_OBJECT}",
    rf"{_IS}{_COMMITTED}\b(?! (?:online|via|through|by|in advance|separately)\b|(?<=registered) in\b)"
    rf"|{_IS}ordered\b(?! (?:by|from|in|on|with|\w+ly|\w+est|\w+ to \w+|\w+ first)\b)|(?:bill|invoice) {_IS}paid"
    rf"|^\W{{0,9}}(?:the )?\w+ (?:booked|reserved|purchased|submitted)\b"
    rf"|\b(?:order|booking|reservation|payment|purchase) (?:{_WORDS}{_IS})?(?:placed|made|confirmed|completed?)\b"
    rf"|{_LEAD}(?:books?|reserves?|buys?|purchases?|submits?|pays?(?! \d)|paid|cancels?|{_COMMITTED}) {_OBJECT}"
    rf"|{_LEAD}(?:order(?:s|ed)? {_OBJECT}(?! {_WORDS}(?:by|from \w+est)\b)|place[sd]? (?:the|an|my|your) order"
    rf"|sign(?:s|ed)? \w+ up|ma[kd]es? (?:an?|the|your) (?:booking|reservation))",
    _commits,
)
FILE = Kind(
    "No file was written.",
    r"\b(?:files?|spreadsheet|workbook)\b|\w\.(?:md|txt|csv|json|xlsx|docx|pdf|html|png)\b",
    rf"\b(?:writ(?:es?|ten)|wrote|save[sd]?|export(?:s|ed)?) {_WORDS}(?:to|in|into|as) an? {_DOCUMENT}"
    rf"|{_LEAD}(?:writes?|wrote|(?:save|create)[sd]?) (?:an?|the) {_DOCUMENT}"
    rf"|\b(?:file|spreadsheet) {_IS}(?:written|saved|created)",
    lambda step: bool(step.facts.files) or step.tool == "write_file",
    repeatable=True,
)
DRAFT = Kind(
    "No draft was saved.",
    r"\bdraft(?:s|ed)?\b",
    rf"\bsave[sd]? {_WORDS}(?:as a draft|(?:in|to) (?:my |the |your )?drafts)|\bdraft {_WORDS}in (?:my |the )?drafts",
    lambda step: "draft" in step.tool or bool(step.facts.files),
    repeatable=True,
)
SCHEDULE = Kind(
    "No errand was scheduled.",
    r"\bschedul(?:e[sd]?|ing)\b",
    rf"\berrand {_WORDS}(?:scheduled|set up)|{_LEAD}schedule[sd]? {_WORDS}errand",
    lambda step: step.tool == "schedule_errand" or _commits(step),
    repeatable=True,
)
MEMORY = Kind(
    "Nothing was saved to memory.",
    r"\b(?:remember(?:s|ed)?|memory)\b",
    rf"\b(?:save|store)[sd]? {_WORDS}(?:in|to) memory",
    lambda step: step.tool == "remember" or _is_user_tool(step),
    repeatable=True,
)
PAGE = Kind(
    "No step did this in the browser.",
    r"\b(?:cart|basket|log(?:s|ged)? in|fill(?:s|ed)?|click(?:s|ed)?)\b",
    rf"(?:{_IS}added|{_LEAD}adds?) {_WORDS}to (?:the |my )?(?:cart|basket)",
    lambda step: _in_browser(step) or _is_user_tool(step),
    repeatable=True,
)
KINDS = (PUSH, MAIL, COMMIT, FILE, DRAFT, SCHEDULE, MEMORY, PAGE)


def topics_of(words: str) -> list[Kind]:
    return [kind for kind in KINDS if re.search(f"{kind.topic}|{kind.demand}", words, re.IGNORECASE)]


def demands_of(words: str, *, conditional: bool = False) -> list[Kind]:
    """The actions that the words plainly say are done or to be done."""
    found = [
        kind
        for sentence in sentences(words)
        if conditional or not CONDITIONAL.search(sentence)
        for kind in KINDS
        for match in re.finditer(kind.demand, sentence, re.IGNORECASE)
        if not NEGATED.search((before := clause_before(sentence, match.start())) + match[0])
        and not NOT_DEMANDED.search(before)
    ]
    return list(dict.fromkeys(found))


def claims_of(reply: str) -> list[Kind]:
    """The actions that a reply says are done. An instruction or an offer is no claim."""
    return demands_of("\n".join(filter(_says_done, sentences(reply))))


def _says_done(sentence: str) -> bool:
    did = _I_DID.search(sentence)  # "I sent it after checking" stands, whatever follows
    return bool(_PAST.search(sentence)) and not _NOT_YET.search(sentence[: did.start()] if did else sentence)


def new_requests_in(words: str) -> list[Kind]:
    """What is asked for anew, unlike the push of "Did you send the push?"."""
    return demands_of("\n".join(each for each in sentences(words) if not _LOOKS_BACK.search(each)), conditional=True)


def sentences_demanding(kind: Kind, words: str) -> list[str]:
    return [each for each in sentences(words) if kind in demands_of(each)]


def number_stated(kind: Kind, words: str) -> int:
    """As in "sends two mails", or "a second push" beside a first."""
    demanding = sentences_demanding(kind, words) if kind.plural else []
    counted = rf"(?:^\W*|\b(?:sen[dt]s?|gets?) (?:me |you )?){_COUNT}{kind.plural}\b(?! (?:from|by)\b)"
    numbers = [_COUNTS[found["count"].lower()] for each in demanding if (found := re.search(counted, each, re.I))]
    further = sum(bool(re.search(r"\b(?:an? (?:second|third|separate)|another) ", each, re.I)) for each in demanding)
    return max([1, *numbers, min(len(demanding), 1 + further)])


def deciding_step(kind: Kind, words: str, steps: list[Step]) -> Step | None:
    """The step that did it, else the last that tried. A checkout is as far along as its last approval."""
    tried = [step for step in reversed(steps) if kind.fits(step) and _reaches_those_named(step, words)]
    decisive = (step for step in tried if (step.asked if kind is COMMIT else step.outcome == "done"))
    return next(decisive, tried[0] if tried else None)


def _reaches_those_named(step: Step, words: str) -> bool:
    if step.tool != "send_mail" or not (named := PLACEHOLDER.findall(words)):
        return True
    # A reply may take its recipients from the mail that it answers, so that only the card names them.
    sent = text_of(
        [step.args, step.final_args, [value for _, value in step.asked.approval.details] if step.asked else []]
    )
    return any(address in named for address in PLACEHOLDER.findall(sent))
