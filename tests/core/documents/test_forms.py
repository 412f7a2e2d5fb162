import io
from pathlib import Path

import pytest
from pypdf import PdfReader, PdfWriter
from pypdf.generic import NumberObject
from pypdfium2 import PdfDocument

from sidekick_core.documents.pdf.appearance import named
from sidekick_core.documents.pdf.fields import corners, fields_of
from sidekick_core.documents.pdf.filling import fill, filled_form
from sidekick_core.errors import SidekickError
from sidekick_core.tools.printing import print_pdf
from tests.support.documents import form, pdf, saved

FORM = form()
SAMPLES = Path(__file__).with_name("samples")


def inked(data):
    """The fields in whose box something is drawn, by a viewer that knows nothing of forms."""
    (document := PdfDocument(data)).init_forms()
    document[0].flatten()
    page = PdfDocument(saved(document))[0]
    picture, height = page.render().to_pil().convert("L"), page.get_height()
    boxes = {name: corners(field.widgets[0]) for name, field in fields_of(PdfReader(io.BytesIO(data))).items()}
    darkest = {
        n: picture.crop((x + 2, height - top + 2, right - 2, height - y - 2)).getextrema()[0]
        for n, (x, y, right, top) in boxes.items()
    }
    return {name for name, shade in darkest.items() if shade < 128}


def test_text_boxes_and_choices_are_stored_and_show():
    data = fill(FORM, "f.pdf", {"name": "Zoë (O’Neil) \\ €", "f1_02": 10115, "agree": True, "size": "m"}).data
    stored = {name: field.get("/V") for name, field in PdfReader(io.BytesIO(data)).get_fields().items()}
    assert stored == {"name": "Zoë (O’Neil) \\ €", "f1_02": "10115", "agree": "/Yes", "size": "M", "fixed": "A-1"}
    assert inked(data) == {"fixed", "name", "f1_02", "agree", "size"}
    assert inked(fill(data, "f.pdf", {"agree": False, "name": ""}).data) == {"fixed", "f1_02", "size"}


def test_the_radio_button_beside_the_chosen_word_is_marked_whatever_their_order_in_the_file():
    data, account = fill((SAMPLES / "meal-form.pdf").read_bytes(), "f.pdf", {"Meal": "Vegan"})
    buttons = (each.get_object() for each in PdfReader(io.BytesIO(data)).pages[0].annotations)
    assert [button["/Rect"][1] for button in buttons if button["/AS"] != "/Off"] == [658]
    assert "The mark for Meal is beside “Vegan”" in account


def test_a_former_value_leaves_the_file():
    data = fill(fill(FORM, "f.pdf", {"name": "Annabel"}).data, "f.pdf", {"name": "Bo"}).data
    assert b"<%s>" % b"Bo".hex().encode() in data and b"Annabel".hex().encode() not in data


def test_namesakes_are_both_filled_and_what_does_not_show_or_add_up_is_named():
    text, script = {"FT": "/Tx"}, {"AA": named(C=named()), "Ff": NumberObject(1)}
    fields = ("a", "A", text), ("a", "A", text), ("sum", "Sum", text | script), ("ok", "Agreed", {"FT": "/Btn"})
    data, account = fill(form(*fields, ("b", "B", text | {"F": NumberObject(1)})), "f.pdf", {"a": 5, "ok": 1, "b": 7})
    assert [each.get_object()["/V"] for each in PdfReader(io.BytesIO(data)).pages[0].annotations[:2]] == ["5", "5"]
    assert (
        "ok is beside “Agreed”. CHECK b: a viewer shows '' there. NOT recalculated, so work out and fill in: sum."
        in account
    )
    assert fill(data, "f.pdf", {"sum": 12}).account == "Filled 1 of 4 fields."


def test_a_box_from_latex_is_ticked():
    assert inked(fill((SAMPLES / "latex-box.pdf").read_bytes(), "f.pdf", {"Lunch": True}).data) == {"Lunch"}


def test_letters_beyond_helvetica_bring_their_own_font(chromium):
    data = filled_form(FORM, "f.pdf", {"name": "Łukasz Иванов", "f1_02": "Ж1"}, print_pdf).data
    assert inked(data) == {"fixed", "name", "f1_02"}
    assert fields_of(PdfReader(io.BytesIO(data)))["name"].value == "Łukasz Иванов"


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"nmae": "x"}, "no field 'nmae'. It has 'name'"),
        ({"size": "XL"}, "one of 'S', 'M', 'L'"),
        ({"agree": "perhaps"}, "True or False"),
        ({"f1_02": "1234567"}, "at most 6"),
        ({"name": "long " * 60}, "too long to be legible"),
        ({"fixed": "x"}, "read-only"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_with_its_cause(values, cause):
    with pytest.raises(SidekickError, match=cause):
        fill(FORM, "f.pdf", values)


@pytest.mark.slow
def test_a_pdf_that_is_plain_locked_or_cut_short_says_so():
    (writer := PdfWriter(clone_from=io.BytesIO(FORM))).encrypt("word")
    writer.write(locked := io.BytesIO())
    for data, cause in ((pdf("Hi"), "no form fields"), (locked.getvalue(), "encrypted"), (FORM[:300], "damaged")):
        with pytest.raises(SidekickError, match=cause):
            filled_form(data, "f.pdf", {"name": "x"}, print_pdf)
