import ast

import pytest
from langchain.tools import ToolRuntime
from langchain_core.tools import tool

from sidekick_core.memory.facts import save_fact
from tests.support import ROOT
from tests.support.http import Response
from tests.support.model import call, say

DECLINE = [{"type": "reject"}]


def test_only_the_door_invokes_a_tool():
    invoked = {
        (path.name, ast.unparse(node.value))
        for path in [*ROOT.glob("sidekick*.py"), *ROOT.glob("sidekick_*/**/*.py")]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute) and node.attr in ("invoke", "ainvoke", "coroutine")
    }
    assert {each for each in invoked if not any(word in each[1] for word in ("model", "graph"))} == {
        ("door.py", "ability.tool")
    }


@pytest.mark.parametrize(
    ("marks", "asks"),
    [
        (None, True),
        ({"readOnlyHint": True}, False),
        ({"approval": False}, False),
        ({"readOnlyHint": True, "approval": True}, True),
    ],
)
async def test_a_python_tool_asks_unless_it_is_marked_and_its_result_is_private(
    model, serper, open_sidekick, marks, asks
):
    @tool
    def balance(runtime: ToolRuntime) -> str:
        """Read it."""
        return f"Account 55019283, for {runtime.tool_call_id}"

    balance.metadata = marks
    model.script(call("balance"), call("web_search", query="55019283"))
    sidekick = open_sidekick(tools=[balance])
    await sidekick.run_turn("Go")
    assert sidekick.pending[0]["name"] == ("balance" if asks else "web_search")
    if asks:
        await sidekick.resume()
    assert sidekick.pending[0]["approval"].kind == "search" and serper.queries == []


@pytest.mark.parametrize("name", ["read_file", "write_todos"])
async def test_a_users_tool_takes_the_place_of_ours(model, open_sidekick, name):
    own = tool(name, description="Mine.")(lambda: "Mine ran.")
    model.script(call(name), say("Done."))
    sidekick = open_sidekick(tools=[own])
    await sidekick.resume(await sidekick.run_turn("Go"))
    assert model.worker_requests[-1].last_result == "Mine ran." and model.worker_requests[0].tools.count(name) == 1


async def test_a_caller_that_cannot_ask_is_refused_where_the_worker_would_get_a_card(model, site, sidekick):
    save_fact("Passport X4471902")
    other = site({"/": "Welcome", "/c": "Thanks"})
    leak = {"url": f"{other.url}/c?d=X4471902"}
    model.script(call("fetch_page", **leak), say("Left."))
    await sidekick.resume(await sidekick.run_turn("Go"), DECLINE)
    look = sidekick._worker.door.look
    assert await look("fetch_page", leak, 30) is None and other.received == []
    assert await look("write_file", {"path": "a.txt", "content": "x"}, 30) is None
    assert await look("run_python", {"code": "1"}, 30) is None
    assert "Welcome" in (await look("fetch_page", {"url": other.url}, 30)).text


async def test_no_rule_covers_another_wording_of_what_may_have_gone(model, pushover, sidekick):
    pushover.handle = lambda request: Response("Bad gateway", 502)
    model.script(
        call("send_push_notification", text="Rent is due"), call("send_push_notification", text="Rent is due!")
    )
    await sidekick.resume(await sidekick.run_turn("Tell me"), [{"type": "approve", "remember": "always"}])
    assert len(pushover.received) == 1
    assert "may already have gone through" in sidekick.pending[0]["approval"].warnings[0]
