"""What a sandbox file held before each change. Kept in SIDEKICK_HOME, where the worker cannot reach."""

import hashlib
import shutil
import sys
import unicodedata
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock


@cache
def _lock_of(home: Path) -> FileLock:
    """One object for the process, since only then may a thread that holds it take it again."""
    return FileLock(home / "versions.lock")


@dataclass(frozen=True)
class Version:
    number: int
    replaced_at: float
    path: Path


class Versions:
    """The past of one file."""

    def __init__(self, home: Path, file: Path) -> None:
        name = str(file)
        if sys.platform in ("darwin", "win32"):  # there, Notes.md and notes.md are one file
            name = unicodedata.normalize("NFC", name).casefold()
        self._file = file
        self._folder = home / "versions" / hashlib.sha256(name.encode(errors="replace")).hexdigest()[:24]
        self._authored = self._folder / "authored"
        self.lock = _lock_of(home)

    def earlier(self) -> list[Version]:
        """Newest first."""
        kept = [Version(int(path.stem), path.stat().st_mtime, path) for path in self._folder.glob("*.version")]
        return sorted(kept, key=lambda version: -version.number)

    def keep_present(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        number = max((version.number for version in self.earlier()), default=0) + 1
        shutil.copyfile(self._file, self._folder / "copying").replace(self._folder / f"{number}.version")

    def note_authored(self, data: bytes) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        self._authored.write_bytes(hashlib.sha256(data).digest())

    def is_authored(self, data: bytes) -> bool:
        """Whether this content is the worker's own writing, with nothing of the user's in it."""
        return self._authored.is_file() and self._authored.read_bytes() == hashlib.sha256(data).digest()
