"""One PDF from the pages of others, from photos and from Office files."""

import io
import re
from typing import Any, NamedTuple

from pypdf import PdfReader, PdfWriter
from pypdf.generic import DictionaryObject, NameObject

from sidekick_core.documents.formats import explained
from sidekick_core.documents.pdf.fields import inherited
from sidekick_core.documents.pictures import upright_frames
from sidekick_core.errors import SidekickError

_PHOTO_PIXELS, _PHOTO_INCHES = 2400, 11  # on its longest side, which then fits A4 and Letter


class Source(NamedTuple):
    data: bytes  # a PDF or a picture
    name: str
    is_picture: bool
    pages: str  # such as "1-3, 7, 9-", or empty for all
    turn: int  # degrees clockwise


def assembled(_data: bytes, _name: str, sources: list[Source]) -> tuple[bytes, int]:
    """The PDF and its number of pages. A job for `in_subprocess`."""
    writer = PdfWriter()
    for number, source in enumerate(sources):
        with explained(source.name):
            reader = PdfReader(_photo(source) if source.is_picture else io.BytesIO(source.data))
            if "/AcroForm" in writer.root_object:  # fields of one name would all show one value
                reader.add_form_topname(f"part{number + 1}")
            chosen = _chosen(source, len(reader.pages))
            for page in (reader.pages[index] for index in chosen if len(set(chosen)) < len(reader.pages)):
                drawing = page.get_contents()
                _keep_own_pictures(page, b"" if drawing is None else drawing.get_data())
            before = len(writer.pages)
            writer.append(reader, pages=chosen)
            for page in writer.pages[before:]:
                page.rotate(source.turn)
    writer.write(saved := io.BytesIO())
    return saved.getvalue(), len(writer.pages)


def _keep_own_pictures(holder: Any, drawing: bytes) -> None:
    """Pages often share one list of pictures, and those of a page that is left out would go out with the file."""
    resources = DictionaryObject(inherited(holder, "/Resources", {}))
    pictures, kept = resources.get("/XObject", DictionaryObject()).get_object(), DictionaryObject()
    holder[NameObject("/Resources")], resources[NameObject("/XObject")] = resources, kept
    drawings = [drawing]
    for each in drawings:
        for written in re.findall(rb"(/[^\s/]+)\s+Do\b", each):
            if (name := NameObject.read_from_stream(io.BytesIO(written), None)) in pictures and name not in kept:
                kept[name] = pictures.raw_get(name)
                if (group := pictures[name])["/Subtype"] == "/Form" and "/Resources" in group:
                    _keep_own_pictures(group, group.get_data())
                elif group["/Subtype"] == "/Form":  # it draws from its page's list
                    drawings.append(group.get_data())


def _photo(source: Source) -> io.BytesIO:
    first, *rest = upright_frames(source.data, source.name, _PHOTO_PIXELS)
    resolution = max(first.size) / _PHOTO_INCHES
    first.save(saved := io.BytesIO(), "pdf", resolution=resolution, quality=85, save_all=True, append_images=rest)
    return saved


def _chosen(source: Source, total: int) -> list[int]:
    chosen: list[int] = []
    for piece in re.split(r"[,;]", source.pages.strip() or "1-"):
        found = re.fullmatch(r"\s*(\d+)\s*(?:([-–])\s*(\d*)\s*)?", piece)
        first, last = (int(found[1]), int(found[3] or (total if found[2] else found[1]))) if found else (0, 0)
        if not (1 <= first <= total and 1 <= last <= total):
            raise SidekickError(
                f'{source.name} has pages 1 to {total}, and no “{piece.strip()}”. Write as in "1-3, 7".'
            )
        step = 1 if first <= last else -1
        chosen += range(first - 1, last - 1 + step, step)
    return chosen
