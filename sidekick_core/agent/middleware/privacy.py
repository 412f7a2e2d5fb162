"""What the worker is told of private values, and what it may write of them into its memory.

The user's words are masked on their way into the journal, and results by the door.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage

from sidekick_core.agent.middleware.steps import step_id
from sidekick_core.agent.middleware.types import ModelHandler
from sidekick_core.conversation.journal import WITHDRAWN, Journal
from sidekick_core.memory.forgetting import Forgotten
from sidekick_core.privacy.vault import PLACEHOLDER, map_text

_OPAQUE = ("signature", "data", "extras")
Change = Callable[[Any], Any]


class Privacy(AgentMiddleware):
    def __init__(self, journal: Journal) -> None:
        self._journal, self._vault = journal, journal.vault

    async def awrap_model_call(self, request: ModelRequest, handler: ModelHandler) -> ModelResponse:
        legends: list[str] = []
        told = list(self._with_legends(without_deleted_facts(self._journal, request.messages), legends))
        response = await handler(request.override(messages=told))

        def without_legends(text: str) -> str:  # a file that is copied from its result must not gain one
            return reduce(lambda rest, legend: rest.replace(f"\n{legend}", ""), legends, text)

        def mask(value: Any) -> Any:  # the model can read a value off a picture
            return self._vault.mask(map_text(value, without_legends), exactly=True)

        return replace(response, result=[_changed(m, mask) if isinstance(m, AIMessage) else m for m in response.result])

    def _with_legends(self, messages: list[AnyMessage], legends: list[str]) -> Iterator[AnyMessage]:
        """Each address is explained where it first comes, and from earlier words only, which keeps the cache."""
        said, explained = "", set[str]()
        for message in messages:
            said += f"\n{message.text}" if isinstance(message, HumanMessage) else ""
            if not isinstance(message, AIMessage) and "[email_" in message.text:
                new = [found[0] for found in PLACEHOLDER.finditer(message.text) if found[0] not in explained]
                explained.update(new)
                if legend := self._vault.legend(" ".join(new), said):
                    legends.append(legend)
                    old = message.content
                    content = f"{old}\n{legend}" if isinstance(old, str) else [*old, {"type": "text", "text": legend}]
                    message = message.model_copy(update={"content": content})
            yield message


def without_deleted_facts(journal: Journal, messages: list[AnyMessage]) -> list[AnyMessage]:
    """Nor with what was recalled from a conversation that has been deleted."""
    if gone := {step.id for step in journal.view.steps.values() if journal.is_withdrawn(step)}:
        asked = (message for message in messages if isinstance(message, AIMessage))
        calls = {call["id"] for message in asked for call in message.tool_calls if step_id(message, call) in gone}
        messages = [
            each.model_copy(update={"content": WITHDRAWN}) if getattr(each, "tool_call_id", "") in calls else each
            for each in messages
        ]
    forgotten = Forgotten.of(journal.view, journal.vault.mask)
    if not forgotten.facts:
        return messages
    strike = partial(map_text, change=forgotten.strike)
    last_said = max((at for at, message in enumerate(messages) if isinstance(message, HumanMessage)), default=0)

    def struck(at: int, message: AnyMessage) -> AnyMessage:
        if not isinstance(message, AIMessage):
            return message.model_copy(update={"content": strike(message.content)})
        if at > last_said:  # providers want their signatures back until the user next speaks
            return _changed(message, strike)
        # Made anew, since the provider's own blocks hold reasoning that cannot be edited.
        calls = [{**call, "args": strike(call["args"])} for call in message.tool_calls]
        return AIMessage(strike(str(message.text)), id=message.id, tool_calls=calls)

    return [struck(at, message) for at, message in enumerate(messages)]


def _changed(message: AIMessage, change: Change) -> AIMessage:
    calls = [{**call, "args": change(call["args"])} for call in message.tool_calls]
    content: Any = message.content
    if isinstance(content, list):
        arguments = {call["id"]: call["args"] for call in calls if call not in message.tool_calls}
        content = [block for part in content if (block := _changed_block(part, arguments, change))]
    else:
        content = change(content)
    state = {
        key: change(value) if isinstance(value, str) else value for key, value in message.additional_kwargs.items()
    }
    return message.model_copy(update={"content": content, "tool_calls": calls, "additional_kwargs": state})


def _changed_block(block: Any, arguments: dict[Any, Any], change: Change) -> Any:
    if isinstance(block, str):
        return change(block)
    if block["type"] == "function_call":
        changed = arguments.get(block["call_id"])
        return block if changed is None else {**block, "arguments": json.dumps(changed, ensure_ascii=False)}
    opaque = {key: value for key, value in block.items() if key in (*_OPAQUE, "type", "name", "id")}
    changed = change({key: block[key] for key in block if key not in opaque}) | opaque
    # Signed thinking is refused once it is changed, but can be left out.
    return None if "signature" in block and changed != block else changed
