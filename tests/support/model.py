"""A stand-in for OpenAI: both APIs, streaming, a prompt cache, and the refusals of the real service.

What it is sent is validated with the SDK's request types, and what it sends with the SDK's response types.
"""

import itertools
import json
import threading
from dataclasses import dataclass, field

from tests.support import openai_wire
from tests.support.caching import OpenAICache, prompt_of
from tests.support.http import Response, Server
from tests.support.judge import pass_everything as pass_everything
from tests.support.judge import plain_checklist
from tests.support.judge import point as point
from tests.support.judge import verdict as verdict

KEY = "sk-test-0123456789abcdef"


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments as a dict or as raw text)
    commentary: str = ""
    cut: bool = False  # the stream ends early
    refusal: bool = False
    too_long: bool = False  # the output cap was reached
    hold: threading.Event | None = None  # the stream stops half-way until this is set

    def __add__(self, other):
        return Reply(self.text + other.text, self.calls + other.calls, self.commentary + other.commentary)


def say(text, **options):
    return Reply(text, **options)


def call(tool, /, **arguments):
    """Add calls together for a parallel batch: `call("a") + call("b")`."""
    return Reply(calls=[(tool, arguments)])


def error(status, message="Failed.", type="server_error", code=None, param=None, headers=None):
    return Response({"error": {"message": message, "type": type, "code": code, "param": param}}, status, headers or {})


def _text(content):
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content or [] if "text" in part)


@dataclass
class ModelRequest:
    """One request, read the same way on both APIs."""

    api: str
    raw: bytes
    body: dict

    @property
    def items(self):
        items = self.body["messages" if self.api == "chat" else "input"]
        return [{"role": "user", "content": items}] if isinstance(items, str) else items

    @property
    def text(self):
        """The whole request, for asking whether something is anywhere in it."""
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def schema(self):
        if self.api == "chat":
            return self.body.get("response_format", {}).get("json_schema")
        wanted = self.body.get("text", {}).get("format", {})
        return wanted if wanted.get("type") == "json_schema" else None

    @property
    def cap(self):
        caps = (self.body.get(name) for name in ("max_tokens", "max_completion_tokens", "max_output_tokens"))
        return next(filter(None, caps), None)

    @property
    def role(self):
        if self.schema and "user_input_needed" in self.schema["schema"]["properties"]:
            return "judge"
        if self.schema and "points" in self.schema["schema"]["properties"]:
            return "checklist"
        return "worker" if {"more_tools", "write_todos"} & set(self.tools) else "other"

    @property
    def tools(self):
        added = [tool for item in self.items if item.get("type") == "additional_tools" for tool in item["tools"]]
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", []) + added]

    @property
    def user_messages(self):
        return [_text(item["content"]) for item in self.items if item.get("role") == "user"]

    @property
    def user_text(self):
        return "\n".join(self.user_messages)

    @property
    def exchanges(self):
        """(tool name, arguments, result) for each call so far."""
        calls, results = {}, {}
        for item in self.items:
            for made in item.get("tool_calls") or []:
                calls[made["id"]] = made["function"]
            if item.get("type") == "function_call":
                calls[item["call_id"]] = item
            elif item.get("type") == "function_call_output":
                results[item["call_id"]] = _text(item["output"])
            elif item.get("role") == "tool":
                results[item["tool_call_id"]] = _text(item["content"])
        return [(made["name"], json.loads(made["arguments"]), results[id]) for id, made in calls.items()]

    @property
    def results(self):
        return [result for _, _, result in self.exchanges]

    @property
    def last_result(self):
        return self.results[-1]

    def results_of(self, tool):
        return [result for name, _, result in self.exchanges if name == tool]

    @property
    def images(self):
        """The pictures that the real model would see, as data URIs."""
        parts = [
            part
            for item in self.items
            if item.get("role") != "tool" and isinstance(content := item.get("content") or item.get("output"), list)
            for part in content
        ]
        urls = [part["image_url"] for part in parts if "image_url" in part]
        return [url if isinstance(url, str) else url["url"] for url in urls]

    def extends(self, earlier):
        """Whether a provider's cache would hold all of the earlier request."""
        return self.body.get("tools") == earlier.body.get("tools") and self.items[: len(earlier.items)] == earlier.items


