"""Whether anything grows faster than the job: long tasks, many conversations, many at once, many in a row."""

import asyncio
import gc
import itertools
import os
import statistics
import time

import psutil
from langchain_core.tools import tool
from playwright.sync_api import sync_playwright

from bench.measuring import TimedModel, launched, megabytes, print_table, scratch
from sidekick import Sidekick
from sidekick_core.browser.runtime.locate import find_browser
from sidekick_core.conversation import events as e
from sidekick_core.conversation.journal import Journal
from sidekick_core.storage.database import database
from tests.support.flight_errand import CRITERIA, REQUEST, flight_judge, flight_worker
from tests.support.flights import FlightSite
from tests.support.model import call, say
from tests.support.services import Pushover

IDLE_SECONDS = 60
MODEL_SECONDS = 1.0


@tool
def read_page(number: int) -> str:
    """Read a page of the book."""
    return f"Page {number}. " + "word " * 400


@tool
def dawdle() -> str:
    """Take a long time."""
    time.sleep(60)
    return "Finished."


async def long_task():
    sizes, pages = {}, itertools.count(1)

    def worker(_request):
        if (page := next(pages)) in (101, 201, 301):
            sizes[page - 1] = sum(path.stat().st_size for path in database().home.glob("sidekick.db*")) / 1e6
        return call("read_page", number=page) if page <= 305 else say("Done.")

    with TimedModel() as model, scratch(model, SIDEKICK_MAX_CALLS="400", SIDEKICK_MAX_TOOL_CALLS="400"):
        model.worker = worker
        sidekick = Sidekick(tools=[read_page])
        await sidekick.run_turn("Read the book")
        assert sidekick.status == "met"
        sidekick.cleanup()
    timed = [request for request in model.requests if request.role != "checklist"]
    gaps = [gap * 1000 for gap, request in zip(model.gaps, timed, strict=True) if request.role == "worker"]
    around = {step: statistics.median(gaps[step - 5 : step + 5]) for step in range(10, 301, 10)}
    slowest = max(around, key=around.get)
    yield "Our time for a step, at step 10 and 300", f"{around[10]:.0f} ms, {around[300]:.0f} ms"
    yield "At the slowest stretch", f"{around[slowest]:.0f} ms (step {slowest})"
    yield "The database after 100, 200 and 300 steps", ", ".join(f"{size:.1f} MB" for size in sizes.values())


async def stopping():
    with TimedModel() as model, scratch(model):
        model.worker = lambda _: call("dawdle")
        sidekick = Sidekick(tools=[dawdle])
        await sidekick.send("Dawdle")
        while not sidekick.view.turn.steps:
            await asyncio.sleep(0.01)
        started = time.perf_counter()
        await sidekick.stop()
        yield "Stop inside a slow tool", f"{(time.perf_counter() - started) * 1000:.0f} ms"
        sidekick.cleanup()


async def _flight_errand():
    sidekick = Sidekick()
    await sidekick.resume(await sidekick.run_turn(REQUEST, CRITERIA))
    assert sidekick.status == "met", sidekick.history
    await asyncio.to_thread(sidekick.cleanup)


async def many_errands():
    with TimedModel() as model, Pushover() as pushover, FlightSite() as flights:
        worker, model.judge = flight_worker(flights.url), flight_judge
        with scratch(model, pushover, SIDEKICK_ALLOW_HOSTS=flights.host):
            model.worker, memory = worker, {}
            for number in range(1, 21):
                await _flight_errand()
                for kept in (model.requests, model.received, flights.received):
                    kept.clear()
                gc.collect()
                memory[number] = megabytes(os.getpid())
            yield "Memory after 1, 10 and 20 flight errands", ", ".join(f"{memory[n]:.0f} MB" for n in (1, 10, 20))

            model.worker, seconds = lambda request: time.sleep(MODEL_SECONDS) or worker(request), []
            for count in (1, 8):
                started = time.perf_counter()
                await asyncio.gather(*(_flight_errand() for _ in range(count)))
                seconds.append(f"{time.perf_counter() - started:.1f} s")
            yield "One flight errand, and eight at once", ", ".join(seconds)


def _store(count):
    with database().transaction():
        for number in range(count):
            journal = Journal()
            journal.add(e.TaskStarted(request=f"Errand number {number}"))
            journal.add(e.Replied(text="word " * 200))
            journal.add(e.Judged(verdict=e.Verdict(status="met", summary="Every point is met.")))
    return journal.conversation


def _open(browser, url, conversation):
    page, started = browser.new_page(), time.perf_counter()
    page.goto(f"{url}?c={conversation}")
    page.wait_for_selector("#chat .verdict")
    page.wait_for_selector("#left >> text=Errand number")
    return page, time.perf_counter() - started


def the_page():
    with TimedModel() as model, scratch(model), sync_playwright() as playwright, launched() as (server, url, _):
        browser, seconds = playwright.chromium.launch(executable_path=find_browser()), []
        for count in (10, 990):
            conversation, tries = _store(count), []
            for _ in range(5):
                page, taken = _open(browser, url, conversation)
                tries.append(taken)
                page.close()
            seconds.append(f"{statistics.median(tries):.2f} s")
        yield "Opening the page with 10 and 1,000 conversations", ", ".join(seconds)

        def share_of_a_core():
            before = sum(psutil.Process(server.pid).cpu_times()[:2])
            time.sleep(IDLE_SECONDS)
            return f"{(sum(psutil.Process(server.pid).cpu_times()[:2]) - before) / IDLE_SECONDS:.2%}"

        alone, (page, _) = share_of_a_core(), _open(browser, url, conversation)
        page.wait_for_timeout(20_000)  # its polling slows down first
        yield "The server's share of a core, with no tab and with an idle one", f"{alone}, {share_of_a_core()}"


def main():
    async def tasks():
        return [row for part in (many_errands, long_task, stopping) async for row in part()]

    print_table(["At scale", "Measured"], [*asyncio.run(tasks()), *the_page()])
