"""The space that Sidekick uses, in the settings view."""

from sidekick_app.page.rendering import render
from sidekick_app.page.settings.settings_card import settings_card
from sidekick_core.conversation.events import Args
from sidekick_core.settings import Settings
from sidekick_core.storage.upkeep import SCREENSHOT_DAYS, space_used
from sidekick_core.workspace.sandbox import size_in_words


def build() -> None:
    settings_card("storage_panel", [show], days=SCREENSHOT_DAYS)


def show(_: Args) -> Args:
    used = space_used(home := Settings.current().home)
    parts = {name: size_in_words(size) for name, size in used.items() if size}
    return {"html": render("storage_panel", "items", parts, size_in_words(sum(used.values())), home)}
