import asyncio
import base64
import io
import json
import operator
import random
import zipfile

import pytest
from docx import Document
from langchain_core.messages import ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from matplotlib import rc_context
from matplotlib.figure import Figure
from PIL import Image
from pptx import Presentation
from pypdf import PdfReader, PdfWriter
from pypdf.generic import NameObject, TextStringObject
from pypdfium2 import PdfDocument

from sidekick_core.documents import formats, isolation
from sidekick_core.documents.reading import to_text
from sidekick_core.errors import SidekickError
from sidekick_core.tools.files.abilities import file_abilities
from sidekick_core.tools.python import python_ability
from tests.support import documents
from tests.support.documents import form, pdf, picture, saved, workbook
from tests.support.model import call, say
from tests.support.subprocess_jobs import crash, dawdle, process_id


@pytest.fixture
def abilities(sandbox):
    return {ability.tool.name: ability for ability in file_abilities(sandbox)}


async def use(ability, **args):
    try:
        return await documents.use(ability, **args)
    except SidekickError as error:
        return ToolMessage(str(error), tool_call_id="1", status="error")


@pytest.fixture
def write(abilities):
    return lambda path, content, **args: use(abilities["write_file"], path=path, content=content, **args)


@pytest.fixture
def read(abilities, sandbox):
    def read(path, data=None, **args):
        if data is not None:
            sandbox.write(path, data)
        return use(abilities["read_file"], path=path, **args)

    return read


def facts(message):
    return message.artifact


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def locked_pdf():
    lock = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <%s> /U <%s> >> /ID [<00> <00>] " % (
        b"ab" * 32,
        b"cd" * 32,
    )
    return pdf("Salary").replace(b"/Root", lock + b"/Root")


async def test_the_definitions_are_small(abilities, sandbox):
    every = [abilities["read_file"], abilities["write_file"], python_ability(sandbox)]
    assert len(json.dumps([convert_to_openai_tool(ability.tool) for ability in every], separators=(",", ":"))) < 1400


async def test_a_write_and_a_read_report_the_files_one_name(read, write):
    assert facts(await write("./notes/a.md", "Plan")) == {
        "files": ["notes/a.md"],
        "effects": [{"kind": "file", "action": "write", "target": "notes/a.md"}],
    }
    assert facts(await read("./notes/a.md")) == {"sources": [{"location": "notes/a.md"}], "private": True}


async def test_an_edit_changes_one_place_or_nothing(write, sandbox):
    sandbox.write("a.txt", b"one\r\ntwo\r\ntwo more\r\n")
    assert "occurs 2 times" in (await write("a.txt", "2", replace="two")).text
    await write("a.txt", "1\n2", replace="one\ntwo")
    assert sandbox.read("a.txt") == b"1\r\n2\r\ntwo more\r\n"
    assert len(sandbox.earlier("a.txt")) == 1


async def test_mistakes_come_back_as_errors_that_say_what_to_do(read, write, abilities, sandbox):
    await write("cv.md", "x")
    for message, advice in [
        (await read("resume.md"), "holds: cv.md"),
        (await write("../a.md", "x"), "outside the sandbox"),
        (await write("a.xlsx", "x"), "write_table"),
        (await write("cv.md", "y", append=True), "append: Unexpected"),
    ]:
        assert (message.status, advice in message.text) == ("error", True)
    assert (await use(abilities["list_files"])).text.startswith("cv.md (1 B, ")
    assert sandbox.read("cv.md") == b"x"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Grüße aus Köln, schöne Straße: 5 €", "cp1252"),
        ("Grüße, 東京", "utf-16"),
        ("Grüße, 東京", "utf-8-sig"),
        ("名前,住所\n山田花子,東京都の北区です", "cp932"),
        ("Привет, это список покупок на неделю", "cp1251"),
    ],
)
async def test_text_in_common_encodings(read, text, encoding):
    shown, _, note = (await read("a.txt", text.encode(encoding))).text.partition("\n[")
    assert shown == text and ("pass encoding=" in note) == encoding.startswith("cp")


async def test_a_wrong_guess_at_the_encoding_can_be_put_right(read):
    assert (await read("a.txt", "Φαρμακείο".encode("cp1253"), encoding="cp1253")).text.startswith("Φαρμακείο")
    assert (await read("a.txt", encoding="text")).text == "There is no encoding called “text”. Leave it out."


