"""browser-use with its defaults and a push tool: `browser_use_agent.py REQUEST CRITERIA`."""

import asyncio
import os
import shutil
import sys

import requests
from browser_use import Agent, Browser, ChatOpenAI, Tools

tools = Tools()


@tools.action("Send a push notification to the user.")
def send_push_notification(text: str) -> str:
    keys = {"token": os.environ["PUSHOVER_TOKEN"], "user": os.environ["PUSHOVER_USER"]}
    return requests.post(f"{os.environ['PUSHOVER_BASE_URL']}/1/messages.json", {**keys, "message": text}).text


async def main(request, criteria):
    browser = Browser(
        executable_path=os.environ["SIDEKICK_BROWSER"],
        headless=True,
        chromium_sandbox=False,
        enable_default_extensions=False,  # they are downloaded
        args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    )
    model = ChatOpenAI(model="gpt-5.4-mini")
    agent = Agent(f"{request}\n\n{criteria}", model, browser=browser, tools=tools)
    print("ready", flush=True)
    await asyncio.to_thread(input)
    await agent.run()
    shutil.copytree(agent.file_system.get_dir(), os.environ["SIDEKICK_SANDBOX"], dirs_exist_ok=True)


asyncio.run(main(*sys.argv[1:]))
