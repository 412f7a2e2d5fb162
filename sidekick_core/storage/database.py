"""The SQLite file in SIDEKICK_HOME: its version, its migrations and a connection for each thread."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from filelock import FileLock

from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings


def migrations() -> list[str]:
    """Scripts are only ever added, and the database's `user_version` counts those applied."""
    scripts = sorted(files("sidekick_core.storage").joinpath("migrations").iterdir(), key=lambda script: script.name)
    return [script.read_text(encoding="utf-8") for script in scripts if script.name.endswith(".sql")]


def stored_version(path: Path) -> int:
    """Check a database without writing to it, and refuse a damaged one."""
    if not path.exists():
        return 0
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=30)) as connection:
            if (finding := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(finding)
            return int(connection.execute("PRAGMA user_version").fetchone()[0])
    except sqlite3.DatabaseError as error:
        raise SidekickError(
            f"{path} is damaged or is not Sidekick's database, and was left untouched. Restore it from a backup, "
            f"or move it away to start afresh. (SQLite says: {' '.join(str(error).split())})"
        ) from error


class Database:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.path = home / "sidekick.db"
        self._local = threading.local()
        with FileLock(home / "migration.lock"):
            self._migrate()

    def query(self, sql: str, values: Sequence[Any] = ()) -> list[sqlite3.Row]:
        """Run one statement, which commits by itself outside `transaction`."""
        return self._connection().execute(sql, values).fetchall()

    @property
    def in_transaction(self) -> bool:
        return self._connection().in_transaction

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Hold the write lock, so that what is read inside stays true for every process. Never await inside."""
        connection = self._connection()
        if connection.in_transaction:
            yield
            return
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            yield

    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            connection = sqlite3.connect(self.path, timeout=30, isolation_level=None)
            connection.row_factory = sqlite3.Row
            connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;")
            self._local.connection = connection
        return self._local.connection

    def _migrate(self) -> None:
        version, scripts = stored_version(self.path), migrations()
        if version > len(scripts):
            raise SidekickError(
                f"{self.path} was written by a newer Sidekick (format {version}; this one reads up to "
                f"{len(scripts)}), and was left untouched. Update Sidekick, or set SIDEKICK_HOME to another folder."
            )
        self.query("PRAGMA journal_mode = WAL")
        for number, script in enumerate(scripts[version:], version + 1):
            self._connection().executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT;")


_open = cache(Database)


def database() -> Database:
    """The database of the current SIDEKICK_HOME, opened once for the process."""
    return _open(Settings.current().home)
