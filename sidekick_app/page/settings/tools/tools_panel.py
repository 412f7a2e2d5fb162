"""The user's own MCP servers in the settings view. The page cannot edit the file, since that would run programs."""

from sidekick_app.page.rendering import render
from sidekick_app.page.settings.settings_card import settings_card
from sidekick_core import engine
from sidekick_core.conversation.events import Args
from sidekick_core.errors import SidekickError
from sidekick_core.tools.servers.config import (
    ServerEntry,
    config_path,
    read_config,
    reports,
    sign_in_links,
    tokens_path,
)


def build() -> None:
    settings_card("tools_panel", [show, check, sign_in, sign_out])


def show(_: Args) -> Args:
    config = read_config()
    current = {name: report for name, report in list(reports.items()) if report.entry == config.servers.get(name)}
    signed_in = [name for name, entry in config.servers.items() if entry.url and tokens_path(entry.url).exists()]
    return {"html": render("tools_panel", "items", config, current, config_path(), signed_in, dict(sign_in_links))}


def check(data: Args) -> Args:
    from sidekick_core.tools.servers.abilities import UserServers

    servers = UserServers()
    try:
        engine.submit(servers.abilities(wait_for_all=True)).result()
    finally:
        engine.submit(servers.close()).result()
    return show(data)


def sign_in(data: Args) -> Args:
    from sidekick_core.tools.servers.sign_in import begin

    engine.submit(begin(data["name"], _hosted(data["name"]))).result()
    return show(data)


def sign_out(data: Args) -> Args:
    tokens_path(_hosted(data["name"]).url).unlink(missing_ok=True)
    return check(data)


def _hosted(name: str) -> ServerEntry:
    if not ((entry := read_config().servers.get(name)) and entry.url):
        raise SidekickError(f"mcp.json no longer has a server “{name}” with a “url”.")
    return entry
