"""All that a PDF shows: its text, what people have marked on it, and its form."""

import ctypes
from collections.abc import Iterator
from typing import Any

from pypdf.errors import PyPdfError
from pypdfium2 import PdfDocument, raw

from sidekick_core.documents.formats import Reading
from sidekick_core.documents.pdf.fields import form_text
from sidekick_core.documents.pdf.text import page_text

_MARKS = {
    raw.FPDF_ANNOT_STRIKEOUT: "Struck out",
    raw.FPDF_ANNOT_HIGHLIGHT: "Highlighted",
    raw.FPDF_ANNOT_UNDERLINE: "Underlined",
    raw.FPDF_ANNOT_FREETEXT: "Typed on the page",
    raw.FPDF_ANNOT_INK: "Drawn by hand",
    raw.FPDF_ANNOT_STAMP: "Stamp",
}
_NO_REMARKS = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_WIDGET)


def read_pdf(data: bytes) -> Reading:
    document, texts, scans = PdfDocument(data), [], []
    for number, page in enumerate(document, 1):
        text = page_text(page, letters := page.get_textpage())
        unnamed = sum(raw.FPDFText_HasUnicodeMapError(letters.raw, at) == 1 for at in range(letters.count_chars()))
        if is_illegible := unnamed * 2 > letters.count_chars():  # its fonts do not say which letters they draw
            text = ""
        # Scanner apps often stamp a few words on a page.
        if is_illegible or (letters.count_chars() < 40 and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))):
            scans.append(number)
        texts.append("\n".join([text, *_remarks(page, letters, number)]).strip("\n"))
        page.close()
    try:
        fields = form_text(data) if document.get_formtype() or b"/Widget" in data else ""
        is_xfa = document.get_formtype() in (raw.FORMTYPE_XFA_FULL, raw.FORMTYPE_XFA_FOREGROUND)
        form = fields or ("[This is an XFA form, which only Adobe Reader can show and fill in.]" if is_xfa else "")
    except PyPdfError:
        fields, form = "", "[Its form fields could not be read. read_file with page= shows them.]"
    # On Windows PDFium gives a letter beyond the first 65,536 in two halves.
    text = "\n\n".join(filter(None, texts)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return Reading(text, len(document), tuple(scans), form, has_fields=bool(fields))


def _remarks(page: Any, letters: Any, number: int) -> Iterator[str]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        mark = raw.FPDFPage_GetAnnot(page, index)
        kind, said, author = raw.FPDFAnnot_GetSubtype(mark), _entry(mark, b"Contents"), _entry(mark, b"T")
        is_shown = kind not in _NO_REMARKS and not raw.FPDFAnnot_GetFlags(mark) & raw.FPDF_ANNOT_FLAG_HIDDEN
        if is_shown and (said or kind in _MARKS):
            covered = " ".join(" ".join(_covered(mark, letters)).split())
            words = " ".join(filter(None, [covered and f"“{covered}”", said]))
            who = f" by {author}" if author else ""
            yield f"[Page {number}, {_MARKS.get(kind, 'Note')}{who}: {words or 'see it with page='}]"
        raw.FPDFPage_CloseAnnot(mark)


def _entry(mark: Any, key: bytes) -> str:
    buffer = ctypes.create_string_buffer(size := raw.FPDFAnnot_GetStringValue(mark, key, None, 0))
    raw.FPDFAnnot_GetStringValue(mark, key, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())


def _covered(mark: Any, letters: Any) -> Iterator[str]:
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(mark)):
        raw.FPDFAnnot_GetAttachmentPoints(mark, index, area := raw.FS_QUADPOINTSF())
        (left, *_, right), (low, *_, high) = (sorted(getattr(area, axis + n) for n in "1234") for axis in "xy")
        inset = min(right - left, high - low) / 4  # so as not to touch the letters around it
        yield letters.get_text_bounded(left + inset / 2, low + inset, right - inset / 2, high - inset)
