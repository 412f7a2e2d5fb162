"""What each run of a standing errand came to, and what the next one is told about it."""

from dataclasses import dataclass
from typing import Any

from sidekick_core.conversation.journal import Journal, Status
from sidekick_core.conversation.lasting_text import reveal_addresses
from sidekick_core.conversation.listing import erase_conversation
from sidekick_core.conversation.view import Step, Task
from sidekick_core.errands.costs import add_cost
from sidekick_core.errands.notices import is_on_its_way, raise_notice
from sidekick_core.errands.schedules import in_words
from sidekick_core.errands.shutdown import status_of
from sidekick_core.errands.store import Errand, find_errand
from sidekick_core.memory.facts import facts_hash
from sidekick_core.memory.forgetting import Forgotten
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
    origin: str = ""
    begun: bool = True
    budget: float = 0
    facts_hash: str = ""
    files_hash: str = ""
    checks: int = 0
    checked: float | None = None
    skipped: int = 0
    retries: int = 0
    retried: float | None = None
    uneventful: bool = False
    renamed: bool = False

    @property
    def has_failed(self) -> bool:
        """A run that is Unchecked only because the evaluator is small has no trouble to report."""
        return self.status in ("failed", "interrupted", "not_met", "needs_you") or (
            self.status == "unchecked" and bool(self.trouble)
        )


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
        "WHERE errand = ? AND begun ORDER BY errand_runs.id DESC LIMIT ?",
        (errand.id, RECENT_RUNS),
    )
    for conversation, status, digested, updated in reversed(rows):
        if updated is None and status in UNDER_WAY:
            note_run(conversation, status="stopped", awaits="", digested=None)  # deleted
        elif updated is not None and (updated != digested or status in UNDER_WAY):
            _catch_up(errand, conversation, updated)
    return _newest(errand, "1", RECENT_RUNS)


def run_of(conversation: str) -> Run | None:
    """The run that began this conversation, as it was last digested."""
    rows = database().query("SELECT * FROM errand_runs WHERE conversation = ?", (conversation,))
    return Run(**rows[0]) if rows else None


def briefing(errand: Errand, change: str = "") -> str:
    """The background of the next run. It is masked anew there, so addresses are in the clear."""
    records = []
    current = f"id > {find_errand(errand.id).edited_after if errand.id else 0}"
    # A run that found nothing must not hide what the last good one found.
    results = {*_newest(errand, f"{current} AND status = 'met'"), *_newest(errand, f"{current} AND result != ''")}
    for run in sorted(results, key=lambda run: run.id):
        doubt = "" if run.status == "met" else " (not confirmed)"
        records.append(f"Result of the run on {in_words(run.started)}{doubt}:\n{_as_told(run, run.result)}")
    for run in _newest(errand, f"{current} AND pushed != ''"):
        state = " (not delivered yet; Sidekick keeps trying, so do not send it again)" if is_on_its_way(run.id) else ""
        records.append(
            f"Last notification, from the run on {in_words(run.started)}{state}:\n{_as_told(run, run.pushed)}"
        )
    if change:
        records.append(f"The last run's reads were just repeated, up to the first difference. {change}")
    return "\n\n".join([prompt("standing_errand"), *(records or ["There is no earlier result."])])


def has_read_private(errand: Errand) -> bool:
    """Whether what its runs have left for the next may hold more than the public web and the remembered facts."""
    views = (Journal(run.conversation).view for run in _newest(errand, "result || pushed != ''", RECENT_RUNS))
    return any(not view.tasks or any(step.facts.private for step in view.tasks[0].steps) for view in views)


def _as_told(run: Run, text: str) -> str:
    """Without any fact that has been deleted since."""
    journal = Journal(run.conversation)
    if not journal.view.tasks:  # nothing is left to say which facts it knew
        return text if run.facts_hash in ("", facts_hash()) else "(Left out, since the user's facts have changed.)"
    forgotten = Forgotten.of(journal.view, journal.vault.mask)
    return portable(journal, forgotten.strike(journal.vault.mask(text))) if forgotten.facts else text


