"""The judge's reading: the task's record, cut to a budget that its parts share fairly, and fenced as data."""

import hashlib
import re
from dataclasses import dataclass, replace
from datetime import datetime

from sidekick_core.conversation.happenings import effects_of
from sidekick_core.conversation.view import Step, View
from sidekick_core.documents.passages import GAP, best_passages, word_count
from sidekick_core.memory.forgetting import Forgotten
from sidekick_core.models.profile import Profile
from sidekick_core.sourcing.provenance import computes, text_of
from sidekick_core.text import shorten
from sidekick_core.verdict.files import File, Mask
from sidekick_core.verdict.wording import criteria_lines

BUDGET, _SLOW_READERS_BUDGET = 24_000, 8_000
_MOST_OF_A_RESULT, _MOST_OF_A_FILE, _MOST_OF_CONTEXT, _MOST_OF_ARGUMENTS = 12_000, 8_000, 1_200, 300
_FENCE_COST, _LEAST_OF_A_STEP, _EARLIER_TASKS, _MOST_OF_QUERY = 45, 200, 3, 1_500


@dataclass(frozen=True)
class Exhibit:
    source: str  # as the judge names it
    origin: str  # as the user reads it
    note: str  # facts from code, outside the fence
    text: str
    most: int
    arguments: str = ""
    shown: str = ""


