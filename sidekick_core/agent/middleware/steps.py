"""Sends each of the worker's calls through the door in its turn. The graph's interrupt only pauses."""

import asyncio
from collections import defaultdict
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langgraph.types import interrupt

from sidekick_core.agent.middleware.types import ToolHandler, ToolResult
from sidekick_core.conversation import events as e
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.open_steps import NOT_RUN
from sidekick_core.conversation.view import Step
from sidekick_core.door.calls import Call, Waiting, Withheld
from sidekick_core.door.door import Door, change_course
from sidekick_core.jobs.code_calls import CodeCalls, JobBudget

_FALLS_WITH_EARLIER = "Not run, since an earlier call that it follows did not succeed or is not finished."
_OVERTAKEN = "Not run, since the user has just said more. Read that, and call it again if it still fits."


def step_id(message: AIMessage, call: ToolCall) -> str:
    return f"{message.id}:{call['id']}"


def recorded_result(call: ToolCall, step: Step | None, images: list[Any] | None = None) -> ToolMessage:
    text = step.result if step else NOT_RUN
    return ToolMessage(
        [{"type": "text", "text": text}, *images] if images else text,
        tool_call_id=call["id"],
        name=call["name"],
        status="success" if step and step.outcome == "done" else "error",
    )


def pictures_by_step(messages: list[BaseMessage]) -> dict[str, list[e.Args]]:
    """The journal keeps no pictures, so the worker's own memory is the only place that has a screenshot."""
    pictures, steps = dict[str, list[e.Args]](), dict[str | None, str]()
    for message in messages:
        if isinstance(message, AIMessage):
            steps = {call["id"]: step_id(message, call) for call in message.tool_calls}
        elif isinstance(message, ToolMessage) and message.tool_call_id in steps:
            blocks = [dict(block) for block in message.content_blocks if block["type"] == "image"]
            pictures[steps[message.tool_call_id]] = blocks
    return pictures


def _with_advice_on_repeats(result: ToolResult, request: ToolCallRequest) -> ToolResult:
    """For a call that is no step, as to a tool that does not exist."""
    if isinstance(result, ToolMessage) and result.status == "error":
        earlier = (message for message in request.state["messages"] if isinstance(message, ToolMessage))
        result.content = result.text + change_course(sum(each.text.startswith(result.text) for each in earlier))
    return result


class Steps(AgentMiddleware):
    def __init__(self, journal: Journal, door: Door, budget: JobBudget) -> None:
        self._journal, self._door, self._abilities = journal, door, door.abilities
        self._budget, self._paused_code = budget, set[str]()
        self._settled: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)

    def begin(self) -> None:
        """Call before invoking the graph, since calls that paused will come by again."""
        self._settled.clear()

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolResult:
        call = request.tool_call
        message = next(each for each in reversed(request.state["messages"]) if isinstance(each, AIMessage))
        key = step_id(message, call)
        if call["name"] not in self._abilities and key not in self._journal.view.steps:
            return _with_advice_on_repeats(await handler(request), request)  # housekeeping, such as the plan
        try:
            obstacle = await self._obstacle(message, request) if call["name"] in self._abilities else None
            injected = self._injected(request, key)
            step, images = await self._door.run(Call(key, call["name"], call["args"], injected), obstacle)
        except Waiting:
            interrupt({"type": "waiting", "step": key})
            raise
        finally:
            self._settled[key].set()
        return recorded_result(call, step, images)

    async def _obstacle(self, message: AIMessage, request: ToolCallRequest) -> Withheld | None:
        call, view = request.tool_call, self._journal.view
        if not await self._wait_turn(message, call):
            return Withheld(_FALLS_WITH_EARLIER, "it needed the step before it")
        # A steer that came before an action began may be meant to stop it.
        is_new_action = step_id(message, call) not in view.steps and self._abilities[call["name"]].acts
        if is_new_action and request.state["heard"] < len(self._journal.view.said):
            return Withheld(_OVERTAKEN, "held back for your message")
        return None

    async def _wait_turn(self, message: AIMessage, call: ToolCall) -> bool:
        """Wait for the batch's earlier calls. False if one that this depends on did not succeed."""
        ability = self._abilities[call["name"]]
        for earlier in message.tool_calls:
            if ability.parallel or earlier["id"] == call["id"]:
                break
            other, key = self._abilities.get(earlier["name"]), step_id(message, earlier)
            if other is None or other.parallel:
                continue
            if self._outcome(key) is None:
                await self._settled[key].wait()
            depends = ability.lane and ability.lane == other.lane
            if self._outcome(key) is None:
                # Independent actions show their cards together. Nothing else overtakes one that waits.
                has_card = any(step.id == key for step in self._journal.view.pending)
                if depends or not (ability.gate and has_card):
                    raise Waiting
            elif depends and self._outcome(key) != "done":
                return False
        return True

    def _outcome(self, key: str) -> e.Outcome | None:
        step = self._journal.view.steps.get(key)
        return step.outcome if step else None

    def _injected(self, request: ToolCallRequest, key: str) -> e.Args:
        if not (ability := self._abilities.get(request.tool_call["name"])):
            return {}
        if ability.runs_code:
            heard = request.state["heard"]
            return {"calls": CodeCalls(self._journal, self._door, self._budget, key, self._paused_code, heard)}
        # A user's tool may take LangChain's ToolRuntime.
        takes_runtime = "runtime" in getattr(ability.tool.args_schema, "model_fields", {})
        return {"runtime": request.runtime} if takes_runtime and "runtime" not in ability.parameters else {}
