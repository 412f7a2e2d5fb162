"""What an XLSX file says beside its values. A sheet can hold millions of cells, so it is searched and not parsed."""

import html
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from sidekick_core.documents.office import RELATION_ID, Package

Place = tuple[int, int]  # row and column, from 1

_CELL = rb"<(?:\w+:)?c "
_ADDRESS = re.compile(rb'\br="([A-Z]{1,3}\d+)"')
_VALUE = rb"(?:<(?:\w+:)?v>([^<]*))?"
_FORMULA = rb"<(?:\w+:)?f\b([^>]*?)(?:/>|>([^<]*)</(?:\w+:)?f>)"
_COLUMN = r"\$?[A-Z]{1,3}"
# Text in quotes or brackets is matched too, so that nothing inside it is taken for a reference.
_REFERENCE = re.compile(
    r""""[^"]*"|(?:('(?:[^']|'')+'|(?:\[\d+\])?[\w.]+)!)?(?<![\w.$])"""
    rf"({_COLUMN}\$?\d+(?::{_COLUMN}\$?\d+)?|\$?\d+:\$?\d+|{_COLUMN}:{_COLUMN})(?![\w.(\[!])|\[[^\]]*\]"
)
_HOLD_FORMULAS = ("f", "formula", "formula1", "formula2", "definedName", "calculatedColumnFormula", "totalsRowFormula")


def place_of(address: str) -> Place:
    letters = address.rstrip("0123456789")
    return int(address[len(letters) :]), sum((ord(c) - 64) * 26**power for power, c in enumerate(reversed(letters)))


