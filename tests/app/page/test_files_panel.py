"""Errands on the user's files, through the real page."""

import ast
import io
import random
import re
import zipfile
from collections import Counter
from decimal import Decimal

from docx import Document
from openpyxl import load_workbook
from playwright.sync_api import expect

from sidekick_app.server.gradio_internals import upload_folder
from tests.support.documents import pdf, picture
from tests.support.model import call, say
from tests.support.page import ask, attach, expect_verdict, open_settings, open_tab


def attached(request):
    return re.search(r"Attached files: (.+)", request.user_text)[1]


def listed(page, name):
    return page.locator(f'#files-panel li[data-path="{name}"]')


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_bytes()


def bank_export(path):
    chance, totals = random.Random(6), Counter()
    lines = ["Umsätze Girokonto", "", "Buchungstag;Empfänger;Kategorie;Betrag"]
    for number in range(240):
        category = chance.choice(["Lebensmittel", "Miete", "Bücher", "Verkehr", "Gebühren"])
        totals[category] += (amount := Decimal(-chance.randint(1, 250_000)) / 100)
        written = f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))
        lines.append(f'{number % 28 + 1:02}.{number // 28 + 1:02}.2024;"Müller; Söhne";{category};{written} €')
    path.write_bytes("\r\n".join(lines).encode("cp1252"))
    return totals


def test_a_bank_export_becomes_totals_in_a_workbook_with_a_chart(model, open_page, tmp_path):
    totals = bank_export(export := tmp_path / "umsätze.csv")

    def compute(request):
        *_, category, amount = request.last_result.splitlines()[2].split(";")
        code = f"""
totals = {{}}
for row in read_table({attached(request)!r}):
    totals[row[{category!r}]] = totals.get(row[{category!r}], 0.0) - row[{amount!r}]
write_table("totals.xlsx", [{{"Category": name, "Spent": spent}} for name, spent in totals.items()])
chart("totals.png", "bar", totals.keys(), totals.values(), "Spending")
totals"""
        return call("run_python", code=code)

    def answer(request):
        found = ast.literal_eval(request.last_result.splitlines()[1])
        return say("".join(f"- {name}: €{spent}\n" for name, spent in found.items()) + "\nI saved totals.xlsx.")

    model.script(lambda request: call("read_file", path=attached(request)), compute, answer)
    page = open_page()
    attach(page, export)
    ask(page, "Total my spending by category.", "totals.xlsx has a total for each category, with a chart.")
    expect_verdict(page)
    expect(page.locator("#chat [data-picture] img")).to_be_visible()
    expect(page.locator("#files-panel .made .name")).to_have_text(["totals.png", "totals.xlsx"])
    expect(listed(page, "umsätze.csv")).to_be_visible()

    page.locator("#chat .answer").get_by_role("button", name="totals.xlsx").click()
    viewer = page.locator("#files-panel dialog")
    expect(viewer.locator("tr", has_text="Bücher")).to_contain_text(f"{-totals['Bücher']:,.2f}")
    sheet = load_workbook(io.BytesIO(downloaded(page, viewer.get_by_role("button", name="Download")))).active
    assert {name: -Decimal(str(spent)) for name, spent in sheet.iter_rows(min_row=2, values_only=True)} == totals


