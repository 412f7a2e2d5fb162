"""A message as a mail program would show it: names, dates, text and attachments."""

import mimetypes
import re
from codecs import BOM_UTF8
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email import message_from_bytes
from email.headerregistry import Address, Group
from email.message import EmailMessage
from email.policy import EmailPolicy
from email.utils import parsedate_to_datetime
from typing import Any, cast

from sidekick_core.foreign_text import visible, visible_line
from sidekick_core.mail.parsing.html_text import TOO_LONG, html_to_text
from sidekick_core.mail.parsing.repairs import with_quoted_parameters, with_sound_head
from sidekick_core.text import decode

_REPLY_PREFIXES = re.compile(r"^(?:(?:re|fwd?|aw|wg|sv|tr|rv|回复|转发)\s*[:：]\s*)+", re.IGNORECASE)
_LONGEST_HEADER = 20_000  # the standard parser's time grows with the square of the length
_TEXT_TYPES = ("text/plain", "text/html", "text/rfc822-headers")
_CALENDAR_TYPES = ("text/calendar", "application/ics")
_CALENDARS_READ = 5


class _Forgiving(EmailPolicy):
    def header_fetch_parse(self, name: str, value: str) -> Any:
        if hasattr(value, "name"):
            return value
        text = re.sub(r"[\r\n]", "", value[:_LONGEST_HEADER]).strip(" \t")
        if not text.isascii():
            text = decode(text.encode(errors="surrogateescape"))
        if name.lower() in ("content-type", "content-disposition"):
            text = with_quoted_parameters(text)
        try:
            return self.header_factory(name, text)
        except Exception:  # the standard parser fails in many ways on headers that break the grammar
            return self.header_factory("unstructured", text)


_POLICY = _Forgiving()


def parse(raw: bytes) -> EmailMessage:
    return cast(EmailMessage, message_from_bytes(with_sound_head(raw.removeprefix(BOM_UTF8)), policy=_POLICY))


def subject(message: EmailMessage) -> str:
    return visible_line(message.get("Subject", ""))


def topic(message: EmailMessage) -> str:
    return _REPLY_PREFIXES.sub("", subject(message))


def _raw(message: EmailMessage, name: str) -> str:
    return " ".join(value for key, value in message.raw_items() if key.lower() == name.lower())


def message_ids(message: EmailMessage, name: str) -> list[str]:
    return re.findall(r"<[!-;=?-~]{1,900}>", _raw(message, name))


def ancestors(message: EmailMessage) -> list[str]:
    """The ids of the messages that it answers, oldest first."""
    return list(dict.fromkeys(message_ids(message, "References") + message_ids(message, "In-Reply-To")[:1]))


def sent_at(message: EmailMessage) -> datetime | None:
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(_raw(message, "Date"))
        if 1900 < date.year < 3000:
            return date if date.tzinfo else date.replace(tzinfo=UTC)
    return None


def addresses(message: EmailMessage, *names: str) -> list[str]:
    headers = [header for name in names for header in message.get_all(name, [])]
    return [one.addr_spec for header in headers for one in getattr(header, "addresses", ()) if one.domain]


def people(message: EmailMessage, name: str) -> list[str]:
    shown = []
    for header in message.get_all(name, []):
        found = [person for group in getattr(header, "groups", ()) for person in _members(group)]
        shown += found or [str(header).strip('"')]
    return [visible_line(person) for person in shown if person]


def _members(group: Group) -> list[str]:
    members = [_person(address) for address in group.addresses if address.domain]
    if group.display_name:
        return [f"{group.display_name}: {members[0]}", *members[1:]] if members else [group.display_name]
    return members


def _person(address: Address) -> str:
    name = address.display_name
    if "," in name or ";" in name:
        name = f"“{name}”"
    return f"{name} <{address.addr_spec}>" if name else address.addr_spec


@dataclass(frozen=True)
class Attachment:
    name: str
    data: bytes


@dataclass
class Content:
    text: str = ""
    attachments: list[Attachment] = field(default_factory=list)


def content(message: EmailMessage) -> Content:
    attachments: list[Attachment] = []
    text = visible("\n\n".join([_text_of(message, attachments), *_events_in(message)]))
    lines = (" ".join(line.split()) for line in text.splitlines())
    return Content(re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip(), attachments)


def _events_in(message: EmailMessage) -> list[str]:
    """An invitation usually comes twice: as a form of the message, and as a file."""
    parts = [
        part
        for part in message.walk()
        if not part.is_multipart()
        if part.get_content_type() in _CALENDAR_TYPES or part.get_filename("").lower().endswith(".ics")
    ]
    if not parts:
        return []
    from sidekick_core.calendar.display import invitation

    return list(dict.fromkeys(invitation(_decoded(part)) for part in parts[:_CALENDARS_READ]))


def _decoded(part: EmailMessage) -> str:
    return decode(cast(bytes, part.get_payload(decode=True)), declared=part.get_content_charset())


def _text_of(part: EmailMessage, attachments: list[Attachment]) -> str:
    kind = part.get_content_type()
    if part.is_multipart():
        children = cast(list[EmailMessage], part.get_payload())
        if kind == "multipart/alternative":
            return _best_alternative(children, attachments)
        texts = [_text_of(child, attachments) for child in children]
        if kind == "message/rfc822":
            texts.insert(0, "[Attached message]\n" + header_lines(children[0], "From", "Date", "To", "Subject"))
        elif kind.startswith("message/"):  # such as a bounce's report, which is mostly headers
            texts = [f"{header_lines(child, *child)}\n{text}" for child, text in zip(children, texts, strict=True)]
        return "\n\n".join(texts)
    data = cast(bytes, part.get_payload(decode=True))
    name = visible_line(part.get_filename(""))
    is_text = kind in _TEXT_TYPES or kind.startswith("multipart/")  # one that lost its boundary
    if name or not is_text or part.get_content_disposition() == "attachment":
        attachments.append(Attachment(name or f"attachment{mimetypes.guess_extension(kind) or ''}", data))
        return ""
    text = _decoded(part)
    if kind == "text/html":
        return html_to_text(text)
    if str(part.get_param("format")).lower() == "flowed":
        return _unflowed(text, drop_space=str(part.get_param("delsp")).lower() == "yes")
    return text


def header_lines(message: EmailMessage, *names: str) -> str:
    return "\n".join(f"{name}: {visible_line(message[name])}" for name in names if name in message)


def _best_alternative(parts: list[EmailMessage], attachments: list[Attachment]) -> str:
    """The last form that can be read, as in a mail program. Senders often leave the details out of the plain one."""
    texts = [_text_of(part, attachments).strip() for part in parts]
    return next((text for text in reversed(texts) if text and text != TOO_LONG), "".join(texts))


def _unflowed(text: str, drop_space: bool) -> str:
    """Join the lines that the sender's program broke (RFC 3676)."""
    pieces, open_depth = [], None
    for line in text.splitlines():
        words = line.lstrip(">")
        depth, words = len(line) - len(words), words.removeprefix(" ")
        if depth != open_depth or not words:
            pieces.append("\n" + ">" * depth + " ")
        flows = words.endswith(" ") and words != "-- "
        pieces.append(words[:-1] if flows and drop_space else words)
        open_depth = depth if flows else None
    return "".join(pieces)
