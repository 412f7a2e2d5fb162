"""Makers of the files that users bring, and a way to call a tool as the worker does."""

import io

from matplotlib import rc_context
from matplotlib.figure import Figure
from openpyxl import Workbook
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import ArrayObject, FloatObject, NumberObject, RectangleObject, TextStringObject

from sidekick_core.documents.pdf.appearance import named


def saved(thing, *args, **options):
    thing.save(file := io.BytesIO(), *args, **options)
    return file.getvalue()


def pdf(*lines):
    figure = Figure(figsize=(8.3, 11.7))
    for number, line in enumerate(lines):
        figure.text(0.1, 0.9 - number * 0.03, line)
    with rc_context({"pdf.fonttype": 42}):
        figure.savefig(file := io.BytesIO(), format="pdf")
    return file.getvalue()


def picture(kind="png", size=(40, 20), colour="teal", **options):
    return saved(Image.new("RGB", size, colour), kind, **options)


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def drop_down(*options):
    return {"FT": "/Ch", "Ff": NumberObject(1 << 17), "Opt": ArrayObject(map(TextStringObject, options))}


def form(*fields):
    """A PDF form. Each field is its name, the label on its left, and its entries; by default, one of each kind."""
    fields = fields or (
        ("name", "Name", {"FT": "/Tx", "Ff": NumberObject(2)}),
        ("f1_02", "Postcode", {"FT": "/Tx", "MaxLen": NumberObject(6), "Ff": NumberObject(1 << 24)}),
        ("agree", "I agree", {"FT": "/Btn"}),
        ("size", "Size", drop_down("S", "M", "L")),
        ("fixed", "Fixed", {"FT": "/Tx", "Ff": NumberObject(1), "V": TextStringObject("A-1")}),
    )
    writer, widgets = PdfWriter(clone_from=io.BytesIO(pdf(*(label for _, label, _ in fields)))), ArrayObject()
    for number, (name, _, entries) in enumerate(fields):
        bottom = 753 - number * 25.3
        box = RectangleObject((220, bottom, 238 if entries["FT"] == "/Btn" else 480, bottom + 18))
        frame = named(BC=ArrayObject([FloatObject(0.7)]))
        widget = named(Type="/Annot", Subtype="/Widget", T=TextStringObject(name), Rect=box, MK=frame, **entries)
        widgets.append(writer.add_annotation(0, widget).indirect_reference)
    writer.root_object.update(named(AcroForm=named(Fields=widgets)))
    writer.write(file := io.BytesIO())
    return file.getvalue()


async def use(ability, **args):
    return await ability.tool.ainvoke({"type": "tool_call", "id": "1", "name": ability.tool.name, "args": args})
