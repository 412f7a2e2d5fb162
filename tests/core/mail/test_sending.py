import asyncio
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidekick_core.abilities import OutcomeUnknown
from sidekick_core.errors import SidekickError
from sidekick_core.mail import account, compose
from sidekick_core.mail.providers import PROVIDERS
from tests.support.mail import LANDLORD, Delivery, Dovecot, Mail, free_port, message, use
from tests.support.waiting import until

NOTE = {"to": [LANDLORD], "subject": "Rent", "body": "Paid."}


async def test_a_new_mail_goes_out_as_on_its_card_and_is_filed(tools, mail, sandbox_dir):
    (sandbox_dir / "docs").mkdir()
    (sandbox_dir / "docs" / "Übergabe.pdf").write_bytes(b"%PDF\0\r\n.\r\n")
    body = "Grüße\n.\n..two dots\nFrom here " + "long " * 300
    card = await tools.card(
        to=[f'"Lee, Kim" <{LANDLORD}>; b@bücher.example'],
        cc=[" c@a.example,", LANDLORD.upper()],
        subject="Übergabe 🙂 " * 9 + "am Montag",
        body=body,
        attachments=["./docs\\Übergabe.pdf"],
    )
    assert (card.args["to"], card.args["cc"]) == ([LANDLORD, "b@xn--bcher-kva.example"], ["c@a.example"])
    assert not mail.smtp.delivered
    said = await tools.send_mail(**card.args)
    [delivery] = mail.smtp.delivered
    assert delivery.recipients == card.args["to"] + card.args["cc"]
    assert (delivery.message["Subject"], delivery.text) == (card.args["subject"], body)
    [attached] = delivery.message.iter_attachments()
    assert (attached.get_filename(), attached.get_content()) == ("Übergabe.pdf", b"%PDF\0\r\n.\r\n")
    assert delivery.raw.isascii()
    assert [one["Message-ID"] for one, _ in mail.stored("Sent Post")] == [delivery.message["Message-ID"]]
    assert said.startswith("Sent.\n") and all(part in said for part in [*delivery.recipients, body, "Übergabe.pdf"])


async def test_a_reply_and_a_draft_are_threaded(tools, mail):
    first = message("Keys")
    long_id = f"<{'x' * 90}%1@post.example>"
    second = message("RE: Keys", answers=first, reply_to="office@lettings.example")
    mail.add(second.as_bytes().replace(second["Message-ID"].encode(), long_id.encode()))
    id = await tools.newest()
    assert "not been sent" in await tools.draft_reply(id=id, body="Later.", cc=["c@a.example"])
    [(draft, flags)] = mail.stored("Entwurf")
    assert b"\\Draft" in flags and draft["Cc"] == "c@a.example" and not mail.smtp.delivered
    await tools.approve(reply_id=id, body="Now.", to=[], subject="")
    for reply in (draft, mail.smtp.delivered[0].message):
        assert (reply["To"], reply["Subject"]) == ("office@lettings.example", "RE: Keys")
        assert (reply["In-Reply-To"], reply["References"]) == (long_id, f"{first['Message-ID']} {long_id}")
    assert long_id.encode() in mail.smtp.delivered[0].raw


async def test_sending_a_drafts_text_removes_that_draft_alone(tools, mail):
    mail.add(message("Keys"))
    id = await tools.newest()
    for body in ("Tuesday suits.\nThanks", "Another thought."):
        await tools.draft_reply(id=id, body=body)
    others = [{"to": "else@a.example"}, {"to": LANDLORD, "attachments": {"plan.pdf": b"%PDF"}}]
    mail.add(*(message("Kept", "Tuesday suits. Thanks", **more) for more in others), folder="Entwurf")
    assert "draft was moved" in await tools.approve(reply_id=id, body="Tuesday suits.\nThanks")
    assert [len(mail.stored(folder)) for folder in ("Entwurf", "Trash")] == [3, 1]
    assert mail.stored("Trash")[0][0].get_content().split() == ["Tuesday", "suits.", "Thanks"]


async def test_an_edited_reply_clears_only_sidekicks_own_draft_and_marks_the_original(tools, mail):
    mail.add(keys := message("Keys"))
    id = await tools.newest()
    await tools.draft_reply(id=id, body="Tuesday suits.")
    mail.add(message("Re: Keys", "My own notes.", answers=keys, to=LANDLORD), folder="Entwurf")
    await tools.approve(reply_id=id, body="Wednesday suits.")
    assert [draft.get_content().strip() for draft, _ in mail.stored("Entwurf")] == ["My own notes."]
    [(_, flags)] = mail.stored("INBOX")
    assert b"\\Answered" in flags


