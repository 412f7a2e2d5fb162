"""MarkItDown as a program: `converter.py KIND` turns a document on standard input into JSON on standard output.

It has a process of its own so that a malformed document can be cut off, and its 100 MB of libraries leave with it.
"""

import io
import json
import sys
from types import ModuleType


def _scanned_pages_note(data: bytes) -> str:
    """MarkItDown passes over a scanned page without a word. Scanner apps often stamp a few words on it."""
    import pypdfium2

    scanned = [
        str(number)
        for number, page in enumerate(pypdfium2.PdfDocument(data), 1)
        if page.get_textpage().count_chars() < 40 and any(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
    ]
    return f"\n\n[Not read, being scans or pictures: page {', '.join(scanned)}.]" if scanned else ""


def convert(kind: str, data: bytes) -> dict[str, object]:
    sys.modules["magika"] = ModuleType("magika")  # the kind is known, so its guesser is left out: see pyproject.toml
    from markitdown import ArchiveLimits, PdfLimits, ResourceLimitExceeded, StreamInfo, converters

    converter = {"pdf": converters.PdfConverter, "docx": converters.DocxConverter, "pptx": converters.PptxConverter}
    # The caller has bounded the unpacked size, and watches time and memory.
    limits = {
        "archive_limits": ArchiveLimits(max_member_bytes=2**30, max_total_bytes=2**31, max_compression_ratio=2000),
        "pdf_limits": PdfLimits(max_total_chars=20_000_000),
    }
    try:
        text = converter[kind]().convert(io.BytesIO(data), StreamInfo(), **limits).markdown
        return {"text": text + _scanned_pages_note(data) if kind == "pdf" and text.strip() else text}
    except ResourceLimitExceeded:
        return {"fault": "large"}
    except Exception as error:
        return {"fault": "encrypted" if "Password" in repr(error) or "Encrypt" in repr(error) else "damaged"}


if __name__ == "__main__":
    answer, sys.stdout = sys.stdout, sys.stderr
    json.dump(convert(sys.argv[1], sys.stdin.buffer.read()), answer)
