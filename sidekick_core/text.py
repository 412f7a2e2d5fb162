"""The one place where bytes become text, and the one way to shorten it."""

import re
from collections.abc import Sequence

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# Rare code pages are left out, since a few accents would be taken for one of them.
_USUAL = [*(f"cp{page}" for page in (1252, 1250, 1251, *range(1253, 1258), 850, 866, 874)), "mac_roman", "koi8-r"]
EAST_ASIAN = ["cp932", "cp949", "euc-jp", "gb18030", "big5"]
_OWN_LABEL = re.compile(rb"(?i)<(?:meta|\?xml)[^<>]*(?:charset|encoding)")  # it may name any
# A table's figures and a log's colour codes say nothing of its language, and would drown the few letters that do.
_NOISE = re.compile(rb"(?<=[;,|\t\n])[\d.,;:/\r\n-]{3,}|\x1b\[")
# Banks write in capitals, of which chardet's models know little. After a high byte, one may be half of a character.
_CAPITALS = re.compile(rb"(?<![\x80-\xff])[A-Z]{2,}")
_HEAD_START = {"Windows-1252": 0.006, "Windows-1250": 0.004}  # the commonest code pages win a close call
# What an email address is made of. Scripts from U+2E80 on have no spaces, and may be cut anywhere.
_WORD = re.compile(r"(?:[^\W\u2e80-\U0010ffff]|[.@+%'-]){0,320}")
_NUMBER = re.compile(r"[\d .-]{0,30}")


def encodings_of(data: bytes, declared: str | None = None, among: Sequence[str] = (*_USUAL, *EAST_ASIAN)) -> list[str]:
    """The likeliest first, and none for bytes that are not text. `declared` is a charset from a header."""
    import chardet
    from chardet.registry import REGISTRY, lookup_encoding

    # Senders name an old standard and write in its superset, or in Unicode.
    named = (label := lookup_encoding(declared or "")) and (REGISTRY[label].superset or label)
    usual = [*_UNICODE, "iso2022_jp_ext", *([named] if named else among)]
    letters = _NOISE.sub(b" ", data)
    guesses = chardet.detect_all(
        letters if data.isascii() else _CAPITALS.sub(lambda word: word[0].lower(), letters),
        include_encodings=usual if named or not _OWN_LABEL.search(data[:4096]) else None,
        ignore_threshold=True,
        no_match_encoding=named or among[0],
        prefer_superset=True,
        max_bytes=len(data) or 1,
    )
    guesses.sort(key=lambda guess: -guess["confidence"] - _HEAD_START.get(guess["encoding"] or "", 0))
    return [guess["encoding"] for guess in guesses if guess["encoding"]]


def decode(data: bytes, encoding: str | None = None, declared: str | None = None) -> str:
    """`encoding` is obeyed, while `declared` may be wrong, unknown or missing."""
    chosen = encoding or next(iter(encodings_of(data, declared)), "utf-8")
    return data.decode(chosen, errors="replace").removeprefix("\ufeff")


def well_formed(text: str) -> str:
    """Half a surrogate pair, as broken pages and pastes hold, could be neither stored nor sent."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def shorten(text: str, most: int, *, keep_end: int = 0, gap: str = "…") -> str:
    """At most `most` characters, with `gap` for what is left out. Up to `keep_end` of them come from the text's end.

    No cut falls inside an email address or a number, since what remained of it would escape masking.
    """
    if len(text) <= most:
        return text
    room = max(0, most - len(gap))
    keep_end = min(keep_end, room)
    end = _start_of(text[-keep_end - 320 :][::-1], keep_end)[::-1]
    return _start_of(text, room - keep_end).rstrip() + gap + end.lstrip()


def _start_of(text: str, length: int) -> str:
    """The first `length` characters, less a word or a number that goes on after them."""
    before, after = _around(_WORD, text, length)
    if before and after and (len(before) < length or "@" in before + after):  # one long word is cut, not dropped
        length -= len(before)
    before, after = _around(_NUMBER, text, length)
    if before.strip(" .-") and after.strip(" .-"):
        length -= len(before)
    return text[:length]


def _around(run: re.Pattern[str], text: str, place: int) -> list[str]:
    """The run of characters that ends at `place`, reversed, and the one that starts there."""
    sides = text[max(0, place - 320) : place][::-1], text[place : place + 320]
    return [found[0] if (found := run.match(side)) else "" for side in sides]
