"""Tells the phone what its conversations come to. The journal is the queue: only a place in it is stored."""

import logging
import time
from contextlib import suppress

from sidekick_app.open_conversations import sidekick_for
from sidekick_app.phone import store
from sidekick_app.phone.telegram import Refused, Telegram, Unavailable
from sidekick_app.phone.wording import TO_CARRY_ON, Outgoing, Teller
from sidekick_core import engine
from sidekick_core.conversation.journal import Journal
from sidekick_core.errands.shutdown import status_of
from sidekick_core.storage.database import database

LEFT_ALONE_SECONDS = 60  # after which a card in the page goes to the phone as well
PROGRESS_SECONDS = 5  # between changes to one message, of which a service allows only so many
MOST_REVIVALS = 3  # in case it is the task itself that brings Sidekick down
_BUSY = ("working", "paused")

log = logging.getLogger(__name__)


class Reporter:
    def __init__(self) -> None:
        self._journals: dict[str, Journal] = {}  # kept, so that each look reads only the new events
        self._progress: dict[tuple[str, str], tuple[str, str, float]] = {}  # by job: its message, text and time

    def report(self, channel: Telegram) -> None:
        for conversation in store.waiting_unreported(time.time() - LEFT_ALONE_SECONDS):
            self._take_up(conversation)
        cards, reports = store.open_cards(), store.followed()
        needed = {*(conversation for _, conversation, _ in cards), *(report.conversation for report in reports)}
        self._journals = {name: self._journals.get(name) or Journal(name) for name in needed}
        self._progress = {key: shown for key, shown in self._progress.items() if key[0] in needed}
        for message, conversation, action in cards:
            if (text := Teller(self._journals[conversation], channel).closed_card(action)) is not None:
                with suppress(Refused):  # as when the user has deleted the message
                    channel.rewrite(message, text)
                store.close_card(message)
        for report in reports:
            self._catch_up(report, channel)

    def _take_up(self, conversation: str) -> None:
        """Report it from the first card that the phone lacks, or else from its last event, which may be a question."""
        view, shown = Journal(conversation).view, {action for *_, action in store.open_cards()}
        waiting = [step.asked for step in view.pending if step.asked and step.asked.action not in shown]
        cards = (position for position, event in enumerate(view.events) if event in waiting)
        store.follow(conversation, next(cards, view.cursor if view.pending else view.cursor - 1))

    def _catch_up(self, report: store.Report, channel: Telegram) -> None:
        conversation, journal = report.conversation, self._journals[report.conversation]
        if _has_joined(journal) and status_of(journal) == "interrupted" and report.revivals < MOST_REVIVALS:
            store.note_report(conversation, revivals=report.revivals + 1)
            engine.submit(sidekick_for(conversation).carry_on()).result()
        teller = Teller(journal, channel)
        if _has_joined(journal):
            self._show_progress(teller)
        end = max(teller.view.cursor, report.position)
        for position in range(report.position, end):
            messages = teller.messages(position)
            for part in range(report.part if position == report.position else 0, len(messages)):
                _send(messages[part], conversation, position, part)
        if end > report.position:
            store.note_report(conversation, position=end, part=0)
        with store.following:
            status, has_joined = status_of(journal), _has_joined(journal)
            will_go_on = status in _BUSY or (status == "interrupted" and report.revivals < MOST_REVIVALS)
            if journal.view.cursor > end or (has_joined and will_go_on):
                return
            store.note_report(conversation, following=0)
            if status == "needs_you" and store.conversation_of(store.last_message()) == conversation:
                _turn_to(conversation)
        if has_joined and status == "interrupted":
            for message in teller.saying(f"Sidekick was closed several times while this ran. {TO_CARRY_ON}"):
                store.note_message(message.send(), conversation)

    def _show_progress(self, teller: Teller) -> None:
        """One message for each loop, which is rewritten, so that the phone does not ring for every item."""
        for job in teller.view.task.jobs:
            key, text = (teller.journal.conversation, job.id), teller.progress(job)
            message, shown, at = self._progress.get(key, ("", "", 0.0))
            is_running = teller.view.steps[job.step].outcome is None and not teller.view.pending
            if text == shown or (not message and not is_running):
                continue
            if not message or not is_running or time.monotonic() - at >= PROGRESS_SECONDS:
                with suppress(Refused):
                    if message:
                        teller.channel.rewrite(message, text)
                    else:
                        message = teller.channel.send(text)
                self._progress[key] = (message, text, time.monotonic())


def _has_joined(journal: Journal) -> bool:
    return len(journal.view.tasks) in store.joined(journal.conversation)


def _send(message: Outgoing, conversation: str, position: int, part: int) -> None:
    try:
        sent = message.send()
    except Unavailable:
        raise
    except Exception:  # it would fail again, and hold up all that follows it
        log.exception("A message to the phone was left out")
        sent = ""
    with database().transaction():
        store.note_report(conversation, position=position, part=part + 1)
        if sent:
            store.note_message(sent, conversation, message.action)


def _turn_to(conversation: str) -> None:
    """What is typed under a question answers it, unless the phone is in the middle of something else."""
    current = store.recall("conversation", "")
    if not current or Journal(current).status not in (*_BUSY, "needs_you"):
        store.keep("conversation", conversation)
