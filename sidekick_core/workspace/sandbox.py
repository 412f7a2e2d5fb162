"""The one folder that the worker reads and writes. Every path is checked here, and every change can be undone."""

import itertools
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from sidekick_core.atomic import UNFINISHED, replacing
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings
from sidekick_core.workspace.names import UNPORTABLE, located, numbered, safe_name, spelled
from sidekick_core.workspace.versions import Versions

MEGABYTE = 1024 * 1024
MAX_FILE_BYTES = 50 * MEGABYTE


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise SidekickError(f"{name} is over the limit of {MAX_FILE_BYTES // MEGABYTE} MB a file. Split it up.")


def size_in_words(size: int) -> str:
    if size < 1024:
        return f"{size} B"
    return f"{size / 1024:.0f} kB" if size < MEGABYTE else f"{size / MEGABYTE:.1f} MB"


@contextmanager
def _explained(doing: str) -> Iterator[None]:
    """The system's own message would show the full path."""
    try:
        yield
    except OSError as error:
        advice = " If another program has it open, close it there." if isinstance(error, PermissionError) else ""
        raise SidekickError(f"Could not {doing}: {error.strerror}.{advice}") from error


@dataclass(frozen=True)
class Entry:
    path: str
    size: int
    modified: float


@dataclass(frozen=True)
class Sandbox:
    root: Path
    home: Path

    @classmethod
    def current(cls) -> "Sandbox":
        settings = Settings.current()
        return cls(settings.sandbox.resolve(), settings.home.resolve())

    @property
    def lock(self) -> FileLock:
        """Held by every change, in any process. Hold it from reading a file until its edited form is written."""
        return Versions(self.home, self.root).lock

    def resolve(self, relative: str) -> Path:
        """The real place of a path, after following links."""
        if place := located(self.root, relative):
            path = Path(os.path.realpath(place))
            is_ours = self.home.is_relative_to(self.root) and path.is_relative_to(self.home)
            if path.is_relative_to(self.root) and not is_ours:
                return path
        raise SidekickError(f"{relative} is outside the sandbox. Use a relative path, such as notes/trip.md.")

    def name_of(self, relative: str) -> str:
        """The one spelling of a path that listings and the journal use."""
        return self._name(self.resolve(relative))

    def versions(self, relative: str) -> Versions:
        return Versions(self.home, self.resolve(relative))

    def entries(self, folder: str = "") -> Iterator[Entry]:
        """Every file under a folder, but for hidden ones and links that lead out."""
        for parent, folders, names in os.walk(self.resolve(folder)):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            self._sweep(Path(parent), names)
            for name in sorted(name for name in names if not name.startswith(".")):
                relative = self._name(Path(parent, name))
                try:
                    if (path := self.resolve(relative)).is_file():
                        status = path.stat()
                        yield Entry(relative, status.st_size, status.st_mtime)
                except (SidekickError, OSError):
                    continue

    def deleted(self) -> Iterator[Entry]:
        """The files that `undo` would bring back, each with the time of its deletion."""
        for versions in Versions.of_deleted(self.home):
            if versions.file.is_relative_to(self.root) and (earlier := versions.earlier()):
                yield Entry(self._name(versions.file), earlier[0].path.stat().st_size, earlier[0].replaced_at)

    def read(self, relative: str) -> bytes:
        path = self.resolve(relative)
        with _explained(f"read {relative}"):
            self._require_file(relative)
            check_size(relative, path.stat().st_size)
            return path.read_bytes()

    def read_as_of(self, relative: str, moment: float) -> bytes:
        """What the path held at that time, whatever has been written over it since."""
        versions = self.versions(relative)
        with _explained(f"read {relative}"), self.lock:
            if moment < versions.history().complete_since:
                raise SidekickError(f"That version of {relative} is no longer kept.")
            later = [version for version in versions.earlier() if version.replaced_at > moment]
            return later[-1].path.read_bytes() if later else self.read(relative)

    def write(self, relative: str, data: bytes, *, authored: bool = False) -> str:
        """Replace or create a file in one step. `authored` says that all of it is the worker's own writing."""
        path, versions = self.resolve(relative), self.versions(relative)
        with _explained(f"write {relative}"), self.lock:
            self.check_writable(relative, len(data))
            if not path.is_file() or path.stat().st_size != len(data) or path.read_bytes() != data:
                self._replace(versions, data)
                if authored:
                    versions.note_authored(data)
        return self.name_of(relative)

    def check_writable(self, relative: str, size: int) -> None:
        check_size(relative, size)
        path = self.resolve(relative)
        if path == self.root or path.is_dir() or relative.endswith(("/", "\\")):
            raise SidekickError(f"{relative or '.'} is a folder. Give a file's name; its folders are made on need.")
        parts = path.relative_to(self.root).parts
        # The Files panel would not show it, and other programs obey files such as .env and .git/config.
        if any(part.startswith(".") for part in parts):
            raise SidekickError(f"{relative} would be a hidden file. Choose a name that does not start with a dot.")
        if not path.exists() and any(UNPORTABLE.search(part) for part in parts):
            raise SidekickError(f'{relative} is not a valid name on every system. Leave out < > : " | ? *.')

    def check_removable(self, relative: str) -> None:
        if any(part.startswith(".") for part in self.resolve(relative).relative_to(self.root).parts):
            raise SidekickError(f"{relative} is a hidden file, so it is left alone.")
        if (place := located(self.root, relative)) and place.is_symlink():
            raise SidekickError(f"{relative} is a link to {self.name_of(relative)}, so it is left alone.")

    def add(self, name: str, data: bytes | Path, folder: str = "") -> str:
        """Take in a file from outside under a safe name, numbered if that name holds something else."""
        with _explained(f"add {(plain := safe_name(name))}"):
            if isinstance(data, Path):
                check_size(plain, data.stat().st_size)
                data = data.read_bytes()
            with self.lock:
                for path in map(self.resolve(folder).joinpath, numbered(plain)):
                    if not os.path.lexists(path):
                        self.check_writable(self._name(path), len(data))
                        self._replace(Versions(self.home, path), data)
                        break
                    is_plain_file = path.is_file() and not path.is_symlink()
                    if is_plain_file and path.stat().st_size == len(data) and path.read_bytes() == data:
                        break
        return self._name(path)

    def delete(self, relative: str) -> None:
        versions = self.versions(relative)
        with _explained(f"delete {relative}"), self.lock:
            self.check_removable(relative)
            self._require_file(relative)
            versions.keep_present()
            versions.note_deleted()
            versions.file.unlink()

    def move(self, relative: str, to: str) -> str:
        """The file takes its versions along. It never replaces another."""
        source, target = self.versions(relative), self.versions(to)
        with _explained(f"move {relative}"), self.lock:
            self.check_removable(relative)
            self._require_file(relative)
            self.check_writable(to, 0)
            if source.file != target.file:
                self._move(source, target)
                with target.changing() as history:
                    history.undo.append(source.file.relative_to(self.root).as_posix())
        return self._name(target.file)

    def undo(self, relative: str) -> str:
        """Take back the last change, move or deletion that has not been taken back. Gives the file's path then."""
        with _explained(f"undo the change to {relative}"), self.lock:
            versions = self._also_of_deleted(relative)
            if not (steps := versions.history().undo):
                raise SidekickError(f"{relative} has no change left to undo.")
            if isinstance(steps[-1], str):
                self._move(versions, versions := Versions(self.home, self.root / steps[-1]))
            elif version := next((each for each in versions.earlier() if each.number == steps[-1]), None):
                self._replace(versions, version.path.read_bytes(), undoable=False)
            else:
                raise SidekickError("That version is no longer kept.")
            with versions.changing() as history:
                history.undo = steps[:-1]
        return self._name(versions.file)

    def erase(self, relative: str) -> None:
        """Remove a file, present or deleted, with all its versions. This is for the user alone: it cannot be undone."""
        with _explained(f"erase {relative}"), self.lock:
            if (versions := self._also_of_deleted(relative)).file.exists():
                self.check_removable(relative)
                versions.file.unlink()
            versions.erase()

    def _name(self, path: Path) -> str:
        return spelled(path.relative_to(self.root).as_posix())

    def _require_file(self, relative: str) -> None:
        if (path := self.resolve(relative)).is_dir():
            raise SidekickError(f"{relative or '.'} is a folder, not a file.")
        if not path.is_file():
            names = ", ".join(entry.path for entry in itertools.islice(self.entries(), 20))
            raise SidekickError(f"There is no file {relative}. The sandbox holds: {names or 'nothing'}.")

    def _also_of_deleted(self, relative: str) -> Versions:
        """An odd name is resolved by looking at the disk, where a deleted file no longer is."""
        ours = (each for each in Versions.of_deleted(self.home) if each.file.is_relative_to(self.root))
        return next((each for each in ours if self._name(each.file) == relative), None) or self.versions(relative)

    def _move(self, source: Versions, target: Versions) -> None:
        is_there = os.path.lexists(target.file)
        is_other_case = is_there and target.file.samefile(source.file) and source.file.stat().st_nlink == 1
        if is_there and not is_other_case:
            raise SidekickError(f"There is already a file {self._name(target.file)}. Rename or delete that one first.")
        if not is_there and target.earlier():  # a deleted file had this name, and stays restorable under another
            others = (Versions(self.home, target.file.with_name(name)) for name in numbered(target.file.name))
            target.hand_to(aside := next(each for each in others if not (each.file.exists() or each.earlier())))
            aside.note_deleted()
        target.file.parent.mkdir(parents=True, exist_ok=True)
        source.file.rename(target.file)
        source.hand_to(target)

    def _replace(self, versions: Versions, data: bytes, *, undoable: bool = True) -> None:
        path = versions.file
        path.parent.mkdir(parents=True, exist_ok=True)
        self._sweep(path.parent, os.listdir(path.parent))  # noqa: PTH208 (a Path for each name is slow)
        with replacing(path, private=False) as draft:
            draft.write(data)
            if existed := path.is_file():
                shutil.copymode(path, draft.name)
                versions.keep_present(undoable=undoable)
        if not existed:
            versions.note_created()

    def _sweep(self, folder: Path, names: Iterable[str]) -> None:
        """Every write holds the lock, so an unfinished file that outlasts it was left by a kill."""
        for name in names:
            if name.startswith(UNFINISHED):
                with suppress(OSError), self.lock:
                    (folder / name).unlink()
