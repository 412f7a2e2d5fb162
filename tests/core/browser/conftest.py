import socket

import pytest
import pytest_asyncio

from sidekick_core import engine
from sidekick_core.workspace.sandbox import Sandbox
from tests.core.browser.worker import Worker, resolve_only_loopback


@pytest.fixture(autouse=True)
def only_loopback_names(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", resolve_only_loopback)


@pytest.fixture(scope="session")
def shared_worker(chromium, tmp_path_factory):
    """One browser for all the tests that do it no harm."""
    folder = tmp_path_factory.mktemp("browser")
    (folder / "sandbox").mkdir()
    worker = Worker(Sandbox(folder / "sandbox", folder / "home"))
    yield worker
    engine.submit(worker.browser.close()).result()


@pytest.fixture
def worker(shared_worker, site):
    shared_worker.site = site
    shared_worker.grants.clear()
    return shared_worker


@pytest_asyncio.fixture
async def own_worker(chromium, site):
    """`own_worker()` gives a worker with a browser of its own."""
    workers = []

    def start():
        workers.append(Worker(Sandbox.current(), site))
        return workers[-1]

    yield start
    for worker in workers:
        await worker.browser.close()
