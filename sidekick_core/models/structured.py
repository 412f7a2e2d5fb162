"""A reply in the shape of a JSON schema."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from openai import ContentFilterFinishReasonError, LengthFinishReasonError
from pydantic import BaseModel, ValidationError

from sidekick_core.errors import SidekickError
from sidekick_core.models.replies import final_text

Reply = TypeVar("Reply", bound=BaseModel)


async def ask_for(
    kind: type[Reply],
    schema: dict[str, Any],
    model: BaseChatModel,
    messages: Sequence[BaseMessage],
    record: Callable[[AIMessage], None],
) -> Reply:
    wanted = {"type": "json_schema", "json_schema": {"name": kind.__name__.lower(), "strict": True, "schema": schema}}
    try:
        reply = await model.ainvoke(list(messages), response_format=wanted)
        record(reply)
        text = final_text(reply)
        return kind.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except (ValidationError, LengthFinishReasonError, ContentFilterFinishReasonError) as error:
        raise SidekickError("The evaluator refused, was cut off or did not reply in the form asked for.") from error
