"""The settings view's cards in their order, with those that only list what a store holds."""

from sidekick_app.page.rendering import render
from sidekick_app.page.settings.connections import accounts
from sidekick_app.page.settings.errands import errands_panel
from sidekick_app.page.settings.folders import folders_panel
from sidekick_app.page.settings.model import model_setup
from sidekick_app.page.settings.phone import phone_setup
from sidekick_app.page.settings.settings_card import list_card
from sidekick_app.page.settings.tools import tools_panel
from sidekick_core.conversation.approvals.rules import confirm_rule, list_rules, revoke_rule
from sidekick_core.errands.store import list_errands
from sidekick_core.memory.facts import delete_fact, list_facts, save_fact
from sidekick_core.settings import Settings
from sidekick_core.skills import store
from sidekick_core.storage.upkeep import SCREENSHOT_DAYS, space_used
from sidekick_core.workspace.sandbox import size_in_words


def build() -> None:
    for card in (model_setup, folders_panel, accounts.MAIL, accounts.CALENDAR, phone_setup, errands_panel):
        card.build()
    list_card("skills_panel", _skills, [open_skill, store.save_files, store.delete_skill])
    list_card("rules_panel", lambda: render("rules_panel", "items", list_rules()), [confirm_rule, revoke_rule])
    list_card("memory_panel", lambda: render("memory_panel", "items", list_facts()), [save_fact, delete_fact])
    tools_panel.build()
    list_card("storage_panel", _storage, days=SCREENSHOT_DAYS)


def _skills() -> str:
    return render("skills_panel", "items", *store.list_skills(), list_errands(), Settings.current().home / "skills")


def open_skill(name: str) -> dict[str, str]:
    return {"text": store.text_of(name, store.TEXT), "code": store.text_of(name, store.CODE)}


def _storage() -> str:
    used = space_used(home := Settings.current().home)
    parts = {name: size_in_words(size) for name, size in used.items() if size}
    return render("storage_panel", "items", parts, size_in_words(sum(used.values())), home)
