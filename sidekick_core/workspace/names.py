"""File names: how any name on the disk is spelled in text and found again, and which new ones are safe."""

import itertools
import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

UNPORTABLE = re.compile(
    r'[<>:"|?*\x00-\x1f\u202a-\u202e\u2066-\u2069]|[. ]+$|^(?:con|prn|aux|nul|com\d|lpt\d)(?=\.|$)', re.IGNORECASE
)
_BYTE = r"%([0189A-F][\dA-F])"  # as `spelled` writes one


def spelled(name: str) -> str:
    """Bytes that are not UTF-8, and control characters, as %E9: neither would survive JSON or HTML."""
    return re.sub(r"[\x00-\x1f\udc80-\udcff]", lambda found: f"%{ord(found[0]) & 0xFF:02X}", name)


def located(root: Path, written: str, drives: Collection[str] = ()) -> Path | None:
    """Where a spelled path leads, or None if it cannot be a path or names a drive that is not in `drives`."""
    if "\0" in written or re.search(r"[\ud800-\udfff]", written):
        return None
    # Elsewhere than on Windows, a backslash or a colon may be part of a name.
    if os.name != "nt" and re.search(r"[\\:~]", written) and os.path.lexists(literal := _walked(root, written)):
        return literal
    # On Windows, merely resolving a network path would contact its server.
    if (drive := PureWindowsPath(written).drive) and drive.lower() not in drives:
        return None
    return _walked(root, re.sub(r"^~(?=/|$)", lambda _: Path.home().as_posix(), written.replace("\\", "/")))


def _walked(path: Path, written: str) -> Path:
    if written.isascii() and "%" not in written:
        return path / written
    for part in PurePath(written).parts:
        if ("%" in part or not part.isascii()) and not os.path.lexists(path / part):
            raw = re.sub(_BYTE, lambda code: bytes.fromhex(code[1]).decode(errors="surrogateescape"), part)
            # A Mac stores é as two characters, and nobody types it so.
            forms = sorted({raw, unicodedata.normalize("NFD", raw), unicodedata.normalize("NFC", raw)} - {part})
            part = next((form for form in forms if os.path.lexists(path / form)), part)
        path /= part
    return path


def safe_name(name: str) -> str:
    # A browser sends a quotation mark in a name as %22.
    plain = re.sub('"|%22', "'", spelled(re.split(r"[/\\]", name.rstrip("/\\"))[-1].strip()))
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
