"""Mail by clicking through the real page."""

import re
from datetime import timedelta
from pathlib import Path

from matplotlib.figure import Figure
from playwright.sync_api import expect

from sidekick_core.settings import Settings
from tests.support.mail import LANDLORD, START, Mail, message
from tests.support.model import call, point, say, verdict
from tests.support.page import ask, attach, expect_verdict, open_settings

DATE = r"\d+ \w+ 2027"


def landlords_errand(model):
    def last_id(request):
        return re.search(r"^(\S+) \|", request.results_of("search_archive")[0], re.MULTILINE)[1]

    def confirm(request):
        asked, agreed = (re.search(DATE, request.results_of(tool)[0])[0] for tool in ("read_mail", "read_file"))
        assert asked == agreed
        return call("send_mail", reply_id=last_id(request), body=f"Hello Lee,\n\nI confirm {agreed}, as in the lease.")

    model.script(
        call("search_archive", query="from:landlord") + call("read_file", path="lease.pdf"),
        lambda request: call("read_mail", id=last_id(request), thread=True),
        confirm,
        lambda request: say(f"The dates agree. I confirmed to {re.search(r'To: (.+)', request.last_result)[1]}."),
    )
    model.judge = lambda _: verdict(point("A reply is sent", kind="action", evidence=[("step:4", "I confirm 30 June")]))


def test_set_up_mail_then_confirm_the_date_to_the_landlord(dovecot, model, open_page, tmp_path):
    lease = Figure()
    lease.text(0.1, 0.5, "The tenancy ends on 30 June 2027.")
    lease.savefig(tmp_path / "lease.pdf")
    landlords_errand(model)
    with Mail(dovecot) as mail:
        first = message("Moving out", "When do you leave?", to=mail.address)
        last = message("Re: Moving out", "Is 30 June 2027 right?", answers=first, date=START + timedelta(days=2))
        mail.add(last, first, message("Offer", sender="shop@shop.example", date=START + timedelta(days=3)))
        page = open_page()
        set_up(page, mail)

        page.click("#close-settings")
        attach(page, tmp_path / "lease.pdf")
        request = "Find the landlord's last message, check the date against lease.pdf, and reply to confirm"
        ask(page, request, "A reply is sent")
        card = page.locator(".approval.mail")
        for shown in (mail.address, f"never written to {LANDLORD}", "Re: Moving out", "I confirm 30 June 2027"):
            expect(card).to_contain_text(shown)
        card.get_by_role("button", name="Edit").click()
        card.locator("[name=cc]").fill("Sam <sam@home.example>")
        assert not mail.smtp.delivered
        page.click("#approve")
        expect_verdict(page, "Met")
        expect(page.locator("#chat")).to_contain_text(f"I confirmed to {LANDLORD}")

        [delivery] = mail.smtp.delivered
        assert delivery.recipients == [LANDLORD, "sam@home.example"]
        assert delivery.text == "Hello Lee,\n\nI confirm 30 June 2027, as in the lease."
        assert delivery.message["In-Reply-To"] == last["Message-ID"] and len(mail.stored("Sent Post")) == 1
        assert not any(re.search(r"\w@\w", one.text) or mail.password in one.text for one in model.requests)

        open_settings(page)
        page.get_by_role("button", name="Disconnect").dblclick()
        assert mail.password in Path(".env").read_text(encoding="utf-8")
        page.get_by_role("button", name="Really disconnect?").click()
        expect(page.locator("#mail-setup [role=status]")).to_contain_text("Disconnected")
        assert mail.password not in Path(".env").read_text(encoding="utf-8")


def set_up(page, mail):
    open_settings(page)
    card = page.locator("#mail-setup")
    address, password, imap, smtp = (card.locator(f"[name={name}]") for name in ("address", "password", "imap", "smtp"))
    status = card.get_by_role("status")
    expect(card.locator("form")).not_to_have_attribute("inert", "")
    address.fill("someone@icloud.com")
    expect(imap).to_have_value("imaps://imap.mail.me.com:993")
    address.fill("someone@outlook.com")
    expect(card.locator(".advice")).to_contain_text("not supported")
    expect(password).to_be_disabled()

    address.fill(mail.address)
    password.fill("wrong")
    imap.fill(mail.environment["SIDEKICK_IMAP_URL"])
    smtp.fill(mail.smtp.url)
    card.get_by_role("button", name="Save").click()
    expect(status).to_contain_text("refused the address or password")
    assert not Path(".env").exists()
    password.fill(mail.password)
    card.get_by_role("button", name="Save").click()
    expect(status).to_contain_text("Saved. Signed in to read and send. Your inbox holds 3 messages.")
    assert mail.environment.items() <= Settings.load().values.items()

    # The saved password stays on the server, and goes to no other mail server.
    expect(password).to_have_value("")
    card.get_by_role("button", name="Test connection").click()
    expect(status).to_have_text(re.compile("^Signed in"))
    smtp.fill(mail.smtp.url.replace("127.0.0.1", "localhost"))
    card.get_by_role("button", name="Test connection").click()
    expect(status).to_contain_text("Give an app password")
