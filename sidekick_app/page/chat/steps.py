"""One step as HTML, in a turn's list or under a job's item."""

from markupsafe import Markup

from sidekick import Sidekick
from sidekick_app.page.approval import approval_card
from sidekick_app.page.markdown import is_web_address
from sidekick_app.page.rendering import render
from sidekick_core.conversation.approvals.batches import BY_BATCH
from sidekick_core.conversation.view import Step, View
from sidekick_core.errors import SidekickError
from sidekick_core.text import shorten
from sidekick_core.workspace.sandbox import Sandbox

MAX_CAUSE = 1500  # a browser's failure may go on with the whole page


def step_html(sidekick: Sidekick, step: Step, live: str) -> str:
    """`live` is the conversation's status, or nothing for a step of an earlier turn."""
    reveal, state = sidekick.reveal, _state(step, live, sidekick.view)
    cause = (
        shorten(reveal(step.result).removeprefix("Error:").strip(), MAX_CAUSE) if state == "failed" else step.withheld
    )
    found = ""
    if step.facts.extracted:
        sources = [(source, is_file(source.location)) for source in reveal(step.facts.sources)]
        found = render("turn", "extracted", reveal(step.facts.extracted), sources)
    shown = (reveal(step.wording), state, cause, bool(step.parent and not step.item), Markup(found))
    if not (step.card and step.decided):
        return render("turn", "step", *shown)
    edited = step.decided.approval
    approval, args = (
        reveal(step.card.model_copy(update={"batch": None})),
        reveal((edited and edited.args) or step.final_args),
    )
    if step.decided.decision == "edit" and not edited:
        approval = approval_card.as_edited(approval, args)
    return render("turn", "step", *shown, _how_approved(step, sidekick), approval, reveal(step.decided), args)


def is_file(path: str) -> bool:
    try:
        return not is_web_address(path) and Sandbox.current().resolve(path).is_file()
    except (SidekickError, OSError):
        return False


def _how_approved(step: Step, sidekick: Sidekick) -> str:
    assert step.card and step.decided
    decided = step.decided
    if decided.rule == BY_BATCH or decided.remember == "batch":
        return "You approved this with its batch"
    if decided.rule:
        return f"Allowed by your rule “{sidekick.reveal(decided.rule)}”"
    did = "did" if step.card.kind == "help" else "edited and approved" if decided.decision == "edit" else "approved"
    return f"You {did} this, and made a rule of it" if decided.remember else f"You {did} this"


def _state(step: Step, live: str, view: View) -> str:
    if step.outcome:
        return "withheld" if step.withheld else step.outcome
    if live not in ("working", "paused"):
        return "unknown" if step.launched else "unfinished"
    if any(step.id in (waiting.id, waiting.parent) for waiting in view.pending):
        return "waiting"
    if live == "working":
        return "running"
    return "unknown" if step.launched else "queued"
