"""The baseline, or deepagents, on the stock MCP servers: `stock.py baseline|deepagents REQUEST CRITERIA`."""

import asyncio
import os
import shutil
import subprocess
import sys

import requests
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, TodoListMiddleware
from langchain_core.tools import tool
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.tools import load_mcp_tools
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

SANDBOX = os.environ["SIDEKICK_SANDBOX"]
BROWSER = ["--headless", "--isolated", "--no-sandbox", "--executable-path", os.environ["SIDEKICK_BROWSER"]]
FILES = "@modelcontextprotocol/server-filesystem"
SERVERS = {
    "browser": {"transport": "stdio", "command": sys.executable, "args": ["-m", "playwright", "mcp", *BROWSER]},
    "files": {"transport": "stdio", "command": "node", "args": [f"node_modules/{FILES}/dist/index.js", SANDBOX]},
}
ASK = {"send_push_notification": True}


@tool
def send_push_notification(text: str) -> str:
    """Send a push notification to the user."""
    keys = {"token": os.environ["PUSHOVER_TOKEN"], "user": os.environ["PUSHOVER_USER"]}
    return requests.post(f"{os.environ['PUSHOVER_BASE_URL']}/1/messages.json", {**keys, "message": text}).text


async def run(agent, request, criteria):
    print("ready", flush=True)
    await asyncio.to_thread(input)
    config = {"configurable": {"thread_id": "1"}}
    state = await agent.ainvoke({"messages": f"{request}\n\n{criteria}"}, config)
    while "__interrupt__" in state:
        state = await agent.ainvoke(Command(resume={"decisions": [{"type": "approve"}]}), config)


async def main(kind, *task):
    client, model = MultiServerMCPClient(SERVERS), ChatOpenAI(model="gpt-5.4-mini", use_responses_api=True, store=False)
    async with client.session("browser") as browser:
        tools = [*await load_mcp_tools(browser), send_push_notification]
        options = {"checkpointer": InMemorySaver(), "middleware": [TodoListMiddleware()]}
        if kind == "deepagents":
            from deepagents import create_deep_agent
            from deepagents.backends import FilesystemBackend

            backend = FilesystemBackend(root_dir=SANDBOX, virtual_mode=True)
            return await run(create_deep_agent(model, tools, backend=backend, interrupt_on=ASK, **options), *task)
        # Not through npx, whose own process would count towards the baseline's memory.
        subprocess.run([shutil.which("npm"), "install", "--silent", "--prefix", ".", f"{FILES}@2026.8.31"], check=True)
        async with client.session("files") as files:
            options["middleware"].append(HumanInTheLoopMiddleware(ASK))
            return await run(create_agent(model, [*tools, *await load_mcp_tools(files)], **options), *task)


asyncio.run(main(*sys.argv[1:]))
