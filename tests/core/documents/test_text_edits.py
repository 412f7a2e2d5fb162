import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidekick_core.documents.reading import to_text
from sidekick_core.documents.text_edits import replaced, rewritten
from sidekick_core.errors import SidekickError

TEXTS = [
    ("Όνομα;Ποσό\r\nΕνοίκιο;500\r\n", "cp1253"),
    ("a,b\nAB £5\r\nRent £500", "cp1252"),
    ("שם,סכום\rשכירות,500\r", "cp1255"),
    ("名前,金額\n髙橋の家賃です,500\n", "cp932"),
    ("\ufeffGrüße 😀\r\n500\n", "utf-16-be"),
    ("\ufeffGrüße\r\n500\n", "utf-32-le"),
    ("\x1b[32mGebühr für März\x1b[0m\r\n500\n", "cp850"),
    ("\ufeffGrüße\n500\n", "utf-8"),
]


@pytest.mark.parametrize(("text", "encoding"), TEXTS)
def test_an_edit_leaves_every_other_byte_whatever_code_page_is_guessed(text, encoding):
    assert replaced(text.encode(encoding), "a.csv", "500", "550") == text.replace("500", "550").encode(encoding)


@pytest.mark.parametrize(("text", "encoding"), TEXTS)
def test_so_does_writing_back_what_was_read(text, encoding):
    seen = to_text(data := text.encode(encoding), "a.csv")
    assert rewritten(data, "a.csv", seen.replace("500", "550")) == text.replace("500", "550").encode(encoding)


@given(
    st.lists(st.sampled_from([b"\xe9", b"\xa3", b"word ", b"\r\n", b"\n", b"\xc3\xa9"]), max_size=30),
    st.integers(0, 30),
)
def test_any_mixture_of_bytes_is_kept_or_refused(pieces, place):
    before, after = b"Some text " + b"".join(pieces[:place]) + b" ", b" " + b"".join(pieces[place:])
    try:
        assert replaced(before + b"500" + after, "a.txt", "500", "550") == before + b"550" + after
    except SidekickError as error:
        assert "binary" in str(error) or "safely" in str(error)


def test_a_letter_that_the_code_page_lacks_is_refused_with_the_way_out():
    data = "Grüße aus Köln\n500\n".encode("cp1252")
    for edit in (lambda: replaced(data, "a", "500", "東"), lambda: rewritten(data, "a", "Grüße aus Köln\n東\n")):
        with pytest.raises(SidekickError, match=r"has no “東”.*encoding="):
            edit()
    assert rewritten(data, "a", "Something else: 東\n") is None
    assert replaced("שם 1".encode("cp1255"), "a", "1", "א", "cp1255") == "שם א".encode("cp1255")
