import asyncio
import sys

import psutil
import pytest
from mcp import StdioServerParameters

from sidekick_core.net.mcp_sessions import McpServer, ServerLost, stdio_session
from tests.core.browser.worker import until

pytestmark = pytest.mark.slow

# Spoken by hand, since a server made with the SDK takes seconds to start.
PROGRAM = """import json, os, sys, time
for line in sys.stdin:
    request = json.loads(line)
    name = request.get("params", {}).get("name")
    if name == "die":
        os._exit(1)
    if name == "freeze":
        time.sleep(600)
    if "id" in request and name != "ignore":
        result = {
            "protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "test", "version": "1"},
            "tools": [{"name": "pid", "inputSchema": {"type": "object"}}],
            "content": [{"type": "text", "text": str(os.getpid())}],
        }
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def server_of(program=PROGRAM, command=sys.executable):
    parameters = StdioServerParameters(command=command, args=["-c", program])
    return McpServer("test", lambda: stdio_session("test", parameters))


@pytest.fixture
async def server():
    server = server_of()
    yield server
    await server.close()


async def pid_of(server):
    return int((await server.call_tool("pid", {})).content[0].text)


async def test_one_process_serves_every_call_until_closed(server):
    assert not server.is_open
    [pid] = set(await asyncio.gather(*(pid_of(server) for _ in range(3))))
    await server.close()
    assert not psutil.pid_exists(pid)
    assert await pid_of(server) != pid


@pytest.mark.parametrize(("fault", "words"), [("die", "closed"), ("freeze", "stopped answering")])
async def test_a_fault_in_a_call_is_reported_and_the_next_starts_afresh(server, monkeypatch, fault, words):
    pid = await pid_of(server)
    with monkeypatch.context() as impatient, pytest.raises(ServerLost, match=words):
        impatient.setattr(server, "_deadline", 0.2 if fault == "freeze" else 60)
        await server.call_tool(fault, {})
    await until(lambda: not psutil.pid_exists(pid))
    assert await pid_of(server) != pid


async def test_a_death_between_calls_is_reported_once(server):
    pid = await pid_of(server)
    psutil.Process(pid).kill()
    await until(lambda: not psutil.pid_exists(pid))
    with pytest.raises(ServerLost, match="lost what it held"):
        await pid_of(server)
    assert await pid_of(server) != pid


async def test_cancelling_a_call_keeps_the_session(server):
    pid = await pid_of(server)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(server.call_tool("ignore", {}), 0.05)
    assert await pid_of(server) == pid


async def test_closing_ends_a_call_that_is_waiting(server):
    await pid_of(server)
    waiting = asyncio.create_task(server.call_tool("ignore", {}))
    await pid_of(server)
    await server.close()
    with pytest.raises(ServerLost):
        await asyncio.wait_for(waiting, 20)


async def test_closing_before_the_start_ends_the_call(server):
    waiting = asyncio.create_task(pid_of(server))
    await asyncio.sleep(0)
    await server.close()
    with pytest.raises(ServerLost):
        await asyncio.wait_for(waiting, 20)


@pytest.mark.parametrize("broken", [{"program": "raise SystemExit(1)"}, {"command": "no-such-program"}])
async def test_a_server_that_cannot_start_says_so(broken):
    with pytest.raises(ServerLost, match="did not start"):
        await server_of(**broken).list_tools()
