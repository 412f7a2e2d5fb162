"""The `sidekick` command."""

import argparse
import json
from collections.abc import Sequence

from sidekick import Sidekick
from sidekick_app.cli import backup, errands, service
from sidekick_app.cli.doctor import doctor
from sidekick_app.cli.following import EXIT_CODES, see_through
from sidekick_app.terminal import prepare_terminal, tell
from sidekick_core.errors import SidekickError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="sidekick", description="Sidekick in a terminal. The page is sidekick-app.")
    commands = parser.add_subparsers(dest="command", required=True)
    codes = ", ".join(f"{code} {status.replace('_', ' ')}" for status, code in EXIT_CODES.items())
    run = commands.add_parser("run", help="run an errand", epilog=f"Exit codes: {codes}.")
    run.add_argument("task", metavar="TASK", help="what to do, in quotes")
    run.add_argument("--criteria", default="", metavar="TEXT", help="what done means")
    run.add_argument("--attach", action="append", default=[], metavar="FILE", help="a file to work on (repeatable)")
    run.add_argument("--json", action="store_true", help="print the result as one JSON object")
    run.set_defaults(handle=_run)
    checking = commands.add_parser("doctor", help="check the model, search, push, browser and mail")
    checking.add_argument("--errand", action="store_true", help="run one short errand on your model instead")
    checking.set_defaults(handle=lambda given: doctor(given.errand))
    for more in (errands, service, backup):
        more.add_commands(commands)
    return parser


def _run(given: argparse.Namespace) -> int:
    sidekick = Sidekick()
    return see_through(sidekick, given.json, sidekick.send(given.task, given.criteria, attachments=given.attach))


def main(argv: Sequence[str] | None = None) -> int:
    prepare_terminal()
    given = _parser().parse_args(argv)
    try:
        return int(given.handle(given))
    except KeyboardInterrupt:
        return EXIT_CODES["stopped"]
    except (SidekickError, OSError) as error:
        tell(str(error))
        if getattr(given, "json", False):
            print(json.dumps({"status": "failed", "error": str(error)}, indent=2))
        return EXIT_CODES["failed"]
