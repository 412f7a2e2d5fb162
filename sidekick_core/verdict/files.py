"""The files that a verdict rests on, read from disk as they are now."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

from sidekick_core.conversation.happenings import happenings
from sidekick_core.conversation.view import View
from sidekick_core.documents.reading import to_text
from sidekick_core.errors import SidekickError
from sidekick_core.workspace.sandbox import Sandbox

Mask = Callable[[str], str]
# Of a longer file, the beginning is checked.
MOST_CHARACTERS = 200_000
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
    changed = set(written)
    files = [_read(path, sandbox, mask, path in changed) for path in dict.fromkeys([*named, *written])]
    # A page can get a private file's name into the reply, which must not be enough to send it to a model.
    asked_about = names_in("\n".join([criteria, *view.task.user_words]))

    def is_in_play(file: File) -> bool:
        return file.written or file.path in touched or any(is_called(file.path, name) for name in asked_about)

    return [file if is_in_play(file) else replace(file, exact="", is_withheld=True) for file in files]


def _read(path: str, sandbox: Sandbox, mask: Mask, written: bool) -> File:
    try:
        data = sandbox.read(path)
    except SidekickError:
        return File(mask(path), None, None, written)
    try:
        texts = [to_text(data, path, exact=exact) if data.strip() else "" for exact in (False, True)]
        text, exact = (mask(each[:MOST_CHARACTERS]) for each in texts)
    except SidekickError:
        return File(mask(path), len(data), None, written)
    return File(
        mask(path), len(data), text, written, exact, lines=sum(bool(line.strip()) for line in texts[1].splitlines())
    )
