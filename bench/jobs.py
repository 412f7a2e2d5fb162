"""Big jobs, scripted: `uv run python -m bench.jobs [pages] [kills] [scale]`. A model does `bench.errands big`."""

import asyncio
import multiprocessing
import os
import random
import re
import sys
import time
from collections import Counter

import psutil
import requests
from langchain_core.tools import tool

from bench.errands.big import PagesToWorkbook
from bench.errands.runner import run
from bench.measuring import print_table, scratch
from bench.watch import stored_bytes
from sidekick import Sidekick
from tests.support.http import Server
from tests.support.jobs import extractions, fields_asked, read_labelled
from tests.support.model import ModelServer, call, say

KILLS, ITEMS_FOR_KILLS = 50, 400
READ_MANUAL = """
import re
rows = []
for url in each(re.findall(r"http\\S+\\.html", fetch_page(url="{}")), "Read the manual"):
    rows.append(extract(fetch_page(url=url), {{"name": "the command", "purpose": "its one line"}}) | {{"url": url}})
write_table("commands.xlsx", rows)
"""
READ_AND_ENROL = """
rows = []
for url in each(["{}/" + str(n) for n in range({})], "Read and enrol"):
    rows.append(extract(fetch_page(url=url), {{"rent": "a number"}}))
    enrol(url=url)
write_table("rents.csv", rows)
"""


def works_by(model, code):
    """It runs the code until that ends well, as a model would after a stop."""

    def worker(request):
        is_done = request.results and not request.last_result.startswith(("Error", "The code was stopped"))
        return say("Done.") if is_done else call("run_python", code=code(request))

    model.worker = worker


def read_heading(request):
    line = re.search(r"(?m)^(.+) —\s+(.+)", request.user_text)
    return {
        "values": [
            {"field": f, "quote": line[n], "value": line[n].strip()} for n, f in enumerate(fields_asked(request), 1)
        ]
    }


def pages():
    with ModelServer() as model:
        model.other = read_heading
        works_by(model, lambda request: READ_MANUAL.format(re.search(r"http\S+", request.user_text)[0]))
        result = run(PagesToWorkbook, model.environment, model)
    sent = [sum(len(each.raw) for each in part) // 1000 for part in (model.worker_requests, model.judge_requests)]
    head = [
        "Wrong rows of 200",
        "Worker calls",
        "kB to the worker",
        "kB to the judge",
        "Pages sent to a model",
        "Seconds",
    ]
    print_table(
        head,
        [[len(result["faults"]), len(model.worker_requests), *sent, len(extractions(model)), round(result["seconds"])]],
    )
    return bool(result["faults"])


@tool
def enrol(url: str) -> str:
    """Enrol one."""
    return requests.post(url, timeout=30).text


class Flats(Server):
    def handle(self, request):
        return (
            "Enrolled"
            if request.method == "POST"
            else f"<p>Rent: {request.path[1:]}</p><p>{'A bright flat. ' * 400}</p>"
        )

    def times(self, method):
        return Counter(int(each.path[1:]) for each in self.received if each.method == method)


async def _carry_on():
    sidekick = Sidekick("job", tools=[enrol])
    await (sidekick.resume() if sidekick.status == "interrupted" else sidekick.wait())
    if sidekick.status == "new":
        await sidekick.run_turn(f"Enrol all of {os.environ['FLATS']}")
    while sidekick.paused:
        await sidekick.resume(decisions=[{"type": "approve", "remember": "batch"}])
    sidekick.cleanup()


def _in_a_process(environment, figures):
    os.environ.update(environment)
    began, me = time.process_time(), psutil.Process()
    asyncio.run(_carry_on())
    figures.put((time.process_time() - began, me.memory_info().rss / 1e6))


def _start(flats):
    context = multiprocessing.get_context("forkserver")  # which pays for the imports once
    context.set_forkserver_preload(
        [
            "sidekick_tools",
            "sidekick_core.agent.worker",
            "sidekick_core.models.providers.openai",
            "openai.resources",
            "genai_prices.data",
            "trafilatura",
        ]
    )
    figures = context.SimpleQueue()
    process = context.Process(target=_in_a_process, args=(dict(os.environ, FLATS=flats.url), figures))
    process.start()
    return process, figures


def kills():
    chance = random.Random(1)
    with ModelServer() as model, Flats() as flats, scratch(model, SIDEKICK_ALLOW_HOSTS=flats.host):
        model.other = read_labelled
        works_by(model, lambda _: READ_AND_ENROL.format(flats.url, ITEMS_FOR_KILLS))
        killed = 0
        for goal in sorted(chance.sample(range(1, ITEMS_FOR_KILLS - 20), KILLS)):
            (process, _), before = _start(flats), len(flats.times("POST"))
            while process.is_alive() and len(flats.times("POST")) < max(goal, before + 1):
                time.sleep(0.005)
            time.sleep(chance.uniform(0, 0.1))
            killed += process.is_alive()
            process.kill()
            process.join()
        process, figures = _start(flats)
        figures.get()
        process.join()
        sidekick, done = Sidekick("job"), flats.times("POST")
        named = {item.number - 1 for item in sidekick.view.task.jobs[0].items if item.outcome == "unknown"}
        twice, left = sum(times > 1 for times in done.values()), set(range(ITEMS_FOR_KILLS)) - done.keys()
        head = ["Kills", "Items", "Done twice", "Named as unknown", "Not done", "Not done and not named", "Extractions"]
        print_table(
            head, [[killed, ITEMS_FOR_KILLS, twice, len(named), len(left), len(left - named), len(extractions(model))]]
        )
    return bool(twice or left - named)


def scale():
    rows = []
    for count in (200, 2000):
        with (
            ModelServer() as model,
            Flats() as flats,
            scratch(model, SIDEKICK_ALLOW_HOSTS=flats.host, SIDEKICK_MAX_JOB_DOLLARS="100"),
        ):
            model.other = read_labelled
            works_by(model, lambda _, count=count: READ_AND_ENROL.format(flats.url, count))
            began, (process, figures) = time.monotonic(), _start(flats)
            seconds, megabytes = figures.get()
            process.join()
            assert len(flats.times("POST")) == count
            rows.append(
                [
                    count,
                    round(time.monotonic() - began),
                    round(seconds),
                    round(stored_bytes() / 1e6, 1),
                    round(megabytes),
                ]
            )
    print_table(["Items", "Seconds", "Sidekick's CPU seconds", "MB stored", "MB of memory at the end"], rows)
    return False


if __name__ == "__main__":
    parts = {"pages": pages, "kills": kills, "scale": scale}
    sys.exit(int(sum(parts[name]() for name in sys.argv[1:] or parts) > 0))
