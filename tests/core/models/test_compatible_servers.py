"""Servers that speak OpenAI's API, each in its own way."""

import itertools
import json
import re

import pytest
from PIL import Image

from sidekick_core.errors import SidekickError
from sidekick_core.models import chat
from sidekick_core.models.listing import list_models
from sidekick_core.models.profile import Profile
from sidekick_core.settings import Settings
from tests.support.http import Response
from tests.support.model import call, error, pass_everything, say
from tests.support.openai_wire import TOO_LARGE

pytestmark = pytest.mark.slow

STREAM = {"Content-Type": "text/event-stream"}
LIST = {"index": 0, "id": "call_1", "type": "function", "function": {"name": "list_files", "arguments": "{}"}}


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    asked, sleep = [], chat.asyncio.sleep
    monkeypatch.setattr(chat, "FIRST_BACKOFF", 0.001)
    monkeypatch.setattr(chat.asyncio, "sleep", lambda seconds: (asked.append(seconds), sleep(min(seconds, 0.01)))[1])
    return asked


def events(*bodies):
    return Response("".join(f"data: {json.dumps(body)}\n\n" for body in bodies), headers=STREAM)


def deltas(*each, finish="stop"):
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in each]
    return events(*chunks, {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})


def failed(code, message):
    return events({"type": "response.failed", "response": {"id": "r", "error": {"code": code, "message": message}}})


IN_A_STREAM = {
    "error": lambda code, message: events({"type": "error", "error": {"code": code, "message": message}}),
    "flat error": lambda code, message: events({"type": "error", "code": code, "message": message}),
    "failed": failed,
}


@pytest.mark.parametrize("api", ["responses"])
@pytest.mark.parametrize("form", IN_A_STREAM)
async def test_faults_inside_openais_stream(api, form, model, sidekick, waits):
    fault = IN_A_STREAM[form]
    model.script(
        fault("server_is_overloaded", "Our servers are currently overloaded."),
        fault("rate_limit_exceeded", "Rate limit reached for tokens per min. Please try again in 7.5s."),
        say("Done."),
        fault("invalid_prompt", "Your prompt was flagged; it's against our usage policy."),
    )
    assert (await sidekick.run_turn("One", "", []))[-1]["status"] == "met" and 7.5 in waits
    assert "Your prompt was flagged; it's against" in (await sidekick.run_turn("Two", "", []))[-1]["content"]
    model.worker = lambda _: fault("context_length_exceeded", "Your input is too long.")
    assert "too long for the model's context" in (await sidekick.resume([]))[-1]["content"]


SIGNED = {"google": {"thought_signature": "c2ln"}}
DETAIL = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
REASONING = {
    "Gemini": (
        [{"tool_calls": [LIST | {"extra_content": SIGNED}]}],
        lambda m: m["tool_calls"][0].get("extra_content"),
        SIGNED,
    ),
    "DeepSeek": (
        [{"reasoning_content": "Let me "}, {"reasoning_content": "look."}, {"tool_calls": [LIST]}],
        lambda message: message.get("reasoning_content"),
        "Let me look.",
    ),
    "OpenRouter": (
        [
            *(
                {"reasoning_details": [DETAIL | piece]}
                for piece in ({"text": "Let "}, {"text": "me."}, {"signature": "s"})
            ),
            {"tool_calls": [LIST]},
        ],
        lambda message: message.get("reasoning_details"),
        [DETAIL | {"text": "Let me.", "signature": "s"}],
    ),
}


@pytest.mark.parametrize("service", REASONING)
async def test_reasoning_state_is_sent_back(service, model, sidekick):
    streamed, state_of, wanted = REASONING[service]

    def second(request):
        (reply,) = (item for item in request.items if item["role"] == "assistant")
        return say("Done.") if state_of(reply) == wanted else error(400, "The reasoning must be passed back.")

    model.script(deltas(*streamed, finish="tool_calls"), second)
    assert (await sidekick.run_turn("List", "", []))[-1].get("status") == "met"


@pytest.mark.parametrize(
    "body",
    [
        [{"error": {"code": 400, "message": "The real cause.", "status": "INVALID_ARGUMENT"}}],
        {"error": "The real cause."},
        {
            "error": {
                "message": "Provider returned error",
                "metadata": {"raw": '{"error": {"message": "The real cause."}}'},
            }
        },
    ],
)
async def test_the_services_own_reason_reaches_the_user(body, model, sidekick):
    model.script(Response(body, 400))
    assert "“The real cause.”" in (await sidekick.run_turn("Hello", "", []))[-1]["content"]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (Response({"error": "Unexpected endpoint or method."}), "Unexpected endpoint"),
        (Response("<!doctype html><title>Open WebUI</title>"), ""),
        (Response("404 page not found", 404), ""),
    ],
)
async def test_a_wrong_address_gets_advice_on_the_address(answer, said, site):
    server = site({"/chat/completions": answer, "/models": answer})
    settings = Settings({"OPENAI_BASE_URL": server.url, "SIDEKICK_MODEL": "granite"})
    with pytest.raises(SidekickError, match=f"Check the address.*/v1.*{said}"):
        await chat.check_model(settings)
    with pytest.raises(SidekickError, match=f"Check the address.*/v1.*{said}"):
        list_models(Profile.of(settings))


