from pathlib import Path

import pytest

from sidekick_core.documents.pdf.reading import read_pdf


def lines_of(name):
    return read_pdf((Path(__file__).with_name("samples") / name).read_bytes()).text.splitlines()


def test_a_value_stands_under_its_heading_although_cells_beside_it_are_empty():
    _, head, _, square, hospital, _ = filter(None, lines_of("timetable.pdf"))
    assert (square.index("07:25"), hospital.index("08:38")) == (head.index("Bus 1"), head.index("Bus 2"))


def test_columns_of_prose_are_read_one_after_the_other():
    assert [line[8] for line in lines_of("club-terms.pdf") if line.startswith("Section")] == list("12345678")


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("turned-readings.pdf", "Electricity stood at 48210 on the first of March and at 48975 on the first of June."),
        ("struck-price.pdf", "The rent is ~~900 euros~~ 850 euros a month, as underlined."),
        ("overprinted-bold.pdf", "Amount due 148.20"),
        ("quote-with-notes.pdf", "[Page 1, Struck out: “640 pounds”]"),
        ("quote-with-notes.pdf", "[Page 1, Typed on the page: Agreed by phone: labour is 520 pounds]"),
        ("quote-with-notes.pdf", "[Page 1, Note: Ask whether waste removal is included]"),
    ],
)
def test_what_a_person_sees_is_read_once(name, line):
    assert lines_of(name).count(line) == 1
