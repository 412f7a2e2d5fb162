"""What Sidekick itself tells the user's phone. A notice outlasts the outage that may well have caused it."""

import logging

from sidekick_core.abilities import OutcomeUnknown
from sidekick_core.errands.schedules import in_words
from sidekick_core.errors import SidekickError
from sidekick_core.net.notifications import notify, route
from sidekick_core.storage.database import database

FIRST_WAIT = 60
LONGEST_WAIT = 3600
STALE_AFTER = 3 * 24 * 3600
_DUE = """
    SELECT key, text, raised, notices.due, run,
        (SELECT name FROM errands JOIN errand_runs ON errands.id = errand WHERE errand_runs.id = run)
    FROM notices WHERE due NOT BETWEEN ? AND ? ORDER BY rowid
"""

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


def in_doubt(name: str, sent: float) -> str:
    """What is said in the place of a push that may have arrived, and so is never sent again."""
    return f"“{name}” had news on {in_words(sent)}, which may not have reached you. It is under Errands in Sidekick."


def deliver_notices(now: float) -> None:
    """A run's push goes again only if it is known not to have gone. Sidekick's own words go until they surely have."""
    db = database()
    # A try that lies further off than any wait was set by a clock that ran ahead.
    for key, text, raised, due, run, name in db.query(_DUE, (now + 0.001, now + 2 * LONGEST_WAIT)):
        retry = now + min(max(FIRST_WAIT, now - raised), LONGEST_WAIT)
        after_doubt = in_doubt(name or "An errand", raised) if run else text
        # Set first, so that no other process sends it meanwhile, and a crash neither loses nor repeats it.
        claim = "UPDATE notices SET due = ?, text = ? WHERE key = ? AND due = ? RETURNING key"
        if not db.query(claim, (retry, after_doubt, key, due)):
            continue
        try:
            notify(text)
        except (OutcomeUnknown, SidekickError) as error:
            log.warning("A notice did not get through: %s", error)
            if not isinstance(error, OutcomeUnknown):
                db.query("UPDATE notices SET text = ? WHERE key = ?", (text, key))
            if run or now - raised <= STALE_AFTER:
                continue
        db.query("UPDATE notices SET due = NULL, text = '' WHERE key = ?", (key,))
