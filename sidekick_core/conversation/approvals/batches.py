"""One approval for the rest of a loop. It covers a later card only if that differs by its item's own values."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote, quote_plus

from sidekick_core.conversation.approvals.cards import Approval
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.view import Step
from sidekick_core.privacy.vault import mentions_card

BY_BATCH = "Your approval of the batch"


def stands_alone(step: Step, card: Approval) -> bool:
    """A payment, a skill or a request for help is never approved together with anything else."""
    is_payment = mentions_card([step.args, card.lines]) or (card.effect and card.effect.action == "pay")
    return bool(is_payment) or card.kind in ("help", "skill")


def may_batch(step: Step, card: Approval) -> bool:
    return bool(step.item) and not stands_alone(step, card)


def batch_covering(journal: Journal, step: Step, card: Approval) -> str:
    """In words, the approval that covers this card, if one does."""
    if not may_batch(step, card):
        return ""
    job = journal.view.jobs[step.job]
    item = job.items[step.item - 1]
    for approved in job.approvals:
        first = approved.card
        # An approval ends with its run of the code, and covers each item once.
        if not (first and first.batch and approved.parent == step.parent):
            continue
        if step.item not in first.batch.rows and step.item != approved.item:
            continue
        pairs = _pairs(job.items[approved.item - 1].cells, item.cells)
        used = (other.card for other in item.steps if other is not step and other.launched and other.card)
        if _is_like(first, card, pairs) and not any(_is_like(first, other, pairs) for other in used):
            return BY_BATCH
    return ""


def _is_like(first: Approval, card: Approval, pairs: dict[str, set[str]]) -> bool:
    def nature(each: Approval) -> tuple[object, ...]:
        return each.kind, each.effect and (each.effect.kind, each.effect.action)

    texts = [list(_texts(each)) for each in (first, card)]
    if nature(first) != nature(card) or len(texts[0]) != len(texts[1]):
        return False
    # The same attachment must be the same file.
    attached = [(each.args or {}).get("attachments") for each in (first, card)]
    if attached[0] and attached[0] == attached[1] and first.witness != card.witness:
        return False
    return all(_follows(old, new, pairs) for old, new in zip(*texts, strict=True))


def _texts(card: Approval) -> Iterator[str]:
    yield card.title
    if card.kind != "visit":  # whose site is that of its address
        yield card.site
    yield from (text for line in card.lines for text in line)
    yield from card.warnings
    if not card.is_letter:
        yield json.dumps(card.args, ensure_ascii=False)


def _follows(old: str, new: str, pairs: dict[str, set[str]]) -> bool:
    """Whether `new` is `old` with one item's values in the place of another's."""
    if old in pairs and len(old) > 2:  # it is the item's value, so it may not stay the first item's
        return new in pairs[old]
    if old == new:
        return True
    found = sorted((value for value in pairs if value and value in old), key=len, reverse=True)
    if not found:
        return not old and new in pairs.get("", ())
    # Where `new` could have been read up to. Unlike a pattern with choices, this never backtracks.
    places = {0}
    for at, piece in enumerate(re.split(rf"(?<![^\W_])({'|'.join(map(re.escape, found))})(?![^\W_])", old)):
        choices = {piece, *pairs[piece]} if at % 2 else {piece}
        places = {place + len(each) for place in places for each in choices if new.startswith(each, place)}
    return len(new) in places


def _pairs(first: dict[str, str], other: dict[str, str]) -> dict[str, set[str]]:
    """Each spelling of the first item's values, with the same spelling of the other's."""
    pairs: dict[str, set[str]] = {}
    for column in first.keys() & other.keys():
        for old, new in zip(_spellings(first[column]), _spellings(other[column]), strict=False):
            pairs.setdefault(old, set()).add(new)
    return pairs


def _spellings(value: str) -> list[str]:
    words = value.split() or [""]
    spellings = [
        value,
        value.lower(),
        value.upper(),
        value.title(),
        words[0],
        words[-1],
        quote(value),
        quote_plus(value),
    ]
    with suppress(ValueError):
        spellings += [format(float(value), style) for style in ("", ".15g", ",.15g", ".2f", ",.2f")]
    return spellings
