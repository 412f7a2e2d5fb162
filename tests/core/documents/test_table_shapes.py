"""Totals, balances and second lines, told from records by their shape and arithmetic."""

import re
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidekick_core.documents.tables.read import read_table
from sidekick_core.documents.tables.write import table_file
from sidekick_core.errors import SidekickError
from tests.support.documents import saved, workbook


def sample(name):
    return read_table((Path(__file__).with_name("samples") / f"table_{name}.csv").read_bytes(), "t.csv")


def read(text, /, **options):
    return read_table(text.replace(" / ", "\n").encode(), "t.csv", **options)


def test_a_total_is_left_out_whatever_its_label():
    table = sample("total_row_kept")
    assert [row["支出"] for row in table.rows] == [10, 2.5, 7.5]
    assert "Left out 1 title, total, balance or remark line(s): line 5 “人民币合计 | 20.00”" in table.account


def test_balance_lines_are_left_out_and_named():
    table = sample("balance_lines_counted")
    assert [row["Amount"] for row in table.rows] == [70, -20]
    assert "line 2 “sam | $0”, line 5 “$50.00”, line 6 “$0.00”" in table.account


def test_second_lines_are_joined_and_named():
    table = sample("continuation_lines_counted")
    assert [(row["Description"], row["Withdrawals"]) for row in table.rows] == [
        ("DEBIT PURCHASE CORNER CAFE", 6.5),
        ("DEBIT PURCHASE CITY BUS", 3.5),
        ("FEE MONTHLY", 1),
    ]
    assert "Joined 3 line(s) to the row above: line 3 “CORNER CAFE”" in table.account


def test_compact_dates_are_dates_unless_they_are_identifiers():
    assert sample("compact_dates").rows[0]["TradeDate"] == date(2026, 5, 22)
    text = "Päivä,InvoiceNo,Summa / 20260522,20260101,20260101 / 20260523,20260102,20261501"
    assert read(text).rows[0] == {"Päivä": date(2026, 5, 22), "InvoiceNo": 20260101, "Summa": 20260101}
    assert read(text, text=["Päivä"]).rows[0]["Päivä"] == "20260522"


def test_an_empty_statement_has_no_rows_under_its_real_header():
    table = sample("empty_statement")
    assert table.rows == []
    assert "0 rows; 'Date' text, 'Action' text, 'Symbol' text, 'Amount' text" in table.account


DAYS = "2026-01-05,a,10.00 / 2026-01-06,b,-2.50 / 2026-01-07,c,7.25"
EXTRAS = {
    "no date": f"D,W,A / {DAYS} / ,Yhteensä,14.75",
    "total first": f"D,W,A / Yhteensä,,14.75 / {DAYS}",
    "one for each sign": f"D,W,A / {DAYS} / ,Tulot,17.25 / ,Menot,2.50",
    "what follows the total": f"D,W,A / {DAYS} / ,Netto,14.75 / ,ALV,3.54 / ,Brutto,18.29",
    "subtotals": "D,W,A / 2026-01-05,a,10.00 / 2026-01-06,b,-2.50 / ,vk 1,7.50 / 2026-01-17,c,7.25 / ,vk 2,7.25",
    "balances as amounts": f"D,W,A / ,Alkusaldo,100.00 / {DAYS} / ,Loppusaldo,114.75",
    "dated balances": f"D,W,A / {DAYS} / 2026-01-01,,100.00 / 2026-01-31,,114.75",
    "running balance": "D,W,A,B / 2026-01-01,x,,5.00 / 2026-01-05,a,10.00,15.00 / 2026-01-06,b,-2.50,12.50 / "
    "2026-01-07,c,7.25,19.75",
    "no dates": "W,K,A / a,x,10.00 / b,y,-2.50 / c,x,7.25 / Σύνολο,,14.75",
}


@pytest.mark.parametrize("text", EXTRAS.values(), ids=EXTRAS)
def test_lines_that_would_count_twice_are_left_out(text):
    table = read(text)
    assert [row["A"] for row in table.rows] == [10, -2.5, 7.25]
    assert "Left out" in table.account


