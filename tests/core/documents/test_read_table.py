import csv
import io
from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidekick_core.documents.tables import rows as limits
from sidekick_core.documents.tables.read import read_table
from sidekick_core.errors import SidekickError
from tests.support.documents import saved, workbook

HEADER = "Date;Payee;Account;Amount\n"
BODY = """03.01.2024;Bäckerei Müller, Köln;00123;-12,50
15.01.2024;Total;00456;-1.200,00
01.02.2024;Gehalt für März;10789;3.456,78
"""
ROWS = [
    {"Date": date(2024, 1, 3), "Payee": "Bäckerei Müller, Köln", "Account": "00123", "Amount": -12.5},
    {"Date": date(2024, 1, 15), "Payee": "Total", "Account": "00456", "Amount": -1200.0},
    {"Date": date(2024, 2, 1), "Payee": "Gehalt für März", "Account": "10789", "Amount": 3456.78},
]


def read(text, /, **options):
    return read_table(text.encode(), "t.csv", **options)


def column(*values, name="Value", **options):
    table = read(f"Item;{name}\n" + "".join(f"item;{value}\n" for value in values), **options)
    return [row[name] for row in table.rows]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding):
    assert read_table((HEADER + BODY).encode(encoding), "t.csv").rows == ROWS


def test_a_guessed_code_page_is_named_and_can_be_overridden():
    table = read_table(
        ("Empfänger;Betrag\n" + "CAFÉ MORGEN;-5,20\nBIOLADEN SÜD;-33,18\n" * 40).encode("cp1252"), "t.csv"
    )
    assert table.rows[1] == {"Empfänger": "BIOLADEN SÜD", "Betrag": -33.18}
    assert "Decoded as Windows-125" in table.account
    assert read_table("Όνομα\nΆννα\n".encode("cp1253"), "t.csv", encoding="cp1253").rows == [{"Όνομα": "Άννα"}]


SAVED_AS = {
    "tabs": (HEADER + BODY).replace(";", "\t"),
    "bars": (HEADER + BODY).replace(";", "|"),
    "windows lines": (HEADER + BODY).replace("\n", "\r\n"),
    "old mac lines": (HEADER + BODY).replace("\n", "\r"),
    "empty rows": "\n" + (HEADER + BODY).replace("\n", "\n;;;\n\n"),
    "padding": (HEADER + BODY).replace(";", " ; ").replace("Gehalt ", "Gehalt\xa0"),
    "empty columns": "".join(f";{line};;\n" for line in (HEADER + BODY).splitlines()),
    "separator line": "sep=;\n" + HEADER + BODY,
    "title": "My bank, statement\nJanuary, 2024\n" + HEADER + BODY,
    "preamble": "Account:;DE12;;\nFrom:;01.01.2024;To:;01.03.2024\nOwner;A. Person\n\n" + HEADER + BODY,
    "units": HEADER + ";;;EUR\n" + BODY,
    "no units": HEADER + ";;;-\n" + BODY,
    "grouped headings": "Booking;;;Figures\n" + HEADER + BODY,
    "pasted from a chat": f"```csv\n{HEADER}{BODY}```\n",
    "repeated header": HEADER + BODY.replace("\n15.", f"\n{HEADER}15."),
    "total": HEADER + BODY + "Total;;;2.244,28\n",
    "bare total": HEADER + BODY + ";;;2.244,28\n",
    "subtotals": HEADER + BODY.replace("\n01.", "\n;January total;;-1.212,50\n01.") + ";Grand total;;2.244,28\n",
    "footnote": HEADER + BODY + "Errors excepted\n",
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_ways_of_saving_give_the_same_rows(text):
    assert read(text).rows == ROWS


def test_what_is_left_out_is_named():
    table = read("Spending\nCategory,Amount\nFood,10.50\nRent,20.00\nTotal,30.50\n")
    assert [row["Category"] for row in table.rows] == ["Food", "Rent"]
    assert "line 1 “Spending”, line 5 “Total | 30.50”" in table.account
    assert "Kept line 4 “Total | 9”" in read("Item,Cost\nA,1\nB,2\nTotal,9\n").account


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("Shop,Amount\nAldi,1\nLidl,2\nTotal,40\n", [("Aldi", 1), ("Lidl", 2), ("Total", 40)]),
        ("Amount\n1,50\n2,25\n", [(1.5,), (2.25,)]),
        ("Name,Town\nAnn,Rome\nBob\n", [("Ann", "Rome"), ("Bob", None)]),
        ("Id,Tags\n1,a;b;c\n2,d;e;f\n", [(1, "a;b;c"), (2, "d;e;f")]),
        ("Item,2023,2024\nRent,1,2\n", [("Rent", 1, 2)]),
        ("Name,Score\nAnn,pending\nBob,1\nCy,2\nDi,3\n", [("Ann", "pending"), ("Bob", 1), ("Cy", 2), ("Di", 3)]),
        ("Name,Town,Note\nAnn,Rome\nBob,Oslo,new\n", [("Ann", "Rome", None), ("Bob", "Oslo", "new")]),
        ("Owner;Ann\nBank;Mine\n\nItem;Cost\nTea;1\nJam;2\n", [("Tea", 1), ("Jam", 2)]),
        ("Item,Cost\nTea,1\n\nItem,Cost\nJam,2\nHam,3\n", [("Tea", 1), ("Jam", 2), ("Ham", 3)]),
        ("Report for 2024\n\nAmount\n1,50\n2,50\n", [(1.5,), (2.5,)]),
        ("Shop,Kind,Cost\nA,x,1\nTotal Wine,,9\nB,y,2\n", [("A", "x", 1), ("Total Wine", None, 9), ("B", "y", 2)]),
        ('Name,Note\nAnn,"two\nlines"\nBob,5" nail\n', [("Ann", "two\nlines"), ("Bob", '5" nail')]),
        (
            "2024-01-02,Tea,1.50\n2024-01-03,Jam,2.50\n",
            [(date(2024, 1, 2), "Tea", 1.5), (date(2024, 1, 3), "Jam", 2.5)],
        ),
        ("Name,Amount\n", []),
    ],
)
def test_no_row_of_data_is_taken_for_something_else(text, rows):
    assert [tuple(row.values()) for row in read(text).rows] == rows


