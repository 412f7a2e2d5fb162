"""What an action is about, in the page's own words (summary.js), as the rows of a card."""

import re
from collections.abc import Iterator

from pydantic import BaseModel

from sidekick_core.browser.guard.vocabulary import MONEY, PRICE, says
from sidekick_core.browser.reading.controls import Field

Row = tuple[str, str]

_LONGEST_LINE = 200
_LONGEST_VALUE = 2000
_LONGEST_PASSAGE = 240
_MOST_ROWS = 30
_TOKEN = re.compile(r"csrf|xsrf|token|nonce|sectok|viewstate|^__|^query$|^extensions ", re.I)
_CONTROL = re.compile(r'\w+ "[^"]*" \[ref=\w+\]|\[ref=\w+\]|^#+ ')


class Line(BaseModel):
    cells: list[str]  # what stands side by side
    is_heading: bool = False
    is_link: bool = False

    @property
    def text(self) -> str:
        return " ".join(self.cells)


class Entry(Field):
    type: str = ""


class Summary(BaseModel):
    subject: str = ""  # the page's main heading
    fields: list[Entry] = []
    selected: list[str] = []
    lines: list[Line] = []  # of the part of the page that names amounts
    carried: list[Row] = []  # by the held requests
    choices: list[str] = []  # pressed in a menu before it sent anything
    deeds: list[str] = []  # named by the requests or the form's address
    complaints: list[str] = []
    prompts: list[str] = []  # the open dialogs and the text fields
    is_gone: bool = False  # the control has left the page

    def entered(self) -> list[Row]:
        return [(field.label or "Field", _cut(field.value)) for field in self.fields]

    def selection(self) -> list[Row]:
        return _at_most([("Selected", row[:_LONGEST_LINE]) for row in self.selected])

    def sent(self) -> list[Row]:
        """What the request carries that the fields have not shown."""
        shown = {" ".join(field.value.split()) for field in self.fields} | {""}
        rows = [
            (name or "Content", _cut(value))
            for name, value in dict.fromkeys(self.carried)
            if " ".join(value.split()) not in shown and not (_TOKEN.search(name) and " " not in value.strip()[:40])
        ]
        return _at_most(rows)

    def amounts(self) -> list[Row]:
        """Each line that names an amount, under the label that the page gives it."""
        return _at_most([row for is_amount, row in self._rows() if is_amount])

    def passages(self) -> list[Row]:
        """The short passages among the amounts, such as an address, each under its heading."""
        return [row for is_amount, row in self._rows() if not is_amount][-6:]

    def _rows(self) -> Iterator[tuple[bool, Row]]:
        # A bare "12.50" is a version or a time, unless the page speaks of money.
        is_about_money = any(PRICE.search(line.text) or says("total", line.text) for line in self.lines)
        heading, spare, plain = "", "", list[Line]()
        for line in [*self.lines, Line(cells=[""], is_heading=True)]:
            is_amount = is_about_money and len(line.text) <= _LONGEST_LINE and MONEY.search(line.text)
            if not (is_amount or line.is_heading):
                plain.append(line)
                continue
            label, value = _split(line.cells) if is_amount else ("", "")
            above = plain[-1].text[:80] if plain else heading
            # A note such as "Including $3 in taxes" may stand between a label and its amount.
            label, spare = label or above or spare, above if label else ""
            passage = "\n".join(one.text for one in plain if not one.is_link)
            if line.is_heading and not is_amount and heading and 0 < len(passage) <= _LONGEST_PASSAGE:
                yield False, (heading, passage)
            if is_amount:
                yield True, (label or "Amount", value)
            heading, plain = "" if is_amount else line.text[:80], []


def lines_in(page_text: str) -> list[Line]:
    """From the text that the worker read, for a page that cannot be asked any more."""
    rows = ([_CONTROL.sub("", cell).strip() for cell in line.split("|")] for line in page_text.splitlines())
    return [Line(cells=cells) for row in rows if (cells := list(filter(None, row)))]


def _split(cells: list[str]) -> Row:
    """A line's label and the rest of it. In a single run of text, the label is all that precedes the last amount."""
    if len(cells) > 1 and not MONEY.fullmatch(cells[0]):
        return cells[0].rstrip(": "), " · ".join(cells[1:])
    text = " · ".join(cells)
    last = [*MONEY.finditer(text)][-1]
    label = text[: last.start()].rstrip("-−–(+ ")
    if not re.search(r"[^\W\d]", MONEY.sub("", re.sub(r"\b[A-Z]{3}$", "", label))):
        return "", text
    return label.rstrip(":· "), text[len(label) :].strip()


def _cut(value: str) -> str:
    return value if len(value) <= _LONGEST_VALUE else f"{value[:_LONGEST_VALUE]}… ({len(value):,} characters)"


def _at_most(rows: list[Row]) -> list[Row]:
    """A long list loses its middle, since a summary ends with what is to be paid."""
    if len(rows) <= _MOST_ROWS:
        return rows
    half = _MOST_ROWS // 2
    totals = [row for row in rows[half:-half] if says("total", row[0])][-5:]
    return [*rows[:half], ("…", f"and {len(rows) - 2 * half - len(totals):,} more"), *totals, *rows[-half:]]
