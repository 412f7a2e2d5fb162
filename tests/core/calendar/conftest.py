import re
from uuid import uuid4

import pytest

from sidekick_core.calendar.tools import calendar_abilities
from sidekick_core.workspace.sandbox import Sandbox
from tests.support.calendar import calendars, in_london, radicale  # noqa: F401


class Tools:
    """The calendar tools without a worker."""

    @property
    def abilities(self):
        return {ability.tool.name: ability for ability in calendar_abilities(Sandbox.current())}

    async def run(self, name, args, call=None):
        request = {"type": "tool_call", "id": call or uuid4().hex, "name": name, "args": args}
        return (await self.abilities[name].tool.ainvoke(request)).content

    async def read(self, start, end=None, **args):
        return await self.run("read_calendar", {"start": start, "end": end or start, **args})

    async def rows(self, start, end=None, **args):
        """The time and title of each event."""
        lines = (await self.read(start, end, **args)).splitlines()
        return [" ".join(line.split(" | ")[2:4]) for line in lines if " | " in line]

    async def id_on(self, day, **args):
        return re.search(r"^(\S+) \|", await self.read(day, **args), re.MULTILINE)[1]

    async def card(self, tool="save_event", **args):
        return await self.abilities[tool].gate(args)

    async def approve(self, tool="save_event", **args):
        return await self.run(tool, (await self.card(tool, **args)).args)


@pytest.fixture
def tools(in_london):  # noqa: F811
    return Tools()
