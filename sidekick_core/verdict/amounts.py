"""Checks each sum of money in a text against what was read, given or computed."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property

from sidekick_core.conversation.events import Replied
from sidekick_core.conversation.view import View
from sidekick_core.verdict.arithmetic import derive, is_round_figure_for, rounds_to
from sidekick_core.verdict.hedges import hedged
from sidekick_core.verdict.layout import without_programs
from sidekick_core.verdict.money import Amount, amounts_in
from sidekick_core.verdict.phrases import NEGATED
from sidekick_core.verdict.provenance import Provenance, text_of, user_words

_MOST_GIVEN = 4
_AT_MOST = re.compile(r"\b(?:under|below|less than|up to|within|at most|no more than)\s*$", re.IGNORECASE)
_AT_LEAST = re.compile(r"\b(?:over|above|more than|at least|upwards of)\s*$", re.IGNORECASE)
_BAND = re.compile(r"\bbetween \S*(?: and )?#|#\S* (?:price )?(?:range|band|bracket)\b")
_ASKS_TO_INVENT = re.compile(
    r"(?<!not )(?<!n[’']t )(?<!never )\b(?:make up|invent|dream up|fictional|imaginary|hypothetical"
    r"|(?:write|tell)(?: \w+){1,4} (?:story|poem|song|joke|sketch|limerick))\b",
    re.IGNORECASE,
)


@dataclass
class Findings:
    invented: list[str] = field(default_factory=list)
    unconfirmed: list[str] = field(default_factory=list)


def unconfirmed_amounts(text: str, view: View) -> list[str]:
    """For the card of a push or a mail: each amount that no source bears out. Blocks while it reads the sources."""
    if not amounts_in(text):
        return []
    findings = AmountCheck(view, Provenance(view)).review(text)
    return findings.invented + findings.unconfirmed


class AmountCheck:
    def __init__(self, view: View, seen: Provenance) -> None:
        self._view, self._seen = view, seen
        self._sourced, self._guesswork = sorted(seen.amounts), sorted(seen.guesswork)
        self._request = "\n".join([*view.task.user_words, view.task.criteria, view.task.started.background])
        self._budgets = [amount.readings[0] for amount in amounts_in("\n".join(user_words(view)))][-_MOST_GIVEN:]

    def review(self, text: str) -> Findings:
        if not any(self._seen.has_read_sources(task) for task in self._view.tasks):
            return Findings()
        text = without_programs(text)
        amounts = amounts_in(text)
        confirmed = self._confirm(text, amounts)
        if len(confirmed) < len(amounts):
            confirmed |= {i: a.readings[0] for i, a in enumerate(amounts) if a.readings[0] in self._shown_elsewhere}
            in_files = self._in_files if len(self._in_files) <= _MOST_GIVEN else []
            confirmed = derive(amounts, confirmed, self._budgets + in_files, f"{self._request}\n{text}")
        excused = self._excuse(text, amounts, confirmed)
        findings = Findings()
        for index, amount in enumerate(amounts):
            if index not in confirmed:
                (findings.unconfirmed if amount.readings[0] in excused else findings.invented).append(amount.written)
        return Findings(list(dict.fromkeys(findings.invented)), list(dict.fromkeys(findings.unconfirmed)))

    def _confirm(self, text: str, amounts: list[Amount]) -> dict[int, Decimal]:
        sourced = {i: value for i, amount in enumerate(amounts) if (value := self._source_of(amount)) is not None}
        return derive(amounts, sourced, self._budgets, f"{self._request}\n{text}")

    def _source_of(self, amount: Amount) -> Decimal | None:
        """The amount's value, if a source has it or it merely drops the source's cents or digits."""
        for value in amount.readings:
            if value in self._seen.amounts:
                return value
        value = amount.readings[0]
        is_scaled = value.as_tuple().exponent not in range(-20, 1)
        for exact in _neighbours(self._sourced, value):
            if is_round_figure_for(exact, value) if is_scaled else rounds_to(exact, value) and _is_finer(exact, value):
                return value
        return None

    def _excuse(self, text: str, amounts: list[Amount], confirmed: dict[int, Decimal]) -> set[Decimal]:
        """The values that pass as unconfirmed."""
        if len(confirmed) == len(amounts):
            return set()
        seen = self._seen
        if seen.saw_image or not seen.has_read_sources(self._view.task) or _ASKS_TO_INVENT.search(self._request):
            return {amount.readings[0] for amount in amounts}
        excused = {
            index: amount.readings[0]
            for index, (amount, is_hedged) in enumerate(zip(amounts, hedged(text, amounts), strict=True))
            if is_hedged
            or self._is_fair_bound(amount)
            or any(rounds_to(guess, amount.readings[0]) for guess in _neighbours(self._guesswork, amount.readings[0]))
        }
        return set(derive(amounts, excused | confirmed, self._budgets, f"{self._request}\n{text}").values())

    def _is_fair_bound(self, amount: Amount) -> bool:
        """As in "all under $450", where a source has a price a little below it."""
        value = amount.readings[0]
        near = [exact for exact in _neighbours(self._sourced, value) if abs(exact - value) <= value / 4]
        if _AT_MOST.search(amount.before):
            if NEGATED.search(amount.before):  # "nothing under $300" names no price, however far off the least is
                return bool(near) or (value % 10 == 0 and value < self._sourced[-1])
            return any(exact < value for exact in near)
        if _AT_LEAST.search(amount.before) or amount.after.startswith("+"):
            return any(exact > value for exact in near)
        return bool(near and value % 10 == 0 and _BAND.search(f"{amount.before[-30:]}#{amount.after}"))

    def _confirmed_in(self, texts: list[str]) -> list[Decimal]:
        values = (value for text in texts for value in self._confirm(text, amounts_in(text)).values())
        return list(dict.fromkeys(values))

    @cached_property
    def _in_files(self) -> list[Decimal]:
        steps = [*self._view.steps.values()]
        return self._confirmed_in([text_of(step.args) for step in steps if step.facts.files])

    @cached_property
    def _shown_elsewhere(self) -> set[Decimal]:
        """A total may be repeated without its parts once a file, a message or a reply has shown the working."""
        replies = [event.text for event in self._view.events if isinstance(event, Replied)]
        messages = [text_of(step.final_args) for step in [*self._view.steps.values()] if step.asked]
        return {*self._in_files, *self._confirmed_in(replies + messages)}


def _neighbours(values: list[Decimal], value: Decimal) -> list[Decimal]:
    place = bisect_left(values, value)
    return values[max(0, place - 1) : place + 1]


def _is_finer(exact: Decimal, value: Decimal) -> bool:
    return int(exact.normalize().as_tuple().exponent) < min(0, int(value.normalize().as_tuple().exponent))