def budget(judge: Profile) -> int:
    """In characters. A small model keeps over half of its context for the instructions and its own reply."""
    return min(_SLOW_READERS_BUDGET if judge.is_small else BUDGET, judge.context_tokens * 3 // 2)


def exhibits_of(
    view: View, criteria: str, reply: str, files: list[File], page: str, mask: Mask, room: int
) -> list[Exhibit]:
    """`page` is what the browser shows now, and `room` the `budget`."""
    reworded = [line for line in criteria_lines(view.task.criteria) if line not in criteria]
    request = "\n".join([*view.task.user_words, *reworded])
    exhibits = [
        *_context(view, Forgotten.of(view, mask).from_writing),
        Exhibit(
            "request", "Your request", f"made {datetime.fromtimestamp(view.task.started.at):%A %Y-%m-%d}", request, room
        ),
        *_steps(view.task.steps, room),
        *[Exhibit("page", "The page afterwards", "as it is now", _lean(page), _MOST_OF_A_FILE)] * bool(page),
        *map(_file, files[: room // 1000]),
        Exhibit("reply", "The answer", f"{word_count(reply)} words", reply, room),
    ]
    room -= sum(_FENCE_COST + len(exhibit.note) for exhibit in exhibits)
    shares = fair_shares([min(len(each.arguments) + len(each.text), each.most) for each in exhibits], room)
    query = f"{criteria[:_MOST_OF_QUERY]}\n{reply[:_MOST_OF_QUERY]}"
    return [replace(each, shown=_cut(each, query, share)) for each, share in zip(exhibits, shares, strict=True)]


def fair_shares(needs: list[int], room: int) -> list[int]:
    """Equal shares, with what the small do not need going to the large."""
    shares = [0] * len(needs)
    for served, index in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        shares[index] = min(needs[index], max(0, room) // (len(needs) - served))
        room -= shares[index]
    return shares


def fenced(exhibits: list[Exhibit]) -> str:
    # The tag depends on all that it encloses, so no page can hold its closing tag.
    tag = "data-" + hashlib.sha256("".join(each.shown for each in exhibits).encode(errors="replace")).hexdigest()[:8]
    blocks = []
    for each in exhibits:
        notes = "; ".join(filter(None, [each.note, "excerpts" * (each.text not in each.shown)]))
        source = each.source.replace("\n", " ").replace(">", "")
        blocks.append(f"<{tag} {source}{f' ({notes})' * bool(notes)}>\n{each.shown}\n</{tag}>")
    return "\n".join([f"The evidence is in {tag} tags.", *blocks])


def _cut(exhibit: Exhibit, query: str, share: int) -> str:
    arguments = best_passages(exhibit.arguments, query, max(share // 2, share - len(exhibit.text)))
    text, room = exhibit.text, share - len(arguments)
    if len(text) <= room or room < 2 * _LEAST_OF_A_STEP:
        return arguments + best_passages(text, query, room)
    # A confirmation or a total comes last, often in words that the query does not share.
    end = f"\n{GAP}{text[-(room // 6) :]}"
    return arguments + best_passages(text[: -(room // 6)], query, room - len(end)) + end


def _lean(page: str) -> str:
    """Without the handles that only the worker needs."""
    return re.sub(r"[ |]\[ref=\w+\]", "", page)


def _context(view: View, strike: Mask) -> list[Exhibit]:
    """What a follow-up or an answer refers to."""
    exhibits = []
    if background := strike(view.task.started.background):
        exhibits.append(Exhibit("background", "What Sidekick knows about you", "", background, _MOST_OF_A_FILE))
    earlier = [turn for task in view.tasks for turn in task.turns][:-1][-_EARLIER_TASKS:]
    for number, turn in enumerate(earlier, 1):
        asked = strike(getattr(turn.opening, "request", None) or getattr(turn.opening, "text", ""))
        answer = f"Assistant: {strike(turn.reply.text) if turn.reply else '(no answer)'}"
        origin = "Earlier in this conversation"
        exhibits.append(Exhibit(f"earlier:{number}", origin, "", answer, _MOST_OF_CONTEXT, f"User: {asked}\n"))
    return exhibits


def _steps(steps: list[Step], room: int) -> list[Exhibit]:
    """Of too many steps, the actions and the latest stay."""
    by_worth = sorted(steps, key=lambda step: (bool(effects_of(step)), step.number), reverse=True)
    kept = sorted(by_worth[: room // _LEAST_OF_A_STEP], key=lambda step: step.number)
    last_with = {step.result: step.number for step in kept}
    exhibits = []
    for step in kept:
        same = last_with[step.result]
        result = (
            f"(the same result as step:{same})"
            if same != step.number and len(step.result) > _LEAST_OF_A_STEP
            else _lean(step.result)
        )
        arguments = "".join(f"{name}: {text_of(value)}\n" for name, value in step.final_args.items())
        if step.facts.files and not computes(step) and len(arguments) > _MOST_OF_ARGUMENTS:  # the file itself is shown
            arguments = shorten(arguments, _MOST_OF_ARGUMENTS) + "\n"
        arguments += f"{step.wording}\n" * ("target" in step.args)  # which names the control
        effects = effects_of(step)
        arguments += "".join(f"went to: {each.target}\n" for each in effects if each.kind == "mail" and each.target)
        if step.decided and step.decided.message:
            arguments += f"the user said: {step.decided.message}\n"
        where = next((f" ({source.location})" for source in step.facts.sources[:1]), "")
        origin = f"Step {step.number}: {step.wording}{where * (where[2:-1] not in step.wording)}"
        note = f"{step.tool}: {step.outcome or 'unknown'}"
        note += "".join({f", effect {each.kind}": None for each in effects})
        note += ", as the user edited it" * bool(step.decided and step.decided.decision == "edit")
        exhibits.append(Exhibit(f"step:{step.number}", origin, note, result, _MOST_OF_A_RESULT, f"{arguments}→ "))
    if len(kept) < len(steps):
        exhibits.insert(0, Exhibit("steps", "", f"{len(steps) - len(kept)} earlier steps are left out", "", 0))
    return exhibits


def _file(file: File) -> Exhibit:
    if file.size is None:
        note = "not among the user's files"
    elif file.is_withheld:
        note = "among the user's files, but neither read nor changed"
    else:
        note = "not text" if file.text is None else f"{word_count(file.text)} words"
        note += ", written in this task" if file.written else ", not changed in this task"
    return Exhibit(f"file:{file.path}", f"The file {file.path}", note, file.exact, _MOST_OF_A_FILE)
