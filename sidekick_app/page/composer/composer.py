"""What the boxes and their buttons do: Go, Stop, Reset, Attach and Suggest criteria."""

import asyncio
from typing import Any

from sidekick_app.open_conversations import sidekick_for
from sidekick_app.page.component import part
from sidekick_app.page.rendering import render
from sidekick_app.page.uploads import received, uploads_removed
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings


def build() -> None:
    part("composer", render("frame", "composer"), [send, suggest, stop, reset])


async def send(asked: dict[str, Any]) -> dict[str, str]:
    with uploads_removed(asked["attachments"]):
        _require_model()
        paths = await asyncio.to_thread(received, asked["attachments"])
        sidekick = sidekick_for(asked["conversation"] or None)
        await sidekick.send(asked["request"], asked["criteria"], attachments=paths, same_task=bool(asked.get("same")))
    return {"conversation": sidekick.conversation_id}


async def suggest(asked: dict[str, Any]) -> dict[str, str]:
    _require_model()
    return {"criteria": await sidekick_for(asked["conversation"] or None).suggest_criteria(asked["request"])}


async def stop(asked: dict[str, Any]) -> None:
    await sidekick_for(asked["conversation"]).stop()


async def reset(asked: dict[str, Any]) -> None:
    sidekick = sidekick_for(asked["conversation"])
    await sidekick.stop()
    await asyncio.to_thread(sidekick.cleanup)


def _require_model() -> None:
    """Refusing here keeps the set-up card in view, and the request in its box."""
    if not Settings.current().has_model:
        raise SidekickError("No model is set up yet. Save one on the Model card, then try again.")
