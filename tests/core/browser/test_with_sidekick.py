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
