"""Removes from a reply the quoted lines that earlier messages already hold. Anything else stays, even in a quote."""

import re

_WORD = re.compile(r"\w+|[$¢£¥%\u20a0-\u20c0]")  # a changed currency is a changed price
_QUOTE = re.compile(r"(^>.*(?:\n+>.*)*)", re.MULTILINE)
# "On 3 May 2026, Sam wrote:" in any language, which a long name wraps onto a second line.
_ATTRIBUTION = re.compile(
    r"^(?:.{0,200}(?:\d\d[/.]\d\d\b|(?:19|20)\d\d)(?:.{0,200}(?:\d:\d\d|@|wrote).{0,200}"
    r"|.{0,200}(?<![.!?])\n(?:.{0,100}@.{0,100}|wrote)))[:：]\n*\Z",
    re.MULTILINE,
)
# The block of From, Sent and Subject lines under which Outlook quotes without marks.
_HEADING = re.compile(
    r"^(?:[-_]{3}.{0,100}\n+)?(?:From|Von|De|Da|Van|Fra|Från|Od|От|差出人|发件人|寄件者) ?[:：].*\n(?:.+\n){2,9}\n",
    re.MULTILINE,
)
_CONTEXT_LENGTH = 100


def _triples(words: list[str]) -> set[tuple[str, ...]]:
    return set(zip(words, words[1:], words[2:], strict=False))


def _opening(text: str, start: int = 0) -> tuple[str, ...]:
    return tuple(_WORD.findall(text[start : start + 200])[:3])


class Quotations:
    """Compares runs of words, since quoting wraps lines anew."""

    def __init__(self) -> None:
        self._seen: set[tuple[str, ...]] = set()
        self._openings: set[tuple[str, ...]] = set()

    def remember(self, text: str) -> None:
        self._seen |= _triples(_WORD.findall(text))
        self._seen |= {tuple(words) for line in text.splitlines() if len(words := _WORD.findall(line)) < 3}
        self._openings.add(_opening(text))

    def trim(self, text: str) -> str:
        history = ""
        # An itinerary has From and To lines too, but no earlier message follows them.
        for heading in _HEADING.finditer(text):
            opening = _opening(text, heading.end())
            if any(opening[:length] in self._openings for length in (1, 2, 3)):
                if new := self._new(text[heading.end() :]):
                    history = heading[0] + new
                text = text[: heading.start()]
                break
        own, _, signature = self._without_marked_quotes(text).partition("\n--\n")
        return re.sub(r"\n{3,}", "\n\n", f"{own}\n{self._new(signature)}\n{history}").strip()

    def _without_marked_quotes(self, text: str) -> str:
        pieces = _QUOTE.split(text)
        for position in range(1, len(pieces), 2):
            before, quote, after = pieces[position - 1 : position + 2]
            pieces[position] = self._new(quote)
            if not pieces[position]:
                if attribution := _ATTRIBUTION.search(before, max(0, len(before) - 600)):
                    pieces[position - 1] = before[: attribution.start()]
                if after.partition("\n--\n")[0].strip():  # an answer follows, and may be just "Yes"
                    pieces[position] = _last_words(quote)
        return "".join(pieces)

    def _new(self, text: str) -> str:
        new: list[str] = []
        before: list[str] = []
        for line in text.splitlines():
            if not (words := _WORD.findall(line)):
                continue
            run = _triples(words if len(words) >= 3 else before + words)
            if not (tuple(words) in self._seen or (run and run <= self._seen)):
                new.append(line)
            before = (before + words)[-2:]
        return "\n".join(new)


def _last_words(quote: str) -> str:
    line = next((line for line in reversed(quote.splitlines()) if _WORD.search(line)), "")
    if len(line) <= _CONTEXT_LENGTH:
        return line
    # From a word's start, and not from inside a card number, so that masking still finds what it must.
    return "> … " + line[-_CONTEXT_LENGTH:].partition(" ")[2].lstrip("0123456789 ")
