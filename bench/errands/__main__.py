"""Run errands on local sites and files with the configured model, and score each by code from its final state.

Only the model's settings are taken from the environment and .env. Search, push and mail are local stand-ins.
"""

import argparse
import json
import signal
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from bench.errands.catalogue import ERRANDS, SETS
from bench.errands.relay import Relay
from bench.errands.report import as_table, summarise
from bench.errands.runner import TEN_FACTS, configured_model, run, run_plain_agent
from sidekick_core.settings import Settings


def _absolute(path):
    return Path(path).absolute()


def _options(argv):
    parser = argparse.ArgumentParser(prog="python -m bench.errands", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="ERRAND", help=f"errands, or the sets {', '.join(SETS)}")
    parser.add_argument("--plain-agent", action="store_true", help="run a five-tool create_agent in Sidekick's place")
    parser.add_argument("--facts", action="store_true", help="begin each errand with ten remembered facts")
    parser.add_argument("--list", action="store_true", help="name the errands and stop")
    parser.add_argument("--json", type=_absolute, metavar="FILE", help="also save results, steps and verdicts here")
    parser.add_argument("--relay", type=_absolute, metavar="DIR", help="take replies from relay_client.py, not a model")
    parser.add_argument("--judge", type=_absolute, metavar="DIR", help="a judge's channel to share (default DIR/judge)")
    options = parser.parse_args(argv)
    if unknown := [name for name in options.names if name not in ERRANDS | SETS]:
        parser.error(f"There is no errand named {', '.join(unknown)}. --list names them.")
    if options.judge and not options.relay:
        parser.error("--judge needs --relay.")
    if options.json and (options.json.is_dir() or not options.json.parent.is_dir()):
        parser.error("--json needs the name of a file in a folder that exists.")
    if not (options.list or options.relay or Settings.load().has_model):
        parser.error("No model is set up. Put OPENAI_API_KEY in .env, or use --relay.")
    return options


def main(argv=None):
    options = _options(argv)
    chosen = [kind for name in options.names or ["main"] for kind in SETS.get(name) or [ERRANDS[name]]]
    if options.list:
        print("\n".join(f"{kind.name:22}{kind.__doc__}" for kind in (chosen if options.names else ERRANDS.values())))
        return
    relay = options.relay and Relay(options.relay / "worker", options.judge or options.relay / "judge")
    model, results = relay.environment if relay else configured_model(), []
    with relay or nullcontext():
        for number, kind in enumerate(chosen, 1):
            print(f"{number} of {len(chosen)}: {kind.name}", file=sys.stderr)
            attempt = partial(run, facts=TEN_FACTS if options.facts else ())
            results.append((run_plain_agent if options.plain_agent else attempt)(kind, model, relay))
            report = summarise(results, Settings(model), relayed=bool(relay))
            if options.json:  # after each errand, so that a run cut short loses nothing that was paid for
                options.json.write_text(json.dumps(report, indent=2, ensure_ascii=False), encoding="utf-8")
    print(as_table(report))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))  # so that the browser and the servers are closed
    main()
