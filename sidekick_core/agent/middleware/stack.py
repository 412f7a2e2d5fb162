"""Many middlewares as one.

`create_agent` gives each wrapping hook a span and two trips to a thread, traced or not, and each other hook a node
and a checkpoint. For a dozen policies that was a third of a step's time.
"""

from collections.abc import Sequence
from functools import partial
from types import new_class
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langgraph.graph.message import add_messages

from sidekick_core.agent.middleware.types import ModelHandler, ToolHandler, ToolResult

Layer = AgentMiddleware[Any, Any]


def _hooks(layers: Sequence[Layer], name: str) -> list[Any]:
    unset = getattr(AgentMiddleware, name)
    return [getattr(layer, name) for layer in layers if getattr(type(layer), name) is not unset]


def _inside(hooks: list[Any], handler: Any) -> Any:
    for hook in reversed(hooks):
        handler = partial(hook, handler=handler)
    return handler


class Stack(Layer):
    """The first layer is outermost. Only the three hooks below are run."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.state_schema = new_class("State", tuple(dict.fromkeys(layer.state_schema for layer in layers)))
        self.tools = [tool for layer in layers for tool in getattr(layer, "tools", [])]
        self._before = _hooks(layers, "abefore_model")
        self._around_model = _hooks(layers, "awrap_model_call")
        self._around_tool = _hooks(layers, "awrap_tool_call")

    async def abefore_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        whole: dict[str, Any] = {}
        for hook in self._before:
            if update := await hook(state, runtime):
                state = state | update | {"messages": add_messages(state["messages"], update["messages"])}
                whole |= update | {"messages": whole.get("messages", []) + update["messages"]}
        return whole or None

    async def awrap_model_call(self, request: ModelRequest, handler: ModelHandler) -> ModelResponse:
        return await _inside(self._around_model, handler)(request)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolResult:
        return await _inside(self._around_tool, handler)(request)