async def test_a_blind_copy_is_named_only_on_the_card_and_in_the_sent_folder(tools, mail):
    card = await tools.card(**NOTE, bcc=["Sam <sam@a.example>", LANDLORD])
    assert (card.args["bcc"], card.effect.target) == (["sam@a.example"], f"{LANDLORD}, sam@a.example")
    assert "You have never written to sam@a.example before." in card.warnings
    await tools.send_mail(**card.args)
    [delivery] = mail.smtp.delivered
    assert delivery.recipients == [LANDLORD, "sam@a.example"] and b"sam@" not in delivery.raw
    assert mail.stored("Sent Post")[0][0]["Bcc"] == "sam@a.example"


async def test_a_forward_carries_the_original_and_its_attachments(tools, mail):
    mail.add(message("Lease", "Signed, as agreed.", attachments={"lease.pdf": b"%PDF\0"}))
    card = await tools.card(forward_id=await tools.newest(), to=["sam@a.example"], body="For you.")
    assert "Signed, as agreed." in dict(card.details)["Forwards"] and "lease.pdf" in dict(card.details)["With"]
    await tools.send_mail(**card.args)
    [delivery] = mail.smtp.delivered
    assert (delivery.message["Subject"], delivery.message["In-Reply-To"]) == ("Fwd: Lease", None)
    assert re.fullmatch(rf"For you\.\n\n-+ Forwarded.*From: {LANDLORD}.*\n\nSigned, as agreed\.", delivery.text, re.S)
    files = delivery.message.iter_attachments()
    assert [(file.get_filename(), file.get_content()) for file in files] == [("lease.pdf", b"%PDF\0")]


async def test_a_file_in_a_granted_folder_is_attached_without_its_path(tools, mail, granted):
    (path := granted / "lease.pdf").write_bytes(b"%PDF\0")
    await tools.send_mail(**(await tools.card(to=["sam@a.example"], body="Here.", attachments=[str(path)])).args)
    assert [file.get_filename() for file in mail.smtp.delivered[0].message.iter_attachments()] == ["lease.pdf"]


async def test_a_reply_to_ones_own_message_goes_to_its_recipients(tools, mail):
    mail.add(message("Keys", sender=mail.address, to=LANDLORD), folder="Sent Post")
    assert (await tools.card(reply_id=await tools.newest(), body="Any news?")).args["to"] == [LANDLORD]


async def test_what_the_user_empties_on_a_reply_is_not_filled_in_again(tools, mail):
    mail.add(message("Keys"))
    args = (await tools.card(reply_id=await tools.newest(), body="Yes.")).args
    with pytest.raises(SidekickError, match="needs a recipient"):
        await tools.card(**args | {"to": []})
    await tools.approve(**args | {"subject": ""})
    assert mail.smtp.delivered[0].message["Subject"] is None


async def test_the_card_marks_strangers(tools, mail):
    mail.add(message("Hi", sender=mail.address, to="Joann@a.example", cc="c@a.example"), folder="Sent Post")
    mail.add(message("Pay", sender="joann@a.example", reply_to="ann@a.example"))
    card = await tools.card(**NOTE | {"to": ["joann@a.example", "ann@a.example", mail.address], "cc": ["c@a.example"]})
    assert card.warnings == ["You have never written to ann@a.example before."]
    card = await tools.card(reply_id=await tools.newest("pay"), body="Yes.")
    assert "ann@a.example neither sent nor received the message that this answers." in card.warnings


async def test_the_card_changes_only_with_what_would_go_out(tools, sandbox_dir):
    async def fingerprint(content):
        (sandbox_dir / "a.txt").write_text(content, encoding="utf-8")
        return (await tools.card(**NOTE, attachments=["a.txt"])).fingerprint

    assert await fingerprint("one") == await fingerprint("one") != await fingerprint("two")


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"to": []}, "needs a recipient"),
        ({"to": ["the landlord"]}, "not a mail address"),
        ({"to": ["a@a.example b@b.example"]}, "not a mail address"),
        ({"to": ["a@a.example <b@b.example>"]}, "not a mail address"),
        ({"to": ["a@a.example\r\nBcc: b@b.example"]}, "not a mail address"),
        ({"cc": ["a@example"]}, "not a mail address"),
        ({"cc": ["a..b@a.example"]}, "not a mail address"),
        ({"cc": [f"a{number}@a.example" for number in range(100)]}, "at most 100"),
        ({"subject": " ", "body": ""}, "empty"),
        ({"attachments": ["missing.pdf"]}, "no file missing.pdf"),
        ({"attachments": ["../.env"]}, "outside the sandbox"),
        ({"attachments": ["big.bin"]}, "more than 25 MB"),
        ({"reply_id": "9-abcdef0"}, "No message has the id"),
    ],
)
async def test_what_cannot_be_sent_is_refused_before_any_card(tools, sandbox_dir, change, advice):
    with (sandbox_dir / "big.bin").open("wb") as file:
        file.truncate(compose.MAX_ATTACHED_BYTES + 1)
    with pytest.raises(SidekickError, match=advice):
        await tools.card(**NOTE | change)


