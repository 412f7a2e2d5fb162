"""Runs a job on a document in another process, which is kept a while for the next job.

There a job can be cut off, a native library that crashes takes nothing with it, and the libraries' memory leaves with
the process.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import psutil

from sidekick_core.documents.formats import explained
from sidekick_core.errors import SidekickError
from sidekick_core.workspace.sandbox import MEGABYTE

T = TypeVar("T")

CONVERSION_SECONDS = 100
CONVERSION_BYTES = 1500 * MEGABYTE
IDLE_SECONDS = 30


class _Worker:
    def __init__(self) -> None:
        places = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(places)},
        )

    def ask(self, order: tuple[Any, ...]) -> Any:
        pickle.dump(order, self.process.stdin)
        self.process.stdin.flush()
        return pickle.load(self.process.stdout)

    def _family(self) -> list[psutil.Process]:
        """On Windows a virtual environment's python.exe starts the real one as its child."""
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def memory(self) -> int:
        with suppress(psutil.NoSuchProcess):
            return sum(each.memory_info().rss for each in self._family())
        return 0

    def stop(self) -> None:
        with suppress(psutil.NoSuchProcess, OSError), self.process:
            for each in self._family() if self.process.poll() is None else ():
                each.kill()


_idle: dict[_Worker, threading.Timer] = {}


def _take() -> _Worker:
    with suppress(KeyError):
        while True:
            worker, timer = _idle.popitem()
            timer.cancel()
            if worker.process.poll() is None:
                return worker
    return _Worker()


def _retire(*workers: _Worker) -> None:
    for worker in workers:
        if _idle.pop(worker, None):
            worker.stop()


atexit.register(lambda: _retire(*_idle))


def in_subprocess(job: Callable[..., T], data: bytes, name: str, *args: Any) -> T:
    """`job(data, name, *args)`, within the limits of time and memory. Every failure is a SidekickError."""
    worker, deadline = _take(), time.monotonic() + CONVERSION_SECONDS
    with ThreadPoolExecutor(1) as thread:
        try:
            asked = thread.submit(worker.ask, (job, data, name, args))
            while not wait([asked], 0.1).done:
                if time.monotonic() > deadline or worker.memory() > CONVERSION_BYTES:
                    raise SidekickError(
                        f"Sidekick gave up on {name} at its limit of {CONVERSION_SECONDS} seconds or "
                        f"{CONVERSION_BYTES // MEGABYTE} MB of memory. The file is unchanged, and may well be sound."
                    )
            answer = asked.result()
        except BaseException as error:
            worker.stop()
            if isinstance(error, EOFError | OSError | pickle.UnpicklingError):
                raise SidekickError(f"Sidekick's reader crashed on {name}. The file is unchanged.") from None
            raise
    _idle[worker] = timer = threading.Timer(IDLE_SECONDS, _retire, [worker])
    timer.daemon = True
    timer.start()
    if isinstance(answer, SidekickError):
        raise answer
    return cast(T, answer)


def _answer(job: Callable[..., Any], data: bytes, name: str, args: tuple[Any, ...]) -> Any:
    try:
        with explained(name):
            return job(data, name, *args)
    except SidekickError as error:
        return error


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "wb") as pipe, suppress(EOFError):
        os.dup2(2, 1)  # native libraries print too
        while True:
            pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), pipe)
            pipe.flush()
