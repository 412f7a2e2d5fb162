"""The real page, served from the test's process and driven in Chromium with Playwright's sync API.

    def test_something(model, open_page):
        page = open_page()
        ask(page, "Say hello")
        expect(page.locator("#chat")).to_contain_text("Hello")

The sync API holds the main thread's event loop until its module ends, so keep async tests in another module,
and run a coroutine with `sidekick_core.engine.submit(...).result()`.
"""

import pytest
from playwright.sync_api import expect, sync_playwright

from sidekick_app.server.scheduler import start_scheduler
from sidekick_core.browser.runtime.launch import FEATURES_OFF

DEADLINE_MS = 60_000
expect.set_options(timeout=DEADLINE_MS)


@pytest.fixture(scope="module")
def page_browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[f"--disable-features={FEATURES_OFF}"])


@pytest.fixture(scope="module")
def page_server(tmp_path_factory):
    """One server does for a module, since each request reads the settings anew."""
    from app import ui

    with pytest.MonkeyPatch.context() as between_tests:  # a late request must not reach the developer's own data
        for name in ("SIDEKICK_HOME", "SIDEKICK_SANDBOX"):
            between_tests.setenv(name, str(tmp_path_factory.mktemp("page")))
        yield ui
        ui.close(verbose=False)


@pytest.fixture
def page_url(page_server, tmp_path_factory, monkeypatch):
    from app import LAUNCH_STYLE

    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path_factory.getbasetemp() / "uploads"))
    if not page_server.is_running:
        page_server.launch(**LAUNCH_STYLE, prevent_thread_lock=True, quiet=True)
    start_scheduler()  # the last one ended with its test's home
    return page_server.local_url


@pytest.fixture(scope="module")
def page_context(page_browser):
    """Shared, so that Gradio's scripts are fetched and compiled once. The page keeps nothing beyond its tab."""
    context = page_browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    context.set_default_timeout(DEADLINE_MS)
    return context


@pytest.fixture
def open_page(page_context, page_url):
    """`open_page(conversation="", width=1360, height=860, dark=False)` gives a loaded tab. A script error fails."""
    errors = []

    def open_(conversation="", width=1360, height=860, dark=False):
        page = page_context.new_page()
        page.on("pageerror", lambda error: errors.append(error.stack or error.message))
        page.set_viewport_size({"width": width, "height": height})
        page.emulate_media(color_scheme="dark" if dark else "light")
        page.goto(f"{page_url}?c={conversation}" if conversation else page_url)
        page.wait_for_selector("#shell[data-tab]")
        return page

    yield open_
    for page in page_context.pages:
        page.close()
    assert not errors


def ask(page, request, criteria=""):
    page.fill("#request textarea", request)
    page.fill("#criteria textarea", criteria)
    page.click("#go")


def attach(page, *paths):
    page.set_input_files("#composer input[type=file]", paths)
    expect(page.locator("#composer .attachment:not(.uploading)")).to_have_count(len(paths))


def expect_verdict(page, words="Met"):
    """Wait for the last turn's verdict: "Met", "Needs you", "Not fully met" or "Unchecked"."""
    expect(page.locator("#chat .turn:last-child .verdict h2")).to_have_text(words)


def open_settings(page):
    _open_drawer(page, "left")
    page.click("#open-settings")


def open_tab(page, name):
    """Bring "Files" or "Browser" forward."""
    _open_drawer(page, "right")
    page.get_by_role("tab", name=name).click()


def _open_drawer(page, side):
    if not page.is_visible(f"#{side}"):
        page.click(f"button[data-drawer={side}]")
