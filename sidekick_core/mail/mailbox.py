"""Finding and fetching messages over one IMAP connection. Reading marks nothing, and no message is destroyed."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from email.message import EmailMessage
from functools import cached_property

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from sidekick_core.errors import SidekickError
from sidekick_core.mail.account import Account, server_words
from sidekick_core.mail.parsing import reading
from sidekick_core.mail.query import HAS_ATTACHMENT, Keys, Query, any_of, assuming_attachment, text_key
from sidekick_core.settings import Settings

MAX_MESSAGE_BYTES = 60_000_000
_HEADERS = "BODY.PEEK[HEADER.FIELDS (DATE FROM TO CC BCC REPLY-TO SUBJECT MESSAGE-ID IN-REPLY-TO REFERENCES)]"
_BATCH = 500
_THREAD_CANDIDATES = 1000  # in each folder
_THREAD_ROUNDS = 4
# What each special folder is called on servers that do not flag it.
_ROLES = {
    "all": (),
    "sent": ("sent", "sent messages", "sent items", "sent mail"),
    "drafts": ("drafts", "draft"),
    "junk": ("junk", "spam", "junk e-mail", "bulk", "bulk mail"),
    "trash": ("trash", "bin", "deleted messages", "deleted items"),
    "archive": ("archive",),
}


def _digest(text: str, length: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


class SearchRefused(SidekickError):
    """The server will not run this search, though it may run a plainer one."""


@dataclass(frozen=True)
class Folder:
    name: str
    leaf: str
    flags: frozenset[str]
    path: str = ""  # in lower case, with "/" between its parts on any server


@dataclass(frozen=True)
class Listed:
    """A message of which only the headers have been fetched."""

    id: str
    folder: str
    uid: int
    headers: EmailMessage
    date: datetime
    size: int
    unread: bool
    flagged: bool = False

    @cached_property
    def message_id(self) -> str:
        return next(iter(reading.message_ids(self.headers, "Message-ID")), self.id)

    @cached_property
    def ancestors(self) -> list[str]:
        return reading.ancestors(self.headers)


@contextmanager
def open_mailbox(account: Account) -> Iterator["Mailbox"]:
    with account.imap() as client:
        yield Mailbox(client)


class Mailbox:
    def __init__(self, client: IMAPClient) -> None:
        self._client = client
        self._open_folder = self._folder_tag = ""
        self._refused: set[str] = set()
        self.may_miss_words = False  # words outside ASCII were searched for with no charset named

    def search(self, query: Query, start: int, count: int) -> tuple[list[Listed], int]:
        """One page of the matches, newest first, and how many there are."""
        found, total = [], 0
        for folder in self._folders_for(query.folder):
            newest, matches = self._newest(folder, query.keys, start + count)
            found += newest
            total += matches
        found.sort(key=lambda listed: listed.date, reverse=True)
        return found[start : start + count], total

    def get(self, id: str) -> Listed:
        if match := re.fullmatch(r"([1-9][0-9]{0,8})-([0-9a-f]{7})", id.strip()):
            for folder in self._folders:
                if match[2].startswith(_digest(folder.name, 3)):
                    self._open(folder.name)
                    if self._folder_tag == match[2] and (found := self._list([int(match[1])])):
                        return found[0]
        raise SidekickError(f"No message has the id “{id}”. It may have moved: get its id from search_archive.")

    def download(self, listed: Listed, first_bytes: int = 0) -> EmailMessage:
        if listed.size > MAX_MESSAGE_BYTES and not first_bytes:
            raise SidekickError(f"This message is too large to read: the limit is {MAX_MESSAGE_BYTES // 10**6} MB.")
        self._open(listed.folder)
        fetched = self._client.fetch([listed.uid], [f"BODY.PEEK[]<0.{first_bytes}>" if first_bytes else "BODY.PEEK[]"])
        if listed.uid not in fetched:
            raise SidekickError("The message was moved or deleted just now. Search again.")
        return reading.parse(_body(fetched[listed.uid]))

    def parent(self, listed: Listed) -> Listed | None:
        for folder in self._folders_near(listed) if listed.ancestors else ():
            if found := self.with_message_id(folder, listed.ancestors[-1]):
                return found
        return None

    def with_message_id(self, folder: str, message_id: str) -> Listed | None:
        uids = self._find_any(folder, [["HEADER", "Message-ID", text_key(message_id)]])
        return next(iter(self._list(uids[-1:])), None)

    def thread(self, seed: Listed) -> list[Listed]:
        """Oldest first. Subjects and ids find candidates; only their reply headers make them part of the thread."""
        candidates, thread = {seed.message_id: seed}, [seed]
        tried: list[Keys] = []
        for _ in range(_THREAD_ROUNDS):
            clues = [clue for clue in _clues(seed, thread) if clue not in tried]
            if not clues:
                break
            tried += clues
            for folder in self._folders_near(seed):
                known = {listed.uid for listed in candidates.values() if listed.folder == folder}
                uids = self._find_any(folder, clues)[-_THREAD_CANDIDATES:]
                for listed in self._list([uid for uid in uids if uid not in known]):
                    candidates.setdefault(listed.message_id, listed)
            thread = _linked(seed, list(candidates.values()))
        return thread

    def has_written_to(self, address: str) -> bool:
        if not (sent := self.special("sent")):
            return False
        uids = self._find_any(sent, [[field, text_key(address)] for field in ("TO", "CC", "BCC")])
        # The server matches any part of a header, so "ann@" also finds "joann@".
        return any(
            address.lower() in map(str.lower, reading.addresses(listed.headers, "To", "Cc", "Bcc"))
            for listed in self._list(uids[-50:])
        )

    def add_draft(self, raw: bytes) -> str:
        folder = self.special_or_new("drafts")
        self._client.append(folder, raw, ["\\Draft", "\\Seen"])
        return folder

    def file_as_sent(self, raw: bytes, message_id: str) -> None:
        folder = self.special_or_new("sent")
        if not self.with_message_id(folder, message_id):
            self._client.append(folder, raw, ["\\Seen"])

    def move(self, messages: list[Listed], destination: str) -> None:
        """Messages of one folder. A plain EXPUNGE would take others too, so at worst the originals are only marked."""
        uids = self._open_to_change(messages)
        if self._client.has_capability("MOVE"):
            self._client.move(uids, destination)
        else:
            self._client.copy(uids, destination)
            self._client.add_flags(uids, ["\\Deleted"], silent=True)
            if self._client.has_capability("UIDPLUS"):
                self._client.uid_expunge(uids)

    def mark(self, messages: list[Listed], flag: str, on: bool) -> None:
        uids = self._open_to_change(messages)
        (self._client.add_flags if on else self._client.remove_flags)(uids, [flag], silent=True)

    def again(self, messages: list[Listed]) -> list[Listed]:
        """Those messages of one folder that are still in it, as they are now."""
        self._open(messages[0].folder)
        return self._list([listed.uid for listed in messages])

    def _open_to_change(self, messages: list[Listed]) -> list[int]:
        self._open(messages[0].folder, readonly=False)
        if not messages[0].id.endswith(self._folder_tag):
            raise SidekickError("The server has renumbered the folder. Search again.")
        return [listed.uid for listed in messages]

    @cached_property
    def _folders(self) -> list[Folder]:
        folders = [
            Folder(
                name,
                (name.rpartition(separator.decode())[2] if separator else name).lower(),
                frozenset(flag.decode().lstrip("\\").lower() for flag in flags),
                (name.replace(separator.decode(), "/") if separator else name).lower(),
            )
            for flags, separator, name in self._client.list_folders()
        ]
        return [folder for folder in folders if not folder.flags & {"noselect", "nonexistent"}]

    def special(self, role: str) -> str:
        flagged = [folder.name for folder in self._folders if role in folder.flags]
        named = sorted((folder.name for folder in self._folders if folder.leaf in _ROLES[role]), key=len)
        return next(iter(flagged + named), "")

    def special_or_new(self, role: str) -> str:
        return self.special(role) or self.make_folder(role.title())

    def make_folder(self, name: str) -> str:
        personal = self._client.namespace().personal if self._client.has_capability("NAMESPACE") else None
        prefix, separator = personal[0] if personal else ("", "/")
        self._client.create_folder(folder := prefix + name.removeprefix(prefix).replace("/", separator or "/"))
        self._client.subscribe_folder(folder)  # some programs show no other
        del self._folders
        return folder

    def named(self, wanted: str) -> list[str]:
        """By the whole name, else by the usual name of its role, else by the last part of its name."""
        wanted = wanted.lower()
        return (
            [folder.name for folder in self._folders if wanted in (folder.name.lower(), folder.path)]
            or [self.special(role) for role, others in _ROLES.items() if wanted in others and self.special(role)]
            or [folder.name for folder in self._folders if folder.leaf == wanted]
        )

    def _folders_for(self, wanted: str) -> list[str]:
        names = [folder.name for folder in self._folders]
        wanted = wanted.lower()
        if wanted in ("", "all", "anywhere"):
            aside = [folder for role in ("junk", "trash", "drafts") if (folder := self.special(role))]
            everything = self.special("all")
            usual = [everything] if everything else [name for name in names if name not in aside]
            return usual + (aside if wanted == "anywhere" else [])
        if found := self.named(wanted):
            return found
        raise SidekickError(f"There is no folder “{wanted}”. The folders are: {', '.join(names)}.")

    def _folders_near(self, listed: Listed) -> list[str]:
        """Where the rest of its thread may be, likeliest first."""
        return list(filter(None, dict.fromkeys([listed.folder, self.special("sent"), *self._folders_for("")])))

    def _open(self, folder: str, readonly: bool = True) -> None:
        if folder != self._open_folder or not readonly:
            validity = self._client.select_folder(folder, readonly)[b"UIDVALIDITY"]
            # A server may renumber a folder. An old id then finds nothing, rather than another message.
            self._open_folder, self._folder_tag = folder, _digest(folder, 3) + _digest(f"{folder}{validity}", 4)

    def _find(self, folder: str, keys: Keys) -> list[int]:
        """A charset is named only where it is needed, since Yahoo refuses any search that names one."""
        self._open(folder)
        is_ascii = _is_ascii(keys)
        for charset in (None,) if is_ascii else ("UTF-8", None):
            try:
                uids = sorted(self._client.search(["UNDELETED", *keys], charset))
            except IMAPClientAbortError:
                raise
            except IMAPClientError as error:
                said = server_words(str(error).partition("\n")[0])
                continue
            self.may_miss_words |= not (is_ascii or charset)
            return uids
        raise SearchRefused(f"The mail server refused this search ({said}). Try fewer terms, in plain letters.")

    def _find_any(self, folder: str, clues: list[Keys]) -> list[int]:
        """Some servers refuse to search one header, as Yahoo does References. That costs only its own clues."""
        kinds: dict[str, list[Keys]] = {}
        for clue in clues:
            kinds.setdefault(f"{clue[:-1]} {_is_ascii(clue)}", []).append(clue)
        usable = {kind: its for kind, its in kinds.items() if kind not in self._refused}
        with suppress(SearchRefused):
            return self._find(folder, any_of([clue for its in usable.values() for clue in its])) if usable else []
        uids: set[int] = set()
        for kind, its in usable.items():
            try:
                uids.update(self._find(folder, any_of(its)))
            except SearchRefused:
                self._refused.add(kind)
        return sorted(uids)

    def _matches(self, folder: str, keys: Keys) -> list[int]:
        """iCloud may find no attachment by its header, so then the headers that decide it are read here."""
        if "Content-Type" not in keys or self._find(folder, HAS_ATTACHMENT):
            return self._find(folder, keys)
        if_so, if_not = (set(self._find(folder, assuming_attachment(keys, has_one))) for has_one in (True, False))
        undecided, attached = sorted(if_so ^ if_not), set[int]()
        for start in range(0, len(undecided), _BATCH):
            fetched = self._client.fetch(undecided[start : start + _BATCH], ["BODY.PEEK[HEADER.FIELDS (CONTENT-TYPE)]"])
            attached |= {uid for uid, data in fetched.items() if b"multipart/mixed" in _body(data).lower()}
        return sorted(if_so & attached | if_not - attached)

    def _newest(self, folder: str, keys: Keys, count: int) -> tuple[list[Listed], int]:
        """At least the newest `count` matches, and the number of all. Not by SORT, which iCloud offers but ignores.

        Numbers follow arrival in the folder, which is usually the order of the dates or, after an import, its reverse.
        """
        rest = self._matches(folder, keys)
        found, total, size = list[Listed](), len(rest), count
        while rest:
            found += self._list(sorted({*rest[:size], *rest[-2 * size :]}))
            rest, size = rest[size : -2 * size], 2 * size
            if rest and len(found) >= count:
                floor = sorted(listed.date for listed in found)[-count] - timedelta(days=1)
                rest = sorted(set(rest).intersection(self._find(folder, ["SENTSINCE", floor.date()])))
        return found, total

    def _list(self, uids: list[int]) -> list[Listed]:
        found = []
        for start in range(0, len(uids), _BATCH):
            fetched = self._client.fetch(
                uids[start : start + _BATCH], [_HEADERS, "FLAGS", "INTERNALDATE", "RFC822.SIZE"]
            )
            for uid, data in fetched.items():
                if b"INTERNALDATE" not in data or b"\\Deleted" in data[b"FLAGS"]:
                    continue  # news of another, or one on its way out
                headers = reading.parse(_body(data))
                date = reading.sent_at(headers) or data[b"INTERNALDATE"]
                id, unread = f"{uid}-{self._folder_tag}", b"\\Seen" not in data[b"FLAGS"]
                size, flagged = data[b"RFC822.SIZE"], b"\\Flagged" in data[b"FLAGS"]
                found.append(Listed(id, self._open_folder, uid, headers, date, size, unread, flagged))
        return found


def _is_ascii(keys: Keys) -> bool:
    return all(key.isascii() for key in keys if isinstance(key, bytes))


def _body(data: dict[bytes, bytes]) -> bytes:
    """Servers differ in how they repeat the name of the section that was asked for."""
    return next((value for key, value in data.items() if key.startswith(b"BODY[") and value), b"")


def _clues(seed: Listed, thread: list[Listed]) -> list[Keys]:
    subjects = dict.fromkeys(reading.topic(listed.headers) for listed in thread)
    ids = dict.fromkeys([*thread[0].ancestors[:1], thread[0].message_id, seed.message_id, thread[-1].message_id])
    clues: list[Keys] = [["SUBJECT", text_key(subject[:200])] for subject in list(subjects)[:10] if subject]
    return clues + [
        ["HEADER", name, text_key(id)] for id in ids for name in ("Message-ID", "References", "In-Reply-To")
    ]


def _linked(seed: Listed, candidates: list[Listed]) -> list[Listed]:
    mentions: dict[str, list[Listed]] = {}
    for listed in candidates:
        for id in (listed.message_id, *listed.ancestors):
            mentions.setdefault(id, []).append(listed)
    thread, waiting = {}, [seed]
    while waiting:
        listed = waiting.pop()
        if listed.id not in thread:
            thread[listed.id] = listed
            waiting += [other for id in (listed.message_id, *listed.ancestors) for other in mentions.pop(id, ())]
    return sorted(thread.values(), key=lambda listed: (listed.date, len(listed.ancestors), listed.uid))


def check_mail(settings: Settings) -> str:
    """Sign in to both servers and search the inbox, sending nothing."""
    account = Account.of(settings)
    with open_mailbox(account) as mailbox:
        _, count = mailbox.search(Query("INBOX"), 0, 1)
        mailbox.search(Query.parse("in:inbox subject:sidekick"), 0, 1)
    with account.smtp():
        return f"Signed in to read and send. Your inbox holds {count:,} {'message' if count == 1 else 'messages'}."
