"""list_files: what a folder holds, or the files that match by name or content."""

import re
import threading
import time
import unicodedata
from collections import Counter
from contextlib import suppress
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path

from cachetools import LRUCache, cached

from sidekick_core.abilities import result
from sidekick_core.conversation.events import Args
from sidekick_core.documents.reading import to_text
from sidekick_core.errors import SidekickError
from sidekick_core.storage.database import folded
from sidekick_core.text import shorten
from sidekick_core.workspace.folders import note_on_folders
from sidekick_core.workspace.reach import CROWD, Entry
from sidekick_core.workspace.sandbox import MAX_FILE_BYTES, Sandbox, size_in_words

MAX_LISTED = 200
MAX_FOUND = 50
SEARCH_SECONDS = 30
_DOCUMENT = re.compile(rb"%PDF|PK\x03\x04|\xd0\xcf|\xff\xfe|\xfe\xff")  # the last two are UTF-16


def list_files(sandbox: Sandbox, folder: str = "", find: str = "") -> tuple[str, Args]:
    """List or find files."""
    is_whole = (name := sandbox.name_of(folder)) == "."
    if not is_whole and not sandbox.resolve(folder).is_dir():
        raise SidekickError(f"There is no folder {folder}. Leave it out to list every file.")
    if find.strip():
        lines = _search(sandbox.everywhere() if is_whole else list(sandbox.entries(folder)), folded(find.strip()))
    else:
        lines = _listing(list(sandbox.entries(folder)), "" if is_whole else f"{name}/") or ["No files."]
        if is_whole:
            lines.append(note_on_folders())
    return result("\n".join(lines).strip(), private=True)


def _line(entry: Entry) -> str:
    return f"{entry.path} ({size_in_words(entry.size)}, {datetime.fromtimestamp(entry.modified):%Y-%m-%d})"


def _listing(entries: list[Entry], start: str) -> list[str]:
    """A full folder takes one line, unless it lies in the one asked for and everything fits."""
    parents = ["".join(entry.path.removeprefix(start).partition("/")[:2]) for entry in entries]
    most = MAX_LISTED if start and len(entries) <= MAX_LISTED else CROWD
    full = {parent: count for parent, count in Counter(parents).items() if count > most}
    lines = [f"{start}{parent} (a folder of {count:,} files)" for parent, count in full.items()]
    lines += [_line(entry) for entry, parent in zip(entries, parents, strict=True) if parent not in full]
    if len(lines) > MAX_LISTED:
        lines[MAX_LISTED:] = [f"[And {len(lines) - MAX_LISTED:,} more. find= takes words, or a name such as *.pdf.]"]
    return lines


def _search(entries: list[Entry], wanted: str) -> list[str]:
    """By name for a pattern. Otherwise each word must be in the name or the text. The newest files come first."""
    entries.sort(key=lambda entry: -entry.modified)
    deadline, pattern = time.monotonic() + SEARCH_SECONDS, f"*/{wanted}" if "*" in wanted else ""
    found, without_text, not_reached = [], 0, 0
    for entry in entries:
        name = folded(f"/{entry.path}")
        if pattern:
            if fnmatchcase(name, pattern):
                found.append(_line(entry))
        elif not (words := [word for word in wanted.replace('"', " ").split() if word not in name.rpartition("/")[2]]):
            found.append(_line(entry))
        elif (text := _text_of(entry, has_time=time.monotonic() < deadline)) is None:
            not_reached += 1
        elif not text:
            without_text += 1
        elif all(map(text.casefold().__contains__, words)):
            found.append(f"{_line(entry)}: {_passage(text, words[0])}" if len(found) < MAX_FOUND else "")
    lines = found[:MAX_FOUND] or [f"No match among {len(entries):,} files."]
    if len(found) > MAX_FOUND:
        lines.append(f"[These are the newest {MAX_FOUND} of {len(found):,} matches.]")
    if without_text:
        lines.append(f"[{without_text:,} files, such as pictures and scans, have no text to search.]")
    if not_reached:
        lines.append(f"[Time ran out: {not_reached:,} older documents were NOT searched. Call again to go on.]")
    return lines


def _passage(text: str, word: str) -> str:
    line = next(line for line in text.splitlines() if word in line.casefold()).split()
    place = next(index for index, each in enumerate(line) if word in each.casefold())
    # A cut inside a card number would let the rest of it escape masking, so only `shorten` cuts.
    before = shorten(" ".join(line[:place]), 60, keep_end=60)
    return f"{before} {shorten(' '.join(line[place:]), 120)}".strip()


def _text_of(entry: Entry, has_time: bool) -> str | None:
    """None for lack of time. A short file in UTF-8 needs no converting, and takes so little that it is always read."""
    with suppress(OSError), open(entry.location, "rb") as file:  # noqa: PTH123 (a Path for each is slow)
        head = file.read(1024)
        is_document = _DOCUMENT.match(head) or entry.path.lower().endswith((".html", ".htm"))
        if entry.size > MAX_FILE_BYTES or (b"\0" in head and not is_document):
            return ""
        if not is_document and (has_time or entry.size < 100_000):
            with suppress(UnicodeError):
                return unicodedata.normalize("NFC", (head + file.read()).decode())
        return _converted(entry) if has_time else None
    return ""


@cached(LRUCache(50_000_000, getsizeof=lambda text: len(text) + 300), lock=threading.Lock())
def _converted(entry: Entry) -> str:
    """Kept, so that a search that ran out of time gets further when it is repeated."""
    with suppress(SidekickError):
        return unicodedata.normalize("NFC", to_text(Path(entry.location).read_bytes(), entry.path))
    return ""
