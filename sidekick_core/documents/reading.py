"""Any document as text for a model, or a message that says why it has none."""

import hashlib
import io
import re
import sys
import threading
from types import ModuleType

from cachetools import TTLCache, cached

from sidekick_core.documents.formats import Reading, file_text, kind_of
from sidekick_core.documents.isolation import in_subprocess
from sidekick_core.errors import SidekickError


def to_text(data: bytes, name: str, content_type: str = "", *, exact: bool = False) -> str:
    """Blocks, for seconds if the document is long.

    `exact` is for checking a file: HTML's source, a workbook's formulas, row numbers and spaces, a PDF's page count.
    """
    kind = kind_of(data, name, content_type)
    if kind == "image":
        raise SidekickError(f"{name} is a picture, so it has no text to read.")
    if kind == "text" or (kind == "html" and exact):
        return file_text(data, name)[0]
    if kind == "html":
        from sidekick_core.documents.html_text import whole_page

        return whole_page(file_text(data, name)[0])
    document = read_document(data, name, exact and kind == "xlsx")
    if kind != "pdf":
        return document.text
    if not (document.text or document.form):
        raise SidekickError(
            f"{name} has no readable text layer: it is a scan or holds only pictures. "
            "Once it is in the sandbox, read_file shows its pages as pictures."
        )
    parts = [document.form, document.text]
    if document.scans:
        parts.append(f"[Scans or pictures, with no text to read: page {', '.join(map(str, document.scans))}.]")
    if exact:
        parts.append("[1 page]" if document.pages == 1 else f"[{document.pages} pages]")
    return "\n\n".join(filter(None, parts))


@cached(
    TTLCache(20_000_000, 30 * 60, getsizeof=lambda document: 1000 + len(document.text) + len(document.form)),
    key=lambda data, _name, exact=False: (hashlib.sha256(data).digest(), exact),
    lock=threading.Lock(),
)
def read_document(data: bytes, name: str, exact: bool = False) -> Reading:
    """A PDF or an Office file. Reading it part by part converts it once."""
    return in_subprocess(_read, data, name, kind_of(data, name), exact)


def _read(data: bytes, name: str, kind: str, exact: bool) -> Reading:
    if kind == "pdf":
        from sidekick_core.documents.pdf.reading import read_pdf

        return read_pdf(data)
    if kind == "xlsx":
        from sidekick_core.documents.workbooks.text import workbook_text

        return Reading(workbook_text(data, name, exact=exact))
    sys.modules["magika"] = ModuleType("magika")  # the kind is known, so its guesser is left out: see pyproject.toml
    from markitdown import ArchiveLimits, StreamInfo, converters

    from sidekick_core.documents.word.reading import prepared

    data, margins = prepared(data) if kind == "docx" else (data, "")
    # kind_of has bounded the unpacked size, and in_subprocess watches time and memory.
    limits = ArchiveLimits(max_member_bytes=2**30, max_total_bytes=2**31, max_compression_ratio=2000)
    converter = converters.DocxConverter() if kind == "docx" else converters.PptxConverter()
    options = {"archive_limits": limits, "table_infer_header": True, "escape_underscores": False}
    return Reading(_tidy(margins + converter.convert(io.BytesIO(data), StreamInfo(), **options).markdown))


def _tidy(markdown: str) -> str:
    """Without the padding and the stubs of embedded pictures, which a model would pay for."""
    markdown = re.sub(r"!\[([^\]\n]{0,500})\]\([^)\n]{0,500}\)", lambda image: f"[picture: {image[1]}]", markdown)
    markdown = re.sub("</?u>", "", markdown)
    lines = (
        re.sub(r"-{4,}", "-", re.sub(r" {2,}", " ", line)) if line.startswith("|") else line.rstrip()
        for line in markdown.splitlines()
    )
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
