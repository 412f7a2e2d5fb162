"""Works out a workbook's formulas with IronCalc, so that each is stored with its value."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import ironcalc
from openpyxl.formula import Tokenizer
from tzlocal import get_localzone_name

from sidekick_core.documents.office import Package, element
from sidekick_core.documents.workbooks.cells import Book, store_value
from sidekick_core.documents.workbooks.markup import Place, address_of, formulas_in, sheet_parts, with_references
from sidekick_core.documents.workbooks.values import SHEET_ROWS, Formula
from sidekick_core.errors import SidekickError

Spot = tuple[str, Place]  # with the sheet's title

_SHOWN = 12
_FAULTS = {
    "#ERROR!": "it cannot be parsed. Use English names, with commas between arguments",
    "#NAME?": "a function or name in it is unknown",
    "#N/IMPL": "a function in it is not supported",
    "#CIRC!": "it depends on itself",
    "#REF!": "it refers to a sheet or cell that does not exist",
    "#SPILL!": "it gives several values. Write a formula for each cell",
}
_OWN_ERRORS = ("#ERROR!", "#N/IMPL", "#CIRC!")  # Excel has none of these


class _Result(NamedTuple):
    value: Any
    is_error: bool


class _Calculator:
    def __init__(self, data: bytes, name: str) -> None:
        zone = zone if (zone := get_localzone_name()) in ironcalc.get_all_timezones() else "UTC"
        package = Package(data)
        self._last_lines = {
            title.casefold(): _last_line(package.read(part)) for title, part in sheet_parts(package).items()
        }
        for title, node in formulas_in(package):
            node.text = self.bounded(node.text, title)
        for part in sheet_parts(package).values():
            for relation in package.relations(part):
                if relation.get("Type").endswith("/comments"):  # IronCalc stumbles over some
                    relation.getparent().remove(relation)
        for styles in map(package.xml, package.related(package.main, "styles").values()):
            for tag in ("fonts", "fills", "borders", "cellStyleXfs", "cellStyles"):  # optional, but not to IronCalc
                if styles.find(f"{{*}}{tag}") is None:
                    element(styles, tag)
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "book.xlsx")).write_bytes(package.saved())
            try:
                self.model = ironcalc.load_from_xlsx(str(path), "en", zone)
            except ironcalc.WorkbookError as error:
                raise SidekickError(
                    f"The formulas of {name} cannot be worked out here ({str(error)[:200]}), so it is unchanged. "
                    "The file may well be sound."
                ) from None
        self._numbers = {each["name"]: number for number, each in enumerate(self.model.get_worksheets_properties())}

    def bounded(self, formula: str, title: str) -> str:
        """IronCalc would walk all of a whole column's million cells, so such a range ends soon after the last value."""

        def bound(named: str, area: str) -> str:
            last = self._last_lines.get((named or title).casefold())
            return area.replace(":", "$1:") + f"${last}" if last and not re.search(r"\d", area) else area

        return formula if re.search(r"\b(?:ROWS|COUNTBLANK)\(", formula) else with_references(formula, bound)

    def unbounded(self, formula: str, title: str) -> str:
        def unbound(named: str, area: str) -> str:
            return re.sub(rf"\$1(:\D+)\${self._last_lines.get((named or title).casefold())}$", r"\1", area)

        return with_references(formula, unbound)

    def at(self, spot: Spot) -> tuple[int, int, int]:
        return self._numbers[spot[0]], *spot[1]

    def result(self, spot: Spot) -> _Result:
        value, kind = self.model.get_cell_value(*self.at(spot)), self.model.get_cell_type(*self.at(spot))
        return _Result("" if value is None else value, kind == ironcalc.CellType.ErrorValue)

    def knows_functions(self, spot: Spot) -> bool:
        """It writes an unknown function in small letters."""
        bare = re.sub(r'"[^"]*"|\'[^\']*\'', "", self.model.get_cell_formula(*self.at(spot)) or "")
        return not re.search(r"(?<![\w.])[a-z_][\w.]*\(", bare)


def _last_line(sheet: bytes) -> int:
    """A little beyond the last cell, so as to be unlike a range that someone typed. 0 if cells have no addresses."""
    lines = re.findall(rb' r="[A-Z]+(\d+)"', sheet)
    return min(max(map(int, lines)) + 13, SHEET_ROWS) if lines else 0


def _named(spot: Spot) -> str:
    return f"{spot[0]}!{address_of(spot[1])}"


