from datetime import timedelta

import pytest

from sidekick_core.errors import SidekickError
from sidekick_core.mail.mailbox import check_mail
from sidekick_core.settings import Settings
from tests.support.mail import LANDLORD, START, message
from tests.support.mail_providers import ICloud, Provider, Yahoo


@pytest.mark.parametrize("kind", [ICloud, Yahoo])
async def test_searching_threads_and_replies_on_a_provider(tools, mail, behind, kind):
    behind(kind)
    assert check_mail(Settings.load()).endswith("holds 0 messages.")
    notes = [message(f"Note {number}", date=START + timedelta(days=number)) for number in range(50)]
    answer = message("Küche", "Agreed.", answers=notes[3], date=START + timedelta(days=60))
    mail.dovecot.fill_inbox(mail.address, [each.as_bytes() for each in [*notes, answer]])
    assert (await tools.subjects(""))[:3] == ["Küche", "Note 49", "Note 48"]
    assert "No message matches" in await tools.search_archive(query="absent")
    found = await tools.search_archive(query="küche")
    assert "| Küche" in found and ("may miss" in found) == (kind is Yahoo)
    assert "Agreed." in await tools.read('subject:"Note 3" before:2026-03-09', thread=True)
    assert (await tools.approve(reply_id=await tools.newest(), body="Good.")).startswith("Sent.\n")
    assert not (await tools.card(to=[LANDLORD], subject="More", body="Hi")).warnings


async def test_attachments_are_found_where_the_server_finds_none(tools, mail, behind):
    behind(ICloud)
    mail.add(message("Lease", attachments={"a.pdf": b"x"}), message("Hello"), message("Rent"))
    assert await tools.subjects("has:attachment") == ["Lease"]
    assert sorted(await tools.subjects("-has:attachment")) == ["Hello", "Rent"]
    assert sorted(await tools.subjects("has:attachment OR rent")) == ["Lease", "Rent"]


def test_the_connection_test_fails_where_searching_would(mail, behind):
    behind(Provider).refuses = lambda command: b"SEARCH" in command
    with pytest.raises(SidekickError, match=r"refused this search .*arguments invalid"):
        check_mail(Settings.load())
