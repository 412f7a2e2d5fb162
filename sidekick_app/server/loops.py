"""The loops that go on beside the page."""

import atexit
import logging
import threading
from collections.abc import Callable

from sidekick_core.settings import Settings

SECONDS_AFTER_A_FAULT = 10

log = logging.getLogger(__name__)
_threads: dict[tuple[str, str], threading.Thread] = {}
_starting = threading.Lock()


def keep_running(name: str, once: Callable[[], float]) -> None:
    """Call `once` again and again, after the seconds that it returns, for as long as SIDEKICK_HOME stays the same."""
    home, closing = _home_setting(), threading.Event()

    def loop() -> None:
        while not closing.is_set() and _home_setting() == home:
            try:
                seconds = once()
            except Exception:
                log.exception("The %s met a fault, and will try again", name)
                seconds = SECONDS_AFTER_A_FAULT
            closing.wait(seconds)

    with _starting:
        if (name, home) not in _threads or not _threads[name, home].is_alive():
            _threads[name, home] = threading.Thread(target=loop, name=f"sidekick-{name}", daemon=True)
            _threads[name, home].start()
            atexit.register(closing.set)  # or it would carry on the very runs that the exit is stopping


def _home_setting() -> str:
    return Settings.current().get("SIDEKICK_HOME")
