"""Takes in what the user attaches. A folder, a ZIP archive or a pile of files lands as one folder."""

import filecmp
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from functools import partial
from lzma import LZMAError
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from sidekick_core.atomic import UNFINISHED
from sidekick_core.errors import SidekickError
from sidekick_core.text import EAST_ASIAN, decode, encodings_of
from sidekick_core.workspace.names import numbered, safe_name
from sidekick_core.workspace.reach import CROWD, Reach, explained
from sidekick_core.workspace.sandbox import MEGABYTE, Sandbox, check_size

MAX_FILES = 2000
MAX_BYTES = 250 * MEGABYTE
_UTF8_NAME, _ENCRYPTED = 0x800, 0x1  # a ZIP member's flags


class Member(NamedTuple):
    name: str  # within its folder
    size: int
    read: Callable[[], bytes]

    @classmethod
    def of(cls, name: str, path: Path) -> "Member":
        return cls(name, path.stat().st_size, path.read_bytes)


def take_in(sandbox: Sandbox, paths: Sequence[Path]) -> list[str]:
    """Their names for the worker, a folder's ending in a slash. What it can already reach is not copied."""
    if missing := [str(path) for path in paths if not (path.is_file() or path.is_dir())]:
        raise SidekickError(f"There is no file to attach at {', '.join(missing)}.")
    loose = [path for path in paths if not sandbox.folder_of(path.resolve())]
    pile = f"attached {date.today()}" if len(loose) > CROWD else ""
    names = []
    for path in paths:
        with explained(f"add {path.name}"):
            if path.suffix.lower() == ".zip" and path.is_file():
                names.append(_unpacked(sandbox, path))
            elif sandbox.folder_of(real := path.resolve()):
                names.append(sandbox.name_of(real.as_posix()) + ("/" if path.is_dir() else ""))
            elif path.is_dir():
                files = Reach(real, sandbox.home).entries()
                names.append(
                    add_folder(sandbox, real.name, (Member.of(file.path, Path(file.location)) for file in files))
                )
            else:
                names.append(sandbox.add(path.name, path, pile))
    return names


def add_folder(sandbox: Sandbox, name: str, members: Iterable[Member]) -> str:
    """Whole or not at all, and numbered if the name holds something else."""
    files, size = dict[Member, list[str]](), 0
    for member in members:
        parts = [part for part in member.name.replace("\\", "/").split("/") if part.strip(".")]
        if parts and not any(part.startswith(".") or part == "__MACOSX" for part in parts):
            check_size(member.name, member.size)
            files[member] = [next(numbered(safe_name(part))) for part in parts]
            if (size := size + member.size) > MAX_BYTES or len(files) > MAX_FILES:
                raise SidekickError(
                    f"{name} holds more than {MAX_FILES:,} files or {MAX_BYTES // MEGABYTE} MB. "
                    "Grant it as a folder in Settings instead, so that nothing has to be copied."
                )
    if not files:
        raise SidekickError(f"{name} holds no files.")
    is_wrapped = all(len(parts) > 1 and parts[0] == safe_name(name) for parts in files.values())
    sandbox.root.mkdir(parents=True, exist_ok=True)
    with explained(f"add {name}"), TemporaryDirectory(prefix=UNFINISHED, dir=sandbox.root) as scratch:
        draft, written = Path(scratch, "folder"), []
        for member, parts in files.items():
            (folder := draft.joinpath(*parts[int(is_wrapped) : -1])).mkdir(parents=True, exist_ok=True)
            path = next(path for path in map(folder.joinpath, numbered(parts[-1])) if not path.exists())
            path.write_bytes(member.read())
            written.append(path.relative_to(draft))
        with sandbox.lock:
            for target in map(sandbox.root.joinpath, numbered(safe_name(name))):
                if not os.path.lexists(target):
                    draft.rename(target)
                    break
                is_same = not any(filecmp.cmpfiles(draft, target, written, shallow=False)[1:])
                if is_same and len(list(sandbox.entries(target.name))) == len(written):
                    break
    return f"{sandbox.name_of(target.name)}/"


def _content(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    try:
        return archive.read(member)
    except (OSError, zlib.error, LZMAError) as error:  # each way of packing has its own
        raise zipfile.BadZipFile from error


def _names(members: list[zipfile.ZipInfo]) -> dict[zipfile.ZipInfo, str]:
    """Unless it is marked as UTF-8, a name is in the DOS code page of the computer that packed it, or from a Mac."""
    names, raw = {}, {}
    for each in members:
        if each.flag_bits & _UTF8_NAME:
            names[each] = each.filename
        elif field := re.search(rb"(?s)up(..)\x01....", each.extra):  # a second name, as WinRAR and Info-ZIP add
            names[each] = each.extra[field.end() : field.end(1) + int.from_bytes(field[1], "little")].decode()
        else:
            raw[each] = each.orig_filename.encode("cp437")
    guesses = encodings_of(b"\n".join(raw.values()), among=["cp850", "cp852", "cp857", "cp866", *EAST_ASIAN])
    return names | {each: decode(name, next(iter(guesses), "cp437")) for each, name in raw.items()}


def _unpacked(sandbox: Sandbox, path: Path) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            # PowerShell ends a folder with a backslash. The attributes' upper half is a Unix mode, 0o12 for a link.
            listed = (each for each in archive.infolist() if each.external_attr >> 28 != 0o12)
            files = [each for each in listed if each.file_size or not each.filename.endswith(("/", "\\"))]
            if any(each.flag_bits & _ENCRYPTED for each in files):
                raise SidekickError(f"{path.name} has a password. Unpack it yourself, and attach the folder.")
            names = _names(files)
            # zipfile never gives more than a member's stated size.
            members = (Member(names[each], each.file_size, partial(_content, archive, each)) for each in files)
            return add_folder(sandbox, path.stem, members)
    except NotImplementedError:
        raise SidekickError(
            f"{path.name} is packed in a rare way. Unpack it yourself, and attach the folder."
        ) from None
    except (zipfile.BadZipFile, EOFError, UnicodeError):
        raise SidekickError(f"{path.name} is damaged or incomplete. A fresh copy is needed.") from None
