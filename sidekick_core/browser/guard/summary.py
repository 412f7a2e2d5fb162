"""What an action is about, in the page's own words (summary.js), as the rows of a card."""

import base64
import io
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import Literal

from pydantic import BaseModel

from sidekick_core.browser.guard.vocabulary import MONEY, PRICE, says
from sidekick_core.browser.reading.controls import Field
from sidekick_core.text import shorten

Row = tuple[str, str]
ELSEWHERE = "Also on the page"

_LONGEST_LINE = 200
_LONGEST_VALUE = 2000
_LONGEST_PASSAGE = 240
_MOST_ROWS = 30
_GAP = 8  # pixels between two pictures
_CLOSE = ("own", "near")
_MOST_ELSEWHERE = 6
_MOST_CARRIED = 12
_TOKEN = re.compile(r"csrf|xsrf|token|nonce|sectok|viewstate|^__|^query$|^extensions ", re.I)
_CONTROL = re.compile(r'\w+ "[^"]*" \[ref=\w+\]|\[ref=\w+\]|^#+ ')


class Line(BaseModel):
    cells: list[str]  # what stands side by side
    # In the control's own form, dialog or row; on the way to it; anywhere else; or in a choice or another offer.
    place: Literal["own", "near", "far", "option"] = "near"
    block: str = ""  # the same for all lines of one part of the page, such as a side column
    is_heading: bool = False
    is_link: bool = False
    is_listed: bool = False  # in a row of a list or a table, outside the control's own form

    @property
    def text(self) -> str:
        return " ".join(self.cells)


class Summary(BaseModel):
    fields: list[Field] = []
    selected: list[str] = []
    lines: list[Line] = []  # of the whole page, if it names any amount
    carried: list[Row] = []  # by the held requests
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
        # More than a person would enter is the app's own state, such as its layout.
        return rows if len(rows) <= _MOST_CARRIED else []

    def amounts(self, without_lists: bool = False) -> list[Row]:
        """The lines of the bill, each under the label that the page gives it."""
        return _at_most([self._priced[at] for at in self._bill if not (without_lists and self.lines[at].is_listed)])

    def elsewhere(self) -> list[Row]:
        """The page's other amounts. The largest come first, in case one is a total that no known word names."""
        others = [at for at in self._priced if at not in self._bill and self.lines[at].place != "option"]
        texts = list(dict.fromkeys(" ".join(self._priced[at]) for at in sorted(others, key=self._size, reverse=True)))
        if len(texts) > _MOST_ELSEWHERE:
            texts[_MOST_ELSEWHERE:] = [f"and {len(texts) - _MOST_ELSEWHERE:,} more"]
        return [(ELSEWHERE, text) for text in texts]

    def passages(self) -> list[Row]:
        """The short passages among the amounts, such as an address, each under its heading."""
        rows = [row for at, is_amount, row in self._rows() if not is_amount and self.lines[at].place in _CLOSE]
        return rows[-6:]

    def every_amount(self) -> list[str]:
        """Wherever it stands, since any that changes makes another card."""
        return sorted(amount for at in self._priced for amount in MONEY.findall(self.lines[at].text))

    def to_picture(self) -> list[int]:
        """The lines that a picture must include: the totals, or else the largest of the bill and of the page."""
        shown = [at for at in self._priced if self.lines[at].place != "option"]
        largest = [max(lines, key=self._size) for lines in (self._bill, shown) if lines]
        return sorted(self._totals, key=self._size, reverse=True) or largest

    def feeds_list(self) -> bool:
        """Whether a list beside the form holds earlier entries: a sum is typed in, or its fields head a table."""
        labels = {field.label.strip("*: ") for field in self.fields}
        heads = (line.cells for line in self.lines if line.place != "own" and not re.search(r"\d", line.text))
        is_sum_typed = any(MONEY.fullmatch(field.value.strip()) for field in self.fields)
        return is_sum_typed or any(len(labels.intersection(cells)) > 1 for cells in heads)

    @cached_property
    def _priced(self) -> dict[int, Row]:
        return {at: row for at, is_amount, row in self._rows() if is_amount}

    @cached_property
    def _totals(self) -> list[int]:
        """The lines that say so. Failing that, in any language, those that are the sum of the lines above them."""
        shown = [at for at in self._priced if self.lines[at].place != "option"]
        if named := [at for at in shown if says("total", self._priced[at][0])]:
            return named
        blocks = ([*group] for _, group in groupby(shown, lambda at: self.lines[at].block))
        return [last for *above, last in blocks if len(above) > 1 and sum(map(self._size, above)) == self._size(last)]

    @cached_property
    def _bill(self) -> dict[int, None]:
        """The amounts on the way to the control, and wherever else a total stands, those that lead up to it."""
        ends = {self.lines[at].block: at for at in self._totals}
        lines = ((at, self.lines[at]) for at in self._priced if self.lines[at].place != "option")
        return dict.fromkeys(at for at, line in lines if line.place in _CLOSE or at <= ends.get(line.block, -1))

    def _size(self, at: int) -> int:
        """A line's largest amount, in hundredths."""
        figures = (re.sub(r"[^\d.,]", "", amount).strip(".") for amount in MONEY.findall(self.lines[at].text))
        return max(int(re.sub(r"\D", "", one)) * (1 if re.search(r"[.,]\d\d$", one) else 100) for one in figures)

    def _rows(self) -> Iterator[tuple[int, bool, Row]]:
        """Each amount and each headed passage, with its line's number and whether it is an amount."""
        # A bare "12.50" is a version or a time, unless the page speaks of money.
        is_about_money = any(PRICE.search(line.text) or says("total", line.text) for line in self.lines)
        heading, spare, plain = "", "", list[Line]()
        for at, line in enumerate([*self.lines, Line(cells=[""], is_heading=True)]):
            is_amount = is_about_money and MONEY.search(line.text)
            if not (is_amount or line.is_heading):
                plain.append(line)
                continue
            label, value = _split(line.cells) if is_amount else ("", "")
            above = shorten(plain[-1].text, 80) if plain else heading
            # A note such as "Including $3 in taxes" may stand between a label and its amount.
            label, spare = label or above or spare, above if label else ""
            passage = "\n".join(one.text for one in plain if not one.is_link and one.place in _CLOSE)
            if not is_amount and heading and 0 < len(passage) <= _LONGEST_PASSAGE:
                yield at - len(plain) - 1, False, (heading, passage)
            if is_amount:
                yield at, True, (label or "Amount", value)
            heading, plain = "" if is_amount else shorten(line.text, 80), []


