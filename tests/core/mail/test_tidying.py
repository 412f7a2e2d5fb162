import re

import pytest

from sidekick_core.errors import SidekickError
from tests.support.mail import Dovecot, Mail, message, use
from tests.support.mail_providers import ICloud, Provider


async def ids(tools, query=""):
    return re.findall(r"^(\S+) \|", await tools.search_archive(query=query), re.MULTILINE)


async def tidy(tools, query, action, **more):
    args = {"ids": await ids(tools, query), "action": action, **more}
    return await tools.abilities["tidy_mail"].gate(args), await tools.tidy_mail(**args)


@pytest.mark.parametrize("kind", [Provider, ICloud], ids=["with MOVE", "without"])
async def test_many_messages_move_on_one_card_and_no_other_is_expunged(tools, mail, behind, kind):
    provider = behind(kind)
    mail.add(message("Offer one"), message("Offer two"), message("Bill"), message("News"), message("Stays"))
    mail.add(message("Offer three"), folder="Old")
    mail.add(message("Marked by another program"), flags=["\\Deleted"])
    gone = await ids(tools, "offer")
    card, said = await tidy(tools, "offer", "trash")
    assert (card.title, len(card.details)) == ("Move 3 messages to the trash?", 3) and "Offer three" in said
    await tidy(tools, "news", "archive")
    card, _ = await tidy(tools, "bill", "move", folder="Büro/2026")
    assert "will be made" in card.warnings[0]
    where = {name: sorted(await tools.subjects(f"in:{name}")) for name in ("inbox", "trash", "archive", "Büro/2026")}
    assert list(where.values()) == [["Stays"], ["Offer one", "Offer three", "Offer two"], ["News"], ["Bill"]]
    assert [held["Subject"] for held, _ in mail.stored("INBOX")] == ["Stays", "Marked by another program"]
    assert not re.search(rb"(?<!UID )EXPUNGE|CLOSE", b"".join(provider.commands))
    with pytest.raises(SidekickError, match="No message has the id"):
        await tools.tidy_mail(ids=gone, action="trash")
    with pytest.raises(SidekickError, match="in Trash already"):
        await tidy(tools, "in:trash", "trash")


async def test_flags_go_on_and_off(tools, mail):
    mail.add(message("One"), message("Other"))
    for action, flags in [
        ("flag", {"Flagged"}),
        ("read", {"Flagged", "Seen"}),
        ("unflag", {"Seen"}),
        ("unread", set()),
    ]:
        await tidy(tools, "subject:One", action)
        assert [{flag.decode()[1:] for flag in held} - {"Recent"} for _, held in mail.stored("INBOX")] == [flags, set()]


async def test_one_wrong_id_or_a_refusal_changes_nothing(tools, mail, behind):
    mail.add(message("One"))
    with pytest.raises(SidekickError, match="No message has the id “9-abcdef0”"):
        await tools.tidy_mail(ids=[*await ids(tools), "9-abcdef0"], action="archive")
    behind(Provider).refuses = lambda command: b" MOVE " in command
    with pytest.raises(SidekickError, match="Nothing was changed"):
        await tidy(tools, "", "archive")
    assert len(mail.stored("INBOX")) == 1


async def test_archiving_takes_a_message_listed_in_all_mail_out_of_the_inbox(tools, monkeypatch):
    with Dovecot({"[Gmail]/All Mail": "All"}) as dovecot, Mail(dovecot) as mail:
        use(mail, monkeypatch)
        once = message("Once")
        for folder in ("INBOX", "[Gmail]/All Mail"):
            mail.add(once, folder=folder)
        await tidy(tools, "", "archive")
        assert not mail.stored("INBOX")
