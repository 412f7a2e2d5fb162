"""Text that outlives its conversation, as remembered facts, standing errands and exports do."""

from sidekick_core.conversation.journal import Journal
from sidekick_core.errors import SidekickError
from sidekick_core.privacy.detection import replace_private
from sidekick_core.privacy.vault import PLACEHOLDER, mentions_card


def reveal_addresses(journal: Journal, text: str) -> str:
    """Card numbers stay placeholders."""
    return PLACEHOLDER.sub(lambda match: match[0] if mentions_card(match[0]) else journal.vault.reveal(match[0]), text)


def holds_card(text: str) -> bool:
    return mentions_card(replace_private(text, lambda kind, _: f"[{kind}_0]"))


def fit_to_keep(text: str, what: str, limit: int) -> str:
    """The text, trimmed. `what` names it at the start of a refusal."""
    text = text.encode(errors="replace").decode().strip()
    if len(text) > limit:
        raise SidekickError(f"{what} can have at most {limit:,} characters, and this has {len(text):,}.")
    if holds_card(text):
        raise SidekickError(f"{what} cannot hold a card number, because Sidekick never stores one.")
    return text
