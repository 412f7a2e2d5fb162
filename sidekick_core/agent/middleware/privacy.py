"""Nothing enters the worker's memory unmasked. The user's own words are masked on their way into the journal."""

import json
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage

from sidekick_core.agent.middleware.types import ModelHandler, ToolHandler, ToolResult
from sidekick_core.privacy.vault import Vault


class Privacy(AgentMiddleware):
    def __init__(self, vault: Vault) -> None:
        self._vault = vault

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolResult:
        result = await handler(request)
        if not isinstance(result, ToolMessage):
            return result
        return result.model_copy(update={"content": self._vault.mask(result.content), "artifact": None})

    async def awrap_model_call(self, request: ModelRequest, handler: ModelHandler) -> ModelResponse:
        response = await handler(request)
        return replace(response, result=[self._masked(message) for message in response.result])

    def _masked(self, message: Any) -> AIMessage:
        """The model can read a value off a picture."""
        calls = self._vault.mask(message.tool_calls, exactly=True)
        content = (
            message.content if isinstance(message.content, list) else self._vault.mask(message.content, exactly=True)
        )
        if isinstance(content, list):
            arguments = {call["id"]: call["args"] for call in calls if call not in message.tool_calls}
            content = [self._masked_block(block, arguments) for block in content]
        return message.model_copy(update={"content": content, "tool_calls": calls})

    def _masked_block(self, block: dict[str, Any], arguments: dict[str, Any]) -> dict[str, Any]:
        if block["type"] != "function_call":
            return self._vault.mask(block, exactly=True)
        changed = arguments.get(block["call_id"])
        return block if changed is None else {**block, "arguments": json.dumps(changed, ensure_ascii=False)}
