"""make_pdf and change_rows: everyday paperwork on the user's files."""

import re
from typing import Any, Literal

from langchain_core.tools import StructuredTool
from pydantic import BaseModel, ConfigDict, model_validator

from sidekick_core.abilities import Ability, Group
from sidekick_core.conversation.events import Args
from sidekick_core.documents.formats import kind_of, suffix_of
from sidekick_core.documents.isolation import in_subprocess
from sidekick_core.documents.libreoffice import office_pdf
from sidekick_core.errors import SidekickError
from sidekick_core.tools.files.writing import saved, writes
from sidekick_core.workspace.sandbox import MEGABYTE, Sandbox

FILES = Group("files", "merge, split or convert to PDF; insert a sheet's rows")
MAX_SOURCE_BYTES = 400 * MEGABYTE


class Pages(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    path: str
    pages: str = ""
    turn: Literal[0, 90, 180, 270, -90] = 0

    @model_validator(mode="before")
    @classmethod
    def _from_a_path(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str) else given


def paperwork_abilities(sandbox: Sandbox) -> list[Ability]:
    def make_pdf(path: str, sources: list[Pages]) -> tuple[str, Args]:
        """Make one PDF from PDFs, photos and Office files, which keep their layout. Also splits and rotates.
        pages: as in "1-3, 7, 9-". turn: degrees clockwise."""
        from sidekick_core.documents.pdf.assembling import Source, assembled

        if suffix_of(path) != ".pdf" or not sources:
            raise SidekickError("path is the new file, ending in .pdf, and sources are the files that go into it.")
        sandbox.check_writable(path, 0)
        parts, room, target = [], MAX_SOURCE_BYTES, sandbox.name_of(path)
        for source in sources:
            name = sandbox.name_of(source.path)
            data = sandbox.read(name, seen=name == target)
            if (room := room - len(data)) < 0:
                raise SidekickError(f"One PDF is made from at most {MAX_SOURCE_BYTES // MEGABYTE} MB of files.")
            if (kind := kind_of(data, name)) in ("text", "html"):
                raise SidekickError(f"{name} is no PDF, Office file, JPEG or PNG. write_file sets a text as a PDF.")
            data = data if kind in ("pdf", "image") else office_pdf(data, name, kind)
            parts.append(Source(data, name, kind == "image", source.pages, source.turn))
        data, count = in_subprocess(assembled, b"", path, parts)
        with sandbox.lock:
            sandbox.check_seen(path)
            return saved(sandbox, path, data, f"pages: {count}")

    def change_rows(
        path: str,
        sheet: str = "",
        after: int = 0,
        add: list[list[str | int | float | bool | None]] | None = None,
        remove: str = "",
    ) -> tuple[str, Args]:
        """In a .xlsx, add rows of values after a row number, or remove rows such as "5" or "5-8". Totals and
        references follow. New rows get their neighbour's look, and its formulas where null is given.
        For a Word table, use write_file's replace on whole rows."""
        from sidekick_core.documents.workbooks import editing

        span = re.fullmatch(r"\s*([1-9]\d{0,6})\s*(?:[-–:]\s*(\d{1,7})\s*)?", remove)
        count = int(span[2] or span[1]) - int(span[1]) + 1 if span else 0
        if (count < 1 or add) if remove else (not add or after < 0):
            raise SidekickError(
                'Give after and add, or else remove, as "5" or "5-8". Row numbers change with each call.'
            )
        with sandbox.lock:
            sandbox.check_seen(path)  # row numbers mean nothing in a file that has changed since
            editing.check_editable(data := sandbox.read(path), name := sandbox.name_of(path))
            after = int(span[1]) - 1 if span else after
            data, notes = in_subprocess(editing.change_rows, data, name, sheet or None, after, add or [], count)
            return saved(sandbox, path, data, f"rows: {len(add) if add else -count:+}", *notes)

    return [
        Ability(
            StructuredTool.from_function(tool, response_format="content_and_artifact"),
            lambda args, doing=doing: f"{doing} {args.get('path', 'a file')}",  # type: ignore[misc]
            reveals=("path", listed),
            acts=True,
            offline=True,
            effect=writes,
            group=FILES,
        )
        for tool, doing, listed in ((make_pdf, "Making", "sources"), (change_rows, "Changing the rows of", "add"))
    ]
