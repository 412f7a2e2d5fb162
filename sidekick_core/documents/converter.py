"""A PDF, DOCX or PPTX as text, through MarkItDown. With its 100 MB of libraries, this is a job for `in_subprocess`."""

import io
import re
import sys
import unicodedata
from contextlib import suppress
from types import ModuleType
from typing import Any, NamedTuple

_AMOUNT = re.compile(r"\d[.,]\d\d\b")
_LEDGER_LINE = re.compile(r"^(?=.*[^\W\d]).*\d[.,]\d\d\b.{0,4}$", re.MULTILINE)
_RIGHT_TO_LEFT = r"\u0590-\u065f\u066a-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_INDIC = re.compile(r"[\u0900-\u0dff]")
_LOOKALIKES = re.compile(r"[\u2f00-\u2fdf\ufb00-\ufdff\ufe70-\ufefc]+")  # radicals, ligatures, joined Arabic letters


class Converted(NamedTuple):
    text: str
    pages: int = 0  # of a PDF, like the rest
    scans: tuple[int, ...] = ()  # the pages that are only a picture
    form: str = ""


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


def _in_reading_order(line: re.Match[str]) -> str:
    """A page's letters are taken from left to right, which spells Arabic and Hebrew backwards."""
    if not (count := len(re.findall(f"[{_RIGHT_TO_LEFT}]", text := line[0]))):
        return text
    runs = rf"[{_RIGHT_TO_LEFT}](?:\W*[{_RIGHT_TO_LEFT}])*"
    if count * 2 >= sum(map(str.isalpha, text)):
        text, runs = (
            text[::-1],
            rf"[^\W{_RIGHT_TO_LEFT}](?:(?:[.,:/@-]|(?<=[A-Za-z]) (?=[A-Za-z]))?[^\W{_RIGHT_TO_LEFT}])*",
        )
    return re.sub(runs, lambda run: run[0][::-1], text)


def _pdf(text: str, data: bytes) -> Converted:
    import pypdfium2

    from sidekick_core.documents.pdf.fields import form_text

    document = pypdfium2.PdfDocument(data)
    if len(_INDIC.findall(text)) * 20 > len(text):  # MarkItDown would lose the joined letters
        text = "\n\n".join(page.get_textpage().get_text_range() for page in document)
    elif text.strip():
        text = re.sub(r"[^\n\f|]+", _in_reading_order, _with_ledgers_laid_out(text, data))
    text = re.sub(r"(?m)^\.\n+", "", text)  # a row of leader dots comes as a line for each
    text = _LOOKALIKES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    # MarkItDown passes over a scanned page without a word. Scanner apps often stamp a few words on it.
    scans = tuple(
        number
        for number, page in enumerate(document, 1)
        if page.get_textpage().count_chars() < 40 and any(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
    )
    form = ""
    with suppress(Exception):  # the text of some files can be read although their structure cannot
        form = form_text(data)
    return Converted(text, len(document), scans, form)


def convert(kind: str, data: bytes) -> dict[str, Any]:
    """The fields of a `Converted`, or a `fault`."""
    sys.modules["magika"] = ModuleType("magika")  # the kind is known, so its guesser is left out: see pyproject.toml
    from markitdown import ArchiveLimits, PdfLimits, ResourceLimitExceeded, StreamInfo, converters

    converter = {"pdf": converters.PdfConverter, "docx": converters.DocxConverter, "pptx": converters.PptxConverter}
    # The caller has bounded the unpacked size, and watches time and memory.
    limits = {
        "archive_limits": ArchiveLimits(max_member_bytes=2**30, max_total_bytes=2**31, max_compression_ratio=2000),
        "pdf_limits": PdfLimits(max_total_chars=20_000_000),
    }
    note = ""
    if kind == "docx":
        from sidekick_core.documents.word.reading import prepared

        with suppress(Exception):  # MarkItDown also reads some files that break the format's rules
            data, note = prepared(data)
    try:
        text = converter[kind]().convert(io.BytesIO(data), StreamInfo(), **limits).markdown
        return (_pdf(text, data) if kind == "pdf" else Converted(note + text))._asdict()
    except ResourceLimitExceeded:
        return {"fault": "large"}
    except Exception as error:
        return {"fault": "encrypted" if "Password" in repr(error) or "Encrypt" in repr(error) else "damaged"}
