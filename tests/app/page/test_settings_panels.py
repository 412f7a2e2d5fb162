import sys
from pathlib import Path

from playwright.sync_api import expect

from sidekick_core.errands.store import list_errands
from sidekick_core.memory.facts import list_facts
from tests.support.model import say
from tests.support.page import ask, expect_verdict, open_settings

MARKUP = "<b>bold</b> ${1+1} {{x}}"


def press(where, name):
    where.get_by_role("button", name=name, exact=True).click()


def test_a_conversation_becomes_an_errand_that_is_run_changed_and_deleted(model, tidy_desk, open_page):
    model.script(say("Twelve seats."), say(f"Eleven seats {MARKUP}"))
    page = open_page()
    ask(page, "Count the seats for ann@example.org", "A number is given")
    expect_verdict(page)
    open_settings(page)
    panel = page.locator("#errands-panel")
    panel.scroll_into_view_if_needed()  # a card loads only once it is in view
    press(panel, "Start from this conversation")
    expect(panel.get_by_label("What to do")).to_have_value("Count the seats for ann@example.org")
    panel.get_by_label("When").fill("mon, tue, wed, thu at 8 and 6pm")
    words = "Mondays, Tuesdays, Wednesdays and Thursdays at 08:00 and 18:00"
    expect(panel.get_by_role("status")).to_contain_text(f"{words}. Next: ")
    panel.get_by_label("Name", exact=True).fill(MARKUP)
    panel.get_by_label("Notify my phone").check()
    panel.get_by_label("Most to spend").fill("0")
    press(panel, "Save errand")
    expect(panel).to_contain_text("above zero")
    panel.get_by_label("Most to spend").fill("0.1")
    press(panel, "Save errand")
    expect(panel.locator("h3")).to_have_text(MARKUP)
    [saved] = list_errands()
    assert (saved.criteria, saved.schedule, saved.notify, saved.max_dollars) == ("A number is given", words, True, 0.1)

    press(panel, "Run now")
    expect(page.locator("#chat")).to_contain_text("Eleven seats")
    expect_verdict(page)
    open_settings(page)
    panel.scroll_into_view_if_needed()
    panel.get_by_text("Recent runs").click()
    expect(panel.locator(".run")).to_contain_text(f"Eleven seats {MARKUP}")

    press(panel, "Edit")
    press(panel, "Save errand")
    expect(panel.locator("form")).to_be_hidden()
    assert list_errands() == [saved]
    press(panel, "Edit")
    press(panel, "Every 6 hours")
    press(panel, "Save errand")
    expect(panel.locator("li")).to_contain_text("Every 6 hours")
    press(panel, "Edit")
    panel.get_by_label("When").fill("every other Tuesday at 7pm")
    press(panel, "Save errand")
    expect(panel.locator("li")).to_contain_text("Every 2 weeks on Tuesday at 19:00, from 20")
    press(panel, "Edit")
    expect(panel.get_by_label("When")).to_have_value(list_errands()[0].schedule)

    press(panel, "Pause")
    expect(panel.locator("li")).to_contain_text("Paused by you")
    assert list_errands()[0].next_run is None
    press(panel, "Resume")
    expect(panel.locator("li")).to_contain_text("Next: ")
    press(panel, "Delete")
    press(panel, "Really delete?")
    expect(panel.locator("li")).to_have_count(0)
    assert not list_errands()


def test_facts_and_servers_on_a_phone(model, mcp_json, open_page, monkeypatch):
    monkeypatch.setenv("SIDEKICK_MCP_START_SECONDS", "120")
    time = {"command": sys.executable, "args": ["-m", "mcp_server_time"], "safe": ["get_current_time"]}
    mcp_json(time=time, typo={"comand": "x"}, **{MARKUP: {"command": str(Path("absent").absolute())}})
    page = open_page(width=390, height=800)
    open_settings(page)

    memory = page.locator("#memory-panel")
    for text, shown in [(MARKUP, "li"), ("Card 4111 1111 1111 1111", ".trouble")]:
        memory.get_by_role("textbox").fill(text)
        press(memory, "Add")
        expect(memory.locator(shown)).to_contain_text(MARKUP if shown == "li" else "never stores one")
    press(memory, "Edit")
    memory.get_by_role("textbox").fill("Vegetarian")
    page.keyboard.press("Enter")
    expect(memory.locator("li p")).to_have_text(["Vegetarian"])
    assert list(list_facts().values()) == ["Vegetarian"]
    press(memory, "Delete")
    press(memory, "Really delete?")
    expect(memory.locator("li")).to_have_count(0)
    assert not list_facts()

    tools = page.locator("#tools-panel")
    expect(tools).to_contain_text("“typo” needs either “command” or “url”")
    press(tools, "Test the servers")
    tools.get_by_text("2 tools").click()
    expect(tools.locator("dt")).to_have_text(["get_current_timeSafe", "convert_timeAsks first"])
    expect(tools).to_contain_text(f"The {MARKUP} server did not start")
    assert page.locator("#settings").evaluate("view => view.scrollWidth <= view.clientWidth")
