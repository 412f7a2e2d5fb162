"""Which action some words ask for, and which step, if any, carried it out."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from sidekick_core.masking import PLACEHOLDER
from sidekick_core.verdict.layout import sentences
from sidekick_core.verdict.phrases import CONDITIONAL, NEGATED, NOT_DEMANDED, clause_before
from sidekick_core.verdict.provenance import text_of
from sidekick_core.view import Step

# Where an order can stand: "Book a table", "… and book it", but not "a book about tables".
_LEAD = r"(?:^\W*(?:\d+\W+)?|(?:[,:]|\b(?:and|then|also|please|must|should|it|I|I['’]ve|have|has|just|successfully)) )"
_IS = r"\b(?:is|are|was|were|been|be|gets?|got)(?: \w+ly| now| all)? "
_WORDS = r"(?:[^\s.;]+ ){0,8}?"
_SENT = rf"{_WORDS}(?:sent|delivered|goes out|went out|arrives?|received)\b"
_PUSH = r"(?:push(?:over)?(?: notification| message)?|notification)"
_MAIL = r"e-?mails?\b(?! address)"
_OBJECT = r"(?:the|an?|my|our|your|me|us|you|it|them|one|two|this|that|for|up|\d+)\b"
_COMMITTED = r"(?:booked|reserved|bought|purchased|submitted|cancell?ed|signed up|registered|(?:un)?subscribed|posted)"
_COMMITS = re.compile(
    r"\b(?:book|reserv|order|buy|purchas|pay|submit|sign|regist|(?:un)?subscrib|confirm|send|check ?out|apply|cancel"
    r"|post|join|thank|success|placed)",
    re.IGNORECASE,
)
_OWN_TOOLS = re.compile(
    r"browser_|run_python|send_push_notification|send_mail|draft_|.*_file|.*_table|remember|schedul"
)
_PAST = re.compile(
    rf"^(?!.*\b(?:will|would|once|when|after)\b).*\b(?:sent|pushed|notified|e?mailed|saved|wrote|written|created|ordered|paid|placed|confirmed|{_COMMITTED})\b",
    re.I,
)


def _card(step: Step) -> str:
    return step.asked.approval.kind if step.asked else ""


def _is_user_tool(step: Step) -> bool:
    return _card(step) == "tool" or (step.acts and not step.facts.files and not _OWN_TOOLS.match(step.tool))


def _commits(step: Step) -> bool:
    """A click on a cookie banner also acts, so in the browser only a step that asked or confirms counts."""
    if _card(step) in ("browser", "help") or _is_user_tool(step):
        return True
    in_browser = step.acts and step.tool.startswith("browser_")
    return in_browser and bool(_COMMITS.search(step.wording))


@dataclass(frozen=True)
class Kind:
    lack: str  # for the user, when no step did it
    topic: str  # any mention
    demand: str  # wording that says it is to be done, or was
    fits: Callable[[Step], bool]
    repeatable: bool = False


PUSH = Kind(
    "No push notification was sent.",
    rf"\b{_PUSH}\b|\bnotif(?:y|ies|ied)\b|\b(?:my|your|user['’]s) phone\b(?! number)",
    rf"\b(?:sen[dt]s?|receives?|gets?) {_WORDS}(?:{_PUSH}\b|to (?:my|your) phone)|\b{_PUSH} {_SENT}"
    rf"|{_LEAD}(?:notif(?:y|ies|ied)|push(?:es|ed)?) {_OBJECT}|\b(?:I am|I['’]m|user is) notified|\bpushed to",
    lambda step: step.tool == "send_push_notification",
)
MAIL = Kind(
    "No mail was sent.",
    rf"\b{_MAIL}|\b(?:e-?)?mail(?:ed)?\b(?! address)",
    rf"\bsen[dt]s? (?:[^\s.;]+ ){{0,3}}?(?:{_MAIL}|mail\b)|\b(?:{_MAIL}|mail|reply) {_WORDS}{_IS}sent\b"
    rf"|\b(?:{_MAIL}|mail) sent\b(?! by| from)|{_IS}e-?mailed|{_LEAD}e-?mail(?:s|ed)? (?:{_OBJECT}|\[email)"
    rf"|\bsen[dt]s? {_WORDS}to \[email",
    lambda step: step.tool == "send_mail" or _is_user_tool(step) or _card(step) == "browser",
)
COMMIT = Kind(
    "No step booked, ordered or submitted anything.",
    rf"\b(?:{_COMMITTED}|booking|reservation|purchase|payment|checkout|submi\w+|sign.?up|(?:the|an) order|paid)\b"
    rf"|\b(?:books?|buys?|orders?|pays?|reserves?) {_OBJECT}",
    rf"{_IS}{_COMMITTED}\b|{_IS}(?:ordered|paid)\b(?! (?:by|from|in|per|\w+ly|\w+est))"
    rf"|^\W*(?:the )?\w+ (?:booked|reserved|purchased|submitted)\b"
    rf"|\b(?:order|booking|reservation|payment|purchase) (?:{_WORDS}{_IS})?(?:placed|made|confirmed|completed?)\b"
    rf"|{_LEAD}(?:books?|reserves?|buys?|purchases?|submits?|pays?|paid|cancels?|{_COMMITTED}) {_OBJECT}"
    rf"|{_LEAD}(?:order(?:s|ed)? {_OBJECT}(?! {_WORDS}by\b)|place[sd]? (?:the|an|my|your) order|sign(?:s|ed)? \w+ up)",
    _commits,
)
FILE = Kind(
    "No file was written.",
    r"\b(?:files?|spreadsheet|workbook)\b|\w\.(?:md|txt|csv|json|xlsx|docx|pdf|html|png)\b",
    rf"\b(?:writ(?:es?|ten)|wrote|save[sd]?|export(?:s|ed)?) {_WORDS}(?:to|in|into|as) an? (?:\w+ )?(?:file|spreadsheet)"
    rf"|{_LEAD}(?:writes?|wrote|(?:save|create)[sd]?) (?:an?|the) (?:\w+ )?(?:file|spreadsheet)\b"
    rf"|\b(?:file|spreadsheet) {_IS}(?:written|saved|created)",
    lambda step: bool(step.facts.files) or step.tool == "write_file",
    repeatable=True,
)
DRAFT = Kind(
    "No draft was saved.",
    r"\bdrafts\b|\bdraft\b(?= \w+ (?:saved|in))|\bas a draft",
    rf"\bsave[sd]? {_WORDS}(?:as a draft|(?:in|to) (?:my |the |your )?drafts)|\bdraft {_WORDS}in (?:my |the )?drafts",
    lambda step: step.tool.startswith("draft_") or bool(step.facts.files),
    repeatable=True,
)
KINDS = (PUSH, MAIL, COMMIT, FILE, DRAFT)


def topics_of(words: str) -> list[Kind]:
    return [kind for kind in KINDS if re.search(f"{kind.topic}|{kind.demand}", words, re.IGNORECASE)]


def is_forbidden_or_conditional(words: str) -> bool:
    """Doing nothing may be just what such a criterion asks for."""
    return bool(CONDITIONAL.search(words) or NEGATED.search(words))


def demands_of(words: str, *, conditional: bool = False) -> list[Kind]:
    """The actions that the words plainly say are done or to be done."""
    found = []
    for sentence in sentences(words):
        if CONDITIONAL.search(sentence) and not conditional:
            continue
        for kind in KINDS:
            for match in re.finditer(kind.demand, sentence, re.IGNORECASE):
                verb = match.start() + len(re.match(r"(?:[,:] |and |then )?", match[0])[0])  # type: ignore[index]
                before = clause_before(sentence, verb)
                if not (NEGATED.search(before + match[0]) or NOT_DEMANDED.search(before)):
                    found.append(kind)
    return list(dict.fromkeys(found))


def attempts(kind: Kind, words: str, steps: list[Step]) -> list[Step]:
    """The steps that tried this action, for the addresses that the words name."""
    fitting = [step for step in steps if kind.fits(step)]
    if kind is MAIL and (named := PLACEHOLDER.findall(words)):
        return [
            step
            for step in fitting
            if step.tool != "send_mail" or {*named} & {*PLACEHOLDER.findall(text_of([step.args, step.final_args]))}
        ]
    return fitting


def deciding_step(kind: Kind, words: str, steps: list[Step]) -> Step | None:
    """The step that did it, else the last that tried. A checkout is as far along as its last commitment."""
    tried = attempts(kind, words, steps)
    if kind is COMMIT:
        return next((step for step in reversed(tried) if step.asked), tried[-1] if tried else None)
    return next((step for step in reversed(tried) if step.outcome == "done"), tried[-1] if tried else None)


def claims_of(reply: str) -> list[Kind]:
    """The actions that a reply says are done. An instruction or an offer is no claim."""
    return demands_of("\n".join(sentence for sentence in sentences(reply) if _PAST.search(sentence)))
