import asyncio
import itertools
import re
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from langchain_core.tools import ToolException, tool

from sidekick_app.server import scheduler
from sidekick_core.abilities import OutcomeUnknown
from sidekick_core.errands.store import Errand, save_errand
from sidekick_core.tools.servers.abilities import MAX_RESULT, UserServers
from tests.support.http import Response, Server
from tests.support.model import call, say
from tests.support.waiting import until

pytestmark = pytest.mark.slow

NOTES_SERVER = str(Path(__file__).with_name("notes_server.py"))
TIME = {"command": sys.executable, "args": ["-m", "mcp_server_time", "--local-timezone", "UTC"]}
NOON = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setenv("SIDEKICK_MCP_START_SECONDS", "120")


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("NOTES", str(tmp_path / "notes.txt"))
    (tmp_path / "notes.txt").touch()
    return tmp_path / "notes.txt"


@pytest.fixture
def notes(notebook):
    return {"command": sys.executable, "args": [NOTES_SERVER], "env": {"NOTES": "${NOTES}"}}


@pytest.fixture
async def servers():
    yield (servers := UserServers())
    await servers.close()


async def test_a_real_server_asks_unless_marked_safe_and_a_broken_one_is_reported(model, sidekick, mcp_json):
    mcp_json(broken={"command": "no-such-program --flag"}, time={**TIME, "safe": ["get_current_time"]})
    model.script(call("time__get_current_time", timezone="Asia/Tokyo"), call("time__convert_time", **NOON), say("Ok."))
    history = await sidekick.run_turn("What time is it?")
    assert "+09:00" in model.worker_requests[-1].last_result
    assert "time__convert_time" in model.worker_requests[0].tools
    [notice] = [entry["content"] for entry in history if entry["role"] == "notice"]
    assert re.search("broken server did not start.*no-such-program --flag.*not found.*“args”", notice)

    # The server calls this tool read-only, which is not for it to say.
    assert sidekick.pending[0]["approval"].title == "Use “convert time” from time?"
    await sidekick.resume(decisions=[{"type": "edit", "edited_action": {"args": {"time": "01:00"}}}])
    assert "T10:00:00+09:00" in model.worker_requests[-1].last_result
    assert sidekick.status == "met"


async def test_many_tools_load_on_demand_and_still_ask(api, model, open_sidekick, mcp_json, notes, notebook):
    mcp_json(time={**TIME, "safe": True}, one=notes, two=notes)

    def add(text):
        return call("one__notes_add", text=text, config="!")

    model.script(
        call("more_tools", group="servers", find="convert time")
        + call("more_tools", group="servers", find="add a note"),
        call("time__convert_time", **NOON),
        add("Declined"),
        add("Call [email_1]"),
        say("Noted."),
    )
    sidekick = open_sidekick()
    await sidekick.run_turn("Note that I must call ann@example.org")
    assert {"time__convert_time", "one__notes_add"} <= set(model.worker_requests[1].tools)
    assert "one__tag" not in model.worker_requests[1].tools
    assert "T21:00:00+09:00" in model.worker_requests[-1].last_result
    await sidekick.resume(decisions=[{"type": "reject"}])
    assert sidekick.pending[0]["approval"].details == [("Text", "Call ann@example.org"), ("Config", "!")]
    assert notebook.read_text() == ""
    await sidekick.resume()
    assert notebook.read_text() == "Call ann@example.org!\n"

    requests = model.worker_requests
    assert not [name for name in requests[0].tools if "__" in name]
    assert all(later.extends(earlier) for earlier, later in itertools.pairwise(requests[1:]))


async def test_of_hundreds_of_tools_only_those_found_lately_are_listed(model, sidekick, mcp_json, notes):
    mcp_json(big={**notes, "env": {"MORE": "600"}, "safe": True})
    searches = (call("more_tools", group="servers", find=f"shelf{number}") for number in range(30))
    model.script(call("no_such_tool"), sum(searches, say("")), call("big__read_shelf29_0"), say("Found."))
    await sidekick.run_turn("Look on the shelves")
    first, confused, found, last = model.worker_requests
    assert confused.tools == first.tools and len(first.raw) < 9_300
    assert "big__read_shelf29_0" in found.tools and len(found.tools) == len(first.tools) + 30
    assert last.last_result == "Found on a shelf."


async def test_a_server_lost_in_a_call_leaves_the_outcome_unknown(model, sidekick, mcp_json, notes, notebook):
    mcp_json(my=notes)
    model.script(call("my__notes_add", text="A", die=True), call("my__notes_add", text="B"), say("Unsure of A."))
    await sidekick.run_turn("Add two notes")
    await sidekick.resume()
    await sidekick.resume()
    assert [step.outcome for step in sidekick.view.task.steps] == ["unknown", "done"]
    assert notebook.read_text() == "A\nB\n"


