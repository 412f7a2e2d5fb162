"""OpenAI's two wire formats: which requests it refuses, and how it words a reply."""

import json
import re
from functools import cache

from openai.types import chat, responses
from openai.types.chat import completion_create_params
from openai.types.responses import response_create_params
from pydantic import TypeAdapter, ValidationError

from tests.support.http import Response

_adapter = cache(TypeAdapter)
_ITEM_TYPES = {
    "function_call": responses.ResponseFunctionToolCallParam,
    "function_call_output": responses.response_input_param.FunctionCallOutput,
    "additional_tools": responses.response_input_param.AdditionalTools,
    "reasoning": responses.ResponseReasoningItemParam,
}
TOO_LARGE = {
    "OpenAI": (429, "Request too large for gpt-5.4-mini on tokens per min (TPM).", "tokens", "rate_limit_exceeded"),
    "Groq": (413, "Request too large for model on tokens per minute (TPM).", "tokens", "rate_limit_exceeded"),
    "OpenRouter": (402, "This request requires more credits, or fewer max_tokens.", None, 402),
}
_NOT_ON_CHAT = "Function tools with reasoning_effort are not supported in /v1/chat/completions. Use /v1/responses."
LEARNT_BY_TRYING = {_NOT_ON_CHAT}  # a deployment's name does not tell which model is behind it


def _validate(kind, value):
    """The SDK types lists as iterables, which pydantic checks only as they are read."""

    def read(item):
        if not isinstance(item, str) and hasattr(item, "__iter__"):
            for part in item.values() if isinstance(item, dict) else item:
                read(part)

    read(_adapter(kind).validate_python(value))


def _check_types(request):
    body = request.body
    if request.api == "chat":
        base = completion_create_params.CompletionCreateParamsBase
        for message in request.items:
            if message["role"] == "tool":
                _validate(chat.ChatCompletionToolMessageParam, message)
        _validate(base, body)
    else:
        base = response_create_params.ResponseCreateParamsBase
        _validate(base, {key: value for key, value in body.items() if key not in ("input", "tools")})
        for tool in body.get("tools", []):
            _validate(responses.FunctionToolParam, tool)
        for item in request.items:
            if item.get("role") == "assistant":  # the service, unlike the type, needs no id or status here
                _validate(responses.ResponseOutputMessageParam, {"id": "msg_0", "status": "completed", **item})
            else:
                _validate(_ITEM_TYPES.get(item.get("type"), responses.EasyInputMessageParam), item)
    if unknown := body.keys() - base.__annotations__.keys() - {"stream"}:
        raise ValueError(f"Unknown parameters: {unknown}")


def _check_pairs(items):
    waiting, seen = set(), set()
    for item, following in zip(items, [*items[1:], {}], strict=True):
        made = [(call["id"], call["function"]) for call in item.get("tool_calls") or []]
        made += [(item["call_id"], item)] if item.get("type") == "function_call" else []
        if answered := item.get("tool_call_id") or (item.get("type") == "function_call_output" and item["call_id"]):
            if answered not in waiting:
                raise ValueError(f"No tool call found for the output with id {answered}.")
            waiting.remove(answered)
        elif waiting and item.get("role") in ("user", "assistant", "system"):
            break
        for id, function in made:
            if id in seen or not re.fullmatch(r"[\w-]{1,64}", function["name"], re.ASCII):
                raise ValueError(f"Invalid or repeated tool call {id}.")
            json.loads(function["arguments"])
            waiting.add(id)
            seen.add(id)
        if item.get("type") == "reasoning":
            if not item.get("encrypted_content"):
                raise ValueError(f"Item with id '{item['id']}' not found.")
            if following.get("type") != "function_call" and following.get("role") != "assistant":
                raise ValueError(f"Item '{item['id']}' of type 'reasoning' lacks its required following item.")
    if waiting:
        raise ValueError(f"No tool output found for {waiting}.")


def _check_strict(schema):
    if isinstance(schema, dict):
        if schema.get("type") == "object" and (
            schema.get("additionalProperties") is not False or set(schema["required"]) != set(schema["properties"])
        ):
            raise ValueError("Invalid schema: every key must be required, and additionalProperties false.")
        if schema.keys() & {"allOf", "not", "if"}:
            raise ValueError("Invalid schema: unsupported keyword.")
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else []:
        _check_strict(part)


def refusal(request):
    body = request.body
    effort = body.get("reasoning_effort") or body.get("reasoning", {}).get("effort") or "none"
    if request.api == "chat" and request.tools:
        if body["model"].startswith("gpt-6") or (body["model"] == "gpt-5.6" and "reasoning_effort" not in body):
            return _NOT_ON_CHAT
        if effort != "none":
            return "Function tools with reasoning_effort are not supported in /v1/chat/completions."
    if effort == "minimal" or (effort != "none" and "temperature" in body):
        return "Unsupported value for this model."
    if len(request.tools) > 128 or not all(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII) for name in request.tools):
        return "Invalid tools."
    try:
        _check_types(request)
        _check_pairs(request.items)
        if request.schema and request.schema.get("strict"):
            _check_strict(request.schema["schema"])
    except (ValidationError, ValueError, KeyError) as fault:
        return str(fault)[:2000]
    return None


