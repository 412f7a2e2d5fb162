"""The last word on what a request holds: one plain system message, and lean tool definitions."""

from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import SystemMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from sidekick_core.agent.middleware.types import ModelHandler
from sidekick_core.models.shapes import lean


class RequestShape(AgentMiddleware):
    def __init__(self) -> None:
        self._definitions: dict[str, dict[str, Any]] = {}

    async def awrap_model_call(self, request: ModelRequest, handler: ModelHandler) -> ModelResponse:
        assert request.system_message
        tools: list[Any] = [self.definition(tool) if isinstance(tool, BaseTool) else tool for tool in request.tools]
        system = SystemMessage(request.system_message.text.strip())
        return await handler(request.override(tools=tools, system_message=system))

    def definition(self, tool: BaseTool) -> dict[str, Any]:
        if tool.name not in self._definitions:
            function = convert_to_openai_tool(tool)["function"]
            self._definitions[tool.name] = {
                "type": "function",
                "function": {**function, "parameters": lean(function["parameters"])},
            }
        return self._definitions[tool.name]
