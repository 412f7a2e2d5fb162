"""The `sidekick` command."""

import argparse
import json
import sys
import time
from collections.abc import Sequence

from sidekick import Sidekick
from sidekick_app.cli import backup, run_report
from sidekick_app.cli.doctor import doctor
from sidekick_app.terminal import prepare_terminal, tell
from sidekick_core import engine
from sidekick_core.errors import SidekickError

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


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="sidekick", description="Sidekick in a terminal. The page is sidekick-app.")
    commands = parser.add_subparsers(dest="command", required=True)
    codes = ", ".join(f"{code} {status.replace('_', ' ')}" for status, code in EXIT_CODES.items())
    run = commands.add_parser("run", help="run an errand", epilog=f"Exit codes: {codes}.")
    run.add_argument("task", metavar="TASK", help="what to do, in quotes")
    run.add_argument("--criteria", default="", metavar="TEXT", help="what done means")
    run.add_argument("--attach", action="append", default=[], metavar="FILE", help="a file to work on (repeatable)")
    run.add_argument("--json", action="store_true", help="print the result as one JSON object")
    commands.add_parser("doctor", help="check the model, search, push, browser and mail")
    backup.add_commands(commands)
    return parser


def _follow(sidekick: Sidekick) -> None:
    """Show the run until it ends or is left waiting, whichever process carries it on meanwhile."""
    progress = run_report.Progress(sidekick)
    while True:
        status = sidekick.status  # read first, so that the events that led to it are shown
        progress.catch_up()
        if status == "working":
            time.sleep(POLL_SECONDS)
        elif status != "paused" or not _ask(sidekick):
            return


def _ask(sidekick: Sidekick) -> bool:
    """Put the next card to the user. False where it is left for the page."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    from sidekick_app.cli.terminal_approval import ask

    return ask(sidekick)


def _run(task: str, criteria: str, attachments: Sequence[str], as_json: bool) -> int:
    sidekick = Sidekick()
    try:
        try:
            engine.submit(sidekick.send(task, criteria, attachments=attachments)).result()
            _follow(sidekick)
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


def main(argv: Sequence[str] | None = None) -> int:
    prepare_terminal()
    given = _parser().parse_args(argv)
    try:
        if "handle" in given:
            return given.handle(given)
        return doctor() if given.command == "doctor" else _run(given.task, given.criteria, given.attach, given.json)
    except KeyboardInterrupt:
        return EXIT_CODES["stopped"]
    except (SidekickError, OSError) as error:
        tell(str(error))
        if getattr(given, "json", False):
            print(json.dumps({"status": "failed", "error": str(error)}, indent=2))
        return EXIT_CODES["failed"]
