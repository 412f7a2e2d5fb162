"""Which of a task's files go to the phone by themselves, and which only when the user taps for them."""

import hashlib
from pathlib import PurePosixPath

from sidekick_app.phone.telegram import Refused, Telegram
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.lasting_text import holds_card
from sidekick_core.conversation.view import Task
from sidekick_core.errors import SidekickError
from sidekick_core.workspace.sandbox import Sandbox

SEND = "send"  # begins the data of a file's button


def files_of(task: Task) -> dict[str, bool]:
    """The files that it saved, without those that it only moved, and whether each may go unasked.

    One may if Sidekick wrote it, in a step that opened no file of the user's but those attached to the task.
    """
    messages = [task.started, *(said for turn in task.turns for said in [turn.opening, *turn.steering])]
    fit = {path for said in messages for path in getattr(said, "attachments", [])}
    saved = {}
    for step in task.steps:
        actions = {effect.target: effect.action for effect in step.effects if effect.kind == "file"}
        sources = {source.location for source in step.facts.sources if "://" not in source.location}
        for path in step.facts.files:
            if actions.get(path) == "move":
                continue
            # Replacing a passage keeps the rest of the file, which is thus a source too.
            made_from = sources | {path} if step.args.get("replace") else sources
            saved[path] = actions.get(path) == "write" and made_from <= fit
            (fit.add if saved[path] else fit.discard)(path)
    return saved


def offer_file(journal: Journal, path: str, channel: Telegram) -> str:
    text = f"{journal.vault.reveal(path)} is on your computer, under Files in the page."
    return channel.send(text, [("Send it here", f"{SEND}:{_key(path)}")])


def send_on_request(journal: Journal, key: str, channel: Telegram) -> str:
    """Answer a tap on an offered file's button."""
    for path in (path for step in journal.view.steps.values() for path in step.facts.files):
        if _key(path) == key:
            send_file(journal, path, channel)
            return ""
    return "That conversation has been deleted."


def send_file(journal: Journal, path: str, channel: Telegram) -> str:
    """Upload it, or say why not. Returns the message's id."""
    from sidekick_core.documents.formats import kind_of

    path = journal.vault.reveal(path)
    name = PurePosixPath(path).name
    try:
        data = Sandbox.current().read(path)
    except SidekickError:
        return channel.send(f"{path} is no longer there.")
    try:
        is_picture = kind_of(data, name) == "image"
    except SidekickError:
        is_picture = False
    try:
        if _may_show_a_card(journal, data, name, is_picture):
            raise Refused("It may hold a card number.")
        return channel.send_file(name, data, as_picture=is_picture)
    except Refused as why:
        return channel.send(f"{path} is only under Files in the page. {why}")


def has_seen_a_card(journal: Journal) -> bool:
    sql = "SELECT 1 FROM placeholders WHERE conversation = ? AND placeholder LIKE '[card%'"
    return bool(journal.database.query(sql, (journal.conversation,)))


def _may_show_a_card(journal: Journal, data: bytes, name: str, is_picture: bool) -> bool:
    from sidekick_core.documents.reading import to_text

    try:
        if not is_picture:
            text = to_text(data, name)
            return holds_card(text) or (has_seen_a_card(journal) and holds_card(journal.vault.mask(text)))
    except SidekickError:
        pass
    return has_seen_a_card(journal)


def _key(path: str) -> str:
    return hashlib.sha256(path.encode()).hexdigest()[:16]
