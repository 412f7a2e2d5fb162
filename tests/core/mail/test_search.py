from datetime import timedelta

import pytest
from imapclient import IMAPClient

from sidekick_core.errors import SidekickError
from tests.support.mail import START, Dovecot, Mail, message, use


def day(number):
    return START + timedelta(days=number)


async def test_words_people_dates_states_and_folders(tools, mail):
    mail.add(message("Rent rises", "From May the rent is 5% (five) more.", date=day(0)), flags=["\\Seen"])
    mail.add(
        message("Kündigung", "Die Wohnung in der Müllerstraße", sender="Zoë Brontë <zoe@haus.example>", date=day(1)),
        message("家賃", "来月の家賃について", sender="ooya@ie.example", date=day(2), attachments={"a.pdf": b"x"}),
    )
    mail.add(message("Re: Rent rises", 'He said "no way"', sender=mail.address, date=day(3)), folder="Sent Post")
    mail.add(message("Old rent", date=day(-400)), folder="Wohnung/Büro 2025", flags=["\\Seen"])
    mail.add(message("Cheap rent", date=day(9)), folder="Junk")
    mail.add(message("Deleted rent", date=day(9)), flags=["\\Deleted"])
    expected = {
        "": ["Re: Rent rises", "家賃", "Kündigung", "Rent rises", "Old rent"],
        "RENT": ["Re: Rent rises", "Rent rises", "Old rent"],
        "rent may": ["Rent rises"],
        '"rent is"': ["Rent rises"],
        "“is rent”": [],
        "müllerstraße wohnung": ["Kündigung"],
        "Ku\u0308ndigung": ["Kündigung"],
        "家賃": ["家賃"],
        'from:"Zoë Brontë"': ["Kündigung"],
        "From: zoe@haus.example": ["Kündigung"],
        "from:(zoe OR ooya)": ["家賃", "Kündigung"],
        "(家賃 OR Wohnung) is:unread before:2026-03-04": ["Kündigung"],
        "subject:rent -from:landlord": ["Re: Rent rises"],
        "after:2026-03-03 before:2026/3/5": ["家賃", "Kündigung"],
        "is:unread in:inbox": ["家賃", "Kündigung"],
        "has:attachment": ["家賃"],
        "in:sent": ["Re: Rent rises"],
        'in:"Büro 2025"': ["Old rent"],
        "in:spam": ["Cheap rent"],
        "cheap in:anywhere": ["Cheap rent"],
        "Re: Rent": ["Re: Rent rises"],
        '5% "(five)"': ["Rent rises"],
        "{3} a) b* \\ \0": [],
        '"x\r\na1 DELETE Archive"': [],
    }
    assert {query: await tools.subjects(query) for query in expected} == expected


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        ("after:03/04/2026", "year-month-day"),
        ("after:3/4/26", "year-month-day"),
        ("before:yesterday", "year-month-day"),
        ("newer_than:7d", "after:"),
        ("in:inbox OR in:Archive", "one folder"),
        ("in:Bills", "The folders are: .*Archive"),
    ],
)
async def test_a_search_that_cannot_be_run_says_how_to_write_it(tools, query, advice):
    with pytest.raises(SidekickError, match=advice):
        await tools.search_archive(query=query)


@pytest.fixture
def fetches(monkeypatch):
    seen, fetch = [], IMAPClient.fetch
    monkeypatch.setattr(IMAPClient, "fetch", lambda *given: seen.append(given[1:]) or fetch(*given))
    return seen


@pytest.mark.parametrize("step", [1, -1], ids=["as received", "imported backwards"])
async def test_pages_of_a_large_mailbox_fetch_few_headers(step, tools, monkeypatch, fetches):
    # The newest came first, and a few old ones were moved in last.
    days = [1000, *range(10, 1000), *range(10)][::step]
    with Dovecot(extra="imap_capability = IMAP4rev1 SASL-IR") as dovecot, Mail(dovecot) as mail:
        use(mail, monkeypatch)
        template = "Subject: Café {0}\r\nDate: {1:%d %b %Y %H:%M %z}\r\n\r\nHi\r\n"
        dovecot.fill_inbox(mail.address, (template.format(n, day(n)).encode() for n in days))
        assert (await tools.search_archive(query="")).startswith("1-15 of 1,001")
        assert sum(len(uids) for uids, _ in fetches) < 150
        assert await tools.subjects("café", page=2) == [f"Café {n}" for n in range(985, 970, -1)]
        assert "no such page" in await tools.search_archive(query='"Café 1000"', page=2)
    assert all("HEADER.FIELDS" in items[0] for _, items in fetches)


async def test_a_folder_of_all_mail_is_searched_alone(tools, monkeypatch):
    with Dovecot({"[Gmail]/All Mail": "All"}) as dovecot, Mail(dovecot) as mail:
        use(mail, monkeypatch)
        for folder in ("INBOX", "[Gmail]/All Mail"):
            mail.add(message("Once"), folder=folder)
        assert await tools.subjects("") == ["Once"]


async def test_an_id_never_leads_to_another_message(tools, mail):
    mail.add(message("First"), folder="Bills")
    id = await tools.newest()
    with mail.imap() as client:
        client.delete_folder("Bills")
    mail.add(message("Second"), folder="Bills")
    assert (await tools.newest()).partition("-")[0] == id.partition("-")[0]
    for wrong in (id, "1", "1:*"):
        with pytest.raises(SidekickError, match="No message has the id"):
            await tools.read_mail(id=wrong)
