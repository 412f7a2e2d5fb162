"""Who may run a conversation: one task in one process at a time, which any other can ask to stop."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from filelock import FileLock

from sidekick_core.conversation.events import Decided, Failed, Replied, StopAsked, Stopped
from sidekick_core.conversation.journal import Journal, run_lock
from sidekick_core.conversation.open_steps import close_open_steps
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings
from sidekick_core.storage.faults import StorageError
from sidekick_core.storage.upkeep import tidy

POLL_SECONDS = 0.1
STOP_SECONDS = 5


class Runs:
    """Lives on the engine's loop."""

    def __init__(
        self,
        journal: Journal,
        work: Callable[[], Awaitable[None]],
        on_end: Callable[[], None],
        explain: Callable[[BaseException], str] = str,
    ) -> None:
        self.draft = ""  # the answer as it streams in
        self._journal, self._work, self._on_end, self._explain = journal, work, on_end, explain
        self._lock = run_lock(journal.database, journal.conversation)
        self._task: asyncio.Task[None] | None = None

    @property
    def running(self) -> bool:
        return self._lock.is_locked

    def start(self) -> None:
        """Call inside `journal.locked()`, having seen that nothing is running."""
        self._lock = run_lock(self._journal.database, self._journal.conversation)
        self._lock.acquire(timeout=STOP_SECONDS)
        self._journal.database.on_rollback(self._lock.release)  # what was to be run has not been recorded
        self._task = asyncio.create_task(self._supervise(self._lock))

    def release(self) -> None:
        """Call in the same `journal.locked()` as the run's last event, so that a command lands in it or after it."""
        self._lock.release()

    async def wait(self) -> None:
        while self.running or self._journal.status == "working":
            if self._task and not self._task.done():
                await asyncio.wait([self._task])
            else:
                await asyncio.sleep(POLL_SECONDS)

    async def stop(self) -> None:
        ask_to_stop(self._journal)
        with suppress(TimeoutError):
            async with asyncio.timeout(STOP_SECONDS):
                await self.wait()

    async def _supervise(self, lock: FileLock) -> None:
        try:
            while lock.is_locked:
                with Settings.load().pinned():
                    await self._run_once(lock)
        except StorageError as error:
            self._journal.fail_unsaved(error)
        finally:
            lock.release()
            self._on_end()
        with suppress(StorageError):
            tidy(self._journal.database)

    async def _run_once(self, lock: FileLock) -> None:
        journal, began = self._journal, self._journal.view.cursor
        work = asyncio.ensure_future(self._work())
        try:
            while not work.done() and not journal.view.stop_asked:
                await asyncio.wait([work], timeout=POLL_SECONDS)
        finally:
            draft = self.draft
            work.cancel()
        await asyncio.wait([work], timeout=POLL_SECONDS * 4)
        error = work.exception() if work.done() and not work.cancelled() else None
        if not lock.is_locked:
            if isinstance(error, StorageError):  # its last event could not be committed
                raise error
            return
        with journal.locked() as view:
            if view.stop_asked:
                if draft.strip() and not view.turn.reply:
                    journal.add(Replied(text=draft, ending="stopped"))
                _record_stop(journal)
            elif error or work.cancelled():
                journal.add(Failed(text=self._explain(error or SidekickError("The run broke off. Retry."))))
            elif not view.pending or any(isinstance(each, Decided) and not each.rule for each in view.events[began:]):
                return  # a card was decided while other calls were finishing
            self.release()


def ask_to_stop(journal: Journal) -> None:
    """End its run, in whichever process that is, without waiting for it. Actions that wait for approval are dropped."""
    with journal.locked() as view:
        if (status := journal.status) == "working":
            journal.add(StopAsked())
        elif status == "interrupted" or view.pending:
            _record_stop(journal)


def _record_stop(journal: Journal) -> None:
    close_open_steps(journal)
    journal.add(Stopped())
