"""Starts standing errands when they are due. All its state is in the database, so any process can take over."""

import logging
import threading
import time

from filelock import FileLock

from sidekick import Sidekick
from sidekick_app import open_conversations
from sidekick_core import engine
from sidekick_core.abilities import OutcomeUnknown
from sidekick_core.conversation.listing import rename_conversation
from sidekick_core.errands.runs import PUSH_TOOL, UNDER_WAY, Run, add_run, briefing, note_run, recent_runs
from sidekick_core.errands.schedules import Schedule
from sidekick_core.errands.store import Errand, find_errand, list_errands, move_on, pause_errand
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings
from sidekick_core.storage.database import database

TICK_SECONDS = 10
FAILURES_BEFORE_PAUSE = 3
FAILURES = ("failed", "interrupted", "not_met", "needs_you", "unchecked")

log = logging.getLogger(__name__)
_threads: dict[str, threading.Thread] = {}
_starting = threading.Lock()


def start_scheduler() -> None:
    home = _home_setting()
    with _starting:
        if home not in _threads or not _threads[home].is_alive():
            _threads[home] = threading.Thread(target=_keep_time, args=(home,), name="sidekick-scheduler", daemon=True)
            _threads[home].start()


def tick(now: float) -> None:
    """Start what is due, pause what keeps failing, and tell the user's phone about what waits for them."""
    for listed in list_errands():
        assert listed.id
        try:
            with _one_at_a_time():
                news = _attend(find_errand(listed.id), now)
            for text in news:
                _push(text)
        except Exception:
            log.exception("Errand %s could not be attended to", listed.id)


def run_now(errand_id: int) -> str:
    """Start a run whatever the schedule says, and return its conversation's id."""
    with _one_at_a_time():
        errand = find_errand(errand_id)
        if any(run.status in UNDER_WAY for run in recent_runs(errand)):
            raise SidekickError("Its last run is still working or waiting for you. Finish or stop that one first.")
        return _start(errand, time.time()).conversation_id


def _home_setting() -> str:
    return Settings.current().get("SIDEKICK_HOME")


def _keep_time(home: str) -> None:
    # Short naps and a look at the clock, because timers stand still while a computer sleeps.
    while _home_setting() == home:
        try:
            tick(time.time())
        except Exception as error:
            log.warning("Standing errands could not be read: %s", error)
        time.sleep(TICK_SECONDS)


def _one_at_a_time() -> FileLock:
    """Holds across threads and processes."""
    return FileLock(database().home / "errands.lock")


def _attend(errand: Errand, now: float) -> list[str]:
    assert errand.id
    runs, news = recent_runs(errand), []
    for run in runs:
        # A question that follows a decision is put to somebody who is already looking.
        if run.awaits not in ("", run.announced) and (run.status == "paused" or not run.announced):
            note_run(run.conversation, announced=run.awaits)
            wanted = "approval" if run.status == "paused" else "answer"
            news.append(f"“{errand.name}” is waiting for your {wanted} in Sidekick.")
    if errand.next_run is None:
        return news
    if why := _reason_to_pause(errand, runs):
        pause_errand(errand.id, why)
        # The reason may quote a page, and nobody has approved sending that anywhere.
        return [f"“{errand.name}” is paused after {FAILURES_BEFORE_PAUSE} failed runs. Errands in Sidekick says why."]
    if errand.next_run <= now:
        is_busy = any(run.status in UNDER_WAY for run in runs)
        # A repeating errand skips this time. One that has no later time waits.
        if not (is_busy and Schedule.parse(errand.schedule).once):
            move_on(errand, now)
        if not is_busy:
            engine.submit(_tidy_after(_start(errand, now)))
    return news


def _reason_to_pause(errand: Errand, runs: list[Run]) -> str:
    failures = [run for run in runs[:FAILURES_BEFORE_PAUSE] if run.status in FAILURES and run.id > errand.forgiven]
    if len(failures) < FAILURES_BEFORE_PAUSE:
        return ""
    trouble = failures[0].trouble or "Sidekick was closed before it finished."
    return f"Paused after {FAILURES_BEFORE_PAUSE} failed runs in a row. The last one: {trouble}"


def _start(errand: Errand, now: float) -> Sidekick:
    sidekick = open_conversations.sidekick_for()
    conversation = sidekick.conversation_id
    add_run(errand, conversation, now)
    sending = sidekick.send(
        errand.request,
        errand.criteria,
        background=briefing(errand),
        unasked=(PUSH_TOOL,) if errand.notify else (),
        max_dollars=errand.max_dollars,
    )
    try:
        engine.submit(sending).result()
    except SidekickError as error:
        note_run(conversation, status="failed", trouble=str(error))
        raise
    rename_conversation(conversation, errand.name)
    return sidekick


async def _tidy_after(sidekick: Sidekick) -> None:
    """Nobody is watching, so its browser and servers need not linger."""
    await sidekick.wait()
    if sidekick.status not in (*UNDER_WAY, "needs_you"):
        sidekick.cleanup()


def _push(text: str) -> None:
    from langchain_core.tools import ToolException

    from sidekick_tools import push

    try:
        push(text)
    except (ToolException, OutcomeUnknown) as error:
        log.info("The phone was not told about an errand: %s", error)
