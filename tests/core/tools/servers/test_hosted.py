"""Hosted servers: signing in, broken tools, silence, and changes to mcp.json."""

import asyncio
import os

import pytest
import requests
from langchain_core.tools import ToolException

from sidekick_core.tools.servers import link, sign_in
from sidekick_core.tools.servers.abilities import UserServers
from sidekick_core.tools.servers.config import read_config, reports, sign_in_links, tokens_path
from sidekick_core.tools.servers.tokens import Tokens
from tests.support.hosted_mcp import Hosted, Issuer, tool
from tests.support.model import call, say
from tests.support.waiting import until

pytestmark = pytest.mark.slow


@pytest.fixture
async def new_servers():
    """Each stands for another conversation, or for Sidekick after a restart."""
    made = []
    yield lambda *args: made.append(UserServers(*args)) or made[-1]
    for servers in made:
        await servers.close()


@pytest.fixture
def hosted(mcp_json):
    with Hosted() as server:
        mcp_json(web=server.entry)
        yield server
        server.awake.set()


@pytest.fixture
def issuer(hosted):
    with Issuer() as hosted.issuer:
        yield hosted.issuer


async def sign_in_as_the_user():
    await sign_in.begin("web", read_config().servers["web"])
    if "web" in sign_in_links:
        page = await asyncio.to_thread(requests.get, sign_in_links["web"], timeout=60)
        assert "close this tab" in page.text
    await until(lambda: "web" not in sign_in_links)
    return reports["web"]


async def test_a_run_never_begins_a_sign_in_and_takes_up_one_made_later(hosted, issuer, new_servers):
    servers = new_servers()
    assert await servers.abilities() == [] and "asks you to sign in" in servers.problems[0]
    assert not issuer.received and not servers.have_changed
    assert list((await sign_in_as_the_user()).tools) == ["greet"]
    assert os.name == "nt" or tokens_path(hosted.entry["url"]).stat().st_mode & 0o077 == 0
    assert servers.have_changed
    [greet] = await servers.abilities()
    assert await greet.tool.ainvoke({}) == "Hello."

    issuer.access = issuer.refresh = set()
    with pytest.raises(ToolException, match="asks you to sign in"):
        await greet.tool.ainvoke({})
    assert hosted.calls == ["greet"] and not sign_in_links


@pytest.mark.parametrize("rotates", [True, False])
async def test_tokens_outlive_a_restart_and_are_refreshed_once_for_all(hosted, issuer, new_servers, rotates):
    issuer.rotates = rotates
    await sign_in_as_the_user()
    saved = Tokens.load(hosted.entry["url"])
    saved.expires -= issuer.lifetime
    saved.save()
    conversations = await asyncio.gather(new_servers().abilities(), new_servers().abilities())
    assert issuer.refreshes == 1
    issuer.access = set()  # taken back before its time
    assert await asyncio.gather(*(greet.tool.ainvoke({}) for [greet] in conversations)) == ["Hello."] * 2
    assert issuer.refreshes == 2


async def test_a_sign_in_that_fails_says_why(hosted, issuer):
    issuer.agrees = False
    assert "refused (“access_denied”)" in (await sign_in_as_the_user()).problem
    del issuer.routes["/oauth/register"]
    assert "put one in “headers”" in (await sign_in_as_the_user()).problem
    assert not tokens_path(hosted.entry["url"]).exists()


async def test_a_broken_definition_costs_only_its_own_tool(hosted, model, sidekick):
    tree = tool("tree", node={"$ref": "#/$defs/Node"})
    tree["inputSchema"]["$defs"] = {"Node": {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}}
    hosted.tools += [tool("lost", who={"$ref": "#/$defs/Gone"}), tool("far", who={"$ref": "other.json"}), tree]
    history = await sidekick.run_turn("Say hello")
    [notice] = [entry["content"] for entry in history if entry["role"] == "notice"]
    assert notice.endswith("broken definition: “lost”, “far”.") and sidekick.status == "met"
    assert [name for name in model.worker_requests[0].tools if "__" in name] == ["web__greet", "web__tree"]


async def test_a_silent_server_holds_up_one_conversation_briefly_and_joins_later(hosted, new_servers, monkeypatch):
    hosted.awake.clear()
    monkeypatch.setattr(link, "FIRST_WAIT_SECONDS", 0)
    shown = []
    assert await new_servers(shown.append).abilities() == [] and shown == ["Starting your tools (web)…", ""]
    monkeypatch.setattr(link, "FIRST_WAIT_SECONDS", 600)
    monkeypatch.setattr(link, "SILENT_WAIT_SECONDS", 0)
    servers = new_servers()
    assert await servers.abilities() == [] and "join the next" in servers.problems[0] and not servers.have_changed
    hosted.awake.set()
    await until(lambda: servers.have_changed)
    assert len(await servers.abilities()) == 1 and not servers.problems


async def test_taking_back_a_safe_mark_or_a_server_holds_at_once(hosted, model, sidekick, mcp_json):
    def unmark_and_greet(_):
        mcp_json(web=hosted.entry)
        return call("web__greet")

    mcp_json(web=hosted.entry | {"safe": True})
    model.script(call("web__greet"), unmark_and_greet, say("Once."))
    await sidekick.run_turn("Greet twice")
    assert sidekick.pending[0]["approval"].effect.target == "web__greet"
    mcp_json(web=hosted.entry | {"disabled": True})
    await sidekick.resume()
    assert hosted.calls == ["greet"] and [step.outcome for step in sidekick.view.task.steps] == ["done", "failed"]
    assert read_config().disabled == ["web"]
