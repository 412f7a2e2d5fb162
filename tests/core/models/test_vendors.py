import asyncio
import json
import subprocess
import sys

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from PIL import Image

from sidekick_core.errors import SidekickError
from sidekick_core.models import chat
from sidekick_core.models.listing import list_models, with_size
from sidekick_core.models.prices import price
from sidekick_core.models.profile import Profile
from sidekick_core.settings import PROVIDERS, Settings
from sidekick_tools import try_models
from tests.support import ROOT
from tests.support.caching import prompt_of
from tests.support.http import Response
from tests.support.model import KEY, ModelServer, call, say
from tests.support.waiting import until

NATIVE = ["anthropic", "gemini", "ollama"]
native = pytest.mark.parametrize("api", NATIVE)
every_api = pytest.mark.parametrize("api", ["chat", "responses", *NATIVE])


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(chat, "FIRST_BACKOFF", 0.001)


@every_api
async def test_calls_a_picture_reasoning_and_a_cut_stream(api, model, sidekick, sandbox_dir):
    Image.new("RGB", (8, 8)).save(sandbox_dir / "a.png")
    batch = call("read_file", path="a.png") + call("write_file", path="b.json", content='{"to": "ann@example.org"}')
    model.script(batch, say("Half of an answer", cut=True), say("It is black."))
    history = await sidekick.run_turn("Look at a.png", "", [])
    assert (history[1]["content"], history[-1]["status"]) == ("It is black.", "unchecked" if api == "ollama" else "met")
    assert json.loads((sandbox_dir / "b.json").read_text()) == {"to": "ann@example.org"}
    last = model.worker_requests[-1]
    assert len(last.images) == 1 and b"ann@example.org" not in last.raw
    assert sidekick.view.task.usage.dollars is not None


@pytest.mark.parametrize("api", ["anthropic", "gemini"])
async def test_a_cached_prompt_is_billed_as_such(api, model, sidekick):
    model.script(call("list_files"), say("Done."), call("list_files"), say("Done."))
    await sidekick.run_turn("Go", "", [])
    assert sidekick.view.task.usage.cached_tokens == 0  # too short for either cache
    await sidekick.run_turn("Go on. " * 2_000, "", [])
    used, (read, cached, written) = sidekick.view.task.usage, price(Settings.load(), Settings.load().model)
    assert used.cached_tokens >= 4096 and cached < read
    # Anthropic takes a quarter more for each token that it stores, which here is the worker's last request.
    stored = len(prompt_of(model.worker_requests[-1])) // 4 if api == "anthropic" else 0
    full_price = used.input_tokens - used.cached_tokens + stored / 4
    assert used.dollars == pytest.approx(
        (full_price * read + used.cached_tokens * cached + used.output_tokens * written) / 1e6
    )


@every_api
async def test_an_answer_cut_off_at_the_limit_is_not_met(api, model, sidekick, monkeypatch):
    monkeypatch.setenv("SIDEKICK_ATTEMPTS", "1")
    model.script(say("The three reasons are, first,", too_long=True))
    history = await sidekick.run_turn("Give three reasons", "", [])
    assert history[-1]["status"] == "not_met" and "output limit" in history[-1]["content"]


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic", "gemini"])
async def test_a_refusal_is_shown_as_one_and_not_asked_for_again(api, model, sidekick):
    model.script(say("I will not.", refusal=True))
    history = await sidekick.run_turn("Do it", "", [])
    assert history[1]["content"] == "I will not."
    assert history[-1]["status"] == "not_met" and "refused" in history[-1]["content"]


@native
async def test_a_conversation_goes_on_with_another_vendor(api, model, sidekick, monkeypatch):
    model.script(call("list_files"), say("One."))
    await sidekick.run_turn("First", "", [])
    with ModelServer("responses") as other:
        for name, value in (other.environment | {"SIDEKICK_MODEL": "gpt-5.4-mini"}).items():
            monkeypatch.setenv(name, value)
        assert (await sidekick.run_turn("Second", "", []))[-1]["status"] == "met"
        assert "One." in other.worker_requests[0].text and not other.refusals


