"""Gives each column one type. How a value is read is decided by its whole column, and then by the other columns."""

import re
from collections.abc import Callable, Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from typing import Any, TypeVar

from sidekick_core.documents.currencies import usual_sign
from sidekick_core.documents.tables.dates import compact_date, scan_date
from sidekick_core.documents.tables.numbers import narrowed, scan_number, to_number
from sidekick_core.errors import SidekickError

T = TypeVar("T")

NO_VALUE = frozenset({"", "-", "--", "–", "—", "n/a", "na", "n.a.", "#n/a", "null", "none", "nan"})
# Leading zeros, more digits than a spreadsheet keeps, or a telephone number.
_IDENTIFIER = re.compile(r"0\d[\d ]*|\d{16,}|\+\d[\d ]{8,}\d")
# Spreadsheets keep text from being a number or a formula as ="007" or '=A1.
_PROTECTED = re.compile(r'="([^"]*)"|\'(\'*\s*[-+=@\d].*)', re.DOTALL)
_NAMES_A_DATE = re.compile(r"(?<!\bto[ _-])(?:\b|(?<=_))(?:date|fecha)(?:\b|_)|datum|buchungstag", re.IGNORECASE)
_NAMES_AN_ID = re.compile(r"\b(?:code|account|invoice|id|no|nr|number|ref\w*|version|section|konto)\W*$", re.IGNORECASE)
_ORDER_WORDS = {"DMY": "day first", "MDY": "month first", "YMD": "year first"}


def _scanned(texts: Iterable[str], scan: Callable[[str], T | None]) -> dict[str, T]:
    return {text: found for text in texts if (found := scan(text))}


