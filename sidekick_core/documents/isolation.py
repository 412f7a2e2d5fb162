"""Runs a job on a document in a process of its own.

There a malformed document can be cut off, a native library that crashes takes nothing with it, and the libraries'
memory leaves with the process.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import psutil

from sidekick_core.documents.formats import damaged, encrypted
from sidekick_core.errors import SidekickError
from sidekick_core.workspace.sandbox import MEGABYTE

T = TypeVar("T")

CONVERSION_SECONDS = 100
CONVERSION_BYTES = 1500 * MEGABYTE


def too_demanding(name: str) -> SidekickError:
    return SidekickError(
        f"{name} takes more than {CONVERSION_SECONDS} seconds or {CONVERSION_BYTES // MEGABYTE} MB of memory to read. "
        "It must be split into smaller documents."
    )


def in_subprocess(job: Callable[..., T], data: bytes, name: str, *args: Any) -> T:
    """`job(data, name, *args)`. Any failure but a SidekickError is put down to the document."""
    command = [sys.executable, "-P", "-m", __name__]
    places = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(places)}
    deadline = time.monotonic() + CONVERSION_SECONDS
    with tempfile.TemporaryFile() as order:
        pickle.dump((job, data, name, args), order)
        order.seek(0)
        with subprocess.Popen(
            command, stdin=order, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
        ) as process:
            while True:
                with suppress(psutil.NoSuchProcess):
                    # On Windows a virtual environment's python.exe starts the real one as its child.
                    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children()]
                    if time.monotonic() > deadline or sum(one.memory_info().rss for one in family) > CONVERSION_BYTES:
                        for one in family:
                            one.kill()
                        raise too_demanding(name)
                with suppress(subprocess.TimeoutExpired):
                    written = process.communicate(timeout=0.1)[0]
                    break
    answer = damaged(name) if process.returncode else pickle.loads(written)
    if isinstance(answer, SidekickError):
        raise answer
    return cast(T, answer)


def _answer(job: Callable[..., Any], data: bytes, name: str, args: tuple[Any, ...]) -> Any:
    try:
        return job(data, name, *args)
    except SidekickError as error:
        return error
    except Exception as error:
        is_locked = any(word in repr(error).lower() for word in ("password", "encrypt", "decrypt"))
        return encrypted(name) if is_locked else damaged(name)


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "wb") as pipe:
        os.dup2(2, 1)  # native libraries print too
        pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), pipe)
