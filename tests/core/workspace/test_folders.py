"""Granted folders, through the tools."""

import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from sidekick_core.errors import SidekickError
from sidekick_core.settings import save_settings
from sidekick_core.tools.files import listing
from sidekick_core.tools.files.reading import read_file
from sidekick_core.tools.files.writing import write_file
from sidekick_core.tools.python import python_ability
from tests.support.documents import pdf, use
from tests.support.model import call, say


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def listed(sandbox, **asked):
    text, facts = listing.list_files(sandbox, **asked)
    assert facts["private"]
    return text


def test_no_link_hidden_file_or_part_of_sidekick_is_reached_through_a_grant(sandbox, tmp_path, tmp_path_factory):
    fill(outside := tmp_path_factory.mktemp("outside"), {"diary.txt": b"x"})
    fill(tmp_path, {"a.txt": b"x", ".ssh/key": b"x", "keys.txt": b"", "home/logins.json": b"x"})
    links = {"out": outside, "diary.txt": outside / "diary.txt", ".env": "keys.txt", "in": tmp_path / "home"}
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    (tmp_path / "keys.txt").write_text(f"SIDEKICK_FOLDERS={tmp_path}")
    for name in ("out/diary.txt", "diary.txt", ".ssh/key", ".env", "keys.txt", "HOME/logins.json", "in/logins.json"):
        for act in (sandbox.read, lambda path: sandbox.write(path, b"y")):
            with pytest.raises(SidekickError, match="grant a folder in Settings"):
                act(str(tmp_path / name))
    assert [Path(entry.path).name for entry in sandbox.entries(str(tmp_path))] == ["a.txt"]


@pytest.mark.parametrize("mark", [{"st_file_attributes": 2}, {"st_flags": 0x8000}], ids=["Windows", "Mac"])
def test_a_folder_that_the_system_hides_is_out_of_reach(sandbox, granted, monkeypatch, mark):
    fill(granted, {"AppData/keys.txt": b"x", "a.txt": b"x"})
    monkeypatch.setattr(Path, "lstat", lambda path: SimpleNamespace(**mark if path.name == "AppData" else {}))
    with pytest.raises(SidekickError, match="or is hidden"):
        sandbox.read(f"{granted}/AppData/keys.txt")
    assert [Path(entry.path).name for entry in sandbox.entries(str(granted))] == ["a.txt"]


def test_a_change_of_rights_holds_at_once_also_for_undo(sandbox, tmp_path):
    fill(tmp_path, {"Papers/kept/a.txt": b"a"})
    path, top = str(tmp_path / "Papers/kept/a.txt"), str(tmp_path / "Papers")
    save_settings({"SIDEKICK_FOLDERS": top})
    sandbox.write(path, b"b")
    save_settings({"SIDEKICK_READ_ONLY_FOLDERS": f"{top}/kept"})
    moves = (lambda name: sandbox.move(name, "a.txt"), lambda name: sandbox.move(sandbox.add("b", b""), f"{name}2"))
    for act in (sandbox.delete, sandbox.undo, lambda name: sandbox.write(name, b"c"), *moves):
        with pytest.raises(SidekickError, match="may only be read"):
            act(path)
    with pytest.raises(SidekickError, match="may only be read"):  # on a Mac it is the same folder
        sandbox.write(f"{top}/KEPT/a.txt", b"c")
    assert sandbox.read(path) == b"b"
    save_settings({"SIDEKICK_FOLDERS": "", "SIDEKICK_READ_ONLY_FOLDERS": ""})
    with pytest.raises(SidekickError, match="outside the sandbox"):
        sandbox.read(path)


def test_a_file_is_not_written_over_unread_or_after_the_user_changed_it(sandbox, granted):
    (path := granted / "list.txt").write_text("tea")
    with pytest.raises(SidekickError, match="already a file"):
        write_file(sandbox, str(path), "milk")
    read_file(sandbox, str(path))
    path.write_text("tea and jam")
    write_file(sandbox, str(path), "coffee", replace="tea")
    with pytest.raises(SidekickError, match="changed since you last saw it"):
        write_file(sandbox, str(path), "milk")
    assert read_file(sandbox, str(path))[0][0]["text"] == "coffee and jam"
    for content in ("milk", "eggs"):
        write_file(sandbox, str(path), content)
    assert path.read_text() == "eggs"


def test_only_an_unchanged_download_from_the_public_web_is_not_private(sandbox):
    def is_private(name):
        return read_file(sandbox, name)[1]["private"]

    name = sandbox.move(sandbox.add("a.txt", b"public", "downloads", "web"), "b.txt")
    write_file(sandbox, "own.txt", "notes")
    assert (is_private(name), is_private("own.txt")) == (False, True)
    write_file(sandbox, name, "mine", replace="public")
    assert is_private(name)


