"""Run MiniWoB++ tasks, drawn at random from all of its pages, through the real Sidekick with the configured model.

    uv run --with miniwob python -m bench.miniwob --seed 1

Each page scores its own task, and only the first attempt counts. As is usual, a reward above 0 is a success.
"""

import argparse
import asyncio
import json
import os
import signal
import sys
from contextlib import nullcontext
from pathlib import Path

from bench.errands.runner import _isolated, configured_model
from bench.miniwob.pages import Pages, draw, installed_pages, names_in
from bench.miniwob.rounds import Rounds
from sidekick import Sidekick
from sidekick_core.settings import Settings

REQUEST = "Open {} in the browser and do what it asks at the top. There is one attempt, and no time limit."


async def _be_the_user(sidekick, address):
    await sidekick.run_turn(REQUEST.format(address), "What the page asks is done.")
    while sidekick.paused:
        kinds = [action["approval"].kind for action in sidekick.pending]
        await sidekick.resume(
            decisions=[{"type": "approve" if kind in ("browser", "app") else "reject"} for kind in kinds]
        )


async def attempt(task, pages):
    """It ends with the page's score or the worker's first reply, since the verdict is not what is measured."""
    sidekick = Sidekick()
    running = asyncio.create_task(_be_the_user(sidekick, pages.address(task)))
    try:
        while not (running.done() or task in pages.rewards or (sidekick.view.tasks and sidekick.view.turn.reply)):
            await asyncio.sleep(0.2)
        if not running.cancel():
            running.result()  # a fault of ours must not pass for a task that was failed
        await sidekick.stop()
        steps = [{"tool": step.tool, "args": step.args, "result": step.result} for step in sidekick.view.task.steps]
        failure = sidekick.view.turn.failure
        return {"task": task, "reward": pages.rewards.get(task), "failure": failure, "steps": sidekick.reveal(steps)}
    finally:
        await asyncio.to_thread(sidekick.cleanup)


async def attempt_all(tasks, pages, at_once, running, keep):
    left = iter(tasks)

    async def lane():
        for task in left:
            running.add(task)
            keep(await attempt(task, pages))
            running.discard(task)

    await asyncio.gather(*(lane() for _ in range(at_once)))


def _options(argv):
    parser = argparse.ArgumentParser(
        prog="python -m bench.miniwob", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="TASK", help="these tasks, not a draw")
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1, help="of the draw, and of each task's content")
    parser.add_argument("--at-once", type=int, default=4, metavar="N", help="tasks side by side, each with a browser")
    parser.add_argument(
        "--pages", type=Path, default=installed_pages(), metavar="DIR", help="the package's html folder"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save each task's steps here")
    parser.add_argument("--relay", type=Path, metavar="DIR", help="take replies from relay_client.py, not a model")
    options = parser.parse_args(argv)
    if not (known := options.pages and names_in(options.pages)):
        parser.error("The pages were not found. Run this with `uv run --with miniwob`.")
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"There is no task named {', '.join(unknown)}.")
    if not (options.names or 0 < options.count <= len(known)) or options.at_once < 1:
        parser.error(f"--count goes from 1 to {len(known)}, and --at-once from 1.")
    if not (options.relay or Settings.load().has_model):
        parser.error("No model is set up. Put OPENAI_API_KEY in .env, or use --relay.")
    return options


def main(argv=None):
    options, results = _options(argv), []
    tasks = list(dict.fromkeys(options.names)) or draw(options.pages, options.count, options.seed)
    saved = options.json and options.json.absolute()

    def keep(result):
        results.append(result)
        reward = "no score" if result["reward"] is None else f"{result['reward']:.2f}"
        print(f"{result['task']:30}{reward:>9}{len(result['steps']):4} steps", flush=True)
        if saved:
            saved.write_text(json.dumps(results, indent=2, ensure_ascii=False), encoding="utf-8")

    with Pages(options.pages.absolute(), options.seed) as pages:
        relay = options.relay and Rounds(options.relay.absolute(), pages, tasks)
        with relay or nullcontext(), _isolated(relay.environment if relay else configured_model()):
            os.environ["SIDEKICK_ALLOW_HOSTS"] = pages.host
            asyncio.run(attempt_all(tasks, pages, options.at_once, relay.running if relay else set(), keep))
    rewards = [result["reward"] or 0 for result in results]
    solved, whole = sum(reward > 0 for reward in rewards), sum(reward >= 1 for reward in rewards)
    player = "A relayed player" if relay else "The model"
    print(f"{player} solved {solved} of {len(tasks)} ({whole} with the full reward), seed {options.seed}.")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))  # so that the browsers are closed
    main()
