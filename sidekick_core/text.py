"""The one place where bytes become text, and the one way to shorten it."""

import re

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# Plain ASCII can pass for the first two, and a lone £ or € for a letter in the others.
_TOO_RARE = ["utf-7", "hz", "cp737", "cp856", "cp862", "koi8-t"]
_HEAD_START = {"Windows-1252": 0.02}  # the commonest code page wins a close call
# A table's figures and a log's colour codes say nothing of its language, and would drown the few letters that do.
_NOISE = re.compile(rb"(?<=[;,|\t\n])[\d.,;:/\r\n-]{3,}|\x1b\[")
# What an email address is made of. Scripts from U+2E80 on have no spaces, and may be cut anywhere.
_WORD = re.compile(r"(?:[^\W\u2e80-\U0010ffff]|[.@+%'-]){0,320}")
_NUMBER = re.compile(r"[\d .-]{0,30}")


def encoding_of(data: bytes, declared: str | None = None) -> str | None:
    """None for bytes that are not text. `declared` is a charset from a header; a meta tag is read from the bytes."""
    import chardet
    from chardet.registry import REGISTRY, lookup_encoding

    # Senders name an old standard and write in its superset, or in Unicode.
    named = (label := lookup_encoding(declared or "")) and (REGISTRY[label].superset or label)
    guesses = chardet.detect_all(
        _NOISE.sub(b" ", data),
        encoding_era=chardet.EncodingEra.ALL & ~chardet.EncodingEra.MAINFRAME,
        include_encodings=[*_UNICODE, "iso2022_jp_ext", named] if named else None,
        exclude_encodings=None if named else _TOO_RARE,
        ignore_threshold=True,
        no_match_encoding=named or "cp1252",
        prefer_superset=True,
        max_bytes=len(data) or 1,
    )
    return max(guesses, key=lambda guess: guess["confidence"] + _HEAD_START.get(guess["encoding"] or "", 0))["encoding"]


def decode(data: bytes, encoding: str | None = None, declared: str | None = None) -> str:
    """`encoding` is obeyed, while `declared` may be wrong, unknown or missing."""
    return data.decode(encoding or encoding_of(data, declared) or "utf-8", errors="replace").removeprefix("\ufeff")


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
