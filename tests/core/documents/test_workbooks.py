import io
import re
import zipfile
from datetime import date, datetime
from pathlib import Path

import pytest
from openpyxl import load_workbook
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.styles import Font

from sidekick_core.documents.office import Package
from sidekick_core.documents.reading import to_text
from sidekick_core.documents.tables.read import read_table
from sidekick_core.documents.tables.write import table_file
from sidekick_core.documents.workbooks.editing import change_rows, set_cells
from sidekick_core.documents.workbooks.text import workbook_text
from sidekick_core.documents.workbooks.values import Formula
from sidekick_core.errors import SidekickError
from tests.support.documents import saved, workbook


def budget():
    rows = [["Item", "Cost", "Twice"], ["Rent", 500, "=B2*2"], ["Food", 200, "=B3*2"], ["Total", "=SUM(B2:B3)"]]
    book = workbook(Plan=rows, Year=[["Year", "=Plan!B4*12"]], Notes=[["Keep me"]])
    book["Plan"]["B2"].number_format, book["Plan"]["B2"].font = '0.00" €"', Font(bold=True)
    book["Notes"].merge_cells("A1:B1")
    (chart := BarChart()).add_data(Reference(book["Plan"], 2, 2, 2, 3))
    book["Plan"].add_chart(chart)
    return saved(book)


def parts(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name: archive.read(name) for name in archive.namelist()}


def with_markup(data, *swaps):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts(data).items():
            for old, new in swaps:
                content = content.replace(old, new)
            archive.writestr(name, content)
    return file.getvalue()


def changed(cells, sheet="Plan", data=None):
    data, notes = set_cells(data or BUDGET, "b.xlsx", cells, sheet)
    return data, *(load_workbook(io.BytesIO(data), data_only=only) for only in (False, True)), " ".join(notes)


BUDGET = budget()
SAMPLES = Path(__file__).with_name("samples")


def test_a_changed_cell_keeps_its_look_its_dependants_follow_and_nothing_else_changes():
    data, live, values, notes = changed({"B2": 550})
    assert (live["Plan"]["B2"].number_format, live["Plan"]["B2"].font.b) == ('0.00" €"', True)
    assert (live["Year"]["B1"].value, values["Year"]["B1"].value) == ("=Plan!B4*12", 9000)
    assert "Plan!C2 = 1100, Plan!B4 = 750, Year!B1 = 9000" in notes
    touched = {name for name, content in parts(data).items() if content != parts(BUDGET)[name]}
    assert touched <= {"xl/workbook.xml", "xl/worksheets/sheet1.xml", "xl/worksheets/sheet2.xml"}
    assert parts(data).keys() == parts(BUDGET).keys()


def test_rows_dates_links_and_text_go_into_a_new_sheet():
    rows = [[date(2026, 1, 2), "=cmd", "https://example.com/?a&b", True], [Formula("=A2+30"), Formula("=B4", "0%")]]
    _, live, values, notes = changed({"A2": rows, "A1": Formula('=XLOOKUP("Food",Plan!A2:A3,Plan!B2:B3)')}, "New")
    assert [cell.value for cell in values["New"][2]] == [datetime(2026, 1, 2), "=cmd", "https://example.com/?a&b", True]
    assert (values["New"]["A1"].value, values["New"]["A3"].value) == (200, datetime(2026, 2, 1))
    assert (live["New"]["B2"].data_type, live["New"]["C2"].hyperlink.target) == ("s", "https://example.com/?a&b")
    assert live["New"]["A1"].value.startswith("=_xlfn.XLOOKUP(")
    assert "Added the sheet 'New'" in notes and "'=cmd' was stored as text" in notes


def test_formulas_that_were_filled_down_outlast_their_first_cell():
    shared = (b"<f>B2*2</f>", b'<f t="shared" ref="C2:C3" si="0">B2*2</f>'), (b"<f>B3*2</f>", b'<f t="shared" si="0"/>')
    data = with_markup(BUDGET, *shared)
    assert "[C3: =B3*2]" in to_text(data, "b.xlsx", exact=True)
    _, live, values, notes = changed({"C2": 1, "B3": 7}, data=data)
    assert "Plan!C2 held a formula" in notes
    assert (live["Plan"]["C3"].value, values["Plan"]["C3"].value) == ("=B3*2", 14)


