"""The task's record as exhibits for the judge: what was asked, read, done and delivered, each fenced as data."""

import hashlib
import re
import sys
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from math import inf
from typing import Literal

from sidekick_core.conversation.events import Args
from sidekick_core.conversation.happenings import effects_of
from sidekick_core.conversation.view import Step, Task, View
from sidekick_core.documents.passages import Passage, passages_of, ranking, word_count
from sidekick_core.errors import SidekickError
from sidekick_core.memory.forgetting import Forgotten
from sidekick_core.sourcing.provenance import computes, text_of, unused_addresses
from sidekick_core.text import shorten
from sidekick_core.tools.files.reading import read_file
from sidekick_core.verdict.files import File, Mask
from sidekick_core.verdict.jobs import ledger, sampled_items, spread, steps_to_show
from sidekick_core.verdict.wording import criteria_lines
from sidekick_core.workspace.sandbox import Sandbox

_MOST_OF_A_FILE, _MOST_OF_CONTEXT, _MOST_OF_ARGUMENTS, _EARLIER_TASKS = 8_000, 1_200, 300, 3
_SAMPLED_LINES, _SAMPLED_FILES, _MOST_OF_A_CALL_BY_CODE = 12, 12, 1_000


@dataclass(frozen=True, eq=False)
class Exhibit:
    source: str  # as the judge names it
    origin: str  # as the user reads it
    note: str  # facts from code, outside the fence
    text: str
    arguments: str = ""
    # The judge sees every line of what is "delivered", the arguments of an "action", and some lines of what is
    # "sampled" because code made it. The work may rest on a "source", and on an action's result.
    role: Literal["context", "source", "action", "delivered", "sampled"] = "context"
    number: float = 0  # its place among the steps: a line can rest only on what came before it
    typed: str = ""  # the values in an action's arguments
    items: Sequence[str] = ()  # those of a job whose lines are the sample
    least: int = 0  # characters that are shown even if nothing matches them
    most: int = 12_000  # characters that are shown where there is room to spare
    pictures: Sequence[Args] = ()
    shown: str = ""

    @cached_property
    def passages(self) -> list[Passage]:
        return passages_of(self.text)

    @property
    def is_work(self) -> bool:
        return self.role in ("action", "delivered", "sampled")

    @cached_property
    def to_check(self) -> Sequence[int]:
        """The passages that the judge compares with their sources."""
        if self.role != "sampled":
            return range(len(self.passages) if self.role == "delivered" else 0)
        of_items = {at for item in self.items for at in ranking(self.passages, item)[:1]}
        return sorted(of_items) or spread(range(len(self.passages)), _SAMPLED_LINES)


@dataclass(frozen=True)
class Records:
    """What the verdict needs beside the view. Each default is for a run that has no such thing."""

    sandbox: Sandbox
    mask: Mask = str
    legend: Callable[[str, str], str] = lambda text, request: ""  # whose the addresses in a text are
    whole_result: Callable[[Step], str] = lambda step: step.result
    reread: Callable[[Step], Awaitable[str]] | None = None  # what a step's source shows now, or nothing
    pictures: Mapping[str, list[Args]] = field(default_factory=dict)  # by step: those that the worker still holds


def exhibits_of(
    view: View, criteria: str, files: list[File], page: str, unasked: Collection[int], records: Records
) -> list[Exhibit]:
    """`page` is what the browser shows now, and `unasked` the steps with an effect that no point asks for."""
    task, reply = view.task, view.turn.reply.text if view.turn.reply else ""
    reworded = [line for line in criteria_lines(task.criteria) if line not in criteria]
    note = f"made {datetime.fromtimestamp(task.started.at):%A %Y-%m-%d}"
    if unopened := unused_addresses(view):
        note += f"; {len(unopened)} of its addresses never opened"
    of_files = _files(files, task, records.sandbox)
    whole = {each.source.removeprefix("file:") for each in of_files if each.role == "delivered"}
    now = Exhibit(
        "page", "The page afterwards", "as it is now", _lean(page), number=inf, least=4_000, most=_MOST_OF_A_FILE
    )
    return [
        *_context(view, Forgotten.of(view, records.mask).strike),
        Exhibit("request", "Your request", note, "\n".join([*task.user_words, *reworded]), role="source"),
        *_steps(task, whole, any(each.role == "sampled" for each in of_files), unasked, records),
        *(
            Exhibit(f"job:{number}", job.title, job.progress, ledger(job), least=sys.maxsize)
            for number, job in enumerate(task.jobs, 1)
        ),
        *([now] if page else []),
        *of_files,
        Exhibit("reply", "The answer", f"{word_count(reply)} words", reply, role="delivered", number=inf),
    ]


