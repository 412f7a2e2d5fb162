"""Starting, closing, and losing the browser."""

import asyncio
import io
import re
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from langchain_core.tools import ToolException

from sidekick_core import engine
from sidekick_core.abilities import OutcomeUnknown
from sidekick_core.browser.runtime import driver, locate
from sidekick_core.errors import SidekickError
from tests.core.browser.worker import until
from tests.support import ROOT

SHOP = """<button onclick="console.error('4242424242424242'); fetch('/pay', {method: 'POST'})">Pay</button>
<a href=/>Home</a>"""

# What Playwright's installer expects in its archives, on each system.
PROGRAMS = [
    *(f"chrome-{system}/chrome" for system in ("linux", "linux64", "linux-arm64")),
    *(
        f"chrome-mac-{chip}/Google Chrome for Testing.app/Contents/MacOS/Google Chrome for Testing"
        for chip in ("x64", "arm64")
    ),
    *("chrome-win64/chrome.exe", "ffmpeg-linux", "ffmpeg-mac", "ffmpeg-win64.exe", "PrintDeps.exe"),
]


def descendants():
    return set(psutil.Process().children(recursive=True))


def server_among(processes):
    return next(one for one in processes if is_alive(one) and "mcp" in one.cmdline() and "cli.js" in one.cmdline()[1])


def is_alive(process):
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


async def test_refs_from_before_a_restart_are_explained_and_start_nothing(own_worker):
    worker = own_worker()
    with pytest.raises(ToolException, match=r"lost with its refs.*browser_navigate"):
        await worker.card("click", target="e12")
    assert not worker.browser.is_open


async def test_closing_leaves_no_process_and_nothing_was_written(own_worker, tmp_path):
    worker, before = own_worker(), descendants()
    await worker.open(SHOP, pay="")
    await worker.approve("click", target=worker.ref("Pay"))
    started = descendants() - before
    scratch = Path(server_among(started).cwd())
    written = [path for path in [*scratch.glob(".playwright-mcp/**/*"), *tmp_path.rglob("*")] if path.is_file()]
    assert not any(path.suffix == ".yml" or b"42424242" in path.read_bytes() for path in written)
    switches = server_among(started).children()[0].cmdline()
    theirs, ours = re.findall(r"--disable-features=(\S+)", " ".join(switches))[-2:]
    assert set(theirs.split(",")) < set(ours.split(",")), "Playwright turns off a feature that launch.py does not."
    await worker.browser.close()
    assert not worker.browser.is_open
    assert not scratch.exists()
    await until(lambda: not any(map(is_alive, started)))


@pytest.mark.parametrize("fault", ["server freezes", "browser dies", "browser freezes", "window closes"])
async def test_after_a_loss_the_model_is_told_and_nothing_is_left(own_worker, monkeypatch, fault):
    worker, before = own_worker(), descendants()
    await worker.open(SHOP)
    started = descendants() - before
    server = server_among(started)
    with monkeypatch.context() as impatient:
        impatient.setattr(driver, "PROMPT_SECONDS", 1)
        if fault == "window closes":
            with suppress(ToolException):
                await engine.run(worker.browser._driver.use("browser_tabs", action="close"))
        else:
            victim = server if fault.startswith("server") else server.children()[0]
            victim.kill() if fault.endswith("dies") else victim.suspend()
        with pytest.raises(ToolException, match=f"{worker.server.url}/ was lost.*browser_navigate"):
            await worker.click("Home")
    await until(lambda: not any(map(is_alive, started)))


async def test_a_server_that_dies_in_a_commitment_gives_an_unknown_outcome_and_restarts(own_worker):
    worker, before = own_worker(), descendants()
    await worker.open(SHOP, pay=lambda _: server_among(descendants() - before).kill() or "")
    started, old = descendants() - before, worker.ref("Pay")
    with pytest.raises(OutcomeUnknown, match="may or may not"):
        await worker.approve("click", target=old)
    assert "was lost" in await worker.do("navigate", url=worker.server.url)
    await until(lambda: not any(map(is_alive, started)))
    with pytest.raises(ToolException, match="fresh refs"):
        await worker.run("click", target=old)
    assert len(worker.posts) == 1


async def test_a_stopped_navigation_leaves_the_browser_usable(worker):
    await worker.open("<h1>Start</h1>", slow=lambda _: worker.server.closing.wait() and "")
    going = asyncio.create_task(worker.do("navigate", url=worker.server.url + "/slow"))
    await until(lambda: any(request.path == "/slow" for request in worker.server.received))
    going.cancel()
    assert "# Start" in await worker.do("snapshot")


async def test_no_process_outlives_a_killed_sidekick(chromium, site):
    program = """import asyncio, socket, sys
from sidekick_core.browser.session import Browser
from sidekick_core.workspace.sandbox import Sandbox
from tests.core.browser.worker import resolve_only_loopback
socket.getaddrinfo = resolve_only_loopback
asyncio.run(Browser(Sandbox.current(), print).abilities()[0].tool.ainvoke({"url": sys.argv[1]}))
print("open", flush=True)
input()"""
    command = [sys.executable, "-c", program, site({"/": "Hello"}).url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT) as app:
        assert app.stdout.readline().strip() == b"open"
        started = psutil.Process(app.pid).children(recursive=True)
        scratch = Path(server_among(started).cwd())
        app.kill()
    await until(lambda: not any(map(is_alive, started)))
    assert not scratch.exists()


@pytest.fixture
def no_browser(monkeypatch, tmp_path):
    monkeypatch.delenv("SIDEKICK_BROWSER", raising=False)
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path / "browsers"))
    for places in ("_COMMANDS", "_MAC_APPS", "_WINDOWS_APPS"):
        monkeypatch.setattr(locate, places, ())


async def test_where_no_browser_can_be_had_the_message_says_how_to_get_one(own_worker, no_browser, site, monkeypatch):
    mirror, worker = site(), own_worker()
    monkeypatch.setenv("PLAYWRIGHT_DOWNLOAD_HOST", mirror.url)
    with pytest.raises(SidekickError, match="playwright install chromium"):
        await worker.do("navigate", url=mirror.url)
    assert mirror.received


@pytest.mark.slow
async def test_a_browser_is_downloaded_with_progress(no_browser, site, monkeypatch):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("padding", bytes(1 << 20))
        for name in PROGRAMS:
            files.writestr(name, "")
    mirror, reports = site(), []
    mirror.handle = lambda _: archive.getvalue()
    monkeypatch.setenv("PLAYWRIGHT_DOWNLOAD_HOST", mirror.url)
    assert await locate.install_browser(reports.append) == locate.find_browser()
    assert any("100% of" in report for report in reports)
    assert reports[-1] == ""


async def test_a_wrong_browser_setting_is_named(own_worker, monkeypatch, site):
    url = site().url
    monkeypatch.setenv("SIDEKICK_BROWSER", "no-such-browser")
    with pytest.raises(SidekickError, match="no program is there"):
        await own_worker().do("navigate", url=url)
    monkeypatch.setenv("SIDEKICK_BROWSER", sys.executable)
    with pytest.raises(SidekickError, match="did not start"):
        await own_worker().do("navigate", url=url)


async def test_a_stop_that_comes_with_the_browsers_answer_is_not_lost(worker):
    await worker.open(SHOP)
    running = worker.browser._driver

    async def stop_as_it_answers():
        asking = asyncio.create_task(running.ask("destination"))
        await asyncio.sleep(0)
        running._answers[max(running._answers)].set_result({})
        asking.cancel()
        await asyncio.wait([asking])
        return asking.cancelled()

    assert await engine.run(stop_as_it_answers())
