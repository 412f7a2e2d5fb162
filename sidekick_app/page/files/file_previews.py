"""What a file holds, and what changed in it, as HTML that runs nothing and fetches nothing."""

import difflib
from collections.abc import Iterable
from itertools import islice
from typing import Any

from markupsafe import Markup

from sidekick_app.page.markdown import to_html
from sidekick_app.page.rendering import render
from sidekick_core.documents.formats import TABLE_SUFFIXES, file_text, kind_of, suffix_of
from sidekick_core.documents.isolation import in_subprocess
from sidekick_core.documents.pdf.pages import page_pictures
from sidekick_core.documents.pictures import encoded_picture
from sidekick_core.documents.reading import to_text
from sidekick_core.documents.tables.delimited import delimited_rows
from sidekick_core.documents.tables.numbers import scan_number
from sidekick_core.documents.tables.rows import Row
from sidekick_core.documents.text_edits import shared_start
from sidekick_core.errors import SidekickError
from sidekick_core.text import shorten

MAX_CHARACTERS = 100_000
MAX_SHEETS, MAX_ROWS, MAX_COLUMNS = 10, 300, 40
MAX_PAGES = 8
MAX_COMPARED_LINES = 2000
CONTEXT_LINES = 3


def preview(data: bytes, name: str) -> Markup:
    try:
        kind = kind_of(data, name)
        if kind == "image":
            return _shown("picture", _picture(data, name), name)
        if kind == "pdf":
            return _shown("pages", *in_subprocess(page_pictures, data, name, range(1, MAX_PAGES + 1)))
        if kind == "xlsx":
            return _workbook(data, name)
        if kind == "text" and suffix_of(name) in TABLE_SUFFIXES:
            return _table("", delimited_rows(file_text(data, name)[0], name))
        text = _text(data, name)
    except SidekickError as error:
        return _shown("nothing", str(error))
    if not text.strip():
        return _shown("nothing", "This file is empty.")
    shown, is_cut = text[:MAX_CHARACTERS], len(text) > MAX_CHARACTERS
    if kind in ("docx", "pptx") or suffix_of(name) in (".md", ".markdown"):
        return _shown("prose", to_html(shown, lambda _: False), is_cut)
    return _shown("plain", shown, is_cut)


def changes(before: bytes, after: bytes, name: str) -> Markup:
    try:
        if kind_of(before, name) == kind_of(after, name) == "image":
            return _shown("pictures", _picture(before, name), _picture(after, name))
        old, new = _text(before, name).split("\n"), _text(after, name).split("\n")
    except SidekickError as error:
        return _shown("nothing", f"The versions cannot be compared. {error}")
    if old == new:
        return _shown(
            "nothing", "The text is the same in both versions." + (" They differ in format." if before != after else "")
        )
    # Comparing takes the square of the length at worst, so it starts at the first difference and is bounded.
    start = max(0, shared_start(old, new) - CONTEXT_LINES)
    old, new = old[start:], new[start:]
    end = max(0, shared_start(old[::-1], new[::-1]) - CONTEXT_LINES)
    old, new = old[: len(old) - end], new[: len(new) - end]
    compared = difflib.unified_diff(old[:MAX_COMPARED_LINES], new[:MAX_COMPARED_LINES], n=CONTEXT_LINES)
    lines = [(line[0], line[1:2000]) for line in islice(compared, 3, None)]
    return _shown("difference", lines, max(len(old), len(new)) > MAX_COMPARED_LINES)


def _shown(macro: str, *args: Any) -> Markup:
    return Markup(render("file_previews", macro, *args))


def _text(data: bytes, name: str) -> str:
    return to_text(data, name, exact=True).removesuffix("\n")


def _picture(data: bytes, name: str) -> str:
    encoded, media_type = encoded_picture(data, name)
    return f"data:{media_type};base64,{encoded}"


def _workbook(data: bytes, name: str) -> Markup:
    from sidekick_core.documents.tables.workbook import sheets_of
    from sidekick_core.documents.workbooks.text import displayed_rows

    sheets = sheets_of(data, name)
    tables = (
        _table(f"{s.name} (hidden)" if s.hidden else s.name, displayed_rows(s, MAX_ROWS + 1))
        for s in sheets[:MAX_SHEETS]
    )
    others = [sheet.name for sheet in sheets[MAX_SHEETS:]]
    return Markup().join([*tables, _shown("about_sheets", others, bool(sheets[0].formats))])


def _table(title: str, rows: Iterable[Row]) -> Markup:
    first = list(islice(rows, MAX_ROWS + 1))
    width = max((len(row.cells) for row in first), default=0)
    cells = [(row.cells + [""] * width)[: min(width, MAX_COLUMNS)] for row in first]
    columns = [[shorten(text, 500) for text in column] for column in zip(*cells, strict=True)]
    figures = [sum(bool(scan_number(text)) for text in column) * 2 >= sum(map(bool, column)) for column in columns]
    texts = list(zip(*columns, strict=True))
    return _shown("table", title, texts[:MAX_ROWS], figures, len(first) > MAX_ROWS or width > MAX_COLUMNS)
