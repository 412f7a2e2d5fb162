"""The SQLite file in SIDEKICK_HOME: its version, its migrations and a connection for each thread."""

import sqlite3
import threading
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from filelock import FileLock

from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings
from sidekick_core.storage.faults import Damaged, explained
from sidekick_core.text import well_formed

FILE_NAME = "sidekick.db"
PRAGMAS = "PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 8000000;"  # for every connection
CHECKED_AT_START = 20 * 1024 * 1024  # a larger file is read whole only before a migration or a backup
_LAST_FORMAT_WITH_ENDLESS_LOGS = 2


def migrations() -> list[str]:
    """Scripts are only ever added, and the database's `user_version`, its format, counts those applied.

    For each released format, `python -m tests.core.storage.write_home` writes a home that the tests carry on.
    """
    scripts = sorted(files("sidekick_core.storage").joinpath("migrations").iterdir(), key=lambda script: script.name)
    return [script.read_text(encoding="utf-8") for script in scripts if script.name.endswith(".sql")]


def read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=30)


def stored_version(path: Path, thorough: bool = True) -> int:
    """Check a database without writing to it, and refuse a damaged one."""
    if not path.exists():
        return 0
    with explained(path), closing(read_only(path)) as connection:
        version = int(connection.execute("PRAGMA user_version").fetchone()[0])
        must_check = thorough or version < len(migrations())
        if must_check and connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise Damaged(path)
        return version


def folded(text: str) -> str:
    """For comparing without case. SQL has it too, since its own `lower` knows only ASCII."""
    return unicodedata.normalize("NFC", text).casefold()


class Database:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.path = home / FILE_NAME
        self._local = threading.local()
        with explained(self.path), FileLock(home / "migration.lock"):
            self._migrate()

    def query(self, sql: str, values: Sequence[Any] = ()) -> list[sqlite3.Row]:
        """Run one statement, which commits by itself outside `transaction`."""
        values = [well_formed(value) if isinstance(value, str) else value for value in values]
        with explained(self.path):
            return self._connection().execute(sql, values).fetchall()

    @property
    def in_transaction(self) -> bool:
        return self._connection().in_transaction

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Hold the write lock, so that what is read inside stays true for every process. Never await inside."""
        with explained(self.path):
            connection = self._connection()
            if connection.in_transaction:
                yield
                return
            with ExitStack() as self._local.held, ExitStack() as self._local.undoing:
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    yield
                self._local.undoing.pop_all()

    def hold(self, lock: AbstractContextManager[Any]) -> None:
        """Keep a lock until this thread's transaction has been committed or undone."""
        self._local.held.enter_context(lock)

    def on_rollback(self, undo: Callable[[], object]) -> None:
        """For what this thread's transaction has changed in memory."""
        self._local.undoing.callback(undo)

    def close(self) -> None:
        """This thread's connection."""
        self._connection().close()
        del self._local.connection

    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            connection = sqlite3.connect(self.path, timeout=30, isolation_level=None)
            connection.row_factory = sqlite3.Row
            connection.create_function("folded", 1, folded, deterministic=True)
            connection.executescript(f"PRAGMA foreign_keys = ON; {PRAGMAS}")
            self._local.connection = connection
        return self._local.connection

    def _migrate(self) -> None:
        is_small = self.path.exists() and self.path.stat().st_size <= CHECKED_AT_START
        version, scripts = stored_version(self.path, thorough=is_small), migrations()
        if version > len(scripts):
            raise SidekickError(
                f"{self.path} was written by a newer Sidekick (format {version}; this one reads up to "
                f"{len(scripts)}), and was left untouched. Update Sidekick, or set SIDEKICK_HOME to another folder."
            )
        if 0 < version <= _LAST_FORMAT_WITH_ENDLESS_LOGS:
            with suppress(OSError):  # out of reach of the rule that shortens logs
                (self.home / "logs").rename(self.home / "logs-earlier")
        self.query("PRAGMA journal_mode = WAL")
        for number, script in enumerate(scripts[version:], version + 1):
            with self._connection() as connection:  # rolls back a script that fails
                connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT;")


_opened = cache(Database)
_opening = threading.Lock()  # `cache` alone lets two threads each make one


def _open(home: Path) -> Database:
    with _opening:
        return _opened(home)


def database(home: Path | None = None) -> Database:
    """The database of a home, by default the current SIDEKICK_HOME, opened once for the process."""
    return _open(home or Settings.current().home)
