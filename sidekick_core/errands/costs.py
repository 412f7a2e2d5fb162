"""What errands have cost, and the daily cap over the runs that nobody attends."""

from datetime import date

from sidekick_core.errands.store import Errand
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings
from sidekick_core.storage.database import database

CAP_SETTING = "SIDEKICK_DAILY_DOLLARS"
DEFAULT_CAP = 5.0
UNATTENDED = ("schedule", "script")
_FIRST_RUN_DOLLARS = 0.01


class CapReached(SidekickError):
    def __init__(self) -> None:
        super().__init__(
            f"Errands have reached today's cap of ${daily_cap():.2f}, so unattended runs wait until tomorrow. "
            "Errands in Sidekick's settings can raise it."
        )


def daily_cap() -> float:
    return Settings.current().number(CAP_SETTING, DEFAULT_CAP)


def add_cost(errand_id: int, origin: str, moment: float, dollars: float) -> None:
    database().query(
        "INSERT INTO errand_costs VALUES (?, ?, ?, ?) "
        "ON CONFLICT (day, errand, unattended) DO UPDATE SET dollars = dollars + excluded.dollars",
        (_day(moment), errand_id, origin in UNATTENDED, dollars),
    )


def cost_this_month(errand: Errand, now: float) -> float:
    return _total("errand = ? AND day LIKE ?", errand.id, f"{_day(now)[:7]}-%")


def spent_today(now: float) -> float:
    return _total("day = ? AND unattended", _day(now))


def is_cap_spent(now: float) -> bool:
    return spent_today(now) >= daily_cap()


def is_held_back(errand: Errand, now: float) -> bool:
    """What is left of the cap would not pay for a run like its last, which would be cut short and wasted."""
    sql = "SELECT dollars FROM errand_runs WHERE errand = ? AND dollars > 0 ORDER BY id DESC LIMIT 1"
    usual = next((row[0] for row in database().query(sql, (errand.id,))), _FIRST_RUN_DOLLARS)
    return daily_cap() - spent_today(now) < min(usual, errand.max_dollars, daily_cap())


def allowance(errand: Errand, now: float) -> float | None:
    """The budget of an unattended run that starts now. None while runs under way may yet spend what it needs."""
    if is_held_back(errand, now):
        raise CapReached
    left = daily_cap() - spent_today(now)
    [(promised,)] = database().query(
        "SELECT total(max(budget - coalesce(dollars, 0), 0)) FROM errand_runs "
        "WHERE status = 'working' AND origin IN (?, ?)",
        UNATTENDED,
    )
    return None if promised and left - promised < errand.max_dollars else min(errand.max_dollars, left)


def _day(moment: float) -> str:
    return date.fromtimestamp(moment).isoformat()


def _total(condition: str, *values: object) -> float:
    return float(database().query(f"SELECT total(dollars) FROM errand_costs WHERE {condition}", values)[0][0])
