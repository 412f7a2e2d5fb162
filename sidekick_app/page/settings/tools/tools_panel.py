"""The user's own MCP servers in the settings view. The page cannot edit the file, since that would run programs."""

from sidekick_app.page.rendering import render
from sidekick_app.page.settings.settings_card import list_card
from sidekick_core import engine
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
    list_card("tools_panel", show, [check, sign_in, sign_out])


def show() -> str:
    config = read_config()
    current = {name: report for name, report in list(reports.items()) if report.entry == config.servers.get(name)}
    signed_in = [name for name, entry in config.servers.items() if entry.url and tokens_path(entry.url).exists()]
    return render("tools_panel", "items", config, current, config_path(), signed_in, dict(sign_in_links))


def check() -> None:
    from sidekick_core.tools.servers.abilities import UserServers

    servers = UserServers()
    try:
        engine.submit(servers.abilities(wait_for_all=True)).result()
    finally:
        engine.submit(servers.close()).result()


def sign_in(name: str) -> None:
    from sidekick_core.tools.servers.sign_in import begin

    engine.submit(begin(name, _hosted(name))).result()


def sign_out(name: str) -> None:
    tokens_path(_hosted(name).url).unlink(missing_ok=True)
    check()


def _hosted(name: str) -> ServerEntry:
    if not ((entry := read_config().servers.get(name)) and entry.url):
        raise SidekickError(f"mcp.json no longer has a server “{name}” with a “url”.")
    return entry