@native
async def test_the_set_up_test_and_the_list_of_models(api, model):
    model.script(call("web_search", query="Oslo"), say("OK"))
    settings = Settings.load()
    assert "calls tools" in await try_models(settings)
    assert model.worker_requests[1].results == ["Sunny."] and len(model.judge_requests) == 1
    assert "write_file" in model.worker_requests[0].tools
    assert list_models(Profile.of(settings)) == [model.model]
    with pytest.raises(SidekickError, match="does not know this model"):
        await try_models(settings.overriding(SIDEKICK_MODEL=settings.model + "x"))


@pytest.mark.parametrize(("api", "name"), [("anthropic", "ANTHROPIC_API_KEY"), ("gemini", "GOOGLE_API_KEY")])
async def test_a_wrong_or_missing_key_is_named(api, name, model):
    for key in (KEY + "x", ""):
        with pytest.raises(SidekickError, match=name):
            await chat.check_model(Settings.load().overriding(**{name: key}))


@pytest.mark.parametrize("api", ["ollama"])
async def test_a_small_local_model_gets_a_small_request_and_time_to_read_it(api, model, sidekick, monkeypatch):
    monkeypatch.setattr(chat, "READING_AFTER_SECONDS", 0)
    model.script(lambda _: (asyncio.run(until(lambda: "reading" in sidekick.activity)), say("Hello."))[1])
    await sidekick.run_turn("Say hello", "", [])
    (request,) = model.worker_requests
    assert len(request.raw) <= 5_000 and json.loads(request.raw)["options"]["num_ctx"] == 32_000
    assert Profile.of(Settings.load()).silence_seconds(30_000) > 30_000 / 4 / 10
    assert '"condition": string' in model.checklist_requests[0].items[0]["content"]


@pytest.mark.parametrize(
    ("written", "provider", "name", "small"),
    [
        ("qwen3:8b", "openai", "qwen3:8b", True),
        ("deepseek-r1:8b", "openai", "deepseek-r1:8b", True),
        ("openai:gpt-5.4-mini", "openai", "gpt-5.4-mini", False),
        ("ollama:qwen3:8b", "ollama", "qwen3:8b", True),
        ("groq:llama-3.3-70b-versatile", "groq", "llama-3.3-70b-versatile", False),
    ],
)
def test_what_a_name_means(written, provider, name, small):
    profile = Profile.of(Settings({"SIDEKICK_MODEL": written, "OPENAI_BASE_URL": "http://localhost:11434/v1"}))
    assert (profile.provider, profile.name, profile.is_small) == (provider, name, small)


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        ("/api/show", lambda count: {"model_info": {"general.parameter_count": count}}),
        ("/v1/models", lambda count: {"data": [{"id": "mine.gguf", "meta": {"n_params": count}}]}),
    ],
    ids=["ollama", "llama.cpp"],
)
@pytest.mark.parametrize(("count", "context", "small"), [(3e9, "128000", True), (70e9, "16000", False)])
async def test_small_goes_by_the_size_that_the_server_reports(site, path, answer, count, context, small):
    server = site({path: lambda _: answer(count)})
    given = {"SIDEKICK_MODEL": "mine", "OPENAI_BASE_URL": f"{server.url}/v1", "SIDEKICK_CONTEXT_TOKENS": context}
    assert (await with_size(Profile.of(Settings(given)))).is_small == small


@pytest.mark.parametrize("api", ["ollama"])
async def test_a_large_model_on_ollama_is_trusted_with_a_plan_and_a_verdict(api, model, sidekick):
    model.parameters = 70_553_706_496
    history = await sidekick.run_turn("Say hello", "", [])
    assert "write_todos" in model.worker_requests[0].tools
    assert history[-1]["status"] == "met" and "small" not in history[-1]["content"]


def test_every_provider_is_one_that_langchain_knows():
    from langchain.chat_models import init_chat_model

    with pytest.raises(ValueError, match="Unsupported") as refusal:
        init_chat_model("any", model_provider="nobody")
    assert {name for name in PROVIDERS if name not in str(refusal.value)} == set()


