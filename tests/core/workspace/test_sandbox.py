import errno
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from sidekick_core.errors import SidekickError
from sidekick_core.workspace.sandbox import MAX_FILE_BYTES, Sandbox


def kept(sandbox, name):
    return [version.path.read_bytes() for version in sandbox.versions(name).earlier()]


@pytest.mark.parametrize(
    "path", ["../out.txt", "a/../../out.txt", "..\\out.txt", "C:\\out.txt", "a\0b", "../sandbox2/a"]
)
def test_no_path_leads_outside(sandbox, tmp_path, path):
    with pytest.raises(SidekickError, match="outside the sandbox"):
        sandbox.write(path, b"x")
    assert not (tmp_path / "out.txt").exists()


def test_no_link_or_absolute_path_leads_outside(sandbox, tmp_path):
    (outside := tmp_path / "private").mkdir()
    (outside / "diary.txt").write_bytes(b"dear diary")
    (sandbox.root / "folder").symlink_to(outside, target_is_directory=True)
    (sandbox.root / "diary.txt").symlink_to(outside / "diary.txt")
    for path in ("diary.txt", "folder/diary.txt", str(outside / "diary.txt")):
        with pytest.raises(SidekickError, match="outside the sandbox"):
            sandbox.read(path)
        with pytest.raises(SidekickError, match="outside the sandbox"):
            sandbox.write(path, b"x")
    assert list(sandbox.entries()) == []
    assert sandbox.add("diary.txt", b"new") == "diary (2).txt"
    assert (outside / "diary.txt").read_bytes() == b"dear diary"


def test_sidekicks_own_folder_is_out_of_reach_even_inside_the_sandbox(monkeypatch, tmp_path):
    monkeypatch.setenv("SIDEKICK_SANDBOX", str(tmp_path))
    with pytest.raises(SidekickError, match="outside the sandbox"):
        Sandbox.current().read("home/sidekick.db")


def test_a_write_makes_its_folders_and_keeps_each_earlier_version_outside(sandbox):
    for content in (b"one", b"two", b"two", b"three"):
        assert sandbox.write(".\\notes\\trip.md", content) == "notes/trip.md"
    assert sandbox.read("notes/trip.md") == b"three"
    assert kept(sandbox, "notes/trip.md") == [b"two", b"one"]
    assert [path.name for path in sandbox.root.rglob("*")] == ["notes", "trip.md"]


def test_a_write_that_fails_leaves_the_file_whole(sandbox, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    sandbox.write("a.txt", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(SidekickError, match="No space left"):
        sandbox.write("a.txt", b"new")
    assert [path.read_bytes() for path in sandbox.root.iterdir()] == [b"old"]


def test_simultaneous_writes_and_uploads_lose_nothing(sandbox):
    contents = [str(number).encode() for number in range(8)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda content: sandbox.write("a.txt", content), contents))
        added = list(pool.map(lambda content: sandbox.add("b.txt", content), contents))
    assert sorted([sandbox.read("a.txt"), *kept(sandbox, "a.txt")]) == contents
    assert [sandbox.read(name) for name in added] == contents


@pytest.mark.parametrize(
    ("path", "cause"), [(".env", "hidden"), ("a?.txt", "valid name"), ("notes/", "folder"), ("", "folder")]
)
def test_a_name_that_would_cause_trouble_is_refused(sandbox, path, cause):
    with pytest.raises(SidekickError, match=cause):
        sandbox.write(path, b"x")


def test_an_added_file_never_replaces_a_namesake(sandbox):
    names = [sandbox.add("cv.pdf", content) for content in (b"1", b"2", b"3", b"2")]
    assert names == ["cv.pdf", "cv (2).pdf", "cv (3).pdf", "cv (2).pdf"]
    assert sandbox.read("cv.pdf") == b"1"


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("../../a.txt", "a.txt"),
        ("C:\\x\\a.txt", "a.txt"),
        (".env", "env"),
        ("", "file"),
        ("é" * 300 + ".pdf", "é" * 100 + ".pdf"),
    ],
)
def test_an_added_file_gets_a_safe_name(sandbox, given, stored):
    assert sandbox.add(given, b"x", "mail") == f"mail/{stored}"


def test_a_file_over_the_limit_is_refused(sandbox):
    with (big := sandbox.root / "big.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    for attempt in (lambda: sandbox.read("big.csv"), lambda: sandbox.add("copy.csv", big)):
        with pytest.raises(SidekickError, match="50 MB"):
            attempt()
