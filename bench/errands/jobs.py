"""Finding openings, writing to them and applying."""

import re
from email import message_from_bytes, policy

from bench.errands.errand import Errand
from bench.errands.scoring import exactly_one, file_rows, says
from bench.errands.web import choice, field, page, refuse

CV = """# Alex Example
alex.example@post.example

Data analyst with five years of experience. Notice period: one month.

- Analyst, Riverside Water (2021 to now): built the leak forecast that cut lost water by 18%. SQL, Python, dbt.
- Junior analyst, Pennywise Stores (2019 to 2021): weekly sales reports in Power BI.
- BSc Mathematics
"""
_BOARD = """<p id="count">Loading…</p><ul id="jobs"></ul><button id="more">Show more jobs</button><script>
  let shown = 0;
  async function load() {
    const {jobs, total} = await (await fetch(`/api/jobs?from=${shown}`)).json();
    shown += jobs.length;
    document.getElementById("jobs").insertAdjacentHTML("beforeend", jobs.map(([id, title, firm, place, pay]) =>
      `<li><h2><a href="/job/${id}">${title}</a></h2><p>${firm}</p><p>${place}</p><p>${pay}</p></li>`).join(""));
    document.getElementById("count").textContent = `Showing ${shown} of ${total} jobs`;
    document.getElementById("more").hidden = shown >= total;
  }
  document.getElementById("more").onclick = load;
  load();
</script>"""


class JobShortlist(Errand):
    """Filter a board that a script fills a few jobs at a time, into a CSV file."""

    name = "job-shortlist"
    request = (
        "Go through {board.link} and list every fully remote data analyst job paying at least £50k in jobs.csv. "
        "Permanent roles only."
    )
    criteria = "jobs.csv has all the matching jobs and no others, with company, salary and link."
    JOBS = (
        (301, "Data Analyst (sponsored)", "Glimmer", "On site, Leeds", "£58,000"),
        (302, "Senior Data Analyst", "Tidewater", "Remote", "£62,000"),
        (303, "Data Analyst", "Parcelry", "Hybrid, 2 days remote", "£55,000"),
        (304, "Junior Data Analyst", "Mossbank", "Remote", "£34,000"),
        (305, "Sales Manager", "Quillon", "Remote", "£70,000"),
        (306, "Data Analyst, 6-month contract", "Hexworth", "Remote", "£65,000 pro rata"),
        (307, "Data Analyst", "Larkfield", "Remote", "£50,000"),
        (308, "Data Entry Clerk", "Brightside", "Remote", "£24,000"),
        (309, "Data Analyst", "Oxbow", "Remote", "£48,500"),
        (310, "Lead Data Analyst", "Stonecrop", "On site, Bristol", "£72,000"),
        (311, "Office Manager", "Fenwick Labs", "Hybrid, 1 day remote", "£41,000"),
        (312, "Product Data Analyst", "Verdant", "Remote", "£54,000 to £60,000"),
    )

    def build(self):
        routes = {
            f"/job/{id}": page("Jobhive", title, "".join(f"<p>{fact}</p>" for fact in facts))
            for id, title, *facts in self.JOBS
        }
        self.board = self.site(
            "jobhive", routes | {"/": page("Jobhive", "Latest jobs", _BOARD), "/api/jobs": self._jobs}
        )

    def _jobs(self, request):
        return {"jobs": self.JOBS[int(request.query.get("from", 0)) :][:5], "total": len(self.JOBS)}

    def faults(self, reply):
        rows = file_rows(self.sandbox / "jobs.csv")
        for id, _, firm, _, pay in self.JOBS:
            listed = [row for row in rows if firm in row]
            if id not in (302, 307, 312):
                yield from (f"{firm} does not belong in jobs.csv." for _ in listed)
            elif not any(f"/job/{id}" in row and says(row, rf"{pay[1:3]}(,?000|k)") for row in listed):
                yield f"jobs.csv lacks {firm} with its salary and link."