async def test_another_provider_needs_its_package_and_reads_its_keys_from_the_env_file(model, tmp_path):
    with pytest.raises(SidekickError, match="langchain-groq"):
        await chat.check_model(Settings.load().overriding(SIDEKICK_MODEL="groq:llama"))
    lines = [
        f"AZURE_OPENAI_ENDPOINT={model.url}",
        "AZURE_OPENAI_API_KEY=from-the-file",
        "OPENAI_API_VERSION=2026-01-01",
    ]
    (tmp_path / ".env").write_text("\n".join(lines))
    with pytest.raises(SidekickError):
        await chat.check_model(Settings.load().overriding(SIDEKICK_MODEL="azure_openai:mine"))
    assert [request.headers["api-key"] for request in model.received] == ["from-the-file"]


@pytest.mark.slow
def test_only_the_chosen_vendor_is_imported(model):
    program = (
        "import asyncio, sys, sidekick; asyncio.run(sidekick.Sidekick().run_turn('Hello'));"
        "print([name for name in ('openai', 'anthropic', 'google.genai', 'ollama') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).strip() == "['openai']"


@native
async def test_a_web_page_at_a_vendors_address_gets_advice_on_the_address(api, model):
    model.handle = lambda _: Response("<!doctype html><title>Open WebUI</title>")
    with pytest.raises(SidekickError, match="not a model service's API"):
        await try_models(Settings.load())


@pytest.mark.parametrize("api", ["gemini"])
async def test_a_prompt_that_gemini_blocks_is_a_refusal(api, model, sidekick):
    blocked = 'data: {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}\n\n'
    model.worker = lambda _: Response(blocked, headers={"Content-Type": "text/event-stream"})
    await sidekick.run_turn("Hi")
    assert (sidekick.view.turn.reply.ending, len(model.worker_requests)) == ("refused", 1)


@pytest.mark.parametrize("api", ["anthropic"])
async def test_a_long_argument_is_not_taken_for_silence(api, model, sidekick, monkeypatch, sandbox_dir):
    monkeypatch.setenv("SIDEKICK_MODEL_TIMEOUT", "20")
    model.writes_slowly = True
    model.script(call("write_file", path="a.md", content="A long report"), say("Done."))
    await sidekick.run_turn("Write")
    assert (sandbox_dir / "a.md").read_text() == "A long report"


@pytest.mark.parametrize("api", ["anthropic"])
async def test_thinking_from_before_a_group_joined_is_refused_only_once(api, model, sidekick):
    model.binds_thinking = True
    model.script(call("more_tools", group="browser"), *[call("list_files")] * 3, say("Done."))
    assert (await sidekick.run_turn("Go"))[-1]["status"] == "met"
    assert model.unbound == 1 and model.worker_requests[-1].raw.count(b'"type":"thinking"') == 3


@pytest.mark.parametrize("api", ["gemini"])
async def test_geminis_alias_takes_another_vendors_calls_and_an_object_with_free_keys(api, model):
    model.models = {"gemini-flash-latest"}
    gemini = chat.chat_model(Settings.load().overriding(SIDEKICK_MODEL="google_genai:gemini-flash-latest"))
    schema = {"type": "object", "properties": {"arguments": {"type": "object"}}}
    made = AIMessage("", tool_calls=[{"id": "call_1", "name": "call_tool", "args": {}}])
    history = [HumanMessage("Go"), made, ToolMessage("Ran.", tool_call_id="call_1", name="call_tool")]
    reply = await gemini.bind_tools([{"name": "call_tool", "description": "Run.", "parameters": schema}]).ainvoke(
        history
    )
    assert reply.text == "OK" and b'"arguments"' in model.requests[0].raw


@pytest.mark.parametrize("api", ["gemini"])
async def test_a_quota_of_nothing_is_not_waited_for(api, model, sidekick):
    model.script(model.error(429, "Quota exceeded for metric: requests, limit: 0. Please retry in 55s."))
    assert "plan does not include this model" in (await sidekick.run_turn("Hi"))[-1]["content"]
