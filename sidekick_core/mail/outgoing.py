"""What draft_reply and send_mail do, and the card that asks before sending. Everything here blocks."""

import hashlib
import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from email.message import EmailMessage
from typing import Any

from sidekick_core.abilities import result
from sidekick_core.conversation.events import Approval, Args, Effect
from sidekick_core.errors import SidekickError
from sidekick_core.foreign_text import visible
from sidekick_core.mail.account import Account, SignInRefused
from sidekick_core.mail.compose import (
    Letter,
    as_forwarded,
    forward_subject,
    read_attachments,
    reply_recipients,
    reply_subject,
)
from sidekick_core.mail.delivery import deliver
from sidekick_core.mail.display import attachment_line
from sidekick_core.mail.mailbox import MAX_MESSAGE_BYTES, Listed, Mailbox, open_mailbox
from sidekick_core.mail.parsing import reading
from sidekick_core.mail.query import Query
from sidekick_core.text import shorten
from sidekick_core.workspace.sandbox import Sandbox

EDITABLE = ["to", "cc", "bcc", "subject", "body", "attachments"]
# Marks the arguments of a reply's or a forward's card, so that a field which the user empties is not filled in again.
_RESOLVED = "resolved"
# Holds a digest of a draft's words, which tells one that Sidekick wrote from one that the user wrote or changed.
_DRAFT_MARK = "X-Draft-Digest"
_FORWARD_SHOWN = 600
_DRAFTS_COMPARED = 50

log = logging.getLogger(__name__)


def as_list(addresses: Any) -> Any:
    """A field that was empty on the card comes back from an edit as text."""
    return addresses.splitlines() if isinstance(addresses, str) else addresses


def effect(action: str, recipients: Iterable[str], subject: str) -> Effect:
    return Effect(kind="mail", action=action, target=", ".join(sorted(map(str.lower, recipients))), content=subject)


def draft_reply(account: Account, id: str, body: str, cc: list[str]) -> tuple[str, Any]:
    with open_mailbox(account) as mailbox:
        original = mailbox.get(id).headers
        to = reply_recipients(original, account.address)
        letter = Letter.checked(account.address, to, cc, reply_subject(original), body, {})
        folder = mailbox.add_draft(f"{_DRAFT_MARK}: {_digest(body)}\r\n".encode() + letter.build(original)[0])
    said = f"Saved a draft in {folder}, the drafts folder. It has not been sent.\n{_summary(letter)}"
    return result(said, effects=[effect("draft", letter.everyone, letter.subject)])


def card(account: Account, sandbox: Sandbox, args: Args) -> Approval:
    original = _original(account, args)
    if original and not args.get(_RESOLVED):
        args = args | {
            "to": args.get("to") or reply_recipients(original, account.address),
            "subject": args.get("subject") or reply_subject(original),
        }
    forwarded = _forwarded(account, args)
    if forwarded and not args.get(_RESOLVED):
        args = args | {"subject": args.get("subject") or forward_subject(forwarded)}
    letter = _letter(account, sandbox, args, forwarded)
    final: Args = {
        "to": letter.to,
        "cc": letter.cc,
        "subject": letter.subject,
        "body": letter.body,
        "attachments": list(letter.attachments),
    }
    final |= {"bcc": letter.bcc} if letter.bcc else {}
    final |= {name: args[name] for name in ("reply_id", "forward_id") if args.get(name)}
    enclosed = [
        ("Forwards", shorten(letter.forwarded.text.partition("\n")[2], _FORWARD_SHOWN)),
        ("With", "\n".join(map(attachment_line, letter.forwarded.attachments))),
    ]
    return Approval(
        kind="mail",
        title="Send this reply?" if original else "Forward this mail?" if forwarded else "Send this mail?",
        details=[("From", letter.sender), *(row for row in enclosed if row[1])],
        decisions=["approve", "edit", "reject"],
        args=final | ({_RESOLVED: True} if original or forwarded else {}),
        editable=EDITABLE,
        warnings=_strangers(account, letter) + (_diversions(account, letter, original) if original else []),
        effect=effect("send", letter.everyone, letter.subject),
        witness=letter.attachment_hashes,
    )


