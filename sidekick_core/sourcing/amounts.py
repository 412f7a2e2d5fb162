"""Checks each sum of money in a text against what was read, given or computed."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property

from pydantic import BaseModel

from sidekick_core.conversation.events import Replied
from sidekick_core.conversation.view import View
from sidekick_core.sourcing.arithmetic import derive, is_round_figure_for, rounds_to, sums_of, work_out
from sidekick_core.sourcing.money import Amount, amounts_in, numbers_in, without_programs
from sidekick_core.sourcing.provenance import Provenance, text_of, user_words

_MOST_GIVEN = 4


class Unsourced(BaseModel):
    item: str
    admitted: bool = False
    formula: str = ""


def unconfirmed_amounts(text: str, view: View) -> list[str]:
    """For the card of a push or a mail: each amount that no source bears out. Blocks while it reads the sources."""
    if not amounts_in(text):
        return []
    invented, unconfirmed = AmountCheck(view, Provenance(view)).review(text)
    return invented + unconfirmed


class AmountCheck:
    def __init__(
        self, view: View, seen: Provenance, ruled: Sequence[Unsourced] = (), *, says_it_looked: bool = False
    ) -> None:
        self._view, self._seen, self._says_it_looked = view, seen, says_it_looked
        self._request = "\n".join([*view.task.user_words, view.task.criteria, view.task.started.background])
        self._budgets = [amount.readings[0] for amount in amounts_in("\n".join(user_words(view)))][-_MOST_GIVEN:]
        self._ruled = {value: each for each in ruled for value in numbers_in(each.item)}
        self._sourced, self._guesswork = sorted(seen.amounts), sorted(seen.guesswork)
        self._has_read, self._has_read_now = (
            any(map(seen.has_read_sources, view.tasks)),
            seen.has_read_sources(view.task),
        )
        self._sums = {total for prices in seen.price_lists for total in sums_of(prices)}

    def review(self, text: str) -> tuple[list[str], list[str]]:
        """The amounts that fail, and those that pass as unconfirmed."""
        if not self._has_read and not self._says_it_looked:
            return [], []
        text = without_programs(text)
        amounts, words = amounts_in(text, self._seen.price_headers), f"{self._request}\n{text}"
        confirmed = self._confirm(text, amounts)
        if len(confirmed) < len(amounts):
            confirmed |= {i: a.readings[0] for i, a in enumerate(amounts) if a.readings[0] in self._shown_elsewhere}
            in_files = self._in_files if len(self._in_files) <= _MOST_GIVEN else []
            confirmed = derive(amounts, confirmed, self._budgets + in_files, words)
        unknowable = self._seen.saw_image or (self._has_read and not self._has_read_now)
        firm = {amounts[index].line: amounts[index].currency for index in confirmed}
        rest = {index: amount for index, amount in enumerate(amounts) if index not in confirmed}
        excused = {i: a.readings[0] for i, a in rest.items() if unknowable or self._is_excused(a, firm)}
        passing = set(derive(amounts, excused | confirmed, self._budgets, words).values()) if excused else set()
        passes = {amount.written: amount.readings[0] in passing for amount in rest.values()}
        return [each for each in passes if not passes[each]], [each for each in passes if passes[each]]

    def _confirm(self, text: str, amounts: list[Amount]) -> dict[int, Decimal]:
        sourced = {i: value for i, amount in enumerate(amounts) if (value := self._source_of(amount)) is not None}
        return derive(amounts, sourced, self._budgets, f"{self._request}\n{text}")

    def _source_of(self, amount: Amount) -> Decimal | None:
        """The amount's value, if a source has it or its terms, or it merely drops the source's cents or digits."""
        for value in amount.readings:
            if value in self._seen.amounts or value in self._sums:
                return value
        value = amount.readings[0]
        if _is_scaled(value) and not self._sums.isdisjoint({value.scaleb(-6), value.scaleb(-9)}):
            return value
        if (ruled := self._ruled.get(value)) and ruled.formula:
            result = work_out(ruled.formula, self._seen.figures | self._seen.amounts)
            if result is not None and (rounds_to(result, value) or _abbreviates(amount, [result])):
                return value
        drops_cents = any(rounds_to(exact, value) and _is_finer(exact, value) for exact in _near(self._sourced, value))
        return value if drops_cents or _abbreviates(amount, self._sourced) else None

    def _is_excused(self, amount: Amount, firm: dict[int, str]) -> bool:
        """Whether it is an estimate is for the judge to say. Where it does not, only signs and figures can."""
        value = amount.readings[0]
        if any(rounds_to(guess, value) for guess in _near(self._guesswork, value)):
            return True
        if value in self._ruled:
            return self._ruled[value].admitted
        is_conversion = firm.get(amount.line, amount.currency) != amount.currency
        is_round = value % 50 == 0 and len(value.normalize().as_tuple().digits) <= 2 and not _is_scaled(value)
        is_bound = is_round and any(-value / 10 <= value - exact <= value / 4 for exact in _near(self._sourced, value))
        return is_conversion or is_bound or bool(re.search("[~≈]", amount.before + amount.header))

    def _confirmed_in(self, texts: list[str]) -> list[Decimal]:
        values = (value for text in texts for value in self._confirm(text, amounts_in(text)).values())
        return list(dict.fromkeys(values))

    @cached_property
    def _in_files(self) -> list[Decimal]:
        return self._confirmed_in([text_of(step.args) for step in [*self._view.steps.values()] if step.facts.files])

    @cached_property
    def _shown_elsewhere(self) -> set[Decimal]:
        """A total may be repeated without its parts once a file, a message or a reply has shown the working."""
        replies = [event.text for event in self._view.events if isinstance(event, Replied)]
        messages = [text_of(step.final_args) for step in [*self._view.steps.values()] if step.asked]
        return {*self._in_files, *self._confirmed_in(replies + messages)}


def _abbreviates(amount: Amount, sourced: list[Decimal]) -> bool:
    """$4.3B for 4,312 million. Any word after a figure may be a multiplier, here or in the source."""
    value = amount.readings[0]
    if _is_scaled(value) and any(is_round_figure_for(exact, value) for exact in _near(sourced, value)):
        return True
    if not (_is_scaled(value) or (re.match(r" ?[^\W\d]{2}", amount.after) and value % 1)):
        return False
    shifted = (value.scaleb(power) for power in (-9, -6, 3, 6, 9))
    return any(is_round_figure_for(exact, each) for each in shifted for exact in _near(sourced, each) if exact)


def _near(values: list[Decimal], value: Decimal) -> list[Decimal]:
    place = bisect_left(values, value)
    return values[max(0, place - 1) : place + 1]


def _is_scaled(value: Decimal) -> bool:
    return int(value.as_tuple().exponent) > 0


def _is_finer(exact: Decimal, value: Decimal) -> bool:
    return int(exact.normalize().as_tuple().exponent) < min(0, int(value.normalize().as_tuple().exponent))