def test_a_dropped_cv_and_a_job_page_become_a_letter(model, open_page, site, sandbox):
    job = site({"/job": "<title>Jobs</title><h1>Lighthouse Keeper</h1><ul><li>Employer: Northern Lights</li></ul>"})
    sandbox.write("cv.pdf", b"an older CV")

    def write(request):
        (cv,), (advert,) = request.results_of("read_file"), request.results_of("fetch_page")
        name, skill = re.search(r"Name: (.+)\s+Skill: (.+)", cv).groups()
        role, employer = re.search(r"# (.+)\n- Employer: (.+)", advert).groups()
        letter = f"# {role}\n\nDear {employer},\n\nI am good at **{skill}**.\n\nYours,\n{name}"
        return call("write_file", path="letters/cover.docx", content=letter)

    model.script(
        lambda request: call("read_file", path=attached(request)) + call("fetch_page", url=f"{job.url}/job"),
        write,
        say("I wrote letters/cover.docx."),
    )
    page = open_page()
    dropped = page.evaluate_handle(
        "bytes => { const d = new DataTransfer(); d.items.add(new File([new Uint8Array(bytes)], 'cv.pdf')); return d }",
        list(pdf("Name: A. Candidate", "Skill: trimming wicks")),
    )
    listed(page, "cv.pdf").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.locator("#files-panel .zone .status")).to_contain_text("Added cv (2).pdf")
    ask(page, f"Write a cover letter for {job.url}/job from my CV.", "The letter is a Word document.")
    expect_verdict(page)

    letter = downloaded(page, page.get_by_role("button", name="Download letters/cover.docx"))
    assert [paragraph.text for paragraph in Document(io.BytesIO(letter)).paragraphs] == [
        "Lighthouse Keeper",
        "Dear Northern Lights,",
        "I am good at trimming wicks.",
        "Yours,\nA. Candidate",
    ]
    assert sandbox.read("cv.pdf") == b"an older CV"


def test_an_overwrite_is_shown_and_undone_and_the_file_renamed_and_erased_on_a_phone(model, open_page, sandbox):
    sandbox.write("list.md", b"- tea")
    sandbox.write("list.md", original := b"# Shopping\r\n\r\n- milk\r\n- eggs\r\n")
    model.script(
        call("read_file", path="list.md"),
        lambda request: call("write_file", path="list.md", content=request.last_result.replace("milk", "oat milk")),
        say("I updated list.md."),
    )
    page = open_page(width=390)
    ask(page, "Make my shopping list dairy-free.")
    expect_verdict(page)
    open_tab(page, "Files")
    listed(page, "list.md").locator(".open").click()
    viewer = page.locator("#files-panel dialog")
    expect(viewer.locator("li")).to_have_text(["oat milk", "eggs"])
    viewer.get_by_role("button", name="Changes").click()
    expect(viewer.locator("del span, ins span")).to_have_text(["- milk", "- oat milk"])

    viewer.get_by_role("button", name="Preview").click()
    viewer.get_by_role("button", name="Undo last change").dblclick()
    expect(viewer.locator("li")).to_have_text(["milk", "eggs"])
    assert sandbox.read("list.md") == original
    viewer.get_by_role("button", name="Undo last change").click()
    expect(viewer.locator("li")).to_have_text(["tea"])

    viewer.get_by_role("button", name="Rename").click()
    page.keyboard.type("old/tea\n")
    expect(viewer.locator("header h2")).to_have_text("old/tea.md")
    viewer.get_by_role("button", name="Delete").click()
    page.get_by_text("Deleted (1)").click()
    page.get_by_role("button", name="Erase old/tea.md").click()
    page.get_by_role("button", name="Erase for good").click()
    expect(page.locator("#files-panel .zone .status")).to_contain_text("are erased")
    assert list(sandbox.entries()) == list(sandbox.deleted()) == []

    page.evaluate("dispatchEvent(new CustomEvent('sidekick:open-file', { detail: { path: 'list.md' } }))")
    expect(page.locator("#files-panel .zone .status")).to_contain_text("There is no file")
    page.evaluate("dispatchEvent(new CustomEvent('sidekick:open-conversation', { detail: { id: '' } }))")
    expect(page.locator("#files-panel .zone .status")).to_be_empty()