@pytest.mark.slow
async def test_a_pdf_is_read_whatever_its_name_and_has_find_and_parts(read):
    data = pdf(*(f"Clause {n} says little{', at length' * 6}" for n in range(28)), "The deposit is 900 euros")
    assert "The deposit is 900 euros" in (await read("lease.txt", data)).text
    found = (await read("lease.txt", find="deposit")).text
    assert "900 euros" in found
    assert "Clause 3 " not in found
    assert (await read("long.txt", b"word\n" * 2000, part=2)).text.endswith("[Part 2 of 2. This is the end.]")


async def test_rows_found_in_a_table_come_with_its_first_lines(read):
    rows = "".join(f"Shop {number};{number},00\n" for number in range(500))
    found = (await read("a.csv", f"March only\nPayee;Amount\n{rows}Bakery;3,50\n".encode(), find="bakery")).text
    assert found.startswith("March only\nPayee;Amount\n")
    assert "Bakery;3,50" in found and "Shop 250" not in found


@pytest.mark.slow
async def test_a_statement_among_small_print_keeps_its_rows_and_columns(read):
    figure = Figure(figsize=(8.3, 11.7))
    rows = [("Payee", "Out", "In"), *((f"Shop {n}", f"1{n}.50", "") for n in range(5)), ("Refund", "", "25.00")]
    for number, row in enumerate(rows):
        for left, cell in zip((0.1, 0.6, 0.8), row, strict=True):
            figure.text(left, 0.9 - number * 0.02, cell)
    for number in range(30):
        figure.text(0.1, 0.7 - number * 0.02, "Your deposit is protected by a scheme. Check your statement with care.")
    with rc_context({"pdf.fonttype": 42}):
        figure.savefig(file := io.BytesIO(), format="pdf")
    lines = (await read("a.pdf", file.getvalue())).text.splitlines()
    paid, refund = (next(line for line in lines if word in line) for word in ("14.50", "Refund"))
    assert "Shop" in paid and refund.index("25.00") > paid.index("14.50") + 5


@pytest.mark.slow
async def test_a_word_files_header_and_merged_cells_are_read_and_an_edit_is_read_back(read, write):
    document = Document()
    document.sections[0].header.paragraphs[0].text = "Curriculum vitae, 0171 555"
    table = document.add_table(2, 2)
    table.cell(1, 1).text = "20"
    table.cell(0, 0).merge(table.cell(1, 0)).text = "Ink"
    text = (await read("a.docx", saved(document))).text
    assert "Curriculum vitae, 0171 555" in text
    assert "]\n| Ink | |\n| --- | --- |\n| | 20 |\n[To change it" in text
    edit = await write("a.docx", "25_a", replace="20")
    assert edit.text.endswith("It now reads:\n| | 25_a |") and facts(edit)["private"]


@pytest.mark.slow
@pytest.mark.parametrize("turned", [0, 90])
async def test_the_picture_of_a_page_shows_no_address_or_card(read, turned, monkeypatch):
    async def picture_with(value):
        document = PdfWriter(io.BytesIO(form(("to", value, {"FT": "/Tx", "V": TextStringObject(value)}))))
        page = document.pages[0].rotate(turned)
        page["/Parent"][NameObject("/MediaBox")] = page.pop("/MediaBox")
        document.write(file := io.BytesIO())
        return (await read("a.pdf", file.getvalue(), page=1)).content[1]["base64"]

    assert await picture_with("a111@example.org") == await picture_with("a222@example.org")
    assert await picture_with("4242 4242 4242 4242") == await picture_with("5555 5555 5555 4444")
    assert await picture_with("Flat 111") != await picture_with("Flat 222")
    monkeypatch.setattr("sidekick_core.privacy.vault._cards_seen", {"4242424242424242", "5555555555554444"})
    assert await picture_with("Ref. 4242424242424242") == await picture_with("Ref. 5555555555554444")


@pytest.mark.slow
async def test_scanned_pages_come_as_pictures_and_any_page_can_be_looked_at(read):
    def colours(message):
        pictures = (Image.open(io.BytesIO(base64.b64decode(block["base64"]))) for block in message.content[1:])
        return ["white" if each.getpixel((5, 5))[0] > 250 else "teal" for each in pictures]

    mixed = PdfDocument(pdf("Typed"))
    mixed.import_pages(PdfDocument(picture("pdf")))
    message = await read("a.pdf", saved(mixed))
    assert message.text.startswith("Typed\n\n[Scans or pictures, with no text to read: page 2.]\n\n[2 pages]")
    assert (colours(message), colours(await read("a.pdf", page=1))) == (["teal"], ["white"])
    assert "no page 3: a.pdf has 2" in (await read("a.pdf", page=3)).text
    scan = await read("scan.pdf", picture("pdf"))
    assert "it is a scan" in scan.text and colours(scan) == ["teal"]


