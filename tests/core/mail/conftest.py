import re
from contextlib import ExitStack

import pytest

from sidekick_core.mail.tools import mail_abilities
from sidekick_core.workspace.sandbox import Sandbox


class Tools:
    """The mail tools without a worker: `await tools.read_mail(id=...)`."""

    def __init__(self):
        self.abilities = {ability.tool.name: ability for ability in mail_abilities(Sandbox.current())}

    def __getattr__(self, name):
        return lambda **args: self.abilities[name].tool.ainvoke(args)

    async def card(self, **args):
        return await self.abilities["send_mail"].gate(args)

    async def approve(self, **args):
        return await self.send_mail(**(await self.card(**args)).args)

    async def subjects(self, query, **args):
        return [row.rpartition(" | ")[2] for row in (await self.search_archive(query=query, **args)).splitlines()[1:]]

    async def newest(self, query=""):
        return re.search(r"^(\S+) \|", await self.search_archive(query=query), re.MULTILINE)[1]

    async def read(self, query="", **args):
        return await self.read_mail(id=await self.newest(query), **args)


@pytest.fixture
def tools(mail):
    return Tools()


@pytest.fixture
def behind(mail, monkeypatch):
    """`behind(Yahoo)` puts that provider's stand-in before the account."""
    with ExitStack() as servers:

        def start(kind):
            provider = servers.enter_context(kind(mail.dovecot))
            monkeypatch.setenv("SIDEKICK_IMAP_URL", provider.url)
            return provider

        yield start
