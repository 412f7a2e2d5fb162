"""Keeps the released path of every module that has moved importable, as the very same module."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

# The old package, the new one, and the modules. A renamed module is written "old:new".
_MOVES = [
    ("sidekick_core", "sidekick_core.agent", "worker checkpoints"),
    (
        "sidekick_core.guards",
        "sidekick_core.agent.middleware",
        "approvals budget context inbox outbound plan privacy request_shape steps types",
    ),
    ("sidekick_core.guards", "sidekick_core.net", "links:urls"),
    (
        "sidekick_core",
        "sidekick_core.conversation",
        "events journal view runs export history conversations:listing opening:user_messages "
        "unfinished:open_steps keeping:lasting_text",
    ),
    ("sidekick_core.verdict", "sidekick_core.net", "links:urls"),
    ("sidekick_core.verdict", "sidekick_core.sourcing", "amounts arithmetic money provenance"),
    ("sidekick_core", "sidekick_core.conversation.approvals", "decisions"),
    ("sidekick_core", "sidekick_core.privacy", "masking:vault sensitive:detection"),
    ("sidekick_core", "sidekick_core.storage", "database"),
    ("sidekick_core", "sidekick_core.models", "models:chat faults replies tracing"),
    ("sidekick_core", "sidekick_core.net", "addresses mcp_sessions"),
    ("sidekick_core", "sidekick_core.errands", "errands:store errand_runs:runs schedules"),
    ("sidekick_core", "sidekick_core.documents", "passages"),
    ("sidekick_core.tools", "sidekick_core.net", "download"),
    ("sidekick_core.tools", "sidekick_core.workspace", "sandbox versions"),
    (
        "sidekick_core.tools",
        "sidekick_core.documents",
        "charts converter documents:reading formats html_layout html_text pictures word text_cache",
    ),
    ("sidekick_core.tools", "sidekick_core.tools.servers", "mcp_config:config server_link:link user_servers:abilities"),
    ("sidekick_core.tools.mail", "sidekick_core.tools.mail.parsing", "reading html_text quotations"),
    ("sidekick_core.browser", "sidekick_core.browser.runtime", "driver locate logins processes proxy"),
    ("sidekick_core.browser", "sidekick_core.browser.reading", "page page_text controls"),
    ("sidekick_core.browser", "sidekick_core.browser.guard", "cards commits vocabulary"),
    ("sidekick_core.browser", "sidekick_core.browser.actions", "actions:acting filling looking pressing held tools"),
    ("sidekick_app", "sidekick_app.server", "access gatekeeper invitation scheduler"),
    ("sidekick_app", "sidekick_app", "desk:open_conversations"),
    ("sidekick_app", "sidekick_app.cli", "cli:commands doctor run_report terminal_approval"),
    ("sidekick_app", "sidekick_app.page", "component rendering markdown"),
    ("sidekick_app", "sidekick_app.page.chat", "chat transcript"),
    ("sidekick_app", "sidekick_app.page.approval", "approval_card"),
    ("sidekick_app", "sidekick_app.page.composer", "composer"),
    ("sidekick_app", "sidekick_app.page.sidebar", "sidebar"),
    ("sidekick_app", "sidekick_app.page.files", "files_panel file_previews"),
    ("sidekick_app", "sidekick_app.page.browser", "live_browser"),
    ("sidekick_app", "sidekick_app.page.settings", "settings_card"),
    ("sidekick_app", "sidekick_app.page.settings.model", "model_setup"),
    ("sidekick_app", "sidekick_app.page.settings.mail", "mail_setup"),
    ("sidekick_app", "sidekick_app.page.settings.errands", "errands_panel"),
    ("sidekick_app", "sidekick_app.page.settings.memory", "memory_panel"),
    ("sidekick_app", "sidekick_app.page.settings.tools", "tools_panel"),
    ("sidekick_core.tools", "sidekick_core.documents", "tables"),
    (
        "sidekick_core.tools.tables",
        "sidekick_core.documents.tables",
        "columns dates delimited layout numbers read rows workbook write",
    ),
    ("sidekick_core", "sidekick_core.agent", "guards:middleware"),
]
MOVED = {
    f"{old}.{name.partition(':')[0]}": f"{new}.{name.rpartition(':')[2]}"
    for old, new, names in _MOVES
    for name in names.split()
}


class _OldPaths(MetaPathFinder, Loader):
    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        is_now_a_package = MOVED.get(name, "").startswith(f"{name}.")
        return ModuleSpec(name, self) if name in MOVED and not is_now_a_package else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])


def former_names(package: str) -> Callable[[str], Any]:
    """The `__getattr__` of a package that took the name of a module, and so answers for what that held."""

    def look_up(name: str) -> Any:
        if name.startswith("__") or find_spec(f"{package}.{name}"):  # an import asks before it loads a submodule
            raise AttributeError(name)
        return getattr(import_module(MOVED[package]), name)

    return look_up


# First, or a moved package's modules would be loaded a second time under their old names.
sys.meta_path.insert(0, _OldPaths())
