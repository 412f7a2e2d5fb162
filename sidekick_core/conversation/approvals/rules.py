"""What the user allows without being asked: one kind of effect on one exact target. Only a decision makes a rule."""

import time
from dataclasses import dataclass

from sidekick_core.conversation.approvals.cards import Allowance, Approval
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.view import Step
from sidekick_core.privacy.vault import mentions_card
from sidekick_core.storage.database import database

_RULES = "SELECT rules.*, errands.name AS errand_name FROM rules LEFT JOIN errands ON errands.id = errand"


@dataclass(frozen=True)
class Rule:
    id: int
    kind: str
    target: str
    words: str
    errand: int | None
    errand_name: str | None
    conversation: str | None
    task: int | None
    made: float
    held: bool  # restored from a backup, and waiting for the user to confirm it

    def __str__(self) -> str:
        if self.conversation:
            return f"Allow {self.words} for this task"
        return f"Always allow {self.words}" + (f" for the errand “{self.errand_name}”" if self.errand else "")


def allowance(journal: Journal, step: Step, card: Approval) -> Allowance | None:
    """What a rule would have to allow to cover this masked card, or None if no rule may."""
    effect, errand = card.effect, _errand_of(journal)
    if mentions_card([step.args, card.lines]) or (effect and effect.action == "pay"):
        return None
    if card.kind == "tool":  # one that only reads has no effect, and may still ask
        return Allowance(kind="tool", target=step.tool, words=step.wording[0].lower() + step.wording[1:], errand=errand)
    if effect is None:
        return None
    if effect.kind == "push":
        words = "notifications to your phone"
    elif effect.target and (effect.kind, effect.action) == ("mail", "send"):
        words = f"mail to {effect.target}"
    elif card.kind == "app":
        return _app_allowance(journal, card.site)
    else:
        return None
    return Allowance(kind=effect.kind, target=effect.target, words=words, errand=errand)


def rule_for(journal: Journal, allows: Allowance | None) -> Rule | None:
    """Read afresh each time, so that a revoked rule covers nothing more in any process."""
    if allows is None:
        return None
    rows = journal.database.query(
        f"{_RULES} WHERE NOT held AND kind = ? AND target = ? AND (errand IS NULL OR errand = ?) "
        "AND (conversation IS NULL OR (conversation, task) = (?, ?)) ORDER BY rules.id",
        (allows.kind, _target(journal, allows), allows.errand, journal.conversation, len(journal.view.tasks)),
    )
    return Rule(**rows[0]) if rows else None


def grant_for(journal: Journal, site: str) -> str:
    """In words, the rule that lets the worker work in the app at this site, if there is one."""
    return str(rule_for(journal, _app_allowance(journal, site)) or "")


def make_rule(journal: Journal, allows: Allowance | None, *, always: bool) -> bool:
    """False where none can be made. In a run of a standing errand, `always` means in every run of that errand."""
    if allows is None or (always and allows.errand != _errand_of(journal)):  # the errand has been deleted since
        return False
    where = (allows.errand, None, None) if always else (None, journal.conversation, len(journal.view.tasks))
    key = (allows.kind, _target(journal, allows), *where)
    columns = "kind, target, errand, conversation, task"
    journal.database.query(f"DELETE FROM rules WHERE ({columns}) IS (?, ?, ?, ?, ?)", key)
    journal.database.query(
        f"INSERT INTO rules ({columns}, words, made) VALUES (?, ?, ?, ?, ?, ?, ?)",
        (*key, journal.vault.reveal(allows.words), time.time()),
    )
    return True


def list_rules() -> list[Rule]:
    """Those that can still allow something. A task's rule is dropped here once its task is over."""
    rules = [Rule(**row) for row in database().query(f"{_RULES} ORDER BY rules.id")]
    for rule in (over := list(filter(_is_over, rules))):
        revoke_rule(rule.id)
    return [rule for rule in rules if rule not in over]


def confirm_rule(rule_id: int) -> None:
    database().query("UPDATE rules SET held = 0 WHERE id = ?", (rule_id,))


def revoke_rule(rule_id: int) -> None:
    database().query("DELETE FROM rules WHERE id = ?", (rule_id,))


def _app_allowance(journal: Journal, site: str) -> Allowance:
    return Allowance(kind="web", target=site, words=f"ordinary changes on {site}", errand=_errand_of(journal))


def _target(journal: Journal, allows: Allowance) -> str:
    target = journal.vault.reveal(allows.target)
    return target.lower() if allows.kind == "mail" else target


def _errand_of(journal: Journal) -> int | None:
    """Later tasks in the conversation of an errand's run are the user's own."""
    rows = journal.database.query("SELECT errand FROM errand_runs WHERE conversation = ?", (journal.conversation,))
    return rows[0]["errand"] if rows and len(journal.view.tasks) == 1 else None


def _is_over(rule: Rule) -> bool:
    if not rule.conversation:
        return False
    view = Journal(rule.conversation).view
    if len(view.tasks) != rule.task:
        return True
    return bool(view.turn.verdict and view.turn.verdict.status != "needs_you" and not view.turn.capped)
