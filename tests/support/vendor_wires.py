"""The stand-in model behind Anthropic's, Gemini's and Ollama's own APIs.

Each checks a request as its service does, and hands it on in the form of Chat Completions, which scripts read.
"""

import json
import re
import zlib

from tests.support.caching import AnthropicCache, GeminiCache
from tests.support.http import Response
from tests.support.model import KEY, ModelRequest, ModelServer


def _stream(lines, reply, kind="text/event-stream"):
    return Response("".join(lines[: len(lines) // 2] if reply.cut else lines), headers={"Content-Type": kind})


def _call(id, name, arguments):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


def _picture(data):
    return {"role": "user", "content": [{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}]}


def _chat(http, model, messages, tools, schema):
    body = {"model": model, "messages": messages, "tools": [{"function": tool} for tool in tools]}
    wanted = {"response_format": {"json_schema": {"schema": schema}}} if schema else {}
    return ModelRequest("chat", http.body, body | wanted)


def _demand(holds, otherwise):
    if not holds:
        raise ValueError(otherwise)


def _has_an_empty_object(schema):
    if isinstance(schema, dict):
        return (schema.get("type") == "OBJECT" and not schema.get("properties")) or _has_an_empty_object(
            [*schema.values()]
        )
    return isinstance(schema, list) and any(map(_has_an_empty_object, schema))


class _Vendor(ModelServer):
    def __init__(self):
        super().__init__()
        self.models = {self.model}

    def handle(self, http):
        if refusal := self.at_the_door(http):
            return refusal
        try:
            request = self.read(http)
        except (ValueError, KeyError) as fault:
            self.refusals.append(str(fault))
            return self.error(400, str(fault))
        self.requests.append(request)
        if request.body["model"] not in self.models:
            return self.error(404, f"model '{request.body['model']}' not found")
        return self.respond(request)


class Anthropic(_Vendor):
    model = "claude-haiku-4-5"
    cache_kind = AnthropicCache
    binds_thinking = False  # to the prompt and tools before it, as newer models do
    unbound = 0  # requests refused for that
    writes_slowly = False  # a tool's argument, which is held back meanwhile unless the tool asks for it eagerly

    @property
    def environment(self):
        return {"SIDEKICK_MODEL": f"anthropic:{self.model}", "ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.url}

    @staticmethod
    def error(status, message, kind="invalid_request_error"):
        return Response({"type": "error", "error": {"type": kind, "message": message}}, status)

    def at_the_door(self, http):
        if KEY not in (http.headers.get("x-api-key"), http.headers.get("Authorization", "").removeprefix("Bearer ")):
            return self.error(401, "invalid x-api-key", "authentication_error")
        if http.path == "/v1/models":
            return {"data": [{"id": name, "type": "model"} for name in self.models]}
        if set(re.findall(rb"Thought \d+ after (\d+)", http.body)) - {self._prefix(http.json).encode()}:
            self.unbound += 1
            return self.error(400, "Invalid `signature` in `thinking` block. It is bound to a different conversation.")
        return None

    def _prefix(self, body):
        return str(
            zlib.crc32(json.dumps([body.get("system"), body.get("tools")]).encode()) if self.binds_thinking else 0
        )

    def read(self, http):
        from anthropic.types.message_create_params import MessageCreateParamsStreaming

        body, waiting = http.json, set()
        _demand(body.keys() <= MessageCreateParamsStreaming.__annotations__.keys(), "Extra inputs are not permitted")
        _demand(body["max_tokens"] <= 64_000 and body.get("tool_choice", {}).get("type") != "tool", "Not supported")
        messages = [{"role": "system", "content": body.get("system", "")}]
        for message in body["messages"]:
            content = message["content"]
            blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
            answered = {block["tool_use_id"] for block in blocks if block["type"] == "tool_result"}
            _demand(answered == waiting, "tool_use ids were found without tool_result blocks immediately after")
            calls = [_call(b["id"], b["name"], b["input"]) for b in blocks if b["type"] == "tool_use"]
            if waiting := {call["id"] for call in calls}:
                signed = blocks[0].get("signature") == f"signed {blocks[0].get('thinking')}"
                signed |= self.binds_thinking and blocks[0]["type"] != "thinking"  # those models may skip thinking
                _demand(signed, "An assistant message must start with a thinking block that has a valid signature")
                messages.append({"role": "assistant", "content": "", "tool_calls": calls})
            for block in blocks:
                _demand(block["type"] in ("text", "thinking", "tool_use", "tool_result", "image"), "Unknown block")
                _demand(block.get("text", "…").strip(), "text content blocks must be non-empty")
                if block["type"] == "text":
                    messages.append({"role": message["role"], "content": block["text"]})
                elif block["type"] == "tool_result":
                    parts = block["content"]
                    messages.append({"role": "tool", "tool_call_id": block["tool_use_id"], "content": parts})
                    messages += [_picture(p["source"]["data"]) for p in parts if isinstance(p, dict) and "source" in p]
        schema = body.get("output_config", {}).get("format", {}).get("schema")
        return _chat(http, body["model"], messages, body.get("tools", []), schema)

    def answer(self, request, reply, number, usage):
        whole, cached, written, stored = usage
        counts = {"input_tokens": whole - cached - stored, "output_tokens": written}
        counts |= {"cache_read_input_tokens": cached, "cache_creation_input_tokens": stored}
        asked = json.loads(request.raw)
        head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": self.model, "content": []}
        thought = f"Thought {number} after {self._prefix(asked)}"
        signed = [{"type": "thinking_delta", "thinking": thought}]
        signed.append({"type": "signature_delta", "signature": f"signed {thought}"})
        blocks = [({"type": "thinking", "thinking": "", "signature": ""}, signed)] * bool(request.tools)
        blocks += [({"type": "text", "text": ""}, [{"type": "text_delta", "text": reply.text}])] * bool(reply.text)
        for at, (name, arguments) in enumerate(reply.calls):
            start = {"type": "tool_use", "id": f"toolu_{number}_{at}", "name": name, "input": {}}
            blocks.append((start, [{"type": "input_json_delta", "partial_json": json.dumps(arguments)}]))
        events = [{"type": "message_start", "message": head | {"usage": counts | {"output_tokens": 1}}}]
        for index, (start, deltas) in enumerate(blocks):
            events.append({"type": "content_block_start", "index": index, "content_block": start})
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events.append({"type": "content_block_stop", "index": index})
        why = (
            "refusal"
            if reply.refusal
            else "max_tokens"
            if reply.too_long
            else "tool_use"
            if reply.calls
            else "end_turn"
        )
        events += [{"type": "message_delta", "delta": {"stop_reason": why}, "usage": counts}, {"type": "message_stop"}]
        if self.writes_slowly and reply.calls and not all(tool.get("eager_input_streaming") for tool in asked["tools"]):
            return self.hang()  # but for pings, which the SDK drops
        return _stream([f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events], reply)


class Gemini(_Vendor):
    model = "gemini-3.8-flash"
    cache_kind = GeminiCache
    SIGNATURE = "c2lnbmVkIGJ5IEdlbWluaQ=="

    @property
    def environment(self):
        return {"SIDEKICK_MODEL": f"google_genai:{self.model}", "GOOGLE_API_KEY": KEY} | {
            "GOOGLE_GEMINI_BASE_URL": self.url
        }

    @staticmethod
    def error(status, message, details=()):
        return Response({"error": {"code": status, "message": message, "status": "X", "details": details}}, status)

    def at_the_door(self, http):
        if http.headers.get("x-goog-api-key") != KEY:
            return self.error(400, "API key not valid. Please pass a valid API key.", [{"reason": "API_KEY_INVALID"}])
        listed = [(self.model, "generateContent"), ("gemini-embedding-2", "embedContent")]
        models = [{"name": f"models/{name}", "supportedGenerationMethods": [can]} for name, can in listed]
        return http.path == "/v1beta/models" and {"models": models}

    def read(self, http):
        body, waiting = http.json, []
        _demand(not re.search(r'"enum": \[[^\]]*(?<=[\[ ])""', json.dumps(body)), "enum[0]: cannot be empty")
        messages = [{"role": "system", "content": body.get("systemInstruction", {}).get("parts", "")}]
        for number, content in enumerate(body["contents"]):
            parts = content["parts"]
            answers = [part["functionResponse"] for part in parts if "functionResponse" in part]
            _demand(parts and len(answers) == len(waiting), "The response parts must equal the function call parts")
            for made, answer in zip(waiting, answers, strict=True):
                result = answer["response"].get("output", answer["response"])
                messages.append({"role": "tool", "tool_call_id": made["id"], "content": str(result)})
            calls = [part for part in parts if "functionCall" in part]
            waiting = [
                _call(f"{number}_{at}", part["functionCall"]["name"], part["functionCall"].get("args", {}))
                for at, part in enumerate(calls)
            ]
            if calls:
                signatures = self.SIGNATURE, "skip_thought_signature_validator"
                _demand(calls[0].get("thoughtSignature") in signatures, "A call is missing a thought_signature")
                messages.append({"role": "assistant", "content": "", "tool_calls": waiting})
            role = "user" if content["role"] == "user" else "assistant"
            messages += [{"role": role, "content": part["text"]} for part in parts if "text" in part]
            messages += [_picture(part["inlineData"]["data"]) for part in parts if "inlineData" in part]
        tools = [tool for group in body.get("tools", []) for tool in group["functionDeclarations"]]
        for tool in tools:
            _demand(not _has_an_empty_object(tool.get("parameters")), "properties: should be non-empty for OBJECT type")
        schema = body["generationConfig"].get("responseJsonSchema")
        return _chat(http, re.search("models/(.*):", http.path)[1], messages, tools, schema)

    def answer(self, request, reply, number, usage):
        half = len(reply.text) // 2
        pieces = [[{"text": text}] for text in (reply.text[:half], reply.text[half:])]
        if reply.calls:
            pieces.append([{"functionCall": {"name": name, "args": arguments}} for name, arguments in reply.calls])
            pieces[-1][0]["thoughtSignature"] = self.SIGNATURE
        chunks = [{"candidates": [{"content": {"role": "model", "parts": parts}}]} for parts in pieces]
        why = "SAFETY" if reply.refusal else "MAX_TOKENS" if reply.too_long else "STOP"
        chunks[-1]["candidates"][0]["finishReason"] = why
        names = ("promptTokenCount", "cachedContentTokenCount", "candidatesTokenCount")
        chunks[-1]["usageMetadata"] = dict(zip(names, usage[:3], strict=True)) | {
            "totalTokenCount": usage[0] + usage[2]
        }
        return _stream([f"data: {json.dumps(chunk)}\n\n" for chunk in chunks], reply)


class Ollama(_Vendor):
    model = "qwen3:8b"
    parameters = 8_190_735_360

    @property
    def environment(self):
        return {"SIDEKICK_MODEL": f"ollama:{self.model}", "OLLAMA_HOST": self.host}

    @staticmethod
    def error(status, message):
        return Response({"error": message}, status)

    def at_the_door(self, http):
        shown = {"capabilities": ["tools", "thinking"], "model_info": {"general.parameter_count": self.parameters}}
        known = {"/api/tags": {"models": [{"name": self.model}]}, "/api/show": shown}
        return None if http.path == "/api/chat" else known.get(http.path, Response("404 page not found", 404))

    def read(self, http):
        body, messages, waiting = http.json, [], []
        _demand(len(http.body) // 4 < body["options"].get("num_ctx", 4096), "The prompt was cut without a word")
        for number, message in enumerate(body["messages"]):
            made = [call["function"] for call in message.get("tool_calls", [])]
            calls = [_call(f"{number}_{at}", call["name"], call["arguments"]) for at, call in enumerate(made)]
            _demand(not calls or message.get("thinking"), "The model lost its train of thought")
            answered = {"tool_call_id": waiting.pop(0)["id"]} if message["role"] == "tool" else {}
            waiting += calls
            messages.append({"content": "", **message, **answered, "tool_calls": calls})
            messages += map(_picture, message.get("images", []))
        tools = [tool["function"] for tool in body.get("tools", [])]
        return _chat(http, body["model"], messages, tools, body.get("format"))

    def answer(self, request, reply, number, usage):
        calls = [{"function": {"name": name, "arguments": arguments}} for name, arguments in reply.calls]
        said = [{"content": "", "thinking": "Hm."}, {"content": reply.text, "tool_calls": calls}, {"content": ""}]
        lines = [{"model": self.model, "message": {"role": "assistant", **part}, "done": False} for part in said]
        lines[-1] |= {"done": True, "done_reason": "length" if reply.too_long else "stop"}
        lines[-1] |= {"prompt_eval_count": usage[0], "eval_count": usage[2]}
        return _stream([json.dumps(line) + "\n" for line in lines], reply, "application/x-ndjson")
