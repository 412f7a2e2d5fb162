"""Which paths the worker can reach, what they are called, and what is in them.

A file in the sandbox is called by its relative path, and one in a granted folder by its absolute path.
"""

import os
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from sidekick_core.atomic import UNFINISHED
from sidekick_core.errors import SidekickError
from sidekick_core.storage.database import folded
from sidekick_core.workspace.folders import Folder, granted_folders, real_path
from sidekick_core.workspace.names import UNPORTABLE, located, spelled

CROWD = 10  # with more files than this, a folder takes one line of a listing
_PROGRAM = (Path(__file__).resolve().parents[2], Path(sys.prefix).resolve())


class OutOfReach(SidekickError):
    pass


@dataclass(frozen=True)
class Entry:
    path: str
    size: int
    modified: float
    location: str = ""  # on the disk
    history: str = ""  # tells a deleted file from its namesakes


@contextmanager
def explained(doing: str) -> Iterator[None]:
    """The system's own message would show the full path."""
    try:
        yield
    except OSError as error:
        advice = " If another program has it open, close it there." if isinstance(error, PermissionError) else ""
        raise SidekickError(f"Could not {doing}: {error.strerror}.{advice}") from error


def _is_within(path: Path | str, folder: Path) -> bool:
    """In any case and spelling, since a Mac and Windows take them all for one."""
    return f"{folded(str(path))}{os.sep}".startswith(folded(str(folder)).rstrip(os.sep) + os.sep)


