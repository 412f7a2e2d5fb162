"""Lists a core of tools, and brings a group with its part of the prompt once the conversation needs it.

Every tool can be called all along. A group stays once it has come, so it costs the provider's cache only once.
Of a group that is too large for that, only the tools that a search found are brought.
"""

import re
import warnings
from collections import deque
from collections.abc import Sequence

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.tool_search import BM25ToolRetriever
from langchain_core.messages import AIMessage, SystemMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool

from sidekick_core.abilities import Ability, Group
from sidekick_core.agent.middleware.plan import PLAN_TOOL
from sidekick_core.agent.middleware.types import ModelHandler
from sidekick_core.conversation.journal import Journal
from sidekick_core.prompts import prompt

MORE_TOOLS = "more_tools"
FOUND_AT_ONCE = 5
MOST_FOUND = 30  # beyond these the longest unused are unlisted, since OpenAI refuses over 128 tools
# Each listed tool makes a small model's calls worse, so for one these wait for its first group.
_SPARE = ("wikipedia_lookup", "run_python", "list_files", "browser_navigate")
# It also leans to the first that it sees, so what the user gave comes before a search, and more_tools after both.
_FIRST = ("write_file", "read_file", "fetch_page", "web_search", "send_push_notification")


class Groups(AgentMiddleware):
    def __init__(self, journal: Journal, abilities: Sequence[Ability], few: bool = False) -> None:
        self._journal, self._few = journal, few
        self._abilities = {ability.tool.name: ability for ability in abilities}
        self._groups = {ability.group.name: ability.group for ability in abilities if ability.group}
        self._brought: set[str] = set()  # the names of groups
        self._found: deque[str] = deque(maxlen=MOST_FOUND)  # the names of tools of a searched group
        self._heard: set[object] = set()
        self.tools = [self._more_tools()]

    def _more_tools(self) -> BaseTool:
        offered = {name: group for name, group in self._groups.items() if group.offers}

        async def more_tools(group: str = "", find: str = "") -> str:
            if group not in offered:
                return f"There is no such group. There are: {', '.join(offered)}."
            tools = [ability.tool for ability in self._abilities.values() if ability.group == offered[group]]
            if offered[group].searched and not (tools := _best(tools, find)):
                return "No tool matches. Give `find` other words for what you need."
            return f"You now have {', '.join(tool.name for tool in tools)}."

        offers = " ".join(f"{name}: {group.offers}." for name, group in offered.items())
        arguments: dict[str, object] = {"group": {"type": "string", "enum": list(offered)}}
        if any(group.searched for group in offered.values()):
            arguments["find"] = {"type": "string"}
        return StructuredTool(
            name=MORE_TOOLS,
            description=f"Get a group of tools. {offers}",
            args_schema={"type": "object", "properties": arguments, "required": ["group"]},
            coroutine=more_tools,
        )

    def _needed(self, request: ModelRequest) -> list[Group]:
        # The journal still knows the steps that a summary has replaced. Code needs no listing for its calls.
        for step in self._journal.view.steps.values():
            if not step.parent and self._is_new(step.id):
                self._bring(step.tool)
        if (task := self._journal.view.task).skill_step:  # the worker takes over from a skill's code, and mends it
            for name in {"save_skill", *(step.tool for step in task.steps)}:
                self._bring(name)
        for message in request.messages:
            if isinstance(message, AIMessage):
                asked = (call["args"].get("group") for call in message.tool_calls if call["name"] == MORE_TOOLS)
                self._brought.update(map(str, asked))
            # The answer to a call of no tool is passed over, since it names them all.
            elif isinstance(message, ToolMessage) and (message.name in self._abilities or message.name == MORE_TOOLS):
                self._bring_named(message)
        return [group for name, group in self._groups.items() if name in self._brought]

    def _bring_named(self, result: ToolMessage) -> None:
        """A result may point to a tool, as the browser's does when a dialog opens, or one that has been cleared."""
        if self._is_new((result.tool_call_id, len(result.text))):
            for name in re.findall(r"[\w-]+", result.text):
                if name in self._abilities and "_" in name and not self._abilities[name].leads:
                    self._bring(name)

    def _is_new(self, key: object) -> bool:
        is_new = key not in self._heard
        self._heard.add(key)
        return is_new

    def _bring(self, name: str) -> None:
        if name in self._abilities and (group := self._abilities[name].group):
            self._brought.add(group.name)
            if name in self._found:
                self._found.remove(name)
            if group.searched:
                self._found.append(name)

    def is_listed(self, name: str) -> bool:
        if self._few and (name == PLAN_TOOL or (name in _SPARE and not self._brought)):
            return False
        ability = self._abilities.get(name)
        if not (ability and ability.group) or ability.leads:
            return True
        return name in self._found if ability.group.searched else ability.group.name in self._brought

    async def awrap_model_call(self, request: ModelRequest, handler: ModelHandler) -> ModelResponse:
        assert request.system_message
        parts = [request.system_message.text.strip(), *(prompt(g.prompt) for g in self._needed(request) if g.prompt)]
        tools = [tool for tool in request.tools if not isinstance(tool, BaseTool) or self.is_listed(tool.name)]
        if self._few:
            tools.sort(key=_place_for_a_small_model)
        return await handler(request.override(tools=tools, system_message=SystemMessage("\n\n".join(parts))))


def _place_for_a_small_model(tool: object) -> int:
    return _FIRST.index(tool.name) if isinstance(tool, BaseTool) and tool.name in _FIRST else len(_FIRST)


def _best(tools: list[BaseTool], find: str) -> list[BaseTool]:
    if len(tools) <= FOUND_AT_ONCE:
        return tools
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # which its beta warning is
        return [hit.tool for hit in BM25ToolRetriever(k=FOUND_AT_ONCE).retrieve(find, tools, None)]  # type: ignore[arg-type]
