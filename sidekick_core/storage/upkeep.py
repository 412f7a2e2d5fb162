"""What SIDEKICK_HOME holds, and the rules that keep it from growing for good."""

import time
from contextlib import suppress
from pathlib import Path

from sidekick_core.storage.database import Database

SCREENSHOT_DAYS = 90
MAX_LOG_BYTES = 10 * 1024 * 1024
_PARTS = {"sidekick.db": "Conversations", "versions": "Earlier versions of files", "logs": "Logs", "backups": "Backups"}


def tidy(database: Database) -> None:
    """Cheap enough to follow every run."""
    _expire_screenshots(database)
    for log in database.home.glob("logs/*.log"):
        with suppress(OSError):
            _shorten(log)


def space_used(home: Path) -> dict[str, int]:
    """Bytes, by what they hold."""
    used = dict.fromkeys([*_PARTS.values(), "Other"], 0)
    for path in home.rglob("*"):
        part = _PARTS.get(path.relative_to(home).parts[0].partition("-")[0], "Other")
        with suppress(OSError):  # it has just gone
            used[part] += path.stat().st_size if path.is_file() else 0
    return used


def _expire_screenshots(database: Database) -> None:
    expired = database.query(
        "SELECT conversation, position FROM screenshots JOIN conversations ON id = conversation "
        "WHERE taken < ? AND state NOT IN ('working', 'paused') LIMIT 200",
        (time.time() - SCREENSHOT_DAYS * 24 * 3600,),
    )
    for event in map(tuple, expired):
        with database.transaction():
            that = "WHERE conversation = ? AND position = ?"
            database.query(f"UPDATE events SET body = json_set(body, '$.approval.image', '') {that}", event)
            database.query(f"DELETE FROM screenshots {that}", event)


def _shorten(log: Path) -> None:
    """In place, since a server may hold it open."""
    if log.stat().st_size > MAX_LOG_BYTES:
        with log.open("r+b") as file:
            file.seek(-MAX_LOG_BYTES // 2, 2)
            newest = file.read().partition(b"\n")[2]
            file.seek(0)
            file.write(newest)
            file.truncate()
