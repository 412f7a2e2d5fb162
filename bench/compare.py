"""The same scripted errands on Sidekick, a baseline and, if asked, its peers. Each agent is a process of its own."""

import re
import statistics
import subprocess
import sys
import time
from itertools import pairwise

from playwright.sync_api import sync_playwright

from bench.measuring import ROOT, TimedModel, launched, megabytes, print_table, scratch
from sidekick_core.browser.runtime.locate import find_browser
from tests.support.caching import CACHES
from tests.support.flight_errand import CRITERIA, REQUEST, as_table, flight_judge, flight_worker, top_three
from tests.support.flights import FlightSite
from tests.support.http import Server
from tests.support.model import call, say
from tests.support.services import Pushover

CLICKS = 15
LAUNCHES = 5
QUIET_PAGE = "<title>Tally</title><p id=n>0</p><button onclick='n.innerText++'>Next</button>"
EMPTY_PAGE = "import gradio\nwith gradio.Blocks() as ui: pass\nui.launch(prevent_thread_lock=True); ui.block_thread()"
AGENTS = ROOT / "bench" / "agents"
# What browser-use's prompt asks for: a filtered accessibility tree, real clicks, and reading in the same cell.
_OPEN = """new_tab({url!r}); wait_for_load(); wait_for_network_idle()
nodes = [n for n in cdp('Accessibility.getFullAXTree')['nodes'] if n.get('role', {{}}).get('value') == 'button']
for name, node in {{n['name']['value']: n['backendDOMNodeId'] for n in nodes}}.items(): print(node, name)
print(js('document.body.innerText'))"""
_CLICK = """q = cdp('DOM.getBoxModel', backendNodeId={node})['model']['content']
click_at_xy(sum(q[0::2]) / 4, sum(q[1::2]) / 4)
{then}"""


def _isolated(*packages):
    return ["uv", "run", "-q", "--no-project", "--isolated", "--compile-bytecode", *(f"--with={p}" for p in packages)]


COMMANDS = {
    "Sidekick": [sys.executable, AGENTS / "ours.py"],
    "Baseline": [sys.executable, AGENTS / "stock.py", "baseline"],
    "deepagents": [
        *_isolated("deepagents==0.7.*", "langchain-openai", "langchain-mcp-adapters", "playwright==1.66.*"),
        *["python", AGENTS / "stock.py", "deepagents"],
    ],
    "browser-use": [*_isolated("browser-use==1.0.*", "requests"), "python", AGENTS / "browser_use_agent.py"],
}


def _run(agent, request, criteria=""):
    """Returns its memory while it waited for the task."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*COMMANDS[agent], request, criteria], text=True, encoding="utf-8", **pipes) as process:
        said = "".join(iter(lambda: process.stdout.readline() or "ready\n", "ready\n"))
        idle = megabytes(process.pid)
        said += process.communicate("\n")[0]
    if process.returncode:
        raise RuntimeError(f"{agent} failed:\n{said}")
    return idle


def _for_deepagents(worker):
    def renamed(request):
        reply = worker(request)
        for name, arguments in reply.calls:
            if name == "write_file":
                arguments["file_path"] = "/" + arguments.pop("path")
        return reply

    return renamed


def _browser_use(steps):
    """Its model writes Python. Each step is a function of the results so far, and the last request is its judge's."""
    ruling = {"success": True, "description": "Done."}
    ruling |= dict.fromkeys(["prompt_injection_detected", "bot_block_or_captcha_detected"], False)
    steps = iter([*steps, lambda _: call("finish", result="Done."), lambda _: ruling])
    return lambda request: next(steps)(request.results)


def _open(url):
    return lambda _: call("python", code=_OPEN.format(url=url))


def _click(label, then):
    def step(results):
        node = re.search(rf"(\d+) {label}", results[0])[1]
        return call("python", code=_CLICK.format(node=node, then=then))

    return step


def _browser_use_flights(url):
    return [
        _open(url),
        _click("Reject all", then="page_info()"),
        lambda results: call("python", code=f"open('flights.md', 'w').write({as_table(top_three(results[:1]))!r})"),
        lambda results: call("send_push_notification", text=f"Top: ${top_three(results[:1])[0][4]}"),
    ]


