"""read_file: a document as text, or its pages as pictures."""

from collections.abc import Sequence

from sidekick_core.abilities import result
from sidekick_core.conversation.events import Args, Source
from sidekick_core.documents.formats import TABLE_SUFFIXES, file_text, kind_of, suffix_of
from sidekick_core.documents.isolation import in_subprocess
from sidekick_core.documents.passages import PART_LENGTH, WHOLE, excerpt
from sidekick_core.documents.pdf.pages import page_pictures
from sidekick_core.documents.pictures import encoded_picture
from sidekick_core.documents.reading import read_document, to_text
from sidekick_core.errors import SidekickError
from sidekick_core.privacy.detection import COVERED
from sidekick_core.privacy.vault import cards_seen
from sidekick_core.workspace.sandbox import Sandbox

TABLE_PART_LENGTH = PART_LENGTH // 2
_HEAD_LINES = 6  # a table's rows mean little without its title and column names
SCANS_AT_ONCE = 3
_ON_FORMS = (
    "To fill it in, in run_python: fill_pdf(path, {field: value}, to=a_new_path). "
    "A box takes True or False. Leave out what the user has not told you."
)
_ON_WORD = "To change it and keep its layout: write_file with replace, which can also add or drop a table's rows."
_ON_WORKBOOKS = (
    "Columns are A, B, C… To change it and keep the rest, in run_python: set_cells(path, "
    '{"B2": 5, "C2": formula("=B2*2"), "A9": [row, row]}, sheet). A new sheet name adds one.'
)
_ON_CHANGING = {".docx": _ON_WORD, ".xlsx": _ON_WORKBOOKS, ".xlsm": _ON_WORKBOOKS}

Picture = tuple[str, str]  # its base64 and its media type


def read_file(
    sandbox: Sandbox, path: str, find: str = "", part: int = 1, page: int = 0, *, encoding: str = ""
) -> tuple[list[Args], Args]:
    """Read a document or picture. find: matching passages. page: see a PDF page."""
    data, name = sandbox.read(path, seen=True), sandbox.name_of(path)
    said, pictures = _shown(data, name, find, part, page, encoding)
    blocks = [{"type": "image", "base64": each, "mime_type": kind} for each, kind in pictures]
    is_private = sandbox.origin_of(name, data) != "web"
    return result([{"type": "text", "text": said}, *blocks], sources=[Source(location=name)], private=is_private)


def _shown(data: bytes, name: str, find: str, part: int, page: int, encoding: str) -> tuple[str, list[Picture]]:
    if (kind := kind_of(data, name)) == "image":
        return f"The picture {name}:", [encoded_picture(data, name)]
    if kind == "pdf" and page:
        return _pages(data, name, [page])
    notes, pictures = [_ON_CHANGING.get(suffix_of(name), "")], list[Picture]()
    if kind == "pdf":
        document = read_document(data, name)
        if not (document.text or document.form):
            said, pictures = _pages(data, name, range(1, SCANS_AT_ONCE + 1))
            return f"{name} has no text layer: it is a scan. {said}", pictures
        if document.scans and part <= 1 and not find:
            said, pictures = _pages(data, name, document.scans[:SCANS_AT_ONCE])
            notes.append(said)
        if document.has_fields:
            notes.append(_ON_FORMS)
    if kind == "text":
        text, notes[0] = file_text(data, name, encoding)
    else:
        text = to_text(data, name, exact=kind in ("xlsx", "pdf"))
    if not text.strip():
        return f"{name} holds no text.", []
    limit, heads = PART_LENGTH, _HEAD_LINES if suffix_of(name) in TABLE_SUFFIXES else 0
    if heads and len(text) > PART_LENGTH:
        notes.append("To count or add up, use read_table in run_python.")
        limit = TABLE_PART_LENGTH
    shown = excerpt(text, find=find, part=part, limit=limit, heads=heads)
    if part == WHOLE and not pictures:  # code would take a note for the file's own text
        notes = []
    return "\n".join([shown, *(f"[{note}]" for note in notes if note)]), pictures


def _pages(data: bytes, name: str, numbers: Sequence[int]) -> tuple[str, list[Picture]]:
    total, pictures = in_subprocess(page_pictures, data, name, numbers, cards_seen())
    if not pictures:
        raise SidekickError(f"There is no page {numbers[0]}: {name} has {total}.")
    more = " Pass page= for another." if total > len(pictures) else ""
    said = f"Pictured: page {', '.join(map(str, pictures))} of {total}.{more} {COVERED}"
    return said, [(each, "image/jpeg") for each in pictures.values()]
