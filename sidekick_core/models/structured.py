"""A reply in the shape of a JSON schema."""

import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage
from pydantic import BaseModel, ValidationError

from sidekick_core.errors import SidekickError
from sidekick_core.models.replies import ending_of, final_text

Reply = TypeVar("Reply", bound=BaseModel)
_WHY_NOT = {"refused": "refused to answer", "cut_off": "was cut off at its output limit"}


def outline(schema: dict[str, Any]) -> str:
    """A schema in a tenth of its bytes, such as {"met": boolean, "kind": "answer"|"action"}."""
    if "enum" in schema:
        return "|".join(map(json.dumps, schema["enum"]))
    if "anyOf" in schema:
        return "|".join(map(outline, schema["anyOf"]))
    if schema["type"] == "object":
        return "{" + ", ".join(f'"{key}": {outline(value)}' for key, value in schema["properties"].items()) + "}"
    if schema["type"] == "array":
        return f"[{outline(schema['items'])}]"
    return schema["type"] if isinstance(schema["type"], str) else "|".join(schema["type"])


async def ask_for(
    kind: type[Reply],
    schema: dict[str, Any],
    model: BaseChatModel,
    messages: Sequence[BaseMessage],
    record: Callable[[AIMessage], None],
    who: str = "evaluator",
) -> Reply:
    """The first message is the system's. It gains the shape, since Ollama enforces a schema without showing it."""
    told = SystemMessage(f"{messages[0].text}\n\nReply with JSON alone: {outline(schema)}")
    wanted = {"type": "json_schema", "json_schema": {"name": kind.__name__.lower(), "strict": True, "schema": schema}}
    reply = await model.ainvoke([told, *messages[1:]], response_format=wanted)
    record(reply)
    text = final_text(reply).rpartition("</think>")[2] if final_text(reply).startswith("<think>") else final_text(reply)
    try:
        # A server that does not enforce the schema lets the model wrap its JSON in a code block.
        return kind.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except ValidationError as error:
        why = _WHY_NOT.get(ending_of(reply), "did not reply in the form asked for")
        raise SidekickError(f"The {who} {why}.") from error
