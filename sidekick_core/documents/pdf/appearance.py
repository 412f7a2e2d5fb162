"""How a filled field looks. Many viewers and printers show only this, never the value itself.

pypdf's own drawing cuts off a value that is too wide for its box, and garbles letters that the form's font lacks.
"""

import html
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from typing import Any

from pypdf import PageObject, PdfWriter
from pypdf._codecs.core_font_metrics import CORE_FONT_METRICS
from pypdf.generic import ArrayObject, DecodedStreamObject, DictionaryObject, FloatObject, NameObject

from sidekick_core.documents.pdf.fields import Field, Flag, corners, inherited
from sidekick_core.errors import SidekickError

_WIDTHS = CORE_FONT_METRICS["Helvetica"].character_widths
_PADDING, _LEADING, _USUAL_SIZE, _SMALLEST = 2, 1.15, 11.0, 4.5
_SHEET = 1500  # in points: the side of a printed sheet, on which any field fits
_COLOUR_OPERATORS = {1: "g", 3: "rg", 4: "k"}


@dataclass(frozen=True)
class Lettering:
    """A value, set to fit its box."""

    widget: Any
    size: float
    pieces: list[tuple[float, float, str]]  # where each begins, from the lower left corner

    @property
    def letters(self) -> Counter[str]:
        return Counter(filter(str.isalnum, "".join(text for *_, text in self.pieces)))

    @property
    def needs_printing(self) -> bool:
        """Every viewer has Helvetica's Western letters. Others must bring their font, and their shaping."""
        return any(text.encode("cp1252", "ignore").decode("cp1252") != text for *_, text in self.pieces)


def _width(text: str) -> float:
    return sum(_WIDTHS.get(c, 1000 if unicodedata.east_asian_width(c) in "WF" else 640) for c in text) / 1000


def _turn(widget: Any) -> int:
    return int(inherited(widget, "/MK", {}).get("/R", 0)) % 360


def _extent(widget: Any) -> tuple[float, float]:
    left, bottom, right, top = corners(widget)
    return (top - bottom, right - left) if _turn(widget) % 180 else (right - left, top - bottom)


def _wrapped(text: str, room: float) -> list[str]:
    lines = []
    for paragraph in text.split("\n"):
        lines.append("")
        for word in re.findall(r"\S+ *| +", paragraph):
            for piece in word if _width(word.rstrip()) > room else [word]:
                if lines[-1] and _width(lines[-1] + piece.rstrip()) > room:
                    lines.append("")
                lines[-1] += piece
    return lines


def lettering(field: Field, widget: Any, text: str) -> Lettering:
    (width, height), text = _extent(widget), "*" * len(text) if field.has(Flag.Password) else text
    stated = re.search(r"([\d.]+)\s+Tf", str(inherited(widget, "/DA", "")))
    size = max(_SMALLEST, min(float(stated[1]) if stated and float(stated[1]) else _USUAL_SIZE, height - 2))
    if field.has(Flag.Comb) and (places := field.get("/MaxLen")):
        middles = ((index + 0.5) * width / places for index in range(len(text)))
        pieces = [(x - _width(c) * size / 2, height / 2 - 0.35 * size, c) for x, c in zip(middles, text, strict=True)]
        return Lettering(widget, size, pieces)
    room, wraps = width - 2 * _PADDING, field.has(Flag.Multiline) or "\n" in text
    while True:
        lines = _wrapped(text, room / size) if wraps else [text]
        if max(_width(line.rstrip()) for line in lines) * size <= room and (
            len(lines) == 1 or len(lines) * size * _LEADING <= height - 1
        ):
            break
        if (size := size - 0.25) < _SMALLEST:
            raise SidekickError(f"The text for {field.name!r} is too long to be legible in its box. Shorten it.")
    first = height / 2 - 0.35 * size
    if wraps:
        first = max(first, height - size - min(1, (height - len(lines) * size * _LEADING) / 2))
    share = int(inherited(widget, "/Q", 0)) / 2  # of the spare room, before the text
    starts = (_PADDING + (room - _width(line) * size) * share for line in lines)
    return Lettering(
        widget,
        size,
        [(x, first - n * size * _LEADING, line) for n, (x, line) in enumerate(zip(starts, lines, strict=True))],
    )


