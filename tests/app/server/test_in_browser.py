"""The real page in Chromium: on a phone through the relay, in a notebook's frame, and in another site's."""

import re

import pytest
from playwright.sync_api import expect

from sidekick_core.browser.runtime.launch import FEATURES_OFF
from tests.app.page.scenes import begun, finish
from tests.support.model import call, say
from tests.support.page import DEADLINE_MS, ask, expect_verdict


@pytest.fixture
def launch():
    from app import LAUNCH_STYLE, ui

    yield lambda **options: ui.launch(**LAUNCH_STYLE, **options, prevent_thread_lock=True, quiet=True)
    ui.close(verbose=False)


@pytest.fixture
def phone(page_browser):
    with page_browser.new_page(viewport={"width": 390, "height": 844}, is_mobile=True, has_touch=True) as page:
        page.set_default_timeout(DEADLINE_MS)
        yield page


def test_a_phone_logs_in_and_approves_and_fetches_nothing_from_elsewhere(
    launch, phone, printed_password, model, pushover, site
):
    elsewhere = site()
    image = f"![a]({elsewhere.url}/markdown.png) <img src='{elsewhere.url}/tag.png'>"
    model.script(call("send_push_notification", text=image), say(f"Sent. {image}"))
    _, _, link = launch(share=True, share_server_protocol="http")
    asked = []
    phone.on("request", lambda request: asked.append(request.url))

    phone.goto(link)
    phone.get_by_label("username").fill("Sidekick")
    phone.get_by_label("password").fill(printed_password())
    assert phone.locator("#request").count() == 0
    phone.get_by_role("button", name="Login").tap()
    phone.wait_for_selector("#shell[data-tab]")
    ask(phone, f"Send me this, and repeat it: {image}")
    phone.tap("#approve")
    expect_verdict(phone)

    assert pushover.messages == [image]
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390
    assert [url for url in asked if not url.startswith((link, "data:", "blob:"))] == []

    # Markup that got past the renderer would still be stopped, by the content policy.
    phone.evaluate(
        """url => Promise.allSettled([fetch(url), ...["img", "video", "script"].map(tag => new Promise(done =>
            document.body.append(Object.assign(document.createElement(tag), {src: url, onerror: done}))))])""",
        f"{elsewhere.url}/leak",
    )
    assert elsewhere.received == []

    cookies = phone.context.cookies()
    phone.fill("#request textarea", "And again")
    phone.context.clear_cookies()
    expect(phone.get_by_role("button", name="Login")).to_be_visible()
    phone.context.add_cookies(cookies)
    phone.reload()
    expect(phone.locator("#request textarea")).to_have_value("And again")
    phone.tap("button[data-drawer=left]")
    phone.get_by_role("button", name="Sign out").tap()
    expect(phone.get_by_role("button", name="Login")).to_be_visible()
    phone.context.add_cookies(cookies)
    assert phone.evaluate("fetch('config').then(answer => answer.status)") == 401


def test_after_sign_out_neither_back_nor_another_tab_shows_anything(launch, page_browser, chromium, printed_password):
    conversation = finish(begun("Plan a surprise"), "A trip to Lisbon.")
    _, url, _ = launch(login=True)
    # Playwright turns the back/forward cache off, which people's browsers have on.
    options = {"executable_path": chromium, "ignore_default_args": ["--disable-back-forward-cache"]}
    with page_browser.browser_type.launch(**options, args=[f"--disable-features={FEATURES_OFF}"]) as browser:
        context = browser.new_context(viewport={"width": 1360, "height": 860})
        context.request.post(f"{url}login", form={"username": "sidekick", "password": printed_password()})
        tab, other = context.new_page(), context.new_page()
        for page, query in ((other, ""), (tab, ""), (tab, "&again")):
            page.goto(f"{url}?c={conversation}{query}")
            expect(page.locator(".answer")).to_be_visible()
        other.fill("#request textarea", "Unsent")
        tab.get_by_role("button", name="Sign out").click()
        expect(tab.get_by_role("button", name="Login")).to_be_visible()
        tab.evaluate("history.back()")
        expect(tab).to_have_url(f"{url}?c={conversation}")
        for page in (tab, other):
            expect(page.get_by_role("button", name="Login")).to_be_visible()
            assert not re.search(
                "surprise|Lisbon|Unsent", page.content() + page.evaluate("JSON.stringify(sessionStorage)")
            )


def test_a_notebook_can_frame_the_page_and_another_site_cannot(launch, phone, site):
    _, url, _ = launch()
    port = site({"/": f"<iframe src='{url}' width='380' height='760'></iframe>"}).host.partition(":")[2]

    phone.goto(f"http://localhost:{port}/")
    expect(phone.frame_locator("iframe").locator("#shell[data-tab] #go")).to_be_visible()

    with phone.expect_console_message(lambda message: "frame-ancestors" in message.text):
        phone.goto(f"http://other.localhost:{port}/")
    assert phone.frame_locator("iframe").locator("gradio-app").count() == 0