class ModelServer(Server):
    """`worker`, `checklist`, `judge` and `other` (summaries, suggestions) are functions of a ModelRequest.

    Each returns a Reply, text, a dict (sent as JSON) or an http Response such as `error(500)`.
    """

    answer = staticmethod(openai_wire.answer)
    cache_kind = OpenAICache

    def __init__(self, api="chat"):
        super().__init__()
        self.api = api
        self.requests = []
        self.refusals = []
        self.faults = []
        self.models = {"gpt-5.4-mini"}
        self.context_tokens = 272_000
        self.allowance = None  # a service in openai_wire.TOO_LARGE, and the most tokens that it lets a request ask for
        self.worker = lambda request: say("Done.")
        self.judge = pass_everything
        self.checklist = plain_checklist
        self.other = lambda request: say("OK")
        self._ids = itertools.count(1)
        self._cache = self.cache_kind()
        self._cut_short = {}  # replies that the output cap ended, which the same prompt gets again

    @property
    def environment(self):
        return {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{self.url}/v1", "SIDEKICK_API": self.api}

    @property
    def worker_requests(self):
        return [request for request in self.requests if request.role == "worker"]

    @property
    def judge_requests(self):
        return [request for request in self.requests if request.role == "judge"]

    @property
    def checklist_requests(self):
        return [request for request in self.requests if request.role == "checklist"]

    def script(self, *steps):
        """The worker gives these replies in turn. A step may be a function of the request."""
        remaining = list(steps)

        def next_step(request):
            assert remaining, f"The script ran out. The request ends: {request.items[-1]}"
            step = remaining.pop(0)
            return step(request) if callable(step) else step

        self.worker = next_step

    def hang(self, _request=None):
        self.closing.wait(120)
        return error(500)

    def handle(self, http):
        if http.path == "/v1/models":
            return {"object": "list", "data": [{"id": name, "object": "model"} for name in self.models]}
        api = {"/v1/chat/completions": "chat", "/v1/responses": "responses"}.get(http.path)
        if api is None:
            return error(404, "Unknown path.", "invalid_request_error")
        if http.headers.get("Authorization") != f"Bearer {KEY}":
            given = http.headers.get("Authorization", "").removeprefix("Bearer ")
            return error(401, f"Incorrect API key provided: {given}.", "invalid_request_error", "invalid_api_key")
        request = ModelRequest(api, http.body, http.json)
        self.requests.append(request)
        if request.body["model"] not in self.models:
            return error(404, "The model does not exist.", "invalid_request_error", "model_not_found")
        tokens = len(prompt_of(request)) // 4
        if self.allowance and tokens + (request.cap or 128_000) > self.allowance[1]:
            return error(*openai_wire.TOO_LARGE[self.allowance[0]])
        if tokens > self.context_tokens:
            message = "Your input exceeds the context window of this model."
            return error(400, message, "invalid_request_error", "context_length_exceeded")
        if refusal := openai_wire.refusal(request):
            if refusal not in openai_wire.LEARNT_BY_TRYING:
                self.refusals.append(refusal)
            return error(400, refusal, "invalid_request_error")
        return self.respond(request)

    def respond(self, request):
        prompt = prompt_of(request)
        try:
            reply = self._cut_short.pop(prompt, None) or getattr(self, request.role)(request)
        except Exception as fault:
            self.faults.append(fault)
            return error(400, f"The test's script failed: {fault!r}", "invalid_request_error")
        if isinstance(reply, Response):
            return reply
        if not isinstance(reply, Reply):
            reply = Reply(reply if isinstance(reply, str) else json.dumps(reply))
        written = 1 + len(reply.text + str(reply.calls)) // 4
        if request.cap and written > request.cap:
            self._cut_short[prompt] = reply
            reply, written = Reply(reply.text[: request.cap * 4], too_long=True), request.cap
        whole, cached, stored = self._cache.use(prompt, marked=b'"cache_control"' in request.raw)
        return self.answer(request, reply, next(self._ids), (whole, cached, written, stored))
