"""Long text in portions that a model can afford: one part at a time, or only the passages that match."""

import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sidekick_core.errors import SidekickError

PART_LENGTH = 8000
WHOLE = -1  # in the place of a part's number, for code, which has room for all
PASSAGE_LENGTH = 500
GAP = "…"

_TABLE_RULE = re.compile(r"\s*\|[\s:|-]*-[\s:|-]*")
_IDEOGRAPHS = r"\u3040-\u30ff\u3400-\u9fff"
_UNSPACED = rf"\u0e00-\u0e7f{_IDEOGRAPHS}"
_THOUSANDS_MARK = re.compile(r"(?<=\d)[,.'’\u00a0\u202f](?=\d{3}(?!\d))")
_WORD = re.compile(rf"([{_UNSPACED}]+)|(\d+(?:[.,:/-]\d+)*|[^\W\d_{_UNSPACED}]+)")
_FILLER = frozenset(re.findall(r"\w+", "a an and are at by for from how in is it of on or the to what when with"))


@dataclass(frozen=True)
class Passage:
    text: str
    context: tuple[int, ...]  # the passages needed to understand it: its heading, its table's title and header
    is_row: bool


def excerpt(
    text: str,
    *,
    find: str = "",
    part: int = 1,
    limit: int = PART_LENGTH,
    heads: int = 0,
    parts: Sequence[str] = (),
    tool: str = "",
) -> str:
    """The passages that match `find`, after the first `heads`; or else one part, with a note on what is left.

    The note on matches names the parts that hold them, among `parts` if the caller divides the text in its own way.
    `tool` is the one that gives more, where that is not the one that was called.
    """
    if find.strip() and len(text) > limit // 4:
        passages = passages_of(text)
        if not (ranked := ranking(passages, find)):
            opening = next(_pieces(text, limit // 8))
            return f"[Nothing matches “{find}”. Try other words, or read it without find. It begins:]\n{opening}"
        pages = list(_selections(passages, ranked, limit // 2))
        chosen = pages[_index(part, len(pages))]
        shown = _join(passages, chosen | set(range(min(heads, len(passages)))))
        where = _where([passages[index].text for index in chosen.intersection(ranked)], parts or parts_of(text, limit))
        more = f"Weaker matches: part={part + 1} of {len(pages)}." if part < len(pages) else "No more match."
        return f"{shown}\n[Only passages that match “{find}”, from a text of {len(text):,} characters.{where} {more}]"
    if part == WHOLE:
        return text
    parts = parts_of(text, limit)
    shown = parts[_index(part, len(parts))]
    if len(parts) == 1:
        return shown
    how = f"Call {tool} with" if tool else "Use"
    more = f"{how} find, or part={part + 1} for the next." if part < len(parts) else "This is the end."
    return f"{shown.rstrip()}\n[Part {max(part, 1)} of {len(parts)}. {more}]"


def parts_of(text: str, limit: int = PART_LENGTH) -> list[str]:
    return list(_pieces(text, limit)) or [""]


def best_passages(text: str, query: str, budget: int, first: Collection[int] = ()) -> str:
    """At most `budget` characters: all of a short text, else what bears most on the query, else its beginning.

    The passages numbered in `first` go before any match.
    """
    if len(text) <= budget:
        return text
    passages = passages_of(text)
    ranked = ranking(passages, query) if size_of(passages, first) < budget else []
    if first or ranked:
        return _join(passages, next(_selections(passages, ranked, budget, first)))[:budget]
    return (text[: max(0, budget - 1)] + GAP)[:budget]


def word_count(text: str) -> int:
    """As a word processor counts: bars and bullets are no words, and each Chinese or Japanese character is one."""
    return sum(any(map(str.isalnum, piece)) for piece in re.sub(f"[{_IDEOGRAPHS}]", r" \g<0> ", text).split())


def words_in(text: str) -> list[str]:
    """For matching: without case, accents, filler or thousands marks. Unspaced scripts come in pairs of characters."""
    words = []
    for run, word in _WORD.findall(_fold(_THOUSANDS_MARK.sub("", text))):
        words += [word] if word else [run[start : start + 2] for start in range(max(1, len(run) - 1))]
    return [word for word in words if word not in _FILLER] or words


def passages_of(text: str) -> list[Passage]:
    """Each line, or piece of a long one. JSON is laid out with a record on each line."""
    passages: list[Passage] = []
    lines = [line for line in _lines(text) if line.strip() and not _TABLE_RULE.fullmatch(line)]
    heading = header = title = tuple[int, ...]()
    delimiter = ""
    for place, line in enumerate(lines):
        pieces = [piece.rstrip() for piece in _pieces(line, PASSAGE_LENGTH)]
        own = tuple(range(len(passages), len(passages) + len(pieces)))
        if is_row := bool(delimiter) and delimiter in line and not line.startswith("# "):
            context = heading + header + own[:1]
        else:
            heading = own[:1] if line.startswith("#") else heading
            context, header, delimiter = heading, title + own[:4], _delimiter(lines[place : place + 3])
        passages += [Passage(piece, context, is_row) for piece in pieces]
        title = own if len(line) < PASSAGE_LENGTH // 2 and not is_row else ()
    return passages


def around(passages: Sequence[Passage], index: int) -> set[int]:
    """A passage with its context. A label or a heading says little without the lines beside it."""
    passage = passages[index]
    group = {index, *passage.context}
    if len(passage.text) < 80 and not passage.is_row and not passage.text.startswith(("|", "{")):
        is_heading = passage.text.startswith("#")
        beside = (index + 1, index + 2, index + 3) if is_heading else (index - 1, index + 1)
        group.update(other for other in beside if 0 <= other < len(passages))
    return group


def size_of(passages: Sequence[Passage], chosen: Collection[int]) -> int:
    return sum(len(passages[index].text) + 3 for index in chosen)


def _index(part: int, count: int) -> int:
    if part > count:
        raise SidekickError(f"There is no part {part}: the last is part {count}.")
    return max(part, 1) - 1


def _where(found: list[str], parts: Sequence[str]) -> str:
    squeezed = ["".join(text.split()) for text in found]  # JSON may have been laid out anew
    holds = (any(map("".join(part.split()).__contains__, squeezed)) for part in parts)
    numbers = ", ".join([str(number) for number, has_one in enumerate(holds, 1) if has_one][:10])
    return f" Without find, they are in part {numbers} of {len(parts)}." if numbers and len(parts) > 1 else ""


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


def _delimiter(lines: list[str]) -> str:
    """What parts the cells, if these lines begin a table. Prose has a space after its commas."""
    if lines[0].lstrip().startswith("|"):
        return "|"
    if len(lines) < 3 or lines[0].startswith(("{", "# ")):
        return ""
    bare = [re.sub(r'"[^"]*"', "", line).replace(" | ", "|") for line in lines]
    marks = (mark for mark in "|\t;," if mark in bare[0] and f"{mark} " not in bare[0])
    return next((mark for mark in marks if len({line.count(mark) for line in bare}) == 1), "")


def _lines(text: str) -> list[str]:
    if len(text) > PASSAGE_LENGTH and text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            value, end = json.JSONDecoder().raw_decode(text.lstrip())
            return [*_laid_out(value), *text.lstrip()[end:].splitlines()]
    return text.splitlines()


def _laid_out(value: Any) -> Iterator[str]:
    def written(part: Any) -> str:
        return json.dumps(part, ensure_ascii=False, separators=(",", ":"))

    if len(written(value)) <= PASSAGE_LENGTH or not isinstance(value, str | list | dict):
        yield written(value)
    elif isinstance(value, str):
        yield from _lines(value)
    elif isinstance(value, list):
        yield from (line for item in value for line in _laid_out(item))
    else:  # its short members, such as a name or the columns, head each long one
        short = {key: item for key, item in value.items() if len(written(item)) <= PASSAGE_LENGTH}
        if len(written(short)) > PASSAGE_LENGTH:
            yield written(short)
        for key in (key for key in value if key not in short):
            yield from (f"# {key} {written(short)[:PASSAGE_LENGTH] if short else ''}", *_laid_out(value[key]))


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))


def _terms(query: str) -> list[str]:
    """Patterns for the query's words. A word also matches with another ending, a number only as a whole."""
    terms = []
    for word in dict.fromkeys(words_in(query)):
        if word[0].isdigit():
            marked = re.sub(r"(?<=\d)(?=(?:\d{3}){1,6}(?!\d))", "[,.'’ ]?", re.sub("[.,]", "[.,]", word))
            terms.append(rf"(?<!\d){marked}(?!\d)")
        elif re.match(f"[{_UNSPACED}]", word):
            terms.append(word)
        else:
            stem = re.sub(r"(?<=\w{4})(?:ing|ies|e[sd]|[sey])$", "", word)
            # Inside a compound too, unless so short that it would be found in every other word.
            whole_word = r"(?![^\W\d_])" if len(stem) < 3 else ""
            terms.append(stem if len(stem) > 4 else rf"(?<![^\W\d_]){stem}{whole_word}")
    return terms or ([re.escape(_fold(query).strip())] if query.strip() else [])


def ranking(passages: list[Passage], query: str) -> list[int]:
    """The matching passages, best first. A rare word counts for more than a common one."""
    folded = [_fold(passage.text) for passage in passages]
    scores: Counter[int] = Counter()
    for search in (re.compile(term).search for term in _terms(query)):
        hits = [index for index, text in enumerate(folded) if search(text)]
        scores.update(dict.fromkeys(hits, round(100 * math.log(1 + len(passages) / (len(hits) or 1)))))
    phrase = _fold(query).strip()
    ranked = sorted(scores, key=lambda index: (phrase not in folded[index], -scores[index], index))
    # Whoever looks for a table by its title or a column wants its rows.
    rows = [index for index, each in enumerate(passages) if each.is_row and ranked and ranked[0] in each.context]
    return ranked[:1] + rows + ranked[1:] if scores.keys().isdisjoint(rows) else ranked


def _selections(
    passages: list[Passage], ranked: list[int], budget: int, first: Collection[int] = ()
) -> Iterator[set[int]]:
    """The matches in portions that each fit the budget."""
    chosen, spent = set(first), size_of(passages, first)
    for index in ranked:
        if size_of(passages, group := around(passages, index)) > budget:
            group = {index}
        if chosen and spent + size_of(passages, group - chosen) > budget:
            yield chosen
            chosen, spent = set(), 0
        spent += size_of(passages, group - chosen)
        chosen |= group
    yield chosen


def _join(passages: list[Passage], chosen: set[int]) -> str:
    lines: list[str] = []
    for index in sorted(chosen):
        if lines and index - 1 not in chosen:
            lines.append(GAP)
        lines.append(passages[index].text)
    return "\n".join(lines)
