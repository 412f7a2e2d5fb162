"""Nothing enters the worker's memory unmasked. The user's own words are masked on their way into the journal."""

import json
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage

from sidekick_core.agent.middleware.types import ModelHandler, ToolHandler, ToolResult
from sidekick_core.privacy.vault import Vault

_OPAQUE = ("signature", "data", "extras")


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
        return replace(response, result=[self._masked(m) if isinstance(m, AIMessage) else m for m in response.result])

    def _masked(self, message: AIMessage) -> AIMessage:
        """The model can read a value off a picture."""
        calls = self._vault.mask(message.tool_calls, exactly=True)
        content: Any = message.content
        if isinstance(content, list):
            arguments = {call["id"]: call["args"] for call in calls if call not in message.tool_calls}
            content = [block for part in content if (block := self._masked_block(part, arguments))]
        else:
            content = self._vault.mask(content, exactly=True)
        state = {
            key: self._vault.mask(value, exactly=True) if isinstance(value, str) else value
            for key, value in message.additional_kwargs.items()
        }
        return message.model_copy(update={"content": content, "tool_calls": calls, "additional_kwargs": state})

    def _masked_block(self, block: Any, arguments: dict[Any, Any]) -> Any:
        if isinstance(block, str):
            return self._vault.mask(block, exactly=True)
        if block["type"] == "function_call":
            changed = arguments.get(block["call_id"])
            return block if changed is None else {**block, "arguments": json.dumps(changed, ensure_ascii=False)}
        opaque = {key: value for key, value in block.items() if key in _OPAQUE}
        masked = self._vault.mask({key: block[key] for key in block if key not in opaque}, exactly=True) | opaque
        # Signed thinking is refused once it is changed, but can be left out.
        return None if "signature" in block and masked != block else masked
