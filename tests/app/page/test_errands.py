"""Running errands by clicking through the page."""

import re
import threading

from playwright.sync_api import expect

from sidekick_app.open_conversations import sidekick_for
from tests.support.flight_errand import CRITERIA, PLAN, REQUEST, flight_judge, flight_worker
from tests.support.flights import FlightSite
from tests.support.model import call, error, point, say, verdict
from tests.support.page import ask, attach, expect_verdict


def test_the_flight_errand(model, pushover, site, open_page):
    model.worker, model.judge = flight_worker(site(FlightSite()).url), flight_judge
    page = open_page()
    ask(page, REQUEST, CRITERIA)

    expect(page.locator(".said")).to_contain_text(CRITERIA)
    expect(page.locator(".approval")).to_contain_text("Top pick")
    expect(page.locator("#plan .in_progress")).to_have_text(PLAN[2])
    expect(page.locator("#chat").get_by_text("Saving flights.md")).to_be_visible()
    sidekick = sidekick_for(page.evaluate("sidekickConversation"))
    assert [step.result for step in sidekick.view.task.steps if step.outcome == "failed"] == []
    assert pushover.messages == []
    on_card = page.inner_text(".approval .words")

    page.click("#approve")
    expect_verdict(page)
    assert pushover.messages == [on_card]
    expect(page.locator("#plan .completed")).to_have_count(3)
    expect(page.locator("#chat").get_by_text("Saving flights.md").first).to_be_hidden()
    expect(page.locator(".work > summary")).to_contain_text(re.compile(r"\d+ steps · .* s · [\d,]+ tokens · \$"))
    page.locator(".answer").get_by_role("button", name="flights.md").click()
    expect(page.locator("#files-pane")).to_contain_text(re.search(r"\$\d+", on_card)[0])
    page.keyboard.press("Escape")

    assert sidekick.browser.is_open
    with page.expect_response(lambda response: '"reset"' in (response.request.post_data or "")):
        page.click("#reset")
    expect(page.locator(".welcome")).to_be_visible()
    assert not sidekick.browser.is_open


def test_the_answer_streams_and_can_be_steered_and_copied(model, open_page):
    hold = threading.Event()
    answer = "Write to Sam <sam@example.com> about **$$** places"
    model.script(say("**Paris** is lovely " + "in spring " * 20, hold=hold), say(answer))
    page = open_page()
    page.fill("#request textarea", "Where should I go?")
    page.press("#request textarea", "Enter")
    expect(page.locator(".progress strong")).to_have_text("Paris")

    ask(page, "Somewhere cheap")
    expect(page.locator(".said").last).to_contain_text("Somewhere cheap")
    hold.set()
    expect_verdict(page)
    assert "Somewhere cheap" in model.worker_requests[-1].user_text
    expect(page.locator(".earlier:has(+ .said) strong")).to_have_text("Paris")
    expect(page.locator(".answer")).to_have_text("Write to Sam <sam@example.com> about $$ places")
    page.get_by_role("button", name="Copy").click()
    assert page.evaluate("navigator.clipboard.readText()") == answer


def test_a_stopped_task_shows_what_it_did_and_goes_on_with_a_message_on_a_narrow_screen(model, open_page):
    hold = threading.Event()
    long = "\n\n".join(f"Ligne {number}" for number in range(120))
    model.script(call("write_file", path="a.txt", content="A"), model.hang, say(long, hold=hold), say(long))
    page = open_page(width=390)
    page.fill("#request textarea", "Write it")
    page.locator("#criteria textarea").press_sequentially("Is short\nIs kind")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".step.done")).to_be_visible()
    expect(page.locator(".activity")).to_be_visible()
    while len(model.worker_requests) < 2:
        page.wait_for_timeout(50)
    page.click("#stop")
    expect(page.locator(".happened")).to_contain_text("File a.txt")

    page.fill("#request textarea", "Continue, but in French")
    expect(page.get_by_text("Go starts a new task")).to_be_visible()
    page.click("#same-task")
    line = page.locator(".turn:last-child").get_by_text("Ligne 20", exact=True)
    line.scroll_into_view_if_needed()
    expect(page.get_by_role("button", name="Latest")).to_be_visible()
    place = line.bounding_box()["y"]
    hold.set()
    expect_verdict(page)
    expect(page.locator(".verdict header")).to_contain_text("2 of 2")
    assert line.bounding_box()["y"] == place

    ask(page, "Once more")
    expect(page.locator(".verdict header")).to_have_count(2)
    expect(page.locator(".turn:last-child").get_by_text("Ligne 0", exact=True)).to_be_in_viewport()


def test_stop_continue_retry_and_keep_going(model, open_page):
    model.worker = model.hang
    page = open_page()
    expect(page.locator("#stop")).to_be_disabled()
    ask(page, "Take your time")
    expect(page.locator(".activity")).to_be_visible()
    expect(page.locator("#stop")).to_be_enabled()
    page.press("#stop", "Enter")
    expect(page.locator(".halt")).to_contain_text("Stopped")
    expect(page.locator("#stop")).to_be_disabled()
    expect(page.locator("#request textarea")).to_be_focused()

    model.worker = lambda _: error(429, "No credit.", "insufficient_quota", "insufficient_quota")
    page.get_by_role("button", name="Continue").click()
    expect(page.locator(".halt.failed")).to_contain_text("credit")

    def dawdle(request):
        if len(model.worker_requests) > started + 29:
            return say("This much so far.")
        return call("write_todos", todos=[{"content": f"Look again {len(request.results)}", "status": "pending"}])

    started = len(model.worker_requests) - 1
    model.worker, model.judge = dawdle, lambda _: verdict(point("It is done", met=False), feedback="Finish it.")
    page.get_by_role("button", name="Retry").click()
    expect_verdict(page, "Not fully met")

    model.worker, model.judge = lambda _: say("All of it."), lambda _: verdict(point("It is done"))
    page.get_by_role("button", name="Keep going").click()
    expect_verdict(page)
    expect(page.locator(".halt")).to_have_count(0)


def test_an_example_with_suggested_criteria_and_an_attachment(model, open_page, tmp_path, sandbox_dir):
    model.other = lambda _: say("Every row is counted")
    (tmp_path / "März export.csv").write_text("a;b\n1;2\n")
    (tmp_path / "unwanted.txt").write_text("no")
    page = open_page()
    page.click("#go")
    expect(page.locator("#composer .message")).to_contain_text("First say what")

    page.get_by_role("button", name="Add up my spending").click()
    page.click("#suggest")
    expect(page.locator("#criteria textarea")).to_have_value(re.compile(r"totals\nEvery row is counted$"))
    attach(page, tmp_path / "März export.csv", tmp_path / "unwanted.txt")
    page.get_by_label("Remove unwanted.txt").click()
    page.click("#go")

    expect(page.locator(".said")).to_contain_text("März export.csv")
    expect(page.locator(".verdict")).to_be_visible()
    assert [path.name for path in sandbox_dir.glob("[!.]*")] == ["März export.csv"]
    assert "März export.csv" in model.worker_requests[0].user_text
    expect(page.locator("#request textarea")).to_have_value("")
    expect(page.locator(".attachment")).to_have_count(0)