def _listed(lines: list[str]) -> str:
    middle = [f"{len(lines) - _SHOWN} more"] if len(lines) > _SHOWN else []
    return ", ".join([*lines[: _SHOWN // 2], *middle, *lines[_SHOWN // 2 :][-_SHOWN // 2 :]])


def recalculate(
    book: Book, original: bytes, name: str, new: dict[Spot, Formula], origin: Callable[[Spot], Spot]
) -> list[str]:
    """Enters the new formulas, brings up to date the values that the changes bear on, and gives an account.

    `origin` says where a cell was in the original.
    """
    old = [(title, place) for title in book.titles for place in book[title].computed()]
    if not old and not new:
        return []
    before = {}
    if old:
        (calculator := _Calculator(original, name)).model.evaluate()
        before = {spot: calculator.result(origin(spot)) for spot in old}
    calculator = _Calculator(book.package.saved(), name)
    for spot, formula in new.items():
        calculator.model.set_user_input(*calculator.at(spot), calculator.bounded(formula.text, spot[0]))
    calculator.model.evaluate()
    _enter(book, calculator, new)
    changed, beyond = _refresh(book, calculator, before)
    results = {spot: calculator.result(spot) for spot in [*new, *changed]}
    values = [f"{_named(spot)} = {_brief(result.value)}" for spot, result in results.items() if not result.is_error]
    errors = [f"{_named(spot)} gives {result.value}" for spot, result in results.items() if result.is_error]
    accounts = {
        "FORMULA ERRORS, to be mended:": errors,
        "Formulas now give": values,
        "Not worked out here, and stale until the file is opened:": beyond,
    }
    return [f"{opening} {_listed(lines)}." for opening, lines in accounts.items() if lines]


def _brief(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else repr(value)[:60]


def _refresh(book: Book, calculator: _Calculator, before: dict[Spot, _Result]) -> tuple[list[Spot], list[str]]:
    """A value that the changes leave alone stays as the user's own program worked it out."""
    changed, beyond = [], []
    for spot, was in before.items():
        cell, now = book[spot[0]].cells[spot[1]], calculator.result(spot)
        has_value = bool(cell.findtext("{*}v")) or cell.get("t") == "str"
        failed_before = was.is_error and now.is_error and has_value and cell.get("t") != "e"
        if (
            failed_before
            or (now.is_error and now.value in _OWN_ERRORS and now == was)
            or not calculator.knows_functions(spot)
        ):
            beyond.append(_named(spot))
        elif now != was or not has_value:
            store_value(
                cell, "#VALUE!" if now.is_error and now.value in _OWN_ERRORS else now.value, is_error=now.is_error
            )
            if now != was:
                changed.append(spot)
                book.changed.add(spot[0])
    return changed, beyond


def _enter(book: Book, calculator: _Calculator, new: dict[Spot, Formula]) -> None:
    # IronCalc knows how the format spells newer functions, such as _xlfn.XLOOKUP.
    exported = Book(calculator.model.to_xlsx()) if new else book
    results = {spot: calculator.result(spot) for spot in new}
    fractional = {(t, place[1]) for (t, place), (value, _) in results.items() if type(value) is float and value % 1}
    for (title, place), formula in new.items():
        spot, cell = (title, place), book[title].cells[place]
        spelled = exported[title].cells[place].find("{*}f")
        if fault := _fault(calculator, spot, formula, spelled):
            raise SidekickError(f"{_named(spot)}: {formula.text[:200]} gives {fault}: {_FAULTS[fault]}.")
        is_array = spelled.get("t") == "array" or _computes_with_ranges(formula.text)
        element(
            cell, "f", **({"t": "array", "ref": address_of(place)} if is_array else {})
        ).text = calculator.unbounded(spelled.text, title)
        value, is_error = results[spot]
        store_value(cell, value, is_error=is_error)
        if formula.number_format:
            book.set_format(cell, formula.number_format)
        elif type(value) is float and book.format_of(cell) == "General":
            inherited = calculator.model.get_cell_style(*calculator.at(spot))["num_fmt"]  # from the cells it uses
            if inherited.lower() not in ("general", "0"):
                book.set_format(cell, inherited)
            elif (title, place[1]) in fractional and not 0 < abs(value) < 1:
                book.set_format(cell, "#,##0.00")


def _fault(calculator: _Calculator, spot: Spot, formula: Formula, spelled: Any) -> str:
    result = calculator.result(spot)
    if not calculator.knows_functions(spot):
        return "#NAME?"
    if result.is_error and result.value in _FAULTS:
        return str(result.value)
    # IronCalc drops whatever follows a complete expression.
    if spelled is None or _operands(formula.text) != _operands(calculator.model.get_cell_formula(*calculator.at(spot))):
        return "#ERROR!"
    return "#SPILL!" if len(set(spelled.get("ref", "").split(":"))) > 1 else ""


def _tokens(formula: str | None) -> list[Any]:
    try:
        return [token for token in Tokenizer(formula).items if token.type != token.WSPACE]
    except Exception:
        return []


def _operands(formula: str | None) -> int:
    return sum(token.type == token.OPERAND for token in _tokens(formula))


def _computes_with_ranges(formula: str) -> bool:
    """Unless it is marked as an array formula, SUM(A1:A3*2) would use one cell of the range."""
    pairs = list(zip(tokens := _tokens(formula), tokens[1:], strict=False))
    return any(
        one.subtype == one.RANGE and ":" in one.value and other.type == other.OP_IN
        for pair in pairs
        for one, other in (pair, pair[::-1])
    )
