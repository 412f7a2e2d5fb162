"""Email addresses and card details become stable placeholders, such as [email_1], and keys disappear."""

import re
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar, cast
from urllib.parse import unquote
from weakref import WeakValueDictionary

from pydantic import BaseModel

from sidekick_core.privacy.detection import digits_of, hide_keys, replace_private
from sidekick_core.privacy.words import words_in
from sidekick_core.settings import Settings
from sidekick_core.storage.database import Database
from sidekick_core.text import well_formed

T = TypeVar("T")

# Markdown writers escape the brackets and the underscore, and models change the case.
PLACEHOLDER = re.compile(
    r"(\\)?\[(?P<kind>email|card)(?:\\?_(?P<part>code|mm|yy))?\\?_(?P<number>\d+)(?(1)\\)\]", re.IGNORECASE
)

MAX_WITH_CARDS = 200  # closed conversations whose card numbers a process remembers

_ENCODED = ("base64", "encrypted_content")
_IN_A_URL = re.compile(r"https?://[^\s,;\"'<>|)]*[=/?#]$")
_cards_seen: set[str] = set()  # in any conversation, so that a trace hides one whatever label stands before it


def map_text(value: T, change: Callable[[str], str]) -> T:
    """Change every string inside lists, dicts and pydantic models. Encoded pictures and reasoning are left alone."""
    changed: Any = value
    if isinstance(value, str) and not re.fullmatch(r"data:image/\w+;base64,[\w+/=]*", value):
        changed = change(value)
    elif isinstance(value, list | tuple):
        changed = type(value)(map_text(item, change) for item in value)
    elif isinstance(value, dict):
        changed = {
            (well_formed(k) if isinstance(k, str) else k): item if k in _ENCODED else map_text(item, change)
            for k, item in value.items()
        }
    elif isinstance(value, BaseModel):
        changed = value.model_copy(update=map_text(dict(value), change))
    return cast(T, changed)


def cards_seen() -> frozenset[str]:
    return frozenset(_cards_seen)


def redact(value: T) -> T:
    """Masking with no way back, for logs and traces."""
    secrets = Settings.current().secrets
    return map_text(
        value, lambda text: replace_private(hide_keys(text, secrets), lambda kind, _: f"[{kind}]", _cards_seen)
    )


def mentions_card(value: Any) -> bool:
    return any(match["kind"].lower() == "card" for match in PLACEHOLDER.finditer(repr(value).replace("\\\\", "\\")))


def _plain(written: str) -> str:
    return unquote(written).replace("\\_", "_")


def _identity(written: str) -> str:
    """The same for every way of writing one address or card."""
    return _plain(written).lower() if "@" in _plain(written) else digits_of(written)


def _name(match: re.Match[str]) -> str:
    return match[0].replace("\\", "").lower()


def _key(kind: str, value: str) -> str:
    """A month and a year may have the same digits."""
    return value if kind in ("email", "card") else f"{kind} {value}"


def _is_in_name(word: str, name: str) -> bool:
    parts = re.findall(r"[^\W\d_]+", name)
    return any(len(word) > 2 if part == word else len(word) > 4 and word in part for part in parts)


def _in_ascii(domain: str) -> str:
    """So that a look-alike in another alphabet does not look alike."""
    labels = domain.split(".")
    return ".".join(label if label.isascii() else f"xn--{label.encode('punycode').decode()}" for label in labels)


def _is_in_a_url(match: re.Match[str]) -> bool:
    return bool(_IN_A_URL.search(match.string, max(0, match.start() - 2000), match.start()))


class UnknownPlaceholder(LookupError):
    """It was made up, or stands for a card number that was given before a restart."""


