"""Lays the evidence out for the judge: in one request if the work and its sources fit, else in parts and a whole.

The request, the answer and what the worker wrote or sent are never cut. Only sources are excerpted.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from sidekick_core.documents.passages import GAP, PASSAGE_LENGTH, best_passages, parts_of, size_of
from sidekick_core.errors import SidekickError
from sidekick_core.verdict.evidence import Exhibit
from sidekick_core.verdict.files import File
from sidekick_core.verdict.support import SourceIndex

BUDGET = 24_000  # characters in a request, which a model can compare value by value
_MOST_PICTURES, _ROOM_FOR_A_PICTURE, _MOST_NAMED = 12, 12_000, 3
# Of a source that the work rests on, this much is shown beside the passages that match.
_AROUND_IN_ONE, _AROUND_IN_A_PART, _GLIMPSE, _FENCE_COST = 400, 1_200, 300, 55
_A_LIST, _LONGEST_ITEM = 8, 200  # a source that so many short lines of the work come from is a list of items
_LEFT_OVER, _NONE_LEFT = "without the lines that were found in the work", "each of its items was found in the work"

Chosen = dict[Exhibit, set[int]]  # the passages that must be shown


@dataclass
class Layout:
    whole: list[Exhibit]  # for the ruling on the task as a whole
    parts: list[list[Exhibit]]
    is_long: bool  # there is so much that the judge must be told to go line by line

    def coverage(self, steps: int, files: list[File]) -> str:
        """For the user: how much of a task of so many steps was checked. Empty for a short one."""
        shown = [each for part in [*self.parts, self.whole] for each in part]
        sampled = [each for each in self.whole if each.role == "sampled" and each.text not in each.shown]
        counts = {
            "step": len({each.source for each in shown if each.source.startswith("step:")}),
            "picture": sum({each.source: len(each.pictures) for each in shown if each.pictures}.values()),
        }
        seen = {each.source for each in shown if each.text or each.pictures}
        lines = {f"file:{file.path}": file.lines for file in files if file.written and file.has_content}
        unseen = len(lines.keys() - seen)
        is_all = not (sampled or unseen or counts["step"] < steps)
        if is_all and not (self.is_long or counts["picture"]):
            return ""
        sources = " and ".join(f"{n:,} {noun}{'' if n == 1 else 's'}" for noun, n in counts.items() if n)
        in_parts = f", in {len(self.parts)} parts" if len(self.parts) > 1 else ""
        said = f"Checked against {sources or 'your request'}{in_parts}."
        if counts["step"] < steps:
            said += f" The other {steps - counts['step']:,} were taken by code, and checked by its record."
        for each in sampled[:_MOST_NAMED]:
            count, total = sum(line != GAP for line in each.shown.splitlines()), lines.get(each.source, 0)
            share = f"{count} of its {total:,} lines" if count < total else "a sample"
            said += f" {each.origin} was checked by how it was made and by {share}."
        if further := unseen + len(sampled[_MOST_NAMED:]):
            said += f" For {further:,} of the files, the check rests on how they were made."
        return f"{said} Every line was checked." if is_all else said


def lay_out(exhibits: list[Exhibit], query: str, most: int) -> Layout:
    """`most` is what the judge's model can take, in characters, and `query` what sources are excerpted by."""
    room, work = min(BUDGET, most), [each for each in exhibits if each.is_work]
    request = next(each for each in exhibits if each.source == "request")
    pieces, listed = _pieces(exhibits)
    support: Chosen = defaultdict(set)
    for piece in pieces:
        _add(support, piece)
    left_over = {each: _unmatched(each, used) for each, used in listed.items() if len(used) >= _A_LIST}
    pictured = [each for each in exhibits if each.pictures]
    at_once = max(1, min(_MOST_PICTURES, most // _ROOM_FOR_A_PICTURE))

    def show(chosen: Chosen, uncut: list[Exhibit], around: int, spare: int = 0) -> list[Exhibit]:
        shares = _shares(chosen, uncut, around, spare, most)
        return [
            replace(each, shown=_cut(each, chosen[each], query, shares[each])) for each in exhibits if each in chosen
        ]

    own: Chosen = {each: {0, *each.to_check} if each.to_check else set() for each in exhibits}
    own[request] = set(range(len(request.passages)))
    if len(pictured) <= at_once and _size(support | {request: own[request]}, _AROUND_IN_ONE) <= room:
        shown = show(_add(_add(own, support), left_over), [request, *work], _AROUND_IN_ONE, room)
        return Layout(shown, [], is_long=len(pieces) > 2 * _A_LIST or bool(left_over))

    # Too much for one request. Every part has the request, and the whole leaves out the steps that parts have settled.
    always: Chosen = {each: set() for each in exhibits if each.source == "background"}
    always[request] = _ends(request, room // 4)
    parts = [_without_pictures(show(part, work, _AROUND_IN_A_PART)) for part in _packed(pieces, always, room)]
    settled = {each for each in support if each.role == "source" and each.number and not each.pictures}
    whole = _add({each: own[each] for each in exhibits if each not in settled}, left_over)
    shown = show(whole, [request, exhibits[-1]], 0)
    if pictured:  # nothing tells which line rests on which picture, so each is put beside all of them
        batches = (pictured[start : start + at_once] for start in range(0, len(pictured), at_once))
        parts += [show(always | {each: own[each] for each in work + batch}, work, 0) for batch in batches]
        shown = _without_pictures(shown)
    notes = {each.source: _LEFT_OVER if rest else _NONE_LEFT for each, rest in left_over.items() if each in settled}
    return Layout([replace(each, note=notes.get(each.source, each.note)) for each in shown], parts, True)


def fair_shares(needs: list[int], room: int) -> list[int]:
    """Equal shares, with what the small do not need going to the large."""
    shares = [0] * len(needs)
    for served, index in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        shares[index] = min(needs[index], max(0, room) // (len(needs) - served))
        room -= shares[index]
    return shares


def _pieces(exhibits: list[Exhibit]) -> tuple[list[Chosen], Chosen]:
    """Each line or action of the work with what it rests on; and the passages that its short lines came from."""
    index = SourceIndex([each for each in exhibits if each.role in ("source", "action")])
    pieces: list[Chosen] = []
    listed: Chosen = defaultdict(set)

    def look_up(work: Exhibit, text: str, header: str, *, is_item: bool) -> None:
        for source, matches, shown in index.find(text, header, work.number):
            if shown:
                _add(pieces[-1], {source: shown})
            if is_item:
                listed[source] |= matches

    for each in exhibits:
        if each.role == "action":  # an action is never split between parts
            pieces.append({each: set()})
            for text in parts_of(each.typed, PASSAGE_LENGTH):
                look_up(each, text, "", is_item=True)
        for at in each.to_check:
            line, header = each.passages[at], set(each.passages[at].context) - {at}
            pieces.append({each: {at, *header}})
            is_item = each.role == "delivered" and len(line.text) < 2 * _LONGEST_ITEM
            look_up(each, line.text, "\n".join(each.passages[it].text for it in sorted(header)), is_item=is_item)
    return pieces, listed


def _packed(pieces: list[Chosen], always: Chosen, room: int) -> Iterator[Chosen]:
    """The pieces in their order, in parts that each fit the room and begin with `always`."""
    part = _add({}, always)
    for count, piece in enumerate(pieces):
        before = {each: part[each] for each in piece if each in part}
        added = _size(_add(_add({}, before), piece), _AROUND_IN_A_PART) - _size(before, _AROUND_IN_A_PART)
        if count and added and _size(part, _AROUND_IN_A_PART) + added > room:
            yield part
            part = _add({}, always)
        _add(part, piece)
    yield part


def _add(chosen: Chosen, more: Chosen) -> Chosen:
    for each, passages in more.items():
        chosen.setdefault(each, set()).update(passages)
    return chosen


def _unmatched(source: Exhibit, used: set[int]) -> set[int]:
    """The items of a list that no line of the work matches, which are those that may be missing from it."""
    items = [at for at, each in enumerate(source.passages) if each.is_row or len(each.text) < _LONGEST_ITEM]
    rest = [at for at in items if at not in used]
    sizes = accumulate(size_of(source.passages, [at]) for at in rest)
    return {at for at, size in zip(rest, sizes, strict=True) if size <= source.most}


def _ends(exhibit: Exhibit, length: int) -> set[int]:
    """An order stands before or after what is pasted in."""
    order = range(len(exhibit.passages))
    count = next((n for n in order if size_of(exhibit.passages, [*order[:n], *order[::-1][:n]]) > length), len(order))
    return {*order[:count], *order[::-1][:count]}


def _need(exhibit: Exhibit, chosen: set[int], around: int) -> int:
    """The characters that it takes to show the chosen passages, and so many `around` them."""
    arguments = len(exhibit.arguments) if exhibit.role == "action" else min(len(exhibit.arguments), _AROUND_IN_ONE)
    if len(chosen) == len(exhibit.passages):
        return arguments + len(exhibit.text)
    further = 0 if exhibit.role == "delivered" else max(around if chosen else _GLIMPSE, exhibit.least)
    return arguments + min(len(exhibit.text), size_of(exhibit.passages, chosen) + further)


def _size(chosen: Chosen, around: int) -> int:
    return sum(_FENCE_COST + len(each.note) + _need(each, passages, around) for each, passages in chosen.items())


def _shares(chosen: Chosen, uncut: list[Exhibit], around: int, spare: int, most: int) -> dict[Exhibit, int]:
    """Each exhibit gets what it needs, and then an equal share of what is left of `spare`."""
    shares = {each: _need(each, passages, around) for each, passages in chosen.items()}
    if (size := _size(chosen, around)) <= most:
        wishes = [max(0, min(len(each.arguments + each.text), each.most) - share) for each, share in shares.items()]
        return {each: shares[each] + more for each, more in zip(shares, fair_shares(wishes, spare - size), strict=True)}
    others = [each for each in chosen if each not in uncut]
    if (left := most - size + sum(shares[each] for each in others)) < 0:
        raise SidekickError("The work is too long for the evaluator's model to read.")
    return shares | dict(zip(others, fair_shares([shares[each] for each in others], left), strict=True))


def _cut(exhibit: Exhibit, chosen: set[int], query: str, share: int) -> str:
    text, needed = exhibit.text, min(len(exhibit.text), size_of(exhibit.passages, chosen))
    fair = max(min(share // 2, share - needed), share - len(text), min(share, _AROUND_IN_ONE))
    arguments = best_passages(exhibit.arguments, query, share if exhibit.role == "action" else fair)
    if arguments != exhibit.arguments:
        arguments = f"{arguments.removesuffix('→').rstrip()}\n{GAP}\n→ "
    room = max(0, share - len(arguments))
    if len(text) <= room or room - needed < _AROUND_IN_ONE:
        return arguments + best_passages(text, query, room, chosen)
    # A confirmation or a total comes last, often in words that the query does not share.
    end = text[-((room - needed) // 6) :]
    shown = best_passages(text, query, room - len(end) - len(f"\n{GAP}"), chosen)
    # A row that showed twice would pass for a duplicate.
    further = (line for line in end.splitlines(True) if line.strip() not in shown or text.count(line.strip()) > 1)
    return f"{arguments}{shown}\n{GAP}{''.join(further)}"


def _without_pictures(exhibits: list[Exhibit]) -> list[Exhibit]:
    return [replace(each, pictures=()) for each in exhibits]