def fenced(exhibits: list[Exhibit]) -> str:
    # The tag depends on all that it encloses, so no page can hold its closing tag.
    tag = "data-" + hashlib.sha256("".join(each.shown for each in exhibits).encode(errors="replace")).hexdigest()[:8]
    blocks = [f"The evidence is in {tag} tags."]
    for each in exhibits:
        notes = "; ".join(filter(None, [each.note, "" if each.text in each.shown else "excerpts"]))
        source = each.source.replace("\n", " ").replace(">", "")
        blocks.append(f"<{tag} {source}{f' ({notes})' if notes else ''}>\n{each.shown}\n</{tag}>")
    return "\n".join(blocks)


def _lean(page: str) -> str:
    """Without the handles that only the worker needs."""
    return re.sub(r"[ |]\[(?:ref=\w+|e\d+)\]", "", page)


def _context(view: View, strike: Mask) -> Iterator[Exhibit]:
    """What a follow-up or an answer refers to."""
    if background := strike(view.task.started.background):
        origin = "What Sidekick knows about you"
        yield Exhibit("background", origin, "", background, role="source", least=2_000, most=_MOST_OF_A_FILE)
    earlier = [turn for task in view.tasks for turn in task.turns][:-1][-_EARLIER_TASKS:]
    for number, turn in enumerate(earlier, 1):
        asked = strike(getattr(turn.opening, "request", None) or getattr(turn.opening, "text", ""))
        answer = f"Assistant: {strike(turn.reply.text) if turn.reply else '(no answer)'}"
        origin = "Earlier in this conversation"
        yield Exhibit(f"earlier:{number}", origin, "", answer, f"User: {asked}\n", "source", most=_MOST_OF_CONTEXT)


def _steps(task: Task, whole: set[str], by_code: bool, unasked: Collection[int], records: Records) -> Iterator[Exhibit]:
    """`whole` are the files that are shown in full, whose content need not be shown again as arguments.

    Where a file is judged `by_code`, all code is shown, since its values may have been typed into earlier code.
    """
    steps, calls = steps_to_show(task, unasked), Counter(step.parent for step in task.steps)
    first_with = {step.result: step.number for step in reversed(steps)}
    moved = {each.content: each.target for step in task.steps for each in step.effects if each.action == "move"}
    written, pictured = set[str](), set[object]()
    for step in steps:
        same = first_with[step.result]
        is_repeat = same != step.number and len(step.result) > _MOST_OF_ARGUMENTS and not step.is_cut
        result = f"(the same result as step:{same})" if is_repeat else _lean(records.whole_result(step))
        is_shown_as_file = bool(step.facts.files) and whole.issuperset(step.facts.files)
        is_action = bool(effects_of(step) or calls[step.id] or (step.acts and (by_code or not computes(step))))
        places = [source.location for source in step.facts.sources]
        reads_back = bool(places) and written.issuperset(places)
        written.update(step.facts.files if step.acts else ())

        where = f" ({places[0]})" if places and places[0] not in step.wording else ""
        notes = _notes(step, calls[step.id], step.number in unasked)
        pictures: list[Args] = []
        path, page = moved.get(places[0], places[0]) if places else "", step.args.get("page", 0)
        if step.facts.saw_image and (path, page) not in pictured:
            if pictures := _pictures(records.sandbox, path, page):
                pictured.add((path, page))
            pictures = pictures or records.pictures.get(step.id, [])  # a screenshot, or a tool's own picture
            notes.append("gave a picture" if pictures else "gave a picture that was not kept")
        yield Exhibit(
            f"step:{step.number}",
            f"Step {step.number}: {step.wording}{where}",
            ", ".join(notes),
            result,
            _arguments(step, is_shown_as_file),
            role="action" if is_action and not is_shown_as_file else "context" if reads_back else "source",
            number=step.number,
            typed=text_of({name: value for name, value in step.final_args.items() if name not in ("target", "code")}),
            most=_MOST_OF_A_CALL_BY_CODE if step.parent else Exhibit.most,
            pictures=pictures,
        )


