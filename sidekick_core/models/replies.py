"""Reading a model's reply, and making its tool calls fit to run and to send back."""

import json
import re
import uuid
from collections.abc import Collection

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolCall, message_chunk_to_message

from sidekick_core.conversation.events import Ending

# Stands in for arguments that were not valid JSON, so that the call can be answered like any other.
MALFORMED = "invalid_json"
NO_REPLY = "The model gave no reply."
REFUSED = "The model refused this request."
_ENDINGS: dict[str, Ending] = {"length": "cut_off", "refusal": "refused", "content_filter": "refused"}
OUT_OF_CALLS = "I reached this task's limit before finishing."


def final_text(message: BaseMessage) -> str:
    """The answer, without the running commentary that the Responses API puts before it."""
    if isinstance(message.content, str):
        return (message.content or message.additional_kwargs.get("refusal") or "").strip()
    blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in message.content]
    blocks = [block for block in blocks if block["type"] in ("text", "refusal")]
    final = [block for block in blocks if block.get("phase") != "commentary"] or blocks
    between = "\n\n" if api_of(message) == "responses" else ""  # the others cut one text into blocks anywhere
    return between.join(block.get("text") or block.get("refusal") or "" for block in final).strip()


def api_of(message: BaseMessage) -> str:
    """The API whose form a reply is in, or nothing for a message that any will take."""
    has_blocks = isinstance(message, AIMessage) and isinstance(message.content, list)
    return message.response_metadata.get("api", "responses" if has_blocks else "")


def finish_of(chunk: BaseMessage) -> str:
    """Why the stream ended, in LangChain's words, if this chunk says."""
    told = chunk.response_metadata
    reasons = ("normalized_finish_reason", "done_reason", "finish_reason", "status")
    if told.get("finish_reason") == "error":
        return "error"
    if (told.get("prompt_feedback") or {}).get("block_reason"):  # Gemini refuses a prompt with no candidate at all
        return "refusal"
    return next((str(told[key]).lower() for key in reasons if told.get(key)), "")


def ending_of(message: BaseMessage) -> Ending:
    return message.response_metadata.get("ending", "")


class Draft:
    """The answer so far, from a stream's chunks."""

    def __init__(self) -> None:
        self.text = ""
        self.tokens = 0  # roughly, with reasoning and calls
        self._commentary: set[int] = set()

    def add(self, chunk: BaseMessage) -> None:
        before = len(self.text)
        for block in [chunk.content] if isinstance(chunk.content, str) else chunk.content:
            if isinstance(block, str):
                self.text += block
            elif block.get("phase") == "commentary":
                self._commentary.add(block["index"])
            elif block["type"] == "text" and block.get("index") not in self._commentary:
                self.text += block.get("text", "")
        unshown = [call["args"] or "" for call in getattr(chunk, "tool_call_chunks", [])]
        unshown.append(chunk.additional_kwargs.get("reasoning_content", ""))
        self.tokens += max(1, (len(self.text) - before + sum(map(len, unshown))) // 4)


def _arguments(raw: str | None) -> dict[str, object]:
    # LangChain completes cut-off JSON, which would save half a file or send half a message.
    try:
        if isinstance(arguments := json.loads(raw or "{}", strict=False), dict):
            return arguments
    except ValueError:
        pass
    return {MALFORMED: (raw or "")[:200]}


def settle(streamed: AIMessageChunk, used_ids: Collection[str], finish: str = "", api: str = "") -> AIMessage:
    """Give every call a unique id, a legal name and JSON arguments, or each later request would be refused."""
    message = message_chunk_to_message(streamed)
    blocks = [block for block in message.content if isinstance(block, dict) and block["type"] == "function_call"]
    calls: list[ToolCall] = []
    for position, chunk in enumerate(streamed.tool_call_chunks):
        call_id = chunk["id"]
        if not call_id or call_id in used_ids or any(call["id"] == call_id for call in calls):
            call_id = f"c{uuid.uuid4().hex[:8]}"  # Mistral takes exactly nine letters and digits
        name = re.sub(r"[^A-Za-z0-9_-]", "_", chunk["name"] or "unnamed")[:64]
        calls.append(ToolCall(type="tool_call", id=call_id, name=name, args=_arguments(chunk["args"])))
        if position < len(blocks):
            blocks[position].update(call_id=call_id, name=name)
            if MALFORMED in calls[-1]["args"]:
                blocks[position]["arguments"] = json.dumps(calls[-1]["args"])
    message.response_metadata = {"api": api} if api else {}
    message.additional_kwargs.pop("function_call", None)  # Gemini's second, unmasked copy of a call
    ending = _ENDINGS.get(finish, "")
    if isinstance(message.content, list):  # Anthropic's copy, which is made again from the call
        message.content = [part for part in message.content if isinstance(part, str) or part["type"] != "tool_use"]
    if ending == "refused":
        calls, message = [], AIMessage(final_text(message) or REFUSED)
    elif not calls and not final_text(message):  # a reasoning item with nothing after it is refused when sent back
        message, ending = AIMessage(NO_REPLY), ending or "empty"
    return AIMessage(
        message.content,
        id=f"reply{uuid.uuid4().hex}",  # with a letter first, no id can be masked as a card number
        tool_calls=calls,
        usage_metadata=streamed.usage_metadata,
        additional_kwargs=message.additional_kwargs,
        response_metadata=message.response_metadata | ({"ending": ending} if ending else {}),
    )