def send(account: Account, sandbox: Sandbox, args: Args, stopped: threading.Event) -> tuple[str, Any]:
    """Sends exactly `args`, as the card or the user's edit left them."""
    letter = _letter(account, sandbox, args, _forwarded(account, args))
    raw, message_id = letter.build(original := _original(account, args))
    deliver(account, letter, raw, stopped)
    unfiled, cleared = "", ""
    if not (account.provider and account.provider.files_sent_mail):
        unfiled = " No copy could be kept in the Sent folder, but the message went out: do not send it again."
        with _at_best("filing it"), open_mailbox(account) as mailbox:
            mailbox.file_as_sent(letter.own_copy(raw), message_id)
            unfiled = ""
    with _at_best("removing its draft"), open_mailbox(account) as mailbox:
        if drafts := _drafts_of(mailbox, letter, original):
            mailbox.move(drafts, mailbox.special_or_new("trash"))
            cleared = " Its draft was moved to the trash."
    if earlier := args.get("reply_id") or args.get("forward_id"):
        with _at_best("marking its original"), open_mailbox(account) as mailbox:
            mailbox.mark([mailbox.get(earlier)], "\\Answered" if original else "$Forwarded", True)
    said = f"Sent.{unfiled}{cleared}\n{_summary(letter)}"
    return result(said, effects=[effect("send", letter.everyone, letter.subject)], private=bool(letter.forwarded.text))


def _original(account: Account, args: Args) -> EmailMessage | None:
    if not args.get("reply_id"):
        return None
    with open_mailbox(account) as mailbox:
        return mailbox.get(args["reply_id"]).headers


def _forwarded(account: Account, args: Args) -> EmailMessage | None:
    if not args.get("forward_id"):
        return None
    if args.get("reply_id"):
        raise SidekickError("A message is either a reply or a forward. Give only one of reply_id and forward_id.")
    with open_mailbox(account) as mailbox:
        return mailbox.download(mailbox.get(args["forward_id"]))


def _letter(account: Account, sandbox: Sandbox, args: Args, forwarded: EmailMessage | None) -> Letter:
    attachments = read_attachments(sandbox, args.get("attachments", []))
    to, cc = args.get("to", []), args.get("cc", [])
    bcc, enclosed = as_list(args.get("bcc", [])), as_forwarded(forwarded) if forwarded else None
    return Letter.checked(account.address, to, cc, args.get("subject", ""), args["body"], attachments, bcc, enclosed)


def _strangers(account: Account, letter: Letter) -> list[str]:
    others = [address for address in letter.everyone if address.lower() != letter.sender.lower()]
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
        for address in letter.everyone
        if address.lower() not in involved
    ]


@contextmanager
def _at_best(what: str) -> Iterator[None]:
    """The message is out, and anything that read as a failure could have it sent again."""
    try:
        yield
    except Exception as error:
        log.warning("A message was sent, but %s failed: %s", what, type(error).__name__)


def _drafts_of(mailbox: Mailbox, letter: Letter, original: EmailMessage | None) -> list[Listed]:
    """Those with its very words. Failing that, Sidekick's newest for the same message, which was edited into this."""
    folder, sent_to = mailbox.special("drafts"), set(map(str.lower, letter.everyone))
    answered = reading.message_ids(original, "Message-ID")[:1] if original else []
    same, edited = [], []
    for draft in mailbox.search(Query(folder), 0, _DRAFTS_COMPARED)[0] if folder else ():
        meant_for = set(map(str.lower, reading.addresses(draft.headers, "To", "Cc", "Bcc")))
        answers_it = answered and draft.ancestors[-1:] == answered
        if (meant_for & sent_to or answers_it) and draft.size <= MAX_MESSAGE_BYTES:
            held = reading.content(message := mailbox.download(draft))
            if not held.text or not {each.data for each in held.attachments} <= {data for _, data in letter.files}:
                continue
            if _digest(held.text) == _digest(letter.body):
                same.append(draft)
            elif answers_it and message[_DRAFT_MARK] == _digest(held.text):
                edited.append(draft)
    return same or sorted(edited, key=lambda draft: draft.uid)[-1:]


def _digest(text: str) -> str:
    return hashlib.sha256(" ".join(visible(text).split()).encode(errors="replace")).hexdigest()[:16]


def _summary(letter: Letter) -> str:
    fields = {"To": letter.to, "Cc": letter.cc, "Bcc": letter.bcc, "Subject": [letter.subject]}
    fields["Attachments"] = [name for name, _ in letter.files]
    head = "".join(f"{name}: {', '.join(values)}\n" for name, values in fields.items() if values)
    return f"{head}\n" + "\n\n".join(filter(None, [letter.body, shorten(letter.forwarded.text, _FORWARD_SHOWN)]))
