"""The shape of a request: what every service needs, and what is given up for one that refuses something."""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from sidekick_core.models.faults import Fault
from sidekick_core.models.replies import api_of, final_text

UNSEEN = "\n(This model cannot see pictures, so the picture was left out.)"


@dataclass(frozen=True)
class Call:
    messages: list[BaseMessage]
    options: dict[str, Any]  # in OpenAI's form

    @property
    def characters(self) -> int:
        return len(json.dumps(self.options.get("tools"))) + sum(len(message.text) for message in self.messages)

    def with_each(self, change: Callable[[BaseMessage], BaseMessage]) -> "Call":
        return replace(self, messages=list(map(change, self.messages)))

    def with_options(self, **options: Any) -> "Call":
        return replace(self, options=self.options | options)

    def without(self, option: str) -> "Call":
        return replace(self, options={name: value for name, value in self.options.items() if name != option})


def lean(schema: Any) -> Any:
    """Without titles and empty defaults, which tell a model nothing, or the choices that Gemini refuses."""
    if isinstance(schema, list):
        return [lean(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    shaped = {
        key: {name: lean(field) for name, field in value.items()} if key in ("properties", "$defs") else lean(value)
        for key, value in schema.items()
        if key != "title" and not (key == "default" and not value)
    }
    if isinstance(choices := shaped.pop("enum", None), list) and (choices := [one for one in choices if one != ""]):
        if all(isinstance(one, str) for one in choices):
            shaped["enum"] = choices
        else:
            shaped["description"] = f"{shaped.get('description', '')} One of {json.dumps(choices)}".strip()
    return shaped


def _pictures(message: BaseMessage) -> list[Any]:
    blocks = message.content if isinstance(message.content, list) else []
    return [block for block in blocks if isinstance(block, dict) and block["type"] in ("image", "image_url")]


def _as_plain_reply(message: BaseMessage) -> BaseMessage:
    if not isinstance(message, AIMessage):
        return message
    return AIMessage(final_text(message), tool_calls=message.tool_calls)


def without_foreign_state(call: Call, api: str, refused: Collection[str | None]) -> Call:
    """A conversation may go on with another vendor, which would refuse the last one's blocks and signatures.

    `refused` has the ids of messages whose state this service has refused already.
    """
    return call.with_each(lambda m: m if api_of(m) in (api, "") and m.id not in refused else _as_plain_reply(m))


def pictures_after_results(call: Call) -> Call:
    """Most services drop a picture in a tool result, so it follows the batch as a user message."""
    shaped: list[BaseMessage] = []
    pictures: list[Any] = []
    for message, following in zip(call.messages, [*call.messages[1:], None], strict=True):
        if isinstance(message, ToolMessage) and _pictures(message):
            pictures += _pictures(message)
            message = message.model_copy(update={"content": message.text})
        shaped.append(message)
        if pictures and not isinstance(following, ToolMessage):
            shaped.append(HumanMessage([{"type": "text", "text": "Pictures from the tool results above:"}, *pictures]))
            pictures = []
    return replace(call, messages=shaped)


def without_pictures(call: Call) -> Call:
    return call.with_each(lambda m: m.model_copy(update={"content": m.text + UNSEEN}) if _pictures(m) else m)


def with_a_reply_after_results(call: Call) -> Call:
    """Mistral, and many a local model's template, refuses a user message straight after a tool result."""
    shaped = call.messages[:1]
    for before, message in pairwise(call.messages):
        if before.type == "tool" and message.type == "human":
            shaped.append(AIMessage("Noted."))
        shaped.append(message)
    return replace(call, messages=shaped)


def without_cap(call: Call) -> Call:
    return call.without("max_tokens")


def without_reasoning(call: Call) -> Call:
    """State is bound to the account and the model that made it, and on newer Claudes to all that came before it."""
    return call.with_each(lambda m: _as_plain_reply(m) if m.additional_kwargs or isinstance(m.content, list) else m)


def without_effort(call: Call) -> Call:
    """From gpt-5.6 on, Chat Completions takes tools only from a model that is told not to reason."""
    return call.with_options(reasoning_effort="none")


def with_all_tools_listed(call: Call) -> Call:
    """A gateway may not know OpenAI's item that adds tools in the middle of a conversation."""
    is_responses = any(api_of(message) == "responses" for message in call.messages)
    return call.with_options(late_tools=False) if is_responses else call


def _outline(schema: dict[str, Any]) -> str:
    """A schema in a tenth of its bytes, such as {"met": boolean, "kind": "answer"|"action"}."""
    if "enum" in schema:
        return "|".join(map(json.dumps, schema["enum"]))
    if "anyOf" in schema:
        return "|".join(map(_outline, schema["anyOf"]))
    if schema["type"] == "object":
        return "{" + ", ".join(f'"{key}": {_outline(value)}' for key, value in schema["properties"].items()) + "}"
    if schema["type"] == "array":
        return f"[{_outline(schema['items'])}]"
    return schema["type"] if isinstance(schema["type"], str) else "|".join(schema["type"])


def with_the_schema_in_words(call: Call) -> Call:
    """Ollama enforces a schema without showing it to the model, and other servers ignore one."""
    if not (wanted := call.options.get("response_format", {}).get("json_schema")):
        return call
    system, *others = call.messages
    told = f"\n\nReply with JSON alone: {_outline(wanted['schema'])}"
    return replace(call, messages=[SystemMessage(system.text.removesuffix(told) + told), *others])


def as_any_json(call: Call) -> Call:
    if call.options.get("response_format", {}).get("type") != "json_schema":
        return call
    return with_the_schema_in_words(call).with_options(response_format={"type": "json_object"})


def without_format(call: Call) -> Call:
    return with_the_schema_in_words(call).without("response_format")


Concession = Callable[[Call], Call]
# In the order in which they apply, each with what a refusal must mention for it to be tried. Most need no mention,
# since services word a refusal as they like: Groq's for a picture is "content must be a string".
_CONCESSIONS: dict[Concession, str] = {
    without_cap: "max_",
    with_all_tools_listed: "additional_tools|[Ii]nput",
    without_reasoning: "thinking|signature|encrypted",
    without_effort: "reasoning_effort",
    without_pictures: "",
    pictures_after_results: "",
    with_a_reply_after_results: "",
    with_the_schema_in_words: "",
    as_any_json: "",
    without_format: "",
}


def shaped(call: Call, concessions: Collection[Concession]) -> Call:
    for concede in _CONCESSIONS:
        call = concede(call) if concede in concessions else call
    return call


def worth_trying(call: Call, made: Collection[Concession], fault: Fault) -> list[Concession]:
    """The further concessions that could answer this fault and would change the request."""
    is_about_pictures = "image" in fault.reason.lower()  # which some servers report as a 404 or a 500
    sent = shaped(call, made)
    return [
        concede
        for concede, sign in _CONCESSIONS.items()
        if (fault.refused or (is_about_pictures and concede is without_pictures))
        and re.search(sign, fault.reason)
        and shaped(call, {*made, concede}) != sent
    ]
