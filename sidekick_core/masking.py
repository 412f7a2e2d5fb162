"""Email addresses and card numbers become stable placeholders, such as [email_1], and keys disappear."""

import re
from collections.abc import Callable, Container
from typing import Any, TypeVar
from urllib.parse import unquote

from pydantic import BaseModel

from sidekick_core.database import Database
from sidekick_core.settings import Settings

T = TypeVar("T")

# Markdown writers escape the brackets and the underscore, and models change the case.
PLACEHOLDER = re.compile(r"\\?\[((?:email|card))\\?_(\d+)\\?\]", re.IGNORECASE)

# Scripts written without spaces are left out, or an address would swallow the sentence around it.
_LETTER = r"A-Za-z0-9\u00c0-\u024f\u0370-\u052f"
_EMAIL = re.compile(
    rf"(?<![{_LETTER}])[{_LETTER}](?:[{_LETTER}_.+'-]|\\_|%2[Bb]){{0,63}}(?:@|%40)"
    rf"(?:[{_LETTER}][{_LETTER}-]{{0,62}}\.){{1,8}}(?P<ending>xn--[a-z0-9]+|[A-Za-z\u0430-\u044f]{{2,24}})"
)
_FILE_ENDINGS = {"png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "ico", "css", "js", "mjs", "json", "pdf", "mp4"}

_GAP = r"(?:[ .\u00a0\u202f\u2009\u2010-\u2013-]| [-\u2013] |  |%20|\+)"
# A lookahead, so that a candidate that fails, such as one starting at a year, does not hide the card after it.
_CARD_START = re.compile(rf"(?<![0-9A-Za-z])(?=([0-9]{{13,19}}|[0-9]{{4}}(?:{_GAP}[0-9]{{1,12}}){{1,4}})(?![0-9]))")
_ISSUERS = re.compile(
    r"""4(\d{12}|\d{15}|\d{18})                                        # Visa
    | (5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}   # Mastercard
    | 3[47]\d{13}                                                      # American Express
    | (30[0-5]|3[689]\d)(\d{11}|\d{13})                                # Diners Club
    | (6011|64[4-9]\d|65\d\d|62\d\d|352[89]|35[3-8]\d|220[0-4])\d{12,15}  # Discover, UnionPay, JCB, Mir
    | (5018|5020|5038|5893|6304|6759|676[1-3])\d{9,15}                 # Maestro
    """,
    re.VERBOSE,
)
_REFERENCE_LABEL = re.compile(
    r"\b(?:(?:order|invoice|tracking|booking|confirmation|ticket|transaction|parcel)[ _-]?(?:number|no\.?|id|ref\w*|#)"
    r"|order\s*:|reference|ref\.|imei|ean|isbn)[\s:#=*\"]*$",
    re.IGNORECASE,
)


def _passes_luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(digits[::-1])) % 10 == 0


def _digits(written: str) -> str:
    return re.sub(r"%20|\D", "", written)


def _identity(value: str) -> str:
    """The same for every way of writing one address or card."""
    return value.lower() if "@" in value else _digits(value)


def card_spans(text: str) -> list[tuple[int, int]]:
    """Where card numbers stand, told from other long numbers by issuer prefix, length and check digit."""
    spans: list[tuple[int, int]] = []
    for match in _CARD_START.finditer(text):
        start = match.start()
        if spans and start < spans[-1][1]:
            continue
        if re.search(r"(?<!\d)\d{1,3}\.$", text[max(0, start - 5) : start]):
            continue  # the decimals of a computed number
        # An expiry date or a security code may follow in the same run of groups, so each group's end is tried.
        ends = [start + group.end() for group in re.finditer(r"(?<!%)(?<!%2)\d+", match[1])]
        for end in sorted(ends, key=lambda end: len(_digits(text[start:end])) != 16):
            if _ISSUERS.fullmatch(digits := _digits(text[start:end])) and _passes_luhn(digits):
                spans.append((start, end))
                break
    return spans


def replace_private(text: str, replacement: Callable[[str, str], str], known_cards: Container[str] = ()) -> str:
    """Put `replacement(kind, value)` in the place of each address and card number."""

    def address(match: re.Match[str]) -> str:
        if match["ending"].lower() in _FILE_ENDINGS:
            return match[0]
        return replacement("email", unquote(match[0]).replace("\\_", "_"))

    if "@" in text or "%40" in text:
        text = _EMAIL.sub(address, text)
    pieces, position = [], 0
    for start, end in card_spans(text):
        digits = _digits(text[start:end])
        is_reference = text[start:end] == digits and _REFERENCE_LABEL.search(text[max(0, start - 40) : start])
        if digits in known_cards or not is_reference:
            pieces += [text[position:start], replacement("card", text[start:end].replace("%20", " "))]
            position = end
    return "".join([*pieces, text[position:]])


