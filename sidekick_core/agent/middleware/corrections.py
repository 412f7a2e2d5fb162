"""Help for weak models, which write a call as prose, wrap its arguments, or search for an address that they have."""

import json
import re
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from sidekick_core.agent.middleware.budget import Budget
from sidekick_core.agent.middleware.types import ModelHandler, ToolHandler, ToolResult
from sidekick_core.conversation.journal import Journal
from sidekick_core.models.profile import Profile
from sidekick_core.models.replies import ending_of, final_text
from sidekick_core.prompts import prompt
from sidekick_core.sourcing.provenance import unused_addresses

MOST_CORRECTIONS = 2


class Corrections(AgentMiddleware):
    def __init__(self, tools: Iterable[str], journal: Journal, budget: Budget, profile: Profile) -> None:
        self._journal, self._budget, self._profile = journal, budget, profile
        # A tool's name with its arguments: as a function, before an object, or as the value of a key.
        name = "|".join(map(re.escape, tools))
        self._written_call = re.compile(
            rf"""\b({name})\(\s*(?:\w+\s*=|["'{{])|\b({name})[`"':>\s]*\{{\s*"|"\w+"\s*:\s*"({name})"\s*[,}}]"""
        )

    async def awrap_model_call(self, request: ModelRequest, handler: ModelHandler) -> ModelResponse:
        exchange: list[Any] = []
        response = await handler(request)
        while len(exchange) < 2 * MOST_CORRECTIONS and (correction := self._correction(response.result[0], exchange)):
            if self._budget.calls_left <= 1 or self._budget.is_spent:
                break
            if self._profile.is_small and (meant := _as_a_call(response.result[0])):  # it would only write it again
                return replace(response, result=[*exchange, meant])
            exchange += [response.result[0], HumanMessage(correction)]
            response = await handler(request.override(messages=[*request.messages, *exchange]))
        return replace(response, result=[*exchange, *response.result])

    def _correction(self, reply: BaseMessage, earlier: list[BaseMessage]) -> str:
        if ending_of(reply) == "empty" and self._profile.is_local:  # Ollama drops a call that it cannot parse
            return prompt("lost_call")
        if not isinstance(reply, AIMessage) or reply.tool_calls or ending_of(reply):
            return ""
        written = self._written_call.search(text := final_text(reply))
        if not written or text in map(final_text, earlier):  # given twice, it is meant as the answer
            return ""
        return prompt("written_call").format(name=next(filter(None, written.groups())))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolResult:
        call = request.tool_call
        result = await handler(request)
        is_search = self._profile.is_local and call["name"] == "web_search"
        if is_search and isinstance(result, ToolMessage) and (unused := unused_addresses(self._journal.view)):
            result.content = f"{result.text}\n(The user gave the address {unused[0]}. fetch_page reads it.)"
        return result


def _as_a_call(reply: BaseMessage) -> AIMessage | None:
    """Only a call that the reply opens with, since one further on may be a quotation."""
    text = re.sub(r"^\s*(?:```\w*|<\w+>)?\s*", "", final_text(reply))
    with suppress(ValueError):
        match json.JSONDecoder().raw_decode(text)[0]:
            case {"name": str(name), "arguments": dict(args)}:
                return AIMessage("", id=reply.id, tool_calls=[{"name": name, "args": args, "id": uuid.uuid4().hex[:9]}])
    return None
