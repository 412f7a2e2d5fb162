"""The model that reads the evidence, and whether its ruling covers the criteria."""

import re
from collections.abc import Callable
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from openai import ContentFilterFinishReasonError, LengthFinishReasonError
from pydantic import BaseModel, ValidationError

from sidekick_core.conversation.events import Point
from sidekick_core.errors import SidekickError
from sidekick_core.models.replies import final_text

_FILLER = frozenset(
    re.findall(r"\w+", "the and are for with has have that this was each all must should answer reply from its not")
)


class Ruling(BaseModel):
    criteria: list[Point]
    user_input_needed: bool
    feedback: str


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


# Written out, since a generated schema spends bytes on titles. A model fills the keys in order: reasons come first.
_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}
_POINT = _object(
    criterion=_TEXT,
    kind={"type": "string", "enum": ["answer", "action"]},
    evidence={"type": "array", "items": _object(source=_TEXT, quote=_TEXT)},
    reason=_TEXT,
    met=_FLAG,
)
_SCHEMA = _object(criteria={"type": "array", "items": _POINT}, user_input_needed=_FLAG, feedback=_TEXT)
_FORMAT = {"type": "json_schema", "json_schema": {"name": "verdict", "strict": True, "schema": _SCHEMA}}


async def ask_judge(model: BaseChatModel, messages: list[BaseMessage], record: Callable[[AIMessage], None]) -> Ruling:
    try:
        reply = await model.ainvoke(messages, response_format=_FORMAT)
        record(reply)
        text = final_text(reply)
        # A server that does not enforce the schema lets the model wrap its JSON in a code block.
        return Ruling.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except (ValidationError, LengthFinishReasonError, ContentFilterFinishReasonError) as error:
        raise SidekickError("The evaluator refused, was cut off or did not reply in the form asked for.") from error


def criteria_lines(criteria: str) -> list[str]:
    lines = (re.sub(r"^\s*(?:[-*•+]|\d+[.)])\s+(?:\[[ x]?\]\s*)?", "", line).strip() for line in criteria.splitlines())
    return [line for line in lines if re.search(r"\w", line)]


def skipped_lines(lines: list[str], points: list[Point], *, allow_paraphrase: bool) -> list[str]:
    """Lines whose own words no point shares. A point that fits no line may be a paraphrase of one of them."""
    demands = [line for line in lines if not line.endswith(":") and not line.startswith("#")] or lines
    if not points or len(demands) == 1:
        return [] if points else demands
    of_lines = [_stems(line) for line in demands]
    of_points = [_stems(point.criterion) for point in points]
    said = _stems(" ".join(f"{point.criterion} {point.reason}" for point in points))
    skipped, covered = [], set()
    for line, stems in zip(demands, of_lines, strict=True):
        own = stems.difference(*(other for other in of_lines if other != stems)) or stems
        if own and 3 * len(own & said) < min(len(own), 6):
            skipped.append(line)
        else:
            covered |= own
    spare = sum(not stems & covered for stems in of_points)
    return [] if allow_paraphrase and spare >= len(skipped) and len(points) >= len(demands) else skipped


def _stems(text: str) -> set[str]:
    words = re.findall(r"[\u3040-\u9fff]|\d+|[^\W\d_]{3,}", text.casefold())
    return {word.removesuffix("s")[:4] for word in words if word not in _FILLER}
