"""The Browser tab, in the real page."""

from base64 import b64encode

import pytest
from playwright.sync_api import expect

from sidekick_app.open_conversations import sidekick_for
from tests.core.browser.login_site import PASSWORD, USER_FIELD, LoginSite
from tests.support.http import Response
from tests.support.model import call, say
from tests.support.page import ask, expect_verdict, open_tab


def click_on_screen(page, x, y):
    screen = page.locator("#live-browser .screen")
    scale = screen.evaluate("image => image.clientWidth / image.naturalWidth")
    screen.click(position={"x": x * scale, "y": y * scale})


@pytest.mark.parametrize(("width", "height"), [(1360, 860), (360, 600)])
def test_a_login_wall_is_passed_by_hand(model, site, open_page, tmp_path, width, height):
    wall = site(LoginSite())
    model.script(
        call("browser_navigate", url=wall.url),
        call("request_human_help", instructions="Please sign in."),
        call("browser_snapshot"),
        lambda request: say(request.last_result.splitlines()[-1]),
    )
    page = open_page(width=width, height=height, dark=width == 360)
    ask(page, "What is my balance?")
    expect(page.locator("#chat")).to_contain_text("Please sign in.")
    try:
        expect(page.locator("#live-browser .who")).to_contain_text("You have the browser")
        narrow = "<" if width == 360 else ">"
        page.wait_for_function(
            f"(w => w && w {narrow} 400)(document.querySelector('#live-browser .screen').naturalWidth)"
        )
        expect(page.locator("#live-browser .keys")).to_be_in_viewport(ratio=1)
        click_on_screen(page, *USER_FIELD)
        page.keyboard.type("adx")
        page.keyboard.press("Backspace")
        page.keyboard.type("a")
        page.keyboard.press("Tab")
        page.evaluate("text => navigator.clipboard.writeText(text)", PASSWORD)
        page.keyboard.press("ControlOrMeta+v")
        page.keyboard.press("Enter")
        expect(page.locator("#live-browser .address")).to_contain_text("/account")
        page.get_by_role("button", name="Stay signed in").click()
        expect(page.locator("#live-browser .logins")).to_contain_text("127.0.0.1")
        page.locator("#approve").dispatch_event("click")
        expect_verdict(page)
        expect(page.locator("#chat")).to_contain_text("Balance: 120 points")

        open_tab(page, "Browser")
        expect(page.locator("#live-browser .keyboard")).to_be_hidden()
        page.get_by_role("button", name="Take over").click()
        expect(page.get_by_role("button", name="Hand back")).to_be_in_viewport(ratio=1)
        expect(page.locator("#live-browser .keys")).to_be_in_viewport(ratio=1)
        page.get_by_role("button", name="Hand back").click()
        page.get_by_role("button", name="Forget 127.0.0.1").click()
        expect(page.locator("#live-browser .logins")).to_be_hidden()
    finally:
        sidekick_for(page.evaluate("sidekickConversation")).cleanup()
    assert not any(PASSWORD in request.text for request in model.requests)
    assert not any(PASSWORD.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_sites_http_sign_in_is_answered_from_the_page(model, site, open_page):
    def members(request):
        if request.headers.get("Authorization") == f"Basic {b64encode(f'ada:{PASSWORD}'.encode()).decode()}":
            return "Plot 12 is yours"
        return Response("", 401, {"WWW-Authenticate": 'Basic realm="Members"'})

    url = site({"/": members}).url
    model.script(
        call("browser_navigate", url=url),
        call("request_human_help", instructions="Please sign in."),
        call("browser_snapshot"),
        lambda request: say(request.last_result.splitlines()[-1]),
    )
    page = open_page()
    ask(page, "Which plot is mine?")
    try:
        form = page.locator("#live-browser .sign-in")
        expect(form).to_contain_text(f"{url} asks for a user name")
        form.get_by_label("User name").fill("ada")
        form.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(form).to_be_hidden()
        page.locator("#approve").dispatch_event("click")
        expect(page.locator("#chat")).to_contain_text("Plot 12 is yours")
    finally:
        sidekick_for(page.evaluate("sidekickConversation")).cleanup()
    assert any("wants a name and password" in request.text for request in model.requests)
    assert not any(PASSWORD in request.text for request in model.requests)
