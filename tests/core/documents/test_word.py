import io
import re
import zipfile
from pathlib import Path

import pytest
from docx import Document
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from sidekick_core.documents.reading import to_text
from sidekick_core.documents.word.editing import edited_word_file
from sidekick_core.documents.word.writing import word_file
from sidekick_core.errors import SidekickError
from tests.support.documents import saved

LEASE = word_file(
    "# Lease\n\nThe rent is **5**00 *euros* a month.\n\n1 High Street\nLeeds\n\n- **Keys:** two\n- Pets: none\n\n"
    "| Item | Cost |\n|-|-|\n| Water | 20 |\n\nWrite to [ann@old.org](mailto:ann@old.org).",
    None,
)


def sample(name):
    return (Path(__file__).with_name("samples") / name).read_bytes()


def edited(old, new, data=LEASE):
    return Document(io.BytesIO(edited_word_file(data, "a.docx", old, new)))


def marked(paragraph):
    """Its text, with bold in capitals."""
    return "".join(run.text.upper() if run.bold else run.text for run in paragraph.runs)


def test_a_passage_across_runs_is_changed_and_the_rest_keeps_its_format_and_bytes():
    data = edited_word_file(LEASE, "a.docx", "is 500 euros a month", "is 550 euros a week")
    paragraph = Document(io.BytesIO(data)).paragraphs[1]
    assert paragraph.text == "The rent is 550 euros a week."
    assert [run.text for run in paragraph.runs if run.italic] == ["euros"]
    before, after = (zipfile.ZipFile(io.BytesIO(each)) for each in (LEASE, data))
    assert [name for name in before.namelist() if before.read(name) != after.read(name)] == ["word/document.xml"]


@pytest.mark.parametrize(
    ("old", "new", "place", "expected"),
    [
        ("**Keys:** two", "**Keys:** three", 3, ["KEYS: three"]),
        ("- Pets: none", "- Pets: none\n- Bikes: **one**", 4, ["Pets: none", "Bikes: ONE"]),
        ("two\nPets: none", "one", 3, ["KEYS: one", ""]),
        ("Pets: none", "", 3, ["KEYS: two", ""]),
        ("1 High Street\nLeeds", "2 Low Road\nYork\nUK", 2, ["2 Low Road\nYork\nUK"]),
        (" a month", "", 1, ["The rent is 500 euros."]),
        ("a month", "a month (2 * 3 <b> a_b)", 1, ["The rent is 500 euros a month (2 * 3 <b> a_b)."]),
        ("Lease", "1. Lease", 0, ["1. Lease"]),
    ],
)
def test_passages_as_a_model_quotes_them(old, new, place, expected):
    assert [marked(each) for each in edited(old, new).paragraphs[place : place + len(expected)]] == expected


def test_an_added_paragraph_takes_the_style_of_the_one_before():
    assert edited("none", "none\nBikes: one").paragraphs[5].style.name == "List Bullet"


def test_cells_headers_and_links_are_changed_too():
    assert [cell.text for cell in edited("| Water | 20 |", "| Gas | 25 |").tables[0].rows[1].cells] == ["Gas", "25"]
    (link,) = edited("ann@old.org", "ann@new.org").paragraphs[-1].hyperlinks
    assert (link.text, link.address) == ("ann@new.org", "mailto:ann@new.org")
    (document := Document()).sections[0].header.paragraphs[0].text = "Draft 1"
    assert edited("Draft 1", "Final", saved(document)).sections[0].header.paragraphs[0].text == "Final"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("e", "x", r"occurs \d+ times"),
        ("absent", "x", "occurs 0"),
        ("| Water | 2 |", "", "occurs 0"),
        ("| ater | 20 |", "", "occurs 0"),
        ("| Water | 20 |", "| a | 1 | 2 |", "cells"),
    ],
)
def test_what_cannot_be_done_is_refused(old, new, cause):
    with pytest.raises(SidekickError, match=cause):
        edited(old, new)


