"""The sandbox as model-written code sees it. Its changes are held back until the code has ended without error."""

import errno
import hashlib
import os
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from pydantic_monty import NOT_HANDLED, MontyFileHandle, ScanEntry, StatResult

from sidekick_core.conversation.events import Effect
from sidekick_core.documents.formats import NOT_TEXT, file_text, kind_of, suffix_of
from sidekick_core.documents.reading import to_text
from sidekick_core.documents.text_edits import rewritten
from sidekick_core.errors import SidekickError
from sidekick_core.workspace.folders import granted_folders
from sidekick_core.workspace.sandbox import MEGABYTE, Sandbox, check_size
from sidekick_core.workspace.versions import Origin

WORKING_FOLDER = "/sandbox"  # what code takes the sandbox for. Any other absolute path is the real one
MAX_WRITTEN_FILES = 500
MAX_WRITTEN_BYTES = 200 * MEGABYTE


class RunSandbox:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._written_bytes = 0
        self._digests: dict[str, bytes] = {}  # of what was read from the disk
        self._as_text: set[str] = set()  # written as text, and so to be saved as the file that it replaces was
        self._gone: set[str] = set()  # on the disk, but deleted or moved away
        self._origins: dict[str, str] = {}  # where on the disk a moved file still is
        self._removals: list[tuple[str, str]] = []  # in order: each path and where it goes, "" for nowhere
        self._replacements: set[tuple[str, str]] = set()  # those of them that go where a file was
        self._emptied: set[str] = set()
        self._new_folders: set[str] = set()
        self.made_by: dict[str, Origin] = {}
        self.written: dict[str, bytearray] = {}
        self.effects: list[Effect] = []  # of what has been saved
        self.charts: list[str] = []
        self.accounts: list[str] = []
        self.private = False

    @property
    def read(self) -> list[str]:
        return list(self._digests)

    @property
    def has_changes(self) -> bool:
        return bool(self.written or self._removals)

    def save(self) -> None:
        sandbox = self._sandbox
        with sandbox.lock:
            contents = {name: self._finished(name) for name in self.written}
            for name, to in self._removals:
                if to and (name, to) not in self._replacements:
                    sandbox.move(name, to)
                else:
                    if to:  # what it replaces becomes a version
                        sandbox.write(to, sandbox.read(name))
                    sandbox.delete(name)
                moved = Effect(kind="file", action="move", target=to, content=f"from {name}")
                self.effects.append(moved if to else Effect(kind="file", action="delete", target=name))
            for name, data in contents.items():
                sandbox.write(name, data, self.made_by.get(name, ""))
                self.effects.append(Effect(kind="file", action="write", target=name))
            for folder in sorted(self._emptied, reverse=True):
                with suppress(OSError):
                    sandbox.resolve(folder).rmdir()

    def _tell(self, *accounts: str) -> None:
        self.accounts += [account for account in accounts if account not in self.accounts]

    def _finished(self, name: str) -> bytes:
        data, origin = bytes(self.written[name]), self._on_disk(name)
        if origin and origin not in self._digests:
            self._sandbox.check_seen(origin)
        if not origin or not (name in self._as_text or origin in self._digests):
            return data
        old = self._sandbox.read(origin)
        if self._digests.get(origin, digest := hashlib.sha256(old).digest()) != digest:
            raise SidekickError(f"{origin} was changed by something else while the code ran. Run it again.")
        was_read = origin in self._digests
        return (name in self._as_text and rewritten(old, name, data.decode(), was_read=was_read)) or data

    def __call__(self, *, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], **_: Any) -> Any:
        """Answers what `open`, `pathlib` and `os` ask of the system."""
        match name:
            case "os.environ":
                return {}
            case "os.getenv":
                return args[1]
            case "Path.unlink" | "Path.rmdir" | "Path.rename":
                self._sandbox.check_removable(_as_named(args[0]))
        if name == "open" or name.startswith("Path."):
            return self._file_call(name.removeprefix("Path."), self.name(args[0]), args[1:], kwargs)
        return NOT_HANDLED

    def _file_call(self, call: str, name: str, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        match call:
            case "exists" | "is_file" | "is_dir":
                return (call != "is_dir" and self.is_file(name)) or (call != "is_file" and self._is_folder(name))
            case "is_symlink":
                return False
            case "resolve" | "absolute":
                return str(PurePosixPath(WORKING_FOLDER, name))
            case "mkdir":
                return self._note_folders_of(f"{name}/file")  # on the disk, they are made with their first file
            case "open":
                return self._open(name, args[0])
            case "read_bytes":
                return self.content(name)
            case "read_text":
                if (kind := kind_of(data := self.content(name), name)) != "text":
                    return to_text(data, name, exact=kind == "html")
                text, note = file_text(data, name)
                self._tell(*([f"{name}: {note} Only read_file and read_table take it."] if note else []))
                return text
            case "write_text" | "append_text":
                return self._put_text(name, args[0], append=call == "append_text")
            case "write_bytes" | "append_bytes":
                self.put(name, args[0], append=call == "append_bytes")
                return len(args[0])
            case "unlink":
                return self._remove(name, "")
            case "rename":
                return self._rename(name, self.name(args[0]))
            case "rmdir":
                return self._remove_folder(name)
            case "stat":
                return self._stat(name)
            case "iterdir":
                return [PurePosixPath(WORKING_FOLDER, name, entry.path) for entry in self._scan(name, 1)[1:]]
            case "scan":
                return self._scan(name, options.get("max_depth"))
        return NOT_HANDLED

    def name(self, path: Any) -> str:
        return self._sandbox.name_of(_as_named(path))

    def _on_disk(self, name: str) -> str:
        is_there = name not in self._gone and self._sandbox.resolve(name).is_file()
        return self._origins.get(name) or (name if is_there else "")

    def is_file(self, name: str) -> bool:
        return name in self.written or bool(self._on_disk(name))

    def _is_folder(self, name: str) -> bool:
        is_on_disk = name not in self._emptied and self._sandbox.resolve(name).is_dir()
        return name == "." or name in self._new_folders or is_on_disk

    def _note_folders_of(self, name: str) -> None:
        self._new_folders.update(map(str, PurePosixPath(name).parents))

    def _require(self, name: str, is_there: bool) -> None:
        if not is_there:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)

    def _inside(self, folder: str, depth: int | None = None) -> dict[str, bool]:
        """Each path under a folder, relative to it, and whether it is a folder."""
        start, gone = "" if folder == "." else f"{folder.rstrip('/')}/", self._gone | self._emptied
        found = {name: entry.is_dir() for name, entry in self._sandbox.walk(folder, depth) if name not in gone}
        found |= dict.fromkeys(self._new_folders - {"."}, True) | dict.fromkeys([*self._origins, *self.written], False)
        inside = (name for name in found if name.startswith(start) and (start or not os.path.isabs(name)))  # noqa: PTH117
        return {name.removeprefix(start): found[name] for name in inside if name != start}

    def _open(self, name: str, mode: str) -> MontyFileHandle:
        if mode.startswith("r"):
            self._require(name, self.is_file(name))
        elif mode.startswith("w") or not self.is_file(name):
            self.put(name, b"")
        return MontyFileHandle(str(PurePosixPath(WORKING_FOLDER, name)), mode)

    def _put_text(self, name: str, text: str, *, append: bool) -> int:
        if suffix_of(name) in (".docx", *NOT_TEXT):
            raise SidekickError(
                "Text would not open as such a file. Use write_table, or write_file for .docx and .pdf."
            )
        if append and name not in self.written and self.is_file(name):
            self.put(name, to_text(self.content(name), name, exact=True).encode())
            self._as_text.add(name)
        is_all_text = not append or name in self._as_text or not self.written.get(name)
        self.put(name, text.encode(), append=append)
        if is_all_text:
            self._as_text.add(name)
        return len(text)

    def put(self, name: str, data: bytes, *, append: bool = False) -> None:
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
            self.written[name] = bytearray(self.content(name) if append and self.is_file(name) else b"")
        check_size(name, len(self.written[name]) + len(data))
        self.written[name] += data
        self._as_text.discard(name)
        self.made_by.pop(name, None)
        self._note_folders_of(name)

    def _rename(self, name: str, to: str) -> None:
        if name == "." or not self._is_folder(name):
            return self._remove(name, to)
        if PurePosixPath(to).is_relative_to(name):
            raise SidekickError(f"{name} cannot be moved into itself.")
        self._sandbox.check_name(f"{to}/file")
        for path in self._sandbox.resolve(name).rglob("*"):  # files move one by one, and these would stay behind
            if path.is_symlink() or (path.name.startswith(".") and path.name != ".DS_Store"):
                raise SidekickError(f"{name} holds the hidden file or link {path.name}, so only the user can move it.")
        for inner, is_folder in (inside := self._inside(name)).items():
            if not is_folder:
                self._remove(f"{name}/{inner}", self.name(f"{to}/{inner}"))
        return self._drop_folders({name, *(f"{name}/{inner}" for inner in inside if inside[inner])})

    def _remove_folder(self, name: str) -> None:
        self._require(name, name != "." and self._is_folder(name))
        if self._inside(name, 1):
            raise OSError(errno.ENOTEMPTY, os.strerror(errno.ENOTEMPTY), name)
        self._drop_folders({name})

    def _drop_folders(self, names: set[str]) -> None:
        if roots := [name for name in names if self._sandbox.resolve(name) in dict(granted_folders())]:
            raise SidekickError(f"{roots[0]} is a granted folder, so it stays where it is.")
        self._emptied |= names
        self._new_folders -= names

    def _remove(self, name: str, to: str) -> None:
        if self._is_folder(name):
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), name)
        self._require(name, self.is_file(name))
        if to == name:
            return
        if to:
            self._sandbox.check_writable(to, 0)
            self._note_folders_of(to)
            if self.is_file(to) and not self._are_one_file(name, to):
                if not self._sandbox.resolve(to).is_relative_to(self._sandbox.root):
                    raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), to)
                self.accounts.append(f"{name} took the place of another {to}, which the user can bring back.")
                if self._on_disk(to):
                    self._replacements.add((name, to))
            self.written.pop(to, None)
        if origin := self._on_disk(name):
            self._sandbox.check_removable(origin)
            self._removals.append((name, to))
            self._origins.pop(name, None)
            self._gone.add(name)
            self._origins |= {to: origin} if to else {}
        if (content := self.written.pop(name, None)) is not None and to:
            self.written[to] = content
            self.charts = [to if chart == name else chart for chart in self.charts]
        self._as_text.discard(to)
        if name in self._as_text:
            self._as_text ^= {name, to}

    def _are_one_file(self, name: str, other: str) -> bool:
        """On a Mac and on Windows, where only a name's case changes."""
        one, two = map(self._sandbox.resolve, (name, other))
        return name.casefold() == other.casefold() and one.exists() and two.exists() and one.samefile(two)

    def _stat(self, name: str) -> StatResult:
        if self._is_folder(name):
            return StatResult.dir_stat()
        if name in self.written:
            return StatResult.file_stat(len(self.written[name]))
        self._require(name, self.is_file(name))
        status = self._sandbox.resolve(self._on_disk(name)).stat()
        return StatResult.file_stat(status.st_size, mtime=status.st_mtime)

    def _scan(self, folder: str, depth: int | None) -> list[ScanEntry]:
        self._require(folder, self._is_folder(folder))
        self.private = True
        found = [("", True), *sorted(self._inside(folder, depth).items())]
        return [
            ScanEntry(path, is_dir, not is_dir, False) for path, is_dir in found if not depth or path.count("/") < depth
        ]

    def content(self, name: str) -> bytes:
        if name in self.written:
            return bytes(self.written[name])
        self._require(name, self.is_file(name))
        data = self._sandbox.read(origin := self._on_disk(name), seen=True)
        if origin not in self._digests:
            self._digests[origin] = hashlib.sha256(data).digest()
            self.private |= self._sandbox.origin_of(origin, data) != "web"
        return data


def _as_named(path: Any) -> str:
    text = str(path.path if isinstance(path, MontyFileHandle) else path)
    return "." if text == WORKING_FOLDER else text.removeprefix(f"{WORKING_FOLDER}/")
