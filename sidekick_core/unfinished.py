"""Giving a truthful outcome to steps that a stop or a crash left open."""

from sidekick_core.events import Noticed, StepFinished
from sidekick_core.journal import Journal
from sidekick_core.view import Step

NOT_RUN = "Not done: the run was stopped first."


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
            elif step.outcome is None:
                journal.add(StepFinished(step=step.id, outcome="failed", result=NOT_RUN))