class Column:
    def __init__(self, name: str, cells: list[Any], lines: list[int], *, as_text: bool = False) -> None:
        self.name, self._cells, self._lines = name, cells, lines
        self.kind = "text"
        self.notes: list[str] = []
        self._texts = [cell for cell in dict.fromkeys(cells) if isinstance(cell, str) and cell.lower() not in NO_VALUE]
        self._numbers = _scanned(self._texts, scan_number)
        self._dates = _scanned((text for text in self._texts if text not in self._numbers), scan_date)
        if not as_text:
            self._take_numbers_as_dates()
            self._choose_kind()

    @property
    def marks(self) -> set[str]:
        """The decimal marks that its values prove."""
        return {number.mark for number in self._numbers.values()} - {""} if self.kind == "number" else set()

    @property
    def orders(self) -> set[str]:
        """The date orders that fit all its values; empty if none of them depends on an order."""
        fits = [set(readings) for readings in self._dates.values() if "" not in readings]
        if self.kind != "date" or not fits:
            return set()
        common = set.intersection(*fits)
        return common - {"YMD"} or common  # 24/01/15 has its year first only if nothing else fits

    def values(self, mark: str, order: str, *, given_order: str) -> list[Any]:
        """`mark` and `order` are the table's, for values that their own column leaves in doubt."""
        if self.kind == "text":
            return [unprotected(cell) or None for cell in self._cells]
        typed: dict[str, Any]
        if self.kind == "number":
            typed = self._read_numbers(mark)
        elif self.kind == "date":
            typed = self._read_dates(order, given_order)
        else:
            typed = {text: text.lower() == "true" for text in self._texts}
        if odd := [text for text in self._texts if text not in typed]:
            examples = ", ".join(map(self._where, odd[:3]))
            self.notes.append(f"In {self.name}, {len(odd)} value(s) are no {self.kind} and stay text: {examples}.")
            typed |= {text: text for text in odd}
        values = [typed.get(cell) if isinstance(cell, str) else cell for cell in self._cells]
        return _of_one_type(values)

    def _where(self, text: str) -> str:
        return f"“{text[:60]}” (line {self._lines[self._cells.index(text)]})"

    def _take_numbers_as_dates(self) -> None:
        """20240131 under any heading but an identifier's, and under a date's the count of days that Excel stores."""
        words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name)
        names_a_date, days = _NAMES_A_DATE.search(words), dict[Any, date]()
        if _NAMES_AN_ID.search(words.replace("_", " ")) and not names_a_date:
            return
        for cell in chain(self._numbers, (cell for cell in self._cells if type(cell) in (int, float))):
            if day := compact_date(cell):
                days[cell] = day
            elif names_a_date and re.fullmatch(r"[2-5]\d{4}(?:\.\d+)?", str(cell)):
                days[cell] = datetime(1899, 12, 30) + timedelta(seconds=round(float(cell) * 86400))
            else:
                return
        if days:
            self.notes.append(f"In {self.name}, numbers such as {next(iter(days))} were read as dates.")
            self._cells = [days.get(cell, cell) for cell in self._cells]
            self._texts, self._numbers = [text for text in self._texts if text not in days], {}

    def _choose_kind(self) -> None:
        given = [cell for cell in self._cells if not isinstance(cell, str) or cell.lower() not in NO_VALUE]
        numbers = sum(cell in self._numbers or type(cell) in (int, float) for cell in given)
        dates = sum(cell in self._dates or isinstance(cell, date) for cell in given)
        if not given:
            return
        if dates * 2 >= len(given):
            self.kind = "date"
        elif numbers * 2 >= len(given):
            self.kind = "text" if self._holds_identifiers() or self._has_mixed_meanings() else "number"
        elif all(str(cell).lower() in ("true", "false") for cell in given):
            self.kind = "true/false"

    def _holds_identifiers(self) -> bool:
        if shortened := next((text for text in self._numbers if re.fullmatch(r"\d[.,]\d{1,5}E\+1\d", text)), None):
            self.notes.append(f"If {self.name} holds identifiers, {self._where(shortened)} lost digits when saved.")
        if all(re.fullmatch(r"(?:0[1-9]|1[0-2])\.(?:19|20)\d\d", str(cell)) for cell in self._cells):
            return True  # months, such as 01.2024
        has_fractions = any(re.search("[.,]", text) for text in self._numbers)
        if has_fractions and _NAMES_AN_ID.search(self.name):  # 0100.10, or 1.10 beside 1.1
            values = {Decimal(number.with_point) for number in self._numbers.values() if number.with_point}
            is_dotted = not any("," in text for text in self._numbers)
            return is_dotted and (len(values) < len(self._numbers) or any(re.match(r"0\d", t) for t in self._numbers))
        return not has_fractions and any(map(_IDENTIFIER.fullmatch, map(narrowed, self._texts)))

    def _has_mixed_meanings(self) -> bool:
        numbers = self._numbers.values()
        if len(units := self._units()) > 1:
            self.notes.append(f"{self.name} mixes {' and '.join(units)}, so it stays text.")
            return True
        # On a card statement the unmarked amounts are the debits; elsewhere they are not.
        if any(n.credit for n in numbers) and any(not n.credit and n.plain(".")[0] != "-" for n in numbers):
            self.notes.append(f"{self.name} marks only some amounts CR, so their signs are unclear and it stays text.")
            return True
        return False

    def _units(self) -> list[str]:
        return sorted({usual_sign(number.unit) for number in self._numbers.values()} - {""})

    def _read_numbers(self, table_mark: str) -> dict[str, Any]:
        marks = self.marks
        mark = next(iter(marks)) if len(marks) == 1 else table_mark
        if not mark and (doubtful := next((text for text, n in self._numbers.items() if n.in_doubt), None)):
            number = self._numbers[doubtful]
            raise SidekickError(
                f"In column {self.name}, {self._where(doubtful)} is ambiguous: {number.with_point} with a decimal "
                f'point, {number.with_comma} with a decimal comma. Pass decimal="." or decimal=",", or ask the user.'
            )
        if self._units() and (bare := next((t for t, n in self._numbers.items() if not n.unit and t.strip("0.,")), "")):
            self.notes.append(f"In {self.name}, {self._where(bare)} has no {self._units()[0]}, unlike other values.")
        self.kind += "".join(" (1% = 0.01)" if unit == "%" else f" ({unit})" for unit in self._units())
        return {text: to_number(n.plain(mark), percent=n.unit == "%") for text, n in self._numbers.items()}

    def _read_dates(self, table_order: str, given_order: str) -> dict[str, Any]:
        ordered = {text: readings for text, readings in self._dates.items() if "" not in readings}
        order = self._order(ordered, table_order, given_order) if ordered else ""
        self.kind += f" ({_ORDER_WORDS[order]})" if order else ""
        days = {text: readings.get("") or readings[order] for text, readings in self._dates.items()}
        recent = range(2000, date.today().year + 2)
        if guessed := next(
            (t for t, day in days.items() if day.year not in recent and str(day.year) not in narrowed(t)), ""
        ):
            self.notes.append(f"In {self.name}, {self._where(guessed)} names no century: read as {days[guessed].year}.")
        return days

    def _order(self, ordered: dict[str, dict[str, date]], table_order: str, given_order: str) -> str:
        if given_order and all(given_order in readings for readings in ordered.values()):
            return given_order
        orders = self.orders
        if len(orders) == 1:
            return orders.pop()
        if not orders:
            examples = (next((text for text in ordered if order not in ordered[text]), "") for order in ("MDY", "DMY"))
            raise SidekickError(
                f"Column {self.name} mixes date orders: {' and '.join(map(self._where, dict.fromkeys(examples)))}. "
                f"Correct the file, or pass text=[{self.name!r}] to keep the column as text."
            )
        if table_order in orders:
            return table_order
        doubtful = next((text for text, readings in ordered.items() if readings["DMY"] != readings["MDY"]), None)
        # No country writes the month first with dots.
        if doubtful is None or all(re.match(r"\d+\.", text) for text in ordered):
            return "DMY"
        raise SidekickError(
            f"In column {self.name}, {self._where(doubtful)} is ambiguous: the day or the month may come first. "
            'Pass dates="DMY" or dates="MDY", or ask the user.'
        )


def unprotected(cell: Any) -> str:
    protected = _PROTECTED.fullmatch(text := str(cell))
    return (protected[1] or protected[2] or "") if protected else text


def _of_one_type(values: list[Any]) -> list[Any]:
    """Python will not compare a date with a datetime, nor add a float to a Decimal."""
    types = set(map(type, values))
    if Decimal in types:
        return [Decimal(str(value)) if type(value) is float else value for value in values]
    if float in types:
        return [float(value) if type(value) is int else value for value in values]
    if datetime not in types:
        return values
    if all(value.time() == time() for value in values if type(value) is datetime):
        return [value.date() if type(value) is datetime else value for value in values]
    return [datetime.combine(value, time()) if type(value) is date else value for value in values]