@pytest.mark.parametrize(
    ("text", "warns"),
    [
        ("D,W,A / 2026-01-05,a,5.00 / ,b,5.00 / ,c,10.00 / 2026-01-06,d,1.00", True),  # a date stands for its day
        (f"D,W,A / {DAYS} / ,pending,3.00", True),
        ("D,W,A,B / Pending,x,3.10, / 2026-01-06,b,1.00,6.00 / 2026-01-05,a,2.00,5.00", True),
        ("N,W,Memo,A / 1,a,x,5.10 / 2,b,y,6.20 / 3,c,,7.30 / 4,d,z,1.00", False),
        ("W,A / a,1 / b,2 / c,3", True),
        ("W,N,A / tea,1,2.50 / jam,1,3.00 / ham,2,4.00", False),
        ("W,Memo,A / a,x,5 / b,y,5 / c,,10 / d,z,2 / e,,3 / f,x,4", False),
        ("W,D,A / Ann,2026-01-05,5 / Bob,, / Cy,2026-01-06,7 / Di,,", False),
        ("D,Task / 2026-01-05,Shop / ,Cook / 2026-01-06,Wash", False),
    ],
)
def test_a_record_that_only_resembles_one_is_kept(text, warns):
    table = read(text)
    assert (len(table.rows), "CHECK" in table.account) == (text.count(" / "), warns)


def test_a_line_that_was_left_out_can_be_kept():
    assert len(read(EXTRAS["no date"], keep=[5]).rows) == 4


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=8), st.text("αβ合계x", min_size=1), st.booleans())
def test_any_statement_reads_the_same_with_any_total(cents, label, is_label_first):
    text = "D,W,A" + "".join(f" / 2026-01-{day + 10},w,{each / 100:.2f}" for day, each in enumerate(cents))
    total = f"{label}," if is_label_first else f",{label}"
    assert read(f"{text} / {total},{sum(cents) / 100:.2f}").rows == read(text).rows


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_headings_and_text_that_look_like_formulas_survive_a_round_trip(name):
    rows = [{"+/-": "-x", "=A": "'=b", "@home": "'7", "Sum": 1}, {"+/-": "+y", "=A": "=c", "@home": "z", "Sum": 2}]
    if name == "t.xlsx":
        rows[0] |= {"=A": "b", "@home": "x"}
    assert read_table(table_file(name, rows), name).rows == rows


@pytest.mark.parametrize(
    ("rows", "lines"),
    [
        ("Chair,120.50 / Lamp,45.25 / Desk,165.75", [4]),
        ("a,10 / b,20 / c,30", [4]),
        ("2026-01-05,10.00 / 2026-01-06,-2.50 / 2026-01-07,7.50", [4]),
        ("a,120.10 / b,30.50 / c,150.60 / d,7.25 / e,9.10", [4]),
        ("Yhteensä,1811.45 / a,1250.10 / b,230.50 / c,310.75 / d,20.10", [2]),
        ("a,100 / b,200 / Väli,300 / c,250 / d,450 / Väli,700 / Yhteensä,1000", [4, 7, 8]),
    ],
)
def test_a_row_that_looks_like_the_others_and_equals_their_sum_is_asked_about(rows, lines):
    text, count = f"Erä,Summa / {rows}", rows.count(" / ") + 1
    with pytest.raises(SidekickError, match=re.escape(f"totals={lines}")):
        read(text)
    assert len(read(text, totals=[]).rows) == len(read(text, keep=lines).rows) == count
    assert len(read(text, totals=lines).rows) == count - len(lines)


def test_a_total_that_counts_such_a_row_settles_it():
    assert len(read("Item,Cost / Chair,120.50 / Lamp,45.25 / Desk,165.75 / Total,331.50").rows) == 3


def test_hidden_rows_are_named_and_can_be_left_out():
    book = workbook(Costs=[["Item", "Cost"], ["a", 5], ["b", 70], ["c", 9]])
    book["Costs"].row_dimensions[3].hidden = True
    assert "are INCLUDED; hidden=False leaves them out: line 3" in read_table(saved(book), "t.xlsx").account
    assert [row["Cost"] for row in read_table(saved(book), "t.xlsx", hidden=False).rows] == [5, 9]
