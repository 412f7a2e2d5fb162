"""What draft_reply and send_mail do, and the card that asks before sending. Everything here blocks."""

import logging
import threading
from collections.abc import Iterable
from email.message import EmailMessage
from typing import Any

from sidekick_core.abilities import result
from sidekick_core.conversation.events import Approval, Args, Effect
from sidekick_core.errors import SidekickError
from sidekick_core.tools.mail import reading
from sidekick_core.tools.mail.account import Account, SignInRefused
from sidekick_core.tools.mail.compose import Letter, read_attachments, reply_recipients, reply_subject
from sidekick_core.tools.mail.delivery import deliver
from sidekick_core.tools.mail.mailbox import open_mailbox
from sidekick_core.workspace.sandbox import Sandbox

EDITABLE = ["to", "cc", "subject", "body", "attachments"]
# Marks the arguments on a reply's card, so that a field which the user empties is not filled in again.
_RESOLVED = "resolved"

log = logging.getLogger(__name__)


def effect(action: str, recipients: Iterable[str], subject: str) -> Effect:
    return Effect(kind="mail", action=action, target=", ".join(sorted(map(str.lower, recipients))), content=subject)


def draft_reply(account: Account, id: str, body: str, cc: list[str]) -> tuple[str, Any]:
    with open_mailbox(account) as mailbox:
        original = mailbox.get(id).headers
        to = reply_recipients(original, account.address)
        letter = Letter.checked(account.address, to, cc, reply_subject(original), body, {})
        folder = mailbox.add_draft(letter.build(original)[0])
    said = f"Saved a draft in {folder}, the drafts folder. It has not been sent.\n{_summary(letter)}"
    return result(said, effects=[effect("draft", letter.to + letter.cc, letter.subject)])


def card(account: Account, sandbox: Sandbox, args: Args) -> Approval:
    original = _original(account, args)
    if original and not args.get(_RESOLVED):
        args = args | {
            "to": args.get("to") or reply_recipients(original, account.address),
            "subject": args.get("subject") or reply_subject(original),
        }
    letter = _letter(account, sandbox, args)
    final: Args = {
        "to": letter.to,
        "cc": letter.cc,
        "subject": letter.subject,
        "body": letter.body,
        "attachments": list(letter.attachments),
    }
    return Approval(
        kind="mail",
        title="Send this reply?" if original else "Send this mail?",
        details=[("From", letter.sender)],
        decisions=["approve", "edit", "reject"],
        args=final | ({"reply_id": args["reply_id"], _RESOLVED: True} if original else {}),
        editable=EDITABLE,
        warnings=_strangers(account, letter) + (_diversions(account, letter, original) if original else []),
        effect=effect("send", letter.to + letter.cc, letter.subject),
        witness=letter.attachment_hashes,
    )


def send(account: Account, sandbox: Sandbox, args: Args, stopped: threading.Event) -> tuple[str, Any]:
    """Sends exactly `args`, as the card or the user's edit left them."""
    letter = _letter(account, sandbox, args)
    raw, message_id = letter.build(_original(account, args))
    deliver(account, letter, raw, stopped)
    said = f"Sent.{_file_copy(account, raw, message_id)}\n{_summary(letter)}"
    return result(said, effects=[effect("send", letter.to + letter.cc, letter.subject)])


def _original(account: Account, args: Args) -> EmailMessage | None:
    if not args.get("reply_id"):
        return None
    with open_mailbox(account) as mailbox:
        return mailbox.get(args["reply_id"]).headers


def _letter(account: Account, sandbox: Sandbox, args: Args) -> Letter:
    attachments = read_attachments(sandbox, args.get("attachments", []))
    to, cc = args.get("to", []), args.get("cc", [])
    return Letter.checked(account.address, to, cc, args.get("subject", ""), args["body"], attachments)


def _strangers(account: Account, letter: Letter) -> list[str]:
    others = [address for address in letter.to + letter.cc if address.lower() != letter.sender.lower()]
    try:
        with open_mailbox(account) as mailbox:
            return [f"You have never written to {one} before." for one in others if not mailbox.has_written_to(one)]
    except SignInRefused:
        raise
    except SidekickError:  # sending needs only the other server
        return ["Your Sent folder could not be read, so nothing shows whether you have written to these people."]


def _diversions(account: Account, letter: Letter, original: EmailMessage) -> list[str]:
    involved = {address.lower() for address in [account.address, *reading.addresses(original, "From", "To", "Cc")]}
    return [
        f"{address} neither sent nor received the message that this answers."
        for address in letter.to + letter.cc
        if address.lower() not in involved
    ]


def _file_copy(account: Account, raw: bytes, message_id: str) -> str:
    if account.provider and account.provider.files_sent_mail:
        return ""
    try:
        with open_mailbox(account) as mailbox:
            mailbox.file_as_sent(raw, message_id)
    except Exception as error:  # the message is out, and anything that read as a failure could have it sent again
        log.warning("A sent message was not filed: %s", type(error).__name__)
        return " No copy could be kept in the Sent folder, but the message went out: do not send it again."
    return ""


def _summary(letter: Letter) -> str:
    fields = {"To": letter.to, "Cc": letter.cc, "Subject": [letter.subject], "Attachments": list(letter.attachments)}
    return "".join(f"{name}: {', '.join(values)}\n" for name, values in fields.items() if values) + f"\n{letter.body}"
