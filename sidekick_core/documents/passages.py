"""Long text in portions that a model can afford: one part at a time, or only the passages that match."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from sidekick_core.errors import SidekickError

PART_LENGTH = 8000
PASSAGE_LENGTH = 500
GAP = "…"

_TABLE_RULE = re.compile(r"\s*\|[\s:|-]*-[\s:|-]*")
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]+|\d+(?:[.,:/-]\d+)*|[^\W\d_{_UNSPACED}]+")
_FILLER = frozenset(re.findall(r"\w+", "a an and are at by for from how in is it of on or the to what when with"))


@dataclass(frozen=True)
class _Passage:
    text: str
    context: tuple[int, ...]  # the passages that it cannot be understood without: its heading, its table's header


def excerpt(text: str, *, find: str = "", part: int = 1, limit: int = PART_LENGTH, heads: int = 0) -> str:
    """The passages that match `find`, after the first `heads`; or else one part, with a note on what is left."""
    if find.strip() and len(text) > limit // 4:
        passages = _passages(text)
        if not (ranked := _ranked(passages, find)):
            opening = next(_pieces(text, limit // 8))
            return f"[Nothing matches “{find}”. Try other words, or read it without find. It begins:]\n{opening}"
        pages = list(_selections(passages, ranked, limit // 2))
        shown = _join(passages, pages[_index(part, len(pages))] | set(range(min(heads, len(passages)))))
        more = f" Weaker matches: part={part + 1} of {len(pages)}." if part < len(pages) else " No more match."
        return f"{shown}\n[Only passages that match “{find}”, from a text of {len(text):,} characters.{more}]"
    parts = parts_of(text, limit)
    shown = parts[_index(part, len(parts))]
    if len(parts) == 1:
        return shown
    more = f"Use find, or part={part + 1} for the next." if part < len(parts) else "This is the end."
    return f"{shown.rstrip()}\n[Part {max(part, 1)} of {len(parts)}. {more}]"


def parts_of(text: str, limit: int = PART_LENGTH) -> list[str]:
    return list(_pieces(text, limit)) or [""]


def best_passages(text: str, query: str, budget: int) -> str:
    """At most `budget` characters: all of a short text, else what bears most on the query, else its beginning."""
    if len(text) <= budget:
        return text
    passages = _passages(text)
    if ranked := _ranked(passages, query):
        return _join(passages, next(_selections(passages, ranked, budget)))[:budget]
    return (text[: max(0, budget - 1)] + GAP)[:budget]


def word_count(text: str) -> int:
    """As a reader counts: a table's bars and a list's bullets are no words."""
    return sum(any(map(str.isalnum, piece)) for piece in text.split())


def _index(part: int, count: int) -> int:
    if part > count:
        raise SidekickError(f"There is no part {part}: the last is part {count}.")
    return max(part, 1) - 1


def _pieces(text: str, length: int) -> Iterator[str]:
    """Cut at the end of a line if there is one, else of a sentence, else of a word."""
    start = 0
    while start < len(text):
        end = start + length
        if end < len(text):
            cuts = ((text.rfind(mark, start + length // 2, end), mark) for mark in ("\n", ". ", "。", " "))
            end = next((cut + len(mark) for cut, mark in cuts if cut >= 0), end)
        yield text[start:end]
        start = end


def _passages(text: str) -> list[_Passage]:
    passages: list[_Passage] = []
    heading: tuple[int, ...] = ()
    header: tuple[int, ...] = ()
    for line in filter(str.strip, text.splitlines()):
        if _TABLE_RULE.fullmatch(line) and passages:
            header = (len(passages) - 1,)
            continue
        if not line.lstrip().startswith("|"):
            header = ()
        if line.startswith("#"):
            heading = (len(passages),)
        passages += [_Passage(piece.rstrip(), heading + header) for piece in _pieces(line, PASSAGE_LENGTH)]
    return passages


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))


def _terms(query: str) -> list[str]:
    """Patterns for the query's words. A word also matches with another ending, a number only as a whole."""
    words = list(dict.fromkeys(_WORD.findall(_fold(query))))
    terms = []
    for word in [word for word in words if word not in _FILLER] or words:
        if word[0].isdigit():
            terms.append(rf"(?<!\d){re.escape(word)}(?!\d)")
        elif re.match(f"[{_UNSPACED}]", word):
            terms += [word[start : start + 2] for start in range(max(1, len(word) - 1))]
        else:
            stem = re.sub(r"(?<=\w{4})(?:ing|ies|e[sd]|[sey])$", "", word)
            # Inside a compound too, unless so short that it would be found in every other word.
            terms.append(stem if len(stem) > 4 else rf"(?<![^\W\d_]){stem}" + r"(?![^\W\d_])" * (len(stem) < 3))
    return terms or [re.escape(_fold(query).strip())] * bool(query.strip())


def _ranked(passages: list[_Passage], query: str) -> list[int]:
    """The matching passages, best first. A rare word counts for more than a common one."""
    folded = [_fold(passage.text) for passage in passages]
    scores: Counter[int] = Counter()
    for search in (re.compile(term).search for term in _terms(query)):
        hits = [index for index, text in enumerate(folded) if search(text)]
        scores.update(dict.fromkeys(hits, round(100 * math.log(1 + len(passages) / (len(hits) or 1)))))
    phrase = _fold(query).strip()
    return sorted(scores, key=lambda index: (phrase not in folded[index], -scores[index], index))


def _around(passages: list[_Passage], index: int) -> set[int]:
    """A passage with its context. A label or a heading says little without the lines beside it."""
    passage = passages[index]
    group = {index, *passage.context}
    if len(passage.text) < 80 and not passage.text.startswith("|"):
        is_heading = passage.text.startswith("#")
        beside = (index + 1, index + 2, index + 3) if is_heading else (index - 1, index + 1)
        group.update(other for other in beside if 0 <= other < len(passages))
    return group


def _selections(passages: list[_Passage], ranked: list[int], budget: int) -> Iterator[set[int]]:
    """The matches in portions that each fit the budget."""

    def cost(indexes: set[int]) -> int:
        return sum(len(passages[index].text) + 3 for index in indexes)

    chosen: set[int] = set()
    spent = 0
    for index in ranked:
        if cost(group := _around(passages, index)) > budget:
            group = {index}
        if chosen and spent + cost(group - chosen) > budget:
            yield chosen
            chosen, spent = set(), 0
        spent += cost(group - chosen)
        chosen |= group
    yield chosen


def _join(passages: list[_Passage], chosen: set[int]) -> str:
    lines: list[str] = []
    for index in sorted(chosen):
        if lines and index - 1 not in chosen:
            lines.append(GAP)
        lines.append(passages[index].text)
    return "\n".join(lines)
