"""The browser under the real worker."""

import re
import threading

import pytest

from sidekick_core.conversation.happenings import happenings
from sidekick_core.conversation.view import View
from tests.support.http import Response
from tests.support.model import call, say
from tests.support.waiting import until


async def test_a_screenshot_reaches_both_models_and_the_page_stays_open(api, model, sidekick, site, chromium):
    chart = site({"/": "<h1>Sales</h1><canvas></canvas>"})
    model.script(
        call("browser_navigate", url=chart.url) + call("browser_take_screenshot"),
        say("Seen."),
        call("browser_snapshot"),
        say("Still there."),
    )
    await sidekick.run_turn("Look at the chart.", "", [])
    assert model.worker_requests[1].images[0].startswith("data:image/jpeg;base64,")
    assert model.judge_requests[0].images == model.worker_requests[1].images
    await sidekick.run_turn("And its title?", "", [])
    assert not model.judge_requests[-1].images
    assert "# Sales" in model.worker_requests[-1].last_result


async def test_a_total_that_rose_during_the_pause_is_asked_again(model, sidekick, site, chromium):
    page = """<body onkeydown="total.textContent = '$95.00'"><p>Total <b id=total>$40.00</b></p>
        <form method=post action=/pay><button>Pay</button></form>"""
    shop = site({"/": page, "/pay": "Paid"})
    model.script(
        call("browser_navigate", url=shop.url),
        lambda request: call("browser_click", target=re.search(r'"Pay" \[ref=(\w+)', request.last_result)[1]),
        say("Paid."),
    )
    await sidekick.run_turn("Pay the bill.", "", [])
    assert ("Total", "$40.00") in sidekick.pending[0]["approval"].details
    await sidekick.browser.by_hand([{"type": "key", "key": "F2"}])
    await sidekick.resume([])
    assert ("Total", "$95.00") in sidekick.pending[0]["approval"].details
    assert not any(request.method == "POST" for request in shop.received)
    await sidekick.resume([])
    assert [request.path for request in shop.received if request.method == "POST"] == ["/pay"]


async def test_ordering_by_hand_and_then_approving_orders_once(model, sidekick, site, chromium):
    shop = site({"/": "<button onclick=\"fetch('/x', {method: 'POST'})\">Place order</button>", "/x": ""})
    model.script(call("browser_navigate", url=shop.url), call("browser_click", target="Place order"), say("Ordered."))
    await sidekick.run_turn("Order it.", "", [])
    await sidekick.browser.take_over(True)
    await sidekick.browser.by_hand([{"type": "down", "x": 20, "y": 18, "count": 1}, {"type": "up", "count": 1}])
    await sidekick.browser.take_over(False)
    await sidekick.resume([])
    assert "Not carried out" in model.worker_requests[2].last_result
    assert [request.path for request in shop.received if request.method == "POST"] == ["/x"]


async def test_one_plain_approval_covers_an_apps_changes_for_the_task_but_no_deletion(model, sidekick, site, chromium):
    page = "".join(f"<form method=post action=/x><button>{name}</button></form>" for name in ("Pin", "Lock", "Delete"))
    board = site({"/": page, "/x": page})
    clicks = [call("browser_click", target=name) for name in ("Pin", "Lock", "Delete")]
    model.script(call("browser_navigate", url=board.url), *clicks, say("Tidied."), clicks[0])
    await sidekick.run_turn("Tidy the board.", "", [])
    assert sidekick.pending[0]["approval"].title == "Work in this app?"
    await sidekick.resume([])
    assert sidekick.pending[0]["approval"].effect.action == "delete"
    pin, lock = happenings(sidekick.view.task.steps[:3])
    assert (pin.action, lock.action, lock.rule) == (
        "change",
        "change",
        f"Allow ordinary changes on {board.host} for this task",
    )
    assert "approved" not in sidekick.view.task.steps[2].result
    await sidekick.resume([])
    await sidekick.run_turn("Pin it again.", "", [])
    assert sidekick.pending[0]["approval"].kind == "app"


@pytest.mark.parametrize(("decision", "sent", "outcome"), [("approve", 2, "done"), ("reject", 0, "declined")])
async def test_a_held_request_is_asked_about_within_its_own_call(
    model, sidekick, site, chromium, decision, sent, outcome
):
    page = "".join(
        f"<button onclick=\"fetch('/labels', {{method: 'PUT'}})\">{name}</button>" for name in ("Blue", "Red")
    )
    app = site({"/": page, "/labels": ""})
    clicks = call("browser_click", target="Blue") + call("browser_click", target="Red")
    model.script(call("browser_navigate", url=app.url), clicks, say("That is all."))
    await sidekick.run_turn("Label it.", "", [])
    assert (len(model.worker_requests), sidekick.pending[0]["approval"].kind) == (2, "app")
    await sidekick.resume(decisions=[{"type": decision}])
    assert sum(request.path == "/labels" for request in app.received) == sent
    assert happenings(sidekick.view.task.steps)[0].outcome == outcome


@pytest.mark.parametrize("when", ["setTimeout(save, 1600)", "fetch('/later').then(it => it.text()).then(save)"])
async def test_what_a_page_saves_after_the_last_step_is_recorded(model, sidekick, site, chromium, when):
    def later(_):
        yield b" "
        may_sync.wait(60)

    may_sync = threading.Event()
    script = "<script>const save = () => fetch('/notes/7', {method: 'PUT'})</script>"
    routes = {"/notes/7": "", "/later": lambda it: Response(later(it), headers={"Content-Type": "text/event-stream"})}
    app = site({"/": f'<a href=/logout>Leave</a><button onclick="{when}">Pin</button>{script}', **routes})
    model.script(call("browser_navigate", url=app.url), call("browser_click", target="Pin"), say("Pinned."))
    await sidekick.run_turn("Pin the note.", "", [])
    await sidekick.resume([])
    is_late = "later" in when
    assert bool(sidekick.view.turn.verdict.happened) != is_late
    may_sync.set()
    [saved] = await until(lambda: sidekick.view.turn.verdict.happened)
    assert (saved.outcome, saved.step, "Clicking “Pin”" in saved.text) == ("done", 2, True)
    assert ("after this was checked" in sidekick.view.turn.verdict.summary) == is_late
    assert happenings(View.of(sidekick.view.events).task.steps) == [saved]
