"""The sandbox as model-written code sees it. Its writes are held back until the code has ended without error."""

import errno
import os
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from pydantic_monty import NOT_HANDLED, MontyFileHandle, ScanEntry, StatResult

from sidekick_core.documents.formats import decode, kind_of, suffix_of
from sidekick_core.documents.reading import to_text
from sidekick_core.errors import SidekickError
from sidekick_core.workspace.sandbox import MEGABYTE, Sandbox, check_size

MAX_WRITTEN_FILES = 500
MAX_WRITTEN_BYTES = 200 * MEGABYTE


class RunFiles:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._written_bytes = 0
        self.written: dict[str, bytearray] = {}
        self.read: list[str] = []
        self.charts: list[str] = []
        self.accounts: list[str] = []
        self.private = False

    @property
    def functions(self) -> dict[str, Callable[..., Any]]:
        return {"_read_table": self.read_table, "_write_table": self.write_table, "_chart": self.chart}

    def read_table(self, path: Any, *sheet: Any, **options: Any) -> list[dict[str, Any]]:
        from sidekick_core.documents.tables.read import read_table

        name = self._name(path)
        table = read_table(self._bytes(name), name, *sheet, **options)
        if table.account not in self.accounts:
            self.accounts.append(table.account)
        return table.rows

    def write_table(self, path: Any, rows: Any) -> None:
        from sidekick_core.documents.tables.write import table_file

        self._put(name := self._name(path), table_file(name, rows))

    def chart(self, path: Any, *details: Any) -> None:
        from sidekick_core.documents.charts import chart_png

        if suffix_of(name := self._name(path)) != ".png":
            raise SidekickError('The first argument is a path that ends in .png: chart("a.png", "bar", x, y, title).')
        self._put(name, chart_png(*details))
        if name not in self.charts:
            self.charts.append(name)

    def save(self) -> None:
        saved: list[str] = []
        try:
            for name, data in self.written.items():
                saved.append(self._sandbox.write(name, bytes(data), authored=not self.private))
        finally:
            self.written = {name: self.written[name] for name in saved}

    def __call__(self, *, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], **_: Any) -> Any:
        """Answers what `open`, `pathlib` and `os` ask of the system."""
        match name:
            case "os.environ":
                return {}
            case "os.getenv":
                return args[1]
            case "Path.unlink" | "Path.rmdir" | "Path.rename":
                raise PermissionError("Code cannot delete or move files. Write a copy, and tell the user.")
            case _ if name == "open" or name.startswith("Path."):
                return self._file_call(name.removeprefix("Path."), self._name(args[0]), args[1:], kwargs)
        return NOT_HANDLED

    def _file_call(self, call: str, name: str, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        match call:
            case "exists" | "is_file" | "is_dir":
                return (call != "is_dir" and self._is_file(name)) or (call != "is_file" and self._is_folder(name))
            case "is_symlink":
                return False
            case "resolve" | "absolute":
                return str(PurePosixPath("/", name))
            case "mkdir":
                return None  # folders are made with their first file
            case "open":
                return self._open(name, args[0])
            case "read_bytes":
                return self._bytes(name)
            case "read_text":
                data = self._bytes(name)
                return decode(data, name) if kind_of(data, name) == "html" else to_text(data, name)
            case "write_text" | "write_bytes" | "append_text" | "append_bytes":
                if call.endswith("text") and suffix_of(name) in (".docx", ".xlsx", ".pdf"):
                    raise SidekickError("Text would not open as such a file. Use write_table, or write_file for .docx.")
                self._put(name, args[0].encode() if call.endswith("text") else args[0], append="append" in call)
                return len(args[0])
            case "stat":
                return self._stat(name)
            case "iterdir":
                return [PurePosixPath("/", name, entry.path) for entry in self._scan(name, 1)[1:]]
            case "scan":
                return self._scan(name, options.get("max_depth"))
        return NOT_HANDLED

    def _name(self, path: Any) -> str:
        """The code's root folder is the sandbox."""
        return self._sandbox.name_of(str(path.path if isinstance(path, MontyFileHandle) else path).lstrip("/"))

    def _is_file(self, name: str) -> bool:
        return name in self.written or self._sandbox.resolve(name).is_file()

    def _is_folder(self, name: str) -> bool:
        holds_new_file = any(path.startswith(f"{name}/") for path in self.written)
        return name == "." or holds_new_file or self._sandbox.resolve(name).is_dir()

    def _require(self, name: str, is_there: bool) -> None:
        if not is_there:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)

    def _bytes(self, name: str) -> bytes:
        if name in self.written:
            return bytes(self.written[name])
        self._require(name, self._is_file(name))
        data = self._sandbox.read(name)
        if name not in self.read:
            self.read.append(name)
            self.private |= not self._sandbox.versions(name).is_authored(data)
        return data

    def _open(self, name: str, mode: str) -> MontyFileHandle:
        if mode.startswith("r"):
            self._require(name, self._is_file(name))
        else:
            self._put(name, b"", append=mode.startswith("a"))
        return MontyFileHandle(f"/{name}", mode)

    def _put(self, name: str, data: bytes, *, append: bool = False) -> None:
        self._written_bytes += len(data)
        if (
            self._written_bytes > MAX_WRITTEN_BYTES
            or len(self.written) + (name not in self.written) > MAX_WRITTEN_FILES
        ):
            raise SidekickError(
                f"One run writes at most {MAX_WRITTEN_FILES} files and {MAX_WRITTEN_BYTES // MEGABYTE} MB."
            )
        if name not in self.written or not append:
            self._sandbox.check_writable(name, len(data))
            self.written[name] = bytearray(self._bytes(name) if append and self._is_file(name) else b"")
        check_size(name, len(self.written[name]) + len(data))
        self.written[name] += data

    def _stat(self, name: str) -> StatResult:
        if self._is_folder(name):
            return StatResult.dir_stat()
        if name in self.written:
            return StatResult.file_stat(len(self.written[name]))
        self._require(name, self._is_file(name))
        status = self._sandbox.resolve(name).stat()
        return StatResult.file_stat(status.st_size, mtime=status.st_mtime)

    def _scan(self, folder: str, depth: int | None) -> list[ScanEntry]:
        self._require(folder, self._is_folder(folder))
        found = {"": True}
        for name in [*(entry.path for entry in self._sandbox.entries(folder)), *self.written]:
            if PurePosixPath(name).is_relative_to(folder):
                parts = PurePosixPath(name).relative_to(folder).parts
                found |= {"/".join(parts[:end]): end < len(parts) for end in range(1, len(parts[:depth]) + 1)}
        return [ScanEntry(path, is_folder, not is_folder, False) for path, is_folder in sorted(found.items())]
