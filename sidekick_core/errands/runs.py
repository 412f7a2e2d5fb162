"""What each run of a standing errand came to, and what the next one is told about it."""

from dataclasses import dataclass

from sidekick_core.conversation.journal import Journal, Status
from sidekick_core.conversation.lasting_text import reveal_addresses
from sidekick_core.errands.schedules import in_words
from sidekick_core.errands.store import Errand
from sidekick_core.privacy.vault import PLACEHOLDER
from sidekick_core.prompts import prompt
from sidekick_core.storage.database import database

PUSH_TOOL = "send_push_notification"
RECENT_RUNS = 10
MAX_RESULT = 4000
UNDER_WAY = ("working", "paused")


@dataclass(frozen=True)
class Run:
    id: int
    errand: int
    conversation: str
    started: float
    status: Status
    result: str
    trouble: str
    pushed: str
    dollars: float | None
    awaits: str
    announced: str
    followed_up: bool
    digested: float | None


def add_run(errand: Errand, conversation: str, started: float) -> None:
    database().query(
        "INSERT INTO errand_runs (errand, conversation, started) VALUES (?, ?, ?)", (errand.id, conversation, started)
    )


def note_run(conversation: str, **values: str | float | None) -> None:
    columns = ", ".join(f"{name} = ?" for name in values)
    database().query(f"UPDATE errand_runs SET {columns} WHERE conversation = ?", (*values.values(), conversation))


def recent_runs(errand: Errand) -> list[Run]:
    """Newest first, and up to date with their journals, wherever and whenever they were carried on."""
    rows = database().query(
        "SELECT conversation, status, digested, updated FROM errand_runs "
        "LEFT JOIN conversations ON conversations.id = conversation "
        "WHERE errand = ? ORDER BY errand_runs.id DESC LIMIT ?",
        (errand.id, RECENT_RUNS),
    )
    for conversation, status, digested, updated in rows:
        if updated is None and status in UNDER_WAY:
            note_run(conversation, status="stopped", awaits="", digested=None)  # deleted, or yet to begin
        elif updated is not None and (updated != digested or status in UNDER_WAY):
            note_run(conversation, digested=updated, **_digest(Journal(conversation)))
    return _newest(errand, "1", RECENT_RUNS)


def briefing(errand: Errand) -> str:
    """The background of the next run. It is masked anew there, so addresses are in the clear."""
    records = []
    # A run that found nothing must not hide what the last good one found.
    for run in sorted({*_newest(errand, "status = 'met'"), *_newest(errand, "result != ''")}, key=lambda run: run.id):
        doubt = "" if run.status == "met" else " (not confirmed)"
        records.append(f"Result of the run on {in_words(run.started)}{doubt}:\n{run.result}")
    for run in _newest(errand, "pushed != ''"):
        records.append(f"Last notification, from the run on {in_words(run.started)}:\n{run.pushed}")
    return "\n\n".join([prompt("standing_errand"), *(records or ["There is no earlier result."])])


def _newest(errand: Errand, condition: str, count: int = 1) -> list[Run]:
    sql = f"SELECT * FROM errand_runs WHERE errand = ? AND {condition} ORDER BY id DESC LIMIT ?"
    return [Run(**row) for row in database().query(sql, (errand.id, count))]


def _digest(journal: Journal) -> dict[str, str | float | None]:
    def portable(text: str) -> str:
        """A placeholder means nothing in another conversation, and a card's number is never stored."""
        return PLACEHOLDER.sub("(a card)", reveal_addresses(journal, text))[:MAX_RESULT]

    status = journal.status
    if not (tasks := journal.view.tasks):
        return {"status": "stopped"}
    # Later tasks in the conversation are the user's own.
    task, turn = tasks[0], tasks[0].turns[-1]
    if len(tasks) > 1:
        status = turn.verdict.status if turn.verdict else "failed" if turn.failure else "stopped"
    pushes = [step for step in task.steps if step.tool == PUSH_TOOL and step.launched and step.outcome != "failed"]
    cards = [step.asked.action for step in turn.steps if step.asked and step.waiting]
    trouble = turn.verdict.summary if turn.verdict else turn.failure
    return {
        "status": status,
        "result": portable(turn.reply.text) if turn.reply and turn.verdict else "",
        "trouble": "" if status == "met" else portable(trouble),
        "pushed": portable("\n".join(str(step.final_args.get("text", "")) for step in pushes)),
        "followed_up": len(tasks) > 1,
        "dollars": task.usage.dollars,
        "awaits": cards[-1] if status == "paused" and cards else "question" if status == "needs_you" else "",
    }
