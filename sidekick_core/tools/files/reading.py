"""read_file: a document as text, or its pages as pictures."""

from collections.abc import Sequence

from mcp.types import CallToolResult, ImageContent

from sidekick_core.conversation.events import Source
from sidekick_core.documents.formats import (
    TABLE_SUFFIXES,
    file_text,
    kind_of,
    suffix_of,
)
from sidekick_core.documents.isolation import in_subprocess
from sidekick_core.documents.passages import PART_LENGTH, WHOLE, excerpt
from sidekick_core.documents.pdf.pages import page_pictures
from sidekick_core.documents.pictures import encoded_picture
from sidekick_core.documents.reading import read_document, to_text
from sidekick_core.errors import SidekickError
from sidekick_core.tools.files.answers import answer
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


def read_file(
    sandbox: Sandbox, path: str, find: str = "", part: int = 1, encoding: str = "", page: int = 0
) -> CallToolResult:
    data, name = sandbox.read(path, seen=True), sandbox.name_of(path)
    facts = {"sources": [Source(location=name)], "private": sandbox.origin_of(name, data) != "web"}
    if (kind := kind_of(data, name)) == "image":
        encoded, media_type = encoded_picture(data, name)
        picture = ImageContent(type="image", data=encoded, mimeType=media_type)
        return answer(f"The picture {name}:", picture, saw_image=True, **facts)
    notes, pictures = list[str](), list[ImageContent]()
    if kind == "pdf" and page:
        said, pictures = _pages(data, name, [int(page)])
        return answer(said, *pictures, saw_image=True, **facts)
    if kind == "pdf":
        document = read_document(data, name)
        if not (document.text or document.form):
            said, pictures = _pages(data, name, range(1, SCANS_AT_ONCE + 1))
            return answer(f"{name} has no text layer: it is a scan. {said}", *pictures, saw_image=True, **facts)
        if document.scans and int(part) <= 1 and not find:
            said, pictures = _pages(data, name, document.scans[:SCANS_AT_ONCE])
            notes.append(said)
        if document.has_fields:
            notes.append(_ON_FORMS)
    elif kind == "text":
        text, note = file_text(data, name, encoding)
        notes, data = [note], text.encode()
    elif suffix_of(name) in (".xlsx", ".xlsm"):
        notes.append(_ON_WORKBOOKS)
    text, limit = to_text(data, name, exact=kind in ("xlsx", "pdf")), PART_LENGTH
    if not text.strip():
        return answer(f"{name} holds no text.", **facts)
    if kind == "docx":
        notes.append(_ON_WORD)
    if suffix_of(name) in TABLE_SUFFIXES and len(text) > PART_LENGTH:
        notes.append("To count or add up, use read_table in run_python.")
        limit = TABLE_PART_LENGTH
    heads = _HEAD_LINES if suffix_of(name) in TABLE_SUFFIXES else 0
    shown = excerpt(text, find=find, part=int(part), limit=limit, heads=heads)
    if part == WHOLE and not pictures:  # code would take a note for the file's own text
        notes = []
    said = "\n".join([shown, *(f"[{note}]" for note in notes if note)])
    return answer(said, *pictures, saw_image=bool(pictures), **facts)


def _pages(data: bytes, name: str, numbers: Sequence[int]) -> tuple[str, list[ImageContent]]:
    total, pictures = in_subprocess(page_pictures, data, name, numbers)
    if not pictures:
        raise SidekickError(f"There is no page {numbers[0]}: {name} has {total}.")
    more = " Pass page= for another." if total > len(pictures) else ""
    return (
        f"Pictured: page {', '.join(map(str, pictures))} of {total}.{more}",
        [ImageContent(type="image", data=each, mimeType="image/jpeg") for each in pictures.values()],
    )
