"""Lists in words, and which texts restate which, by the letters that they share. It needs no language."""

import re

_ALIKE, _MOSTLY, _MOST_NAMED = 0.35, 0.5, 8


def criteria_lines(criteria: str) -> list[str]:
    lines = (re.sub(r"^\s*(?:[-*•+]|\d+[.)])\s+(?:\[[ x]?\]\s*)?", "", line).strip() for line in criteria.splitlines())
    return [line for line in lines if re.search(r"\w", line)]


def listed(items: list[str], between: str = ", ") -> str:
    more = len(items) - _MOST_NAMED
    return between.join(item[:200] for item in items[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _grams(text: str) -> set[str]:
    words = [f" {word} " for word in re.findall(r"\d+|[^\W\d_]+", text[:2000].casefold())]
    return {word[start : start + 3] for word in words for start in range(len(word) - 2)}


def _overlap(one: set[str], other: set[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def likeness(one: str, other: str) -> float:
    return _overlap(_grams(one), _grams(other))


def unsaid(wanted: list[str], given: list[str]) -> list[str]:
    """The wanted texts that no given one restates, or of which a good part is in none of them."""
    said, covers = set[str]().union(*map(_grams, given)), cover(wanted, given, loosely=False)
    pairs = zip(wanted, map(_grams, wanted), covers, strict=True)
    return [text for text, grams, found in pairs if not found or len(grams - said) > _ALIKE * len(grams)]


def cover(wanted: list[str], given: list[str], *, loosely: bool) -> list[list[int]]:
    """For each wanted text, the given ones that restate it, though they be reordered, split or merged.

    `loosely`, those that resemble nothing stand in order for those left over, if there are enough of them.
    """
    if len(wanted) < 2:
        return [list(range(len(given)))] * len(wanted)
    of_wanted, of_given = list(map(_grams, wanted)), list(map(_grams, given))
    covers: list[list[int]] = [[] for _ in wanted]
    for index, grams in enumerate(of_given):
        score, _, best = max((_overlap(grams, each), not covers[at], -at) for at, each in enumerate(of_wanted))
        if score >= _ALIKE:
            covers[-best].append(index)
    for grams, found in zip(of_wanted, covers, strict=True):
        own = grams.difference(*(other for other in of_wanted if other != grams)) or grams
        found += [at for at, each in enumerate(of_given) if not found and len(own & each) > _MOSTLY * len(own)][:1]
    spare = sorted(set(range(len(given))).difference(*covers))
    if loosely and len(spare) >= covers.count([]):
        covers = [found or [spare.pop(0)] for found in covers]
    return covers
