"""Granted folders in the settings view."""

import os
from pathlib import Path

import platformdirs

from sidekick_app.page.rendering import render
from sidekick_app.page.settings.settings_card import list_card, save_to_env
from sidekick_core.errors import SidekickError
from sidekick_core.workspace.folders import SETTINGS, granted_folders, real_path


def build() -> None:
    list_card("folders_panel", show, [grant, remove])


def show() -> str:
    rights = dict(granted_folders())
    usual = (platformdirs.user_documents_path(), platformdirs.user_downloads_path(), platformdirs.user_desktop_path())
    offered = [path for path in usual if path.is_dir() and path.resolve() not in rights]
    return render("folders_panel", "items", sorted(rights.items()), offered)


def grant(path: str, may_change: bool = False) -> None:
    if not path.strip() or not (folder := real_path(path)).is_dir():
        raise SidekickError("There is no such folder on the computer that Sidekick runs on. Give its whole path.")
    if os.pathsep in str(folder):
        raise SidekickError(f"A folder with “{os.pathsep}” in its path cannot be granted. Rename it first.")
    _save(dict(granted_folders()) | {folder: bool(may_change)})


def remove(path: str) -> None:
    _save({root: may_change for root, may_change in granted_folders() if str(root) != path})


def _save(rights: dict[Path, bool]) -> None:
    roots = {name: [str(root) for root in rights if rights[root] == right] for right, name in SETTINGS.items()}
    save_to_env({name: os.pathsep.join(paths) for name, paths in roots.items()})
