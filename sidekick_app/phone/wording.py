"""A conversation's events as the messages that tell the phone of them."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from sidekick_app.phone import store
from sidekick_app.phone.files import files_of, has_seen_a_card, offer_file, send_file
from sidekick_app.phone.telegram import Button, Telegram
from sidekick_app.terminal import harmless
from sidekick_core.conversation import events as e
from sidekick_core.conversation.approvals.cards import Batch
from sidekick_core.conversation.history import entries
from sidekick_core.conversation.jobs import Job
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.lasting_text import reveal_addresses
from sidekick_core.conversation.listing import conversation_title
from sidekick_core.conversation.view import View
from sidekick_core.errands.runs import run_of
from sidekick_core.errands.shutdown import CLOSED
from sidekick_core.text import shorten

MOST_FILES = 10
MOST_ROWS = 20  # of a batch
TO_CARRY_ON = "Reply /continue to carry on."
_NO_PICTURE = "Its picture is only in the page, since it could show a card number."


@dataclass(frozen=True)
class Outgoing:
    send: Callable[[], str]  # gives the message's id
    action: str = ""  # of the card whose buttons it carries


@dataclass
class Teller:
    journal: Journal
    channel: Telegram
    view: View = field(init=False)

    def __post_init__(self) -> None:
        self.view = self.journal.view

    def messages(self, position: int) -> list[Outgoing]:
        """The same list each time for one event, so that sending can go on where it broke off."""
        is_last = position == self.view.cursor - 1
        match event := self.view.events[position]:
            case e.ApprovalAsked() if (step := self.view.steps[event.step]).waiting and step.asked == event:
                return self._card(event)
            case e.Judged() if self._joined(position) is not None or (is_last and self._is_an_errands_question()):
                return self._ending(event, position)
            case e.Noticed() | e.Failed() | e.Stopped() if self._joined(position) is None:
                return []
            case e.Noticed() if event.text != CLOSED:
                return self.saying(event.text)
            case e.Failed() if is_last:
                return self.saying(f"{event.text}\n\n{TO_CARRY_ON}")
            case e.Stopped() if is_last:
                return self.saying("Stopped.")
        return []

    def saying(self, text: str, *, headed: bool = True) -> list[Outgoing]:
        return [Outgoing(partial(self.channel.send, piece)) for piece in self._pieces(text, headed)]

    def closed_card(self, action: str) -> str | None:
        """What the message with a card's buttons is to read now. None while the card still waits."""
        asked = [event for event in self.view.events if isinstance(event, e.ApprovalAsked) and event.action == action]
        if not asked:
            return "This conversation has been deleted."
        if (step := self.view.steps[asked[0].step]).waiting and step.asked == asked[0]:
            return None
        decided = (event for event in self.view.events if isinstance(event, e.Decided) and event.action == action)
        words = {"approve": "✓ Approved", "edit": "✓ Approved with your edits, in the page", "reject": "✗ Declined"}
        outcomes = (
            "✓ Approved, with the batch" if event.remember == "batch" else words[event.decision] for event in decided
        )
        outcome = next(outcomes, "No longer waiting: it was not done")
        return f"{self._pieces(self._card_text(asked[0].approval))[-1].rstrip()}\n\n{outcome}"

    def progress(self, job: Job) -> str:
        dollars = self.view.task.usage.dollars
        cost = f" · ${dollars:.2f} so far" if dollars and dollars >= 0.005 else ""
        return self._pieces(f"{shorten(' '.join(job.title.split()), 200)}\n{job.progress}{cost}")[0]

    def _joined(self, position: int) -> bool | None:
        """Whether the user wrote to this event's task from the phone. None if they took no part in it there."""
        task = sum(isinstance(event, e.TaskStarted) for event in self.view.events[: position + 1])
        return store.joined(self.journal.conversation).get(task)

    def _is_an_errands_question(self) -> bool:
        is_a_run = len(self.view.tasks) == 1 and run_of(self.journal.conversation) is not None
        return is_a_run and self.journal.status == "needs_you"

    def _pieces(self, text: str, headed: bool = True) -> list[str]:
        conversation = self.journal.conversation
        if headed and not conversation.startswith(store.BEGUN_HERE):
            text = f"“{conversation_title(conversation)}”\n{text}"
        return self.channel.split(reveal_addresses(self.journal, text))

    def _card(self, asked: e.ApprovalAsked) -> list[Outgoing]:
        card = asked.approval
        *first, last = self._pieces(self._card_text(card))
        labels = {"approve": "Approve", "reject": "Decline"}
        if card.kind == "help":
            labels = {"approve": "I've done it", "reject": "I can't do it"}
        buttons: list[Button] = [(labels[kind], f"{kind}:{asked.action}") for kind in labels if kind in card.decisions]
        if card.batch:
            everything = (f"Approve all {len(card.batch.rows) + 1:,}", f"batch:{asked.action}")
            buttons[:1] = [everything, ("Only this one", f"approve:{asked.action}")]
        messages = [Outgoing(partial(self.channel.send, piece)) for piece in first]
        if card.image.startswith("data:image/") and not has_seen_a_card(self.journal):
            picture = base64.b64decode(card.image.partition(",")[2])
            messages.insert(0, Outgoing(partial(self.channel.send_file, "page.jpg", picture, as_picture=True)))
        return [*messages, Outgoing(partial(self.channel.send, last, buttons), asked.action)]

    def _card_text(self, card: e.Approval) -> str:
        details, words = [("Site", card.site), *card.lines], ""
        if card.is_letter or (card.kind in ("push", "help", "memory") and len(card.details) == 1):
            words = card.args["body"] if card.args and card.is_letter else card.details[0][1]
            details = [line for line in details if line != ("Text", words)] if card.is_letter else []
        # A value's further lines are marked, and free text comes last, so that neither can pass for another field.
        facts = ["\n│ ".join(f"{label}: {value}".removeprefix(": ").splitlines()) for label, value in details if value]
        warnings = [*card.warnings, _NO_PICTURE] if card.image and has_seen_a_card(self.journal) else card.warnings
        parts = [" ".join(card.title.split()), "\n".join(facts), "\n".join(f"⚠ {line}" for line in warnings), words]
        if card.batch:
            parts.append(_rest_of(card.batch))
        return harmless("\n\n".join(filter(None, parts)))

    def _ending(self, judged: e.Judged, position: int) -> list[Outgoing]:
        answer, verdict = (entry["content"] for entry in entries(self.view.events[: position + 1], position))
        if judged.verdict.status == "needs_you":
            verdict += "\n\nReply to this message to answer."
        elif judged.capped:
            verdict += f"\n\n{TO_CARRY_ON}"
        then = View.of(self.view.events[: position + 1])
        files = files_of(then.task) if self._joined(position) else {}
        of_this_turn = {path for step in then.turn.steps for path in step.facts.files}
        paths = [path for path in files if path in of_this_turn]
        messages = [*self.saying(answer), *self.saying(verdict, headed=False)]
        for path in paths[:MOST_FILES]:
            deliver = send_file if files[path] else offer_file
            messages.append(Outgoing(partial(deliver, self.journal, path, self.channel)))
        if more := len(paths[MOST_FILES:]):
            messages += self.saying(f"{more} more are under Files in the page.", headed=False)
        return messages


def _rest_of(batch: Batch) -> str:
    heading = f"And {len(batch.rows):,} more like it" + (
        f" ({', '.join(batch.columns)}):" if any(batch.columns) else ":"
    )
    rows = [f"• {shorten(' '.join(', '.join(cells).split()), 150)}" for cells in list(batch.rows.values())[:MOST_ROWS]]
    return "\n".join([heading, *rows, "The page lists every row, and can leave some out."])
