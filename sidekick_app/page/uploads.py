"""What a tab attaches, as `uploadAll` of part.js sends it.

An item is {"upload": path}, {"folder": name, "uploads": {name within it: path}}, or {"kept": a name in the sandbox}.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sidekick_app.server.gradio_internals import upload_folder
from sidekick_core.conversation.events import Args
from sidekick_core.errors import SidekickError
from sidekick_core.workspace.attachments import Member, add_folder
from sidekick_core.workspace.sandbox import Sandbox


def received(items: list[Args]) -> list[Path]:
    sandbox, paths = Sandbox.current(), []
    for item in items:
        if "folder" in item:
            members = [Member.of(name, _uploaded(path)) for name, path in item["uploads"].items()]
            item = {"kept": add_folder(sandbox, item["folder"], members)}
        paths.append(sandbox.resolve(item["kept"]) if "kept" in item else _uploaded(item["upload"]))
    return paths


@contextmanager
def uploads_removed(items: list[Args]) -> Iterator[None]:
    """Gradio would keep them, and go on serving them, after the user has erased the file."""
    try:
        yield
    finally:
        for given in (path for item in items for path in item.get("uploads", item).values()):
            with suppress(SidekickError, OSError):
                (path := _uploaded(given)).unlink()
                path.parent.rmdir()


def _uploaded(given: str) -> Path:
    """The tab names the path, so it must be one that an upload made."""
    path = Path(given).resolve()
    if not (path.is_relative_to(upload_folder()) and path.is_file()):
        raise SidekickError(f"{path.name} was not uploaded here, or is gone. Attach it again.")
    return path