@dataclass(frozen=True)
class Reach:
    root: Path
    home: Path

    def resolve(self, name: str) -> Path:
        """The real place of a path, after following links."""
        if (place := self._located(name)) and self.folder_of(path := Path(os.path.realpath(place))):
            return path
        granted = ", ".join(spelled(folder.root.as_posix()) for folder in granted_folders())
        advice = f"the granted folders ({granted}), or is hidden" if granted else "any granted folder"
        raise OutOfReach(
            f"{name} is outside the sandbox and {advice}. The user can grant a folder in Settings, under Folders. "
            "A relative path, such as notes/trip.md, is in the sandbox."
        )

    def folder_of(self, path: Path) -> Folder | None:
        """The sandbox or the granted folder through which a real path can be reached."""
        home, env_file = self._own
        if _is_within(path, env_file) or (_is_within(path, home) and not self._is_in_sandbox_at_home(path)):
            return None
        if path.is_relative_to(self.root):
            return Folder(self.root, True)
        folder = next((folder for folder in granted_folders() if path.is_relative_to(folder.root)), None)
        # Hidden files are where other programs keep their keys.
        return None if not folder or _is_hidden(path, folder) or _is_in_system_folder(path, folder) else folder

    def name_of(self, name: str) -> str:
        """The one spelling of a path that listings and the journal use."""
        return self._name(self.resolve(name))

    def walk(self, folder: str = "", depth: int | None = None) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """The files and folders under a folder, with their names, but for hidden ones and links that lead out."""
        waiting = [(self.resolve(folder), 1)]
        while waiting:
            parent, level = waiting.pop()
            start, inner, found = f"{self._name(parent).rstrip('/')}/".removeprefix("./"), [], []
            # A Mac asks before a program may open Documents, and a refusal must not pass for an empty folder.
            with explained(f"list {folder}"), suppress(OSError if level > 1 else FileNotFoundError):
                found = sorted(os.scandir(parent), key=lambda entry: entry.name)
            for entry in found:
                with suppress(OSError):
                    if entry.name.startswith("."):
                        self._sweep(entry)
                    elif entry.is_dir():  # neither a link nor, on Windows, a junction
                        if os.path.realpath(entry) == entry.path and self.folder_of(path := Path(entry)):
                            inner.append((path, level + 1))
                            yield self._name(path), entry
                    elif entry.is_file() and self._may_list(entry):
                        yield start + spelled(entry.name), entry
            if level != depth:
                waiting += reversed(inner)

    def entries(self, folder: str = "") -> Iterator[Entry]:
        """Every file under a folder."""
        for name, entry in self.walk(folder):
            with suppress(OSError):  # it has just gone
                if entry.is_file():
                    yield Entry(name, (status := entry.stat()).st_size, status.st_mtime, entry.path)

    def everywhere(self) -> list[Entry]:
        """Every file in the sandbox and in those granted folders that can be listed."""
        found = {entry.path: entry for entry in self.entries()}
        for root, _ in granted_folders():
            with suppress(SidekickError):
                found |= {entry.path: entry for entry in self.entries(self._name(root))}
        return list(found.values())

    def check_name(self, name: str) -> None:
        """Refuse a path at which no file may be put."""
        folder = self._changeable(path := self.resolve(name))
        if path == folder.root or path.is_dir() or name.endswith(("/", "\\")):
            raise SidekickError(f"{name or '.'} is a folder. Give a file's name; its folders are made on need.")
        # The Files panel would not show it, and other programs obey files such as .env and .git/config.
        if _is_hidden(path, folder):
            raise SidekickError(f"{name} would be a hidden file. Choose a name that does not start with a dot.")
        if any(UNPORTABLE.search(part.name) for part in (path, *path.parents) if not part.exists()):
            raise SidekickError(f'{name} is not a valid name on every system. Leave out < > : " | ? *.')
        if folder.root == self.root and not (self.root / (parts := path.relative_to(self.root).parts)[0]).exists():
            for root, _ in granted_folders():
                if root.name == parts[0] or root.parts[1:] == parts[: len(root.parts) - 1]:
                    raise SidekickError(f"{name} would be in the sandbox. The user's folder is {self._name(root)}.")

    def check_removable(self, name: str) -> None:
        if _is_hidden(path := self.resolve(name), self._changeable(path)):
            raise SidekickError(f"{name} is a hidden file, so it is left alone.")
        if (place := self._located(name)) and place.is_symlink():
            raise SidekickError(f"{name} is a link to {self.name_of(name)}, so it is left alone.")

    @cached_property
    def _own(self) -> tuple[Path, Path]:
        return self.home.resolve(), real_path(".env")

    def _is_in_sandbox_at_home(self, path: Path) -> bool:
        return self._own[0] in self.root.parents and path.is_relative_to(self.root)

    def _located(self, name: str) -> Path | None:
        roots = [self.root, *dict(granted_folders())] if os.name == "nt" else []
        return located(self.root, name, {root.drive.lower() for root in roots})

    def _name(self, path: Path) -> str:
        return spelled((path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix())

    def _changeable(self, path: Path) -> Folder:
        name, folder = self._name(path), self.folder_of(path)
        inner = (each for each in granted_folders() if folder and _is_within(each.root, folder.root))
        if not folder or not next((each for each in inner if _is_within(path, each.root)), folder).may_change:
            raise SidekickError(f"{name} may only be read. The user can allow changes in Settings, under Folders.")
        if folder.root != self.root and not folder.root.is_dir():
            raise SidekickError(f"The folder {self._name(folder.root)} is not there. Is its drive connected?")
        if folder.root != self.root and any(_is_within(path, own) for own in _PROGRAM):
            raise SidekickError(f"{name} is part of Sidekick itself, so it is left alone.")
        return folder

    def _require_file(self, name: str) -> Path:
        if (path := self.resolve(name)).is_dir():
            raise SidekickError(f"{name or '.'} is a folder, not a file.")
        if path.is_file():
            return path
        if not path.is_relative_to(self.root):
            raise SidekickError(f"There is no file {name}.")
        names = ", ".join(entry.path for entry in islice(self.entries(), 20))
        raise SidekickError(f"There is no file {name}. The sandbox holds: {names or 'nothing'}.")

    def _may_list(self, file: os.DirEntry[str]) -> bool:
        """In a folder that can be reached, only a link or what .env links to may be out of reach."""
        is_plain = not file.is_symlink() and file.name != self._own[1].name
        return is_plain or bool(self.folder_of(Path(file).resolve()))

    def _sweep(self, entry: os.DirEntry[str]) -> None:
        """Remove a draft that a kill left behind. A fresh one may still be in use."""
        if entry.name.startswith(UNFINISHED) and entry.stat().st_mtime < time.time() - 3600:
            (shutil.rmtree if entry.is_dir() else os.unlink)(entry.path)


def _is_hidden(path: Path, folder: Folder) -> bool:
    return any(part.startswith(".") for part in path.parts[len(folder.root.parts) :])


def _is_in_system_folder(path: Path, folder: Folder) -> bool:
    """Windows hides AppData, and a Mac Library, by a mark and not by a dot."""
    for each in (path, *path.parents)[: len(path.parts) - len(folder.root.parts)]:
        with suppress(OSError):
            status = each.lstat()
            on_a_mac = getattr(status, "st_flags", 0) & stat.UF_HIDDEN
            if (on_a_mac or getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN) and each.is_dir():
                return True
    return False
