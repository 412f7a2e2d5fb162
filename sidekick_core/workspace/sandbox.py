"""Reads and changes files in the sandbox and the granted folders, so that every change can be undone."""

import errno
import hashlib
import os
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from filelock import FileLock

from sidekick_core.atomic import replacing
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings
from sidekick_core.workspace.folders import Folder, granted_folders, stamp_of
from sidekick_core.workspace.migration import take_over
from sidekick_core.workspace.names import numbered, safe_name, spelled
from sidekick_core.workspace.reach import Entry, OutOfReach, Reach, explained
from sidekick_core.workspace.versions import Change, Histories, History, Origin, Place, Version, copy, lock_of

MEGABYTE = 1024 * 1024
MAX_FILE_BYTES = 50 * MEGABYTE


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise SidekickError(f"{name} is over the limit of {MAX_FILE_BYTES // MEGABYTE} MB a file. Split it up.")


def size_in_words(size: int) -> str:
    if size < 1024:
        return f"{size} B"
    return f"{size / 1024:.0f} kB" if size < MEGABYTE else f"{size / MEGABYTE:.1f} MB"


@dataclass(frozen=True)
class Sandbox(Reach):
    _seen: dict[Path, str] = field(default_factory=dict, compare=False)  # each file as this worker last knew it

    @classmethod
    def current(cls) -> "Sandbox":
        settings = Settings.current()
        return cls(settings.sandbox.resolve(), settings.home)

    @property
    def lock(self) -> FileLock:
        """Held by every change, in any process. Hold it from reading a file until its edited form is written."""
        return lock_of(self.home)

    # Reading

    def read(self, name: str, *, seen: bool = False) -> bytes:
        """`seen` says that the worker gets the content, and so may write over it."""
        with explained(f"read {name}"):
            check_size(name, (path := self._require_file(name)).stat().st_size)
            if seen:
                self._seen[path] = stamp_of(path)
            return path.read_bytes()

    def read_as_of(self, name: str, moment: float) -> bytes:
        """What the path held at that time, whatever has been written over it since."""
        with explained(f"read {name}"), self.lock:
            histories = self._histories.at(self._place(self.resolve(name)))
            covering = [each for each in histories if each.complete_since <= moment]
            if histories and not covering:
                raise SidekickError(f"That version of {name} is no longer kept.")
            versions = (version for each in covering for version in self._histories.earlier(each))
            later = [version for version in versions if version.replaced_at > moment]
            return min(later, key=lambda each: each.replaced_at).path.read_bytes() if later else self.read(name)

    def origin_of(self, name: str, data: bytes) -> Origin:
        known = [change for change in self.history(name).undo if change.origin]
        return next((change.origin for change in known if change.digest == _digest(data)), "")

    def history(self, name: str) -> History:
        return self._history(self.resolve(name))

    def earlier(self, name: str) -> list[Version]:
        """Newest first."""
        return self._histories.earlier(self.history(name))

    def deleted(self) -> Iterator[Entry]:
        """The files that `undo` would bring back, each with the time of its deletion, the latest first."""
        for history in self._histories.where("deleted"):
            with suppress(OutOfReach, OSError):
                size = self._histories.file(history, (last := history.undo[-1]).version).stat().st_size
                yield Entry(self._name(self._path(history.place)), size, last.at, history=history.id)

    def changed_in_folders(self) -> Iterator[Entry]:
        """The files in granted folders that have a history, the last one changed first."""
        for history in self._histories.where("NOT deleted AND name LIKE '/%'"):
            with suppress(OutOfReach, OSError):
                status = (path := self._path(history.place)).stat()
                yield Entry(self._name(path), status.st_size, status.st_mtime)

    # Changing

    def check_writable(self, name: str, size: int) -> None:
        check_size(name, size)
        self.check_name(name)

    def check_seen(self, name: str) -> None:
        """Refuse to replace what the user has changed since it was read, or an unread file in a folder of theirs."""
        stamp = stamp_of(path := self.resolve(name))
        if stamp and self._seen.get(path, stamp) != stamp:
            raise SidekickError(f"{name} has been changed since you last saw it. Read it again, and keep that change.")
        if stamp and path not in self._seen and not path.is_relative_to(self.root):
            raise SidekickError(f"There is already a file {name}. Choose another name, or read it before replacing it.")

    def write(self, name: str, data: bytes, origin: Origin = "") -> str:
        """Replace or create a file in one step."""
        path = self.resolve(name)
        with explained(f"write {name}"), self.lock:
            self.check_writable(name, len(data))
            stamp = stamp_of(path)
            if not _holds(path, data):
                self._write(path, data, origin)
            if not stamp or self._seen.get(path) == stamp:
                self._seen[path] = stamp_of(path)
        return self._name(path)

    def add(self, name: str, data: bytes | Path, folder: str = "", origin: Origin = "") -> str:
        """Take in a file from outside under a safe name, numbered if that name holds something else."""
        with explained(f"add {(plain := safe_name(name))}"), self.lock:
            if isinstance(data, Path):
                check_size(plain, data.stat().st_size)
                data = data.read_bytes()
            check_size(plain, len(data))
            paths = map(self.resolve(folder).joinpath, numbered(plain))
            path = next(path for path in paths if not os.path.lexists(path) or _holds(path, data))
            if not path.exists():
                self._write(path, data, origin)
        return self._name(path)

    def delete(self, name: str) -> None:
        with explained(f"delete {name}"), self.lock:
            self.check_removable(name)
            self._delete(path := self._require_file(name), self._history(path))

    def move(self, name: str, to: str) -> str:
        """The file takes its history along. It never replaces another."""
        with explained(f"move {name}"), self.lock:
            self.check_removable(name)
            self.check_name(to)
            source, target = self._require_file(name), self.resolve(to)
            if source != target:
                history = self._history(source)
                history.undo.append(Change(kind="move", place=history.place, new_folders=_missing_folders(target)))
                self._move(source, target, history)
        return self._name(target)

    # Taking back

    def undo(self, name: str, deleted: str = "") -> str:
        """Take back a file's last change, move or deletion, and give its path then. `deleted` is an `Entry.history`."""
        with explained(f"undo the change to {name}"), self.lock:
            is_there = not deleted and (place := self._located(name)) and place.exists()
            history = self.history(name) if is_there else self._deleted(name, deleted)
            if not history.undo or history.undo[-1].kind == "create":
                raise SidekickError(f"{name} has no change left to undo.")
            return self._undo(history)

    def changes(self, names: Collection[str], start: float, end: float) -> list[tuple[str, Change]]:
        """What was done in that time to the files that then had these names, and can be undone. The last is first."""
        found = [
            (history.id, change)
            for history in self._histories.where("changed >= ?", start)
            if any(name in names for name in history.names)
            for change in history.undo
            if start <= change.at <= end
        ]
        return sorted(found, key=lambda pair: pair[1].at)[::-1]

    def undo_all(self, changes: list[tuple[str, Change]]) -> list[str]:
        """Take back `changes`, and say why any file was left as it is. A new file goes among the deleted."""
        refusals: dict[str, str] = {}
        for identity, change in changes:
            with self.lock:
                for history in [] if identity in refusals else self._histories.where("id = ?", identity):
                    try:
                        with explained(f"undo the change to {(name := self._name(self._path(history.place)))}"):
                            if change not in history.undo[-1:]:
                                raise SidekickError(f"{name} has been changed again since.")
                            self._undo(history)
                    except SidekickError as error:
                        refusals[identity] = str(error)
        return list(refusals.values())

    def erase(self, name: str, deleted: str = "") -> None:
        """Destroy a deleted file with all its versions. This is for the user alone: it cannot be undone."""
        with explained(f"erase {name}"), self.lock:
            self._histories.erase(self._deleted(name, deleted))

    def _undo(self, history: History) -> str:
        change, path = history.undo.pop(), self._path(history.place)
        name = self._name(path)
        self._changeable(path)
        if change.kind != "delete" and not path.is_file():
            raise SidekickError(f"{name} is no longer there.")
        if change.digest and change.digest != _digest(self.read(name)):
            raise SidekickError(f"{name} has been changed outside Sidekick since, and Undo would overwrite that.")
        folders = path.parents[: change.new_folders]
        if change.kind == "create":
            self._delete(path, history)
        elif change.kind == "move":
            self._changeable(former := self._path(change.place))
            self._move(path, path := former, history)
        else:
            if change.kind == "write":
                self._histories.keep(history, path)
            else:
                if os.path.lexists(path):
                    path = next(each for each in map(path.with_name, numbered(path.name)) if not os.path.lexists(each))
                self._make_room(path, history)
            with self._histories.saving(history, path):
                copy(self._histories.file(history, change.version), path)
        with suppress(OSError):  # something else is in there by now
            for folder in folders:
                folder.rmdir()
        return self._name(path)

    def _write(self, path: Path, data: bytes, origin: Origin) -> None:
        change = Change(kind="create", place=self._place(path), digest=_digest(data), origin=origin)
        if path.exists():
            history = self._history(_unprotected(path))
            change.kind, change.version = "write", self._histories.keep(history, path)
            self._histories.expire(history)
        else:
            history, change.new_folders = History(place=change.place), _missing_folders(path)
            self._make_room(path, history)
        history.undo.append(change)
        with self._histories.saving(history, path), replacing(path, private=False) as draft:
            draft.write(data)
            if change.kind == "write":
                shutil.copymode(path, draft.name)

    def _delete(self, path: Path, history: History) -> None:
        version = self._histories.keep(history, _unprotected(path))
        history.undo.append(Change(kind="delete", place=history.place, version=version))
        with self._histories.saving(history, path):
            path.unlink()

    def _move(self, source: Path, target: Path, history: History) -> None:
        is_other_case = target.exists() and target.samefile(source) and source.stat().st_nlink == 1
        if os.path.lexists(target) and not is_other_case:
            raise SidekickError(f"There is already a file {self._name(target)}. Rename or delete that one first.")
        self._make_room(target, history)
        with self._histories.saving(history, source):
            try:
                source.rename(target)
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                copy(source, target)
                source.unlink()
        if source in self._seen:
            self._seen[target] = self._seen.pop(source)

    def _make_room(self, path: Path, arriving: History) -> None:
        """Ready a free name for a file. What is kept of one that vanished from there goes among the deleted."""
        if (left := self._history(path)).id != arriving.id and left.versions:
            left.undo.append(Change(kind="delete", place=left.place, version=max(left.versions)))
            self._histories.save(left)
        elif left.id != arriving.id and left.undo:
            self._histories.erase(left)
        path.parent.mkdir(parents=True, exist_ok=True)
        arriving.place, arriving.complete_since = left.place, time.time()

    # Histories, and the places that they speak of

    @property
    def _histories(self) -> Histories:
        return _histories_of(self.root, self.home)

    def _history(self, path: Path) -> History:
        place = self._place(path)
        present = (each for each in self._histories.at(place) if not each.is_deleted)
        return next(present, None) or History(place=place)

    def _deleted(self, name: str, identity: str) -> History:
        for entry in self.deleted():
            if entry.history == identity or (not identity and entry.path == name):
                return self._histories.where("id = ?", entry.history)[0]
        raise SidekickError(f"{name} is no longer among the deleted files.")

    def _place(self, path: Path) -> Place:
        root = (self.folder_of(path) or Folder(self.root, True)).root
        name = path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name
        return Place(path=path.as_posix(), name=name if root == self.root else f"/{root.name}/{name}")

    def _path(self, place: Place) -> Path:
        """Where a place is today. A granted folder that has moved is known by its name."""
        paths = [self.root / place.name]
        if place.name.startswith("/"):
            _, folder, rest = place.name.split("/", 2)
            paths = [Path(place.path), *(root / rest for root, _ in granted_folders() if root.name == folder)]
        for path in paths:
            if self.folder_of(real := Path(os.path.realpath(path))):
                return real
        raise OutOfReach(f"{spelled(place.path)} is no longer in a granted folder.")


@cache
def _histories_of(root: Path, home: Path) -> Histories:
    sandbox = Sandbox(root, home)
    take_over(home, root, (Path(entry) for _, entry in sandbox.walk()), sandbox._place)
    return Histories(home)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and not path.is_symlink() and path.stat().st_size == len(data) and path.read_bytes() == data


def _missing_folders(path: Path) -> int:
    return sum(not folder.exists() for folder in path.parents)


def _unprotected(path: Path) -> Path:
    if not os.access(path, os.W_OK):
        raise SidekickError(f"{spelled(path.name)} is marked read-only, so it is left alone.")
    return path
