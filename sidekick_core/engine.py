"""The one event loop that owns runs, MCP sessions, the checkpointer and the browser."""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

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


def loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _starting:
        if _loop is None:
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


def is_current_thread() -> bool:
    return threading.current_thread().name == "sidekick-engine"
