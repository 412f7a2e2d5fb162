import gc
import os
import signal

import pytest
from hypothesis import settings

from sidekick import Sidekick
from sidekick_core.workspace.sandbox import Sandbox
from tests.support.http import Server
from tests.support.model import ModelServer
from tests.support.services import Pushover, Serper, Wikipedia
from tests.support.vendor_wires import Anthropic, Gemini, Ollama

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

pytest_plugins = ["tests.support.errands", "tests.support.mail", "tests.support.page"]

VENDORS = {"anthropic": Anthropic, "gemini": Gemini, "ollama": Ollama}
SLOW_FIXTURES = {"chromium", "page_url", "dovecot", "radicale"}
OURS = ("OPENAI_", "SIDEKICK_", "SERPER_", "PUSHOVER_", "WIKIPEDIA_", "LANGSMITH_", "LANGCHAIN_", "GRADIO_")
OURS += ("ANTHROPIC_", "GOOGLE_", "GEMINI_", "OLLAMA_", "TELEGRAM_")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own working folder, home and sandbox, and none of the developer's keys."""
    for name in list(os.environ):
        if name.startswith(OURS) and name != "SIDEKICK_BROWSER":
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SIDEKICK_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("SIDEKICK_SANDBOX", str(tmp_path / "sandbox"))
    monkeypatch.setenv("SIDEKICK_HEADLESS", "1")
    monkeypatch.setenv("GRADIO_ANALYTICS_ENABLED", "False")
    (tmp_path / "sandbox").mkdir()


@pytest.fixture
def sandbox_dir(tmp_path):
    return tmp_path / "sandbox"


@pytest.fixture
def sandbox():
    return Sandbox.current()


@pytest.fixture
def granted(tmp_path, monkeypatch):
    """A folder of the user's that may be changed."""
    (folder := tmp_path.resolve() / "Documents").mkdir()
    monkeypatch.setenv("SIDEKICK_FOLDERS", str(folder))
    return folder


@pytest.fixture
def site(monkeypatch):
    """`site(routes)` or `site(a_server)` gives a loopback site that the worker is allowed to visit."""
    servers = []

    def start(routes=None):
        servers.append(routes if isinstance(routes, Server) else Server(routes))
        monkeypatch.setenv("SIDEKICK_ALLOW_HOSTS", ",".join(server.host for server in servers))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


def _serve(server, monkeypatch):
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    with server:
        yield server


@pytest.fixture(params=["chat", "responses"])
def api(request):
    """Ask for this to run a test on both of OpenAI's APIs. Parametrise it with a name in VENDORS for another's."""
    return request.param


@pytest.fixture
def model(request, monkeypatch):
    api = request.getfixturevalue("api") if "api" in request.fixturenames else "chat"
    server = VENDORS[api]() if api in VENDORS else ModelServer(api)
    yield from _serve(server, monkeypatch)
    assert not server.refusals, "The model was sent an invalid request."
    if server.faults:
        raise server.faults[0]


@pytest.fixture
def pushover(monkeypatch):
    yield from _serve(Pushover(), monkeypatch)


@pytest.fixture
def serper(monkeypatch):
    yield from _serve(Serper(), monkeypatch)


@pytest.fixture
def wiki(monkeypatch):
    yield from _serve(Wikipedia(), monkeypatch)


@pytest.fixture
def open_sidekick(model):
    opened = []

    def open(conversation_id=None, **options):
        opened.append(Sidekick(conversation_id, **options))
        return opened[-1]

    yield open
    for sidekick in opened:
        sidekick.cleanup()


@pytest.fixture
def sidekick(open_sidekick):
    return open_sidekick()


@pytest.fixture(scope="session")
def chromium():
    """The path of a real browser. Tests that ask for it skip where there is none."""
    from sidekick_core.browser.runtime.locate import find_browser

    return find_browser() or pytest.skip("No Chrome, Edge or Chromium: run `uv run playwright install chromium`.")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The quick tier is whatever is not marked slow, needs no other program, and is on one API only."""
    for item in items:
        api = getattr(item, "callspec", None) and item.callspec.params.get("api")
        if SLOW_FIXTURES & set(item.fixturenames) or api not in (None, "chat"):
            item.add_marker("slow")


def pytest_configure():
    """A shell's background job ignores Ctrl-C, and so would each command that a test sends it to."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    """The libraries are millions of objects, which every full collection would walk again."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"A skip is a failure in CI: {report.longrepr[2]}"
    return report
