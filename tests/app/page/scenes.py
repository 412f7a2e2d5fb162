"""Conversations written straight into the journal, for states that are slow to reach by running."""

from sidekick_core.conversation import events as e
from sidekick_core.conversation.journal import Journal


def begun(request="Find a fare", conversation=None):
    journal = Journal(conversation)
    journal.add(e.TaskStarted(request=request))
    return journal


def add_step(journal, wording, **facts):
    step = f"step-{journal.view.cursor}"
    journal.add(e.StepStarted(step=step, tool="some_tool", args={}, wording=wording))
    journal.add(e.StepFinished(step=step, outcome="done", result="raw result", facts=e.Facts(**facts)))


def add_card(journal, approval, **args):
    step = f"step-{journal.view.cursor}"
    journal.add(e.StepStarted(step=step, tool="some_tool", args=args, wording="Doing something"))
    journal.add(e.ApprovalAsked(step=step, action=f"action-{step}", approval=approval))


def finish(journal, reply="Here it is.", status="met", **verdict):
    journal.add(e.Replied(text=reply))
    journal.add(e.Judged(verdict=e.Verdict(status=status, summary="In short.", **verdict)))
    return journal.conversation


def add_job(journal, count):
    """The start of a loop over members, whose items `add_item` takes in turn."""
    code = f"code-{journal.view.cursor}"
    items = [
        e.ListedItem(key=str(n), cells={"Name": f"Member <{n}>", "Mail": f"m{n}@example.org"})
        for n in range(1, count + 1)
    ]
    journal.add(e.StepStarted(step=code, tool="run_python", args={}, wording="Running a program"))
    journal.add(e.JobStarted(job=code, step=code, title="Add the members", items=items))
    return code


def add_item(journal, job, number, outcome="done", why=""):
    step, page = f"{job}-{number}", e.Source(location=f"https://club.example/{number}", title=f"Page {number}")
    found = [e.Extracted(field="fee", value=9000 + number, quote=f"pays <b>{9000 + number}"), e.Extracted(field="pets")]
    journal.add(
        e.StepStarted(
            step=step, tool="extract", args={}, wording="Picking out values", parent=job, job=job, item=number
        )
    )
    journal.add(e.StepFinished(step=step, outcome="done", result="raw", facts=e.Facts(extracted=found, sources=[page])))
    journal.add(e.ItemEnded(job=job, item=number, outcome=outcome, why=why))
