"""A PDF's pages as pictures. PDFium is not safe among threads, so each function here is a job for `in_subprocess`."""

import base64
import io
from collections.abc import Sequence

from sidekick_core.documents.pictures import LONGEST_SIDE


def page_pictures(data: bytes, _name: str, numbers: Sequence[int]) -> tuple[int, dict[int, str]]:
    """How many pages there are, and those asked for as JPEG in base64, by their numbers from 1."""
    import pypdfium2

    document = pypdfium2.PdfDocument(data)
    document.init_forms()
    if document.formenv:
        pypdfium2.raw.FPDF_RemoveFormFieldHighlight(document.formenv)
    pictures = {}
    for number in numbers:
        if 1 <= number <= len(document):
            page = document[number - 1]
            drawn = page.render(scale=(LONGEST_SIDE - 1) / max(page.get_size())).to_pil()
            drawn.convert("RGB").save(saved := io.BytesIO(), "jpeg", quality=80)
            pictures[number] = base64.b64encode(saved.getvalue()).decode()
    return len(document), pictures
