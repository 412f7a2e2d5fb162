import pytest

from sidekick_app.page.files import file_previews, files_panel
from sidekick_core.errors import SidekickError
from tests.support.documents import picture


def test_an_undo_from_a_stale_view_changes_nothing(sandbox):
    for content in (b"1", b"2", b"3"):
        sandbox.write("a.txt", content)
    with pytest.raises(SidekickError, match="has changed since"):
        files_panel.restore({"path": "a.txt", "version": 1, "latest": 1})
    assert sandbox.read("a.txt") == b"3"
    files_panel.restore({"path": "a.txt", "version": 1, "latest": 2})
    assert sandbox.read("a.txt") == b"1"


def test_a_tab_cannot_name_a_file_outside(tmp_path):
    (outside := tmp_path / "diary.txt").write_bytes(b"x")
    for function in (files_panel.look, files_panel.download, files_panel.restore, files_panel.add):
        with pytest.raises(SidekickError, match=r"outside the sandbox|not uploaded"):
            function({"path": "../diary.txt", "upload": str(outside)})


def test_one_change_deep_in_a_long_file_is_found():
    before = "\n".join(map(str, range(50_000)))
    shown = file_previews.changes(before.encode(), before.replace("\n40000\n", "\nforty\n").encode(), "a.txt")
    assert "<ins><b>+</b><span>forty</span></ins>" in shown
    assert shown.count("<span>") == 8


def test_pictures_are_compared_side_by_side_and_a_binary_says_what_it_is():
    assert file_previews.changes(picture(), picture(colour="red"), "a.png").count("data:image/png") == 2
    assert "binary file" in file_previews.preview(bytes(range(256)), "a.bin")
