"""What the benchmarks share: a clean environment, a model that notes the time, and a launched page."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import requests

from sidekick_core.browser.runtime.locate import find_browser
from tests.support.caching import CACHES, prompt_of
from tests.support.model import ModelRequest, ModelServer

ROOT = Path(__file__).parents[1]
OURS = ("OPENAI_", "SIDEKICK_", "SERPER_", "PUSHOVER_", "LANGSMITH_", "LANGCHAIN_", "GRADIO_", "PYTHONDONT")
OURS += ("TELEGRAM_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "OLLAMA_", "BROWSER_USE_")
NO_TELEMETRY = {
    "ANONYMIZED_TELEMETRY": "false",
    "BROWSER_USE_AUTO_LOGIN": "false",
    "BROWSER_USE_NO_UPDATE_CHECK": "1",
    "GRADIO_ANALYTICS_ENABLED": "False",
}


class TimedModel(ModelServer):
    """`gaps` holds the agent's own time before each request but a checklist's, since the last reply."""

    def __init__(self, api="responses"):
        super().__init__(api)
        self.gaps, self.arrivals, self._replied = [], [], time.perf_counter()

    def handle(self, http):
        self.arrivals.append(time.perf_counter())
        arrived, api = self.arrivals[-1], "chat" if "chat" in http.path else "responses"
        if ModelRequest(api, http.body, http.json).role == "checklist":  # it runs beside the worker
            return super().handle(http)
        self.gaps.append(arrived - self._replied)
        response = super().handle(http)
        self._replied = time.perf_counter()
        return response

    def billed(self):
        """Input tokens under each vendor's caching rules. Every agent is taken to mark its tool loop for caching."""
        caches = {vendor: kind() for vendor, kind in CACHES.items()}
        for request in self.requests:
            for cache in caches.values():
                cache.use(prompt_of(request), marked=bool(request.tools))
        return {vendor: cache.billed for vendor, cache in caches.items()}


@contextmanager
def scratch(*servers, **settings):
    """Work in an empty folder, with none of the user's settings, against these stand-ins."""
    saved, folder_before, browser = dict(os.environ), Path.cwd(), find_browser()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "sandbox").mkdir()
        for variable in [variable for variable in saved if variable.startswith(OURS)]:
            del os.environ[variable]
        os.environ.update(
            NO_TELEMETRY,
            SIDEKICK_HOME=str(folder / "home"),
            SIDEKICK_SANDBOX=str(folder / "sandbox"),
            SIDEKICK_BROWSER=browser,
            SIDEKICK_HEADLESS="1",
            BROWSER_USE_CONFIG_DIR=str(folder / "browser-use"),
            **settings,
        )
        for server in servers:
            os.environ.update(server.environment)
        os.chdir(folder)
        try:
            yield folder
        finally:
            os.chdir(folder_before)
            os.environ.clear()
            os.environ.update(saved)


def megabytes(pid):
    """Resident memory of a process and all that it started."""
    process = psutil.Process(pid)
    return sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]) / 1e6


@contextmanager
def launched(*arguments):
    """Start a page, Sidekick's by default, and give its process, its address and the seconds until it was served."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, started = f"http://127.0.0.1:{port}", time.perf_counter()
    command = [sys.executable, *(arguments or [ROOT / "app.py"])]
    process = subprocess.Popen(command, env=os.environ | {"GRADIO_SERVER_PORT": str(port)}, stdout=subprocess.DEVNULL)
    try:
        while True:
            try:
                requests.get(url, timeout=60).raise_for_status()
                break
            except requests.ConnectionError:
                if process.poll() is not None:
                    raise
                time.sleep(0.02)
        yield process, url, time.perf_counter() - started
    finally:
        process.terminate()
        process.wait()


def print_table(head, rows):
    for row in [head, ["---"] * len(head), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
