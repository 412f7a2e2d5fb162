"""Closing Sidekick stops its runs. This tells such a stop from the user's own, so that unattended work can go on."""

from itertools import takewhile

from sidekick_core.conversation import events as e
from sidekick_core.conversation.journal import Journal, Status
from sidekick_core.conversation.view import Said

CLOSED = "Sidekick was closed while this ran."


def note_shutdown(journal: Journal) -> None:
    with journal.locked() as view:
        if journal.status == "working" and not view.stop_asked:
            journal.add(e.Noticed(text=CLOSED))


def status_of(journal: Journal) -> Status:
    """The journal's status, but a run that was stopped by a shutdown counts as interrupted."""
    if (status := journal.status) != "stopped":
        return status
    last_stretch = takewhile(lambda event: not isinstance(event, Said | e.Resumed), reversed(journal.view.events))
    was_closed = any(isinstance(event, e.Noticed) and event.text == CLOSED for event in last_stretch)
    return "interrupted" if was_closed else status