def test_columns_with_one_name_or_none_are_all_kept():
    assert read(",Amount,Amount\na,1,2\n").rows == [{"column_1": "a", "Amount": 1, "Amount_2": 2}]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("1,234.50", 1234.5),
        ("1.234,50 €", 1234.5),
        ("1\u202f234,50", 1234.5),
        ("CHF 1'234.50", 1234.5),
        ("₹1,23,456.50", 123456.5),
        ("-$12.50", -12.5),
        ("$(12.50)", -12.5),
        ("(£12.50)", -12.5),
        ("12,50-", -12.5),
        ("−12,50", -12.5),
        ("12.50 DR", -12.5),
        ("12,-", 12),
        ("$1,234", 1234),
        ("1.234.567", 1234567),
        ("0,125", 0.125),
        ("7,5 %", 0.075),
        ("1.5E-3", 0.0015),
        ("１２．５", 12.5),
        ("12345678901234567.89", Decimal("12345678901234567.89")),
    ],
)
def test_number_forms(written, value):
    assert column(written) == [value]


@pytest.mark.parametrize(
    "values",
    [
        ("007", "120"),
        ("12345678901234567890", "5"),
        ("+4915112345678",),
        ("12E3",),
        ("030 123 456", "555 123 456"),
        ("01.2024", "10.2024"),
        ("1.2.10",),
        ("10.0.0.1",),
        ("$5", "€5"),
    ],
)
def test_identifiers_and_mixed_currencies_stay_as_written(values):
    assert tuple(column(*values)) == values


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("2024/1/31", date(2024, 1, 31)),
        ("31/01/24", date(2024, 1, 31)),
        ("1/31/2024 12:05 AM", datetime(2024, 1, 31, 0, 5)),
        ("2024-01-31T00:00:00", date(2024, 1, 31)),
        ("31-Jan-24", date(2024, 1, 31)),
        ("January 31st, 2024", date(2024, 1, 31)),
        ("1. März 2024", date(2024, 3, 1)),
        ("2024年1月31日", date(2024, 1, 31)),
        ("20240131", date(2024, 1, 31)),
        ("45322", date(2024, 1, 31)),
    ],
)
def test_date_forms(written, value):
    assert column(written, name="Date") == [value]


def test_an_amount_to_date_is_no_date():
    assert column("45322", name="Year to date") == [45322]


def test_an_ambiguous_number_is_named_unless_the_table_or_an_option_settles_it():
    with pytest.raises(SidekickError, match=r"Value, “1\.234” \(line 3\) is ambiguous.*decimal="):
        column("5", "1.234")
    assert column("1.234", "2,50") == [1234, 2.5]
    assert column("1.234", decimal=".") == [1.234]
    assert read("A;B\n1.234;2,50\n").rows == [{"A": 1234, "B": 2.5}]


def test_an_ambiguous_date_is_named_unless_the_column_or_an_option_settles_it():
    with pytest.raises(SidekickError, match=r"“01/02/2024” \(line 2\) is ambiguous.*dates="):
        column("01/02/2024")
    assert column("01/02/2024", "01/13/2024")[0] == date(2024, 1, 2)
    assert column("01/02/2024", dates="DMY") == [date(2024, 2, 1)]
    with pytest.raises(SidekickError, match="mixes date orders"):
        column("13/01/2024", "01/13/2024")
    assert column("13/01/2024", "01/13/2024", text=["Value"]) == ["13/01/2024", "01/13/2024"]


