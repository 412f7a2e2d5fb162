"""The points to be met and the effect that each needs, from a model that sees the user's words and never the run."""

from collections.abc import Sequence

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, SystemMessage
from pydantic import BaseModel

from sidekick_core.conversation.checklists import basis_of
from sidekick_core.conversation.verdicts import Check, Checklist
from sidekick_core.conversation.view import DEFAULT_CRITERIA, View
from sidekick_core.memory.forgetting import Forgotten
from sidekick_core.models.structured import ask_for
from sidekick_core.prompts import prompt
from sidekick_core.verdict.files import Mask
from sidekick_core.verdict.judge import EFFECT, FLAG, TEXT, Record, list_of, shape
from sidekick_core.verdict.wording import cover, criteria_lines

_MOST_OF_A_MESSAGE, _MOST_OF_AN_EARLIER_ONE, _MOST_OF_THE_TOOLS = 4000, 400, 3000
_POINT = list_of(criterion=TEXT, effect=EFFECT, tool=TEXT, count={"type": "integer"}, conditional=FLAG, minor=FLAG)


class Points(BaseModel):
    points: list[Check]


async def draw_checklist(
    view: View, tools: Sequence[str] | None, model: BaseChatModel, mask: Mask, record: Record
) -> Checklist:
    """`tools` names those of the user's own that change something, where that is known."""
    basis, task = basis_of(view.task), view.task
    request, *later = (_shortened(words, _MOST_OF_A_MESSAGE) for words in task.user_words)
    earlier = (Forgotten.of(view, mask).from_writing(each.started.request) for each in view.tasks[-3:-1])
    parts = [f"Earlier, and over: {_shortened(words, _MOST_OF_AN_EARLIER_ONE)}" for words in earlier]
    if tools:
        parts.append(f"The user's tools: {', '.join(tools)[:_MOST_OF_THE_TOOLS]}")
    if is_standing(view):
        parts.append(prompt("standing_checklist"))
    parts += [f"Request: {request}", *(f"The user then said: {words}" for words in later)]
    parts += [f"Criteria:\n{task.criteria}"] * bool(task.criteria)
    messages = [SystemMessage(prompt("checklist")), HumanMessage("\n\n".join(parts))]
    drawn = await ask_for(Points, shape(points=_POINT), model, messages, record)
    points = [point for point in drawn.points if point.criterion.strip()]
    for point in points:
        point.criterion = " ".join(point.criterion.split())
        if point.effect == "tool" and tools is not None and not any(is_named(each, point.tool) for each in tools):
            point.effect = None  # there is no such tool
    return Checklist(basis=basis, points=points)


def is_standing(view: View) -> bool:
    return prompt("standing_errand") in view.task.started.background


def is_named(tool: str, name: str) -> bool:
    """A server's name may be left off, and no name at all fits every tool."""
    return not name or f"_{tool}".casefold().endswith("_" + name.casefold().replace(".", "_"))


def points_of(checklist: Checklist | None, criteria: str) -> list[Check]:
    """A line of the criteria that the checklist leaves out is a point all the same."""
    points = checklist.points if checklist else []
    lines = criteria_lines(criteria)
    lines = [line for line in lines if not line.endswith(":") and not line.startswith("#")] or lines
    covers = cover(lines, [point.criterion for point in points], loosely=True)
    left_out = [Check(criterion=line) for line, found in zip(lines, covers, strict=True) if not found]
    return [*points, *left_out] or [Check(criterion=DEFAULT_CRITERIA)]


def _shortened(text: str, most: int) -> str:
    """An order stands before or after what is pasted in."""
    return text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 2 :]}"
