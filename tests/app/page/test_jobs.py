"""A loop's progress, its ledger and its card."""

import json

from playwright.sync_api import expect

from sidekick_app.page.chat import chat
from sidekick_core.conversation import events as e
from sidekick_core.conversation.approvals.cards import Batch
from sidekick_core.conversation.export import as_markdown
from tests.app.page.scenes import add_item, add_job, begun
from tests.support.model import call, say
from tests.support.page import ask, expect_verdict


def test_what_a_tab_is_sent_does_not_grow_with_a_job():
    sizes = []
    for count in (10, 100):
        journal = begun()
        job = add_job(journal, count)
        for number in range(1, count + 1):
            add_item(journal, job, number)
        sizes.append(len(json.dumps(chat.poll({"conversation": journal.conversation}))))
    assert sizes[1] < sizes[0] + 50


def test_the_export_has_the_ledger_with_each_values_quote_and_source():
    journal = begun()
    add_item(journal, add_job(journal, 2), 1)
    exported = as_markdown(journal.conversation)
    assert "### Add the members: 1 of 2" in exported
    assert (
        "from [Page 1](https://club.example/1)\n    - fee: 9001 (“pays \\<b\\>9001”)\n    - pets: Not found" in exported
    )
    assert "m2@example.org: not reached." in exported


def test_a_ledger_is_searched_and_rows_are_left_out_of_a_batch(model, open_page):
    journal = begun()
    job = add_job(journal, 60)
    for number in range(1, 31):
        add_item(journal, job, number, *(("failed", "It was gone.") if number == 3 else ()))
    journal.add(e.ModelUsed(role="extractor", model="m", dollars=0.12))
    page = open_page(journal.conversation, width=320)
    card = page.locator(".job")
    expect(card.locator("header")).to_contain_text("30 of 60, 1 failed · $0.12")
    card.get_by_text("Items", exact=True).click()
    card.get_by_role("button", name="Next").click()
    expect(card.locator("nav")).to_contain_text("26 to 50 of 60")
    card.get_by_label("Only those not done").check()
    expect(card.locator("li").first).to_contain_text("failed: It was gone.")
    card.get_by_label("Only those not done").uncheck()
    card.get_by_label("Find an item").fill("9027")
    expect(card.locator("li")).to_have_count(1)
    card.get_by_text("Member <27>").click()
    expect(card.get_by_text("pays <b>9027")).to_be_visible()
    expect(card.get_by_role("link", name="Page 27")).to_have_attribute("href", "https://club.example/27")

    rest = Batch(title="Add", columns=["Name"], rows={number: [f"<i>{number}"] for number in range(32, 61)})
    journal.add(e.StepStarted(step="add", tool="t", args={}, wording="Adding", parent=job, job=job, item=31))
    journal.add(e.ApprovalAsked(step="add", action="a", approval=e.Approval(kind="tool", title="Add?", batch=rest)))
    expect(page.locator(".others tr").last).to_contain_text("<i>60")
    expect(page.locator("#decline")).to_have_text("Decline all")
    page.get_by_label("All items").focus()
    for key in ("ArrowDown", "ArrowDown", "Space"):
        page.keyboard.press(key)
    page.reload()
    page.get_by_role("button", name="Approve 29").click()
    expect(card.locator("header")).to_contain_text("1 left out")
    decided = journal.view.steps["add"].decided
    assert (decided.remember, decided.leave_out) == ("batch", [33])


def test_like_cards_are_approved_together_but_for_one_that_is_unticked(model, pushover, open_page):
    pushes = [call("send_push_notification", text=text) for text in ("One", "Two", "Three")]
    model.script(sum(pushes, call("remember", fact="I like tea")), say("Sent."))
    page = open_page()
    ask(page, "Send three pushes")
    expect(page.locator(".approval")).to_contain_text("I like tea")
    expect(page.locator("[data-alike]")).to_have_count(0)
    page.click("#decline")
    page.get_by_role("button", name="Show 2 more").click()
    page.locator(".alike", has_text="Two").get_by_role("checkbox").uncheck()
    page.get_by_role("button", name="Approve 2").click()
    expect(page.locator(".approval .shown")).to_have_text("Two")
    page.click("#decline")
    expect_verdict(page)
    assert pushover.messages == ["One", "Three"]
