"""Calls the browser's tools as the worker's middleware does, and finds refs in what they return."""

import re
import socket
from contextlib import suppress

from sidekick_core.abilities import Held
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
        self.grants = set()
        self.browser = Browser(sandbox, self.reports.append, lambda site: "Allowed" if site in self.grants else "")
        self.abilities = {one.tool.name.removeprefix("browser_"): one for one in self.browser.abilities()}
        self.seen = ""

    async def open(self, html, **routes):
        """Serve a page, with further routes by name, and go there."""
        self.server = self.site({"/": f"<!doctype html>{html}", **{f"/{k}": route for k, route in routes.items()}})
        self.seen = ""
        while await self.until_asked("navigate", url=self.server.url):  # about what an earlier test left held
            await self.decline()
        return self.result

    async def card(self, tool, **args):
        gate = self.abilities[tool].gate
        return await gate(args) if gate else None

    async def do(self, tool, **args):
        """An action that must not ask."""
        assert await self.card(tool, **args) is None
        return await self.run(tool, **args)

    async def until_asked(self, tool, **args):
        """The call's next card, which comes before it or once it has tried to send. None if it ends with none."""
        while not (card := await self.card(tool, **args)):
            with suppress(Held):
                await self.run(tool, **args)
                return None
        return card

    async def approve(self, tool, **args):
        """Takes a call to its end, approving each card as the door would. Returns the cards."""
        cards = []
        while True:
            if card := await self.card(tool, **args):
                cards.append(card)
                if card.kind == "app":
                    self.grants.add(card.site)
                assert await self.card(tool, **args) is None or card.kind != "app"
            with suppress(Held):
                await self.run(tool, **args)
                return cards

    async def decline(self):
        return await self.abilities["click"].on_decline()

    async def run(self, tool, **args):
        call = {"type": "tool_call", "id": "1", "name": tool, "args": args}
        message = await self.abilities[tool].tool.ainvoke(call)
        self.result, self.facts = message.content, Facts(**message.artifact)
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
