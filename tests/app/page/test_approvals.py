from playwright.sync_api import expect

from sidekick_core.conversation import events as e
from sidekick_core.conversation.approvals.rules import list_rules
from tests.app.page.scenes import add_card, begun
from tests.support.model import call, say
from tests.support.page import ask, expect_verdict, open_settings

PIXEL = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="


def push(text):
    return call("send_push_notification", text=text)


def test_cards_are_decided_one_at_a_time(model, pushover, open_page):
    model.script(push("First") + push("Second") + push("Third"), say("Two went out."))
    page = open_page()
    ask(page, "Send three pushes")
    card = page.locator(".approval")
    expect(card).to_contain_text("First")

    # The second half of a double click comes as the next card appears.
    page.evaluate("""() => new MutationObserver((_, observer) => {
        if (!document.querySelector(".approval")?.textContent.includes("Second")) return;
        observer.disconnect();
        document.getElementById("approve").click();
    }).observe(document.getElementById("chat"), { childList: true, subtree: true })""")
    page.click("#approve")
    expect(card).to_contain_text("Second")
    expect(card).to_contain_text("2 of 3")

    card.get_by_role("button", name="Edit").click()
    card.get_by_label("Message").fill("")
    page.click("#approve")
    expect(card.get_by_role("alert")).to_be_visible()
    card.get_by_label("Message").fill("First")
    expect(card.locator(".caveat")).to_contain_text("once already")
    card.get_by_label("Message").fill("Second, for ada@example.org")
    expect(card.locator(".caveat")).to_have_count(0)

    # What is typed stays with its own conversation.
    page.fill("#request textarea", "Unsent")
    page.get_by_role("button", name="New conversation").click()
    expect(page.locator("#request textarea")).to_have_value("")
    page.go_back()
    expect(page.locator("#request textarea")).to_have_value("Unsent")
    expect(card.get_by_label("Message")).to_have_value("Second, for ada@example.org")
    page.click("#approve")

    expect(card).to_contain_text("Third")
    card.get_by_label("Reason for declining").fill("Two are plenty")
    page.click("#decline")
    expect(page.locator(".verdict")).to_be_visible()
    assert pushover.messages == ["First", "Second, for ada@example.org"]
    assert "Two are plenty" in model.worker_requests[-1].last_result


def test_a_rule_is_made_on_a_card_and_revoked_in_settings(model, pushover, open_page):
    model.script(push("First") + push("Second"), say("Sent."))
    page = open_page(width=320, height=640)
    ask(page, "Send two pushes")
    expect(page.locator("#go")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Always allow").click()
    expect_verdict(page)
    expect(page.locator(".step").last).to_contain_text("Allowed by your rule “Always allow notifications")
    open_settings(page)
    page.locator("#rules-panel").scroll_into_view_if_needed()
    page.locator("#rules-panel li", has_text="Notifications to your phone").get_by_role("button").click()
    expect(page.locator("#rules-panel")).to_contain_text("None yet")
    assert pushover.messages == ["First", "Second"] and list_rules() == []


def test_a_pause_keeps_typed_text_and_survives_reloads_and_other_tabs(model, pushover, open_page):
    model.script(push("Hello"), say("Sent."))
    page = open_page()
    ask(page, "Send a push")
    expect(page.locator("#approve")).to_be_visible()
    ask(page, "And another thing", "It rhymes")
    expect(page.locator("#composer .message")).to_contain_text("decision")

    page.reload()
    expect(page.locator("#approve")).to_be_visible()
    expect(page.locator("#request textarea")).to_have_value("And another thing")
    expect(page.locator("#criteria textarea")).to_have_value("It rhymes")

    other = open_page(page.evaluate("sidekickConversation"))
    # With its polls lost, this tab's card goes stale.
    page.route("**/component_server/**", lambda r: r.abort() if '"poll"' in r.request.post_data else r.continue_())
    other.click("#approve")
    expect(other.locator(".verdict")).to_be_visible()
    page.click("#decline")
    expect(page.locator(".late")).to_contain_text("already approved somewhere else")
    page.unroute_all()
    expect(page.locator(".verdict")).to_be_visible()
    expect(page.locator(".late")).to_be_visible()
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator(".late")).to_be_hidden()
    assert pushover.messages == ["Hello"]


def test_a_help_request_brings_the_browser_forward(model, open_page):
    model.script(call("request_human_help", instructions="Please sign in."), say("Thanks."))
    page = open_page()
    ask(page, "Check my orders")
    expect(page.locator("#approve")).to_have_text("I've done it")
    expect(page.locator("#decline")).to_have_text("I can't do it")
    expect(page.locator("#browser-pane")).to_be_visible()

    phone = open_page(page.evaluate("sidekickConversation"), width=390, height=760)
    for shown in ("#browser-pane", ".approval .words", "#approve", "#decline"):
        expect(phone.locator(shown)).to_be_in_viewport(ratio=1)
    phone.click("#approve")
    expect(phone.locator(".answer")).to_have_text("Thanks.")
    expect(phone.locator("#browser-pane")).to_be_hidden()


def test_mail_and_browser_cards_on_a_phone(model, open_page):
    mail = {"to": ["Sam <sam@example.com>"], "cc": [], "subject": "Hi", "body": "\nYes.", "attachments": ["lease.pdf"]}
    journal = begun()
    add_card(
        journal,
        e.Approval(
            kind="mail",
            title="Send this mail?",
            details=[("From", "me@example.org")],
            decisions=["approve", "edit", "reject"],
            args=mail,
            editable=list(mail),
            warnings=["You have never written to sam@example.com."],
        ),
    )
    details = [("Control", "button “Pay”"), ("Address", "x" * 300), ("Selected", "<b>A"), ("Selected", "B")]
    details += [("Kettle", "2 · $20.60"), ("Balance due", "$41.20")]
    add_card(journal, e.Approval(kind="browser", title="“Pay”?", site="shop.example", details=details, image=PIXEL))
    page = open_page(journal.conversation, width=390, height=760)

    card = page.locator(".approval")
    expect(card.locator(".letter dd")).to_have_text(["me@example.org", "Sam <sam@example.com>", "Hi"])
    expect(card).to_contain_text("never written to sam@example.com")
    expect(card).to_contain_text("1 of 2")
    card.get_by_role("button", name="Edit").click()
    expect(card.locator("textarea")).to_have_count(5)
    card.get_by_label("Cc").fill("half typed")
    journal.add(e.Noticed(text="Something else happened."))
    expect(page.locator(".notice")).to_be_visible()
    expect(card.get_by_label("Cc")).to_have_value("half typed")
    card.get_by_label("Cc").fill("")
    page.click("#approve")

    expect(card).to_contain_text("on shop.example")
    assert journal.view.task.steps[0].decided.decision == "approve"
    expect(card.locator("dt")).to_have_text(["Address", "Selected", "Kettle", "Balance due"])
    expect(card.locator(".facts dd")).to_have_text(["x" * 300, "<b>A", "B"])
    expect(card.locator(".receipt dd")).to_have_text(["2 · $20.60", "$41.20"])
    expect(card.locator("img")).to_be_visible()
    expect(card.get_by_role("button", name="Edit")).to_have_count(0)
    assert page.locator(".scroller").evaluate("node => node.scrollWidth <= node.clientWidth")
    expect(page.locator("#go")).to_be_in_viewport(ratio=1)