class Vault:
    """One conversation's placeholders. Addresses are stored; card details live in this process only."""

    def __init__(self, database: Database, conversation: str) -> None:
        self._database, self._conversation = database, conversation
        self._values: dict[str, str | None] = {}
        self._by_identity: dict[str, str] = {}
        self._by_spelling: dict[str, str] = {}
        self._cards: set[str] = set()
        self._last_number = 0
        self._read_stored()

    def mask(self, value: T, *, exactly: bool = False) -> T:
        """With `exactly`, another spelling gets another placeholder, so that revealing gives back the same text."""
        secrets = Settings.current().secrets
        known = self._by_spelling if exactly else self._by_identity

        def placeholder(kind: str, written: str) -> str:
            key = _key(kind, written if exactly else _identity(written))
            if key not in known and not self._database.in_transaction:
                writing.enter_context(self._database.transaction())
            if key not in known:
                self._read_stored()
            return known.get(key) or self._issue(kind, written if exactly else _plain(written))

        def mask_text(text: str) -> str:
            return replace_private(hide_keys(well_formed(text), secrets), placeholder, self._cards)

        with ExitStack() as writing:  # one transaction for all that is new, and none if nothing is
            return map_text(value, mask_text)

    def mask_result(self, value: T, args: Any) -> T:
        """`mask` for what came of a call. A bare "123" there is known only as the security code that went into it."""
        parts = {
            real: _name(match)
            for match in PLACEHOLDER.finditer(str(args))
            if match["part"] and (real := self._value(match))
        }
        if not parts:
            return self.mask(value)
        echo = re.compile(rf"(?:(?<![\w.,:])|(?<=\b20))(?:{'|'.join(parts)})(?![\w:]|[.,]\d)")
        return map_text(self.mask(value), lambda text: echo.sub(lambda found: parts[found[0]], text))

    def legend(self, text: str, request: str) -> str:
        """For a model: the domain of each address in a text, and which words of the request its name holds."""
        asked = set(words_in(PLACEHOLDER.sub(" ", request)))
        by_domain: dict[str, dict[str, None]] = {}
        for match in PLACEHOLDER.finditer(text):
            if match["kind"].lower() == "email" and (address := self._value(match)):
                name, _, domain = _identity(address).rpartition("@")
                held = sorted(word for word in asked if _is_in_name(word, name))
                whose = f" (has “{' '.join(held)}” before the @)" if held else ""
                by_domain.setdefault(_in_ascii(domain), {})[_name(match) + whose] = None
        places = [f"at {domain}: {', '.join(names)}" for domain, names in by_domain.items()]
        return f"[Masked addresses {'; '.join(places)}]" if places else ""

    def reveal(self, value: T) -> T:
        """For the user's eyes. A forgotten card stays a placeholder, and so does one inside a link."""

        def real(match: re.Match[str]) -> str:
            return match[0] if _is_in_a_url(match) else self._value(match) or match[0]

        return map_text(value, lambda text: PLACEHOLDER.sub(real, text))

    def reveal_for_use(self, value: T, *, bare_cards: bool = False, in_urls: bool = False) -> T:
        """For a tool. A form takes a card as bare digits. A URL stays masked, unless it is only to be saved."""

        def real(match: re.Match[str]) -> str:
            if not in_urls and _is_in_a_url(match):
                return match[0]
            if known := self._value(match):
                return digits_of(known) if bare_cards and match["kind"].lower() == "card" else known
            if _name(match) not in self._values and match.string[: match.start()][-1:].isalnum():
                return match[0]  # code, such as hand[card_1]
            raise UnknownPlaceholder(match[0])

        return map_text(
            value,
            lambda text: text if not in_urls and re.fullmatch(r"https?://\S+", text) else PLACEHOLDER.sub(real, text),
        )

    def searchable(self, text: str) -> str:
        """With addresses but without cards, for the index of conversations."""
        return PLACEHOLDER.sub(lambda match: (match["kind"] == "email" and self._value(match)) or match[0], text)

    def forget(self) -> None:
        for remembered in (self._values, self._by_identity, self._by_spelling, self._cards):
            remembered.clear()
        self._last_number = 0

    def _value(self, match: re.Match[str]) -> str | None:
        if _name(match) not in self._values:
            self._read_stored()
        return self._values.get(_name(match))

    def _issue(self, kind: str, value: str) -> str:
        number = self._last_number + 1
        placeholder = f"[{kind}_{number}]"
        row = (self._conversation, number, placeholder, value if kind == "email" else None)
        self._database.query("INSERT INTO placeholders VALUES (?, ?, ?, ?)", row)
        self._remember(number, placeholder, value)
        self._database.on_rollback(lambda: self._withdraw(number, placeholder))
        if kind != "email":
            vault_of.keep(self)
        return placeholder

    def _withdraw(self, number: int, placeholder: str) -> None:
        self._last_number = min(self._last_number, number - 1)
        self._values.pop(placeholder, None)
        for known in (self._by_identity, self._by_spelling):
            for key in [key for key, issued in known.items() if issued == placeholder]:
                del known[key]

    def _read_stored(self) -> None:
        """Catch up with what another process added."""
        rows = self._database.query(
            "SELECT number, placeholder, value FROM placeholders WHERE conversation = ? AND number > ? ORDER BY number",
            (self._conversation, self._last_number),
        )
        for number, placeholder, value in rows:
            if placeholder not in self._values:
                self._remember(number, placeholder, value)

    def _remember(self, number: int, placeholder: str, value: str | None) -> None:
        self._values[placeholder], self._last_number = value, max(number, self._last_number)
        if value:
            kind = placeholder[1:].rpartition("_")[0]
            if kind == "card":
                self._cards.add(digits_of(value))
                _cards_seen.add(digits_of(value))
            self._by_spelling[_key(kind, value)] = placeholder
            if value == _plain(value):
                self._by_identity.setdefault(_key(kind, _identity(value)), placeholder)


class _Vaults:
    """One vault for each conversation in use. One with a card number outlives its use, since no file holds that."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._in_use: WeakValueDictionary[tuple[Database, str], Vault] = WeakValueDictionary()
        self._with_cards: list[Vault] = []

    def __call__(self, database: Database, conversation: str) -> Vault:
        with self._lock:
            vault = self._in_use.get((database, conversation)) or Vault(database, conversation)
            return self._in_use.setdefault((database, conversation), vault)

    def keep(self, vault: Vault) -> None:
        with self._lock:
            self._with_cards = [*(other for other in self._with_cards if other is not vault), vault][-MAX_WITH_CARDS:]

    def cache_clear(self) -> None:
        """Forget as a restart would."""
        with self._lock:
            self._in_use.clear()
            self._with_cards.clear()


vault_of = _Vaults()
