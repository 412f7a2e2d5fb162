"""What the boxes and their buttons do: Go, Stop, Reset, Attach and Suggest criteria."""

import asyncio
from pathlib import Path
from typing import Any

from sidekick_app.open_conversations import sidekick_for
from sidekick_app.page.component import part
from sidekick_app.page.rendering import render
from sidekick_app.server.gradio_internals import upload_folder
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings


def build() -> None:
    part("composer", render("frame", "composer"), [send, suggest, stop, reset])


async def send(asked: dict[str, Any]) -> dict[str, str]:
    _require_model()
    attachments = [uploaded(path) for path in asked["attachments"]]
    sidekick = sidekick_for(asked["conversation"] or None)
    await sidekick.send(asked["request"], asked["criteria"], attachments=attachments, same_task=bool(asked.get("same")))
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


def uploaded(given: str) -> Path:
    """The tab names the path, so it must be one that an upload made."""
    path = Path(given).resolve()
    if not (path.is_relative_to(upload_folder()) and path.is_file()):
        raise SidekickError(f"{path.name} was not uploaded here, or is gone. Attach it again.")
    return path
