"""The files that a verdict rests on, read from disk as they are now."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sidekick_core.conversation.view import View
from sidekick_core.documents.reading import to_text
from sidekick_core.errors import SidekickError
from sidekick_core.verdict.layout import sentences, without_programs
from sidekick_core.verdict.phrases import NEGATED, NOT_DEMANDED, clause_before
from sidekick_core.workspace.sandbox import Sandbox

# Of a longer file, the beginning is checked.
MOST_CHARACTERS = 200_000
_ENDING = r"\.(?:md|txt|csv|tsv|json|xlsx?|docx?|pptx?|pdf|html?|png|jpe?g|svg|ics|ya?ml|xml|py|sh|sql|eml|zip|rtf|tex)"
_NAME = re.compile(
    rf"(?<=[`\"“])[^\s`\"“”*][^`\"“”*\n]{{0,80}}{_ENDING}(?=[`\"”])|(?<![\w./\\*:-])[\w./\\-]{{0,200}}\w{_ENDING}(?![\w/]|\.\w)",
    re.IGNORECASE,
)
_NO_PART_OF_A_NAME = re.compile(r"(?:https?://|www\.)\S+|sandbox:|\\(?=_)|\*(?!\.| )|(?<=\w)\*")
_WROTE = r"(?:wrote|written|saved|created|updated|exported|generated|stored|added|appended|put|made|produced|recorded)"
_CLAIM = re.compile(
    rf"(?:^\W*(?:done\W+)?|\b(?:I|I['’]ve|have|been|was|were|and|now|also|just|then|results?|files?) ){_WROTE}\b",
    re.IGNORECASE,
)
_CLAIM_AFTER = re.compile(
    rf"\W{{0,4}}(?:(?:has been |was |is now )?{_WROTE}\b|is ready|now (?:has|holds|contains|lists))"
)
_ASKS_FOR_A_FILE = re.compile(
    rf"\b(?:save|export)\b|\b(?:writ\w+|saved|create|put|make)\b.{{0,80}}?(?:\b(?:file|spreadsheet)\b|{_ENDING})", re.I
)
_SAYS_WHERE = re.compile(rf"\b(?:{_WROTE}|(?:is|are)(?: now| all)? in|see|find [\w ]{{1,30}} in)\b|[:→✅✓]", re.I)
_ADVICE = re.compile(
    r"\b(?:can|could|would|will|should|shall|if|once|want|['’]ll|you(?:['’]ve| have)?(?= \w+ed))\b", re.I
)
_INPUT = re.compile(r"\b(?:from|of|on|using|than|read|reads|renamed|moved)\s+(?:(?:the|your|file)\s+)*\W{0,3}$", re.I)
_REMOVED = re.compile(
    r"\b(?:delet|remov|renam|mov)(?:e[sd]?|ing)\b|\bgone\b"
    rf"|(?:\bnot|n['’]t|no longer|never) (?:be |been )?(?:exists?|there|present|needed|required|used|{_WROTE})\b",
    re.IGNORECASE,
)
_FORMATS = {
    "word|docx": (".docx",),
    "excel|xlsx|workbook": (".xlsx",),
    "spreadsheet": (".xlsx", ".csv", ".tsv"),
    "csv": (".csv",),
    "pdf": (".pdf",),
    "png": (".png",),
}


@dataclass(frozen=True)
class File:
    path: str
    size: int | None  # None when there is no such file
    text: str | None = None  # None when it cannot be read as text
    written: bool = False  # by this task
    required: bool = False  # the criteria ask for it, or the reply says that it was written

    @property
    def has_content(self) -> bool:
        return bool(self.size and (self.text is None or self.text.strip()))


def names_in(text: str) -> list[str]:
    return [match[0] for _, match in _mentions(text)]


def endings_named_in(text: str) -> tuple[str, ...]:
    """Those that "saved as a Word document" allows. With no format named, the empty ending, which every file has."""
    named = (ends for name, ends in _FORMATS.items() if re.search(rf"\b(?:as|in|into|to) an? (?:{name})\b", text, re.I))
    return sum(named, ()) or ("",)


def gather_files(view: View, criteria: str, reply: str, sandbox: Sandbox, mask: Callable[[str], str]) -> list[File]:
    """Those that the task wrote, the criteria name or the reply lays claim to."""
    written = [path for step in view.task.steps for path in step.facts.files]
    wanted = dict.fromkeys(written, False)
    on_disk = [entry.path for entry in sandbox.entries()] if names_in(f"{criteria}\n{reply}") else []
    wants_a_file = bool(_ASKS_FOR_A_FILE.search("\n".join([*view.task.user_words, criteria])))
    # A namesake in some folder does not bear out a reply's claim, unless the conversation had to do with it.
    facts = [step.facts for step in view.steps.values()]
    touched = {path for each in facts for path in [*each.files, *(source.location for source in each.sources)]}
    mentions = [(*each, False) for each in _asked_for(criteria)] + [(*e, True) for e in _claimed(reply, wants_a_file)]
    for sentence, match, required, is_claim in mentions:
        known = [path for path in on_disk if not is_claim or "/" in match[0] or "/" not in path or path in touched]
        path = _locate(match[0], sentence[: match.end()], written + known)
        if path or (required and not _was_met_elsewhere(match[0], view)):
            wanted[path or match[0]] = required or wanted.get(path or match[0], False)
    return [_read(path, sandbox, mask, path in written, required) for path, required in wanted.items()]


def _mentions(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    for sentence in sentences(_NO_PART_OF_A_NAME.sub("", without_programs(text))):
        yield from ((sentence, match) for match in _NAME.finditer(sentence))


def _asked_for(criteria: str) -> Iterator[tuple[str, re.Match[str], bool]]:
    for sentence, match in _mentions(criteria):
        before, after = clause_before(sentence, match.start()), sentence[match.end() :][:32]
        is_new_name = re.search(r"\b(?:to|as|into)\W+$", before) and not NEGATED.search(before)
        is_removed = not is_new_name and (_REMOVED.search(before) or _REMOVED.search(re.split(",| and ", after)[0]))
        yield sentence, match, not (is_removed or NEGATED.search(before) or NOT_DEMANDED.search(before))


def _claimed(reply: str, wants_a_file: bool) -> Iterator[tuple[str, re.Match[str], bool]]:
    """Words such as "it is in notes.md" are a claim only where a file was asked for."""
    # A list of files often follows the sentence that claims them.
    joined = re.sub(r":\s*\n(?:[ \t]*[-*] .*\n?)+", lambda items: " ".join(items[0].split()) + "\n", reply)
    for sentence, match in _mentions(joined):
        before = sentence[max(0, match.start() - 300) : match.start()].split(" but ")[-1]
        verb = _CLAIM.search(before) or (_SAYS_WHERE.search(before) if wants_a_file else None)
        leading_up = clause_before(before, verb.end() - 1) if verb else before
        after = re.split(",| and ", sentence[match.end() :][:40])[0]
        is_denied = NEGATED.search(f"{leading_up} {after}") or _ADVICE.search(leading_up) or _INPUT.search(before)
        if (verb or _CLAIM_AFTER.match(after)) and not is_denied:
            yield sentence, match, True


def _locate(name: str, sentence: str, paths: list[str]) -> str | None:
    """People and models leave out the folder, change the case and do not quote a name that has spaces."""
    wanted = re.sub(r"^(?:.*/)?sandbox/|^\.?/", "", name.replace("\\", "/").casefold())
    tests: list[Callable[[str], bool]] = [
        lambda path: path == wanted,
        lambda path: path.endswith(f"/{wanted}"),
        lambda path: path.endswith(f" {wanted}") and sentence.casefold().endswith(path.rpartition("/")[2]),
    ]
    return next((path for test in tests for path in paths if test(path.casefold())), None)


def _was_met_elsewhere(name: str, view: View) -> bool:
    """A document on the web or in a mail is not expected in the sandbox."""
    steps = [step for step in view.steps.values() if step.outcome == "done" and step.reads and not step.facts.files]
    in_address = re.compile(rf"://\S{{1,500}}/{re.escape(name)}")
    return any(
        in_address.search(f"{step.args} {step.result}") or ("mail" in step.tool and name in step.result)
        for step in steps
    )


def _read(path: str, sandbox: Sandbox, mask: Callable[[str], str], written: bool, required: bool) -> File:
    try:
        data = sandbox.read(path)
    except SidekickError:
        return File(mask(path), None, None, written, required)
    try:
        text = mask(to_text(data, path)[:MOST_CHARACTERS]) if data.strip() else ""
    except SidekickError:
        text = None
    return File(mask(path), len(data), text, written, required)
