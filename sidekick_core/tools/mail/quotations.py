"""Removes from a reply the quoted lines that earlier messages already hold. Anything else stays, even in a quote."""

import re
from itertools import groupby

_WORD = re.compile(r"\w+")
_LABELLED = re.compile(r"\W{0,2}\w[\w -]{0,15}[:：]")
_FROM = re.compile(r"\W{0,2}(From|Von|De|Da|Van|Fra|Från|Od|От|差出人|发件人|寄件者) ?[:：]", re.IGNORECASE)
_RULE = re.compile(r"[-_]{3,}[^-_]*[-_]*")
_CONTEXT_LENGTH = 100


def _triples(words: list[str]) -> set[tuple[str, ...]]:
    return set(zip(words, words[1:], words[2:], strict=False))


class Quotations:
    """Compares runs of words, since quoting wraps lines anew."""

    def __init__(self) -> None:
        self._seen: set[tuple[str, ...]] = set()

    def remember(self, text: str) -> None:
        self._seen |= _triples(_WORD.findall(text))
        self._seen |= {tuple(words) for line in text.splitlines() if len(words := _WORD.findall(line)) < 3}

    def trim(self, text: str) -> str:
        lines = text.splitlines()
        start, end = _unmarked_history(lines)
        own, heading, history = lines[:start], lines[start:end], self._new(lines[end:])
        signature = own.index("--") if "--" in own else len(own)
        kept = self._without_marked_quotes(own[:signature]) + self._new(own[signature:])
        return re.sub(r"\n{3,}", "\n\n", "\n".join(kept + (heading + history if history else []))).strip()

    def _without_marked_quotes(self, lines: list[str]) -> list[str]:
        kept: list[str] = []
        blocks = [list(block) for _, block in groupby(filter(None, lines), key=lambda line: line.startswith(">"))]
        for position, block in enumerate(blocks):
            if not block[0].startswith(">"):
                kept += block
            elif new := self._new(block):
                kept += new
            else:
                _drop_attribution(kept)
                if position + 1 < len(blocks):  # an answer follows, and may be just "Yes"
                    last = next((line for line in reversed(block) if _WORD.search(line)), ">")
                    kept.append(last if len(last) <= _CONTEXT_LENGTH else "> … " + _last_words(last))
        return kept

    def _new(self, lines: list[str]) -> list[str]:
        new, before = [], []
        for line in lines:
            if not (words := _WORD.findall(line)):
                continue
            run = _triples(words if len(words) >= 3 else before + words)
            if not (tuple(words) in self._seen or (run and run <= self._seen)):
                new.append(line)
            before = (before + words)[-2:]
        return new


def _last_words(line: str) -> str:
    return line[-_CONTEXT_LENGTH:].partition(" ")[2] or line


def _drop_attribution(lines: list[str]) -> None:
    """Remove "On 3 May 2026, Sam wrote:", in any language, which long names wrap onto a second line."""
    if lines and lines[-1].endswith((":", "：")):
        for length in (1, 2):
            attribution = " ".join(lines[-length:])
            if len(attribution) < 200 and re.search(r"\d:\d\d|\d\d/\d\d\b|\b(19|20)\d\d(?!\d)", attribution):
                del lines[-length:]
                return


def _unmarked_history(lines: list[str]) -> tuple[int, int]:
    """Where the block of From, Sent and Subject lines stands, under which Outlook quotes without marks."""
    for position, line in enumerate(lines):
        if _FROM.match(line):
            end = position
            while end < len(lines) and end < position + 6 and _LABELLED.match(lines[end]):
                end += 1
            if end - position >= 3:
                above = next((above for above in range(position - 1, -1, -1) if lines[above]), position)
                return above if _RULE.fullmatch(lines[above]) else position, end
    return len(lines), len(lines)
