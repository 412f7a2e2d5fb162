"""MarkItDown as a program: `converter.py KIND` turns a document on standard input into JSON on standard output.

It has a process of its own so that a malformed document can be cut off, and its 100 MB of libraries leave with it.
"""

import io
import json
import re
import sys
from contextlib import suppress
from types import ModuleType

_AMOUNT = re.compile(r"\d[.,]\d\d\b")
_LEDGER_LINE = re.compile(r"^(?=.*[^\W\d]).*\d[.,]\d\d\b.{0,4}$", re.MULTILINE)


def _with_ledgers_laid_out(text: str, data: bytes) -> str:
    """Where MarkItDown sees no table it reads a statement column by column, which parts amounts from their payees."""
    import pdfplumber

    if sum(len(_AMOUNT.findall(line)) for line in text.splitlines() if not line.startswith("|")) < 5:
        return text
    with pdfplumber.open(io.BytesIO(data)) as document:
        pages = text.split("\f")
        is_paged = len(pages) >= len(document.pages) and "\n|" not in text
        laid_out, has_ledger = [], False
        for page in document.pages:
            plain = page.extract_text()
            if len(_LEDGER_LINE.findall(plain)) >= 3:
                laid_out.append(page.extract_text(layout=True, x_density=6))
                has_ledger = True
            else:
                laid_out.append(pages[page.page_number - 1] if is_paged else plain)
            page.close()
    return "\n\n".join(laid_out) if has_ledger else text


def _prepared_word_file(data: bytes) -> tuple[bytes, str]:
    """MarkItDown drops a merged cell, which shifts its row, and the headers and footers, where a CV has its name."""
    import docx

    with suppress(Exception):  # MarkItDown reads some files that python-docx does not
        document = docx.Document(io.BytesIO(data))
        margins = (rel.target_part for rel in document.part.rels.values() if rel.reltype.endswith(("header", "footer")))
        paragraphs = (each for part in margins for each in part.element.xpath(".//w:p[not(.//w:p)]"))
        lines = dict.fromkeys(" ".join(each.text.split()) for each in paragraphs)
        note = "".join(f"[In the header or footer: {line}]\n" for line in lines if re.search(r"[^\W\d]", line))
        if merges := document.element.xpath("//w:vMerge"):
            for merge in merges:
                merge.getparent().remove(merge)
            document.save(saved := io.BytesIO())
            data = saved.getvalue()
        return data, note
    return data, ""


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
        data, note = _prepared_word_file(data) if kind == "docx" else (data, "")
        text = converter[kind]().convert(io.BytesIO(data), StreamInfo(), **limits).markdown
        if kind == "pdf" and text.strip():
            text = _with_ledgers_laid_out(text, data) + _scanned_pages_note(data)
        return {"text": note + text}
    except ResourceLimitExceeded:
        return {"fault": "large"}
    except Exception as error:
        return {"fault": "encrypted" if "Password" in repr(error) or "Encrypt" in repr(error) else "damaged"}


if __name__ == "__main__":
    answer, sys.stdout = sys.stdout, sys.stderr
    json.dump(convert(sys.argv[1], sys.stdin.buffer.read()), answer)
