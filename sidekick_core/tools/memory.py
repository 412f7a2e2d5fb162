"""`remember`: the worker can only propose a fact."""

from langchain_core.tools import tool

from sidekick_core.abilities import Ability, Group
from sidekick_core.conversation.events import Approval, Args, Effect
from sidekick_core.errors import SidekickError
from sidekick_core.memory.facts import checked_fact, list_facts, save_fact

LATER = Group("later", "remember a fact, schedule, keep a skill")


def memory_ability() -> Ability:
    @tool
    def remember(fact: str, replaces: str = "") -> str:
        """Keep a lasting fact the user told you about themselves, sparingly. replaces: a fact that it outdates."""
        save_fact(fact, _id_of(replaces))
        return f"Remembered: {fact}"

    async def gate(args: Args) -> Approval:
        outdated = _id_of(str(args.get("replaces") or ""))
        details = [("Fact", checked_fact(str(args.get("fact") or ""), outdated))]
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


def _id_of(fact: str) -> int | None:
    if not (words := " ".join(fact.casefold().split()).strip("-. ")):
        return None
    for number, text in list_facts().items():
        if text.casefold().strip("-. ") == words:
            return number
    raise SidekickError("No remembered fact reads like that. Copy it exactly into `replaces`, or leave that out.")
