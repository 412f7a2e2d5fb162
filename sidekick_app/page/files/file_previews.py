"""What a file holds, and what changed in it, as HTML that runs nothing and fetches nothing."""

import difflib
from collections.abc import Iterable
from itertools import islice, takewhile
from typing import Any

from markupsafe import Markup

from sidekick_app.page.markdown import to_html
from sidekick_app.page.rendering import render
from sidekick_core.documents.formats import TABLE_SUFFIXES, decode, kind_of, suffix_of
from sidekick_core.documents.pictures import encoded_picture
from sidekick_core.documents.reading import to_text
from sidekick_core.documents.tables.delimited import delimited_rows
from sidekick_core.documents.tables.numbers import scan_number
from sidekick_core.documents.tables.rows import Row
from sidekick_core.errors import SidekickError

MAX_CHARACTERS = 100_000
MAX_SHEETS, MAX_ROWS, MAX_COLUMNS = 10, 300, 40
MAX_COMPARED_LINES = 2000
CONTEXT_LINES = 3


def preview(data: bytes, name: str) -> Markup:
    try:
        kind = kind_of(data, name)
        if kind == "image":
            return _shown("picture", _picture(data, name), name)
        if kind == "xlsx":
            from sidekick_core.documents.tables.workbook import sheets_of

            return Markup().join(_table(sheet.name, sheet.rows()) for sheet in sheets_of(data, name)[:MAX_SHEETS])
        if kind == "text" and suffix_of(name) in TABLE_SUFFIXES:
            return _table("", delimited_rows(decode(data, name), name))
        text = _text(data, name)
    except SidekickError as error:
        return _shown("nothing", str(error))
    if not text.strip():
        return _shown("nothing", "This file is empty.")
    shown, is_cut = text[:MAX_CHARACTERS], len(text) > MAX_CHARACTERS
    if kind in ("docx", "pptx", "pdf") or suffix_of(name) in (".md", ".markdown"):
        return _shown("prose", to_html(shown, lambda _: False), is_cut)
    return _shown("plain", shown, is_cut)


def changes(before: bytes, after: bytes, name: str) -> Markup:
    try:
        if kind_of(before, name) == kind_of(after, name) == "image":
            return _shown("pictures", _picture(before, name), _picture(after, name))
        old, new = _text(before, name).splitlines(), _text(after, name).splitlines()
    except SidekickError as error:
        return _shown("nothing", f"The versions cannot be compared. {error}")
    if old == new:
        return _shown("nothing", "The text is the same in both versions.")
    # Comparing takes the square of the length at worst, so it starts at the first difference and is bounded.
    start = max(0, _common(old, new) - CONTEXT_LINES)
    old, new = old[start:], new[start:]
    end = max(0, _common(old[::-1], new[::-1]) - CONTEXT_LINES)
    old, new = old[: len(old) - end], new[: len(new) - end]
    compared = difflib.unified_diff(old[:MAX_COMPARED_LINES], new[:MAX_COMPARED_LINES], n=CONTEXT_LINES)
    lines = [(line[0], line[1:2000]) for line in islice(compared, 3, None)]
    return _shown("difference", lines, max(len(old), len(new)) > MAX_COMPARED_LINES)


def _shown(macro: str, *args: Any) -> Markup:
    return Markup(render("file_previews", macro, *args))


def _text(data: bytes, name: str) -> str:
    return decode(data, name) if kind_of(data, name) == "html" else to_text(data, name)


def _picture(data: bytes, name: str) -> str:
    encoded, media_type = encoded_picture(data, name)
    return f"data:{media_type};base64,{encoded}"


def _table(title: str, rows: Iterable[Row]) -> Markup:
    first = list(islice(rows, MAX_ROWS + 1))
    width = max((len(row.cells) for row in first), default=0)
    cells = [(row.cells + [""] * width)[: min(width, MAX_COLUMNS)] for row in first]
    columns = [_written(column) for column in zip(*cells, strict=True)]
    figures = [sum(bool(scan_number(text)) for text in column) * 2 >= sum(map(bool, column)) for column in columns]
    texts = list(zip(*columns, strict=True))
    return _shown("table", title, texts[:MAX_ROWS], figures, len(first) > MAX_ROWS or width > MAX_COLUMNS)


def _written(column: tuple[Any, ...]) -> list[str]:
    fractions = [cell for cell in column if isinstance(cell, float)]
    in_cents = fractions and all(round(cell, 2) == cell for cell in fractions)
    return [f"{cell:,.2f}" if in_cents and type(cell) in (int, float) else str(cell)[:500] for cell in column]


def _common(old: list[str], new: list[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False)))
