"""The user's rules in the settings view."""

from sidekick_app.page.rendering import render
from sidekick_app.page.settings.settings_card import settings_card
from sidekick_core.conversation.approvals.rules import confirm_rule, list_rules, revoke_rule
from sidekick_core.conversation.events import Args


def build() -> None:
    settings_card("rules_panel", [show, confirm, revoke])


def show(_: Args) -> Args:
    return {"html": render("rules_panel", "items", list_rules())}


def confirm(data: Args) -> Args:
    confirm_rule(data["id"])
    return show(data)


def revoke(data: Args) -> Args:
    revoke_rule(data["id"])
    return show(data)