def _notes(step: Step, calls: int, is_unasked: bool) -> list[str]:
    notes = [f"{step.tool}: {step.outcome or 'unknown'}", *{f"effect {each.kind}": None for each in effects_of(step)}]
    applying = {
        "as the user edited it": step.decided and step.decided.decision == "edit",
        "called by code": step.parent,
        f"item {step.item}": step.item,
        f"made {calls} calls": calls,
        "UNASKED": is_unasked,
    }
    return notes + [note for note, applies in applying.items() if applies]


def _arguments(step: Step, is_shown_as_file: bool) -> str:
    given = "\n".join(f"{name}: {text_of(value)}" for name, value in step.final_args.items())
    lines = [shorten(given, _MOST_OF_ARGUMENTS) if is_shown_as_file and not computes(step) else given]
    if "target" in step.args:
        lines.append(step.wording)  # which names the control
    lines += [f"went to: {each.target}" for each in effects_of(step) if each.kind == "mail" and each.target]
    if step.decided and step.decided.message:
        lines.append(f"the user said: {step.decided.message}")
    return "\n".join([*filter(None, lines), "→ "])


def _files(files: list[File], task: Task, sandbox: Sandbox) -> list[Exhibit]:
    """A file is delivered whole if the worker wrote it out. Else its code or its edit is, and the file is sampled."""
    typed, last_written, code = Counter[str](), dict[str, float](), 0
    callers = {step.parent for step in task.steps}
    for step in task.steps:
        length = 0 if step.parent else len(text_of(step.final_args))
        code += length if computes(step) else 0  # the values may have been typed into earlier code
        for path in step.facts.files if step.acts else ():
            if step.id not in callers:
                typed[path] += (code if computes(step) else length) // len(step.facts.files)
            last_written[path] = inf if step.id in callers else step.number  # its calls come after it
    whole = {file.path for file in files if file.written and 0 < len(file.exact) <= 2 * typed[file.path]}
    whole -= {file.path for file in files if file.is_cut}
    sample = spread([file.path for file in files if file.written and file.path not in whole], _SAMPLED_FILES)
    items = [text_of([it.label, [s.result for s in it.steps if s.facts.extracted]]) for it in sampled_items(task)]
    changes = {(each.action, each.target) for step in task.steps for each in effects_of(step) if each.kind == "file"}
    exhibits = []
    for file in (file for file in files if not file.written or file.path in whole or file.path in sample):
        done = "written" if ("write", file.path) in changes else "moved, with its content unchanged,"
        note = f"{file.note}, {done if file.written else 'not changed'} in this task"
        if file.size is None:
            note = "not among the user's files"
        elif file.is_withheld:
            note = "among the user's files, but neither read nor changed"
        exhibits.append(
            Exhibit(
                f"file:{file.path}",
                f"The file {file.path}",
                note,
                file.exact,
                role="delivered" if file.path in whole else "sampled" if file.path in last_written else "source",
                number=last_written.get(file.path, 0),
                items=items,
                most=_MOST_OF_A_FILE,
                pictures=_pictures(sandbox, file.path) if file.text is None and file.path in last_written else (),
            )
        )
    return exhibits


def _pictures(sandbox: Sandbox, path: str, page: int = 0) -> list[Args]:
    """The journal keeps no pictures, so those of a file are read again."""
    with suppress(SidekickError):
        return read_file(sandbox, path, page=page)[0][1:]
    return []
