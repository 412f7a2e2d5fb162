"""A PDF's pages as pictures. PDFium is not safe among threads, so each function here is a job for `in_subprocess`."""

import base64
import io
from collections.abc import Collection, Sequence
from typing import Any

from sidekick_core.documents.pictures import LONGEST_SIDE
from sidekick_core.privacy.detection import blanked


def page_pictures(
    data: bytes, _name: str, numbers: Sequence[int], known_cards: Collection[str] | None = None
) -> tuple[int, dict[int, str]]:
    """How many pages there are, and those asked for as JPEG in base64, by their numbers from 1.

    Pictures for a model come with `known_cards`, even if empty, and have what is private covered.
    """
    import pypdfium2

    document = pypdfium2.PdfDocument(data)
    document.init_forms()
    if document.formenv:
        pypdfium2.raw.FPDF_RemoveFormFieldHighlight(document.formenv)
    pictures = {}
    for number in numbers:
        if 1 <= number <= len(document):
            page = document[number - 1]
            drawn = page.render(scale=(LONGEST_SIDE - 1) / max(page.get_size())).to_pil().convert("RGB")
            if known_cards is not None:
                page.set_mediabox(*page.get_bbox())  # flattening forgets a size that the page inherits
                pypdfium2.raw.FPDFPage_Flatten(page, 0)  # so that a form's values are in the text of the page
                page.close()
                _cover_private(document[number - 1], drawn, known_cards)
            drawn.save(saved := io.BytesIO(), "jpeg", quality=80)
            pictures[number] = base64.b64encode(saved.getvalue()).decode()
    return len(document), pictures


def _cover_private(page: Any, drawn: Any, known_cards: Collection[str]) -> None:
    import pypdfium2

    letters, to_pixels = page.get_textpage(), pypdfium2.PdfPosConv(page, (0, 0, *drawn.size, 0)).to_bitmap
    codes = (pypdfium2.raw.FPDFText_GetUnicode(letters, at) for at in range(letters.count_chars()))
    text = "".join(chr(min(code, 0x10FFFF)) for code in codes)
    for at, (letter, shown) in enumerate(zip(text, blanked(text, known_cards), strict=True)):
        if letter != shown:
            left, bottom, right, top = letters.get_charbox(at, loose=True)
            xs, ys = zip(to_pixels(left, bottom), to_pixels(right, top), strict=True)
            drawn.paste("#888", (min(xs) - 1, min(ys) - 1, max(xs) + 1, max(ys) + 1))
