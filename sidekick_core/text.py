"""The one place where bytes become text."""

from collections.abc import Sequence

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def encoding_of(data: bytes, among: Sequence[str] | None = None) -> str | None:
    """None for bytes that are not text."""
    import chardet

    return chardet.detect(data, include_encodings=among, prefer_superset=True, max_bytes=len(data) or 1)["encoding"]


def decode(data: bytes, encoding: str | None = None, among: Sequence[str] | None = None) -> str:
    return data.decode(encoding or encoding_of(data, among) or "utf-8", errors="replace").removeprefix("\ufeff")