@pytest.mark.filterwarnings("ignore:Workbook contains no default style")
@pytest.mark.parametrize(
    ("name", "sheet", "cells", "account"),
    [
        ("costs.xlsx", "Costs", {"A5": ["Ladder", 45]}, "now covers A1:B5. Formulas now give Summary!B1 = 100."),
        ("orders.xlsx", "Orders", {"A2": "B2"}, "Orders!B2 = 7"),
        ("export-no-named-styles.xlsx", None, {"B2": 150}, "!B4 = 230"),
    ],
)
def test_totals_follow_in_workbooks_as_other_programs_save_them(name, sheet, cells, account):
    assert account in changed(cells, sheet, (SAMPLES / name).read_bytes())[-1]


def test_a_pivot_table_never_shows_an_old_total_and_follows_its_source_when_opened():
    rows = [["Item", "Cost"], ["Tea", 5]]
    package, part = Package(saved(workbook(Costs=rows, Pivot=rows, Other=rows))), "xl/cache.xml"
    package.add(part, b'<cache><cacheSource><worksheetSource ref="A1:B2" sheet="Costs"/></cacheSource></cache>')
    package.add("xl/pivot.xml", b'<pivot><location ref="A1:B2" firstDataRow="1" firstDataCol="1"/></pivot>')
    package.relate("xl/worksheets/sheet2.xml", "pivotTable", "../pivot.xml")
    for owner in (package.main, "xl/pivot.xml"):
        package.relate(owner, "pivotCacheDefinition", "cache.xml")
    data, _ = set_cells(package.saved(), "b.xlsx", {"B2": 6}, "Other")
    assert read_table(data, "b.xlsx", "Pivot").rows == [{"Item": "Tea", "Cost": 5}]
    data, notes = change_rows(data, "b.xlsx", "Costs", 2, [["Jam", 2]], 0)
    assert (
        read_table(data, "b.xlsx", "Pivot").rows == [{"Item": "Tea", "Cost": "(refresh)"}] and "Pivot!A1:B2" in notes[0]
    )
    assert b'refreshOnLoad="1"' in parts(data)[part] and b'ref="A1:B3"' in parts(data)[part]


def test_a_value_that_reads_back_as_another_is_named():
    *_, notes = changed({"A2": 45, "B2": "a\n b"}, data=saved(workbook(Plan=[["Day"], [date(2026, 1, 2)]])))
    assert notes == "CHECK: the saved file reads Plan!A2 as '1900-02-14'."


def test_a_removed_text_leaves_the_file():
    data, _ = change_rows((SAMPLES / "costs.xlsx").read_bytes(), "b.xlsx", "Costs", 1, [], 1)
    assert b"Paint" not in b"".join(parts(data).values()) and "Brushes" in workbook_text(data, "b.xlsx")


def test_a_sum_along_a_row_does_not_take_in_a_new_row():
    book = workbook(Plan=[["Item", "Jan", "Feb"], ["Rent", 5, 5], ["Food", 2, 2]], Rent=[["=SUM(Plan!B2:C2)"]])
    assert with_rows(saved(book), 2, [["Gas", 100, 100]])[2]["Rent"]["A1"].value == 10


def test_a_new_formula_keeps_its_whole_columns():
    _, live, values, _ = changed({"Notes!A2": Formula("=SUM(Plan!C:C)")})
    assert (live["Notes"]["A2"].value, values["Notes"]["A2"].value) == ("=SUM(Plan!C:C)", 1400)


def with_rows(data, after, rows=(), removed=0):
    data, _ = change_rows(data, "b.xlsx", "Plan", after, rows, removed)
    return data, *(load_workbook(io.BytesIO(data), data_only=only) for only in (False, True))


@pytest.mark.parametrize("after", [1, 2, 3])
def test_a_new_row_is_like_its_neighbour_and_joins_totals_and_charts(after):
    data, live, values = with_rows(BUDGET, after, [["Gas", 50]])
    assert [cell.value for cell in values["Plan"][after + 1]] == ["Gas", 50, 100]
    assert live["Plan"].cell(after + 1, 2).font.b == (after < 3)
    assert (live["Plan"]["B5"].value, live["Year"]["B1"].value, values["Year"]["B1"].value) == (
        "=SUM(B2:B4)",
        "=Plan!B5*12",
        9000,
    )
    assert b"$B$2:$B$4" in parts(data)["xl/charts/chart1.xml"]


