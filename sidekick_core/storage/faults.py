"""A sentence for each way in which the disk or the database fails."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sidekick_core.errors import SidekickError

_FULL = "The disk that holds {} is full, so Sidekick could not save its work. Free some space, then try again."
_UNWRITABLE = "Sidekick cannot write to {}. Check that its disk has space and that you may change its folder."
_SENTENCES = {
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_IOERR: "Sidekick could not read or write {}. Check that its disk has space, then try again.",
    sqlite3.SQLITE_CANTOPEN: _UNWRITABLE,
    sqlite3.SQLITE_READONLY: _UNWRITABLE,
    sqlite3.SQLITE_BUSY: "Another program keeps {} locked. Close that program, then try again.",
}


class StorageError(SidekickError):
    """The disk or the database failed, so what was being saved was not."""


class Damaged(StorageError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is damaged or is not Sidekick's database, and was left untouched. Restore it from a backup "
            "with “sidekick restore FILE”, or move it away to start afresh."
        )


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Mistakes of ours, such as bad SQL, pass through."""
    try:
        yield
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # the rest of it is detail
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise Damaged(path) from error
        if code in _SENTENCES:
            raise StorageError(_SENTENCES[code].format(path)) from error
        raise
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise StorageError(_FULL.format(path)) from error
        if error.errno in (errno.EROFS, errno.EACCES):
            raise StorageError(_UNWRITABLE.format(error.filename or path)) from error
        raise
