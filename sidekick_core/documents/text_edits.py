"""Changes to a text file that leave every other byte as it was, even where its code page was guessed wrongly."""

import codecs
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from itertools import takewhile

from sidekick_core.errors import SidekickError
from sidekick_core.text import encodings_of

_BREAK = r"\r\n|\r|\n"


def not_once(count: int, name: str) -> SidekickError:
    return SidekickError(
        f"The text to replace occurs {count} times in {name}. Give an exact piece that occurs once"
        + (", with more of the words around it." if count else ". A shorter one is easier to match.")
    )


def shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


class _Stored:
    """A file's text, and the bytes that each piece of it came from."""

    def __init__(self, data: bytes, name: str, encoding: str = "") -> None:
        self._name = name
        if not (encoding := encoding or ("utf-8" if _is_plain(data) else next(iter(encodings_of(data)), ""))):
            raise SidekickError(f"{name} is a binary file, so it cannot be edited.")
        try:
            self.encoding = codecs.lookup(encoding).name.removesuffix("-sig")
            if self.encoding in ("utf-16", "utf-32"):  # these would put a byte-order mark before every piece
                self.encoding += "-le" if data.startswith(codecs.BOM_LE) else "-be"
            self._errors = "surrogatepass" if self.encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
            whole = data.decode(self.encoding, self._errors)
        except (UnicodeError, LookupError):
            raise SidekickError(f"{name} is not valid {encoding}, so it cannot be edited safely.") from None
        self.text = whole.removeprefix("\ufeff")
        self.mark = b"" if self.text == whole else self.encode("\ufeff")
        self.body = data[len(self.mark) :]
        breaks = Counter(re.findall(_BREAK, self.text))
        self.line_break = max(breaks, key=breaks.__getitem__, default="\n")

    @property
    def is_unicode(self) -> bool:
        return self.encoding.startswith("utf")

    def length(self, text: str) -> int:
        return len(text.encode(self.encoding, self._errors))

    def encode(self, text: str) -> bytes:
        try:
            return text.encode(self.encoding, "replace" if self.is_unicode else "strict")
        except UnicodeEncodeError as error:
            raise SidekickError(
                f"{self._name} seems to be in {self.encoding}, which has no “{text[error.start]}”, so it is unchanged. "
                "If that guess is wrong, give write_file encoding= with the right one. To convert the file, write all "
                'of it with encoding="utf-8".'
            ) from None


def _is_plain(data: bytes) -> bool:
    return data.isascii() and b"\0" not in data


def replaced(data: bytes, name: str, old: str, new: str, encoding: str = "") -> bytes:
    stored = _Stored(data, name, encoding)
    # The reader was shown every line break as \n, and a byte that means nothing as U+FFFD.
    pattern = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)".join(map(re.escape, re.split(_BREAK, old)))
    found = list(re.finditer(pattern.replace("\ufffd", "[\ufffd\udc80-\udcff]"), stored.text))
    if len(found) != 1:
        raise not_once(len(found), name)
    was = re.findall(f"{_BREAK}|.", found[0][0])
    seen, wanted = (re.sub(_BREAK, "\n", text) for text in (old, new))
    same = shared_start(seen, wanted)
    same_end = shared_start(seen[same:][::-1], wanted[same:][::-1])
    start = stored.length(stored.text[: found[0].start()] + "".join(was[:same]))
    end = start + stored.length("".join(was[same : len(was) - same_end]))
    middle = wanted[same : len(wanted) - same_end].replace("\n", stored.line_break)
    return stored.mark + stored.body[:start] + stored.encode(middle) + stored.body[end:]


def rewritten(
    data: bytes, name: str, text: str, as_seen: Callable[[str], str] = str, *, was_read: bool = False
) -> bytes | None:
    """The whole text in the place of a file, whose unchanged lines keep their bytes. None if it owes the file nothing.

    `as_seen` gives the same for two lines that the writer could not tell apart.
    """
    try:
        stored = _Stored(data, name)
    except SidekickError:
        return None
    kept: defaultdict[str, deque[tuple[bytes, str]]] = defaultdict(deque)
    position = 0
    for line, ending in (olds := _lines(stored.text)):
        raw = stored.body[position : position + stored.length(line)]
        kept[as_seen(raw.decode(stored.encoding, "replace"))].append((raw, ending))
        position += len(raw) + stored.length(ending)
    lines = [(line, ending, kept.get(as_seen(line))) for line, ending in _lines(text.removeprefix("\ufeff"))]
    is_one_line = len(lines) == len(kept) == 1
    has_guesses = not stored.is_unicode and not all(map(str.isascii, set(stored.text) & set(text)))
    if not (was_read or is_one_line or has_guesses or any(line.strip() and same for line, _, same in lines)):
        return None
    pieces, chose_breaks = [stored.mark], "\r" in text and text.count("\n") == text.count("\r\n")
    try:
        for number, (line, ending, same) in enumerate(lines):
            in_its_place = olds[number][1] if len(olds) == len(lines) else ""
            raw, former = same.popleft() if same else (stored.encode(line), in_its_place)
            pieces += [raw, stored.encode(ending if chose_breaks or not ending else former or stored.line_break)]
    except SidekickError:
        if has_guesses:
            raise
        return None  # nothing that was guessed at is carried over, so the file may become UTF-8
    return b"".join(pieces)


def _lines(text: str) -> list[tuple[str, str]]:
    return [(line, ending) for line, ending in re.findall(rf"([^\r\n]*)({_BREAK}|\Z)", text) if line or ending]
