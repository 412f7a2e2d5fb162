"""The files that a verdict rests on, read from disk as they are now."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

from sidekick_core.conversation.happenings import happenings
from sidekick_core.conversation.view import View
from sidekick_core.documents.passages import parts_of, word_count
from sidekick_core.documents.reading import to_text
from sidekick_core.errors import SidekickError
from sidekick_core.sourcing.provenance import text_of
from sidekick_core.verdict.jobs import spread
from sidekick_core.workspace.sandbox import Sandbox

Mask = Callable[[str], str]
# Of a file that is longer than this, and than all that the worker typed, blocks from end to end are kept.
_MOST_CHARACTERS, _BLOCK = 200_000, 2_000
_FIGURE_OR_LINK = re.compile(r"https?://[\w./?=&%-]+|\d[\d,.]*\d")
_ENDING = r"\.(?:md|txt|csv|tsv|json|xlsx?|docx?|pptx?|pdf|html?|png|jpe?g|svg|ics|ya?ml|xml|py|sh|sql|eml|zip|rtf|tex)"
_NAME = re.compile(rf"(?<![\w./-])[\w./-]{{0,200}}\w{_ENDING}(?![a-z\d_/]|\.[a-z\d])", re.IGNORECASE)
_NO_PART_OF_A_NAME = re.compile(r"(?:https?://|www\.)[!-~]+|\\(?=_)")


@dataclass(frozen=True)
class File:
    path: str
    size: int | None  # None when there is no such file
    text: str | None = None  # None when it cannot be read as text
    written: bool = False  # by this task
    exact: str = ""  # with its real white space, markup and formulas
    is_withheld: bool = False  # the reply only mentions it
    lines: int = 0  # that are not blank, in all of it
    note: str = ""  # for the judge: its whole length, or why it has no text
    is_cut: bool = False

    @property
    def has_content(self) -> bool:
        return bool(self.size and (self.text is None or self.text.strip()))


def names_in(text: str) -> list[str]:
    return list(dict.fromkeys(_NAME.findall(_NO_PART_OF_A_NAME.sub("", text))))


def is_called(path: str, name: str) -> bool:
    """People leave out the folder, change the case, and run a name together with the words before it."""
    shorter, longer = sorted((path.casefold(), name.casefold()), key=len)
    joint = longer.removesuffix(shorter)[-1:]
    return bool(shorter) and longer.endswith(shorter) and (joint in " /" or not joint.isascii())


def gather_files(view: View, criteria: str, reply: str, sandbox: Sandbox, mask: Mask) -> list[File]:
    """Those that the task changed, or that the criteria or the reply name."""
    written = [each.target for each in happenings(view.task.steps) if each.kind == "file" and each.took_effect]
    names = names_in(f"{criteria}\n{unquote(reply)}")
    on_disk = [entry.path for entry in sandbox.entries()] if names else []
    facts = [step.facts for step in view.steps.values()]
    touched = {path for each in facts for path in (*each.files, *(source.location for source in each.sources))}
    in_folders = sorted(path for path in touched if Path(path).is_absolute())  # which the sandbox does not list
    known = [*written, *sorted(on_disk, key=lambda path: path.count("/")), *in_folders]
    exact = touched | {name for name in names if Path(name).is_absolute() and sandbox.folder_of(Path(name))}
    named = (name if name in exact else next((it for it in known if is_called(it, name)), name) for name in names)
    changed, typed = set(written), text_of([step.final_args for step in view.task.steps if not step.parent])
    files = [_read(path, sandbox, mask, path in changed, typed) for path in dict.fromkeys([*named, *written])]
    # A page can get a private file's name into the reply, which must not be enough to send it to a model.
    asked_about = names_in("\n".join([criteria, *view.task.user_words]))

    def is_in_play(file: File) -> bool:
        return file.written or file.path in touched or any(is_called(file.path, name) for name in asked_about)

    return [file if is_in_play(file) else replace(file, exact="", is_withheld=True) for file in files]


def _read(path: str, sandbox: Sandbox, mask: Mask, written: bool, typed: str) -> File:
    try:
        data = sandbox.read(path)
    except SidekickError:
        return File(mask(path), None, None, written)
    try:
        text, exact = (to_text(data, path, exact=exact) if data.strip() else "" for exact in (False, True))
    except SidekickError as error:
        return File(mask(path), len(data), None, written, note=mask(f"has no text to read: {error}"))
    lines = sum(bool(line.strip()) for line in exact.splitlines())
    note = f"{word_count(text)} words, {lines} lines"
    if is_cut := len(exact) > max(_MOST_CHARACTERS, 2 * len(typed)):
        text, exact, note = _blocks(text, typed), _blocks(exact, typed), f"{note}, too many to search"
    return File(mask(path), len(data), mask(text), written, mask(exact), lines=lines, note=note, is_cut=is_cut)


def _blocks(text: str, typed: str) -> str:
    """With those that hold a figure or a link that the worker typed, since only such a one can be invented."""
    blocks = parts_of(text, _BLOCK)
    kept = set(spread(range(len(blocks)), _MOST_CHARACTERS // _BLOCK))
    for words in set(_FIGURE_OR_LINK.findall(typed)):
        kept.add(next((at for at, block in enumerate(blocks) if words in block), 0))
    return "".join(blocks[at] for at in sorted(kept))
