"""The Files tab. Content reaches the tab only as escaped HTML or as a download, so no file can run as a page."""

import base64
import io
import time
import zipfile
from datetime import datetime
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from sidekick import Sidekick
from sidekick_app.open_conversations import sidekick_for
from sidekick_app.page.component import part
from sidekick_app.page.files import file_previews
from sidekick_app.page.rendering import day, render
from sidekick_app.page.uploads import received, uploads_removed
from sidekick_core.conversation.view import Task
from sidekick_core.errors import SidekickError
from sidekick_core.workspace.attachments import take_in
from sidekick_core.workspace.reach import CROWD, Entry
from sidekick_core.workspace.sandbox import MEGABYTE, Sandbox, size_in_words
from sidekick_core.workspace.versions import Change, Version

MAX_SHOWN = 300
MAX_DELETED = 2000
MAX_SEARCHED = 20_000
MAX_ARCHIVE_BYTES = 200 * MEGABYTE


def build() -> None:
    functions = [listing, look, restore, undo, undo_task, rename, delete, erase, add, download, download_all]
    part("files_panel", render("files_panel", "panel"), functions, shared="prose")


def listing(asked: dict[str, Any]) -> dict[str, str]:
    sandbox, made, undoable = Sandbox.current(), set[str](), None
    if asked["conversation"] and (tasks := (sidekick := sidekick_for(asked["conversation"])).view.tasks):
        made = _files_of(sidekick, tasks[-1])
        for number, task in reversed(list(enumerate(tasks))) if sidekick.status != "working" else ():
            if files := len(dict(_changes_of(sidekick, task))):
                undoable = {"task": number, "files": files, "request": sidekick.reveal(task.started.request[:200])}
                break
    own = sorted(islice(sandbox.entries(), MAX_SEARCHED), key=lambda entry: -entry.modified)
    granted = list(islice(sandbox.changed_in_folders(), MAX_SEARCHED))
    sections = {
        "Made in this task": [entry for entry in own + granted if entry.path in made],
        "Other files": [entry for entry in own if entry.path not in made],
        "Changed in your folders": [entry for entry in granted if entry.path not in made],
    }
    gone = [(entry.path, _moment(entry.modified), entry.history) for entry in islice(sandbox.deleted(), MAX_DELETED)]
    shown = {heading: _grouped(entries) for heading, entries in sections.items() if entries}
    return {"html": render("files_panel", "listing", shown, gone, undoable)}


