"""Skills in the settings view."""

from sidekick_app.page.rendering import render
from sidekick_app.page.settings.settings_card import settings_card
from sidekick_core.conversation.events import Args
from sidekick_core.errands.store import list_errands
from sidekick_core.settings import Settings
from sidekick_core.skills import store


def build() -> None:
    settings_card("skills_panel", [show, edit, save, remove])


def show(_: Args) -> Args:
    folder = Settings.current().home / "skills"
    return {"html": render("skills_panel", "items", *store.list_skills(), list_errands(), str(folder))}


def edit(data: Args) -> Args:
    return {"text": store.text_of(data["name"], store.TEXT), "code": store.text_of(data["name"], store.CODE)}


def save(data: Args) -> Args:
    store.save_files(data["name"], data["text"], data["code"])
    return show(data)


def remove(data: Args) -> Args:
    store.delete_skill(data["name"])
    return show(data)