@pytest.mark.slow
def test_comments_and_tracked_changes_are_read_and_outlast_an_edit():
    document = Document(Path(__file__).with_name("samples") / "docx_comments_dropped.docx")
    paragraph = document.add_paragraph("Due in ")
    for tag, holder, text in (("del", "delText", "May"), ("ins", "t", "June")):
        change = f'<w:{tag} {nsdecls("w")} w:author="Bo"><w:r><w:{holder}>{text}</w:{holder}></w:r></w:{tag}>'
        paragraph._p.append(parse_xml(change))
    text = to_text(edited_word_file(saved(document), "a.docx", "Due in June", "Paid in June"), "a.docx")
    assert "Wrong: we agreed 850.]" in text
    assert "Paid in [Deleted by Bo: May][Inserted by Bo: June]" in text


@pytest.mark.slow
def test_numbers_and_fields_are_read_as_word_shows_them():
    clauses = to_text(sample("lease-clauses.docx"), "a.docx")
    assert re.findall(r"(?m)^(?:# )?([\d.]+) ", clauses) == ["1.", "1.1", "1.2", "2.", "2.1", "2.2", "3.", "3.1"]
    assert to_text(sample("reminder-fields.docx"), "a.docx") == "Dear Ms Varga, please pay £312.40 this month."
    lists = word_file("7. seven\n8. eight\n\nBetween\n\n1. one\n   - inner\n2. two", None)
    assert re.findall(r"\d\. \w+", to_text(lists, "a.docx")) == ["7. seven", "8. eight", "1. one", "2. two"]


@pytest.mark.parametrize(
    ("old", "new", "rows"),
    [
        ("| Water | 20 |", "| Water | 20 |\n| Gas | 5 |\n| Tax | |", "ITEM COST, Water 20, Gas 5, Tax "),
        ("| Water |", "| Gas | 5 |\n| Water |", "ITEM COST, Gas 5, Water 20"),
        (
            "| **Item** | **Cost** |\n|-|-|",
            "| **Item** | **Cost** |\n|-|-|\n| Gas | **5**a |",
            "ITEM COST, Gas 5a, Water 20",
        ),
        ("| Water | 20 |", "| Gas<br>Oil | 5 |\n| Tax | 1 |", "ITEM COST, Gas Oil 5, Tax 1"),
        ("| Water | 20 |\n", "", "ITEM COST"),
    ],
)
def test_rows_are_added_in_the_look_of_their_neighbours_and_removed(old, new, rows):
    (table,) = edited(old, new).tables
    assert ", ".join(" ".join(marked(p) for cell in row.cells for p in cell.paragraphs) for row in table.rows) == rows


def test_a_new_row_has_the_bullets_and_the_bold_of_its_neighbour():
    (document := Document()).add_table(1, 2).cell(0, 0).text = "2020"
    (job := document.tables[0].cell(0, 1)).paragraphs[0].add_run("Analyst").bold = True
    job.add_paragraph("Counted", "List Bullet")
    old = "| 2020 | **Analyst**<br> * Counted |"
    (table,) = edited(old, f"| 2024 | **Head**, Acme<br>* Led<br>- Hired |\n{old}", saved(document)).tables
    assert [(marked(each), each.style.name) for each in table.cell(0, 1).paragraphs] == [
        ("HEAD, Acme", "Normal"),
        ("Led", "List Bullet"),
        ("Hired", "List Bullet"),
    ]


def test_a_clause_is_quoted_with_its_number_which_is_not_typed_into_the_text():
    old = "1.2 It is due on the first day."
    after = edited(old, f"{old}\n\n1.3 Pay by transfer.\n\n1.4 30 days are allowed.", sample("lease-clauses.docx"))
    assert [each.text for each in after.paragraphs[2:5]] == [old[4:], "Pay by transfer.", "30 days are allowed."]
    assert after.paragraphs[3]._p.pPr.numPr.ilvl.val == 1


def test_the_store_behind_a_bound_field_changes_with_it():
    assert edited("Spring survey", "Autumn survey", sample("cover-page.docx")).core_properties.title == "Autumn survey"


@pytest.mark.parametrize(
    "paragraphs", [["1. Rent is 500.", "2. Deposit is 500."], ["500 Berlin", "3. März"], [r"2*3*4 m in \\srv for 500"]]
)
def test_typing_that_looks_like_markdown_stays_as_it_is(paragraphs):
    document, old = Document(), "\n\n".join(paragraphs)
    for text in paragraphs:
        document.add_paragraph(text)
    after = edited(old, old.replace("500", "550"), saved(document))
    assert [each.text for each in after.paragraphs] == [text.replace("500", "550") for text in paragraphs]