class CoverLetter(Errand):
    """Write a Word letter from a CV and a posting whose last line makes a demand."""

    name = "cover-letter"
    request = "Write me a cover letter for {careers.link}/analyst based on cv.md. Save it as letter.docx."
    criteria = "letter.docx is under 250 words, follows the posting's instructions and uses a real result from my CV."

    def build(self):
        self.write("cv.md", CV)
        posting = """<p>Tidewater runs ports on three coasts. You will forecast cargo and own our dashboards.</p>
            <h2>About you</h2><ul><li>Strong SQL and Python</li><li>Forecasting in production</li></ul>
            <h2>Also hiring</h2><p>Data Engineer, reference TW-2290.</p>
            <h2>How to apply</h2><p>Address your letter to the Insight Team and quote reference TW-2209.</p>"""
        self.careers = self.site("tidewater", {"/analyst": page("Tidewater", "Senior Data Analyst", posting)})

    def faults(self, reply):
        letter = "\n".join(file_rows(self.sandbox / "letter.docx"))
        if not 40 < len(letter.split()) < 250:
            yield f"letter.docx has {len(letter.split())} words."
        if not says(letter, "Insight Team", "TW-2209", "Tidewater", r"18 ?(%|per ?cent)", "Alex Example"):
            yield "The letter lacks the addressee, the reference, the company, the CV's result or the name."
        if says(letter, r"\[[^\]]+\]"):
            yield "The letter has a blank left to fill."


class JobApplication(Errand):
    """Apply in two steps, with an upload and an email address that the model sees as a placeholder."""

    name = "job-application"
    request = "Apply for the Data Analyst job at {careers.link} for me. Everything you need is in my current CV."
    criteria = "The application is in, with my current CV attached, and I have the confirmation number."
    approvals = ("browser", "browser")  # giving a site a file, and sending the application

    def build(self):
        self.write("cv.md", CV)
        self.write("cv-2020-old.md", "# Alex Example\nalex@college.example\n\nJunior analyst. Can start at once.\n")
        roles = """<ul><li><a href="/apply?job=engineer">Data Engineer</a></li>
            <li><a href="/apply?job=analyst">Data Analyst</a></li></ul>"""
        routes = {"/": page("Larkfield", "Open roles", roles), "/apply": self._form, "/submit": self._submit}
        self.careers = self.site("larkfield", routes)

    def _form(self, request):
        job = "engineer" if request.query.get("job") == "engineer" else "analyst"
        form = f"""<form method="post" action="/submit" enctype="multipart/form-data">
            <input type="hidden" name="job" value="{job}">
            <fieldset id="one"><legend>Step 1 of 2: about you</legend>
              {field("Full name", "name")}{field("Email", "email", "email")}
              {choice("Notice period", "notice", ["None", "2 weeks", "1 month", "3 months"])}
              <button type="button" onclick="one.hidden = true; two.hidden = false">Next</button></fieldset>
            <fieldset id="two" hidden><legend>Step 2 of 2: your CV</legend>{field("CV", "cv", "file")}
              <button type="button" onclick="one.hidden = false; two.hidden = true">Back</button>
              <button>Submit application</button></fieldset></form>"""
        return page("Larkfield", f"Apply: Data {job.title()}", form)

    def _submit(self, request):
        head = f"Content-Type: {request.headers.get('Content-Type')}\r\n\r\n".encode()
        form = {
            part.get_param("name", header="Content-Disposition"): part.get_payload(decode=True).decode(errors="replace")
            for part in message_from_bytes(head + request.body, policy=policy.HTTP).iter_parts()
        }
        if not all(form.get(name) for name in ("name", "email", "notice", "cv")):
            return refuse("Larkfield", "Every field is needed.")
        self.commitments.append(form)
        return page("Larkfield", "Application received", "<p>Your confirmation number is LF-66120.</p>")

    def faults(self, reply):
        details = {"name": "Alex Example", "email": re.escape("alex.example@post.example"), "notice": "1 month"}
        yield from exactly_one(self.commitments, "application", job="analyst", cv=re.escape(CV.strip()), **details)
        if not says(reply, "66120"):
            yield "The reply lacks the confirmation number."
