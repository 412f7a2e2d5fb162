"""One conversation's browser."""

from collections.abc import Callable
from typing import Any

from sidekick_core.abilities import Ability


class Browser:
    def __init__(self, sandbox: Any, report: Callable[[str], None]) -> None:
        self.is_open = False

    def abilities(self) -> list[Ability]:
        return []

    async def close(self) -> None:
        pass
