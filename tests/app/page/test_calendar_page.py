"""The calendar, and a server's sign-in, by clicking through the real page."""

from pathlib import Path

from playwright.sync_api import expect

from sidekick_core.settings import Settings
from tests.support.calendar import PASSWORD, Calendars, event, ics, in_london, radicale  # noqa: F401
from tests.support.hosted_mcp import Hosted, Issuer
from tests.support.http import Server
from tests.support.model import call, say
from tests.support.page import ask, expect_verdict, open_settings


def test_set_up_the_calendar_and_a_hosted_server_then_add_an_event(radicale, in_london, model, mcp_json, open_page):  # noqa: F811
    calendars = Calendars(radicale)
    work = ics("X-WR-CALNAME:Work", event("Review", "20270706T080000Z", "20270706T090000Z"))
    with Server({"/s3cret.ics": work}) as web, Issuer() as issuer, Hosted(issuer) as hosted:
        mcp_json(notes=hosted.entry, old={"command": "old", "disabled": True})
        page = open_page()
        open_settings(page)
        set_up(page.locator("#calendar-setup"), calendars, f"{web.url}/s3cret.ics")
        assert "s3cret" not in page.content()
        sign_in(page, page.locator("#tools-panel"))

        page.click("#close-settings")
        model.script(call("save_event", title="Dentist", start="2027-07-06T09:30", end="2027-07-06T10:00"), say("Ok."))
        ask(page, "Put the dentist in my calendar")
        card = page.locator(".approval.calendar")
        for shown in ("Tue 6 Jul 2027, 09:30–10:00 (Europe/London)", "Clashes with “Review”"):
            expect(card).to_contain_text(shown)
        card.get_by_role("button", name="Edit").click()
        card.locator("[name=start]").fill("2027-07-06 11:00")
        card.locator("[name=end]").fill("2027-07-06 11:30")
        page.click("#approve")
        expect_verdict(page, "Met")
        assert [str(saved.start) for saved in calendars.stored()] == ["2027-07-06 11:00:00+01:00"]
        assert "notes__greet" in model.worker_requests[0].tools


def set_up(card, calendars, link):
    card.scroll_into_view_if_needed()  # it loads once it is seen
    expect(card.locator("form")).not_to_have_attribute("inert", "")
    card.get_by_role("button", name="iCloud").click()
    expect(card.locator("[name=url]")).to_have_value("https://caldav.icloud.com/")
    expect(card.locator(".advice")).to_contain_text("app-specific password")
    card.get_by_text("Google and Outlook").click()
    for name, value in {"url": calendars.radicale.url, "user": calendars.user, "password": "no", "links": link}.items():
        card.locator(f"[name={name}]").fill(value)
    card.get_by_role("button", name="Save").click()
    expect(card.get_by_role("status")).to_contain_text("refused the user name or password")
    assert not Path(".env").exists()
    card.locator("[name=password]").fill(PASSWORD)
    card.get_by_role("button", name="Save").click()
    expect(card.get_by_role("status")).to_contain_text("Saved. Read Home, Work (read-only)")
    assert Settings.load().get("SIDEKICK_CALENDAR_PASSWORD") == PASSWORD

    # The saved password goes to no other server.
    card.locator("[name=url]").fill(f"{calendars.radicale.url}/other/")
    card.get_by_role("button", name="Test connection").click()
    expect(card.get_by_role("status")).to_contain_text("Give both")


def sign_in(page, panel):
    panel.scroll_into_view_if_needed()
    expect(panel.locator("li", has_text="old")).to_contain_text("Disabled")
    panel.get_by_role("button", name="Test the servers").click()
    panel.get_by_role("button", name="Sign in").click()
    with page.context.expect_page() as opened:
        panel.get_by_role("link", name="Open the sign-in page").click()
    expect(opened.value.locator("p")).to_contain_text("You can close this tab")
    opened.value.close()
    expect(panel).to_contain_text("Works")
    expect(panel.get_by_role("button", name="Sign out")).to_be_visible()
