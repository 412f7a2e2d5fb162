"""A page's text as it is printed: whatever stands under a heading on the page stands under it in the text.

No tables are made of it. Libraries that guess at cells move a statement's amounts into the wrong column.
"""

import ctypes
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Any

from pypdfium2 import raw

_LOOKALIKES = re.compile(r"[\u2f00-\u2fdf\ufb00-\ufdff\ufe70-\ufefc]+")  # radicals, ligatures, joined Arabic letters
_LEFTWARDS = r"\u0590-\u065f\u066a-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"  # Hebrew and Arabic letters
# In multiples of the letters' height: the gaps that part two words and two cells, and the shortest line of prose.
_WORD_GAP, _CELL_GAP, _PROSE = 0.12, 0.7, 8


@dataclass
class _Piece:
    """A word or a cell. Its edges are in points, rightwards and downwards."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    order: int  # in which the file draws it
    angle: int  # clockwise
    ends_in_space: bool = False

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def extend(self, other: "_Piece", text: str) -> None:
        self.text, self.ends_in_space = text, other.ends_in_space
        self.left, self.top = min(self.left, other.left), min(self.top, other.top)
        self.right, self.bottom = max(self.right, other.right), max(self.bottom, other.bottom)

    def turn(self, angle: int) -> None:
        """Anticlockwise, about the page's origin."""
        for _ in range(angle % 360 // 90):
            self.left, self.top, self.right, self.bottom = self.top, -self.right, self.bottom, -self.left


Line = list[_Piece]


def page_text(page: Any, letters: Any) -> str:
    """`letters` is PDFium's text page."""
    _strike_out(page, words := list(_words(page, letters)))
    angles = Counter(word.angle for word in words)
    directions = [_lines([word for word in words if word.angle == angle]) for angle, _ in angles.most_common()]
    if not directions:
        return ""
    main, *others = directions
    cells = [cell for line in main for cell in line]
    for lines in list(others):
        turned = [cell for line in lines for cell in line]
        if turned[0].angle % 90 == 0 and 1 < len(turned) < len(cells) and all(len(c.text) < 40 for c in turned):
            others.remove(lines)  # they are the sideways headings of narrow columns
            for cell in turned:
                cell.turn(cells[0].angle - cell.angle)
                cell.top = cell.bottom - (cell.right - cell.left)
            main = sorted([*main, *_rows(turned)], key=lambda line: line[0].middle)
    text = "\n\n".join(_printed(part) for lines in (main, *others) for part in _in_reading_order(lines))
    return _LOOKALIKES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)


def _words(page: Any, letters: Any) -> Iterator[_Piece]:
    """Each with its edges as they are once it is turned upright. PDFium's own line breaks can fall inside a word."""
    word, gap, (x0, y0, x1, y1) = None, 0.0, page.get_bbox()
    for index in range(letters.count_chars()):
        code = raw.FPDFText_GetUnicode(letters.raw, index)
        sign = "-" if code == 2 else chr(min(code, 0x10FFFF))  # 2 is a hyphen that ends a line
        if sign.isspace():
            gap = min(gap, _WORD_GAP) if sign in "\r\n" else -math.inf
            if word and not raw.FPDFText_IsGenerated(letters.raw, index):
                word.ends_in_space = True
            continue
        raw.FPDFText_GetLooseCharBox(letters.raw, index, box := raw.FS_RECTF())
        if box.right < x0 or box.left > x1 or box.top < y0 or box.bottom > y1:
            continue
        letter = _upright(letters.raw, index, "\ufffd" if sign < " " else sign, box)
        is_beside = word and letter.angle == word.angle and _is_level(word, letter)
        if word and is_beside and max(letter.left - word.right, word.left - letter.right) < gap * word.height:
            comes_first = letter.left <= word.left and re.match(f"[{_LEFTWARDS}]", sign)
            word.extend(letter, letter.text + word.text if comes_first else word.text + letter.text)
        else:
            yield (word := letter)
        gap = _CELL_GAP


def _strike_out(page: Any, words: list[_Piece]) -> None:
    """Marks the words under a stroke that begins and ends with them, unlike a table's rule or a chart's grid."""
    by_height: defaultdict[int, list[_Piece]] = defaultdict(list)
    for word in (word for word in words if not word.angle and word.height < 100):
        for height in range(round(word.top + 0.38 * word.height), round(word.top + 0.65 * word.height) + 1):
            by_height[height].append(word)
    for path in page.get_objects([raw.FPDF_PAGEOBJ_PATH], max_depth=1):
        left, low, right, high = path.get_bounds()
        level = by_height.get(round(-(low + high) / 2), []) if high - low < 3 and right - left > 4 else []
        if struck := [word for word in level if left < (word.left + word.right) / 2 < right]:
            first, last = min(struck, key=lambda word: word.left), max(struck, key=lambda word: word.right)
            if max(abs(first.left - left), abs(last.right - right)) < 0.6 * first.height and "~~" not in first.text:
                first.text = f"~~{first.text}"
                last.text += "~~"