_BREAKS = ["\r\n", "\n", "\r", "\x85", "\u2028", "\x0b", "Bcc: x@b.example", "=?utf-8?q?a=0D=0ABcc:_x?=", "é", " ", '"']


@given(st.lists(st.sampled_from(_BREAKS), min_size=1).map("".join))
def test_line_breaks_cannot_add_a_header(text):
    letter = compose.Letter.checked("me@a.example", [LANDLORD], [], f"S{text}", "Hi", {f"f{text}": b"x"})
    raw, _ = letter.build(None)
    assert not re.search(rb"[\r\n]Bcc", raw)
    assert Delivery([], raw).message["Subject"] == letter.subject


async def test_an_address_with_non_ascii_letters(tools, mail):
    await tools.approve(**NOTE | {"to": ["zoë@a.example"]})
    assert mail.smtp.delivered[0].recipients == ["zoë@a.example"]
    assert "To: zoë@a.example".encode() in mail.smtp.delivered[0].raw


async def test_one_refused_recipient_means_that_nobody_gets_it(tools, mail):
    mail.smtp.refused = {"typo@a.example"}
    with pytest.raises(SidekickError, match=r"Nothing was sent\. .*refused typo@a\.example \(550 5.1.1 No such user"):
        await tools.approve(**NOTE, cc=["typo@a.example"])
    assert not mail.smtp.delivered and not mail.stored("Sent Post")


@pytest.mark.parametrize(
    ("fault", "words"), [({"drop_at": "RCPT"}, "dropped the connection"), ({"rejection": "554 Spam"}, "554 Spam")]
)
async def test_a_failure_before_acceptance_says_that_nothing_was_sent(tools, mail, fault, words):
    vars(mail.smtp).update(fault)
    with pytest.raises(SidekickError, match=f"Nothing was sent.*{words}"):
        await tools.approve(**NOTE)
    assert not mail.smtp.delivered


async def test_a_connection_lost_at_the_end_of_the_message_is_an_unknown_outcome(tools, mail):
    mail.smtp.drop_at = "DATA"
    with pytest.raises(OutcomeUnknown, match="Do not send it again"):
        await tools.approve(**NOTE)
    assert len(mail.smtp.delivered) == 1


async def test_no_failure_after_acceptance_reads_as_a_failure_to_send(tools, mail, monkeypatch):
    mail.smtp.drop_at = "QUIT"
    monkeypatch.setenv("SIDEKICK_IMAP_URL", f"imap://127.0.0.1:{free_port()}")
    card = await tools.card(**NOTE)
    assert "could not be read" in card.warnings[0]
    assert (await tools.send_mail(**card.args)).startswith("Sent. No copy could be kept")
    assert len(mail.smtp.delivered) == 1


async def test_stop_before_the_hand_over_sends_nothing(tools, mail):
    mail.smtp.hold_at = "RCPT"
    sending = asyncio.create_task(tools.send_mail(**NOTE))
    await until(mail.smtp.holding.is_set)
    sending.cancel()
    await asyncio.wait([sending])
    mail.smtp.release.set()
    await until(mail.smtp.hung_up.is_set)
    assert not mail.smtp.delivered


async def test_a_server_that_files_sent_mail_itself_gets_no_second_copy(tools, mail, monkeypatch):
    mail.smtp.on_delivery = lambda delivery: mail.add(delivery.raw, folder="Sent Post")
    await tools.approve(**NOTE)
    assert len(mail.stored("Sent Post")) == 1
    # Gmail files its copy a moment later.
    mail.smtp.on_delivery = lambda delivery: None
    monkeypatch.setattr(account, "provider_at", lambda host: PROVIDERS[0])
    monkeypatch.setenv("SIDEKICK_MAIL_PASSWORD", f"{mail.password[:4]} {mail.password[4:]}")
    await tools.approve(**NOTE)
    assert (len(mail.smtp.delivered), len(mail.stored("Sent Post"))) == (2, 1)


async def test_folders_without_flags_are_found_by_name_or_made(tools, monkeypatch):
    with Dovecot({"Sent Messages": ""}) as dovecot, Mail(dovecot) as mail:
        use(mail, monkeypatch)
        await tools.approve(**NOTE)
        await tools.draft_reply(id=await tools.newest(), body="Later.")
        assert (len(mail.stored("Sent Messages")), len(mail.stored("Drafts"))) == (1, 1)
