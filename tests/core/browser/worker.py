"""Calls the browser's tools as the worker's middleware does, and finds refs in what they return."""

import re
import socket

from sidekick_core.browser.session import Browser
from sidekick_core.conversation.events import Facts
from tests.support.waiting import until as until

_resolve = socket.getaddrinfo


def resolve_only_loopback(host, *args, **options):
    """Names under .test lead to loopback. No other name is looked up, whatever Chromium asks for by itself."""
    if host and not re.fullmatch(r"127\.0\.0\.1|localhost|.+\.test", host):
        raise socket.gaierror
    return _resolve(host and "127.0.0.1", *args, **options)


class Worker:
    def __init__(self, sandbox, site=None):
        self.sandbox, self.site = sandbox, site
        self.reports = []
        self.browser = Browser(sandbox, self.reports.append)
        self.abilities = {one.tool.name.removeprefix("browser_"): one for one in self.browser.abilities()}
        self.seen = ""

    async def open(self, html, **routes):
        """Serve a page, with further routes by name, and go there."""
        self.server = self.site({"/": f"<!doctype html>{html}", **{f"/{k}": route for k, route in routes.items()}})
        self.seen = ""
        return await self.do("navigate", url=self.server.url)

    async def card(self, tool, **args):
        gate = self.abilities[tool].gate
        return await gate(args) if gate else None

    async def do(self, tool, **args):
        """An action that must not ask."""
        assert await self.card(tool, **args) is None
        return await self.run(tool, **args)

    async def run(self, tool, **args):
        call = {"type": "tool_call", "id": "1", "name": tool, "args": args}
        message = await self.abilities[tool].tool.ainvoke(call)
        self.facts = Facts(**message.artifact)
        self.seen += f"\n{message.content}"
        return message.content

    async def click(self, name):
        return await self.do("click", target=self.ref(name))

    def ref(self, name):
        """The latest ref given to a control of this name."""
        refs = re.findall(rf'"{re.escape(name)}" \[ref=(e\d+)\]', self.seen)
        assert refs, f"No control is named {name} in:{self.seen}"
        return refs[-1]

    @property
    def posts(self):
        return [request for request in self.server.received if request.method == "POST"]
