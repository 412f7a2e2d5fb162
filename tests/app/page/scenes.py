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