def _pieces(text):
    size = max(24, len(text) // 8)
    return [text[start : start + size] for start in range(0, len(text), size)]


def _calls(reply, number):
    return [
        (f"call_{number}_{index}", name, arguments if isinstance(arguments, str) else json.dumps(arguments))
        for index, (name, arguments) in enumerate(reply.calls)
    ]


def _chat(request, reply, number, usage):
    head = {"id": f"chatcmpl-{number}", "created": 0, "model": request.body["model"]}
    counts = {
        "prompt_tokens": usage[0],
        "prompt_tokens_details": {"cached_tokens": usage[1]},
        "completion_tokens": usage[2],
        "total_tokens": usage[0] + usage[2],
    }
    calls = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for id, name, arguments in _calls(reply, number)
    ]
    finish = "length" if reply.too_long else "tool_calls" if calls else "stop"
    key = "refusal" if reply.refusal else "content"
    if not request.body.get("stream"):
        message = {"role": "assistant", key: reply.text or None} | ({"tool_calls": calls} if calls else {})
        choices = [{"index": 0, "finish_reason": finish, "message": message}]
        whole = {**head, "object": "chat.completion", "choices": choices, "usage": counts}
        _validate(chat.ChatCompletion, whole)
        return whole
    deltas = [{"role": "assistant", "content": ""}, *({key: piece} for piece in _pieces(reply.text))]
    for index, made in enumerate(calls):
        deltas.append({"tool_calls": [{**made, "index": index, "function": {**made["function"], "arguments": ""}}]})
        for piece in _pieces(made["function"]["arguments"]):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    bodies = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    bodies.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
    if request.body.get("stream_options", {}).get("include_usage"):
        bodies.append({"choices": [], "usage": counts})
    chunks = [{**head, "object": "chat.completion.chunk", **body} for body in bodies]
    for chunk in chunks:
        _validate(chat.ChatCompletionChunk, chunk)
    return [*(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks), "data: [DONE]\n\n"]


def _output(request, reply, number):
    items = []
    if request.body.get("reasoning", {}).get("effort", "none") != "none":
        items.append({"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": f"gAAAA{number}"})
    for phase, text in (("commentary", reply.commentary), ("final_answer", reply.text)):
        if text:
            part = {"type": "output_text", "text": text, "annotations": []}
            content = [{"type": "refusal", "refusal": text} if reply.refusal else part]
            head = {"type": "message", "id": f"msg_{number}_{phase}", "role": "assistant", "status": "completed"}
            items.append({**head, "phase": phase, "content": content})
    for id, name, arguments in _calls(reply, number):
        items.append({"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name, "arguments": arguments})
    return items


def _item_events(index, item):
    at = {"output_index": index, "item_id": item["id"]}
    empty = {"message": {"content": []}, "function_call": {"arguments": ""}}.get(
        item["type"], {"encrypted_content": None}
    )
    yield responses.ResponseOutputItemAddedEvent, {"output_index": index, "item": item | empty}
    if item["type"] == "function_call":
        for piece in _pieces(item["arguments"]):
            yield responses.ResponseFunctionCallArgumentsDeltaEvent, {**at, "delta": piece}
    for part in item.get("content", []):
        at |= {"content_index": 0}
        if part["type"] == "refusal":
            yield responses.ResponseRefusalDoneEvent, {**at, "refusal": part["refusal"]}
            continue
        for piece in _pieces(part["text"]):
            yield responses.ResponseTextDeltaEvent, {**at, "delta": piece, "logprobs": []}
        yield responses.ResponseTextDoneEvent, {**at, "text": part["text"], "logprobs": []}
    yield responses.ResponseOutputItemDoneEvent, {"output_index": index, "item": item}


def _responses(request, reply, number, usage):
    head = {"id": f"resp_{number}", "object": "response", "created_at": 0, "model": request.body["model"]}
    head |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "text": request.body.get("text")}
    counts = {
        "input_tokens": usage[0],
        "input_tokens_details": {"cached_tokens": usage[1], "cache_write_tokens": 0},
        "output_tokens": usage[2],
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": usage[0] + usage[2],
    }
    whole = {**head, "status": "completed", "output": _output(request, reply, number), "usage": counts}
    if reply.too_long:
        whole |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    if not request.body.get("stream"):
        _validate(responses.Response, whole)
        return whole
    events = [
        (responses.ResponseCreatedEvent, {"response": {**head, "status": "in_progress", "output": []}}),
        *(event for index, item in enumerate(whole["output"]) for event in _item_events(index, item)),
        (responses.ResponseCompletedEvent, {"response": whole}),
    ]
    lines = []
    for sequence, (kind, fields) in enumerate(events):
        event = {"type": kind.model_fields["type"].annotation.__args__[0], "sequence_number": sequence, **fields}
        kind.model_validate(event)
        lines.append(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n")
    return lines


def answer(request, reply, number, usage):
    body = (_chat if request.api == "chat" else _responses)(request, reply, number, usage)
    if isinstance(body, dict):
        return Response(body)

    def stream():
        half = len(body) // 2
        yield "".join(body[:half]).encode()
        if reply.hold:
            reply.hold.wait(120)
        if not reply.cut:
            yield "".join(body[half:]).encode()

    return Response(stream(), headers={"Content-Type": "text/event-stream"})
