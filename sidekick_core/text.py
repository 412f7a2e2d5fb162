"""The one place where bytes become text."""

from collections.abc import Sequence

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def encoding_of(data: bytes, among: Sequence[str] | None = None, declared: str | None = None) -> str | None:
    """None for bytes that are not text. `declared` is a charset from a header; a meta tag is read from the bytes."""
    import chardet
    from chardet.registry import REGISTRY, lookup_encoding

    # Senders name an old standard and write in its superset, or in Unicode.
    named = (label := lookup_encoding(declared or "")) and (REGISTRY[label].superset or label)
    among = [*UNICODE, "iso2022_jp_ext", named] if named else among
    return chardet.detect(
        data,
        include_encodings=among,
        no_match_encoding=named or "cp1252",
        prefer_superset=True,
        max_bytes=len(data) or 1,
    )["encoding"]


def decode(
    data: bytes, encoding: str | None = None, among: Sequence[str] | None = None, declared: str | None = None
) -> str:
    """`encoding` is obeyed, while `declared` may be wrong, unknown or missing."""
    encoding = encoding or encoding_of(data, among, declared) or "utf-8"
    return data.decode(encoding, errors="replace").removeprefix("\ufeff")


def well_formed(text: str) -> str:
    """Half a surrogate pair, as broken pages and pastes hold, could be neither stored nor sent."""
    return text if text.isascii() else text.encode(errors="replace").decode()
