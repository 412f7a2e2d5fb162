"""`sidekick` and `sidekick-app` as processes on the same data, installed outside the checkout."""

import json
import os
import signal
import subprocess
import sys
import threading

import psutil
import pytest
from playwright.sync_api import expect

from sidekick_core import engine
from tests.app.cli.commands import DEADLINE, Command, free_port
from tests.support import ROOT
from tests.support.flight_errand import CRITERIA, REQUEST, flight_judge, flight_worker
from tests.support.flights import FlightSite
from tests.support.model import call, pass_everything, say
from tests.support.page import ask, expect_verdict
from tests.support.waiting import until

installs = [pytest.mark.installs, pytest.mark.timeout(900)]


@pytest.fixture(params=[pytest.param("wheel", marks=installs), pytest.param("git", marks=installs)])
def commands(request, tmp_path):
    source = f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        subprocess.run(["uv", "build", "--wheel", "--out-dir", tmp_path / "dist", ROOT], check=True)
        [source] = (tmp_path / "dist").glob("*.whl")
    folders = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    install = ["uv", "tool", "install", "--quiet", "--python", sys.executable, source]
    subprocess.run(install, env=os.environ | folders, check=True)
    return [str(tmp_path / "bin" / "sidekick")], [str(tmp_path / "bin" / "sidekick-app")]


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_both_run_errands_at_once(commands, model, pushover, site, page_browser, monkeypatch):
    sidekick, sidekick_app = commands
    flights, port = site(FlightSite()), free_port()
    model.worker, model.judge = flight_worker(flights.url), flight_judge
    monkeypatch.setenv("GRADIO_SERVER_PORT", str(port))

    with Command(*sidekick_app) as app, page_browser.new_page() as page:
        # The command leaves its approval for the page, which finishes the errand.
        arguments = [*sidekick, "run", REQUEST, "--criteria", CRITERIA, "--json"]
        left = subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, timeout=2 * DEADLINE)
        assert (left.returncode, pushover.messages) == (5, []), left.stderr
        app.expect(f"http://127.0.0.1:{port}/")
        page.set_default_timeout(DEADLINE * 1000)
        page.goto(f"http://127.0.0.1:{port}/?c={json.loads(left.stdout)['conversation_id']}")
        page.click("#approve")
        expect_verdict(page)
        assert len(pushover.messages) == 1

        # Neither gets its answer until both are working.
        both_working = threading.Barrier(2, timeout=DEADLINE)

        def worker(request):
            if "Browse" in request.user_text and not request.results:
                return call("browser_navigate", url=flights.url)
            both_working.wait()
            return say("Both were working.")

        model.worker, model.judge = worker, pass_everything
        with Command(*sidekick, "run", "Answer in the terminal") as command:
            engine.submit(until(lambda: both_working.n_waiting, 2 * DEADLINE)).result()  # its start is slow
            page.goto(f"http://127.0.0.1:{port}/")
            page.wait_for_selector("#shell[data-tab]")
            ask(page, "Browse in the page")
            expect_verdict(page)
            assert command.exit_code() == 0
        expect(page.locator("#left")).to_contain_text("Answer in the terminal")

        children = psutil.Process(app.process.pid).children(recursive=True)
        assert children, "The page's errand should have left its browser open."
        app.process.send_signal(signal.SIGTERM)
        assert app.exit_code() == 0
        psutil.wait_procs(list(filter(is_alive, children)), timeout=10)
        assert not any(map(is_alive, children))
