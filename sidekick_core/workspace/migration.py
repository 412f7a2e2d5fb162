"""Takes over the histories of formats 2 and 5, whose folders were named by the hash of a file's absolute path."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from sidekick_core.workspace.versions import Change, Histories, History, Place, comparable, lock_of


def take_over(home: Path, root: Path, files: Iterable[Path], place_of: Callable[[Path], Place]) -> None:
    """The versions stay where they are. Those of another sandbox wait until that one is used."""
    histories = Histories(home)
    waiting = {old.name: old for old in home.glob("versions/" + "?" * 24) if not histories.where("id = ?", old.name)}
    if not waiting:
        return
    paths = {hashlib.sha256(os.fsencode(comparable(str(path)))).hexdigest()[:24]: path for path in files}
    with lock_of(home):
        for name, old in waiting.items():
            path = paths.get(name)
            if is_deleted := not path and (old / "deleted").exists():
                path = Path(os.fsdecode((old / "deleted").read_bytes()))
                path = path if path.is_relative_to(root) else root / path.name
            if not path or histories.where("id = ?", name):
                continue
            versions = {int(each.stem): each.stat().st_mtime for each in old.glob("*.version")}
            stored: dict[str, Any] = {"undo": sorted(versions), "complete_since": 0.0}
            with suppress(FileNotFoundError, ValueError):
                stored = json.loads((old / "history.json").read_bytes())
            history = History(id=name, place=place_of(path), versions=versions, lasting=max(versions, default=1))
            history.complete_since = stored["complete_since"]
            for step in stored["undo"]:  # a version's number, or the path that the file was moved from
                if isinstance(step, str):
                    history.undo.append(Change(kind="move", place=place_of(root / step), at=0))
                elif step in versions:
                    history.undo.append(Change(kind="write", place=history.place, at=versions[step], version=step))
            if is_deleted:
                history.undo = [change for change in history.undo if change.version != history.lasting]
                at = versions.get(history.lasting, 0)
                history.undo.append(Change(kind="delete", place=history.place, at=at, version=history.lasting))
            histories.save(history)
