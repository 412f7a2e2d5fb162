"""Lists a core of tools, and brings a group with its part of the prompt once the conversation needs it.

Every tool can be called all along. A group stays once it has come, so it costs the provider's cache only once.
"""

from collections.abc import Sequence

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.tools import BaseTool, StructuredTool

from sidekick_core.abilities import Ability, Group
from sidekick_core.agent.middleware.plan import PLAN_TOOL
from sidekick_core.agent.middleware.types import ModelHandler
from sidekick_core.conversation.journal import Journal
from sidekick_core.prompts import prompt

MORE_TOOLS = "more_tools"
# Each listed tool makes a small model's calls worse, so for one these wait for its first group.
_SPARE = ("wikipedia_lookup", "run_python", "list_files", "browser_navigate")


class Groups(AgentMiddleware):
    def __init__(self, journal: Journal, abilities: Sequence[Ability], few: bool = False) -> None:
        self._journal, self._few = journal, few
        self._members = {ability.tool.name: ability for ability in abilities if ability.group}
        self._groups = {ability.group.name: ability.group for ability in abilities if ability.group}
        self._brought: set[str] = set()
        self._read: set[str] = set()
        self.tools = [self._more_tools()]

    def _more_tools(self) -> BaseTool:
        async def more_tools(group: str) -> str:
            if group not in self._groups:
                return f"There is no such group. There are: {', '.join(self._groups)}."
            names = [name for name, ability in self._members.items() if ability.group == self._groups[group]]
            return f"You now have {', '.join(names)}."

        offers = " ".join(f"{group.name}: {group.offers}." for group in self._groups.values())
        schema = {"type": "object", "properties": {"group": {"type": "string", "enum": list(self._groups)}}}
        return StructuredTool(
            name=MORE_TOOLS,
            description=f"Get a group of tools. {offers}",
            args_schema=schema | {"required": ["group"]},
            coroutine=more_tools,
        )

    def _needed(self, request: ModelRequest) -> list[Group]:
        calls = [call for message in request.messages if isinstance(message, AIMessage) for call in message.tool_calls]
        self._brought |= {str(call["args"].get("group")) for call in calls if call["name"] == MORE_TOOLS}
        # The journal still knows the steps that a summary has replaced.
        used = {call["name"] for call in calls} | {step.tool for step in self._journal.view.steps.values()}
        # A result may point to a tool, as the browser's does when a dialog opens.
        steps = self._journal.view.steps.values()
        for step in (step for step in steps if step.outcome and step.id not in self._read):
            self._read.add(step.id)
            used |= {
                name
                for name, ability in self._members.items()
                if not ability.leads and "_" in name and name in step.result
            }
        self._brought |= {group.name for name in used & self._members.keys() if (group := self._members[name].group)}
        return [group for name, group in self._groups.items() if name in self._brought]

    def is_listed(self, name: str) -> bool:
        if self._few and (name == PLAN_TOOL or (name in _SPARE and not self._brought)):
            return False
        ability = self._members.get(name)
        return not (ability and ability.group) or ability.leads or ability.group.name in self._brought

    async def awrap_model_call(self, request: ModelRequest, handler: ModelHandler) -> ModelResponse:
        assert request.system_message
        parts = [request.system_message.text.strip(), *(prompt(g.prompt) for g in self._needed(request) if g.prompt)]
        tools = [tool for tool in request.tools if not isinstance(tool, BaseTool) or self.is_listed(tool.name)]
        return await handler(request.override(tools=tools, system_message=SystemMessage("\n\n".join(parts))))
