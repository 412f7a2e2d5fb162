"""LangChain's to-do list, with short wording and a copy of each plan in the journal."""

from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentState, TodoListMiddleware, ToolCallRequest
from langchain_core.messages import ToolMessage
from langgraph.types import Command

from sidekick_core.agent.middleware.types import ToolHandler, ToolResult
from sidekick_core.conversation.events import PlanChanged
from sidekick_core.conversation.journal import Journal

PLAN_TOOL = "write_todos"


class PlanState(AgentState):
    todos: NotRequired[Annotated[list[Any], lambda _, newer: newer]]  # one batch may hold two plans


class Plan(TodoListMiddleware):
    state_schema = PlanState

    def __init__(self, journal: Journal) -> None:
        super().__init__(system_prompt="", tool_description="Replace the plan that the user sees.")
        self._journal = journal

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolResult:
        result = await handler(request)
        if request.tool_call["name"] != PLAN_TOOL or not isinstance(result, Command):
            return result
        todos = dict(result.update or {})["todos"]
        self._journal.add(PlanChanged(todos=todos))
        # The stock result repeats the whole list, which every later request would pay for.
        saved = ToolMessage("Plan saved.", tool_call_id=request.tool_call["id"], name=PLAN_TOOL)
        return Command(update={"todos": todos, "messages": [saved]})
