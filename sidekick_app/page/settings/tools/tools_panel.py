"""The user's own MCP servers in the settings view. The page cannot edit the file, since that would run programs."""

from sidekick_app.page.rendering import render
from sidekick_app.page.settings.settings_card import settings_card
from sidekick_core import engine
from sidekick_core.conversation.events import Args
from sidekick_core.tools.servers.config import config_path, read_config, reports


def build() -> None:
    settings_card("tools_panel", [show, check])


def show(_: Args) -> Args:
    config = read_config()
    current = {name: report for name, report in list(reports.items()) if report.entry == config.servers.get(name)}
    return {"html": render("tools_panel", "items", config, current, config_path())}


def check(data: Args) -> Args:
    from sidekick_core.tools.servers.abilities import UserServers

    servers = UserServers()
    try:
        engine.submit(servers.abilities()).result()
    finally:
        engine.submit(servers.close()).result()
    return show(data)