def test_a_running_balance_notes_and_merges_outlast_rows_that_come_and_go():
    book = workbook(Plan=[["In", "Balance"], [1, "=A2"], *([n, f"=B{n - 1}+A{n}"] for n in (3, 4, 5)), ['="A3"&A5']])
    book["Plan"]["A3"].comment, book["Plan"]["A5"].comment = Comment("Gone", "Bo"), Comment("Paid", "Bo")
    book["Plan"].merge_cells("A6:B6")
    data, _, values = with_rows(saved(book), 3, [[10]])
    assert [cell.value for cell in values["Plan"]["B"][1:6]] == [1, 4, 14, 18, 23]
    data, live, values = with_rows(data, 2, removed=2)
    assert [cell.value for cell in values["Plan"]["B"][1:4]] == [1, 5, 10]
    assert (live["Plan"]["A5"].value, str(live["Plan"].merged_cells)) == ('="A3"&A4', "A5:B5")
    assert re.findall(r"\[Note.*", workbook_text(data, "b.xlsx")) == ["[Note on A4 by Bo: Paid]"]


def test_a_value_that_cannot_be_worked_out_here_is_left_and_named():
    data = with_markup(saved(workbook(Plan=[[1, "=OWN(A1)"]])), (b"<v></v>", b"<v>7</v>"), (b"<v/>", b"<v>7</v>"))
    *_, values, notes = changed({"A1": 2}, data=data)
    assert values["Plan"]["B1"].value == 7
    assert "stale until the file is opened: Plan!B1" in notes


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"D1": Formula("=SUM(B2;B3)")}, "cannot be parsed"),
        ({"D1": Formula("=SUM(B2:B3) B4")}, "cannot be parsed"),
        ({"D1": Formula('=IFERROR(WEBSERVICE("x"),0)')}, "unknown"),
        ({"B2": Formula("=B4")}, "depends on itself"),
        ({"D1": Formula("=Gone!A1")}, "does not exist"),
        ({"D1": Formula("=SORT(B2:B3)")}, "several values"),
        ({"Notes!B1": 1}, "merged cells A1:B1"),
        ({"Cost": 1}, "no cell's address"),
    ],
)
def test_a_change_that_would_break_the_workbook_is_refused(cells, cause):
    with pytest.raises(SidekickError, match=cause):
        changed(cells)


def test_the_exact_text_tells_live_formulas_from_dead_ones_and_shows_errors_and_spaces():
    data, *_ = changed({"A5": ["=B2", " a\nb", Formula("=1/0")]})
    text = to_text(data, "b.xlsx", exact=True)
    assert "| Total | 700 [B4: =SUM(B2:B3)] | row 4" in text
    assert "| =B2 [text, not a formula] |  a<br>b | #DIV/0! [C5: =1/0] | row 5" in text


def test_a_year_among_amounts_and_a_chosen_format_are_kept():
    rows = [{"Value": 2024, "Share": 0.05}, {"Value": 12.5, "Share": 0.1}]
    sheet = load_workbook(io.BytesIO(table_file("t.xlsx", rows, {"Share": "0.0%"}))).active
    assert [sheet[cell].number_format for cell in ("A2", "A3", "B2")] == ["0", "#,##0.00", "0.0%"]


def test_a_stray_cell_far_away_is_refused_before_it_takes_all_memory():
    (book := workbook(One=[["A"]])).active["XFD1048576"] = 1
    with pytest.raises(SidekickError, match="as far out as XFD1048576"):
        read_table(saved(book), "t.xlsx")


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["xls", "ods"])
def test_other_kinds_of_workbook_are_read(ending):
    data = (SAMPLES / f"costs.{ending}").read_bytes()
    assert read_table(data, "download").rows == [
        {"Day": date(2026, 1, 5), "Item": "Café", "Cost": 2.5},
        {"Day": date(2026, 1, 6), "Item": "Bus", "Cost": 4},
    ]
    filtered = read_table((SAMPLES / f"filtered.{ending}").read_bytes(), "download", hidden=False)
    assert [row["Cost"] for row in filtered.rows] == [5, "#DIV/0!", 9] and "line 3 “b | 70”" in filtered.account
    with pytest.raises(SidekickError, match="damaged"):
        read_table(data[: len(data) - 700], f"costs.{ending}")
