"""Giving a truthful outcome to steps that a stop or a crash left open."""

from sidekick_core.conversation.events import Noticed, StepFinished
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.view import Step

NOT_RUN = "Not done: the run was stopped first."


def declined_result(step: Step) -> str:
    assert step.asked and step.decided
    reason = f" Their reason: {step.decided.message}" if step.decided.message else ""
    if step.asked.approval.kind == "help":
        return f"The user could not do this.{reason}\nDo not ask again. Find another way, or say what is blocked."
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


def close_open_steps(journal: Journal) -> None:
    with journal.locked() as view:
        for step in view.turn.steps if view.tasks else []:
            if step.outcome is None and step.launched:
                finish_unknown(journal, step, "The run was stopped while this ran.")
            elif step.outcome is None and step.decided and step.decided.decision == "reject":
                journal.add(StepFinished(step=step.id, outcome="declined", result=declined_result(step)))
            elif step.outcome is None:
                journal.add(StepFinished(step=step.id, outcome="failed", result=NOT_RUN, withheld="stopped first"))
