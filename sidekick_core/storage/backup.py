"""SIDEKICK_HOME as one ZIP file, and back. Both ways work while other processes use it."""

import os
import shutil
import sqlite3
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from sidekick_core.atomic import replacing
from sidekick_core.errors import SidekickError
from sidekick_core.storage.database import FILE_NAME, Database, migrations, read_only, stored_version
from sidekick_core.storage.faults import Damaged, explained

_SCRATCH = ".unfinished-"
_IN_USE = "sidekick-backup.lock"
_LEFT_OUT = (FILE_NAME, "locks", "ports", "logs", "backups", _SCRATCH)
_TABLES = "SELECT name, sql FROM sqlite_master WHERE type = 'table'"


@contextmanager
def _scratch_in(parent: Path) -> Iterator[Path]:
    """A temporary folder. Those that killed backups and restores left here, whose locks are free, are removed."""
    for lock in list(parent.glob(f"{_SCRATCH}*/{_IN_USE}")):
        with suppress(OSError):  # which the lock's timeout is too
            with FileLock(lock, timeout=0):
                pass
            shutil.rmtree(lock.parent)
    with TemporaryDirectory(prefix=_SCRATCH, dir=parent) as scratch, FileLock(Path(scratch, _IN_USE)):
        yield Path(scratch)


def write_backup(home: Path, to: Path) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    if to.exists():
        raise SidekickError(f"{to} already exists. Give another name.")
    if not to.parent.is_dir():
        raise SidekickError(f"There is no folder {to.parent}.")
    if not (home / FILE_NAME).exists():
        raise SidekickError(f"There is nothing to back up in {home}. Is SIDEKICK_HOME set as it is for the page?")
    files = _files(home)
    with explained(to), _scratch_in(to.parent) as scratch:
        copy, whole = scratch / FILE_NAME, scratch / "backup.zip"
        stored_version(home / FILE_NAME)  # refuses a damaged one
        with closing(read_only(home / FILE_NAME)) as live:
            live.execute("VACUUM INTO ?", (str(copy),))  # one moment's state, with no writer held up
        with (
            replacing(whole) as draft,
            zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
        ):
            archive.write(copy, FILE_NAME)
            for name in files:
                with suppress(FileNotFoundError):  # pruned meanwhile
                    archive.write(home / name, name)
        whole.replace(to)


@contextmanager
def unpacked(backup: Path, home: Path) -> Iterator[Path]:
    """A folder with the backup's files, checked and in the current format."""
    with explained(home), _scratch_in(home) as folder:
        try:
            with zipfile.ZipFile(backup) as archive:
                archive.getinfo(FILE_NAME)
                for member in archive.infolist():
                    path, changed = Path(archive.extract(member, folder)), time.mktime((*member.date_time, 0, 0, -1))
                    path.chmod(0o700 if member.is_dir() else member.external_attr >> 16 & 0o100 | 0o600)
                    os.utime(path, (changed, changed))
            version = stored_version(folder / FILE_NAME)
        except (FileNotFoundError, IsADirectoryError):
            raise SidekickError(f"There is no backup file at {backup}.") from None
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, Damaged):
            version = 0
        if not version:
            raise SidekickError(f"{backup} is damaged or is not a backup of Sidekick. Nothing was changed.")
        if version > len(migrations()):
            raise SidekickError(f"{backup} was written by a newer Sidekick. Update this one. Nothing was changed.")
        Database(folder).close()
        yield folder


def replace_rows(database: Database, folder: Path) -> None:
    """Call inside a transaction. The file stays the same one, so processes that have it open see the change."""
    with closing(read_only(folder / FILE_NAME)) as saved:
        tables, present = _tables(saved.execute(_TABLES).fetchall()), _tables(database.query(_TABLES))
        database.query("PRAGMA defer_foreign_keys = ON")
        # The files are not restored, so an older history would make Undo skip what has happened to them since.
        for table in present.keys() - {"file_histories"}:
            database.query(f'DELETE FROM "{table}"')
        for table, definition in tables.items():
            if table not in present:  # LangGraph makes its tables at the first run
                database.query(definition)
            for row in saved.execute(f'SELECT * FROM "{table}"'):
                database.query(f'INSERT OR IGNORE INTO "{table}" VALUES ({", ".join("?" * len(row))})', row)


def move_files(folder: Path, home: Path) -> None:
    """All but the database. A file that the backup lacks stays, and so does the past of a file in the sandbox."""
    with explained(home), FileLock(home / "versions.lock"), FileLock(home / "logins.lock"):
        current = set(home.glob("versions/*"))
        for name in (name for name in _files(folder) if (home / name).parent not in current):
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).replace(home / name)


def _tables(listed: list[sqlite3.Row]) -> dict[str, str]:
    """Without those that SQLite and the search index keep for themselves."""
    return {name: sql for name, sql in listed if not name.startswith(("sqlite_", "conversation_text_"))}


def _files(home: Path) -> list[Path]:
    names = (path.relative_to(home) for path in home.rglob("*") if path.is_file() and path.suffix != ".lock")
    return sorted(name for name in names if not name.parts[0].startswith(_LEFT_OUT))
