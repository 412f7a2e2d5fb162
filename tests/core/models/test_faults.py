import pytest

from sidekick_core.errors import SidekickError
from sidekick_core.models import chat as models
from sidekick_core.settings import Settings
from tests.support.http import Response
from tests.support.model import KEY, Reply, call, error, say

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(models, "FIRST_BACKOFF", 0.001)


def in_stream(body):
    return Response(f"data: {body}\n\n", headers={"Content-Type": "text/event-stream"})


FAULTS = {
    "no credit": (error(429, "You exceeded your quota.", "insufficient_quota"), 1, "credit"),
    "no credit at a gateway": (error(402, "Insufficient credits.", code=402), 1, "credit"),
    "rate limit": (
        error(429, "Slow down.", "tokens", "rate_limit_exceeded", headers={"Retry-After": 0}),
        4,
        "rate limit",
    ),
    "long rate limit": (error(429, "Slow down.", "tokens", headers={"Retry-After": 600}), 1, "rate limit"),
    "server error": (error(503), 3, "having trouble"),
    "error inside a 200": (in_stream('{"error": {"code": 502, "message": "Upstream failed"}}'), 3, "having trouble"),
    "cut stream": (say("Half of a long answer, which then stops. " * 5, cut=True), 3, "cut off"),
}


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_fault_is_explained_and_retry_continues(api, model, sidekick, fault):
    failure, tries, advice = FAULTS[fault]
    model.script(call("write_file", path="a.txt", content="one"), *[failure] * tries, say("Done."))
    history = await sidekick.run_turn("Write", "", [])
    assert history[-1]["role"] == "notice" and advice in history[-1]["content"]
    assert len(model.worker_requests) == 1 + tries and sidekick.status == "failed"
    history = await sidekick.resume(history)
    assert history[-1]["status"] == "met" and len(sidekick.view.turn.steps) == 1


async def test_a_passing_fault_goes_unnoticed_after_the_wait_that_was_asked(model, sidekick, monkeypatch):
    waits, sleep = [], models.asyncio.sleep
    monkeypatch.setattr(models.asyncio, "sleep", lambda seconds: (waits.append(seconds), sleep(0))[1])
    model.script(error(429, "Slow down.", "tokens", headers={"Retry-After": 7}), say("Done."))
    history = await sidekick.run_turn("Hello", "", [])
    assert [entry["role"] for entry in history] == ["user", "assistant", "evaluator"] and 7 in waits


async def test_a_hang_times_out(api, model, sidekick, monkeypatch):
    monkeypatch.setenv("SIDEKICK_MODEL_TIMEOUT", "0.3")
    model.worker = model.hang
    history = await sidekick.run_turn("Hello", "", [])
    assert "did not answer in time" in history[-1]["content"]


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"OPENAI_API_KEY": "sk-wrong-0123456789"}, "refused the API key"),
        ({"OPENAI_API_KEY": "“sk-curly”"}, "stray character"),
        ({"SIDEKICK_MODEL": "gpt-nothing"}, "does not know this model"),
        ({"OPENAI_API_KEY": "", "OPENAI_BASE_URL": ""}, "No model is set up"),
        ({"OPENAI_BASE_URL": "localhost:11434"}, "full address"),
        ({"SIDEKICK_MAX_CALLS": "lots"}, "SIDEKICK_MAX_CALLS"),
    ],
)
async def test_a_wrong_setting_is_named_and_retry_takes_up_the_mended_one(
    model, sidekick, monkeypatch, changes, advice
):
    with monkeypatch.context() as wrong:
        for name, value in changes.items():
            wrong.setenv(name, value)
        history = await sidekick.run_turn("Hello", "", [])
    assert advice in history[-1]["content"] and "sk-" not in history[-1]["content"]
    calls = [request for request in model.received if request.path == "/v1/chat/completions"]
    for_worker = [request for request in calls if "tools" in request.json]
    assert len(for_worker) <= 1 and len(calls) - len(for_worker) <= 1  # the other is the checklist's
    assert (await sidekick.resume(history))[-1]["status"] == "met"


@pytest.mark.parametrize("arguments", ['{"path": "a.txt", "content": "half of the', "not json"])
async def test_malformed_arguments_are_handed_back_and_never_run(api, model, sidekick, sandbox_dir, arguments):
    model.script(Reply(calls=[("write_file", arguments), ("functions.list files", "{}")]), say("Sorry."))
    history = await sidekick.run_turn("Write", "", [])
    assert "not valid JSON" in model.worker_requests[1].results[0]
    assert list(sandbox_dir.iterdir()) == [] and history[1]["content"] == "Sorry."


async def test_arguments_that_are_not_an_object_do_not_end_the_run(api, model, sidekick):
    model.script(Reply(calls=[("list_files", "[1]")]), say("Sorry."))
    assert (await sidekick.run_turn("List", "", []))[1]["content"] == "Sorry."


async def test_a_server_that_reuses_call_ids(api, model, sidekick):
    model._ids = iter(lambda: 1, 0)
    model.script(*(call("write_file", path=f"{n}.txt", content="x") for n in range(3)), say("Done."))
    await sidekick.run_turn("Write", "", [])
    assert [step.facts.files for step in sidekick.view.turn.steps] == [["0.txt"], ["1.txt"], ["2.txt"]]


async def test_an_empty_reply_and_a_refusal_leave_the_thread_valid(api, model, sidekick):
    model.script(say(""), *[say("I will not.", refusal=True)] * 5)
    await sidekick.run_turn("One", "", [])
    history = await sidekick.run_turn("Two", "", [])
    assert history[1]["content"] == "I will not."


async def test_a_model_that_cannot_see_carries_on_without_the_picture(model, sidekick, sandbox_dir):
    from PIL import Image

    Image.new("RGB", (8, 8)).save(sandbox_dir / "a.png")

    def worker(request):
        if request.images:
            return error(400, "This model does not support image input.", "invalid_request_error")
        return say(request.last_result) if request.results else call("read_file", path="a.png")

    model.worker = worker
    assert "cannot see pictures" in (await sidekick.run_turn("Look", "", []))[1]["content"]


async def test_the_connection_test(api, model):
    await models.check_model(Settings.load())
    with pytest.raises(SidekickError, match="refused the API key"):
        await models.check_model(Settings.load().overriding(OPENAI_API_KEY=KEY + "x"))