async def test_names_results_and_the_environment_are_kept_in_bounds(servers, mcp_json, notes, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-servers")
    mcp_json(**{"My Notes ✎": {**notes, "safe": ["notes.add", "nope"]}})
    abilities = await servers.abilities()
    add, process_id, read_all, environment, tag = tools = [ability.tool for ability in abilities]
    assert tag.args["tags"]["items"] == {}
    assert len({tool.name for tool in tools if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", tool.name)}) == 5
    assert servers.problems == ["In mcp.json, “safe” of “My Notes ✎” names “nope”, which is not one of its tools."]

    text, *images = await read_all.ainvoke({})
    assert (text["text"].count("word"), abilities[2].longest_result) == (50_000, MAX_RESULT)
    assert [image["mime_type"] for image in images] == ["image/png"]
    with pytest.raises(ToolException, match="NOTES") as failure:
        await environment.ainvoke({})
    assert "OPENAI_API_KEY" not in str(failure.value)

    first = psutil.Process(int(await process_id.ainvoke({})))
    await servers.abilities()
    assert first.is_running(), "Loading the tools again restarted a server that had not changed."

    # A server that dies between calls leaves nothing in doubt.
    first.kill()
    await until(lambda: not first.is_running())
    second = psutil.Process(int(await process_id.ainvoke({})))
    with pytest.raises(ToolException, match="closed"):
        await add.ainvoke({"text": "Safe", "die": True})
    assert not second.is_running()


@pytest.mark.skipif(sys.platform == "win32", reason="It starts the server from a POSIX shell.")
async def test_a_removed_server_ends_with_what_it_started_though_no_task_follows(servers, mcp_json, notes):
    script = 'sleep 600 </dev/null >/dev/null & exec "$0" "$1"'
    mcp_json(my={**notes, "command": "sh", "args": ["-c", script, sys.executable, NOTES_SERVER]})
    server = psutil.Process(int(await (await servers.abilities())[1].tool.ainvoke({})))
    [helper] = server.children()
    mcp_json()
    await until(lambda: not server.is_running() and (not helper.is_running() or helper.status() == "zombie"))


async def test_a_server_that_knows_no_ping_keeps_its_state(servers, mcp_json):
    program = """
from mcp import types
from mcp.server.fastmcp import FastMCP
server, calls = FastMCP(), []
del server._mcp_server.request_handlers[types.PingRequest]
@server.tool()
def count() -> int:
    calls.append(1)
    return len(calls)
server.run()
"""
    mcp_json(tally={"command": sys.executable, "args": ["-c", program]})
    (ability,) = await servers.abilities()
    await ability.tool.ainvoke({})
    assert "2" in str(await ability.tool.ainvoke({}))


async def test_a_server_that_exits_at_once_is_said_to(servers, mcp_json):
    mcp_json(brief={"command": sys.executable, "args": ["-S", "-c", ""]})
    assert await servers.abilities() == []
    assert "did not start: it ended as soon as it began." in servers.problems[0]


async def test_streamable_http(servers, mcp_json, notebook):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process = psutil.Popen([sys.executable, NOTES_SERVER, str(port)], stderr=subprocess.DEVNULL)
    try:
        await until(lambda: any(each.laddr.port == port for each in process.net_connections()))
        mcp_json(web={"type": "http", "url": f"http://127.0.0.1:{port}/mcp"})
        add = (await servers.abilities())[0].tool
        assert await add.ainvoke({"text": "A"}) == "Added."
        with pytest.raises(OutcomeUnknown):  # well before the deadline of a call
            await asyncio.wait_for(add.ainvoke({"text": "B", "die": True}), 60)
        with pytest.raises(ToolException, match="could not be reached"):
            await add.ainvoke({"text": "C"})
        assert notebook.read_text() == "A\nB\n"
    finally:
        process.kill()
        process.wait()


async def test_each_kind_of_failed_start_is_explained_without_its_keys(servers, mcp_json, monkeypatch):
    monkeypatch.setenv("SIDEKICK_MCP_START_SECONDS", "5")
    Path(".env").write_text("NOTES_AUTH=open-sesame")
    with Server({"/mcp": Response("No.", 401)}) as web:
        mcp_json(
            silent={"command": sys.executable, "args": ["-c", "import sys; sys.stdin.read()"]},
            crashing={"command": sys.executable, "args": ["-c", "raise SystemExit('No licence')"]},
            locked={"url": f"{web.url}/mcp?key=open-sesame", "headers": {"Authorization": "Bearer ${env:NOTES_AUTH}"}},
            lost={"url": f"{web.url}/elsewhere"},
        )
        assert await servers.abilities() == []
    silent, crashing, locked, lost = servers.problems
    assert "did not answer within 5 seconds" in silent
    assert "No licence" in Path(re.search(r"output is in (.*\.log)", crashing)[1]).read_text()
    assert "HTTP 401. Check “headers”" in locked
    assert "HTTP 404. Check “url”" in lost
    assert "Bearer open-sesame" in [request.headers["Authorization"] for request in web.received]
    assert "open-sesame" not in str(servers.problems)


async def test_python_tools_ask_only_when_marked_or_given_a_card(model, open_sidekick):
    used = []

    @tool
    def look_up(text: str) -> str:
        """Look something up."""
        used.append(text)
        return "Found."

    @tool
    async def water_plants(litres: int) -> str:
        """Water the plants."""
        used.append(litres)
        return "Watered."

    look_up.metadata = {"approval": False}
    sidekick = open_sidekick(tools=[look_up, water_plants])
    model.script(
        call("look_up", text="[email_1]"), call("water_plants", litres=2), call("look_up", text="[card_2]"), say("Ok.")
    )
    await sidekick.run_turn("I am ann@example.org, with card 4111 1111 1111 1111")
    assert (used, sidekick.pending[0]["name"]) == (["ann@example.org"], "water_plants")
    await sidekick.resume()
    assert sidekick.pending[0]["approval"].warnings
    await sidekick.resume(decisions=[{"type": "reject"}])
    assert used == ["ann@example.org", 2]


async def test_a_scheduled_run_closes_its_servers_when_it_ends(model, tidy_desk, mcp_json, notes):
    mcp_json(my={**notes, "safe": True})
    model.script(lambda request: call(next(name for name in request.tools if "notes_add_" in name)), say("Done."))
    scheduler.tick(save_errand(Errand("Ask for its process id", schedule="hourly")).next_run)
    await until(lambda: model.judge_requests, 200)
    await until(lambda: not psutil.pid_exists(int(model.worker_requests[-1].last_result)))
