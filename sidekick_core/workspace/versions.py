"""Each file's history: a row in the database, and its earlier contents in SIDEKICK_HOME/versions/ID/N.version."""

import filecmp
import json
import os
import shutil
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from filelock import FileLock
from pydantic import BaseModel, Field

from sidekick_core.atomic import replacing
from sidekick_core.storage.database import database, folded
from sidekick_core.workspace.folders import stamp_of
from sidekick_core.workspace.names import spelled

KEPT_DAYS = 90
ALWAYS_KEPT = 10
Origin = Literal["", "web", "table"]  # downloaded from the public web, or made whole by write_table


class Place(BaseModel):
    path: str  # absolute, on the computer where it was recorded
    name: str  # what stays true when its folder moves: a/b.txt in the sandbox, /Documents/a/b.txt in a granted folder


class Change(BaseModel):
    kind: Literal["create", "write", "move", "delete"]
    place: Place  # where the file was before
    at: float = Field(default_factory=time.time)
    version: int = 0  # what it held before
    digest: str = ""  # of what was written
    origin: Origin = ""
    new_folders: int = 0  # how many had to be made for it


class History(BaseModel):
    place: Place
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    undo: list[Change] = []  # the next to be taken back is last
    versions: dict[int, float] = {}  # when each was replaced
    lasting: int = 1  # versions up to this one never expire
    complete_since: float = 0.0  # what its name held before this time is not known

    @property
    def names(self) -> set[str]:
        """All that tools may have called the file."""
        places = [self.place, *(change.place for change in self.undo)]
        return {spelled(name) for place in places for name in (place.path, place.name)}

    @property
    def is_deleted(self) -> bool:
        return bool(self.undo) and self.undo[-1].kind == "delete"


class Version(NamedTuple):
    number: int
    replaced_at: float
    path: Path


def copy(source: Path, target: Path) -> None:
    """Whole or not at all, with the date and the permissions."""
    with source.open("rb") as content, replacing(target) as draft:
        shutil.copyfileobj(content, draft)
        draft.flush()
        with suppress(OSError):  # some drives keep neither
            shutil.copystat(source, draft.name)


def comparable(name: str) -> str:
    return folded(name) if sys.platform in ("darwin", "win32") else name  # there, Notes.md and notes.md are one file


@cache
def lock_of(home: Path) -> FileLock:
    """One object for the process, since only then may a thread that holds it take it again."""
    return FileLock(home / "versions.lock")


class Histories:
    """Whatever changes one must hold `lock_of(home)`."""

    def __init__(self, home: Path) -> None:
        self._home, self._query = home, database(home).query

    def where(self, condition: str, *values: str | float) -> list[History]:
        """The most recently changed first."""
        if self._query("SELECT 1 FROM file_histories WHERE next IS NOT NULL"):
            self._settle()
        rows = self._query(f"SELECT body FROM file_histories WHERE {condition} ORDER BY changed DESC", values)
        return [_loaded(row["body"]) for row in rows]

    def at(self, place: Place) -> list[History]:
        """Those of the file at a place and of its deleted namesakes, even if its folder was moved or copied."""
        path = _key(place.path)
        found = self.where("path = ? OR name = ?", path, _key(place.name))
        here = [each for each in found if _key(each.place.path) == path]
        moved = [each for each in found if _key(each.place.path) != path and _has_left(each.place, place)]
        return [each.model_copy(update={"place": place}) for each in here + moved]

    def earlier(self, history: History) -> list[Version]:
        """Newest first."""
        kept = (Version(number, at, self.file(history, number)) for number, at in history.versions.items())
        return sorted((version for version in kept if version.path.exists()), reverse=True)

    def file(self, history: History, number: int) -> Path:
        return self._home / "versions" / history.id / f"{number}.version"

    def keep(self, history: History, path: Path) -> int:
        """Copy a file's present content into its history, and give that version's number."""
        number = max(history.versions, default=0) + 1
        self.file(history, number).parent.mkdir(parents=True, exist_ok=True)
        copy(path, self.file(history, number))
        history.versions[number] = time.time()
        return number

    def expire(self, history: History) -> None:
        """Only after a new change: an Undo is on its way to the old versions."""
        for old in self.earlier(history)[ALWAYS_KEPT:]:
            if old.number > history.lasting and old.replaced_at < time.time() - KEPT_DAYS * 86400:
                old.path.unlink()
                del history.versions[old.number]
                history.undo = [change for change in history.undo if change.version != old.number]
                history.complete_since = max(history.complete_since, old.replaced_at)

    def save(self, history: History) -> None:
        place = history.place
        self._query(
            "INSERT OR REPLACE INTO file_histories (id, path, name, deleted, changed, body) VALUES (?, ?, ?, ?, ?, ?)",
            (
                history.id,
                _key(place.path),
                _key(place.name),
                history.is_deleted,
                time.time(),
                json.dumps(history.model_dump()),
            ),
        )

    @contextmanager
    def saving(self, history: History, path: Path) -> Iterator[None]:
        """Save a history if the block changes `path`, even when the process is killed just then."""
        self._query(
            "INSERT INTO file_histories (id, next, watched, stamp) VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT DO UPDATE SET next = ?2, watched = ?3, stamp = ?4",
            (history.id, json.dumps(history.model_dump()), os.fsencode(path), stamp_of(path)),
        )
        yield
        self.save(history)

    def erase(self, history: History) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._home / "versions" / history.id)
        self._query("DELETE FROM file_histories WHERE id = ?", (history.id,))

    def _settle(self) -> None:
        """Look whether a change that broke off took place."""
        with lock_of(self._home):
            for row in self._query("SELECT * FROM file_histories WHERE next IS NOT NULL"):
                if stamp_of(Path(os.fsdecode(row["watched"]))) != row["stamp"]:
                    self.save(_loaded(row["next"]))
                elif row["body"]:
                    self._query("UPDATE file_histories SET next = NULL WHERE id = ?", (row["id"],))
                else:
                    self.erase(_loaded(row["next"]))


def _key(name: str) -> str:
    return spelled(comparable(name))


def _loaded(body: str) -> History:
    return History.model_validate(json.loads(body))  # pydantic's own JSON refuses the bytes that a name may hold


def _has_left(former: Place, place: Place) -> bool:
    """Otherwise it is another file of the same name, in a second sandbox or folder."""
    old, new = Path(former.path), Path(place.path)
    return not old.is_file() or (new.is_file() and filecmp.cmp(old, new))
