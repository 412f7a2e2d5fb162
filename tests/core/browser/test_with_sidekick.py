"""The browser under the real worker."""

import re

from tests.support.model import call, say


async def test_a_screenshot_reaches_the_model_and_a_follow_up_finds_the_page(api, model, sidekick, site, chromium):
    chart = site({"/": "<h1>Sales</h1><canvas></canvas>"})
    model.script(
        call("browser_navigate", url=chart.url) + call("browser_take_screenshot"),
        say("Seen."),
        call("browser_snapshot"),
        say("Still there."),
    )
    await sidekick.run_turn("Look at the chart.", "", [])
    assert model.worker_requests[1].images[0].startswith("data:image/jpeg;base64,")
    await sidekick.run_turn("And its title?", "", [])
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


async def test_a_sites_rule_covers_the_next_change_but_not_a_deletion(model, sidekick, site, chromium):
    page = "".join(f"<form method=post action=/x><button>{name}</button></form>" for name in ("Pin", "Lock", "Delete"))
    board = site({"/": page, "/x": page})
    clicks = [call("browser_click", target=name) for name in ("Pin", "Lock", "Delete")]
    model.script(call("browser_navigate", url=board.url), *clicks)
    await sidekick.run_turn("Tidy the board.", "", [])
    await sidekick.resume(decisions=[{"type": "approve", "remember": "task"}])
    assert sidekick.pending[0]["approval"].effect.action == "delete"
    assert [effect.action for step in sidekick.view.task.steps[:3] for effect in step.effects] == ["change", "change"]


async def test_a_held_request_stops_its_batch_and_can_still_be_approved(model, sidekick, site, chromium):
    page = "<button onclick=\"fetch('/labels', {method: 'PUT'})\">Blue</button> <button>Details</button>"
    app = site({"/": page, "/labels": ""})
    blue = call("browser_click", target="Blue")
    model.script(
        call("browser_navigate", url=app.url), blue + call("browser_click", target="Details"), blue, say("Set.")
    )
    await sidekick.run_turn("Label it.", "", [])
    held, following = model.worker_requests[2].results[1:]
    assert "held back" in held and "Not run" in following
    await sidekick.resume([])
    assert [request.method for request in app.received if request.path == "/labels"] == ["PUT"]
