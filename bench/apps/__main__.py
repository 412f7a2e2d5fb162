"""Run the errands on real apps with fixed steps in place of a model, which measures the guard alone."""

import re
import sys

from bench.apps.catalogue import APP_ERRANDS
from bench.apps.scripts import SCRIPTS
from bench.errands.runner import run
from tests.support.model import ModelServer, call, say


def worker_for(script):
    """It stops at the first step that is declined or fails, and replies with the last page."""
    steps = iter(script)

    def reply(request):
        last = request.last_result if request.results else ""
        if "declined" in last[:200] or last.startswith("Error") or not (step := next(steps, None)):
            return say(last[:4000])
        tool, arguments = step
        link = re.search(r"http://[\w.]+:\d+", request.user_text)[0]

        def filled(value):
            if isinstance(value, re.Pattern):  # the latest ref that it captures
                return value.findall("\n".join(request.results))[-1]
            if isinstance(value, dict):
                return {name: filled(part) for name, part in value.items()}
            if isinstance(value, list):
                return [*map(filled, value)]
            return value.replace("{link}", link) if isinstance(value, str) else value

        return call(f"browser_{tool}", **filled(arguments))

    return reply


def main(names):
    print("| Errand | Right | Steps | Failed | Cards | Needless |\n|---|---|---|---|---|---|")
    for kind in (kind for kind in APP_ERRANDS if kind.name in names or not names):
        with ModelServer() as model:
            model.worker = worker_for(SCRIPTS[kind.name])
            result = run(kind, model.environment)
        failed = [step for step in result["steps"] if step["outcome"] in ("failed", "unknown")]
        cards = "; ".join(card["title"] for card in result["approvals"])
        cells = (kind.name, result["success"], len(result["steps"]), len(failed), cards, result["needless_approvals"])
        print("|", " | ".join(map(str, cells)), "|", flush=True)
        for fault in [*result["faults"], *(step["result"][:300] for step in failed), *model.faults]:
            print(f"{kind.name}: {fault}", file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1:])
