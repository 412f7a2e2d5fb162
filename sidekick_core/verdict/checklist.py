"""The points to be met and the effect that each needs, from a model that sees the user's words and never the run."""

from collections.abc import Sequence

from langchain_core.messages import HumanMessage, SystemMessage
from pydantic import BaseModel

from sidekick_core.conversation.checklists import basis_of
from sidekick_core.conversation.verdicts import Checklist, Requirement
from sidekick_core.conversation.view import DEFAULT_CRITERIA, View
from sidekick_core.documents.passages import word_count
from sidekick_core.memory.forgetting import Forgotten
from sidekick_core.models.chat import Model
from sidekick_core.models.structured import ask_for
from sidekick_core.prompts import prompt
from sidekick_core.text import shorten
from sidekick_core.verdict.files import Mask, is_called, names_in
from sidekick_core.verdict.judge import EFFECT, FLAG, TEXT, Record, list_of, shape
from sidekick_core.verdict.quotes import is_in
from sidekick_core.verdict.wording import criteria_lines, unsaid
from sidekick_core.workspace.sandbox import Sandbox

_MOST_OF_AN_EARLIER_ONE, _MOST_OF_THE_TOOLS = 400, 3000
_COUNT = {"type": "integer"}
_POINT = list_of(criterion=TEXT, effect=EFFECT, tool=TEXT, target=TEXT, count=_COUNT, conditional=FLAG, minor=FLAG)


class Points(BaseModel):
    points: list[Requirement]


class Line(Requirement):
    condition: str = ""


class Lines(BaseModel):
    points: list[Line]


async def draw_checklist(
    view: View, tools: Sequence[str] | None, model: Model, mask: Mask, record: Record
) -> Checklist:
    """`tools` names those of the user's own that change something, where that is known."""
    basis, task = basis_of(view.task), view.task
    if model.about.is_small:
        return Checklist(basis=basis, points=await _classify_lines(view, model, record))
    request, *later = (_both_ends(words, model.about.context_tokens) for words in task.user_words)
    earlier = (Forgotten.of(view, mask).strike(each.started.request) for each in view.tasks[-3:-1])
    parts = [f"Earlier, and over: {_both_ends(words, _MOST_OF_AN_EARLIER_ONE)}" for words in earlier]
    if tools:
        parts.append(f"The user's tools: {', '.join(tools)[:_MOST_OF_THE_TOOLS]}")
    if task.started.standing:
        parts.append(prompt("standing_checklist"))
    parts += [f"Request: {request}", *(f"The user then said: {words}" for words in later)]
    if task.criteria:
        parts.append(f"Criteria:\n{task.criteria}")
    messages = [SystemMessage(prompt("checklist")), HumanMessage("\n\n".join(parts))]
    drawn = await ask_for(Points, shape(points=_POINT), model, messages, record)
    points = [point for point in drawn.points if point.criterion.strip()]
    for point in points:
        point.criterion = " ".join(point.criterion.split())
        if point.effect == "tool" and tools is not None and not any(is_named(each, point.tool) for each in tools):
            point.effect = None  # there is no such tool
    return Checklist(basis=basis, points=points)


async def _classify_lines(view: View, model: Model, record: Record) -> list[Requirement]:
    """A small model cannot word a checklist, so it only picks an effect for each of the user's own lines.

    That takes as long as a short errand, so it is asked only after work that changed nothing or left a file missing.
    """
    task = view.task
    lines = _demands(task.criteria) or [" ".join(_both_ends(task.started.request, _MOST_OF_AN_EARLIER_ONE).split())]
    paths = [entry.path for entry in Sandbox.current().everywhere()] if names_in("\n".join(lines)) else []
    missing = [name for name in names_in("\n".join(lines)) if not any(is_called(path, name) for path in paths)]
    if not missing and any(step.acts and step.outcome == "done" for step in task.steps):
        return []
    points = list_of(criterion=TEXT | {"enum": list(dict.fromkeys(lines))}, effect=EFFECT, condition=TEXT)
    schema = shape(points=points | {"maxItems": len(lines)})
    messages = [SystemMessage(prompt("small_checklist")), HumanMessage("\n".join(lines))]
    drawn = await ask_for(Lines, schema, model, messages, record)
    for point in drawn.points:  # it overlooks that a file which is not there yet has to be written
        new = [name for name in names_in(point.criterion) if name in missing]
        point.effect = "file" if point.effect == "none" and new else point.effect
        point.target = " ".join(new) if point.effect == "file" else ""
        # It overlooks actions too, so an attempt that came to nothing may still count against the point.
        point.effect = None if point.effect == "none" else point.effect
        # It sees conditions everywhere, but cannot quote a clause that is not there.
        is_quoted = is_in(point.condition, point.criterion) and not is_in(point.criterion, point.condition)
        is_quoted &= word_count(point.condition) > 1
        point.conditional = is_quoted or len(task.user_words) > 1  # later words may have called it off
    return list(
        {point.criterion: Requirement(**point.model_dump(exclude={"condition"})) for point in drawn.points}.values()
    )


def _demands(criteria: str) -> list[str]:
    lines = criteria_lines(criteria)
    return [line for line in lines if not line.endswith(":") and not line.startswith("#")] or lines


def is_named(tool: str, name: str) -> bool:
    """A server's name may be left off, and no name at all fits every tool."""
    return not name or f"_{tool}".casefold().endswith("_" + name.casefold().replace(".", "_"))


def points_of(checklist: Checklist | None, criteria: str) -> list[Requirement]:
    """A line of the criteria that the checklist leaves out, wholly or in large part, is a point all the same."""
    points = checklist.points if checklist else []
    left_out = [Requirement(criterion=line) for line in unsaid(_demands(criteria), [it.criterion for it in points])]
    return [*points, *left_out] or [Requirement(criterion=DEFAULT_CRITERIA)]


def _both_ends(text: str, most: int) -> str:
    """An order stands before or after what is pasted in."""
    return shorten(text, most, keep_end=most // 2, gap=" … ")