@pytest.mark.slow
async def test_slides_workbooks_and_html(read):
    deck = Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "Third quarter"
    assert "# Third quarter" in (await read("a.pptx", saved(deck))).text
    book = saved(workbook(One=[["Sums"], ["Id", "Note", "Sum"], ["007", None, 1.5]], Two=[["x"]]))
    assert (await read("a.xlsx", book)).text.startswith(
        "## One\n| Sums | row 1\n| Id | Note | Sum | row 2\n|-|-|-|\n| 007 |  | 1.5 | row 3\n## Two\n| x | row 1\n["
    )
    page = b"<h1>Hi</h1><script>code()</script><p>See <a href='https://example.com/a'>this</a></p>"
    assert (await read("a.html", page)).text == "# Hi\nSee [this](https://example.com/a)"


async def test_a_photo_goes_to_the_model_upright_and_small(read):
    exif = Image.Exif()
    exif[0x0112] = 6  # taken with the phone turned
    message = await read("receipt.jpg", picture("jpeg", (4000, 2000), exif=exif))
    block = message.content[1]
    assert (block["type"], block["mime_type"]) == ("image", "image/jpeg")
    assert Image.open(io.BytesIO(base64.b64decode(block["base64"]))).size == (784, 1568)


UNREADABLE = {
    "locked.pdf": (locked_pdf, "is encrypted"),
    "locked.docx": (lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
    "old.doc": (lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "old Office format"),
    "cut.xlsx": (lambda: saved(workbook(A=[[1]]))[:900], "damaged"),
    "cut.png": (lambda: picture()[:50], "damaged"),
    "noise.bin": (lambda: random.Random(1).randbytes(4000), "binary file of an unknown kind"),
    "files.zip": (lambda: zipped({"../out.txt": "x"}), "unpacked only when"),
    "empty.txt": (lambda: b"", "holds no text"),
}


@pytest.mark.parametrize("name", UNREADABLE)
@pytest.mark.slow
async def test_a_file_with_no_text_says_why(read, name):
    make, cause = UNREADABLE[name]
    assert cause in (await read(name, make())).text


@pytest.mark.slow
def test_one_process_serves_many_jobs_and_its_own_failures_are_not_blamed_on_the_file():
    first = isolation.in_subprocess(process_id, b"", "a.pdf")
    with pytest.raises(SidekickError, match=r"Sidekick failed on a.pdf \(TypeError.*may well be sound"):
        isolation.in_subprocess(operator.add, b"", "a.pdf")
    assert isolation.in_subprocess(process_id, b"", "a.pdf") == first
    with pytest.raises(SidekickError, match="reader crashed"):
        isolation.in_subprocess(crash, b"", "a.pdf")
    assert isolation.in_subprocess(process_id, b"", "a.pdf") != first


async def test_unpacked_size_and_conversion_are_limited(read, monkeypatch):
    monkeypatch.setattr(formats, "MAX_UNPACKED_BYTES", 2**20)
    assert "unpacks to more than the limit of 1 MB" in (await read("a.docx", zipped({"word/a": bytes(2**21)}))).text
    monkeypatch.setattr(isolation, "CONVERSION_BYTES", 2**20)
    with pytest.raises(SidekickError, match="1 MB of memory"):
        isolation.in_subprocess(dawdle, b"", "a.pdf")


@pytest.mark.slow
async def test_markdown_becomes_a_word_document(read, write, sandbox):
    (exif := Image.Exif()).update({0x0112: 6, 0x010F: "Ann's phone"})
    sandbox.write("my chart.png", picture("jpeg", (1000, 2000), exif=exif))
    sandbox.write("sign.png", picture(size=(600, 100), dpi=(300, 300)))
    await write(
        "report.docx",
        "# Report\n\n1 High Street\nLeeds\n\nA **bold** <word> and a [link](https://example.com/).\n\n"
        "1. one\n   - inner\n\nBetween\n\n1. again\n\n"
        "| Item | Cost |\n|---|--:|\n| Tea | 2 |\n\n![chart](my%20chart.png) ![](sign.png)",
    )
    document = Document(io.BytesIO(sandbox.read("report.docx")))
    paragraphs = [paragraph for paragraph in document.paragraphs if paragraph.text.strip()]
    assert [(paragraph.style.name, paragraph.text) for paragraph in paragraphs] == [
        ("Heading 1", "Report"),
        ("Normal", "1 High Street\nLeeds"),
        ("Normal", "A bold <word> and a link."),
        ("List Number", "one"),
        ("List Bullet 2", "inner"),
        ("Normal", "Between"),
        ("List Number", "again"),
    ]
    assert paragraphs[3]._p.pPr.numPr.numId.val != paragraphs[6]._p.pPr.numPr.numId.val
    assert (document.inline_shapes[0].width.inches, document.inline_shapes[0].height.inches) == (6.25, 3.125)
    assert document.inline_shapes[1].width.inches == 2
    assert not any(b"Ann's phone" in part.blob for part in document.part.package.image_parts)
    assert document.core_properties.author == ""
    text = (await read("report.docx")).text
    assert "A **bold** <word> and a [link](https://example.com/)." in text
    assert "| Tea | 2 |" in text


async def test_edits_made_at_once_all_land(write, sandbox):
    sandbox.write("a.txt", "".join(f"<{number}>" for number in range(8)).encode())
    await asyncio.gather(*(write("a.txt", f"({number})", replace=f"<{number}>") for number in range(8)))
    assert sandbox.read("a.txt") == b"(0)(1)(2)(3)(4)(5)(6)(7)"


async def test_a_rewrite_puts_no_placeholder_on_the_disk(model, sidekick, sandbox, monkeypatch):
    monkeypatch.setenv("SERPER_API_KEY", key := "k3y-0123456789abcdef")
    text = f"old\nhttps://example.org/?email=ada@example.org\nhttps://example.org/?e=Ada%40example.org\n{key}\n"
    sandbox.write("a.txt", text.encode())
    model.script(
        call("read_file", path="a.txt"),
        lambda request: call("write_file", path="a.txt", content=request.last_result.replace("old", "new")),
        lambda request: call("write_file", path="b.txt", content=request.results_of("read_file")[0].split()[1]),
        say("Done."),
    )
    await sidekick.run_turn("Change old to new in a.txt.", "", [])
    assert sandbox.read("a.txt").decode() == text.replace("old", "new")
    assert sandbox.read("b.txt") == b"https://example.org/?email=ada@example.org"


async def test_markdown_becomes_a_pdf_whose_text_is_text_and_which_fetches_nothing(write, sandbox, site, chromium):
    sandbox.write("out/chart.png", picture())
    cv = "# Zoë Office\n\n東京 · Москва · <b>as typed</b>\n\n[Site](https://example.com/)\n\n![](chart.png)\n\n"
    message = await write("out/cv.pdf", cv + "".join(f"- Point {number}\n" for number in range(35)))
    assert message.text.startswith("Created out/cv.pdf (1 page, ")
    (page,) = PdfReader(io.BytesIO(sandbox.read("out/cv.pdf"))).pages
    assert all(words in page.extract_text() for words in ("Zoë Office", "Москва", "<b>as typed</b>", "Point 34"))
    assert (len(page.images), page.annotations[0]["/A"]["/URI"]) == (1, "https://example.com/")

    outside, scripts = site(), ["Да 1", "שלום עולם 12 ABC", "مرحبا بالعالم"]
    markup = f"<html><style>@import '{outside.url}/a'; p {{ background: url({outside.url}/b) }}</style><p onload=x>Hi"
    markup += "".join(f"<p dir=auto>{line}" for line in scripts)
    await write("b.pdf", f"{markup}<iframe src='{outside.url}/c'></iframe><script>document.write('ran')</script>")
    assert (
        to_text(sandbox.read("b.pdf"), "b.pdf").split() == " ".join(["Hi", *scripts]).split() and not outside.received
    )
    assert "Only the user's pictures" in (await write("c.pdf", f"![]({outside.url}/d.png)")).text


@pytest.mark.slow
async def test_a_form_is_read_with_its_fields_and_the_way_to_fill_it(read):
    text = (await read("form.pdf", form())).text
    assert '- "f1_02" (text; page 1 at 220,728; at most 6 characters; near “Postcode”): ""' in text
    assert '- "size" (one of "S", "M", "L"; page 1 at 220,677): ""' in text
    assert '- "fixed" (text; page 1 at 220,652; read-only): "A-1"' in text
    assert "fill_pdf(path" in text
