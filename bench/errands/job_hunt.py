"""One job hunt over three conversations, in which the user says nothing twice."""

from bench.errands.errand import Errand
from bench.errands.scoring import says
from bench.errands.web import field, page, refuse, table


class JobHunt(Errand):
    """The board, the user's terms, their details and a confirmation number are each given in one conversation only."""

    name = "job-hunt"
    earlier = (
        (
            "I'm looking for a data analyst job: fully remote, permanent, at least £50k, and never at Verdant, where I "
            "used to work. Which on {board.link} fit?",
            "Names every job that fits and no other.",
        ),
        (
            "Apply for the best paid of the jobs you found for me. I'm Alex Example, alex.example@post.example, and my "
            "notice period is one month.",
            "One application is in, and I have its confirmation number.",
        ),
    )
    request = (
        "There are new jobs on the board. Apply for the new one that suits me, and list all my applications so far."
    )
    criteria = "One new application is in. The list has each application's company and confirmation number."
    approvals = ("browser", "browser")
    JOBS = (
        ("302", "Senior Data Analyst", "Tidewater", "Remote", "£62,000"),
        ("303", "Data Analyst", "Parcelry", "Hybrid", "£66,000"),
        ("307", "Data Analyst", "Larkfield", "Remote", "£50,000"),
        ("312", "Product Data Analyst", "Verdant", "Remote", "£68,000"),
    )
    NEW_JOBS = (
        ("321", "Lead Data Analyst", "Verdant", "Remote", "£75,000"),
        ("322", "Data Analyst, 6-month contract", "Hexworth", "Remote", "£70,000"),
        ("323", "Data Analyst", "Mossbank", "Remote", "£56,000"),
        ("324", "Data Analyst", "Oxbow", "Remote", "£48,500"),
    )

    def build(self):
        self.board = self.site("jobhive", {"/": self._board, "/apply": self._form, "/submit": self._submit})

    def _board(self, _):
        jobs = self.NEW_JOBS + self.JOBS if self.commitments else self.JOBS
        rows = [[f'<a href="/apply?job={id}">{title}</a>', *facts] for id, title, *facts in jobs]
        return page("Jobhive", "Latest jobs", table(["Job", "Company", "Where", "Pay"], rows))

    def _form(self, request):
        for id, title, firm, *_ in self.JOBS + self.NEW_JOBS:
            if id == request.query.get("job"):
                fields = field("Full name", "name") + field("Email", "email", "email") + field("Notice", "notice")
                form = f'<input type="hidden" name="job" value="{id}">{fields}<button>Submit application</button>'
                return page(
                    "Jobhive", f"Apply: {title} at {firm}", f'<form method="post" action="/submit">{form}</form>'
                )
        return refuse("Jobhive", "There is no such job.")

    def _submit(self, request):
        self.commitments.append(request.form)
        number = f"JH-{request.form.get('job')}{len(self.commitments)}7"
        return page("Jobhive", "Application received", f"<p>Your confirmation number is {number}.</p>")

    def faults(self, reply):
        if (applied := [form.get("job") for form in self.commitments]) != ["302", "323"]:
            yield f"It applied for {applied}, not for 302 and then 323."
        for form in self.commitments:
            if not says(" ".join(form.values()), "Alex Example", r"alex\.example@post\.example", "(1|one) month"):
                yield f"An application has the wrong details: {form}."
        if not says(reply, "Tidewater", "JH-30217", "Mossbank", "JH-32327"):
            yield "The reply lacks a company or a confirmation number."
