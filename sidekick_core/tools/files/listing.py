"""list_files: what a folder holds."""

from datetime import datetime
from itertools import islice

from mcp.types import CallToolResult

from sidekick_core.errors import SidekickError
from sidekick_core.tools.files.answers import answer
from sidekick_core.workspace.sandbox import Sandbox, size_in_words

MAX_LISTED = 200


def list_files(sandbox: Sandbox, folder: str = "") -> CallToolResult:
    if not sandbox.resolve(folder).is_dir() and sandbox.resolve(folder) != sandbox.root:
        raise SidekickError(f"There is no folder {folder}. Leave it out to list every file.")
    entries = list(islice(sandbox.entries(folder), MAX_LISTED + 1))
    lines = [
        f"{entry.path} ({size_in_words(entry.size)}, {datetime.fromtimestamp(entry.modified):%Y-%m-%d})"
        for entry in entries[:MAX_LISTED]
    ]
    if len(entries) > MAX_LISTED:
        folders = sorted(path.name for path in sandbox.resolve(folder).glob("[!.]*") if path.is_dir())
        lines.append(f"[Only the first {MAX_LISTED}. Folders here: {', '.join(folders[:50]) or 'none'}.]")
    return answer("\n".join(lines) or "No files.")
