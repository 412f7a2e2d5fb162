"""Whether anything grows faster than the job: many conversations, many at once, many in a row."""

import asyncio
import gc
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
from tests.support.model import call
from tests.support.services import Pushover

IDLE_SECONDS = 60
MODEL_SECONDS = 1.0


@tool
def dawdle() -> str:
    """Take a long time."""
    time.sleep(60)
    return "Finished."


dawdle.metadata = {"approval": False}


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
        return [row for part in (many_errands, stopping) async for row in part()]

    print_table(["At scale", "Measured"], [*asyncio.run(tasks()), *the_page()])