def thin_runs(errand: Errand) -> None:
    """Delete the uneventful runs that are no longer recent. One that the user has added to or renamed is kept."""
    db = database()
    with db.transaction():
        for (conversation,) in db.query(
            "SELECT conversation FROM errand_runs AS run LEFT JOIN conversations ON conversations.id = conversation "
            "WHERE errand = ?1 AND uneventful AND NOT renamed AND coalesce(updated = digested, 1) "
            "AND run.id < (SELECT id FROM errand_runs WHERE errand = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)",
            (errand.id, RECENT_RUNS - 1),
        ):
            db.query("DELETE FROM errand_runs WHERE conversation = ?", (conversation,))
            erase_conversation(conversation)


def portable(journal: Journal, text: str) -> str:
    """A placeholder means nothing in another conversation, and a card's number is never stored."""
    return PLACEHOLDER.sub("(a card)", reveal_addresses(journal, text))[:MAX_RESULT]


def was_left_alone(task: Task) -> bool:
    return len(task.turns) == 1 and not task.turns[0].steering


def _newest(errand: Errand, condition: str, count: int = 1) -> list[Run]:
    sql = f"SELECT * FROM errand_runs WHERE errand = ? AND {condition} ORDER BY id DESC LIMIT ?"
    return [Run(**row) for row in database().query(sql, (errand.id, count))]


def _catch_up(errand: Errand, conversation: str, updated: float) -> None:
    journal = Journal(conversation)
    digest = _digest(journal)
    with database().transaction():
        run = run_of(conversation)
        if run is None or (run.digested or 0) > updated:
            return  # another thread has been here with a later journal
        if (added := (digest.get("dollars") or 0) - (run.dollars or 0)) > 0:
            add_cost(run.errand, run.origin, max(run.started, updated), added)
        # Only what this format stored is ever thinned.
        uneventful = bool(run.origin) and digest["status"] == "met" and _had_no_news(errand, run, journal, digest)
        note_run(conversation, digested=updated, uneventful=uneventful, **digest)
        for step in _undelivered(journal.view.tasks[0]) if journal.view.tasks else []:
            doubt = ", which may have reached you already" if step.outcome == "unknown" else ""
            text = f"From {in_words(step.at)}{doubt}:\n{portable(journal, _text_of(step))}"
            raise_notice(f"push {run.id} {step.number}", text, updated, run.id)


def _pushes(task: Task) -> list[Step]:
    return [step for step in task.steps if step.tool == PUSH_TOOL and step.launched]


def _undelivered(task: Task) -> list[Step]:
    """The pushes that did not surely get through, once the worker has had its own chance to send them again."""
    last_tries = {_text_of(step): step for step in _pushes(task)}
    return [step for step in last_tries.values() if step.outcome != "done"] if task.turns[-1].verdict else []


def _text_of(push: Step) -> str:
    return str(push.final_args.get("text", ""))


def _had_no_news(errand: Errand, run: Run, journal: Journal, digest: dict[str, Any]) -> bool:
    task, *later = journal.view.tasks
    if later or not was_left_alone(task) or any(step.effects or step.asked or step.facts.files for step in task.steps):
        return False
    verdict = task.turns[0].verdict
    earlier = _newest(errand, f"id < {run.id} AND id > {errand.edited_after} AND status = 'met'")
    return any(before.result == digest["result"] or (verdict and verdict.nothing_new) for before in earlier)


def _digest(journal: Journal) -> dict[str, Any]:
    status = status_of(journal)
    if not (tasks := journal.view.tasks):
        return {"status": "stopped"}
    # Later tasks in the conversation are the user's own.
    task, turn = tasks[0], tasks[0].turns[-1]
    if len(tasks) > 1:
        status = turn.verdict.status if turn.verdict else "failed" if turn.failure else "stopped"
    pushes = [step for step in _pushes(task) if step.outcome == "done"] + _undelivered(task)
    cards = [step.asked.action for step in turn.steps if step.asked and step.waiting]
    trouble = turn.verdict.summary if turn.verdict else turn.failure
    pushed = "\n".join(map(_text_of, pushes))
    return {
        "status": status,
        "result": portable(journal, turn.reply.text) if turn.reply and turn.verdict else "",
        "trouble": ""
        if status == "met" or (turn.verdict and turn.verdict.by_code_alone)
        else portable(journal, trouble),
        "pushed": portable(journal, pushed),
        "followed_up": len(tasks) > 1,
        "dollars": task.usage.dollars,
        "awaits": cards[-1] if status == "paused" and cards else "question" if status == "needs_you" else "",
    }
