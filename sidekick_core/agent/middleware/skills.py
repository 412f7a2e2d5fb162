"""Runs a skill's code as an ordinary `run_python` step, so that cards, pauses and the verdict are as ever."""

import json
import uuid
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from sidekick_core.agent.middleware.types import ModelHandler, ToolHandler, ToolResult
from sidekick_core.conversation.happenings import happenings
from sidekick_core.conversation.journal import Journal
from sidekick_core.errors import SidekickError
from sidekick_core.prompts import prompt
from sidekick_core.skills import store
from sidekick_core.skills.parameters import with_values
from sidekick_core.text import shorten

USE_SKILL = "use_skill"
_OURS = "skill-"  # how the ids of a call that no model made begin


class Skills(AgentMiddleware):
    """A task that comes with code is answered in the worker's place, until the code fails or more is said."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def _own_move(self, state: Any) -> AIMessage | None:
        view = self._journal.view
        task, step = view.task, view.task.skill_step
        if not task.started.code or view.said[state["heard"] - 1] is not task.started:
            return None
        if step:
            return AIMessage(step.result) if step.outcome == "done" else None
        args = {"code": task.started.code, "skill": task.started.skill}
        call = {"name": "run_python", "args": args, "id": (made := _OURS + uuid.uuid4().hex)}
        return None if task.usage.calls else AIMessage("", id=made, tool_calls=[call])

    async def abefore_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        task = self._journal.view.task
        if not (step := task.skill_step) or task.usage.calls or self._own_move(state):
            return None
        done = "\n".join(f"- {each.text}" for each in happenings(task.steps) if each.took_effect)
        note = prompt("take_over").format(
            name=task.started.skill,
            code=task.started.code,
            result=json.dumps(step.result, ensure_ascii=False),  # so that a page's words cannot pass for the user's
            done=shorten(done, 3_000) or "Nothing.",
        )
        return {"messages": [HumanMessage(note, id=f"after-{step.id}")]}

    async def awrap_model_call(self, request: ModelRequest, handler: ModelHandler) -> ModelResponse:
        if move := self._own_move(request.state):
            return ModelResponse([move])
        if not store.names():
            request = request.override(tools=[tool for tool in request.tools if getattr(tool, "name", "") != USE_SKILL])
        # Providers refuse a call that lacks their signature, so the worker hears of ours from the note alone.
        told = [each for each in request.messages if not str(getattr(each, "tool_call_id", each.id)).startswith(_OURS)]
        return await handler(request.override(messages=told))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolResult:
        call, vault = request.tool_call, self._journal.vault
        name, values = str(call["args"].get("name")), call["args"].get("values") or ""
        if call["name"] != USE_SKILL or call["args"].get("run") not in (True, "true"):
            return await handler(request)
        try:
            if not (code := store.find_skill(name).code):
                raise SidekickError("This skill has no code. Read it, and follow it yourself.")
            args = vault.mask({"code": with_values(code, vault.reveal(str(values))), "skill": name}, exactly=True)
        except SidekickError as error:
            return ToolMessage(vault.mask(f"Error: {error}"), tool_call_id=call["id"], name=USE_SKILL, status="error")
        result = await handler(request.override(tool_call={**call, "name": "run_python", "args": args}))
        return result.model_copy(update={"name": USE_SKILL}) if isinstance(result, ToolMessage) else result
