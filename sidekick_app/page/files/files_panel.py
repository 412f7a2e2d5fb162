"""The Files tab. Content reaches the tab only as escaped HTML or as a download, so no file can run as a page."""

import base64
import io
import zipfile
from datetime import datetime
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

from sidekick_app.open_conversations import sidekick_for
from sidekick_app.page.component import part
from sidekick_app.page.composer.composer import uploaded
from sidekick_app.page.files import file_previews
from sidekick_app.page.rendering import day, render
from sidekick_core.errors import SidekickError
from sidekick_core.workspace.sandbox import MEGABYTE, Sandbox, size_in_words
from sidekick_core.workspace.versions import Version

MAX_SHOWN = 300
MAX_SEARCHED = 20_000
MAX_ARCHIVE_BYTES = 200 * MEGABYTE


def build() -> None:
    functions = [listing, look, restore, undo, rename, delete, erase, add, download, download_all]
    part("files_panel", render("files_panel", "panel"), functions, shared="prose")


def listing(asked: dict[str, Any]) -> dict[str, str]:
    made = _made_by_last_task(asked["conversation"]) if asked["conversation"] else set()
    entries = list(islice(Sandbox.current().entries(), MAX_SEARCHED))
    entries.sort(key=lambda entry: (entry.path not in made, -entry.modified))
    files = [
        {"path": PurePosixPath(entry.path), "facts": _facts(entry.size, entry.modified), "made": entry.path in made}
        for entry in entries[:MAX_SHOWN]
    ]
    deleted = sorted(Sandbox.current().deleted(), key=lambda entry: -entry.modified)
    gone = [(entry.path, _moment(entry.modified)) for entry in deleted[:MAX_SHOWN]]
    return {"html": render("files_panel", "listing", files, len(entries), gone)}


def look(asked: dict[str, Any]) -> dict[str, str]:
    """A file's preview or, given the number of an earlier version, what has changed since."""
    sandbox = Sandbox.current()
    name = sandbox.name_of(asked["path"])
    data, earlier = sandbox.read(name), sandbox.versions(name).earlier()
    compared = _version(earlier, asked["version"]) if asked.get("version") else None
    body = (
        file_previews.changes(compared.path.read_bytes(), data, name) if compared else file_previews.preview(data, name)
    )
    versions = [(version.number, _moment(version.replaced_at)) for version in earlier]
    facts = _facts(len(data), sandbox.resolve(name).stat().st_mtime)
    steps = sandbox.versions(name).history().undo
    undoing = "" if not steps else "move" if isinstance(steps[-1], str) else "change"
    number = compared.number if compared else 0
    return {"html": render("files_panel", "viewer", name, facts, body, versions, number, undoing)}


def restore(asked: dict[str, Any]) -> None:
    """Restoring is a change like any other, so it can be undone too."""
    sandbox = Sandbox.current()
    with sandbox.lock:
        version = _version(_as_last_seen(sandbox, asked), asked["version"])
        sandbox.write(asked["path"], version.path.read_bytes())


def undo(asked: dict[str, Any]) -> dict[str, str]:
    """A deleted file has no `latest`."""
    sandbox = Sandbox.current()
    with sandbox.lock:
        if "latest" in asked:
            _as_last_seen(sandbox, asked)
        else:
            _require_deleted(sandbox, asked["path"])
        return {"path": sandbox.undo(asked["path"])}


def rename(asked: dict[str, Any]) -> dict[str, str]:
    return {"path": Sandbox.current().move(asked["path"], asked["to"].strip())}


def delete(asked: dict[str, Any]) -> None:
    Sandbox.current().delete(asked["path"])


def erase(asked: dict[str, Any]) -> None:
    """Only what is already deleted, so that no single click destroys a file."""
    sandbox = Sandbox.current()
    with sandbox.lock:
        _require_deleted(sandbox, asked["path"])
        sandbox.erase(asked["path"])


def _require_deleted(sandbox: Sandbox, path: str) -> None:
    if path not in (entry.path for entry in sandbox.deleted()):
        raise SidekickError(f"{path} is no longer among the deleted files.")


def _as_last_seen(sandbox: Sandbox, asked: dict[str, Any]) -> list[Version]:
    earlier = sandbox.versions(asked["path"]).earlier()
    if (earlier[0].number if earlier else 0) != asked["latest"]:
        raise SidekickError("The file has changed since you opened it. Open it again to see how.")
    return earlier


def add(asked: dict[str, Any]) -> dict[str, str]:
    path = uploaded(asked["upload"])
    return {"path": Sandbox.current().add(path.name, path)}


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


def _made_by_last_task(conversation: str) -> set[str]:
    sidekick = sidekick_for(conversation)
    steps = [step for task in sidekick.view.tasks[-1:] for step in task.steps]
    return set(sidekick.reveal([path for step in steps for path in step.facts.files]))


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
