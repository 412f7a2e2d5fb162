"""Text cut into sentences and table cells, each knowing the words that stand over it."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass

_PROGRAM = re.compile(
    r"^[ \t]*```(?:sh|bash|zsh|shell|console|powershell|python|py|js|javascript|ts|typescript|sql|php|perl|ruby|awk"
    r"|go|rust|java|c|cpp|xml|nginx|dockerfile|makefile|latex|excel)[ \t]*\n(?:(?![ \t]*```).*\n)*",
    re.MULTILINE | re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!approx\.)(?<!\best\.)(?<!\bca\.)(?<!\bc\.)\s+(?=[^\d\s])|\n", re.I)
_LIST_ITEM = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s")
_DELIMITERS = {"\t": r"\S\t+\S", ";": r"\S;\S", ",": r"[^\d\s],[^\s\"”*]|\d,[^\d\s*]|\S,\"\S"}


@dataclass(frozen=True)
class Cell:
    """A table's cell, or a sentence."""

    text: str
    line: int
    column: int | None = None
    header: str = ""  # the top of its column
    label: str = ""  # the cells of its row that hold no figures
    row: str = ""
    lead: str = ""  # the heading and the sentence that introduce its table or list


def without_programs(text: str) -> str:
    """In a program, `$1` is no price and an address is no citation."""
    return _PROGRAM.sub("", text)


def without_emphasis(text: str) -> str:
    return re.sub(r"\*{2,}|__|`|\\(?=[^\w\s]|_)", "", text)


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def cells(text: str) -> Iterator[Cell]:
    heading, lead, delimiter = "", "", ""
    headers: list[str] = []
    for number, line in enumerate(text.splitlines()):
        previous, delimiter = delimiter, _delimiter(line, delimiter)
        above = f"{heading}\n{lead}"
        if delimiter:
            row = _split(line, delimiter)
            headers = headers if delimiter == previous else row
            label = " ".join(cell for cell in row if not re.search(r"\d", cell))[:200]
            for column, cell in enumerate(row):
                header = headers[column][:200] if column < len(headers) and row is not headers else ""
                yield Cell(cell, number, column, header, label, line[:300], above)
        elif parts := sentences(line):
            is_item = _LIST_ITEM.match(line)
            yield from (Cell(part, number, lead=above if is_item else heading) for part in parts)
            if line.startswith("#"):
                heading, lead = line[:200], ""
            elif not is_item or line.rstrip().endswith(":"):
                lead = parts[-1][-200:]


def _delimiter(line: str, previous: str) -> str:
    if line.count("|") > 1:
        return "|"
    if previous and previous in line:
        return previous
    return next((mark for mark, sign in _DELIMITERS.items() if mark in line and re.search(sign, line)), "")


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == "|" or len(line) >= csv.field_size_limit():
        return [cell.strip() for cell in line.strip().strip(delimiter).split(delimiter)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]
