"""Facts about the user, which go into every task. The worker can only propose one."""

from sidekick_core.abilities import Ability, Group
from sidekick_core.conversation.events import Approval, Args, Effect
from sidekick_core.conversation.lasting_text import fit_to_keep
from sidekick_core.errors import SidekickError
from sidekick_core.memory.forgetting import HEADING, forget_in_errands
from sidekick_core.storage.database import database

MAX_FACTS = 50
MAX_FACT_LENGTH = 300
LATER = Group("later", "remember a fact about the user, schedule an errand")


def list_facts() -> dict[int, str]:
    return {row["id"]: row["text"] for row in database().query("SELECT * FROM facts ORDER BY id")}


def save_fact(text: str, fact_id: int | None = None) -> None:
    """Add a fact, or reword the one with this id."""
    db = database()
    with db.transaction():
        before = list_facts().get(fact_id or 0)
        db.query("INSERT OR REPLACE INTO facts VALUES (?, ?)", (fact_id, _checked(text, fact_id)))
        if before:
            forget_in_errands(before)


def delete_fact(fact_id: int) -> None:
    db = database()
    with db.transaction():
        if fact := list_facts().get(fact_id):
            db.query("DELETE FROM facts WHERE id = ?", (fact_id,))
            forget_in_errands(fact)


def remembered() -> str:
    """The facts as background for a task; empty when there are none."""
    lines = [f"- {text}" for text in list_facts().values()]
    return "\n".join([HEADING, *lines]) if lines else ""


def memory_ability() -> Ability:
    from langchain_core.tools import tool  # slow to import, and the page needs only the list

    @tool
    def remember(fact: str, replaces: str = "") -> str:
        """Keep a lasting fact the user told you about themselves, sparingly. replaces: a fact that it outdates."""
        save_fact(fact, _id_of(replaces))
        return f"Remembered: {fact}"

    async def gate(args: Args) -> Approval:
        outdated = _id_of(str(args.get("replaces") or ""))
        details = [("Fact", _checked(str(args.get("fact") or ""), outdated))]
        if outdated:
            details.append(("In place of", list_facts()[outdated]))
        return Approval(
            kind="memory",
            title="Remember this for future tasks?",
            details=details,
            decisions=["approve", "edit", "reject"],
            editable=["fact"],
        )

    return Ability(
        remember,
        wording=lambda args: f"Remembering “{args.get('fact', '…')}”",
        gate=gate,
        reveals=("fact", "replaces"),
        acts=True,
        effect=lambda args: Effect(kind="memory", action="remember", content=" ".join(args["fact"].split())),
        group=LATER,
    )


def _checked(text: str, fact_id: int | None) -> str:
    text = fit_to_keep(" ".join(text.split()), "A fact", MAX_FACT_LENGTH)
    others = [other.casefold() for number, other in list_facts().items() if number != fact_id]
    if not text:
        raise SidekickError("A fact cannot be empty.")
    if text.casefold() in others:
        raise SidekickError("That is already remembered.")
    if len(others) >= MAX_FACTS:
        raise SidekickError(f"Memory is full at {MAX_FACTS} facts. Delete one under Memory to make room.")
    return text


def _id_of(fact: str) -> int | None:
    if not (words := " ".join(fact.casefold().split()).strip("-. ")):
        return None
    for number, text in list_facts().items():
        if text.casefold().strip("-. ") == words:
            return number
    raise SidekickError("No remembered fact reads like that. Copy it exactly into `replaces`, or leave that out.")
