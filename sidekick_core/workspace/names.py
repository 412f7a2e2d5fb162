"""File names: how any name on the disk is spelled in text and found again, and which new ones are safe."""

import itertools
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

UNPORTABLE = re.compile(
    r'[<>:"|?*\x00-\x1f\u202a-\u202e\u2066-\u2069]|[. ]+$|^(?:con|prn|aux|nul|com\d|lpt\d)(?=\.|$)', re.IGNORECASE
)


def spelled(name: str) -> str:
    """Bytes that are not UTF-8, and control characters, as %E9: neither would survive JSON or HTML."""
    return re.sub(r"[\x00-\x1f\udc80-\udcff]", lambda found: f"%{ord(found[0]) & 0xFF:02X}", name)


def located(root: Path, written: str) -> Path | None:
    """Where a spelled path leads, or None if it names a drive or cannot be a path."""
    if "\0" in written or re.search(r"[\ud800-\udfff]", written):
        return None
    # Elsewhere than on Windows, a backslash or a colon may be part of a name.
    if os.name != "nt" and os.path.lexists(literal := _walked(root, written)):
        return literal
    # On Windows, merely resolving a network path would contact its server.
    return None if PureWindowsPath(written).drive else _walked(root, written.replace("\\", "/"))


def _walked(path: Path, written: str) -> Path:
    for part in PurePosixPath(written).parts:
        if ("%" in part or not part.isascii()) and not os.path.lexists(path / part):
            with suppress(OSError):  # a Mac stores é as two characters, and nobody types it so
                wanted = _composed(part)
                part = next((each.name for each in path.iterdir() if _composed(spelled(each.name)) == wanted), part)
        path /= part
    return path


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def safe_name(name: str) -> str:
    # A browser sends a quotation mark in a name as %22.
    plain = re.sub('"|%22', "'", spelled(PureWindowsPath(name).name.strip()))
    return UNPORTABLE.sub("_", plain).lstrip(".") or "file"


def numbered(name: str) -> Iterator[str]:
    """a.txt, a (2).txt, a (3).txt, each within the 255 bytes that most file systems allow."""
    wanted = PurePosixPath(name)
    stem, suffix = (
        text.encode(errors="replace")[:most].decode(errors="ignore")
        for text, most in ((wanted.stem, 200), (wanted.suffix, 20))
    )
    yield stem + suffix
    yield from (f"{stem} ({number}){suffix}" for number in itertools.count(2))
