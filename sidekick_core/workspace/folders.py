"""The user's own folders that Sidekick may read, or also change."""

import os
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sidekick_core.settings import Settings
from sidekick_core.workspace.names import spelled

SETTINGS = {True: "SIDEKICK_FOLDERS", False: "SIDEKICK_READ_ONLY_FOLDERS"}  # by whether it may change them


class Folder(NamedTuple):
    root: Path
    may_change: bool


def real_path(typed: str) -> Path:
    """Windows copies a path with quotation marks around it."""
    return Path(os.path.realpath(os.path.expanduser(typed.strip().strip("\"'"))))  # noqa: PTH111 (Path's would raise)


def granted_folders() -> list[Folder]:
    """As they are now, so that taking one back holds at once. A folder comes before any that contains it."""
    return _granted(stamp_of(Path(".env")), *map(os.environ.get, SETTINGS.values()))


@lru_cache(1)
def _granted(*_sources: object) -> list[Folder]:
    settings = Settings.load()
    rights = {
        real_path(typed): may_change
        for may_change, name in SETTINGS.items()
        for typed in settings.get(name).split(os.pathsep)
        if typed.strip()
    }
    return [Folder(root, rights[root]) for root in sorted(rights, key=lambda root: (-len(root.parts), root))]


def note_on_folders() -> str:
    """For the models. Empty where there are none."""
    folders = [
        spelled(root.as_posix()) + ("" if may_change else " (read only)") for root, may_change in granted_folders()
    ]
    how = "Every tool, and code, takes absolute paths in them. list_files' find takes words, or a name such as *.pdf."
    return f"The user's folders: {'; '.join(folders)}. {how}" if folders else ""


def stamp_of(path: Path) -> str:
    """Differs whenever the file has been changed, replaced or removed."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"
