"""A reply in the shape of a JSON schema."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from pydantic import BaseModel, ValidationError

from sidekick_core.errors import SidekickError
from sidekick_core.models.replies import ending_of, final_text

Reply = TypeVar("Reply", bound=BaseModel)
_WHY_NOT = {"refused": "refused to answer", "cut_off": "was cut off at its output limit"}


async def ask_for(
    kind: type[Reply],
    schema: dict[str, Any],
    model: BaseChatModel,
    messages: Sequence[BaseMessage],
    record: Callable[[AIMessage], None],
    who: str = "evaluator",
) -> Reply:
    """The first message is the system's."""
    wanted = {"type": "json_schema", "json_schema": {"name": kind.__name__.lower(), "strict": True, "schema": schema}}
    reply = await model.ainvoke(messages, response_format=wanted)
    record(reply)
    text = final_text(reply).rpartition("</think>")[2] if final_text(reply).startswith("<think>") else final_text(reply)
    try:
        # A server that does not enforce the schema lets the model wrap its JSON in a code block.
        return kind.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except ValidationError as error:
        why = _WHY_NOT.get(ending_of(reply), "did not reply in the form asked for")
        raise SidekickError(f"The {who} {why}.") from error
