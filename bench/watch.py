"""What a watch costs: `uv run python -m bench.watch`. 100 hourly runs over a page that changes three times."""

import statistics
import sys
import time
from dataclasses import dataclass, field, replace

from bench.measuring import print_table, scratch
from sidekick_app.open_conversations import sidekick_for
from sidekick_app.server import scheduler
from sidekick_core import engine
from sidekick_core.errands.runs import recent_runs
from sidekick_core.errands.store import find_errand, save_errand
from sidekick_core.storage.database import database
from tests.support.fare_watch import Fare
from tests.support.model import ModelServer
from tests.support.services import Pushover

RUNS = 100
CHANGES = {23: 390, 24: 365, 81: 340}  # from this run on, this fare
MOST_RUNS_WITH_THE_MODEL = 5


@dataclass
class Outcome:
    with_model: list = field(default_factory=list)  # the runs that called it
    pushed: dict = field(default_factory=dict)  # a run to its notifications
    quiet_seconds: list = field(default_factory=list)
    sizes: list = field(default_factory=list)

    @property
    def missed(self):
        return [run for run, price in CHANGES.items() if self.pushed.get(run) != [f"Rome is down to ${price}"]]


def stored_bytes():
    pragmas = (database().query(f"PRAGMA {name}")[0][0] for name in ("page_count", "freelist_count", "page_size"))
    pages, free, size = pragmas
    return (pages - free) * size


def watch(fare, model, pushover, runs=RUNS, noisy=False):
    """Through the real scheduler, with its clock moved on to each time that is due."""
    errand, outcome = save_errand(replace(fare.watch, schedule="hourly")), Outcome()
    for run in range(1, runs + 1):
        fare.price = CHANGES.get(run, fare.price)
        fare.footer = f"<p>You are visitor number {run}.</p>" * noisy
        calls, pushes, began = len(model.requests), len(pushover.messages), time.perf_counter()
        scheduler.tick(find_errand(errand.id).next_run)
        engine.submit(sidekick_for(recent_runs(errand)[0].conversation).wait()).result()
        if len(model.requests) > calls:
            outcome.with_model.append(run)
        else:
            outcome.quiet_seconds.append(time.perf_counter() - began)
        if pushover.messages[pushes:]:
            outcome.pushed[run] = pushover.messages[pushes:]
        outcome.sizes.append(stored_bytes())
    return outcome


def measure(noisy):
    with (
        ModelServer() as model,
        Pushover() as pushover,
        Fare(model) as fare,
        scratch(model, pushover, SIDEKICK_ALLOW_HOSTS=fare.host),
    ):
        return watch(fare, model, pushover, noisy=noisy), len(model.requests)


def main():
    rows, failed = [], False
    for name, noisy in [("A steady page", False), ("A page with a visitor count", True)]:
        outcome, calls = measure(noisy)
        needless = len(outcome.pushed.keys() - CHANGES.keys())
        quiet = f"{1000 * statistics.median(outcome.quiet_seconds):.0f} ms" if outcome.quiet_seconds else "none"
        growth = f"{(outcome.sizes[79] - outcome.sizes[39]) / 40:.0f} B"  # runs 41 to 80, which have no news
        rows.append([name, len(outcome.with_model), calls, len(outcome.missed), needless, quiet, growth])
        too_dear = not noisy and len(outcome.with_model) > MOST_RUNS_WITH_THE_MODEL
        failed |= bool(outcome.missed or needless or too_dear)
    head = ["Watch of", "Runs that called the model", "Model calls", "Changes missed", "Needless pushes", "A quiet run"]
    print_table([*head, "Stored for each run with no news"], rows)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
