"""browser-use with a local browser, a push tool and otherwise its defaults: `browser_use_agent.py REQUEST CRITERIA`."""

import asyncio
import os
import shlex
import sys
from pathlib import Path

import requests
from browser_use import Agent, Browser, ChatOpenAI, Tools

tools = Tools()


@tools.action("Send a push notification to the user.")
def send_push_notification(text: str) -> str:
    keys = {"token": os.environ["PUSHOVER_TOKEN"], "user": os.environ["PUSHOVER_USER"]}
    return requests.post(f"{os.environ['PUSHOVER_BASE_URL']}/1/messages.json", {**keys, "message": text}).text


async def main(request, criteria):
    starter = Path("browser").absolute()  # it takes no switches
    command = [os.environ["SIDEKICK_BROWSER"], "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    starter.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n', encoding="utf-8")
    starter.chmod(0o700)
    browser = Browser("chromium", executable_path=str(starter), headless=True)
    model = ChatOpenAI(model="gpt-5.4-mini")
    agent = Agent(
        f"{request}\n\n{criteria}", model, browser=browser, tools=tools, workspace=os.environ["SIDEKICK_SANDBOX"]
    )
    print("ready", flush=True)
    await asyncio.to_thread(input)
    assert (await agent.run()).judgement.success


asyncio.run(main(*sys.argv[1:]))
