"""Sidekick's own time for a step of a long task: `python -m bench.steps [CHECKOUT …]`.

Each other checkout needs its own `uv sync`. They take turns with this one against the same stand-in.
"""

import itertools
import subprocess
import sys
from pathlib import Path
from statistics import mean, median

from bench.measuring import ROOT, TimedModel, print_table, scratch
from tests.support.model import call, say

STEPS = 300
ROUNDS = 5


def long_task(checkout):
    """The milliseconds before each worker request, and the database's megabytes at each hundredth step."""
    sizes, pages = [], itertools.count(1)

    def worker(_request):
        if (page := next(pages)) % 100 == 0:
            sizes.append(sum(path.stat().st_size for path in folder.glob("home/sidekick.db*")) / 1e6)
        return call("read_page", number=page) if page <= STEPS + 5 else say("Done.")

    with TimedModel() as model, scratch(model, SIDEKICK_MAX_CALLS="400", SIDEKICK_MAX_TOOL_CALLS="400") as folder:
        model.worker = worker
        reader = ROOT / "bench" / "agents" / "reader.py"
        subprocess.run(["uv", "run", "-q", "--no-sync", "--project", checkout, "python", reader], check=True)
    assert next(pages) > STEPS + 5, f"{checkout} stopped early."
    timed = [request for request in model.requests if request.role != "checklist"]
    return [gap * 1000 for gap, request in zip(model.gaps, timed, strict=True) if request.role == "worker"], sizes


def column(runs):
    def around(step):
        return median(gap for gaps, _ in runs for gap in gaps[step - 5 : step + 5])

    times = [around(10), around(STEPS), max(map(around, range(10, STEPS, 10)))]
    times.append(median(mean(gaps[1 : STEPS + 1]) for gaps, _ in runs))
    return [*(f"{each:.1f} ms" for each in times), ", ".join(f"{size:.1f} MB" for size in runs[-1][1])]


def main(others):
    checkouts = [ROOT, *(Path(other).resolve() for other in others)]
    rounds = [[long_task(checkout) for checkout in checkouts] for _ in range(ROUNDS)]
    rows = ["At step 10", f"At step {STEPS}", "At the slowest stretch", "Mean of all", "Database at each 100 steps"]
    print_table(["A step", "This checkout", *others], zip(rows, *map(column, zip(*rounds, strict=True)), strict=True))


if __name__ == "__main__":
    main(sys.argv[1:])
