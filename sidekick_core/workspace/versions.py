"""What a sandbox file held before each change. Kept in SIDEKICK_HOME, where the worker cannot reach."""

import hashlib
import json
import os
import shutil
import sys
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

from filelock import FileLock

KEPT_DAYS = 90
ALWAYS_KEPT = 10


@cache
def _lock_of(home: Path) -> FileLock:
    """One object for the process, since only then may a thread that holds it take it again."""
    return FileLock(home / "versions.lock")


@dataclass(frozen=True)
class Version:
    number: int
    replaced_at: float
    path: Path


@dataclass
class History:
    # What each Undo goes back to, the next one last: a version's number, or the path that the file was moved from.
    undo: list[int | str]
    # Versions that are not listed here, as those of release 0.1.0 are not, stay until the user erases them.
    may_expire: list[int] = field(default_factory=list)
    complete_since: float = 0.0  # what the path held before this time is not known


class Versions:
    """The past of one file. Whatever changes it must hold `lock`."""

    def __init__(self, home: Path, file: Path) -> None:
        name = str(file)
        if sys.platform in ("darwin", "win32"):  # there, Notes.md and notes.md are one file
            name = unicodedata.normalize("NFC", name).casefold()
        self.file = file
        self._folder = home / "versions" / hashlib.sha256(os.fsencode(name)).hexdigest()[:24]
        self._authored, self._deleted = self._folder / "authored", self._folder / "deleted"
        self.lock = _lock_of(home)

    @classmethod
    def of_deleted(cls, home: Path) -> Iterator["Versions"]:
        for mark in home.glob("versions/*/deleted"):
            with suppress(FileNotFoundError):
                if not os.path.lexists(file := Path(os.fsdecode(mark.read_bytes()))):
                    yield cls(home, file)

    def earlier(self) -> list[Version]:
        """Newest first."""
        kept = []
        for path in self._folder.glob("*.version"):
            with suppress(FileNotFoundError):  # it has just expired
                kept.append(Version(int(path.stem), path.stat().st_mtime, path))
        return sorted(kept, key=lambda version: -version.number)

    def history(self) -> History:
        try:
            return History(**json.loads((self._folder / "history.json").read_bytes()))
        except (FileNotFoundError, ValueError):
            return History([version.number for version in reversed(self.earlier())])

    @contextmanager
    def changing(self) -> Iterator[History]:
        yield (history := self.history())
        self._folder.mkdir(parents=True, exist_ok=True)
        (draft := self._folder / "copying").write_text(json.dumps(asdict(history)), encoding="utf-8")
        draft.replace(self._folder / "history.json")

    def keep_present(self, *, undoable: bool = True) -> None:
        with self.changing() as history:
            self._folder.mkdir(parents=True, exist_ok=True)
            number = max((version.number for version in self.earlier()), default=0) + 1
            copy = shutil.copyfile(self.file, self._folder / "copying")
            os.utime(copy, (now := time.time(), now))  # the file system's own clock can lag the journal's
            copy.replace(self._folder / f"{number}.version")
            history.undo += [number] * undoable
            history.may_expire += [number] * (number > 1)
            self._drop_expired(history)

    def _drop_expired(self, history: History) -> None:
        for version in self.earlier()[ALWAYS_KEPT:]:
            if version.number in history.may_expire and version.replaced_at < time.time() - KEPT_DAYS * 86400:
                version.path.unlink()
                history.may_expire.remove(version.number)
                history.undo = [step for step in history.undo if step != version.number]
                history.complete_since = max(history.complete_since, version.replaced_at)

    def note_created(self) -> None:
        self._deleted.unlink(missing_ok=True)
        if not self.earlier():
            with self.changing() as history:
                history.undo, history.complete_since = [], time.time()

    def note_deleted(self) -> None:
        self._deleted.write_bytes(os.fsencode(self.file))

    def hand_to(self, other: "Versions") -> None:
        """Let the past follow its file to a path that has no versions."""
        if other._folder != self._folder:
            other.erase()
            with suppress(FileNotFoundError):
                self._folder.rename(other._folder)
        with other.changing() as history:
            history.complete_since = time.time()

    def erase(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._folder)

    def note_authored(self, data: bytes) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        self._authored.write_bytes(hashlib.sha256(data).digest())

    def is_authored(self, data: bytes) -> bool:
        """Whether this content is the worker's own writing, with nothing of the user's in it."""
        return self._authored.is_file() and self._authored.read_bytes() == hashlib.sha256(data).digest()