def _grouped(entries: list[Entry]) -> tuple[list[dict[str, str]], dict[str, Any], bool]:
    """Loose files, the folders that fold away with their counts and files, and whether any are left out."""
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        start = entry.path.rpartition("/") if Path(entry.path).is_absolute() else entry.path.partition("/")
        groups.setdefault(start[0] + start[1], []).append(entry)
    folded = [start for start in groups if len(groups[start]) > CROWD or Path(start).is_absolute()]
    folders = {start: groups.pop(start) for start in sorted(folded)}
    loose = sorted((entry for group in groups.values() for entry in group), key=lambda entry: -entry.modified)
    each = max(CROWD, MAX_SHOWN // max(1, len(folders)))
    rows = {start: (len(files), _rows(files[:each])) for start, files in islice(folders.items(), MAX_SHOWN)}
    return _rows(loose[:MAX_SHOWN]), rows, max(len(loose), len(folders)) > MAX_SHOWN


def _rows(entries: list[Entry]) -> list[dict[str, str]]:
    return [{"path": it.path, "suffix": Path(it.path).suffix, "facts": _facts(it.size, it.modified)} for it in entries]


def look(asked: dict[str, Any]) -> dict[str, str]:
    """A file's preview or, given the number of an earlier version, what has changed since."""
    sandbox = Sandbox.current()
    name = sandbox.name_of(asked["path"])
    data, earlier = sandbox.read(name), sandbox.earlier(name)
    compared = _version(earlier, asked["version"]) if asked.get("version") else None
    body = (
        file_previews.changes(compared.path.read_bytes(), data, name) if compared else file_previews.preview(data, name)
    )
    versions = [(version.number, _moment(version.replaced_at)) for version in earlier]
    facts = _facts(len(data), sandbox.resolve(name).stat().st_mtime)
    steps = sandbox.history(name).undo
    undoing = {"move": "move", "write": "change"}.get(steps[-1].kind, "") if steps else ""
    number = compared.number if compared else 0
    return {"html": render("files_panel", "viewer", name, facts, body, versions, number, undoing)}


def restore(asked: dict[str, Any]) -> None:
    """Restoring is a change like any other, so it can be undone too."""
    sandbox = Sandbox.current()
    with sandbox.lock:
        version = _version(_as_last_seen(sandbox, asked), asked["version"])
        sandbox.write(asked["path"], version.path.read_bytes())


def undo(asked: dict[str, Any]) -> dict[str, str]:
    sandbox = Sandbox.current()
    with sandbox.lock:
        if not asked.get("deleted"):
            _as_last_seen(sandbox, asked)
        return {"path": sandbox.undo(asked["path"], asked.get("deleted", ""))}


def undo_task(asked: dict[str, Any]) -> dict[str, str]:
    sidekick = sidekick_for(asked["conversation"])
    if sidekick.status == "working":
        raise SidekickError("Sidekick is still working. Stop it first.")
    left = Sandbox.current().undo_all(_changes_of(sidekick, sidekick.view.tasks[asked["task"]]))
    return {"left": " ".join(left[:5]) + (f" And {len(left) - 5} more like these." if len(left) > 5 else "")}


def rename(asked: dict[str, Any]) -> dict[str, str]:
    return {"path": Sandbox.current().move(asked["path"], asked["to"].strip())}


def delete(asked: dict[str, Any]) -> None:
    Sandbox.current().delete(asked["path"])


def erase(asked: dict[str, Any]) -> None:
    """Only what is already deleted, so that no single click destroys a file."""
    Sandbox.current().erase(asked["path"], asked["deleted"])


def _as_last_seen(sandbox: Sandbox, asked: dict[str, Any]) -> list[Version]:
    earlier = sandbox.earlier(asked["path"])
    if (earlier[0].number if earlier else 0) != asked["latest"]:
        raise SidekickError("The file has changed since you opened it. Open it again to see how.")
    return earlier


def add(asked: dict[str, Any]) -> dict[str, list[str]]:
    with uploads_removed(asked["items"]):
        return {"names": take_in(Sandbox.current(), received(asked["items"]))}


def download(asked: dict[str, Any]) -> dict[str, str]:
    return _download(PurePosixPath(asked["path"]).name, Sandbox.current().read(asked["path"]))


def download_all(_: dict[str, Any]) -> dict[str, str]:
    sandbox = Sandbox.current()
    entries = list(sandbox.entries())
    if sum(entry.size for entry in entries) > MAX_ARCHIVE_BYTES:
        raise SidekickError(
            f"Together the files are over the limit of {MAX_ARCHIVE_BYTES // MEGABYTE} MB. "
            f"Download them one by one, or find them in {sandbox.root}."
        )
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for entry in entries:
            archive.write(sandbox.resolve(entry.path), entry.path)
    return _download("sidekick-files.zip", packed.getvalue())


def _download(name: str, data: bytes) -> dict[str, str]:
    return {"name": name, "base64": base64.b64encode(data).decode()}


def _files_of(sidekick: Sidekick, task: Task) -> set[str]:
    changed = [effect.target for step in task.steps for effect in step.effects if effect.kind == "file"]
    return set(sidekick.reveal(changed + [path for step in task.steps for path in step.facts.files]))


def _changes_of(sidekick: Sidekick, task: Task) -> list[tuple[str, Change]]:
    if not (names := _files_of(sidekick, task)):
        return []
    return Sandbox.current().changes(names, task.steps[0].at, max(step.ended or time.time() for step in task.steps))


def _version(earlier: list[Version], number: int) -> Version:
    for version in earlier:
        if version.number == number:
            return version
    raise SidekickError("That version is no longer kept.")


def _moment(timestamp: float) -> str:
    moment = datetime.fromtimestamp(timestamp)
    return f"{'today' if moment.date() == datetime.now().date() else day(timestamp)} at {moment:%H:%M}"


def _facts(size: int, modified: float) -> str:
    return f"{size_in_words(size)} · {_moment(modified)}"
