"""Reading conversations and keeping their list."""

import base64
from pathlib import Path

from playwright.sync_api import expect

from sidekick_core.conversation import events as e
from sidekick_core.conversation.listing import list_conversations
from tests.app.page.scenes import add_step, begun, finish
from tests.support.page import expect_verdict

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


def test_a_verdict_opens_to_its_proof_and_stays_open(model, open_page, sandbox_dir):
    (sandbox_dir / "chart.png").write_bytes(base64.b64decode(PNG))
    journal = begun()
    source = e.Source(location="https://fares.example/nyc", title="Fares", published="2026-03-01")
    add_step(journal, "Reading fares.example", sources=[source], images=["chart.png"])
    quote = e.Quote(source="step:1", quote="From $412", origin="fares.example")
    points = [
        e.JudgedPoint(criterion="Has a price", reason="It does.", met=True, evidence=[quote]),
        e.JudgedPoint(criterion="Is booked", reason="You declined.", met=False),
    ]
    finish(journal, "Line\n\n" * 60, "not_met", points=points, unconfirmed=["£320"], undone=["Booking"])
    page = open_page(journal.conversation)

    expect_verdict(page, "Not fully met")
    card = page.locator(".verdict").first
    expect(card).to_be_in_viewport()
    for words in ("1 of 2 · 1 attempt", "Unconfirmed: £320", "Left undone: Booking"):
        expect(card).to_contain_text(words)
    expect(page.get_by_alt_text("Chart chart.png")).to_have_js_property("naturalWidth", 1)
    expect(card.get_by_text("From $412")).to_be_hidden()
    card.locator("summary", has_text="Has a price").press("Enter")
    expect(card.get_by_role("link", name="fares.example")).to_have_attribute("href", source.location)
    card.get_by_text("1 source read").click()
    expect(card.get_by_text("dated 2026-03-01")).to_be_visible()

    scroller = page.locator(".scroller")
    scroller.evaluate("node => node.scrollTo(0, 100)")
    expect(page.get_by_role("button", name="Latest")).to_be_visible()
    journal.add(e.TaskStarted(request="And back?"))
    finish(journal, status="unchecked")
    expect_verdict(page, "Unchecked")
    expect(card.get_by_text("From $412")).to_be_visible()
    assert scroller.evaluate("node => node.scrollTop") == 100
    page.get_by_role("button", name="Latest").click()
    expect(page.locator(".verdict").last).to_be_in_viewport()


def test_open_search_rename_export_and_delete(model, open_page):
    finish(begun("Order ink"), "The cyan is sold out.")
    finish(begun("Plan a trip"), "Go to Lisbon.")
    page = open_page()
    sidebar = page.locator("#sidebar")
    sidebar.get_by_role("link", name="Plan a trip").click()
    expect(page.locator(".answer")).to_have_text("Go to Lisbon.")

    sidebar.get_by_label("Search").fill("cyan")
    expect(sidebar.get_by_role("link")).to_have_text(["Order ink"])
    sidebar.get_by_role("link").click()
    expect(page.locator(".answer")).to_have_text("The cyan is sold out.")
    page.go_back()
    expect(page.locator(".answer")).to_have_text("Go to Lisbon.")
    page.go_forward()

    def choose(action):
        sidebar.get_by_label("Rename, export or delete").click()
        sidebar.get_by_role("button", name=action, exact=True).click()

    choose("Rename")
    page.keyboard.type("Ink <b>order</b>\n")
    expect(sidebar.get_by_role("link")).to_have_text(["Ink <b>order</b>"])
    expect(page).to_have_title("Ink <b>order</b> · Sidekick")
    choose("Rename")
    page.keyboard.type("Ink on 4111 1111 1111 1111\n")
    expect(page).to_have_title("Ink on … · Sidekick")

    with page.expect_download() as download:
        choose("Export")
    assert download.value.suggested_filename == "Ink on.md"
    assert "The cyan is sold out." in Path(download.value.path()).read_text(encoding="utf-8")

    choose("Delete")
    assert len(list_conversations()) == 2
    sidebar.get_by_role("button", name="Delete", exact=True).click()
    expect(page.locator(".welcome")).to_be_visible()
    assert [conversation.title for conversation in list_conversations()] == ["Plan a trip"]


def test_a_tab_outlasts_the_server_being_away(model, open_page):
    journal = begun()
    page = open_page(journal.conversation)
    expect(page.locator(".halt")).to_contain_text("Interrupted")
    page.context.set_offline(True)
    expect(page.locator("#chat .trouble")).to_contain_text("not answering")
    page.fill("#request textarea", "Not lost")
    page.click("#go")
    expect(page.locator("#composer .message")).to_contain_text("not answering")

    page.context.set_offline(False)
    expect(page.locator("#composer .message")).to_be_empty()
    page.get_by_role("button", name="Continue").click()
    expect_verdict(page)
    expect(page.locator("#chat .trouble")).to_be_hidden()
    expect(page.locator("#request textarea")).to_have_value("Not lost")


def test_inline_in_a_notebook(model, page_browser, page_url, site):
    notebook = site({"/": f'<iframe src="{page_url}" width="900" height="760"></iframe>'})
    with page_browser.new_page(viewport={"width": 1000, "height": 900}) as page:
        page.goto(notebook.url.replace("127.0.0.1", "localhost"))
        frame = page.frame_locator("iframe")
        expect(frame.locator(".welcome")).to_be_visible()
        frame.locator("#request textarea").fill("Say something")
        frame.locator("#go").click()
        expect_verdict(frame)
        assert frame.locator("html").evaluate("node => node.scrollHeight") == 760
