"""The one folder that the worker reads and writes. Every path is checked here, and every change can be undone."""

import itertools
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath

from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings
from sidekick_core.workspace.versions import Versions

MEGABYTE = 1024 * 1024
MAX_FILE_BYTES = 50 * MEGABYTE
_UNPORTABLE = re.compile(
    r'[<>:"|?*\x00-\x1f\u202a-\u202e\u2066-\u2069]|[. ]+$|^(?:con|prn|aux|nul|com\d|lpt\d)(?=\.|$)', re.IGNORECASE
)
_UNFINISHED = ".sidekick-unfinished"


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

    def resolve(self, relative: str) -> Path:
        """The real place of a path, after following links."""
        written = relative.replace("\\", "/")
        # On Windows, merely resolving a network path would contact its server.
        if "\0" not in written and not PureWindowsPath(written).drive:
            path = Path(os.path.realpath(self.root / written))
            is_ours = self.home.is_relative_to(self.root) and path.is_relative_to(self.home)
            if path.is_relative_to(self.root) and not is_ours:
                return path
        raise SidekickError(f"{relative} is outside the sandbox. Use a relative path, such as notes/trip.md.")

    def name_of(self, relative: str) -> str:
        """The one spelling of a path that listings and the journal use."""
        return self.resolve(relative).relative_to(self.root).as_posix()

    def versions(self, relative: str) -> Versions:
        return Versions(self.home, self.resolve(relative))

    def entries(self, folder: str = "") -> Iterator[Entry]:
        """Every file under a folder, but for hidden ones and links that lead out."""
        for parent, folders, names in os.walk(self.resolve(folder)):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for name in sorted(name for name in names if not name.startswith(".")):
                relative = Path(parent, name).relative_to(self.root).as_posix()
                try:
                    if (path := self.resolve(relative)).is_file():
                        status = path.stat()
                        yield Entry(relative, status.st_size, status.st_mtime)
                except (SidekickError, OSError):
                    continue

    def read(self, relative: str) -> bytes:
        path = self.resolve(relative)
        with _explained(f"read {relative}"):
            if path.is_dir():
                raise SidekickError(f"{relative or '.'} is a folder, not a file.")
            if not path.is_file():
                names = ", ".join(entry.path for entry in itertools.islice(self.entries(), 20))
                raise SidekickError(f"There is no file {relative}. The sandbox holds: {names or 'nothing'}.")
            check_size(relative, path.stat().st_size)
            return path.read_bytes()

    def write(self, relative: str, data: bytes, *, authored: bool = False) -> str:
        """Replace or create a file in one step. `authored` says that all of it is the worker's own writing."""
        path, versions = self.resolve(relative), self.versions(relative)
        with _explained(f"write {relative}"), versions.lock:
            self.check_writable(relative, len(data))
            if not path.is_file() or path.stat().st_size != len(data) or path.read_bytes() != data:
                self._replace(path, data, versions)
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
        if not path.exists() and any(_UNPORTABLE.search(part) for part in parts):
            raise SidekickError(f'{relative} is not a valid name on every system. Leave out < > : " | ? *.')

    def add(self, name: str, data: bytes | Path, folder: str = "") -> str:
        """Take in a file from outside under a safe name, numbered if that name holds something else."""
        plain = _UNPORTABLE.sub("_", PureWindowsPath(name).name.strip()).lstrip(".") or "file"
        wanted = PurePosixPath(plain)
        # Most file systems allow 255 bytes.
        stem, suffix = (
            text.encode()[:most].decode(errors="ignore") for text, most in ((wanted.stem, 200), (wanted.suffix, 20))
        )
        with _explained(f"add {plain}"):
            if isinstance(data, Path):
                check_size(plain, data.stat().st_size)
                data = data.read_bytes()
            with self.versions(folder).lock:
                for number in itertools.count(1):
                    path = self.resolve(folder) / (f"{stem} ({number}){suffix}" if number > 1 else stem + suffix)
                    relative = path.relative_to(self.root).as_posix()
                    if not os.path.lexists(path):
                        self.check_writable(relative, len(data))
                        self._replace(path, data, self.versions(relative))
                        break
                    is_plain_file = path.is_file() and not path.is_symlink()
                    if is_plain_file and path.stat().st_size == len(data) and path.read_bytes() == data:
                        break
        return relative

    @staticmethod
    def _replace(path: Path, data: bytes, versions: Versions) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f"{_UNFINISHED}-{uuid.uuid4().hex}")
        try:
            with unfinished.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if path.is_file():
                shutil.copymode(path, unfinished)
                versions.keep_present()
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)
