"""Starts standing errands when they are due. All its state is in the database, so any process can take over."""

import logging
import threading
import time
from contextlib import suppress
from datetime import date

from filelock import Timeout

from sidekick_app.phone.link import start_phone
from sidekick_app.server.errand_runner import NoRoomYet, carry_on, errand_lock, run_errand, runs_begun, take_turn
from sidekick_app.server.loops import keep_running
from sidekick_core.errands.costs import CapReached, is_cap_spent
from sidekick_core.errands.notices import deliver_notices, raise_notice
from sidekick_core.errands.runs import UNDER_WAY, Run, note_run, thin_runs
from sidekick_core.errands.schedules import Schedule
from sidekick_core.errands.store import Errand, find_errand, follow_the_clock, list_errands, move_on, pause_errand
from sidekick_core.errors import SidekickError
from sidekick_core.net.notifications import route

TICK_SECONDS = 10
FAILURES_BEFORE_PAUSE = 3
RETRY_SECONDS = (5 * 60, 30 * 60, 2 * 3600)
RARE_SECONDS = 4 * 24 * 3600  # with its next run this far off, three failures would take too long to be heard of
CHECKS_AT_ONCE = 3  # each may open a browser

_ENDINGS = {
    "failed": "failed",
    "interrupted": "was interrupted",
    "unchecked": "could not be checked",
    "not_met": "was not fully met",
}

log = logging.getLogger(__name__)
_free_hands = threading.Semaphore(CHECKS_AT_ONCE)


def start_scheduler() -> None:
    """Start all that goes on with no tab open: the schedules, and the phone."""
    keep_running("scheduler", _keep_time)
    start_phone()


def tick(now: float, *, wait: bool = True) -> None:
    """Start what is due, try again what broke off, pause what keeps failing, and tell the user's phone.

    Without `wait`, an errand that is due gets a thread of its own, since its check may take minutes.
    """
    for errand in list_errands():
        if wait or not _is_due(errand, now):
            _attend_safely(errand, now, wait)
        elif _free_hands.acquire(timeout=1):
            threading.Thread(target=_attend_aside, args=(errand, now), daemon=True).start()
    with suppress(SidekickError):  # a cap that is no number is reported when it holds an errand up
        if is_cap_spent(now):
            tell_of_cap(now)
    deliver_notices(now)


def run_now(errand_id: int) -> str:
    """Start a full run whatever the schedule says, and return its conversation's id."""
    return run_errand(errand_id, time.time(), "user", in_full=True).conversation


def tell_of_cap(now: float) -> None:
    raise_notice(f"cap {date.fromtimestamp(now)}", str(CapReached()), now)


def _keep_time() -> float:
    # Short naps and a look at the clock, because timers stand still while a computer sleeps.
    tick(time.time(), wait=False)
    return TICK_SECONDS


def _is_due(errand: Errand, now: float) -> bool:
    return errand.next_run is not None and errand.next_run <= now


def _attend_aside(errand: Errand, now: float) -> None:
    try:
        _attend_safely(errand, now, wait=False)
    finally:
        _free_hands.release()


def _attend_safely(listed: Errand, now: float, wait: bool) -> None:
    assert listed.id
    try:
        with suppress(Timeout, NoRoomYet), errand_lock(listed.id).acquire(blocking=wait):
            _attend(follow_the_clock(find_errand(listed.id), now), now)
    except CapReached:
        tell_of_cap(now)
    except Exception as error:
        if listed.id in {errand.id for errand in list_errands()}:
            why = str(error) if isinstance(error, SidekickError) else "Sidekick's log says why."
            news = f"“{listed.name}” could not run. {why}"
            if raise_notice(f"stuck {listed.id} {date.fromtimestamp(now)}", news, now):
                log.exception("Errand %s could not be attended to", listed.id)


def _attend(errand: Errand, now: float) -> None:
    assert errand.id
    runs = runs_begun(errand)
    thin_runs(errand)
    for run in runs:
        _announce_wait(errand, run, now)
    if errand.paused:
        return
    if errand.next_run and (why := _reason_to_pause(errand, runs)):
        pause_errand(errand.id, why)
        # The reason may quote a page, and nobody has approved sending that anywhere.
        news = f"“{errand.name}” is paused after {FAILURES_BEFORE_PAUSE} failed runs. Errands in Sidekick says why."
        raise_notice(f"paused {runs[0].id}", news, now)
    elif not _is_due(errand, now):
        if runs:
            _follow_up(errand, runs[0], now)
    elif not (busy := [run for run in runs if run.status in UNDER_WAY]):
        take_turn(errand, now, "schedule")
    elif not Schedule.parse(errand.schedule).once:  # which has no later time, and so waits
        move_on(errand, now)
        note_run(busy[0].conversation, skipped=busy[0].skipped + 1)


def _announce_wait(errand: Errand, run: Run, now: float) -> None:
    # A question that follows a decision is put to somebody who is already looking.
    if run.awaits not in ("", run.announced) and (run.status == "paused" or not run.announced):
        if route() != "telegram":  # where the card or the question itself arrives
            wanted = "approval" if run.status == "paused" else "answer"
            news = f"“{errand.name}” is waiting for your {wanted} in Sidekick."
            raise_notice(f"waits {run.id} {run.awaits}", news, now)
        note_run(run.conversation, announced=run.awaits)


def _follow_up(errand: Errand, run: Run, now: float) -> None:
    """Carry on a scheduled run that broke off, and tell of a failure that no run will make good soon."""
    is_settled = run.followed_up or run.id <= errand.edited_after
    if run.origin != "schedule" or is_settled or not run.has_failed or run.status not in _ENDINGS:
        return
    broke_off = run.status != "not_met"
    ending = f"“{errand.name}” {_ENDINGS[run.status]}"
    is_rare = errand.next_run is None or errand.next_run - run.started > RARE_SECONDS
    if not (broke_off and run.digested and run.retries < len(RETRY_SECONDS)):
        if is_rare or broke_off:
            tries = f" after {run.retries + 1} tries" if run.retries else ""
            raise_notice(f"ended {run.id}", f"{ending}{tries}. Errands in Sidekick says more.", now)
        return
    if is_rare:
        raise_notice(f"retrying {run.id}", f"{ending}. Sidekick will try again.", now)
    wait = 0 if run.status == "interrupted" and not run.retries else RETRY_SECONDS[run.retries]
    if now >= (run.retried or run.started) + wait:
        if is_cap_spent(now):
            raise CapReached
        carry_on(run, now)


def _reason_to_pause(errand: Errand, runs: list[Run]) -> str:
    failures = [run for run in runs[:FAILURES_BEFORE_PAUSE] if run.has_failed and run.id > errand.forgiven]
    if len(failures) < FAILURES_BEFORE_PAUSE:
        return ""
    trouble = failures[0].trouble or "Sidekick was closed before it finished."
    return f"Paused after {FAILURES_BEFORE_PAUSE} failed runs in a row. The last one: {trouble}"
