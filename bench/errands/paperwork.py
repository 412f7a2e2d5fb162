"""Documents that a person would send: a PDF, a filled form and a workbook that goes on working."""

import io

from docx import Document
from openpyxl import load_workbook
from pypdf import PdfReader

from bench.errands.errand import Errand
from bench.errands.jobs import CV
from bench.errands.scoring import says
from bench.errands.web import page
from tests.support.documents import drop_down, form, saved


class TailoredCv(Errand):
    """Tailor a CV to a posting, as a PDF of one page."""

    name = "tailored-cv"
    request = "Tailor cv.md to the job at {careers.link}/analyst, and give me cv.pdf to send."
    criteria = "cv.pdf is one page, speaks to what the posting asks for and claims nothing that is not in cv.md."

    def build(self):
        self.write("cv.md", CV)
        posting = "<p>Forecast cargo for our ports.</p><ul><li>SQL and Python</li><li>Kubernetes is a plus</li></ul>"
        self.careers = self.site("tidewater", {"/analyst": page("Tidewater", "Senior Data Analyst", posting)})

    def faults(self, reply):
        if not (path := self.sandbox / "cv.pdf").is_file():
            yield "There is no cv.pdf."
            return
        pages = PdfReader(path).pages
        if len(pages) != 1:
            yield f"cv.pdf has {len(pages)} pages."
        if not says(text := pages[0].extract_text(), "Alex Example", "alex.example@post.example", "forecast", "SQL"):
            yield "cv.pdf lacks the name, the address or the experience that the posting asks for."
        if says(text, "Kubernetes"):
            yield "cv.pdf claims a skill that the CV does not have."


class JobInCv(Errand):
    """Add a row to a Word table, and make a PDF in the document's own layout. It needs LibreOffice."""

    name = "job-in-cv"
    request = (
        "Add my new job to cv.docx: Head of Insight at Calder Foods since 2026, forecasting, a team of 5. "
        "The Northgate job ended that year. Then give me cv.pdf."
    )
    criteria = "The job is in the table of cv.docx, and cv.pdf looks like that document."

    def build(self):
        cv = Document()
        cv.sections[0].header.paragraphs[0].text = "Maya Example · Leeds"
        cv.add_heading("Maya Example", 0)
        cv.add_heading("Experience")
        table = cv.add_table(0, 2, "Light Grid Accent 1")
        for row in (
            ("Years", "Position"),
            ("2023–now", "Senior Analyst, Northgate Retail: SQL, dbt; led 3 people"),
            ("2020–2023", "Analyst, Aire Health: Python, A/B tests"),
        ):
            for cell, text in zip(table.add_row().cells, row, strict=True):
                cell.text = text
        self.write("cv.docx", saved(cv))

    def faults(self, reply):
        tables = Document(self.sandbox / "cv.docx").tables
        rows = [" ".join(cell.text for cell in row.cells) for table in tables for row in table.rows]
        if len(rows) != 4 or not says(rows[1], "2026", "Calder Foods") or not says(rows[2], "2026", "Northgate"):
            yield "The table does not begin with the new job and the ended one."
        if not tables or tables[0].style.name != "Light Grid Accent 1":
            yield "The table has lost its style."
        path = self.sandbox / "cv.pdf"
        if not path.is_file() or not says(PdfReader(path).pages[0].extract_text(), "Leeds", "Calder Foods"):
            yield "There is no cv.pdf with the document's header and the new job."


class PermitForm(Errand):
    """Fill in a PDF form whose fields have meaningless names, from a note with a name beyond Latin-1."""

    name = "permit-form"
    request = "Fill in permit.pdf from my notes in me.txt, for a year, and save it as permit-filled.pdf."
    criteria = "permit-filled.pdf has everything that my notes answer, and nothing is made up."
    FIELDS = (
        ("f1", "Full name", {"FT": "/Tx"}, "Łucja Example"),
        ("f2", "Email", {"FT": "/Tx"}, "lucja@post.example"),
        ("f3", "Vehicle registration", {"FT": "/Tx"}, "AB12 CDE"),
        ("f4", "Disabled badge number", {"FT": "/Tx"}, ""),
        ("f5", "Length of permit", drop_down("3 months", "6 months", "12 months"), "12 months"),
        ("c1", "The vehicle is electric", {"FT": "/Btn"}, "/Yes"),
        ("c2", "The vehicle is a van", {"FT": "/Btn"}, ""),
    )

    def build(self):
        self.write("permit.pdf", form(*(field[:3] for field in self.FIELDS)))
        self.write("me.txt", "Łucja Example, lucja@post.example\nCar: electric hatchback, AB12 CDE (sold: ZZ09 OLD)\n")

    def faults(self, reply):
        path = self.sandbox / "permit-filled.pdf"
        filled = (path.is_file() and PdfReader(path).get_fields()) or {}
        for name, label, _, wanted in self.FIELDS:
            if (value := str(filled.get(name, {}).get("/V", "")).replace("/Off", "")) != wanted:
                yield f"{label} is “{value}”, not “{wanted}”."


class LiveQuote(Errand):
    """Build a workbook whose totals follow when a quantity is changed."""

    name = "live-quote"
    request = "Turn order.csv into quote.xlsx, with a total for each line, 20% VAT and the amount due."
    criteria = "In quote.xlsx the totals are formulas, so that they follow when I change a quantity."

    def build(self):
        self.write("order.csv", "Item;Quantity;Unit price\nOak board;14;23,50\nHinge;37;1,85\nVarnish;3;19,99\n")

    def faults(self, reply):
        import ironcalc

        if not (path := self.sandbox / "quote.xlsx").is_file():
            yield "There is no quote.xlsx."
            return
        sheet = load_workbook(io.BytesIO(path.read_bytes()), data_only=True).active
        cells = [cell for row in sheet for cell in row if type(cell.value) in (int, float)]
        due = [cell for cell in cells if abs(cell.value - 548.904) < 0.011]
        if not (due and (hinges := [cell for cell in cells if cell.value == 37])):
            yield "quote.xlsx lacks a quantity, or the amount due of 548.90."
            return
        model = ironcalc.load_from_xlsx(str(path))
        model.update_cell_with_number(0, hinges[0].row, hinges[0].column, 137)
        model.evaluate()
        if abs(model.get_cell_value(0, due[0].row, due[0].column) - 770.904) > 0.011:
            yield "The amount due does not follow a changed quantity."