def test_a_stray_value_is_kept_and_named():
    table = read("Item,Cost\na,1.50\nb,about 3\nc,n/a\nd,2\n")
    assert [row["Cost"] for row in table.rows] == [1.5, "about 3", None, 2]
    assert "“about 3” (line 3)" in table.account


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Item,Cost\nTea,2.00\nRent,1,200.00\n", "line 3 .* has 3 cells"),
        ("Item,Cost\nTea,2,00\nJam,1,20\n", "line 2 .* has 3 cells"),
        ('Item,Cost\n"Tea,2\nJam,3\n', "line 2: a quotation mark"),
        ("\n\n", "is empty"),
    ],
)
def test_a_broken_table_is_refused_with_its_cause(text, cause):
    with pytest.raises(SidekickError, match=cause):
        read(text)


def test_too_many_cells_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 10)
    with pytest.raises(SidekickError, match="limit of 10 cells"):
        read(HEADER + BODY)


def test_the_other_sheets_are_named_and_can_be_chosen():
    data = saved(workbook(Cover=[["Report"]], Jan=[["Item", "Cost"], ["Tea", 1]], Feb=[["Item", "Cost"], ["Jam", 2]]))
    table = read_table(data, "t.xlsx")
    assert table.rows == [{"Item": "Tea", "Cost": 1}]
    assert "ONLY sheet 'Jan'; pass sheet= to read 'Cover', 'Feb'" in table.account
    assert read_table(data, "t.xlsx", "feb").rows == [{"Item": "Jam", "Cost": 2}]
    with pytest.raises(SidekickError, match=r"The sheets are \['Cover', 'Jan', 'Feb'\]"):
        read_table(data, "t.xlsx", "Mar")


def test_a_workbook_reads_as_it_looks():
    rows = [["Group", "Zip", "Cost", "Day"], ["Food", 2134, "1.234,50", datetime(2024, 1, 2)], [None, 90210, 0.1 + 0.2]]
    book = workbook(Data=[["Budget"], [], *rows, ["Rent", 10001, "=C4*2"]])
    book["Data"].merge_cells("A4:A5")
    book["Data"]["B4"].number_format = "00000"
    table = read_table(saved(book), "t.xlsx")
    assert [tuple(row.values()) for row in table.rows] == [
        ("Food", "02134", 1234.5, date(2024, 1, 2)),
        ("Food", "90210", 0.3, None),
        ("Rent", "10001", "=C4*2", None),
    ]
    assert "“=C4*2” (line 6)" in table.account


@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=12),
    st.sampled_from(",;\t"),
    st.sampled_from([",.", ".,", " ,"]),
)
def test_any_amounts_in_any_style_read_to_the_cent(cents, delimiter, marks):
    amounts = [Decimal(amount) / 100 for amount in cents]
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter)
    writer.writerows(
        [("Item", "Cost"), *(("a, b", f"{a:,.2f}".translate(str.maketrans(",.", marks))) for a in amounts)]
    )
    assert [Decimal(str(row["Cost"])) for row in read(text.getvalue()).rows] == amounts


@given(st.text('ab1.,;"\n\t -/', max_size=60))
def test_any_text_gives_rows_or_a_message(text):
    try:
        assert read(text).account.startswith("t.csv: ")
    except SidekickError as error:
        assert str(error)


def test_a_year_with_no_century_is_not_put_far_ahead_and_is_named():
    table = read(f"Name;Born\na;31/01/{(year := date.today().year - 60) % 100:02}\n")
    assert table.rows[0]["Born"] == date(year, 1, 31)
    assert f"read as {year}" in table.account
    assert "century" not in read("Name;Paid\na;31/01/24\n").account


@pytest.mark.parametrize("last", [";Gesamtergebnis;30", ";Monthly totals;30", "2024-01-31;Total;30"])
def test_a_last_row_that_adds_up_the_rest_is_left_out(last):
    assert len(read(f"Date;Item;Amount\n2024-01-15;A;10\n2024-01-16;B;20\n{last}\n").rows) == 2


def test_a_doubtful_total_or_currency_is_named():
    account = read("Item;Amount\nA;10\nB;€20\nTotal;31\nMean;15\n").account
    assert "Kept line 4" in account
    assert "“10” (line 2) has no €" in account


@pytest.mark.parametrize("codes", [("0100.10", "0200.00"), ("1.10", "1.1")])
def test_dotted_codes_stay_text(codes):
    assert column(*codes, name="Cost code") == list(codes)
    assert column(*codes, name="Cost") == list(map(float, codes))


def test_a_cells_format_gives_its_currency_and_its_zeros():
    book = workbook(One=[["Phone", "Cost", "Fee"], [612345678, 200, 1.5], [612345679, 450, 2]])
    for row, sign in ((2, "€-407"), (3, "$-409")):
        formats = ('0#" "##" "##" "##" "##', f"[${sign}]#,##0.00", "[$€-407]0.00")
        for cell, number_format in zip(book["One"][row], formats, strict=True):
            cell.number_format = number_format
    table = read_table(saved(book), "t.xlsx")
    assert table.rows[0] == {"Phone": "0612345678", "Cost": "€200.00", "Fee": 1.5}
    assert "Cost mixes" in table.account
