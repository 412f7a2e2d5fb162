"""What Sidekick itself tells the user's phone. A notice outlasts the outage that may well have caused it."""

import logging

from sidekick_core.abilities import OutcomeUnknown
from sidekick_core.errors import SidekickError
from sidekick_core.net.notifications import notify, route
from sidekick_core.storage.database import database

FIRST_WAIT = 60
LONGEST_WAIT = 3600
STALE_AFTER = 3 * 24 * 3600

log = logging.getLogger(__name__)


def raise_notice(key: str, text: str, now: float) -> bool:
    """False for a key that was raised before. Nobody approves `text`, so it must not quote what was read."""
    db = database()
    if db.query("SELECT 1 FROM notices WHERE key = ?", (key,)):
        return False
    log.info("%s", text)
    db.query("INSERT OR IGNORE INTO notices VALUES (?, ?, ?, ?)", (key, text, now, now if route() else None))
    return True


def deliver_notices(now: float) -> None:
    db = database()
    for key, text, raised in db.query("SELECT key, text, raised FROM notices WHERE due <= ? ORDER BY rowid", (now,)):
        is_ours = db.query("UPDATE notices SET due = NULL WHERE key = ? AND due <= ? RETURNING key", (key, now))
        if not is_ours or now - raised > STALE_AFTER:
            continue
        try:
            notify(text)
        except OutcomeUnknown as error:
            log.warning("A notice may not have reached the phone: %s", error)
        except SidekickError as error:
            log.warning("A notice will be tried again: %s", error)
            wait = min(max(FIRST_WAIT, now - raised), LONGEST_WAIT)
            db.query("UPDATE notices SET due = ? WHERE key = ?", (now + wait, key))
