import pytest

from sidekick_core.documents.formats import file_text
from sidekick_core.text import decode, shorten


@pytest.mark.parametrize(
    ("text", "written_in", "declared"),
    [
        ("£5 “only”", "cp1252", "ISO-8859-1"),
        ("£5 “only”", "utf-8", "iso-8859-1"),
        ("Grüße", "cp1252", "us-ascii"),
        ("Grüße", "utf-8", "unknown-8bit"),
        ("Grüße", "utf-16", "utf-8"),
        ("5 €", "iso-8859-15", "iso-8859-15"),
        ("Да", "koi8-r", "KOI8-R"),
        ("Łódź", "iso-8859-2", "iso-8859-2"),
        ("①髙橋", "cp932", "Shift_JIS"),
        ("東京", "iso-2022-jp", "iso-2022-jp"),
        ("ﾃｽﾄです", "iso2022_jp_ext", "iso-2022-jp"),
        ("朱镕基", "gbk", "gb2312"),
        ("똠방", "cp949", "ks_c_5601-1987"),
        ("1+1 is 2", "ascii", "hex"),
        ("<meta charset=koi8-r>Да", "koi8-r", None),
        ("<meta charset=iso-8859-2>Śląsk", "iso-8859-2", None),
        ("<meta charset=koi8-r>Да", "cp1251", "windows-1251"),
    ],
)
def test_a_declared_charset_is_read_as_browsers_and_mail_programs_do(text, written_in, declared):
    assert decode(text.encode(written_in), declared=declared) == text


@pytest.mark.parametrize(
    ("payees", "encoding"),
    [
        ("Padaria São João|Serviços de água", "cp1252"),
        ("PRÉLÈVEMENT EDF|CARTE HÔTEL 5 €", "cp1252"),
        ("Żabka|Opłata", "cp1250"),
        ("OPŁATA ZA KARTĘ|PRZELEW WŁASNY", "cp1250"),
        ("Nájem|Pojištění", "cp1250"),
        ("Šiaulių būstas|Mokėjimas už šildymą", "cp1257"),
        ("שכירות|חשמל ומים", "cp1255"),
        ("房租費用|電話帳單", "big5"),
        ("Bäckerei Groß|Gebühr für März|Überweisung für Bücher|Rückzahlung", "mac_roman"),
        ("Bäckerei Groß|Gebühr für März", "cp850"),
        ("Аренда квартиры|Продукты", "cp866"),
        ("Müller|東京", "utf-16-le"),
        ("C+AMA-1 x|a ~{ b ~}", "ascii"),
        ("\x1b[32mpassé\x1b[0m|\x1b[31mfailed\x1b[0m", "utf-8"),
    ],
)
def test_a_few_words_among_figures_are_read_in_any_code_page(payees, encoding):
    rows = (f"2026-01-1{n};{payee};{n}7.50\r\n" for n, payee in enumerate([*payees.split("|"), "Tesco", "Shell"]))
    text = "Date;Payee;Amount\r\n" + "".join(rows)
    assert file_text(text.encode(encoding), "a.csv")[0] == text.replace("\r", "")


def test_a_word_that_fits_several_code_pages_is_shown_in_each():
    note = file_text("Name,Town\nAnn,Plzeň\n".encode("cp1250"), "a.csv")[1]
    assert "“Plzeň” in Windows-1250" in note and "“Plzeò” in Windows-1252" in note


def test_a_stray_byte_spoils_only_itself():
    assert decode("Grüße aus Köln ".encode() + b"\xff!", declared="utf-8") == "Grüße aus Köln \ufffd!"


@pytest.mark.parametrize("value", ["ada.lovelace@example.org", "4111 1111 1111 1111"])
def test_no_cut_leaves_a_part_of_what_is_masked(value):
    for kept in range(1, len(value) - 1):
        assert shorten(f"Paid by {value} today", len("Paid by …") + kept) == "Paid by…"
        assert shorten(f"{value} today", 1 + kept) == "…"
        assert shorten(f"Today {value} paid", 6 + kept, keep_end=5 + kept) == "…paid"


def test_shortening_keeps_as_much_as_fits():
    assert shorten("Ten letters", 11) == "Ten letters"
    assert shorten("It costs 45.20 in all", 17) == "It costs 45.20…"
    assert shorten("x" * 900, 5) == "xxxx…"
    assert shorten("東京から大阪まで", 5) == "東京から…"
    assert shorten("one two three four five", 12, keep_end=4, gap=" … ") == "one … five"
