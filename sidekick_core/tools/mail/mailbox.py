"""Finding and fetching messages over one IMAP connection. Folders are opened read-only, so nothing gets marked."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from email.message import EmailMessage
from functools import cached_property

from imapclient import IMAPClient

from sidekick_core.errors import SidekickError
from sidekick_core.tools.mail import reading
from sidekick_core.tools.mail.account import Account
from sidekick_core.tools.mail.query import Keys, Query, any_of, text_key

MAX_MESSAGE_BYTES = 60_000_000
_HEADERS = "BODY.PEEK[HEADER.FIELDS (DATE FROM TO CC BCC REPLY-TO SUBJECT MESSAGE-ID IN-REPLY-TO REFERENCES)]"
_BATCH = 500
_THREAD_CANDIDATES = 1000  # in each folder
_THREAD_ROUNDS = 4
# What each special folder is called on servers that do not flag it.
_ROLES = {
    "all": (),
    "sent": ("sent", "sent messages", "sent items", "sent mail"),
    "drafts": ("drafts",),
    "junk": ("junk", "spam", "junk e-mail", "bulk mail"),
    "trash": ("trash", "bin", "deleted messages", "deleted items"),
    "archive": ("archive",),
}


def _digest(text: str, length: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


@dataclass(frozen=True)
class Folder:
    name: str
    leaf: str
    flags: frozenset[str]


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
            if uids := self._find(folder, ["HEADER", "Message-ID", text_key(listed.ancestors[-1])]):
                return next(iter(self._list(uids[-1:])), None)
        return None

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
                uids = self._find(folder, any_of(clues))[-_THREAD_CANDIDATES:]
                for listed in self._list([uid for uid in uids if uid not in known]):
                    candidates.setdefault(listed.message_id, listed)
            thread = _linked(seed, list(candidates.values()))
        return thread

    def has_written_to(self, address: str) -> bool:
        if not (sent := self._special("sent")):
            return False
        uids = self._find(sent, any_of([[field, text_key(address)] for field in ("TO", "CC", "BCC")]))
        # The server matches any part of a header, so "ann@" also finds "joann@".
        return any(
            address.lower() in map(str.lower, reading.addresses(listed.headers, "To", "Cc", "Bcc"))
            for listed in self._list(uids[-50:])
        )

    def add_draft(self, raw: bytes) -> str:
        folder = self._special_or_new("drafts")
        self._client.append(folder, raw, ["\\Draft", "\\Seen"])
        return folder

    def file_as_sent(self, raw: bytes, message_id: str) -> None:
        folder = self._special_or_new("sent")
        if not self._find(folder, ["HEADER", "Message-ID", text_key(message_id)]):
            self._client.append(folder, raw, ["\\Seen"])

    @cached_property
    def _folders(self) -> list[Folder]:
        folders = [
            Folder(
                name,
                (name.rpartition(separator.decode())[2] if separator else name).lower(),
                frozenset(flag.decode().lstrip("\\").lower() for flag in flags),
            )
            for flags, separator, name in self._client.list_folders()
        ]
        return [folder for folder in folders if not folder.flags & {"noselect", "nonexistent"}]

    def _special(self, role: str) -> str:
        flagged = [folder.name for folder in self._folders if role in folder.flags]
        named = sorted((folder.name for folder in self._folders if folder.leaf in _ROLES[role]), key=len)
        return next(iter(flagged + named), "")

    def _special_or_new(self, role: str) -> str:
        if not (folder := self._special(role)):
            personal = self._client.namespace().personal if self._client.has_capability("NAMESPACE") else None
            folder = (personal[0][0] if personal else "") + role.title()
            self._client.create_folder(folder)
        return folder

    def _folders_for(self, wanted: str) -> list[str]:
        names = [folder.name for folder in self._folders]
        wanted = wanted.lower()
        if wanted in ("", "all", "anywhere"):
            aside = [folder for role in ("junk", "trash", "drafts") if (folder := self._special(role))]
            everything = self._special("all")
            usual = [everything] if everything else [name for name in names if name not in aside]
            return usual + (aside if wanted == "anywhere" else [])
        for found in (
            [name for name in names if name.lower() == wanted],
            [self._special(role) for role, others in _ROLES.items() if wanted in others and self._special(role)],
            [folder.name for folder in self._folders if folder.leaf == wanted],
        ):
            if found:
                return found
        raise SidekickError(f"There is no folder “{wanted}”. The folders are: {', '.join(names)}.")

    def _folders_near(self, listed: Listed) -> list[str]:
        """Where the rest of its thread may be, likeliest first."""
        return list(filter(None, dict.fromkeys([listed.folder, self._special("sent"), *self._folders_for("")])))

    def _open(self, folder: str) -> None:
        if folder != self._open_folder:
            validity = self._client.select_folder(folder, readonly=True)[b"UIDVALIDITY"]
            # A server may renumber a folder. An old id then finds nothing, rather than another message.
            self._open_folder, self._folder_tag = folder, _digest(folder, 3) + _digest(f"{folder}{validity}", 4)

    def _find(self, folder: str, keys: Keys) -> list[int]:
        self._open(folder)
        return sorted(self._client.search(["UNDELETED", *keys], "UTF-8"))

    def _newest(self, folder: str, keys: Keys, count: int) -> tuple[list[Listed], int]:
        """At least the newest `count` matches, and the number of all."""
        if self._client.has_capability("SORT"):
            self._open(folder)
            uids = self._client.sort(["REVERSE DATE"], ["UNDELETED", *keys])
            return self._list(uids[:count]), len(uids)
        # Messages are numbered as they enter the folder, so an earlier number may still have a later date.
        uids = self._find(folder, keys)
        last, rest = self._list(uids[-3 * count :]), uids[: -3 * count]
        if rest and last:
            floor = sorted(listed.date for listed in last)[-count:][0] - timedelta(days=1)
            last += self._list(sorted(set(rest).intersection(self._find(folder, ["SENTSINCE", floor.date()]))))
        return last, len(uids)

    def _list(self, uids: list[int]) -> list[Listed]:
        found = []
        for start in range(0, len(uids), _BATCH):
            fetched = self._client.fetch(
                uids[start : start + _BATCH], [_HEADERS, "FLAGS", "INTERNALDATE", "RFC822.SIZE"]
            )
            for uid, data in fetched.items():
                headers = reading.parse(_body(data))
                date = reading.sent_at(headers) or data[b"INTERNALDATE"]
                id, unread = f"{uid}-{self._folder_tag}", b"\\Seen" not in data[b"FLAGS"]
                found.append(Listed(id, self._open_folder, uid, headers, date, data[b"RFC822.SIZE"], unread))
        return found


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
