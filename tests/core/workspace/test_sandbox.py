import errno
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sidekick_core.errors import SidekickError
from sidekick_core.workspace.sandbox import MAX_FILE_BYTES, Sandbox


def kept(sandbox, name):
    return [version.path.read_bytes() for version in sandbox.earlier(name)]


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
        ("say %22hi%22.txt", "say 'hi'.txt"),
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


def names(entries):
    return [entry.path for entry in entries]


def test_each_undo_goes_further_back_through_changes_moves_and_deletion(sandbox):
    for content in (b"1", b"2"):
        sandbox.write("a.txt", content)
    sandbox.move("a.txt", "new/b.txt")
    sandbox.write("new/b.txt", b"3")
    sandbox.delete("new/b.txt")
    assert (names(sandbox.entries()), names(sandbox.deleted())) == ([], ["new/b.txt"])
    name, states = "new/b.txt", []
    for _ in range(4):
        states.append((name := sandbox.undo(name), sandbox.read(name)))
    assert states == [("new/b.txt", b"3"), ("new/b.txt", b"2"), ("a.txt", b"2"), ("a.txt", b"1")]
    assert (names(sandbox.entries()), names(sandbox.deleted())) == (["a.txt"], [])
    assert b"3" in kept(sandbox, "a.txt")
    with pytest.raises(SidekickError, match="no change left"):
        sandbox.undo("a.txt")


def test_a_move_replaces_neither_a_file_nor_a_deleted_one(sandbox):
    for name in "ab":
        sandbox.write(f"{name}.txt", name.encode())
    with pytest.raises(SidekickError, match="already a file b"):
        sandbox.move("a.txt", "b.txt")
    sandbox.delete("b.txt")
    sandbox.move("a.txt", "b.txt")
    assert (sandbox.read("b.txt"), sandbox.read(sandbox.undo("b.txt", next(sandbox.deleted()).history))) == (b"a", b"b")


def test_hidden_files_and_links_are_not_removed(sandbox):
    sandbox.write("a.txt", b"a")
    (sandbox.root / ".env").write_bytes(b"x")
    (sandbox.root / "link.txt").symlink_to("a.txt")
    for name in (".env", "link.txt"):
        for remove in (sandbox.delete, lambda path: sandbox.move(path, "b.txt")):
            with pytest.raises(SidekickError, match="left alone"):
                remove(name)


def test_erasing_leaves_no_copy_under_any_former_name(sandbox):
    for content in (b"secret 1", b"secret 2"):
        sandbox.write("a.txt", content)
    sandbox.delete(sandbox.move("a.txt", "b.txt"))
    sandbox.erase("b.txt")
    assert list((sandbox.home / "versions").iterdir()) == list(sandbox.deleted()) == []


def test_old_versions_expire_but_never_the_first_or_the_newest(sandbox, monkeypatch):
    with monkeypatch.context() as long_ago:
        long_ago.setattr(time, "time", lambda: 1.0)
        for number in range(15):
            sandbox.write("a.txt", b"%d" % number)
    sandbox.write("a.txt", b"now")
    assert list(map(int, kept(sandbox, "a.txt"))) == [*range(14, 4, -1), 0]


def test_undo_expires_no_version_on_its_way_back(sandbox, monkeypatch):
    with monkeypatch.context() as long_ago:
        long_ago.setattr(time, "time", lambda: 1.0)
        for number in range(10):
            sandbox.write("a.txt", b"%d" % number)
    assert [int(sandbox.read(sandbox.undo("a.txt"))) for _ in range(9)] == list(range(8, -1, -1))


def test_a_file_is_read_as_it_was_and_a_later_namesake_is_not_taken_for_it(sandbox):
    moments = []
    for content in (b"1", b"2", b"3"):
        sandbox.write("c.png", content)
        moments.append(time.time())
        time.sleep(0.02)
    assert [sandbox.read_as_of("c.png", moment) for moment in moments] == [b"1", b"2", b"3"]
    sandbox.delete("c.png")
    assert sandbox.read_as_of("c.png", moments[1]) == b"2"
    sandbox.erase("c.png")
    sandbox.write("c.png", b"4")
    with pytest.raises(SidekickError, match="no longer kept"):
        sandbox.read_as_of("c.png", moments[0])


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names.")
def test_any_name_is_listed_read_and_restored(sandbox):
    odd = [b"caf\xe9.txt", b"caf\xe8.txt", b"a\\b.txt", b'say "hi".txt', b"c:d.txt", b"two\nlines", b"d\xe9/a%41.txt"]
    for name in odd:
        (path := sandbox.root / os.fsdecode(name)).parent.mkdir(exist_ok=True)
        path.write_bytes(name)
    listed = json.loads(json.dumps(names(sandbox.entries()), ensure_ascii=False).encode())
    assert sorted(map(sandbox.read, listed)) == sorted(odd)
    for name in listed:
        sandbox.delete(name)
        sandbox.undo(name)
    assert all((sandbox.root / os.fsdecode(name)).read_bytes() == name for name in odd)


def test_what_a_kill_left_behind_is_swept_up(sandbox):
    for name in ("old", "in-use"):
        (sandbox.root / f".sidekick-unfinished-{name}").write_bytes(b"half")
    os.utime(sandbox.root / ".sidekick-unfinished-old", (0, 0))
    assert list(sandbox.entries()) == []
    assert [path.name for path in sandbox.root.iterdir()] == [".sidekick-unfinished-in-use"]


def test_a_name_is_found_however_its_accents_are_stored(sandbox):
    (sandbox.root / "cafe\u0301.txt").write_bytes(b"from a Mac")
    assert sandbox.read("caf\u00e9.txt") == b"from a Mac"
