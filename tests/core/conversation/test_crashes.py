import random

import psutil
import pytest

from tests.support.doomed import Doomed
from tests.support.flight_errand import flight_judge, flight_worker
from tests.support.flights import FlightSite
from tests.support.waiting import until

WRITES = 73  # the errand makes a few more than this
SEEDED = sorted(random.Random(4).sample(range(1, WRITES), 5))
PUSH = "send_push_notification"


@pytest.fixture(autouse=True)
def flights(model, pushover, site, chromium):
    flights = site(FlightSite())
    model.worker, model.judge = flight_worker(flights.url), flight_judge
    return flights


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def reopen_after(doomed, open_sidekick):
    assert doomed.wait().process.exitcode != 0, "It finished before the kill."
    await until(lambda: not any(map(is_alive, doomed.children)))
    sidekick = open_sidekick("flights")
    assert sidekick.history[: len(doomed.history)] == doomed.history
    return sidekick


async def finish(sidekick):
    for _ in range(2):  # to the pause, and past it
        if sidekick.paused or sidekick.status == "interrupted":
            await sidekick.resume()
    return sidekick.history


@pytest.mark.parametrize("moment", [*SEEDED, ("decision", PUSH), ("result", PUSH), ("reply", PUSH)], ids=str)
async def test_a_kill_at_any_write_loses_nothing_and_repeats_nothing(
    moment, open_sidekick, pushover, flights, sandbox_dir
):
    sidekick = await reopen_after(Doomed(moment), open_sidekick)
    launched = [step for step in sidekick.view.turn.steps if step.tool == PUSH and step.launched and not step.outcome]
    history = await finish(sidekick)
    assert [entry["role"] for entry in history if entry["role"] != "notice"] == [
        "user",
        "approval",
        "assistant",
        "evaluator",
    ]
    assert (len(pushover.messages), history[-1]["status"]) == ((0, "not_met") if launched else (1, "met"))
    assert f"${flights.best(1)[0].price}" in (sandbox_dir / "flights.md").read_text(encoding="utf-8")


async def test_a_pending_approval_is_still_pending(open_sidekick, pushover):
    sidekick = await reopen_after(Doomed(("ask", PUSH)), open_sidekick)
    await sidekick.resume() if sidekick.status == "interrupted" else None
    assert sidekick.paused and pushover.messages == []
    await sidekick.resume()
    assert len(pushover.messages) == 1


async def test_a_kill_while_the_push_is_in_flight_is_told_as_unknown(open_sidekick, model, pushover):
    doomed = Doomed()
    pushover.on_message = doomed.process.kill
    sidekick = await reopen_after(doomed, open_sidekick)
    assert sidekick.status == "interrupted"
    history = await finish(sidekick)
    assert len(pushover.messages) == 1 and history[-1]["status"] == "not_met"
    assert model.worker_requests[-1].last_result.startswith("Outcome unknown")
    assert any(entry["role"] == "notice" and "unknown" in entry["content"] for entry in history)


async def test_the_seeded_moments_span_the_errand():
    whole = Doomed().wait()
    assert whole.process.exitcode == 0 and WRITES <= whole.writes < WRITES * 1.1