@pytest.mark.parametrize("accepted", ["json_object", None])
async def test_the_judge_falls_back_where_a_schema_is_refused(accepted, model, sidekick):
    def other(request):
        if request.body.get("response_format", {}).get("type") != accepted:
            return error(400, "This response_format type is unavailable now", "invalid_request_error")
        is_judge = '"user_input_needed": boolean' in request.items[0]["content"]
        return f"```json\n{json.dumps(pass_everything(request) if is_judge else {'points': []})}\n```"

    model.judge = model.checklist = model.other = other
    assert (await sidekick.run_turn("Hello", "Says something", []))[-1]["status"] == "met"


@pytest.mark.parametrize("name", ["gpt-5.4-mini", "magistral-medium-latest"])
async def test_mistrals_order_of_roles_and_its_thinking(name, model, sidekick, monkeypatch):
    monkeypatch.setenv("SIDEKICK_MODEL", name)
    monkeypatch.setenv("SIDEKICK_MAX_CALLS", "2")  # so that the wrap-up follows a result
    model.models.add(name)
    thinking = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}]

    def worker(request):
        if ("tool", "user") in itertools.pairwise(item["role"] for item in request.items):
            return error(400, "Unexpected role 'user' after role 'tool'", "invalid_request_error")
        return (
            deltas({"content": thinking}, {"content": "No "}, {"content": "files."})
            if request.results
            else call("list_files")
        )

    model.worker = worker
    assert (await sidekick.run_turn("List", "", []))[1]["content"] == "No files."


async def test_groqs_text_only_model_is_refused_a_picture_once(model, sidekick, sandbox_dir):
    Image.new("RGB", (8, 8)).save(sandbox_dir / "a.png")

    def worker(request):
        if request.images:
            return error(400, "messages[4].content must be a string", "invalid_request_error")
        return say(request.last_result) if len(request.results) == 2 else call("read_file", path="a.png")

    model.worker = worker
    assert "cannot see pictures" in (await sidekick.run_turn("Look", "", []))[1]["content"]
    assert sum(bool(request.images) for request in model.worker_requests) == 1


async def test_a_refused_output_cap_is_left_out(model, sidekick):
    refusal = error(400, "Invalid max_tokens value, the valid range is [1, 8192]", "invalid_request_error")
    model.worker = lambda request: refusal if "max_completion_tokens" in request.body else say("Done.")
    assert (await sidekick.run_turn("Hello", "", []))[1]["content"] == "Done."
    assert len(model.worker_requests) == 2


async def test_an_endless_stream_is_cut_off_and_a_garbled_one_retried(model, sidekick, monkeypatch):
    monkeypatch.setenv("SIDEKICK_ATTEMPTS", "1")
    monkeypatch.setenv("SIDEKICK_CONTEXT_TOKENS", "8000")
    chunk = f"data: {json.dumps({'choices': [{'index': 0, 'delta': {'content': 'and on ' * 50}}]})}\n\n".encode()
    model.script(
        Response('data: {"choices": [{"del\n\n', headers=STREAM), Response(itertools.repeat(chunk), headers=STREAM)
    )
    history = await sidekick.run_turn("Go on", "", [])
    assert len(history[1]["content"]) < 15_000 and "output limit" in history[-1]["content"]


@pytest.mark.parametrize("service", TOO_LARGE)
async def test_a_small_allowance_is_met_by_asking_for_less(service, model, sidekick):
    model.allowance = service, 3_000
    model.script(call("list_files"), say("Hi."))
    assert (await sidekick.run_turn("Say hi"))[-1]["status"] == "met"
    assert [request.cap for request in model.worker_requests] == [4_000, 2_000, 1_000, 1_000]
    model.allowance = service, 100
    assert re.search("out of credit|takes at once", (await sidekick.run_turn("Again"))[-1]["content"])


async def test_a_reply_that_fills_the_first_cap_is_asked_for_again_and_both_are_billed(
    api, model, sidekick, sandbox_dir
):
    report = call("write_file", path="a.md", content="word " * 10_000)
    model.allowance = "Groq", 20_000
    model.script(report, say("Done."))
    await sidekick.run_turn("Write at length")
    assert len((sandbox_dir / "a.md").read_text().split()) == 10_000
    assert [request.cap for request in model.worker_requests][:3] == [4_000, 32_000, 16_000]
    assert sidekick.view.task.usage.output_tokens > 4_000 + 12_500


async def test_a_try_that_was_cut_is_billed_too(model):
    answers = iter([say("word " * 800, cut=True), say("OK")])
    model.other = lambda _: next(answers)
    used = (await chat.chat_model(Settings.load()).ainvoke("word " * 800)).usage_metadata
    assert used["input_tokens"] >= 2_000 and used["output_tokens"] > 300


@pytest.mark.parametrize(("name", "goes_on"), [("gpt-5.6", "chat"), ("gpt-6", "responses")])
async def test_a_model_that_refuses_tools_on_chat_completions(name, goes_on, model, sidekick, monkeypatch):
    monkeypatch.setenv("SIDEKICK_MODEL", name)
    monkeypatch.setenv("SIDEKICK_CONTEXT_TOKENS", "100000")  # or an unknown name on this computer counts as small
    model.models = {name}
    model.script(call("list_files"), say("Done."))
    assert (await sidekick.run_turn("List"))[-1]["status"] == "met"
    assert len(model.worker_requests) <= 4 and model.worker_requests[-1].api == goes_on


@pytest.mark.parametrize("api", ["responses"])
async def test_a_conversation_keeps_one_cache_key(api, model, sidekick):
    model.script(call("list_files"), say("Done."))
    await sidekick.run_turn("List")
    assert len({request.body["prompt_cache_key"] for request in model.worker_requests}) == 1
