"""The one event loop that owns runs, MCP sessions, the checkpointer and the browser."""

import asyncio
import contextvars
import gc
import sys
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
OPEN_FILES = 10_240  # the most that every macOS allows

_loop: asyncio.AbstractEventLoop | None = None
_starting = threading.Lock()


class _DaemonThreads(ThreadPoolExecutor):
    """A stopped tool's thread cannot be killed, so it must hold up neither other tools nor the exit."""

    def __init__(self) -> None:
        super().__init__()
        self._jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = SimpleQueue()
        self._idle = threading.Semaphore(0)

    def submit(self, job: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()
        self._jobs.put((future, partial(job, *args, **kwargs)))
        if not self._idle.acquire(blocking=False):  # LangChain hands over several small jobs at each step
            threading.Thread(target=self._work, daemon=True).start()
        return future

    def _work(self) -> None:
        while True:
            self._do(*self._jobs.get())

    def _do(self, future: Future[Any], job: Callable[[], Any]) -> None:
        try:
            settle = partial(future.set_result, job())
        except BaseException as error:
            settle = partial(future.set_exception, error)
        self._idle.release()
        settle()


def _allow_more_open_files() -> None:
    """macOS starts a program with 256, and one busy page takes more through the browser's proxy."""
    if sys.platform != "win32":
        import resource

        now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 < now < OPEN_FILES:  # no limit may be -1
            with suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (most if 0 < most < OPEN_FILES else OPEN_FILES, most))


def loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _starting:
        if _loop is None:
            _allow_more_open_files()
            # Jupyter on Windows installs a selector loop policy, whose loops cannot start subprocesses.
            _loop = getattr(asyncio, "ProactorEventLoop", asyncio.SelectorEventLoop)()
            _loop.set_default_executor(_DaemonThreads())
            threading.Thread(target=_loop.run_forever, name="sidekick-engine", daemon=True).start()
        return _loop


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Start work on the engine, in a fresh context so that a calling agent's callbacks stay behind."""
    return contextvars.Context().run(asyncio.run_coroutine_threadsafe, work, loop())


async def run(work: Coroutine[Any, Any, T]) -> T:
    """Await work on the engine from any loop."""
    return await asyncio.wrap_future(submit(work))


@contextmanager
def collector_paused() -> Iterator[None]:
    """For heavy imports, of which the collector would otherwise take a sixth of the time and find nothing."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


def is_current_thread() -> bool:
    return threading.current_thread().name == "sidekick-engine"
