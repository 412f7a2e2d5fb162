"""The list of conversations: open, search, rename, export and delete."""

import hashlib
from datetime import date
from typing import Any

from sidekick_app.open_conversations import sidekick_for
from sidekick_app.page.component import part
from sidekick_app.page.rendering import render
from sidekick_core.conversation.export import as_markdown
from sidekick_core.conversation.listing import Conversation, list_conversations, rename_conversation

PAGE_LENGTH = 50


def build() -> None:
    part("sidebar", render("sidebar", "frame"), [listing, rename, export, delete])


def listing(asked: dict[str, Any]) -> dict[str, str]:
    """The list, unless the tab's `stamp` says that it already has this one."""
    limit = PAGE_LENGTH * asked["pages"]
    found = list_conversations(asked["search"], limit + 1)
    groups: dict[str, list[Conversation]] = {}
    for conversation in found[:limit]:
        groups.setdefault(_period(conversation.updated), []).append(conversation)
    html = render("sidebar", "listing", groups, asked["search"].strip(), len(found) > limit)
    stamp = hashlib.sha256(html.encode()).hexdigest()[:16]
    return {} if stamp == asked["stamp"] else {"html": html, "stamp": stamp}


def rename(asked: dict[str, Any]) -> None:
    rename_conversation(asked["conversation"], asked["title"])


def export(asked: dict[str, Any]) -> dict[str, str]:
    return {"markdown": as_markdown(asked["conversation"])}


async def delete(asked: dict[str, Any]) -> None:
    await sidekick_for(asked["conversation"]).delete()


def _period(updated: float) -> str:
    days = (date.today() - date.fromtimestamp(updated)).days
    return "Today" if days < 1 else "Yesterday" if days < 2 else "Last 7 days" if days < 7 else "Earlier"