def _upright(letters: Any, index: int, sign: str, box: Any) -> _Piece:
    """Its height comes from its baseline and size, since fonts state their own very differently."""
    raw.FPDFText_GetMatrix(letters, index, matrix := raw.FS_MATRIX())
    raw.FPDFText_GetCharOrigin(letters, index, x := ctypes.c_double(), y := ctypes.c_double())
    angle = round(math.degrees(math.atan2(-matrix.b, matrix.a)) / 30) * 30 % 360  # a scan is a little askew
    letter = _Piece(sign, box.left, -box.top, box.right, -box.bottom, index, angle)
    letter.turn(angle)
    size = raw.FPDFText_GetFontSize(letters, index) * math.hypot(matrix.c, matrix.d)
    if size > letter.height / 4:
        baseline = (-y.value, -x.value, y.value, x.value)[angle // 90]
        letter.top, letter.bottom = baseline - 0.8 * size, baseline + 0.2 * size
    return letter


def _is_level(one: _Piece, other: _Piece) -> bool:
    return abs(one.middle - other.middle) <= (one.height + other.height) / 4


def _rows(pieces: list[_Piece]) -> list[Line]:
    rows: list[Line] = []
    for piece in sorted(pieces, key=lambda piece: piece.middle):
        if not (rows and _is_level(rows[-1][0], piece)):
            rows.append([])
        rows[-1].append(piece)
    return [sorted(row, key=lambda piece: piece.left) for row in rows]


def _lines(words: list[_Piece]) -> list[Line]:
    if words[0].angle % 90:  # a watermark
        words[0].text = " ".join(word.text for word in words)
        return [words[:1]]
    lines = []
    for first, *rest in _rows(words):
        cells, last = [first], first.text
        for word in rest:
            cell = cells[-1]
            gap = (word.left - cell.right) / max(min(cell.height, word.height), 1)
            if word.text == last and abs(word.right - cell.right) < word.height / 8:
                continue  # printed twice, to look bold
            if abs(gap) > _CELL_GAP:
                cells.append(word)
            else:
                space = " " if cell.ends_in_space or abs(gap) > _WORD_GAP else ""
                cell.extend(word, cell.text + space + word.text)
            last = word.text
        lines.append(cells)
    return lines


def _as_read(text: str) -> str:
    """Letters are gathered from left to right, which spells Arabic and Hebrew backwards."""
    if not (count := len(re.findall(f"[{_LEFTWARDS}]", text))):
        return text
    runs = rf"[{_LEFTWARDS}](?:\W*[{_LEFTWARDS}])*"
    if count * 2 >= sum(map(str.isalpha, text)):
        text = text[::-1]
        runs = rf"[^\W{_LEFTWARDS}](?:(?:[.,:/@-]|(?<=[A-Za-z]) (?=[A-Za-z]))?[^\W{_LEFTWARDS}])*"
    return re.sub(runs, lambda run: run[0][::-1], text)


def _in_reading_order(lines: list[Line]) -> list[list[Line]]:
    """Columns of prose come one after the other. Anything else stays side by side."""
    tried: dict[int, int] = {}  # each gutter, and down to which line
    for number, line in enumerate(lines):
        for before, cell in pairwise(line):
            gutter = round(max(cell.left - 2 * cell.height, (before.right + cell.left) / 2))
            if before.right - before.left < _PROSE * before.height or tried.get(gutter, -1) >= number:
                continue
            first = last = number
            while first and _leaves_free(lines[first - 1], gutter) and _follows(lines[first - 1], lines[first]):
                first -= 1
            while (
                lines[last + 1 :] and _leaves_free(lines[last + 1], gutter) and _follows(lines[last], lines[last + 1])
            ):
                last += 1
            tried[gutter] = last
            cells = sorted((each for row in lines[first : last + 1] for each in row), key=lambda each: each.order)
            sides = [[each for each in cells if (each.left > gutter) == side] for side in (False, True)]
            # A table is drawn row by row, and so changes sides often. Columns are drawn one after the other.
            changes = sum((one.left > gutter) != (other.left > gutter) for one, other in pairwise(cells))
            is_one_tall_row = len(lines[first]) > 4
            if changes <= max(1, (last - first) // 10) and not is_one_tall_row and all(map(_is_prose, sides)):
                sides.sort(key=lambda side: side[len(side) // 2].order)
                parts = [_rows(sides[0]), _rows(sides[1]), lines[last + 1 :]]
                return [*filter(None, [lines[:first]]), *(each for part in parts for each in _in_reading_order(part))]
    return [lines] if lines else []


def _leaves_free(line: Line, gutter: float) -> bool:
    return not any(cell.left <= gutter < cell.right for cell in line)


def _follows(above: Line, below: Line, empty_lines: float = 4) -> bool:
    return below[0].top - above[0].bottom < empty_lines * min(above[0].height, below[0].height)


def _is_prose(cells: list[_Piece]) -> bool:
    long = [cell.text for cell in cells if cell.right - cell.left >= _PROSE * cell.height]
    letters = sum(sign.isalpha() for text in long for sign in text)
    return len(long) > max(1, len(cells) / 3) and letters > 0.55 * sum(len(cell.text) for cell in cells)


def _printed(lines: list[Line]) -> str:
    """Roughly to scale. A cell begins after every cell that ends to its left, in whichever line that stands."""
    cells = sorted((cell for line in lines for cell in line), key=lambda cell: cell.left)
    pitch = max(3, 1.2 * median((cell.right - cell.left) / len(cell.text) for cell in cells))
    waiting = sorted((cell for line in lines if len(line) > 1 for cell in line), key=lambda cell: -cell.right)
    neighbours = {cell.order: before for line in lines for before, cell in pairwise(line)}
    starts: dict[int, int] = {}
    free = 0
    for cell in cells:
        passed = [neighbours[cell.order]] if cell.order in neighbours else []
        while waiting and waiting[-1].right < cell.left:
            passed.append(waiting.pop())
        free = max([free, *(starts[each.order] + len(each.text) + 2 for each in passed)])
        starts[cell.order] = max(free, round((cell.left - cells[0].left) / pitch))
    printed = []
    for number, line in enumerate(lines):
        if number and not _follows(lines[number - 1], line, 1):
            printed.append("")
        text = ""
        for cell in line:
            text = text.ljust(starts[cell.order]) + _as_read(cell.text)
        printed.append(text)
    return "\n".join(printed)
