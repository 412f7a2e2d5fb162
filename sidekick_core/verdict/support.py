"""Finds the passages that a line of the work rests on, by the rare words and figures that they share."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from sidekick_core.documents.passages import around, size_of, words_in
from sidekick_core.verdict.evidence import Exhibit

# A word in more places than this tells nothing, and following it up would make the search quadratic.
_COMMON = 100
_MOST_SOURCES, _STEM, _LEAST_ROOM = 4, 7, 400
_NEARLY_AS_GOOD = 0.4


class SourceIndex:
    def __init__(self, sources: list[Exhibit]) -> None:
        self._places: dict[str, dict[Exhibit, list[int]]] = defaultdict(lambda: defaultdict(list))
        self._sources = len(sources)
        for source in sources:
            for index, passage in enumerate(source.passages):
                # A page need not repeat the name or the address by which it was opened.
                keys = _keys(passage.text if index else f"{source.arguments}\n{passage.text}")
                for key in keys:
                    self._places[key][source].append(index)

    def find(self, line: str, header: str, before: float) -> Iterator[tuple[Exhibit, set[int], set[int]]]:
        """The likeliest sources from `before` a step, each with the passages that match and those to show.

        A wrong value matches nothing, so the words of the line's `header` are looked for too.
        """
        keys, scores = _keys(line), defaultdict[Exhibit, float](float)
        for key in keys:
            if 0 < len(places := self._places[key]) <= _COMMON:
                # What every page of a site says counts for little. Its title or address counts double.
                rarity = math.log((self._sources + 1) / len(places)) ** 2
                for source in (source for source in places if source.number < before):
                    scores[source] += rarity * (2 if places[source][0] == 0 else 1)
        best = sorted(scores, key=lambda source: (scores[source], source.number), reverse=True)[:_MOST_SOURCES]
        for source in best:
            matches, shown = self._cover(source, keys, _LEAST_ROOM + 2 * len(line))
            if scores[source] >= _NEARLY_AS_GOOD * scores[best[0]]:
                yield source, matches, shown | self._cover(source, _keys(header), _LEAST_ROOM)[1]
            else:  # it may be a list that only names the item
                yield source, matches, set()

    def _cover(self, source: Exhibit, keys: list[str], room: int) -> tuple[set[int], set[int]]:
        """Takes the passage with most of the keys, then the one with most of the rest, and so on."""
        passages, matches, shown, top = source.passages, set[int](), set[int](), 0.0
        hits = [found for key in keys if 0 < len(found := self._places[key].get(source, [])) <= _COMMON]
        while hits and size_of(passages, shown) < room:
            scores = defaultdict[int, float](float)
            for found in hits:
                for index in found:
                    scores[index] += math.log(1 + len(passages) / len(found))
            best = max(scores, key=scores.__getitem__)
            top, hits = max(top, scores[best]), [found for found in hits if best not in found]
            if scores[best] >= _NEARLY_AS_GOOD * top:
                matches.add(best)
            if best in matches or not passages[best].is_row:  # any other row shares a value only by chance
                shown |= around(passages, best)
        return matches, shown


def _keys(text: str) -> list[str]:
    """Words, and pairs of them, since a name may be made of common words. A comma may part thousands or cells."""
    keys: list[str] = []
    for reading in dict.fromkeys([text, text.replace(",", " | ")]):
        words = [_without_zeros(word) if word[0].isdigit() else word[:_STEM] for word in words_in(reading)]
        keys += [*words, *map(" ".join, pairwise(words))]
    return list(dict.fromkeys(keys))


def _without_zeros(figure: str) -> str:
    figure = figure.replace(",", ".")
    return figure.rstrip("0").rstrip(".") if "." in figure else figure
