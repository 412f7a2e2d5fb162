"""The last word on what a request looks like: lean tool definitions, and pictures where the model will see them."""

from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.exceptions import ModelError
from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from sidekick_core.agent.middleware.types import ModelHandler

UNSEEN = "\n(This model cannot see pictures, so the picture was left out.)"


def _lean(schema: Any) -> Any:
    """Without titles and empty defaults, which tell a model nothing."""
    if isinstance(schema, list):
        return [_lean(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: {name: _lean(field) for name, field in value.items()} if key == "properties" else _lean(value)
        for key, value in schema.items()
        if key != "title" and not (key == "default" and not value)
    }


def _has_pictures(message: AnyMessage) -> bool:
    return isinstance(message, ToolMessage) and isinstance(message.content, list)


def _pictures_after_results(messages: list[AnyMessage]) -> list[AnyMessage]:
    """Chat Completions drops a picture in a tool result, so it follows the batch as a user message."""
    shaped: list[AnyMessage] = []
    pictures: list[Any] = []
    for message, following in zip(messages, [*messages[1:], None], strict=True):
        if _has_pictures(message):
            pictures += message.content[1:]
            message = message.model_copy(update={"content": message.text})
        shaped.append(message)
        if pictures and not isinstance(following, ToolMessage):
            shaped.append(HumanMessage([{"type": "text", "text": "Pictures from the tool results above:"}, *pictures]))
            pictures = []
    return shaped


class RequestShape(AgentMiddleware):
    def __init__(self, api: str) -> None:
        self._api = api
        self._definitions: dict[str, dict[str, Any]] = {}
        self._sees_pictures = True

    async def awrap_model_call(self, request: ModelRequest, handler: ModelHandler) -> ModelResponse:
        assert request.system_message
        request = request.override(
            tools=[self.definition(tool) if isinstance(tool, BaseTool) else tool for tool in request.tools],
            system_message=SystemMessage(request.system_message.text.strip()),
        )
        if self._sees_pictures:
            messages = _pictures_after_results(request.messages) if self._api == "chat" else request.messages
            try:
                return await handler(request.override(messages=messages))
            except ModelError as error:
                if "image" not in str(error).lower() or not any(map(_has_pictures, request.messages)):
                    raise
                self._sees_pictures = False
        as_text = [
            m.model_copy(update={"content": m.text + UNSEEN}) if _has_pictures(m) else m for m in request.messages
        ]
        return await handler(request.override(messages=as_text))

    def definition(self, tool: BaseTool) -> dict[str, Any]:
        if tool.name not in self._definitions:
            function = convert_to_openai_tool(tool)["function"]
            self._definitions[tool.name] = {
                "type": "function",
                "function": {**function, "parameters": _lean(function["parameters"])},
            }
        return self._definitions[tool.name]
