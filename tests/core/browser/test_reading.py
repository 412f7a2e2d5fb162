import asyncio
import json
import re
import time

import pytest
from langchain_core.tools import ToolException

from sidekick_core.agent.middleware.request_shape import RequestShape
from sidekick_core.browser.session import Browser
from sidekick_core.workspace.sandbox import Sandbox
from tests.support.flights import FlightSite
from tests.support.http import Response, Server

FILLER = "".join(
    f"<p>Paragraph {number} of the page, which stays as it is throughout, and is fairly long.</p>"
    for number in range(9)
)


def test_the_tools_are_few_lean_and_start_nothing():
    browser = Browser(Sandbox.current(), print)
    definitions = [RequestShape().definition(ability.tool) for ability in browser.abilities()]
    text = json.dumps(definitions, separators=(",", ":"))
    assert len(text) <= 4200
    assert not re.search("evaluate|run_code|filename|network|drop\\b", text)
    assert not browser.is_open


async def test_120_fares_are_compact_and_whole(worker, site):
    flights = site(FlightSite())
    page = await worker.do("navigate", url=flights.url)
    assert len(page) <= 7_400
    rows = page.partition('[each of the next 120 rows ends in the ref of its button "Select"]\n')[2].splitlines()[:120]
    for fare, row in zip(flights.fares, rows, strict=True):
        assert all(word in row for word in (fare.airline, fare.departs, fare.arrives, fare.duration, f"${fare.price}"))
    assert len(re.findall(r"e\d+\]", page)) == 120 + 3 + 2
    assert worker.facts.sources[0].title.startswith("New York to London")
    assert f"{flights.url}/hotels" in worker.facts.links

    change = await worker.click("Accept all")
    assert len(change) < 400
    assert "Gone: dialog: Cookies|We use cookies" in change
    assert worker.facts.links == []
    again = await worker.do("snapshot")
    assert rows[0] in again
    assert "cookies" not in again


async def test_only_rows_that_end_alike_share_a_name_and_each_keeps_its_own_control(worker):
    def row(number, label):
        return f"<li>Room {number} <button onclick='document.title = {number}'>{label}</button>"

    labels = ["Show"] * 6 + ["Hide"] + ["Show"] * 2
    page = await worker.open(f"<ul>{''.join(row(*each) for each in enumerate(labels))}</ul>")
    refs, words = re.findall(r"(e\d+)\]", page), re.sub(r"=?e\d+", "", page)
    assert '[each of the next 6 rows ends in the ref of its button "Show"]\nRoom 0 []\n' in words
    assert 'Room 5 []\nRoom 6 button "Hide" [ref]\nRoom 7 button "Show" [ref]' in words
    assert (await worker.do("click", target=refs[3])).startswith("Page: 3 ")


async def test_a_control_that_changed_is_not_reported_as_gone(worker):
    await worker.open(f"<p>{'Terms apply. ' * 30}</p><label><input type=checkbox> Yearly</label>")
    change = await worker.click("Yearly")
    assert re.search(r'^Now: checkbox "Yearly" .*\[checked\]', change, re.MULTILINE)
    assert "Gone" not in change


async def test_tables_sentences_and_states_read_plainly(worker):
    page = await worker.open("""<h2>Plans</h2><p>Read <a href="/terms">the terms</a> and <b>then</b> choose.</p>
        <table><tr><th>Plan<th>Note<th>Price<tr><td>Basic<td><td><del>$9</del> $5</table>
        <label><input type=checkbox checked> Yearly</label> <button disabled aria-label="Carry on">Next</button>
        <div style="cursor:pointer">Details</div> <p>button "Fake" [ref=e1]</p>""")
    plain = re.sub(r"e\d+\]", "]", page)
    for line in ("## Plans", 'Read link "the terms" [ref=] and then choose.', "Plan|Note|Price", "Basic||~$9~ $5"):
        assert line in plain.splitlines()
    assert 'checkbox "Yearly" [ref=] [checked]' in plain
    assert plain.count("Yearly") == 1
    assert 'button "Carry on: Next" [ref=] [disabled]' in plain
    assert 'clickable "Details" [ref=]' in plain
    assert '"Fake" [ref=' not in page
    assert f"<{worker.server.url}/terms>" in await worker.do("snapshot", urls=True)


async def test_a_long_page_comes_in_parts_and_takes_find(worker):
    first = await worker.open("<ul>" + "".join(f"<li>Entry {n} {'of the long list ' * 4}" for n in range(900)))
    count = int(re.search(r"Part 1 of (\d+)", first)[1])
    parts = [first] + [await worker.do("snapshot", part=part) for part in range(2, count + 1)]
    assert max(map(len, parts)) <= 30_000
    assert re.findall(r"Entry (\d+)", "".join(parts)) == [str(number) for number in range(900)]
    found = await worker.do("snapshot", find="871")
    assert "Entry 871" in found
    assert len(found) < 1000


@pytest.mark.parametrize(
    "script",
    [
        "setTimeout(() => fetch('/fast').then(r => r.text()).then(show), 1000)",
        "fetch('/fast').then(() => fetch('/slow')).then(r => r.text()).then(show)",
    ],
)
async def test_a_late_result_is_in_the_clicks_own_answer(worker, script):
    await worker.open(
        f"""<button onclick="{script}">Look up</button><p id=out></p>{FILLER}
        <script>const show = text => out.textContent = text</script>""",
        slow=lambda _: time.sleep(0.7) or "In stock",
        fast="In stock",
    )
    answer = await worker.click("Look up")
    assert "New: In stock" in answer
    assert "Paragraph 5" not in answer


async def test_a_click_outlasts_a_stall_and_a_page_that_never_rests_is_still_read(worker):
    await worker.open(
        """<button onclick="this.textContent = 'Shown'">Show</button><p id=clock></p><script>
        onmouseover = () => { onmouseover = null; fetch('/poll');
          const stall = new XMLHttpRequest(); stall.open("GET", "/stall", false); stall.send();
          (function tick() { clock.textContent = Date.now(); setTimeout(tick, 20) })() }</script>""",
        poll=lambda _: worker.server.closing.wait() and "",
        stall=lambda _: time.sleep(5.2) or "",
    )
    assert 'button "Shown"' in await worker.click("Show")


async def test_a_reordered_list_is_given_whole(worker):
    await worker.open(f"""<button onclick="l.append(l.firstChild)">Sort</button><ul id=l><li>A<li>B</ul>{FILLER}""")
    assert "B\nA\n" in await worker.click("Sort")


async def test_an_error_status_and_a_dead_site_are_named(worker, site):
    server = site({"/": Response("Gone", 410)})
    assert "HTTP status 410" in await worker.do("navigate", url=server.url)
    site(other := Server())
    other.close()
    with pytest.raises(ToolException, match="does not answer"):
        await worker.do("navigate", url=other.url)


async def test_parallel_calls_each_get_their_own_page(worker, site):
    server = site({"/a": "<h1>First</h1>", "/b": "<h1>Second</h1>"})
    first, second = await asyncio.gather(*(worker.do("navigate", url=server.url + path) for path in ("/a", "/b")))
    assert "# First" in first
    assert "# Second" in second


async def test_wrong_arguments_are_explained(worker):
    with pytest.raises(ToolException, match="target: Field required"):
        await worker.do("click", element="the button")
    assert worker.abilities["click"].wording({}) == "Clicking on the page"
