import io
from datetime import datetime

import pytest
from docx import Document
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from openpyxl import load_workbook
from PIL import Image
from pptx import Presentation
from pypdf import PdfReader

from sidekick_core.documents import libreoffice
from sidekick_core.documents.pdf.filling import fill
from sidekick_core.documents.slides import slides_file
from sidekick_core.errors import SidekickError
from sidekick_core.tools.files.paperwork import paperwork_abilities
from tests.support.documents import form, pdf, picture, saved, use, workbook
from tests.support.model import call, say

pytestmark = pytest.mark.slow


@pytest.fixture
def make_pdf(sandbox):
    async def make_pdf(path, *sources):
        await use(paperwork_abilities(sandbox)[0], path=path, sources=list(sources))
        return PdfReader(io.BytesIO(sandbox.read(path)))

    return make_pdf


async def test_pdfs_and_photos_are_merged_split_and_turned(make_pdf, sandbox):
    (exif := Image.Exif())[0x0112] = 6  # taken with the phone turned
    for name, data in {"a.pdf": pdf("A"), "b.pdf": pdf("B"), "c.jpg": picture("jpeg", (400, 200), exif=exif)}.items():
        sandbox.write(name, data)
    *_, photo = (await make_pdf("all.pdf", "a.pdf", {"path": "b.pdf"}, "c.jpg")).pages
    assert (round(photo.mediabox.width), round(photo.mediabox.height)) == (396, 792)
    pages = (await make_pdf("all.pdf", {"path": "all.pdf", "pages": "2-1", "turn": 90}, "a.pdf")).pages
    assert [(page.extract_text(), page.rotation) for page in pages] == [("B", 90), ("A", 90), ("A", 0)]
    with pytest.raises(SidekickError, match="has pages 1 to 3, and no “4”"):
        await make_pdf("b.pdf", {"path": "all.pdf", "pages": "1, 4"})
    sandbox.undo("all.pdf")
    assert len(PdfReader(io.BytesIO(sandbox.read("all.pdf"))).pages[2].images) == 1


async def test_in_the_users_folder_a_pdf_is_turned_in_place_but_replaces_no_other(granted, make_pdf):
    for name in ("a.pdf", "b.pdf"):
        (granted / name).write_bytes(pdf(name))
    one, other = str(granted / "a.pdf"), str(granted / "b.pdf")
    assert (await make_pdf(one, {"path": one, "turn": 180})).pages[0].rotation == 180
    with pytest.raises(SidekickError, match="already a file"):
        await make_pdf(other, one)


async def test_a_page_that_is_left_out_leaves_no_picture_behind(make_pdf, sandbox):
    with PdfPages(file := io.BytesIO()) as pages:  # its pages share one list of pictures
        for side in (10, 20):
            (figure := Figure()).figimage([[0, 1] * side] * side)
            pages.savefig(figure)
    sandbox.write("a.pdf", file.getvalue())
    (page,) = (await make_pdf("b.pdf", {"path": "a.pdf", "pages": 1})).pages
    assert [each.image.size for each in page.images] == [(20, 10)] and sandbox.read("b.pdf").count(b"/Width ") == 1


async def test_two_copies_of_a_form_keep_their_own_answers(make_pdf, sandbox):
    for name in ("Ann", "Bo"):
        sandbox.write(f"{name}.pdf", fill(form(), "f.pdf", {"name": name}).data)
    fields = (await make_pdf("both.pdf", "Ann.pdf", "Bo.pdf")).get_fields()
    assert (fields["name"]["/V"], fields["part2.name"]["/V"]) == ("Ann", "Bo")


async def test_the_worker_gets_the_tool_with_its_group_and_is_told_of_a_mistake(model, sidekick, sandbox):
    sandbox.write("a.pdf", pdf("A"))
    model.script(
        call("more_tools", group="files"),
        call("make_pdf", path="b.pdf", sources=[{"path": "a.pdf", "pages": 2}]),
        lambda request: call("make_pdf", path="b.pdf", sources=["a.pdf"] * (1 + ("no “2”" in request.last_result))),
        say("Done."),
    )
    await sidekick.run_turn("Put a.pdf into b.pdf twice.", "", [])
    assert len(PdfReader(io.BytesIO(sandbox.read("b.pdf"))).pages) == 2


async def test_a_word_file_needs_libreoffice(make_pdf, sandbox, monkeypatch):
    monkeypatch.setattr(libreoffice, "office_program", lambda: None)
    sandbox.write("a.docx", saved(Document()))
    with pytest.raises(SidekickError, match="needs LibreOffice, which is not installed"):
        await make_pdf("a.pdf", "a.docx")


@pytest.mark.skipif(not libreoffice.office_program(), reason="LibreOffice is not installed")
async def test_a_word_file_keeps_its_layout_and_its_linked_pictures_are_not_fetched(make_pdf, sandbox, site, tmp_path):
    (document := Document()).sections[0].header.paragraphs[0].text = "Curriculum vitae"
    (elsewhere := tmp_path / "elsewhere.png").write_bytes(picture())
    for address in (f"{(outside := site()).url}/a.png", elsewhere.as_uri()):
        blip = document.add_picture(io.BytesIO(picture()))._inline.graphic.graphicData.pic.blipFill.blip
        blip.link = document.part.relate_to(address, document.part.rels[blip.embed].reltype, is_external=True)
        blip.embed = None
    sandbox.write("a.docx", saved(document))
    (page,) = (await make_pdf("a.pdf", "a.docx")).pages
    assert page.extract_text().startswith("Curriculum vitae") and not outside.received
    assert (40, 20) not in [each.image.size for each in page.images]


async def test_rows_come_and_go_in_a_sheet(sandbox):
    sandbox.write("a.xlsx", saved(workbook(Costs=[["Day", "Cost"], [datetime(2026, 1, 1), 5], ["Sum", "=SUM(B2:B2)"]])))
    change_rows = paperwork_abilities(sandbox)[1]
    assert "Costs!B4 = 12" in (await use(change_rows, path="a.xlsx", after=2, add=[["2026-01-02", 7]])).text
    await use(change_rows, path="a.xlsx", remove="2")
    rows = list(load_workbook(io.BytesIO(sandbox.read("a.xlsx")), data_only=True).active.values)
    assert rows[1:] == [(datetime(2026, 1, 2), 7), ("Sum", 7)]


def test_markdown_becomes_slides_and_one_that_would_overflow_is_refused():
    markdown = "# Review\n\nBy Ann\n\n## Sales\n\n- Up **5%**\n  - North\n\n![](c.png)\n\n## Costs\n\n| A |\n|-|\n| 1 |"
    cover, sales, costs = Presentation(io.BytesIO(slides_file(markdown, lambda _: picture())[0])).slides
    assert [shape.text for shape in cover.shapes] == ["Review", "By Ann"]
    _, points, chart = sales.shapes
    assert [(each.text, each.level) for each in points.text_frame.paragraphs] == [("Up 5%", 0), ("North", 1)]
    assert chart.left >= points.left + points.width
    assert [cell.text for cell in costs.shapes[1].table.iter_cells()] == ["A", "1"]
    with pytest.raises(SidekickError, match="“Long” holds too much"):
        slides_file("# Long\n" + "- point\n" * 30, None)
