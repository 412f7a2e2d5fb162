"""A browser card's rows, arranged to be read: what is sent, and then the page's amounts as a receipt."""

from itertools import groupby, takewhile
from typing import NamedTuple

from sidekick_core.browser.guard.summary import ELSEWHERE
from sidekick_core.browser.guard.vocabulary import MONEY
from sidekick_core.conversation.events import Approval

_LONGEST_AMOUNT = 80


class PageSummary(NamedTuple):
    facts: list[tuple[str, list[str]]]  # rows that share a label, such as those selected, stand under it once
    receipt: list[tuple[str, str]]


def page_summary(approval: Approval) -> PageSummary:
    rows = [row for row in approval.details if not _repeats_title(row, approval.title)]
    split = len(rows) - len(list(takewhile(_is_amount, reversed(rows))))
    facts = [(label, [value for _, value in same]) for label, same in groupby(rows[:split], lambda row: row[0])]
    return PageSummary(facts, rows[split:])


def _repeats_title(row: tuple[str, str], title: str) -> bool:
    _, quote, name = row[1].partition("“")
    return row[0] == "Control" and bool(quote) and quote + name in title


def _is_amount(row: tuple[str, str]) -> bool:
    if row[0] == ELSEWHERE:
        return False
    return row[0] == "…" or (len(row[1]) <= _LONGEST_AMOUNT and "\n" not in row[1] and bool(MONEY.search(row[1])))
