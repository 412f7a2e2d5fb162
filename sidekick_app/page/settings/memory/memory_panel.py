"""Remembered facts in the settings view."""

from sidekick_app.page.rendering import render
from sidekick_app.page.settings.settings_card import settings_card
from sidekick_core.conversation.events import Args
from sidekick_core.memory.facts import delete_fact, list_facts, save_fact


def build() -> None:
    settings_card("memory_panel", [show, save, forget])


def show(_: Args) -> Args:
    return {"html": render("memory_panel", "items", list_facts())}


def save(data: Args) -> Args:
    save_fact(data["text"], data.get("id"))
    return show(data)


def forget(data: Args) -> Args:
    delete_fact(data["id"])
    return show(data)