def test_a_full_folder_takes_one_line_until_it_is_asked_for(sandbox):
    fill(sandbox.root, {"a.txt": b"", "few/b.txt": b""} | {f"receipts/{n}/r.txt": b"" for n in range(40)})
    assert [line.partition(" (0")[0] for line in listed(sandbox).splitlines()] == [
        "receipts/ (a folder of 40 files)",
        "a.txt",
        "few/b.txt",
    ]
    assert listed(sandbox, folder="receipts").count("r.txt") == 40


@pytest.mark.slow
def test_files_are_found_by_name_and_content_and_what_was_not_searched_is_said(sandbox, granted, monkeypatch):
    files = {"x/scan1.pdf": pdf("Boiler service, 2024"), "b.txt": "Die Gebühr für den BOILER".encode("utf-16")}
    fill(granted, files | {"Boiler.jpg": b"\xff\xd8\xff\0", "c.jpg": b"\xff\xd8\xff\0", "d.txt": b"Rent"})
    found = listed(sandbox, find="boiler")
    assert all(words in found for words in ("scan1.pdf", "b.txt", "Boiler.jpg", "Boiler service, 2024", "[1 files"))
    assert "d.txt" not in found and listed(sandbox, find="gebühr boiler").count(granted.name) == 1
    assert listed(sandbox, folder=str(granted), find="*.JPG").count(".jpg") == 2
    monkeypatch.setattr(listing, "SEARCH_SECONDS", -1)
    assert all(words in listed(sandbox, find="rent") for words in ("d.txt", "2 older documents were NOT searched"))


@pytest.mark.slow
async def test_code_works_in_a_granted_folder_and_copies_no_other_path_into_the_sandbox(sandbox, granted):
    async def run(code):
        return await use(
            python_ability(sandbox), code=f"from pathlib import Path\ntop = Path({str(granted)!r})\n{code}"
        )

    fill(granted, {"a.txt": b"tax", "b.txt": b"home", "work/.git/config": b"", "work/a.txt": b""})
    listing = await run("[path.name for path in top.iterdir()]")
    assert (listing.text, listing.artifact["private"]) == ("['a.txt', 'b.txt', 'work']", True)
    for code, refusal in {
        "open('/home/ann/Letters/a.txt', 'w').write('x')": "grant a folder",
        "open('Documents/a.txt', 'w').write('x')": f"The user's folder is {granted.as_posix()}",
        "(top / 'a.txt').write_text('x')": "already a file",
        "(top / 'a.txt').rename(top / 'b.txt')": "FileExistsError",
        "(top / 'work').rename(top / 'old')": "hidden file",
    }.items():
        assert refusal in (await run(code)).text
    await run("for path in top.glob('*.txt'):\n    path.rename(top / path.read_text() / path.name)")
    assert [entry.path.split("/Documents/")[1] for entry in sandbox.entries(str(granted))] == [
        "home/b.txt",
        "tax/a.txt",
        "work/a.txt",
    ]
    assert list(sandbox.root.iterdir()) == []


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere they are one file.")
async def test_a_move_spares_a_file_whose_name_differs_only_in_case(sandbox, granted):
    fill(granted, {"A.txt": b"1", "a.txt": b"2"})
    moved = await use(python_ability(sandbox), code=f"import os\nos.rename('{granted}/A.txt', '{granted}/a.txt')")
    assert "FileExistsError" in moved.text and (granted / "a.txt").read_bytes() == b"2"


async def test_the_worker_is_told_of_the_folders_and_the_judge_reads_what_it_saved_there(sidekick, model, granted):
    path = f"{granted.as_posix()}/note.md"
    model.script(call("write_file", path=path, content="Quinces ripen late"), say("I saved note.md."))
    await sidekick.run_turn("Save a note in my Documents", "note.md is in Documents")
    assert sidekick.status == "met" and granted.as_posix() in model.worker_requests[0].user_text
    assert "Quinces ripen late" in model.requests[-1].text


async def test_many_moves_are_reported_by_folder_and_none_as_written(sidekick, model, sandbox):
    fill(sandbox.root, {f"{number}.txt": b"Tax" for number in range(11)})
    code = "import os\nfor n in range(11):\n    os.rename(f'{n}.txt', f'tax/{n}.txt')"
    model.script(call("run_python", code=code), say("They are in tax."))
    await sidekick.run_turn("Sort my files", "The files are in a folder")
    assert sidekick.view.turn.verdict.what_happened[0] == "Done. Moving files to tax: 11"
    assert "moved, with its content" in model.requests[-1].text and "written in this" not in model.requests[-1].text