def one_picture(pictures: list[str]) -> str:
    """JPEGs in base 64, one under another, as the address that a card takes."""
    if len(pictures) > 1:
        from PIL import Image

        parts = [Image.open(io.BytesIO(base64.b64decode(picture))) for picture in pictures]
        size = (max(part.width for part in parts), sum(part.height + _GAP for part in parts) - _GAP)
        whole, top, file = Image.new("RGB", size, "#d4d4d8"), 0, io.BytesIO()
        for part in parts:
            whole.paste(part, ((whole.width - part.width) // 2, top))
            top += part.height + _GAP
        whole.save(file, "JPEG", quality=85)
        pictures = [base64.b64encode(file.getvalue()).decode()]
    return f"data:image/jpeg;base64,{pictures[0]}"


def lines_in(page_text: str) -> list[Line]:
    """From the text that the worker read, for a page that cannot be asked any more."""
    rows = ([_CONTROL.sub("", cell).strip() for cell in line.split("|")] for line in page_text.splitlines())
    return [Line(cells=cells) for row in rows if (cells := list(filter(None, row)))]


def _split(cells: list[str]) -> Row:
    """A line's label and the rest of it. In a single run of text, the label is all that precedes the last amount."""
    text = " · ".join(cells)
    if len(text) > _LONGEST_LINE:  # small print, of which the words around each amount will do
        return "Small print:", " … ".join(
            re.findall(rf"(?:\S+ ){{0,6}}\S*?(?:{MONEY.pattern})\S*(?: \S+){{0,4}}", text[:5000])[:4]
        )
    if len(cells) > 1 and not MONEY.fullmatch(cells[0]):
        # A quantity or a number may stand before the name.
        words = next((at for at, cell in enumerate(cells[:-1]) if re.search(r"[^\W\d]{2}", cell)), 0) + 1
        return " ".join(cells[:words]).rstrip(": "), " · ".join(cells[words:])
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
