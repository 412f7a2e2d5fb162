"""Seeing a run through in a terminal, to its exit code."""

import json
import sys
import time
from collections.abc import Callable, Coroutine
from typing import Any

from sidekick import Sidekick
from sidekick_app.cli import run_report
from sidekick_core import engine

POLL_SECONDS = 0.1
# 2 is argparse's, for a mistake in the command itself.
EXIT_CODES = {
    "met": 0,
    "failed": 1,
    "not_met": 3,
    "needs_you": 4,
    "paused": 5,
    "unchecked": 6,
    "interrupted": 7,
    "stopped": 130,
}


def see_through(sidekick: Sidekick, as_json: bool, starting: Coroutine[Any, Any, None] | None = None) -> int:
    try:
        try:
            if starting:
                engine.submit(starting).result()
            follow(sidekick, _ask)
        except KeyboardInterrupt:
            engine.submit(sidekick.stop()).result()
            if not sidekick.view.tasks:
                raise
        result = run_report.result_of(sidekick)
        if as_json:
            print(json.dumps(result, indent=2))
        else:
            run_report.show_ending(sidekick)
        return EXIT_CODES[result["status"]]
    finally:
        sidekick.cleanup()


def follow(sidekick: Sidekick, ask: Callable[[Sidekick], bool]) -> None:
    """Show the run until it ends or is left waiting, whichever process carries it on meanwhile."""
    progress = run_report.Progress(sidekick)
    while True:
        status = sidekick.status  # read first, so that the events that led to it are shown
        progress.catch_up()
        if status == "working":
            time.sleep(POLL_SECONDS)
        elif status != "paused" or not ask(sidekick):
            return


def _ask(sidekick: Sidekick) -> bool:
    """Put the next card to the user. False where it is left for the page."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    from sidekick_app.cli.terminal_approval import ask

    return ask(sidekick)