def sheets_to_print(letterings: list[Lettering]) -> str:
    """HTML with a page for each."""
    sheets = (
        f'<svg style="display: block; break-inside: avoid" width="{_SHEET}pt" height="{_SHEET - 10}pt" '
        f'viewBox="0 0 {_SHEET} {_SHEET - 10}" font-family="Helvetica, Arial, sans-serif" font-size="{each.size}">'
        + "".join(f'<text x="{x}" y="{_SHEET - 100 - y}">{html.escape(text)}</text>' for x, y, text in each.pieces)
        + "</svg>"
        for each in letterings
    )
    return (
        f"<!doctype html><style>@page {{ size: {_SHEET}pt; margin: 0 }} body {{ margin: 0 }}</style>{''.join(sheets)}"
    )


def text_look(writer: PdfWriter, text: Lettering, printed: PageObject | None) -> Any:
    if printed is not None:
        drawing = printed.get_contents()
        shift = _SHEET - 100 - float(printed.mediabox.height)
        content = b"1 0 0 1 0 %.2f cm\n%s" % (shift, b"" if drawing is None else drawing.get_data())
        return _look(writer, text.widget, content, printed["/Resources"].clone(writer))
    shown = "".join(f"1 0 0 1 {x:.2f} {y:.2f} Tm <{each.encode('cp1252').hex()}> Tj\n" for x, y, each in text.pieces)
    font = named(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica", Encoding="/WinAnsiEncoding")
    content = f"/Tx BMC BT /Helv {text.size} Tf 0 g\n{shown}ET EMC".encode()
    return _look(writer, text.widget, content, named(Font=named(Helv=font)))


def box_looks(writer: PdfWriter, widget: Any) -> Any:
    return named(Yes=ticked_look(writer, widget, None), Off=_look(writer, widget, b"", named()))


def ticked_look(writer: PdfWriter, widget: Any, own: Any) -> Any:
    """A form's own tick is usually a letter of a font that it does not bring, and without which nothing shows."""
    width, height = _extent(widget)
    fonts = own["/Resources"].get("/Font", named()).get_object() if own is not None and "/Resources" in own else {}
    if own is not None and all("/FontDescriptor" in font.get_object() for font in fonts.values()):
        return own.indirect_reference
    outline = b"" if own is None else re.sub(rb"(?s)\bBT\b.*?\bET\b", b"", own.get_data())
    tick = f"{width} 0 0 {height} 0 0 cm 0 G 0.13 w 0.22 0.52 m 0.42 0.27 l 0.8 0.76 l S".encode()
    resources = own["/Resources"] if fonts else named()
    return _look(writer, widget, b"q\n%s\nQ\n%s" % (outline, tick), resources, framed=own is None)


def named(**entries: Any) -> DictionaryObject:
    return DictionaryObject(
        {NameObject(f"/{key}"): NameObject(value) if type(value) is str else value for key, value in entries.items()}
    )


def _look(writer: PdfWriter, widget: Any, content: bytes, resources: Any, *, framed: bool = True) -> Any:
    (width, height), frame = _extent(widget), ""
    for key, case, paint in (("/BG", str.lower, "f"), ("/BC", str.upper, "S")):
        colour = inherited(widget, "/MK", named()).get(key, ArrayObject()).get_object()
        if framed and (operator := _COLOUR_OPERATORS.get(len(colour))):
            frame += f"{' '.join(map(str, colour))} {case(operator)} 0.5 0.5 {width - 1} {height - 1} re {paint}\n"
    look = DecodedStreamObject()
    look.set_data(f"q {frame}Q q\n".encode() + content + b"\nQ")
    cos, sin = {90: (0, 1), 180: (-1, 0), 270: (0, -1)}.get(_turn(widget), (1, 0))
    box, matrix = (ArrayObject(map(FloatObject, each)) for each in ((0, 0, width, height), (cos, sin, -sin, cos, 0, 0)))
    look.update(named(Type="/XObject", Subtype="/Form", BBox=box, Matrix=matrix, Resources=resources))
    return writer._add_object(look)
