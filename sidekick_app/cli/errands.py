"""`sidekick errands list` and `run ID`."""

import json
import sys
import time
from typing import Any

from sidekick_app.cli.following import EXIT_CODES, see_through
from sidekick_app.cli.run_report import result_of
from sidekick_app.open_conversations import sidekick_for
from sidekick_app.page.rendering import counted
from sidekick_app.page.settings.errands.cost import cost_in_words
from sidekick_app.server.errand_runner import run_errand
from sidekick_app.server.scheduler import tell_of_cap
from sidekick_app.terminal import harmless
from sidekick_core.errands.costs import CapReached, cost_this_month
from sidekick_core.errands.notices import deliver_notices
from sidekick_core.errands.runs import Run, recent_runs, thin_runs
from sidekick_core.errands.schedules import in_words
from sidekick_core.errands.store import Errand, list_errands
from sidekick_core.errors import SidekickError


def add_commands(commands: Any) -> None:
    errands = commands.add_parser("errands", help="list or run saved errands")
    actions = errands.add_subparsers(dest="action", required=True)
    listing = actions.add_parser("list", help="each errand with its id, schedule, last run and cost this month")
    listing.add_argument("--json", action="store_true", help="print one JSON list")
    listing.set_defaults(handle=lambda given: show_errands(given.json))
    running = actions.add_parser("run", help="run one now, as its schedule would", epilog="It exits as `run` does.")
    running.add_argument("id", type=int, metavar="ID", help="from `sidekick errands list`")
    running.add_argument("--full", action="store_true", help="call the model even if nothing has changed")
    running.add_argument("--json", action="store_true", help="print the result as one JSON object")
    running.set_defaults(handle=lambda given: run_one(given.id, given.full, given.json))


def show_errands(as_json: bool) -> int:
    listed = [(errand, next(iter(recent_runs(errand)), None)) for errand in list_errands()]
    if as_json:
        print(json.dumps([_as_data(*each) for each in listed], indent=2))
    elif listed:
        print("\n\n".join(harmless(_as_text(*each)) for each in listed))
    else:
        print("There are no errands. Save one under Errands in the page's settings, or ask Sidekick to schedule one.")
    return 0


def run_one(errand_id: int, in_full: bool, as_json: bool) -> int:
    errand = next((errand for errand in list_errands() if errand.id == errand_id), None)
    if errand is None:
        raise SidekickError(f"There is no errand {errand_id}. `sidekick errands list` gives their ids.")
    now, is_attended = time.time(), sys.stdin and sys.stdin.isatty()
    try:
        run = run_errand(errand_id, now, "user" if is_attended else "script", in_full=in_full)
    except CapReached:
        tell_of_cap(now)
        deliver_notices(now)
        raise
    if run.checks:
        _show_no_change(run, as_json)
        return EXIT_CODES["met"]
    code = see_through(sidekick_for(run.conversation), as_json)
    recent_runs(errand)  # there may be no scheduler to count its cost
    thin_runs(errand)
    return code


def _show_no_change(run: Run, as_json: bool) -> None:
    if not as_json:
        print(harmless(f"No change since the run on {in_words(run.started)}, which found:\n\n{run.result}"))
        return
    last = result_of(sidekick_for(run.conversation))
    nothing: dict[str, Any] = {key: [] if isinstance(value, list) else None for key, value in last.items()}
    usage = dict.fromkeys(last["usage"], 0) | {"seconds": round(time.time() - (run.checked or 0), 1)}
    found = {
        "status": "met",
        "unchanged": True,
        "conversation_id": run.conversation,
        "answer": run.result,
        "usage": usage,
    }
    print(json.dumps(nothing | found, indent=2))


def _as_text(errand: Errand, last: Run | None) -> str:
    when = errand.schedule or "No schedule"
    lines = [f"{when}. Next: {in_words(errand.next_run)}" if errand.next_run else when, " ".join(errand.paused.split())]
    if last and last.id <= errand.edited_after:
        lines.append("Not run since it was changed")
    elif last:
        lines.append(f"Last run: {last.status.replace('_', ' ')}, {in_words(last.started)}")
        if last.checked:
            lines.append(f"No change in {counted(last.checks, 'check')} since, the last on {in_words(last.checked)}")
        if last.skipped:
            lines.append(f"{counted(last.skipped, 'time')} skipped while it worked or waited")
    lines.append(cost_in_words(errand, [last] if last else [], time.time()))
    return f"{errand.id:<4}{errand.name}" + "".join(f"\n    {line}" for line in lines if line)


def _as_data(errand: Errand, last: Run | None) -> dict[str, Any]:
    keys = ("conversation", "started", "status", "result", "checks", "checked", "skipped")
    return {key: getattr(errand, key) for key in ("id", "name", "request", "schedule", "next_run", "paused")} | {
        "dollars_this_month": cost_this_month(errand, time.time()),
        "last_run": last and {key: getattr(last, key) for key in keys},
    }
