"""An outgoing message: checked, and turned into the bytes that go out."""

import hashlib
import mimetypes
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from email.header import Header
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, make_msgid
from pathlib import PurePosixPath

from sidekick_core.errors import SidekickError
from sidekick_core.foreign_text import one_line
from sidekick_core.mail.parsing import reading
from sidekick_core.net.mail_addresses import MAX_RECIPIENTS, bare_address, recipients
from sidekick_core.workspace.sandbox import Sandbox

MAX_ATTACHED_BYTES = 25_000_000
_KEPT_REFERENCES = 20


def reply_recipients(original: EmailMessage, own_address: str) -> list[str]:
    is_own = own_address.lower() in map(str.lower, reading.addresses(original, "From"))
    headers = ("To",) if is_own else ("Reply-To", "From")
    return next((found for name in headers if (found := reading.addresses(original, name))), [])


def reply_subject(original: EmailMessage) -> str:
    subject = reading.subject(original)
    return subject if subject.lower().startswith("re:") else f"Re: {subject}".strip()


def forward_subject(original: EmailMessage) -> str:
    subject = reading.subject(original)
    return subject if subject.lower().startswith("fwd:") else f"Fwd: {subject}".strip()


def as_forwarded(original: EmailMessage) -> reading.Content:
    content, heading = reading.content(original), reading.header_lines(original, "From", "Date", "Subject", "To", "Cc")
    return reading.Content(f"---------- Forwarded message ----------\n{heading}\n\n{content.text}", content.attachments)


@dataclass(frozen=True)
class Letter:
    sender: str
    to: list[str]
    cc: list[str]
    subject: str
    body: str
    attachments: dict[str, bytes]  # by path in the sandbox
    bcc: list[str] = field(default_factory=list)
    forwarded: reading.Content = field(default_factory=reading.Content)

    @classmethod
    def checked(
        cls,
        sender: str,
        to: Sequence[str],
        cc: Sequence[str],
        subject: str,
        body: str,
        attachments: dict[str, bytes],
        bcc: Sequence[str] = (),
        forwarded: reading.Content | None = None,
    ) -> "Letter":
        to = recipients(to)
        cc = recipients([*to, *cc])[len(to) :]
        bcc, forwarded = recipients([*to, *cc, *bcc])[len(to + cc) :], forwarded or reading.Content()
        if not (to or bcc):
            raise SidekickError("The message needs a recipient in “to”.")
        if len(to + cc + bcc) > MAX_RECIPIENTS:
            raise SidekickError(f"A message can go to at most {MAX_RECIPIENTS} recipients.")
        if not (subject.strip() or body.strip() or attachments or forwarded.text):
            raise SidekickError("The message is empty. Give it a subject and a body.")
        letter = cls(bare_address(sender), to, cc, one_line(subject), body, attachments, bcc, forwarded)
        _check_size(data for _, data in letter.files)
        return letter

    @property
    def everyone(self) -> list[str]:
        return self.to + self.cc + self.bcc

    @property
    def files(self) -> list[tuple[str, bytes]]:
        return [*self.attachments.items(), *((each.name, each.data) for each in self.forwarded.attachments)]

    @property
    def needs_utf8(self) -> bool:
        return not "".join([self.sender, *self.everyone]).isascii()

    @property
    def attachment_hashes(self) -> str:
        return " ".join(hashlib.sha256(data).hexdigest() for _, data in self.files)

    def build(self, original: EmailMessage | None) -> tuple[bytes, str]:
        """The message and its id. Headers are set raw: the standard parser would decode "=?…?=" into line breaks."""
        message = EmailMessage(SMTP.clone(cte_type="7bit", refold_source="none", utf8=self.needs_utf8))
        message_id = make_msgid(domain=self.sender.rpartition("@")[2])
        is_plain = self.subject.isascii() and "=?" not in self.subject and len(self.subject) < 900
        parents = reading.message_ids(original, "Message-ID")[:1] if original else []
        references = (reading.ancestors(original) if original else []) + parents
        headers = {
            "From": self.sender,
            "To": ",\n ".join(self.to) or "undisclosed-recipients:;",
            "Cc": ",\n ".join(self.cc),
            "Subject": self.subject if is_plain else Header(self.subject, "utf-8", header_name="Subject").encode(),
            "Date": formatdate(localtime=True),
            "Message-ID": message_id,
            "In-Reply-To": "".join(parents),
            "References": "\n ".join(references[:1] + references[1:][-_KEPT_REFERENCES:]),
        }
        for name, value in headers.items():
            if value:
                message.set_raw(name, value)
        message.set_content("\n\n".join(filter(None, [self.body, self.forwarded.text])), cte="quoted-printable")
        for path, data in self.files:
            kind, packing = mimetypes.guess_type(path)
            if not kind or packing or kind.startswith(("message/", "multipart/")):  # these may not be in base64
                kind = "application/octet-stream"
            filename = one_line(PurePosixPath(path).name).replace("=?", "=_")
            message.add_attachment(data, *kind.split("/"), filename=filename)
        return message.as_bytes(), message_id

    def own_copy(self, raw: bytes) -> bytes:
        """Only the sender's copy says who got a blind one."""
        return ("Bcc: " + ",\r\n ".join(self.bcc) + "\r\n").encode() + raw if self.bcc else raw


def read_attachments(sandbox: Sandbox, paths: Sequence[str]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for path in filter(None, map(str.strip, paths)):
        files[sandbox.name_of(path)] = sandbox.read(path)
        _check_size(files.values())
    return files


def _check_size(files: Iterable[bytes]) -> None:
    if sum(map(len, files)) > MAX_ATTACHED_BYTES:
        raise SidekickError(f"The attachments come to more than {MAX_ATTACHED_BYTES // 10**6} MB. Send fewer.")
