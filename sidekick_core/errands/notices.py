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


def raise_notice(key: str, text: str, now: float, run: int | None = None) -> bool:
    """False for a key that was raised before.

    Nobody approves `text`, so it must not quote what was read, unless it is a push that `run` had leave to send.
    """
    db = database()
    if db.query("SELECT 1 FROM notices WHERE key = ?", (key,)):
        return False
    log.info("%s", key if run else text)
    db.query("INSERT OR IGNORE INTO notices VALUES (?, ?, ?, ?, ?)", (key, text, now, now if route() else None, run))
    return True


def is_on_its_way(run: int) -> bool:
    """Whether a notification of this run has yet to get through."""
    return bool(database().query("SELECT 1 FROM notices WHERE run = ? AND due IS NOT NULL", (run,)))


def deliver_notices(now: float) -> None:
    """One that may or may not have arrived goes again, since hearing it twice does less harm than never."""
    db = database()
    # A try that lies further off than any wait was set by a clock that ran ahead.
    sql = "SELECT key, text, raised, due, run FROM notices WHERE due NOT BETWEEN ? AND ? ORDER BY rowid"
    for key, text, raised, due, run in db.query(sql, (now + 0.001, now + 2 * LONGEST_WAIT)):
        retry = now + min(max(FIRST_WAIT, now - raised), LONGEST_WAIT)
        # Set first, so that no other process sends it meanwhile, and a crash does not lose it.
        if not db.query("UPDATE notices SET due = ? WHERE key = ? AND due = ? RETURNING key", (retry, key, due)):
            continue
        try:
            notify(text)
        except (OutcomeUnknown, SidekickError) as error:
            log.warning("A notice did not get through: %s", error)
            if run or now - raised <= STALE_AFTER:
                continue
        db.query("UPDATE notices SET due = NULL, text = '' WHERE key = ?", (key,))
