"""History belongs to the file, wherever its folder goes and whatever else had its name."""

import hashlib
import json
import os
import shutil
import time
from pathlib import Path

import pytest

from sidekick_app.cli.backup import backup, restore
from sidekick_core.errors import SidekickError
from sidekick_core.workspace.sandbox import Sandbox
from sidekick_core.workspace.versions import Histories, comparable


def use(monkeypatch, **folders):
    for name, path in folders.items():
        monkeypatch.setenv(f"SIDEKICK_{name.upper()}", str(path))
    return Sandbox.current()


def work(sandbox, start=""):
    for content in (b"1", b"2"):
        sandbox.write(f"{start}a.txt", content)
    sandbox.move(f"{start}a.txt", f"{start}new/b.txt")
    sandbox.write(f"{start}gone.txt", b"gone")
    sandbox.delete(f"{start}gone.txt")


def check_undo(sandbox, start=""):
    assert sandbox.undo(f"{start}new/b.txt") == sandbox.undo(f"{start}a.txt") == f"{start}a.txt"
    assert (sandbox.read(f"{start}a.txt"), sandbox.read(sandbox.undo(f"{start}gone.txt"))) == (b"1", b"gone")


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_undo_follows_the_sandbox_and_a_granted_folder_to_another_computer(carry, sandbox, granted, monkeypatch):
    work(sandbox)
    work(sandbox, f"{granted.as_posix()}/")
    backup(Path("saved.zip"))
    (other := Path("other").resolve()).mkdir()
    carry(sandbox.root, other / "files")
    carry(granted, other / "Documents")
    moved = use(monkeypatch, home=other / "home", sandbox=other / "files", folders=other / "Documents")
    restore(Path("saved.zip"))
    check_undo(moved)
    check_undo(moved, f"{other.as_posix()}/Documents/")


def test_namesakes_in_two_sandboxes_keep_their_own_pasts(sandbox, monkeypatch):
    second = use(monkeypatch, sandbox="second")
    for content in (b"1", b"2"):
        sandbox.write("a.txt", content)
        second.write("a.txt", content * 2)
    assert [each.read(each.undo("a.txt")) for each in (sandbox, second)] == [b"1", b"11"]


def test_each_deleted_namesake_is_listed_erased_and_restored_alone(sandbox):
    for number in range(14):
        sandbox.delete(sandbox.add("statement.csv", b"%d" % number))
    newest, *others = sandbox.deleted()
    sandbox.erase(newest.path, newest.history)
    back = [sandbox.undo(entry.path, entry.history) for entry in others]
    assert [int(sandbox.read(name)) for name in back] == list(range(12, -1, -1))


@pytest.mark.parametrize(("owner", "method", "name"), [(Path, "rename", "a.txt"), (Histories, "save", "b.txt")])
def test_a_kill_on_either_side_of_a_rename_leaves_the_history_with_its_file(sandbox, monkeypatch, owner, method, name):
    def die(*_):
        raise SystemExit

    for content in (b"1", b"2"):
        sandbox.write("a.txt", content)
    with monkeypatch.context() as killed, pytest.raises(SystemExit):
        killed.setattr(owner, method, die)
        sandbox.move("a.txt", "b.txt")
    assert [version.path.read_bytes() for version in sandbox.earlier(name)] == [b"1"]
    assert sandbox.undo(name) == "a.txt"


def test_undoing_many_changes_restores_names_dates_and_folders_but_spares_what_was_changed_since(sandbox, granted):
    def state():
        return {path: (path.read_bytes(), path.stat().st_mtime) for path in granted.iterdir()}

    a, b, c, d, e, new = names = [(granted / name).as_posix() for name in "abcdef"]
    for name in names[:5]:
        Path(name).write_text(name)
        os.utime(name, (1e9, 1e9))
    before, start = state(), time.time()
    for source, to in ((a, f"{new}s/in/a"), (b, a), (f"{new}s/in/a", b)):
        sandbox.move(source, to)
    sandbox.delete(c)
    for name in (c, d, e, new):
        sandbox.write(name, b"Sidekick's")
    Path(e).write_text("the user's")
    before[Path(e)] = (b"the user's", Path(e).stat().st_mtime)
    (refusal,) = sandbox.undo_all(sandbox.changes(names, start, time.time()))
    assert refusal.startswith(f"{e} has been changed outside Sidekick")
    assert state() == before
    assert sorted(entry.path for entry in sandbox.deleted()) == [c, new]


def test_histories_of_the_released_formats_carry_over(sandbox, monkeypatch):
    """As those releases left them: format 2 had versions alone, and format 5 also history.json and `deleted`."""

    def old(name, versions, undo=None):
        path = sandbox.root / name
        folder = sandbox.home / "versions" / hashlib.sha256(comparable(str(path)).encode()).hexdigest()[:24]
        folder.mkdir(parents=True)
        for number, content in enumerate(versions, 1):
            (folder / f"{number}.version").write_bytes(content)
            os.utime(folder / f"{number}.version", (number, number))
        if undo:
            (folder / "history.json").write_text(json.dumps({"undo": undo, "may_expire": [], "complete_since": 0}))
        return path, folder

    old("first.txt", [b"%d" % number for number in range(14)])[0].write_bytes(b"14")
    (sandbox.root / "new").mkdir()
    old("new/b.txt", [b"1"], [1, "a.txt"])[0].write_bytes(b"2")
    path, folder = old("gone.txt", [b"earlier", b"gone"], [1, 2])
    (folder / "deleted").write_bytes(os.fsencode(path))
    assert [entry.path for entry in sandbox.deleted()] == ["gone.txt"]

    moved = use(monkeypatch, sandbox=shutil.move(sandbox.root, "elsewhere"))
    check_undo(moved)
    assert moved.read(moved.undo("gone.txt")) == b"earlier"
    moved.write("first.txt", b"now")
    assert len(moved.earlier("first.txt")) == 15
    assert [moved.read(moved.undo("first.txt")) for _ in range(2)] == [b"14", b"13"]
    with pytest.raises(SidekickError, match="no change left"):
        moved.undo("a.txt")
