"""Any document as text for a model, or a message that says why it has none."""

import hashlib
import re

from sidekick_core.documents.converter import Converted, convert
from sidekick_core.documents.formats import damaged, encrypted, file_text, kind_of
from sidekick_core.documents.isolation import in_subprocess, too_demanding
from sidekick_core.documents.text_cache import TextCache
from sidekick_core.errors import SidekickError

# Reading a document part by part converts it once.
_converted: TextCache[Converted] = TextCache()


def to_text(data: bytes, name: str, content_type: str = "", *, exact: bool = False) -> str:
    """Blocks, for seconds if the document is long.

    `exact` is for checking a file: HTML's source, a workbook's formulas, row numbers and spaces, a PDF's page count.
    """
    kind = kind_of(data, name, content_type)
    if kind == "image":
        raise SidekickError(f"{name} is a picture, so it has no text to read.")
    if kind == "text" or (kind == "html" and exact):
        return file_text(data, name)[0].replace("\r\n", "\n").replace("\r", "\n")
    if kind == "html":
        from sidekick_core.documents.html_text import whole_page

        return whole_page(file_text(data, name)[0])
    document = read_document(data, name, exact=exact)
    if kind != "pdf":
        return document.text
    if not (document.text or document.form):
        raise SidekickError(
            f"{name} has no readable text layer: it is a scan or holds only pictures. "
            "Once it is in the sandbox, read_file shows its pages as pictures."
        )
    scans = f"[Scans or pictures, with no text to read: page {', '.join(map(str, document.scans))}.]"
    pages = f"[{document.pages} page{'s' * (document.pages != 1)}]"
    return "\n\n".join(filter(None, [document.form, document.text, scans * bool(document.scans), pages * exact]))


def read_document(data: bytes, name: str, *, exact: bool = False) -> Converted:
    """Of a PDF or an Office file."""
    kind = kind_of(data, name)
    key = f"{hashlib.sha256(data).hexdigest()} {exact and kind == 'xlsx'}"
    if (document := _converted.get(key)) is None:
        document = (
            in_subprocess(_workbook, data, name, exact) if kind == "xlsx" else in_subprocess(_convert, data, name, kind)
        )
        _converted.put(key, document, len(document.text) + len(document.form))
    return document


def _convert(data: bytes, name: str, kind: str) -> Converted:
    if fault := (answer := convert(kind, data)).get("fault"):
        raise {"large": too_demanding, "encrypted": encrypted}.get(fault, damaged)(name)
    is_legible = kind != "pdf" or _is_legible(answer["text"])
    return Converted(**answer)._replace(text=_tidy(answer["text"]) if is_legible else "")


def _workbook(data: bytes, name: str, exact: bool) -> Converted:
    from sidekick_core.documents.workbooks.text import workbook_text

    return Converted(workbook_text(data, name, exact=exact))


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
