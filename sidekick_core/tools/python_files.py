"""The functions that model-written code has for tables, charts and forms. Each loads its libraries on first use."""

import io
from collections.abc import Callable
from typing import Any
from zipfile import ZipFile

from sidekick_core.documents.formats import NOT_TEXT, kind_of, suffix_of
from sidekick_core.errors import SidekickError
from sidekick_core.tools.printing import print_pdf
from sidekick_core.tools.python_sandbox import RunSandbox


def _sheet_count(rows: Any) -> int:
    return len(rows) if isinstance(rows, dict) else 1


def _has_objects(workbook: bytes) -> bool:
    """Charts, pictures and notes are all drawings."""
    parts = ZipFile(io.BytesIO(workbook)).namelist() if workbook.startswith(b"PK") else []
    return any(part.startswith(("xl/drawings/", "xl/pivotTables/")) for part in parts)


class RunFiles(RunSandbox):
    @property
    def functions(self) -> dict[str, Callable[..., Any]]:
        every = (self.read_table, self.write_table, self.set_cells, self.fill_pdf, self.chart)
        return {f"_{function.__name__}": function for function in every}

    def read_table(self, path: Any, *sheet: Any, **options: Any) -> list[dict[str, Any]]:
        from sidekick_core.documents.tables.read import read_table

        name = self.name(path)
        table = read_table(self.content(name), name, *sheet, **options)
        self._tell(table.account)
        return table.rows

    def write_table(self, path: Any, rows: Any, formats: Any = None) -> None:
        from sidekick_core.documents.tables.write import table_file

        name, notes = self.name(path), list[str]()
        if name not in self.written and (origin := self._on_disk(name)):
            self._check_rewrite(name, origin, rows)
        self.put(name, table_file(name, rows, formats, notes))
        self.made_by[name] = "table"
        self._tell(*(f"{name}: {note}" for note in notes))

    def _check_rewrite(self, name: str, origin: str, rows: Any) -> None:
        """Rows hold only part of a file, unless write_table made all of it and they are not read back from it."""
        from sidekick_core.documents.tables.workbook import sheets_of

        data, was_read = self._sandbox.read(origin), origin in self.read
        if suffix_of(name) != ".xlsx":
            if was_read:
                self._tell(
                    f"{name} was written anew, in write_table's style. write_file's replace changes one value alone."
                )
            return
        try:
            sheets = sheets_of(data, name)
        except SidekickError:  # a damaged one may be replaced
            return
        is_own = not was_read and self._sandbox.origin_of(origin, data) == "table"
        has_more = any(sheet.markup.has_formulas for sheet in sheets) or _has_objects(data)
        if len(sheets) > _sheet_count(rows) or (has_more and not is_own):
            raise SidekickError(
                f"write_table would replace all of {name}, and lose its formulas, charts, notes or other sheets. "
                'Use set_cells(path, {"B2": value}, sheet), or write to a new name.'
            )
        if not is_own:
            self._tell(f"{name} was written anew, without its former formats. set_cells would keep them.")

    def set_cells(self, path: Any, cells: Any, sheet: Any, to: Any) -> None:
        from sidekick_core.documents.workbooks.editing import with_cells

        name, target = self._source_and_target(path, to)
        data, notes = with_cells(self.content(name), name, cells, sheet)
        self.put(target, data)
        self._tell(*(f"{target}: {note}" for note in notes))

    def fill_pdf(self, path: Any, values: Any, to: Any) -> None:
        from sidekick_core.documents.pdf.filling import filled_form

        name, target = self._source_and_target(path, to)
        if kind_of(data := self.content(name), name) != "pdf" or not isinstance(values, dict):
            raise SidekickError('It takes a PDF and a dict: fill_pdf("form.pdf", {"field": "value"}, "filled.pdf").')
        data, account = filled_form(data, name, values, print_pdf)
        self.put(target, data)
        self._tell(f"{target}: {account} read_file with page= shows how it looks.")

    def _source_and_target(self, path: Any, to: Any) -> tuple[str, str]:
        name, target = self.name(path), self.name(to or path)
        if suffix_of(target) != suffix_of(name) and suffix_of(name) in NOT_TEXT:
            raise SidekickError(f"The copy's name must end in {suffix_of(name)}, as the original's does.")
        return name, target

    def chart(self, path: Any, *details: Any) -> None:
        from sidekick_core.documents.charts import chart_png

        if suffix_of(name := self.name(path)) != ".png":
            raise SidekickError('The first argument is a path that ends in .png: chart("a.png", "bar", x, y, title).')
        self.put(name, chart_png(*details))
        if name not in self.charts:
            self.charts.append(name)
