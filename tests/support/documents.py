"""Makers of the files that users bring, and a way to call a tool as the worker does."""

import io

from matplotlib import rc_context
from matplotlib.figure import Figure
from openpyxl import Workbook
from PIL import Image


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


async def use(ability, **args):
    return await ability.tool.ainvoke({"type": "tool_call", "id": "1", "name": ability.tool.name, "args": args})
