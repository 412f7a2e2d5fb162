"""Mail that breaks the rules, and invitations."""

from pathlib import Path

import pytest

from sidekick_core.mail.parsing import reading
from tests.support.calendar import event, ics, in_london  # noqa: F401
from tests.support.mail import message


@pytest.mark.parametrize(
    ("name", "shown", "saved"),
    [
        ("unquoted_boundary", ["\n\nSee the bill."], {"bill.txt": b"Due: 41.20"}),
        ("unquoted_filename", ["\n\nHello."], {"March rent bill.txt": b"Due."}),
        ("bounce_reason_dropped", ["the box is full", "Action: failed"], {}),
        ("space_before_colon", ["From: Ann <a@example.com>", "Subject: Hello\n\nBody."], {}),
    ],
)
async def test_untidy_mail_reads_as_in_a_mail_program(tools, mail, sandbox_dir, name, shown, saved):
    mail.add(Path(__file__).with_name("untidy").joinpath(f"{name}.eml").read_bytes())
    text = await tools.read(save_attachments=True)
    assert [part for part in shown if part in text] == shown
    assert {path.name: path.read_bytes() for path in sandbox_dir.glob("mail/*")} == saved


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("Content-Disposition: attachment; filename=bill (2).pdf; size=3", "bill (2).pdf"),
        ('Content-Disposition: attachment filename="a; b.pdf"', "a; b.pdf"),
        ("Content-Disposition: filename=a=b.pdf", "a=b.pdf"),
        ("Content-Disposition: attachment; filename*=utf-8''M%C3%A4rz bill.pdf", "März bill.pdf"),
        ("Content-Disposition: attachment; filename*0=long; filename*1= name.pdf", "longname.pdf"),
        ("Content-Type: application/pdf;; name==?utf-8?B?TcOkcnoucGRm?=", "März.pdf"),
    ],
)
def test_a_file_keeps_its_name_however_it_is_written(header, name):
    assert reading.content(reading.parse(f"{header}\r\n\r\nPDF".encode())).attachments == [
        (reading.Attachment(name, b"PDF"))
    ]


@pytest.mark.parametrize("opening", [b"", b"\xef\xbb\xbf", b"\r\n", b"From ann Mon Mar  2 09:30:00 2026\r\n"])
def test_a_broken_line_does_not_end_the_headers(opening):
    parsed = reading.parse(opening + b"Subject: Rent\r\nfor March\r\nFrom\t: a@a.example\r\n\r\nNote : due")
    assert (reading.subject(parsed), reading.people(parsed, "From")) == ("Rent for March", ["a@a.example"])
    assert reading.content(parsed).text == "Note : due"


def test_an_invitation_reads_once_as_an_event_in_local_time(in_london):  # noqa: F811
    more = ("LOCATION:Room 2\\, top floor", "ORGANIZER:MAILTO:boss@a.example", "RRULE:FREQ=MONTHLY;BYDAY=1TU")
    start, end = (f"Eastern Standard Time:20270706T{hour}0000" for hour in ("09", "10"))
    sent, calendar = message("Invitation", "Join us."), ics("METHOD:REQUEST", event("Review", start, end, *more))
    sent.add_alternative(calendar, subtype="calendar")
    sent.add_attachment(calendar.encode(), "application", "octet-stream", filename="invite.ics")
    assert reading.content(reading.parse(sent.as_bytes())).text == (
        "Join us.\n\n[Invitation, in the user's time (Europe/London): Tue 6 Jul 2027, 14:00–15:00 | Review | "
        "at Room 2, top floor | repeats every month on the first Tue | organised by boss@a.example]"
    )


@pytest.mark.parametrize(
    ("calendar", "shown"),
    [
        (ics("METHOD:CANCEL", event("Review", "20270706", "20270707")), "[Cancelled event"),
        (
            ics("METHOD:REPLY", event("A", "20270706", "20270707", "ATTENDEE;PARTSTAT=DECLINED:mailto:s@a")),
            "s@a declined",
        ),
        (ics(event("Review", "soon", "later")), "“Review” cannot be read: it has no valid start"),
        ("BEGIN:VCAL", "cannot be read"),
    ],
    ids=["cancelled", "answer", "bad event", "bad file"],
)
def test_other_calendar_parts_say_what_they_are(calendar, shown):
    sent = message("Review", "See this.", attachments={"invite.ics": calendar.encode()})
    text = reading.content(reading.parse(sent.as_bytes())).text
    assert text.startswith("See this.") and shown in text
