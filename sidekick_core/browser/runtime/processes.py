"""Ending a program together with everything that it started."""

from contextlib import suppress

import psutil


def family(pid: int) -> list[psutil.Process]:
    """A process and its descendants. Noted early, they can still be found after the parent has died."""
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    return []


def end(processes: list[psutil.Process]) -> None:
    """Kill these processes and whatever they have started since."""
    for process in {member for one in processes if one.is_running() for member in family(one.pid)}:
        with suppress(psutil.Error):
            process.kill()