def flight_errand(agent, plans=True):
    with TimedModel() as model, Pushover() as pushover, FlightSite() as flights:
        worker = flight_worker(flights.url, plans)
        model.worker, model.judge = _for_deepagents(worker) if agent == "deepagents" else worker, flight_judge
        model.other = _browser_use(_browser_use_flights(flights.url))
        with scratch(model, pushover, SIDEKICK_ALLOW_HOSTS=flights.host) as folder:
            idle = _run(agent, REQUEST, CRITERIA)
            assert not model.faults and not model.refusals, (model.faults, model.refusals)
            written = (folder / "sandbox" / "flights.md").read_text(encoding="utf-8")
        prices = [str(fare.price) for fare in flights.best(3)]
        assert re.findall(r"\$(\d+)", written) == prices and [prices[0] in text for text in pushover.messages] == [True]
        steps = model.worker_requests or model.requests[:-1]
        return {
            "bytes": sum(len(request.raw) for request in model.requests),
            "pictures": sum(len(picture) for request in model.requests for picture in request.images),
            "billed": model.billed(),
            "first": len(steps[0].raw),
            "calls": len(model.requests),
            "misses": sum(not later.extends(earlier) for earlier, later in pairwise(steps)),
            "idle": idle,
        }


def click_step(agent):
    """The median seconds from a reply that asks for a click to the next request."""
    with TimedModel() as model, Server({"/": QUIET_PAGE}) as site, Pushover() as pushover:

        def click(request):
            return call("browser_click", target=re.search(r'button "Next".*?\[ref=(\w+)\]', request.results[1])[1])

        model.script(call("browser_navigate", url=site.url), call("browser_snapshot"), *[click] * CLICKS, say("Done."))
        model.other = _browser_use([_open(site.url), *[_click("Next", "js('document.body.innerText')")] * (CLICKS + 1)])
        with scratch(model, pushover, SIDEKICK_ALLOW_HOSTS=site.host):
            _run(agent, "Click Next")
        assert not model.faults and "Error" not in "".join(
            (model.worker_requests or model.requests)[2 + CLICKS].results
        )
        return statistics.median(model.gaps[3 : 3 + CLICKS])


def launch():
    """Median seconds until the page is served, ours and an empty one in turn, and our memory with a tab open."""
    ours, empty = [], []
    with TimedModel() as model, scratch(model):
        for _ in range(LAUNCHES):
            with launched("-c", EMPTY_PAGE) as (_, _, seconds):
                empty.append(seconds)
            with launched() as (_, _, seconds):
                ours.append(seconds)
        with launched() as (process, url, _), sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=find_browser()).new_page()
            page.goto(url)
            time.sleep(10)
            memory, waits = megabytes(process.pid), [_go(page, url, model) for _ in range(2)]
        return statistics.median(ours), statistics.median(empty), memory, waits


def _go(page, url, model):
    """Seconds from Go to the first model request, in a new conversation."""
    page.goto(url)
    page.wait_for_selector("#shell[data-tab]")
    page.fill("#request textarea", "Say hello")
    model.arrivals.clear()
    pressed = time.perf_counter()
    page.click("#go")
    page.wait_for_selector("#chat .verdict")
    return model.arrivals[0] - pressed


def main(peers=False):
    agents = list(COMMANDS) if peers else list(COMMANDS)[:2]
    errands, clicks = [flight_errand(agent) for agent in agents], [click_step(agent) for agent in agents]
    unplanned = [flight_errand(agent, plans=False) for agent in agents]
    ours, empty, memory, waits = launch()
    print_table(
        ["On the flight errand", *agents],
        [
            ["Bytes sent to models", *(f"{errand['bytes'] / 1000:.0f} kB" for errand in errands)],
            ["Of which pictures", *(f"{errand['pictures'] / 1000:.0f} kB" for errand in errands)],
            ["Model calls", *(errand["calls"] for errand in errands)],
            [
                "With no plan: bytes less pictures, calls",
                *(f"{(e['bytes'] - e['pictures']) / 1000:.0f} kB, {e['calls']}" for e in unplanned),
            ],
            *(
                [f"Input tokens billed by {vendor}'s rules{how}", *(f"{run['billed'][vendor]:,.0f}" for run in runs)]
                for how, runs in (("", errands), (", with no plan", unplanned))
                for vendor in CACHES
            ),
            ["The first request", *(f"{errand['first'] / 1000:.1f} kB" for errand in errands)],
            ["Worker requests that do not extend the last", *(errand["misses"] for errand in errands)],
            ["A click step (against the baseline)", *(f"{s * 1000:.0f} ms ({s / clicks[1]:.2f})" for s in clicks)],
            [
                "Launch to page served (against an empty page)",
                f"{ours:.2f} s ({ours / empty:.2f})",
                *[""] * len(agents[1:]),
            ],
            [
                "From Go to the first request: first task, second",
                f"{waits[0]:.2f} s, {waits[1]:.2f} s",
                *[""] * len(agents[1:]),
            ],
            ["Idle memory with the page open", f"{memory:.0f} MB", *[""] * len(agents[1:])],
            ["Idle memory with tools loaded and no page", *(f"{errand['idle']:.0f} MB" for errand in errands)],
        ],
    )
