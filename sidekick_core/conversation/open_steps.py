"""Giving a truthful outcome to steps that a stop or a crash left open."""

from sidekick_core.conversation.events import Noticed, StepFinished
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.view import Step, View

NOT_RUN = "Not done: the run was stopped first."


def declined_result(step: Step) -> str:
    assert step.asked and step.decided
    reason = f" Their reason: {step.decided.message}" if step.decided.message else ""
    if step.asked.approval.kind == "help":
        return f"The user could not do this.{reason}\nDo not ask again. Find another way, or say what is blocked."
    if step.asked.approval.kind == "app":
        reason = f" What they were asked was whether you may work in this app at all.{reason}"
    return (
        f"The user declined this, so it was not done.{reason}\nDo not retry it unchanged or work around it. Carry on "
        "without it, guided by any reason given, and say in your reply what was left undone."
    )


def finish_unknown(journal: Journal, step: Step, cause: str) -> None:
    result = f"Outcome unknown. {cause} It may or may not have taken effect. Check if you can, and tell the user."
    with journal.locked():
        if step.asked:
            result += " Do not repeat it."
            notice = f"The outcome of “{step.wording}” is unknown: it may or may not have gone through."
            journal.add(Noticed(text=f"{notice} It was not repeated, so check before asking for it again."))
        journal.add(StepFinished(step=step.id, outcome="unknown", result=result))


def close_open_steps(journal: Journal, under: str = "") -> None:
    """All of the turn's, or only the calls that the code of the step `under` made."""
    with journal.locked() as view:
        steps = view.turn.steps if view.tasks else []
        unfinished = [step for step in steps if step.outcome is None and under in ("", step.parent)]
        for step in sorted(unfinished, key=lambda step: not step.parent):  # code after its calls
            if step.launched:
                finish_unknown(journal, step, "The run was stopped while this ran.")
            elif step.decided and step.decided.decision == "reject":
                journal.add(StepFinished(step=step.id, outcome="declined", result=declined_result(step)))
            else:
                result = _how_far(step, view) or NOT_RUN
                journal.add(StepFinished(step=step.id, outcome="failed", result=result, withheld="stopped first"))


def _how_far(step: Step, view: View) -> str:
    if not any(other.parent == step.id for other in view.turn.steps):
        return ""
    jobs = "".join(f" {job.title}: {job.progress}." for job in view.task.jobs if job.step == step.id)
    return f"The code was stopped part-way.{jobs} To go on, run the same code again: nothing done is repeated."