def letters_of(column: int) -> str:
    return letters_of((column - 1) // 26) + chr(65 + (column - 1) % 26) if column else ""


def address_of(place: Place) -> str:
    return f"{letters_of(place[1])}{place[0]}"


def places_in(area: str) -> Iterator[Place]:
    (top, left), (bottom, right) = (place_of(area.split(":")[end]) for end in (0, -1))
    return ((row, column) for row in range(top, bottom + 1) for column in range(left, right + 1))


def moved_formula(formula: str, origin: Place, to: Place) -> str:
    from openpyxl.formula.translate import Translator

    return str(Translator(formula, address_of(origin)).translate_formula(address_of(to)))


def with_references(formula: str, change: Callable[[str, str], str]) -> str:
    """Each area in it is replaced by `change(the sheet that it names, the area)`."""

    def changed(found: re.Match[str]) -> str:
        if not found[2]:
            return found[0]
        return found[0].removesuffix(found[2]) + change((found[1] or "").strip("'").replace("''", "'"), found[2])

    return _REFERENCE.sub(changed, formula)


def formulas_in(package: Package) -> Iterator[tuple[str, Any]]:
    """The elements that hold one, in cells, rules, names, tables and charts, each with its sheet's title."""
    homes = {package.main: ""} | {part: "" for part in package if re.search(r"/charts/chart\w*\.xml$", part)}
    for title, part in sheet_parts(package).items():
        homes |= dict.fromkeys([part, *package.related(part, "table").values()], title)
    for part, title in homes.items():
        nodes = package.xml(part).iter(*(f"{{*}}{tag}" for tag in _HOLD_FORMULAS))
        yield from ((title, node) for node in nodes if node.text)


def pivot_sources(package: Package) -> list[Any]:
    caches = package.related(package.main, "pivotCacheDefinition").values()
    return [source for cache in caches for source in package.xml(cache).iter("{*}worksheetSource")]


def sheet_parts(package: Package) -> dict[str, str]:
    """By the sheet's name."""
    parts = package.related(package.main, "worksheet")
    sheets = package.xml(package.main).iterfind("{*}sheets/{*}sheet")
    return {sheet.get("name"): parts[sheet.get(RELATION_ID)] for sheet in sheets if sheet.get(RELATION_ID) in parts}


def number_formats(package: Package) -> list[str | int]:
    """For each style its format, or the number of a built-in one."""
    for part in package.related(package.main, "styles").values():
        styles = package.xml(part)
        own = {each.get("numFmtId"): each.get("formatCode") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
        used = (style.get("numFmtId", "0") for style in styles.iterfind("{*}cellXfs/{*}xf"))
        return [own.get(number) or int(number) for number in used]
    return []


def format_code(number_format: str | int) -> str:
    from openpyxl.styles.numbers import BUILTIN_FORMATS

    return number_format if isinstance(number_format, str) else str(BUILTIN_FORMATS.get(number_format, "General"))


class Markup:
    """Of one sheet."""

    def __init__(self, xml: bytes = b"") -> None:
        self._xml = xml

    def _cells(self, pattern: bytes) -> Iterator[tuple[Place, re.Match[bytes]]]:
        """The pattern's first group is the cell's attributes."""
        for found in re.finditer(_CELL + pattern, self._xml):
            if address := _ADDRESS.search(found[1]):
                yield place_of(address[1].decode()), found

    def corner(self) -> Place:
        """Of the area that holds values."""
        columns = set(re.findall(rb' r="([A-Z]+)\d+"[^>/]*>', self._xml))
        rows = re.findall(rb' r="[A-Z]+(\d{4,})"[^>/]*>', self._xml)
        return max(map(int, rows), default=1), max((place_of(f"{each.decode()}1")[1] for each in columns), default=1)

    def styled(self, styles: dict[int, str]) -> Iterator[tuple[Place, str]]:
        """The cells that have one of these styles, each with what `styles` says for it."""
        wanted = "|".join(map(str, styles)).encode()
        for place, found in self._cells(rb'([^>]*?\bs="(%s)"[^>]*)' % wanted) if styles else ():
            yield place, styles[int(found[2])]

    @cached_property
    def hidden_rows(self) -> set[int]:
        """By hand or by a filter."""
        tags = re.findall(rb'<(?:\w+:)?row ([^>]*\bhidden="(?:1|true)"[^>]*)>', self._xml)
        return {int(line[1]) for tag in tags if (line := re.search(rb'\br="(\d+)"', tag))}

    @cached_property
    def errors(self) -> dict[Place, str]:
        pattern = rb'([^>]*?\bt="e"[^>]*)>(?:%s)?%s' % (_FORMULA, _VALUE)
        cells = self._cells(pattern) if b't="e"' in self._xml else ()
        return {place: found[4].decode() for place, found in cells if found[4]}

    @cached_property
    def _formula_cells(self) -> dict[Place, re.Match[bytes]]:
        has_any = b"</f>" in self._xml or b":f>" in self._xml
        return dict(self._cells(rb"([^>]*)>\s*%s\s*%s" % (_FORMULA, _VALUE))) if has_any else {}

    @property
    def has_formulas(self) -> bool:
        return bool(self._formula_cells)

    def never_computed(self) -> list[Place]:
        return [place for place, found in self._formula_cells.items() if not found[4] and b't="str"' not in found[1]]

    def formula(self, place: Place) -> str:
        if not (found := self._formula_cells.get(place)):
            return ""
        if found[3]:
            return "=" + re.sub(r"_xl(?:fn|ws|pm)\.", "", html.unescape(found[3].decode()))
        origin = self._shared.get(_group_of(found))  # one that was filled down is stored once
        return moved_formula(self.formula(origin), origin, place) if origin else ""

    @cached_property
    def _shared(self) -> dict[bytes, Place]:
        return {
            group: place for place, found in self._formula_cells.items() if found[3] and (group := _group_of(found))
        }

    def links(self) -> dict[Place, str]:
        """The relation id of each."""
        tags = re.findall(rb"hyperlink ([^>]*)>", self._xml)
        pairs = ((re.search(rb'ref="([A-Z]+\d+)', tag), re.search(rb':id="([^"]+)', tag)) for tag in tags)
        return {place_of(cell[1].decode()): relation[1].decode() for cell, relation in pairs if cell and relation}


def _group_of(formula: re.Match[bytes]) -> bytes:
    return found[1] if (found := re.search(rb'\bsi="(\d+)"', formula[2])) else b""
