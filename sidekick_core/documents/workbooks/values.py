"""What a cell can be given. Only a `Formula` computes: text stays text, whatever it begins with."""

import math
import re
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from sidekick_core.documents.tables.numbers import without_noise
from sidekick_core.errors import SidekickError

SHEET_ROWS, SHEET_COLUMNS, CELL_LENGTH = 1_048_576, 16_384, 32_767
_LINK = re.compile(r"https?://[^\s<>\"]{3,2000}", re.IGNORECASE)


@dataclass(frozen=True)
class Formula:
    text: str
    number_format: str = ""


def is_formula(value: Any) -> bool:
    """As `formula()` hands one out of run_python, in a form that no text or JSON can take."""
    return type(value) is tuple and len(value) == 3 and value[0] == b"formula"


def plain(value: Any) -> Any:
    if is_formula(value):
        return Formula("=" + str(value[1]).strip().removeprefix("="), str(value[2]))
    if isinstance(value, float):
        return without_noise(value) if math.isfinite(value) else str(value)
    return value if value is None or isinstance(value, str | int | Decimal | date | time | Formula) else str(value)


def for_a_sheet(value: Any) -> Any:
    """As text where a spreadsheet would lose digits or a time zone."""
    most = 1e15 if type(value) is int else 1e13
    loses_digits = isinstance(value, int | Decimal) and not math.fabs(Decimal(value)) < most
    if loses_digits or (isinstance(value, datetime | time) and value.tzinfo):
        return str(value)
    if not isinstance(value, str):
        return value
    if len(value) > CELL_LENGTH:
        raise SidekickError(f"A text exceeds the {CELL_LENGTH:,} characters that Excel holds in a cell. Write a .csv.")
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "", value)


def is_link(value: Any) -> bool:
    return isinstance(value, str) and bool(_LINK.fullmatch(value))


def note_on_dead_formulas(values: Any) -> list[str]:
    dead = next((value for value in values if isinstance(value, str) and re.match("=.", value)), None)
    return (
        [f'{dead[:60]!r} was stored as text. If it is your own formula, pass formula("=…") in a .xlsx.'] if dead else []
    )
