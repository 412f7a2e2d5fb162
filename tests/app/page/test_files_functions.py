import base64
import io
import os
import re
import sys
import zipfile

import pytest

from sidekick_app.page.files import file_previews, files_panel
from sidekick_core.errors import SidekickError
from tests.support.documents import pdf, picture, saved, workbook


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
            function({"path": "../diary.txt", "items": [{"upload": str(outside)}]})


def test_one_change_deep_in_a_long_file_is_found():
    before = "\n".join(map(str, range(50_000)))
    shown = file_previews.changes(before.encode(), before.replace("\n40000\n", "\nforty\n").encode(), "a.txt")
    assert "<ins><b>+</b><span>forty</span></ins>" in shown
    assert shown.count("<span>") == 8


def test_pictures_are_compared_side_by_side_and_a_binary_says_what_it_is():
    assert file_previews.changes(picture(), picture(colour="red"), "a.png").count("data:image/png") == 2
    assert "binary file" in file_previews.preview(bytes(range(256)), "a.bin")


def test_a_stale_tab_neither_undoes_twice_nor_erases_a_file_that_is_back(sandbox):
    for content in (b"1", b"2"):
        sandbox.write("a.txt", content)
    files_panel.delete({"path": "a.txt"})
    asked = {"path": "a.txt", "deleted": next(sandbox.deleted()).history}
    files_panel.undo(asked)
    for function in (files_panel.undo, files_panel.erase):
        with pytest.raises(SidekickError, match="no longer among the deleted"):
            function(asked)
    assert sandbox.read("a.txt") == b"2"


def test_a_workbook_is_previewed_in_its_own_formats_and_names_the_sheets_left_out():
    book = workbook(First=[[2024, 0.05, 1234.5, 7], [1.25]], **{f"S{number}": [[1]] for number in range(2, 13)})
    for cell, code in (("B1", "0.0%"), ("C1", "[$CHF-807] #,##0.00"), ("D1", "000")):
        book["First"][cell].number_format = code
    shown = file_previews.preview(saved(book), "a.xlsx")
    assert all(f">{text}</t" in shown for text in ("2024", "5.0%", "CHF 1,234.50", "007", "1.25"))
    assert "Not shown: 2 more sheets (S11, S12)" in shown


def test_a_preview_rounds_as_a_spreadsheet_does():
    cases = [(0.0097, "0.0%", "1.0%"), (0.999, "0.00", "1.00"), (12.495, "0.00", "12.50"), (0.29, "0.0%", "29.0%")]
    cases += [(-999.995, "#,##0.00;(#,##0.00)", "(1,000.00)"), (-0.66, "0", "-1"), (37.5 / 24, "[h]:mm", "37:30")]
    book = workbook(First=[[value] for value, _, _ in cases])
    for line, (_, code, _) in enumerate(cases, 1):
        book["First"].cell(line, 1).number_format = code
    shown = re.findall(r"<t[dh][^>]*>([^<]+)</t", file_previews.preview(saved(book), "a.xlsx"))
    assert shown == [right for _, _, right in cases]


@pytest.mark.slow
def test_a_pdf_is_previewed_as_its_pages():
    shown = file_previews.preview(pdf("# No heading"), "a.pdf")
    assert "data:image/jpeg" in shown and "Page 1 of 1" in shown and "<h1" not in shown


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names.")
def test_any_name_is_listed_and_downloaded(sandbox):
    for name in (b"caf\xe9.txt", b"a\\b.txt"):
        (sandbox.root / os.fsdecode(name)).write_bytes(name)
    assert files_panel.listing({"conversation": ""})["html"].encode().count(b"<li ") == 2
    archive = zipfile.ZipFile(io.BytesIO(base64.b64decode(files_panel.download_all({})["base64"])))
    assert archive.read("caf%E9.txt") == b"caf\xe9.txt" and len(archive.namelist()) == 2