def test_a_folder_is_granted_sorted_and_put_back(model, open_page, tmp_path):
    (folder := tmp_path.resolve() / "Papers").mkdir()
    for number in range(12):
        (folder / f"{number}.txt").write_text(["Tax", "Home"][number % 2])
    before = set(folder.iterdir())
    code = f"from pathlib import Path\nfor p in Path({folder.as_posix()!r}).iterdir():"
    code += " p.rename(p.parent / p.read_text() / p.name)"
    model.script(call("run_python", code=code), say("They are sorted."))
    page = open_page()
    open_settings(page)
    page.get_by_label("A folder's path").fill(f'"{folder}" ')
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Read and change").click()
    expect(page.get_by_role("button", name="Read and change")).to_have_attribute("aria-pressed", "true")
    page = open_page()
    ask(page, "Sort my papers.")
    expect_verdict(page)
    expect(page.locator("#files-panel .made summary .name")).to_have_text(["Home", "Tax"])
    page.get_by_role("button", name="Undo all").click()
    page.get_by_role("button", name="Put them back").click()
    expect(page.locator("#files-panel .zone .status")).to_contain_text("Every change")
    assert set(folder.iterdir()) == before


def test_an_attachment_follows_its_file_and_no_upload_is_left_behind(model, open_page, sandbox, tmp_path):
    earlier = set(upload_folder().glob("*"))
    (folder := tmp_path / "receipts").mkdir()
    for path in (a := tmp_path / "a.txt", b := tmp_path / "b.txt", c := tmp_path / "c.txt", folder / "r.txt"):
        path.write_text(path.name)
    model.script(say("Seen."))
    page = open_page()
    attach(page, c)
    for button, chosen in (("Add files", [a, b]), ("Add a folder", folder)):
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name=button).click()
        chooser.value.set_files(chosen)
    expect(listed(page, "receipts/r.txt")).to_be_visible()
    viewer = page.locator("#files-panel dialog")
    listed(page, "a.txt").locator(".open").click()
    viewer.get_by_role("button", name="Delete").click()
    listed(page, "b.txt").locator(".open").click()
    viewer.get_by_role("button", name="Rename").click()
    page.keyboard.type("new\n")
    expect(viewer.locator("header h2")).to_have_text("new.txt")
    page.keyboard.press("Escape")
    ask(page, "Look at these.")
    expect_verdict(page)
    assert set(attached(model.worker_requests[0]).split(", ")) == {"c.txt", "new.txt", "receipts/"}
    assert [entry.path for entry in sandbox.entries()] == ["c.txt", "new.txt", "receipts/r.txt"]
    assert set(upload_folder().iterdir()) <= earlier


def test_files_are_previewed_and_downloaded_but_never_run(open_page, sandbox, site):
    outside = site()
    markup = f"<img src='{outside.url}/a.png' onerror='window.ran = 1'><script>window.ran = 1</script>"
    texts = {
        "page.html": markup,
        "note.md": f"![a]({outside.url}/b.png) {markup}",
        "it's &amp; t.csv": f"A,B\n1,{markup}",
    }
    for name, text in texts.items():
        sandbox.write(name, text.encode())
    sandbox.write("photos/a.png", picture())
    page = open_page()
    viewer = page.locator("#files-panel dialog")
    for name in texts:
        listed(page, name).locator(".open").click()
        expect(viewer.locator("header h2")).to_have_text(name)
        expect(viewer.locator(".body")).to_contain_text("<script>window.ran = 1</script>")
        page.keyboard.press("Escape")
    listed(page, "photos/a.png").locator(".open").click()
    expect(viewer.locator("img")).to_have_js_property("naturalWidth", 40)
    page.keyboard.press("Escape")

    archive = zipfile.ZipFile(io.BytesIO(downloaded(page, page.get_by_role("button", name="Download all"))))
    assert {name: archive.read(name) for name in archive.namelist()} == {
        entry.path: sandbox.read(entry.path) for entry in sandbox.entries()
    }
    assert page.evaluate("window.ran") is None
    assert outside.received == []
    assert not page.request.get(f"{page.url.partition('?')[0]}gradio_api/file={sandbox.root / 'page.html'}").ok
