"""A search as people type it into a mail program, turned into IMAP's search keys."""

import re
from dataclasses import dataclass, field
from datetime import date, datetime

from imapclient.imapclient import _literal

from sidekick_core.errors import SidekickError

Keys = list[str | bytes | date]

SYNTAX = 'words, "a phrase", OR, -word, from: to: subject: after:2026-01-31 before: is:unread in:FOLDER'
_TERM = re.compile(r'(?P<minus>-(?=\S))?(?:(?P<operator>[A-Za-z_]+):\s?)?(?P<value>"[^"]*"?|\([^)]*\)|\S+)')
_FIELDS = {"from": "FROM", "to": "TO", "cc": "CC", "subject": "SUBJECT"}
_DATES = {"after": "SENTSINCE", "since": "SENTSINCE", "before": "SENTBEFORE", "on": "SENTON"}
HAS_ATTACHMENT: Keys = ["HEADER", "Content-Type", "multipart/mixed"]
_STATES: dict[str, Keys] = {
    "is:unread": ["UNSEEN"],
    "is:read": ["SEEN"],
    "is:starred": ["FLAGGED"],
    "is:flagged": ["FLAGGED"],
    "has:attachment": HAS_ATTACHMENT,
}
_UNSUPPORTED = ("is", "has", "newer_than", "older_than", "filename", "category", "larger", "smaller")


def text_key(text: str) -> bytes:
    """IMAPClient quotes spaces but would pass brackets and wildcards to the server as syntax."""
    data = " ".join(text.replace("\0", " ").split()).encode()
    return _literal(data) if re.search(rb"[(){%*]", data) else data


def assuming_attachment(keys: Keys, has_one: bool) -> Keys:
    """The same search, for a message that is known to have an attachment, or to have none."""
    keys = list(keys)
    while "Content-Type" in keys:  # what a user typed is bytes
        at = keys.index("Content-Type")
        keys[at - 1 : at + 2] = ["ALL"] if has_one else ["DELETED"]  # every search leaves the deleted out
    return keys


def any_of(choices: list[Keys]) -> Keys:
    return [*["OR"] * (len(choices) - 1), *(key for keys in choices for key in keys)]


@dataclass
class Query:
    folder: str = ""
    _clauses: list[list[Keys]] = field(default_factory=list)  # all must hold, each by any one of its choices

    @classmethod
    def parse(cls, text: str) -> "Query":
        query = cls()
        query._add(re.sub("[“”„]", '"', text))
        return query

    @property
    def keys(self) -> Keys:
        return [key for choices in self._clauses for key in any_of(choices)] or ["ALL"]

    def _add(self, text: str, group_operator: str = "") -> None:
        joins_last = False
        for term in _TERM.finditer(text):
            operator, value = (term["operator"] or group_operator).lower(), term["value"]
            if term[0] in ("OR", "AND", "*"):
                joins_last = term[0] == "OR" and bool(self._clauses)
            elif value.startswith("(") and value.endswith(")"):
                if joins_last or term["minus"]:
                    raise SidekickError("Brackets cannot follow OR or a minus. Search for each part by itself.")
                self._add(value[1:-1], operator)
            elif operator in ("in", "folder", "label") and not term["minus"]:
                if self.folder not in ("", folder := value.strip('"')):
                    raise SidekickError("A search covers one folder. Search each by itself, or use in:anywhere.")
                self.folder = folder
            elif keys := _keys(operator, value.strip('"'), term[0]):
                if not joins_last:
                    self._clauses.append([])
                self._clauses[-1].append(["NOT", *keys] if term["minus"] else keys)
                joins_last = False


def _keys(operator: str, value: str, written: str) -> Keys:
    if operator in _FIELDS:
        return [_FIELDS[operator], text_key(value)]
    if operator in _DATES:
        try:
            return [_DATES[operator], datetime.strptime(value.replace("/", "-"), "%Y-%m-%d").date()]
        except ValueError:
            raise SidekickError(f"Write the date in “{written}” as year-month-day, such as 2026-01-31.") from None
    if state := _STATES.get(f"{operator}:{value.lower()}"):
        return state
    if operator in (*_UNSUPPORTED, "in"):
        raise SidekickError(f"“{written}” is not supported. Use {SYNTAX}.")
    if operator and value != written:  # an ordinary colon, as in "Re: rent" or a link
        value = written.lstrip("-").replace('"', "")
    return ["TEXT", text_key(value)] if value.strip() else []
