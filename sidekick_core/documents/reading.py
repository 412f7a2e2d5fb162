"""Any document as text for a model, or a message that says why it has none."""

import hashlib
import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from sidekick_core.documents.formats import damaged, decode, encrypted, kind_of
from sidekick_core.documents.text_cache import TextCache
from sidekick_core.errors import SidekickError
from sidekick_core.workspace.sandbox import MEGABYTE

CONVERSION_SECONDS = 100
CONVERSION_BYTES = 1500 * MEGABYTE

# Reading a document part by part converts it once.
_converted: TextCache[str] = TextCache()


def to_text(data: bytes, name: str, content_type: str = "") -> str:
    """Blocks, for seconds if the document is long."""
    kind = kind_of(data, name, content_type)
    if kind == "image":
        raise SidekickError(f"{name} is a picture, so it has no text to read.")
    if kind == "text":
        return decode(data, name).replace("\r\n", "\n").replace("\r", "\n")
    if kind == "html":
        from sidekick_core.documents.html_text import whole_page

        return whole_page(decode(data, name))
    digest = hashlib.sha256(data).hexdigest()
    if (text := _converted.get(digest)) is None:
        text = _workbook_text(data, name) if kind == "xlsx" else _tidy(_convert(kind, data, name))
        _converted.put(digest, text, len(text))
    if kind == "pdf" and not _is_legible(text):
        raise SidekickError(
            f"{name} has no readable text layer: it is a scan or holds only pictures. "
            "It needs text recognition (OCR), or its pages can be added as PNG or JPEG pictures."
        )
    return text


def _workbook_text(data: bytes, name: str) -> str:
    """MarkItDown reads a workbook through pandas, which drops leading zeros and writes NaN in empty cells."""
    from sidekick_core.documents.tables.workbook import sheets_of

    lines = []
    for sheet in sheets_of(data, name):
        lines.append(f"## {sheet.name}{' (hidden)' * sheet.hidden}")
        has_header = False
        for row in sheet.rows():
            cells = (" ".join(str(cell).split()).replace("|", r"\|") for cell in row.cells)
            lines.append(f"| {' | '.join(cells)} |")
            if not has_header and (has_header := row.filled > 1):  # a lone cell above it is a title
                lines.append("|" + "-|" * len(row.cells))
    return "\n".join(lines)


def _convert(kind: str, data: bytes, name: str) -> str:
    too_much = SidekickError(
        f"{name} takes more than {CONVERSION_SECONDS} seconds or {CONVERSION_BYTES // MEGABYTE} MB of memory to read. "
        "It must be split into smaller documents."
    )
    command = [sys.executable, "-P", str(Path(__file__).with_name("converter.py")), kind]
    deadline = time.monotonic() + CONVERSION_SECONDS
    with tempfile.TemporaryFile() as document:
        document.write(data)
        document.seek(0)
        with subprocess.Popen(command, stdin=document, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    answer = json.loads(process.communicate(timeout=0.1)[0] or "{}")
                    break
                with suppress(psutil.NoSuchProcess):
                    # On Windows a virtual environment's python.exe starts the real one as its child.
                    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children()]
                    if time.monotonic() > deadline or sum(one.memory_info().rss for one in family) > CONVERSION_BYTES:
                        for one in family:
                            one.kill()
                        raise too_much
    if "text" not in answer:
        raise {"large": too_much, "encrypted": encrypted(name)}.get(answer.get("fault"), damaged(name))
    return str(answer["text"])


def _tidy(markdown: str) -> str:
    """Without the padding and the stubs of embedded pictures, which a model would pay for."""
    markdown = re.sub(r"!\[([^\]\n]{0,500})\]\([^)\n]{0,500}\)", lambda image: f"[picture: {image[1]}]", markdown)
    markdown = re.sub("</?u>", "", markdown)
    lines = (
        re.sub(r"-{4,}", "-", re.sub(r" {2,}", " ", line)) if line.startswith("|") else line.rstrip()
        for line in markdown.splitlines()
    )
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _is_legible(text: str) -> bool:
    """A font without a character map comes out as “(cid:12)(cid:7)…”."""
    rest, unmapped = re.subn(r"\(cid:\d+\)", "", text)
    return len(re.findall(r"\w", rest)) > unmapped
