import struct
import zipfile
import zlib
from pathlib import Path

import pytest

from sidekick_core.errors import SidekickError
from sidekick_core.workspace import attachments
from sidekick_core.workspace.attachments import take_in


def packed(name, members):
    with zipfile.ZipFile(name, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return Path(name)


def held(sandbox):
    return {entry.path: sandbox.read(entry.path) for entry in sandbox.entries()}


def test_a_zip_lands_as_one_folder_with_nothing_outside_it_and_is_never_mixed_with_another(sandbox):
    members = {"tax/a.txt": "a", "tax/.DS_Store": "", "__MACOSX/tax/._a.txt": "", "tax\\may\\": ""}
    members["tax\\may\\Q:b?.txt"] = "b"
    assert take_in(sandbox, [packed("tax.zip", members)] * 2) == ["tax/", "tax/"]
    assert take_in(sandbox, [packed("tax.zip", {"../../c.txt": "c", "/c.txt": "d"})]) == ["tax (2)/"]
    assert held(sandbox) == {
        "tax/a.txt": b"a",
        "tax/may/Q_b_.txt": b"b",
        "tax (2)/c.txt": b"c",
        "tax (2)/c (2).txt": b"d",
    }


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Gebühren für März.txt", "utf-8"),
        ("Gebühren für März.txt", "cp850"),
        ("請求書の控え.txt", "cp932"),
        ("Opłata.txt", "cp852"),
    ],
)
def test_names_that_a_zip_does_not_label_are_read_rightly(sandbox, name, encoding):
    path = packed("a.zip", {(stand_in := "x" * len(name.encode(encoding))): "a"})
    path.write_bytes(path.read_bytes().replace(stand_in.encode(), name.encode(encoding)))
    take_in(sandbox, [path])
    assert list(held(sandbox)) == [f"a/{name}"]


def test_a_second_name_in_unicode_is_preferred(sandbox):
    member, name = zipfile.ZipInfo("_.txt"), "Ω.txt".encode()
    member.extra = struct.pack("<HHBL", 0x7075, 5 + len(name), 1, zlib.crc32(b"_.txt")) + name
    take_in(sandbox, [packed("a.zip", {member: "a"})])
    assert list(held(sandbox)) == ["a/Ω.txt"]


def test_a_damaged_or_too_full_zip_leaves_nothing_behind(sandbox, monkeypatch):
    path = packed("a.zip", {"a.txt": "first", "b.txt": "second"})
    path.write_bytes(path.read_bytes().replace(b"second", b"sec0nd"))
    with pytest.raises(SidekickError, match="damaged"):
        take_in(sandbox, [path])
    monkeypatch.setattr(attachments, "MAX_FILES", 1)
    with pytest.raises(SidekickError, match="Grant it as a folder"):
        take_in(sandbox, [path])
    assert list(sandbox.root.iterdir()) == []


def test_a_folder_or_a_pile_is_copied_as_a_folder_and_a_granted_file_is_not_copied(sandbox, granted):
    (folder := Path("receipts")).mkdir()
    for number in range(11):
        (folder / f"{number}.txt").write_text(str(number))
    (own := granted / "cv.txt").write_text("cv")
    assert take_in(sandbox, [folder, own]) == ["receipts/", own.as_posix()]
    take_in(sandbox, list(folder.iterdir()))
    assert [path.is_dir() for path in sandbox.root.iterdir()] == [True, True] and len(held(sandbox)) == 22
