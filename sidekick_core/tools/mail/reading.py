"""A message as a mail program would show it: names, dates, text and attachments."""

import mimetypes
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email import message_from_bytes
from email.headerregistry import Address, Group
from email.message import EmailMessage
from email.policy import EmailPolicy
from email.utils import parsedate_to_datetime
from typing import Any, cast

from bs4 import UnicodeDammit

from sidekick_core.tools.mail.html_text import html_to_text

# Senders name the older standard and write in its superset.
_SUPERSETS = {
    "iso-8859-1": "cp1252",
    "gb2312": "gb18030",
    "shift_jis": "cp932",
    "ks_c_5601-1987": "cp949",
    "iso-2022-jp": "iso2022_jp_ext",
}
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\xad\u034f\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]")
_REPLY_PREFIXES = re.compile(r"^(?:(?:re|fwd?|aw|wg|sv|tr|rv|回复|转发)\s*[:：]\s*)+", re.IGNORECASE)
_LONGEST_HEADER = 20_000  # the standard parser's time grows with the square of the length
_STUB_LENGTH = 200


def _decode(data: bytes, charset: str = "") -> str:
    return UnicodeDammit(data, [_SUPERSETS.get(charset, charset or "utf-8"), "utf-8"]).unicode_markup or ""


class _Forgiving(EmailPolicy):
    def header_fetch_parse(self, name: str, value: str) -> Any:
        if hasattr(value, "name"):
            return value
        text = re.sub(r"[\r\n]", "", value[:_LONGEST_HEADER]).strip(" \t")
        if not text.isascii():
            text = _decode(text.encode(errors="surrogateescape"))
        try:
            return self.header_factory(name, text)
        except Exception:  # the standard parser fails in many ways on headers that break the grammar
            return self.header_factory("unstructured", text)


_POLICY = _Forgiving()


def parse(raw: bytes) -> EmailMessage:
    return cast(EmailMessage, message_from_bytes(raw, policy=_POLICY))


def _one_line(text: object) -> str:
    return " ".join(_INVISIBLE.sub("", str(text)).split())


def subject(message: EmailMessage) -> str:
    return _one_line(message.get("Subject", ""))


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
    return [_one_line(person) for person in shown if person]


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
    text = _INVISIBLE.sub("", _text_of(message, attachments))
    lines = (" ".join(line.split()) for line in text.splitlines())
    return Content(re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip(), attachments)


def _text_of(part: EmailMessage, attachments: list[Attachment]) -> str:
    kind = part.get_content_type()
    if part.is_multipart():
        children = cast(list[EmailMessage], part.get_payload())
        if kind == "multipart/alternative":
            return _best_alternative(children, attachments)
        texts = [_text_of(child, attachments) for child in children]
        if kind == "message/rfc822":
            texts.insert(0, "[Attached message]\n" + _header_lines(children[0], "From", "Date", "To", "Subject"))
        elif kind.startswith("message/"):  # such as a bounce's report, which is all headers
            texts = [_header_lines(child, *child.keys()) for child in children]
        return "\n\n".join(texts)
    data = cast(bytes, part.get_payload(decode=True))
    name = _one_line(part.get_filename(""))
    is_text = kind in ("text/plain", "text/html") or kind.startswith("multipart/")  # one that lost its boundary
    if name or not is_text or part.get_content_disposition() == "attachment":
        attachments.append(Attachment(name or f"attachment{mimetypes.guess_extension(kind) or ''}", data))
        return ""
    text = _decode(data, part.get_content_charset(""))
    if kind == "text/html":
        return html_to_text(text)
    if str(part.get_param("format")).lower() == "flowed":
        return _unflowed(text, drop_space=str(part.get_param("delsp")).lower() == "yes")
    return text


def _header_lines(message: EmailMessage, *names: str) -> str:
    return "\n".join(f"{name}: {_one_line(message[name])}" for name in names if name in message)


def _best_alternative(parts: list[EmailMessage], attachments: list[Attachment]) -> str:
    """The first form, which is the plain one, unless it only says that the real message is in HTML."""
    best = ""
    for part in parts:
        is_stub = len(best) < _STUB_LENGTH
        if is_stub or part.get_content_type() != "text/html":
            text = _text_of(part, attachments).strip()
            if is_stub and len(text) > 2 * len(best):
                best = text
    return best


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