def hide_keys(text: str, secrets: list[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, "[secret]")
    return text


def redact(value: T) -> T:
    """Masking with no way back, for logs and traces."""
    secrets = Settings.load().secrets
    return map_text(value, lambda text: replace_private(hide_keys(text, secrets), lambda kind, _: f"[{kind}]"))


def map_text(value: T, change: Callable[[str], str]) -> T:
    """Change every string inside lists, dicts and pydantic models. Encoded pictures are left alone."""
    if isinstance(value, str):
        return value if re.fullmatch(r"data:image/\w+;base64,[\w+/=]*", value) else change(value)  # type: ignore[return-value]
    if isinstance(value, list | tuple):
        return type(value)(map_text(item, change) for item in value)
    if isinstance(value, dict):
        return {
            key: item if key in ("base64", "encrypted_content") else map_text(item, change)
            for key, item in value.items()
        }  # type: ignore[return-value]
    if isinstance(value, BaseModel):
        return value.model_copy(update=map_text(dict(value), change))
    return value


class UnknownPlaceholder(LookupError):
    """It was made up, or stands for a card number that was given before a restart."""


class Vault:
    """One conversation's placeholders. Addresses are stored; card numbers live in this process only."""

    def __init__(self, database: Database, conversation: str) -> None:
        self._database, self._conversation = database, conversation
        self._values: dict[str, str | None] = {}
        self._placeholders: dict[str, str] = {}
        self._read_stored()

    def mask(self, value: T) -> T:
        secrets = Settings.load().secrets

        def mask_text(text: str) -> str:
            # Half a surrogate pair, as broken pages and pastes hold, could be neither stored nor sent.
            text = hide_keys(text.encode(errors="replace").decode(), secrets)
            return replace_private(text, self._placeholder, self._placeholders)

        return map_text(value, mask_text)

    def reveal(self, value: T) -> T:
        """For the user's eyes. A forgotten card stays a placeholder."""
        return map_text(value, lambda text: PLACEHOLDER.sub(lambda match: self._value(match) or match[0], text))

    def reveal_for_use(self, value: T, *, bare_cards: bool = False) -> T:
        """For a tool, which is never handed a placeholder. A form takes a card as bare digits."""

        def real(match: re.Match[str]) -> str:
            if (known := self._value(match)) is None:
                raise UnknownPlaceholder(match[0])
            return _digits(known) if bare_cards and "@" not in known else known

        return map_text(value, lambda text: PLACEHOLDER.sub(real, text))

    def searchable(self, text: str) -> str:
        """With addresses but without cards, for the index of conversations."""
        return PLACEHOLDER.sub(lambda match: (match[1] == "email" and self._value(match)) or match[0], text)

    def forget(self) -> None:
        self._values.clear()
        self._placeholders.clear()

    def _value(self, match: re.Match[str]) -> str | None:
        placeholder = f"[{match[1].lower()}_{match[2]}]"
        if placeholder not in self._values:
            self._read_stored()
        return self._values.get(placeholder)

    def _placeholder(self, kind: str, value: str) -> str:
        if known := self._placeholders.get(_identity(value)):
            return known
        with self._database.transaction():
            self._read_stored()
            if _identity(value) not in self._placeholders:
                # Addresses and cards share one count, so a number is never given out twice.
                number = len(self._values) + 1
                placeholder = f"[{kind}_{number}]"
                stored = value if kind == "email" else None
                self._database.query(
                    "INSERT INTO placeholders VALUES (?, ?, ?, ?)", (self._conversation, number, placeholder, stored)
                )
                self._remember(placeholder, value)
        return self._placeholders[_identity(value)]

    def _read_stored(self) -> None:
        """Catch up with what another process added."""
        rows = self._database.query(
            "SELECT placeholder, value FROM placeholders WHERE conversation = ? AND number > ? ORDER BY number",
            (self._conversation, len(self._values)),
        )
        for placeholder, value in rows:
            if placeholder not in self._values:
                self._remember(placeholder, value)

    def _remember(self, placeholder: str, value: str | None) -> None:
        self._values[placeholder] = value
        if value:
            self._placeholders[_identity(value)] = placeholder


def mentions_card(value: Any) -> bool:
    return any(match[1].lower() == "card" for match in PLACEHOLDER.finditer(repr(value).replace("\\\\", "\\")))
