"""Reading a model's reply, and making its tool calls fit to run and to send back."""

import json
import re
import uuid
from collections.abc import Collection

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolCall, message_chunk_to_message

# Stands in for arguments that were not valid JSON, so that the call can be answered like any other.
MALFORMED = "invalid_json"
NO_REPLY = "The model gave no reply."
OUT_OF_CALLS = "I reached this task's limit before finishing."


def final_text(message: BaseMessage) -> str:
    """The answer, without the running commentary that the Responses API puts before it."""
    if isinstance(message.content, str):
        return (message.content or message.additional_kwargs.get("refusal") or "").strip()
    blocks = [block for block in message.content if isinstance(block, dict) and block["type"] in ("text", "refusal")]
    final = [block for block in blocks if block.get("phase") != "commentary"] or blocks
    return "\n\n".join(block.get("text") or block.get("refusal") or "" for block in final).strip()


class Draft:
    """The answer so far, from a stream's chunks."""

    def __init__(self) -> None:
        self.text = ""
        self._commentary: set[int] = set()

    def add(self, chunk: BaseMessage) -> None:
        for block in [chunk.content] if isinstance(chunk.content, str) else chunk.content:
            if isinstance(block, str):
                self.text += block
            elif block.get("phase") == "commentary":
                self._commentary.add(block["index"])
            elif block["type"] == "text" and block.get("index") not in self._commentary:
                self.text += block.get("text", "")


def _arguments(raw: str | None) -> dict[str, object]:
    # LangChain completes cut-off JSON, which would save half a file or send half a message.
    try:
        if isinstance(arguments := json.loads(raw or "{}", strict=False), dict):
            return arguments
    except ValueError:
        pass
    return {MALFORMED: (raw or "")[:200]}


def settle(streamed: AIMessageChunk, used_ids: Collection[str]) -> AIMessage:
    """Give every call a unique id, a legal name and JSON arguments, or each later request would be refused."""
    message = message_chunk_to_message(streamed)
    blocks = [block for block in message.content if isinstance(block, dict) and block["type"] == "function_call"]
    calls: list[ToolCall] = []
    for position, chunk in enumerate(streamed.tool_call_chunks):
        call_id = chunk["id"]
        if not call_id or call_id in used_ids or any(call["id"] == call_id for call in calls):
            call_id = f"call_{uuid.uuid4().hex[:12]}"
        name = re.sub(r"[^A-Za-z0-9_-]", "_", chunk["name"] or "unnamed")[:64]
        calls.append(ToolCall(type="tool_call", id=call_id, name=name, args=_arguments(chunk["args"])))
        if position < len(blocks):
            blocks[position].update(call_id=call_id, name=name)
            if MALFORMED in calls[-1]["args"]:
                blocks[position]["arguments"] = json.dumps(calls[-1]["args"])
    # A reasoning item with nothing after it is refused when it is sent back.
    content = message.content if calls or final_text(message) else NO_REPLY
    return AIMessage(
        content,
        id=f"reply{uuid.uuid4().hex}",  # with a letter first, no id can be masked as a card number
        tool_calls=calls,
        usage_metadata=streamed.usage_metadata,
        additional_kwargs={key: value for key, value in message.additional_kwargs.items() if key == "refusal"},
    )
