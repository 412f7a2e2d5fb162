"""A table's rows before anything is known about them."""

import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

from sidekick_core.errors import SidekickError
from sidekick_core.text import shorten

MAX_CELLS = 2_000_000  # as dicts, they must fit into the memory that code may use
_INVISIBLE = str.maketrans("\xa0\u202f\u2007\u2009\u3000", " " * 5, "\u200b\u200e\u200f\ufeff\xad")


class Row(NamedTuple):
    line: int  # in the file or sheet, from 1
    cells: list[Any]  # "" where empty, and with no empty ones at the end
    width: int  # counting those

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    def __str__(self) -> str:
        text = " | ".join(str(cell) for cell in self.cells if cell != "")
        return f"line {self.line} “{shorten(text, 80)}”"


def trimmed(text: str) -> str:
    """Without what nobody sees, and what would make two equal categories differ."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return text.strip(" \t\r\n\0")


def filled_rows(numbered: Iterable[tuple[int, list[Any]]], name: str) -> Iterable[Row]:
    count = 0
    for line, cells in numbered:
        width = len(cells)
        while cells and cells[-1] == "":
            cells.pop()
        if (count := count + len(cells)) > MAX_CELLS:
            raise SidekickError(f"{name} is over the limit of {MAX_CELLS:,} cells. Split it up.")
        if cells:
            yield Row(line, cells, width)
