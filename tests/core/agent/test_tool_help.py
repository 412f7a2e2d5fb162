"""Which tools a request lists, and what a weak model is told about its calls."""

import pytest

from tests.support.model import call, error, say

pytestmark = pytest.mark.slow


async def test_a_group_comes_once_with_its_prompt_and_stays(model, open_sidekick):
    sidekick = open_sidekick()
    model.script(call("more_tools", group="browser"), call("list_files"), say("One."), say("Two."))
    await sidekick.run_turn("First", "", [])
    await open_sidekick(sidekick.conversation_id).run_turn("Second", "", [])
    first, second, third, fourth = model.worker_requests
    assert "browser_navigate" in first.tools and "browser_click" not in first.tools and "cookie" not in first.text
    assert "browser_click" in second.tools and "cookie" in second.text
    assert "browser_file_upload" in second.tools and "browser_drag" not in second.tools
    assert third.extends(second) and fourth.extends(third)


@pytest.mark.parametrize("api", ["responses"])
async def test_on_openai_a_group_comes_after_the_history_and_keeps_the_cache(api, model, sidekick):
    model.script(*(call("more_tools", group=name) for name in ("later", "browser")), call("list_files"), say("Done."))
    await sidekick.run_turn("Go", "", [])
    first, second, third, fourth = model.worker_requests
    assert second.extends(first) and third.extends(second) and fourth.extends(third)
    assert "browser_click" not in second.tools and fourth.tools.count("browser_click") == 1
    assert "cookie" not in second.text and fourth.text.count("cookie") == 1


@pytest.mark.parametrize("api", ["responses"])
async def test_a_gateway_that_refuses_late_tools_gets_them_listed(api, model, sidekick):
    refusal = error(400, "Invalid value: 'additional_tools'.", "invalid_request_error")
    model.script(call("more_tools", group="browser"), refusal, call("list_files"), say("Done."))
    await sidekick.run_turn("Go", "", [])
    assert ["additional_tools" in request.text for request in model.worker_requests] == [False, True, False, False]
    assert sidekick.status == "met" and "browser_click" in model.worker_requests[-1].tools


async def test_a_tool_that_is_not_listed_yet_simply_works(model, sidekick):
    model.script(call("request_human_help", instructions="Sign in"), say("Done."))
    await sidekick.run_turn("Go", "", [])
    assert "request_human_help" not in model.worker_requests[0].tools and sidekick.paused
    await sidekick.resume([])
    assert "request_human_help" in model.worker_requests[1].tools


@pytest.mark.parametrize(
    "first",
    [
        say('I will do it: write_file(path="a.txt", content="one")'),
        say('```json\n[{"name": "write_file", "arguments": {"path": "a.txt", "content": "one"}}]\n```'),
        say('<function=write_file>{"path": "a.txt", "content": "one"}</function>'),
        call("write_file", arguments={"path": "a.txt", "content": "one"}),
    ],
)
async def test_a_written_or_wrapped_call_is_corrected(first, model, sidekick, sandbox_dir):
    model.script(first, call("write_file", path="a.txt", content="two"), say("Saved."))
    history = await sidekick.run_turn("Write a.txt", "", [])
    correction = model.worker_requests[1].items[-1]["content"]
    assert ("as text" in correction or "wrapped" in correction) and len(correction) < 200
    assert (sandbox_dir / "a.txt").read_text() == "two" and history[1]["content"] == "Saved."
    assert sidekick.view.task.usage.calls == 3 and sidekick.view.turn.attempts == 1


async def test_an_answer_about_a_tool_stands(model, sidekick):
    model.script(say("I can use write_file (it saves text)."), *[say('Call it as `web_search(query="x")`.')] * 2)
    assert "saves text" in (await sidekick.run_turn("What can you do?", "", []))[1]["content"]
    assert "Call it as" in (await sidekick.run_turn("How is search called?", "", []))[1]["content"]
