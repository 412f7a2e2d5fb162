"""A conversation's events as the messages that tell the phone of them."""

import base64
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath

from sidekick_app.phone.channel import Button, Channel, Refused
from sidekick_app.phone.listening import BEGUN_HERE
from sidekick_app.terminal import harmless
from sidekick_core.conversation import events as e
from sidekick_core.conversation.history import entries
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.lasting_text import holds_card, reveal_addresses
from sidekick_core.conversation.listing import conversation_title
from sidekick_core.conversation.view import View
from sidekick_core.errands.shutdown import CLOSED
from sidekick_core.errors import SidekickError
from sidekick_core.workspace.sandbox import Sandbox

MOST_FILES = 10
TO_CARRY_ON = "Reply /continue to carry on."
_NO_PICTURE = "Its picture is only in the page, since it could show a card number."


@dataclass(frozen=True)
class Outgoing:
    send: Callable[[], str]  # gives the message's id
    action: str = ""  # of the card whose buttons it carries


@dataclass
class Teller:
    journal: Journal
    channel: Channel
    view: View = field(init=False)

    def __post_init__(self) -> None:
        self.view = self.journal.view

    def messages(self, position: int) -> list[Outgoing]:
        """The same list each time for one event, so that sending can go on where it broke off."""
        is_last = position == self.view.cursor - 1
        match event := self.view.events[position]:
            case e.ApprovalAsked() if (step := self.view.steps[event.step]).waiting and step.asked == event:
                return self._card(event)
            case e.Judged():
                return self._ending(event, position)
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
        outcome = next((words[event.decision] for event in decided), "No longer waiting: it was not done")
        return f"{self._pieces(self._card_text(asked[0].approval))[-1].rstrip()}\n\n{outcome}"

    def _pieces(self, text: str, headed: bool = True) -> list[str]:
        conversation = self.journal.conversation
        if headed and not conversation.startswith(BEGUN_HERE):
            text = f"“{conversation_title(conversation)}”\n{text}"
        return self.channel.split(reveal_addresses(self.journal, text))

    def _card(self, asked: e.ApprovalAsked) -> list[Outgoing]:
        card = asked.approval
        *first, last = self._pieces(self._card_text(card))
        labels = {"approve": "Approve", "reject": "Decline"}
        if card.kind == "help":
            labels = {"approve": "I've done it", "reject": "I can't do it"}
        buttons: list[Button] = [(labels[kind], f"{kind}:{asked.action}") for kind in labels if kind in card.decisions]
        messages = [Outgoing(partial(self.channel.send, piece)) for piece in first]
        if card.image.startswith("data:image/") and not self._has_seen_a_card():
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
        warnings = [*card.warnings, *[_NO_PICTURE] * bool(card.image and self._has_seen_a_card())]
        parts = [" ".join(card.title.split()), "\n".join(facts), "\n".join(f"⚠ {line}" for line in warnings), words]
        return harmless("\n\n".join(filter(None, parts)))

    def _ending(self, judged: e.Judged, position: int) -> list[Outgoing]:
        answer, verdict = (entry["content"] for entry in entries(self.view.events[: position + 1], position))
        if judged.verdict.status == "needs_you":
            verdict += "\n\nReply to this message to answer."
        elif judged.capped:
            verdict += f"\n\n{TO_CARRY_ON}"
        paths = list(dict.fromkeys(self._files_written(position)))
        messages = [*self.saying(answer), *self.saying(verdict, headed=False)]
        messages += [Outgoing(partial(self._send_file, path)) for path in paths[:MOST_FILES]]
        if more := len(paths[MOST_FILES:]):
            messages += self.saying(f"{more} more are under Files in the page.", headed=False)
        return messages

    def _files_written(self, position: int) -> Iterator[str]:
        for step in View.of(self.view.events[: position + 1]).turn.steps:
            yield from map(self.journal.vault.reveal, [*step.facts.files, *step.facts.images])

    def _send_file(self, path: str) -> str:
        from sidekick_core.documents.formats import kind_of

        name = PurePosixPath(path).name
        try:
            data = Sandbox.current().read(path)
        except SidekickError:
            return self.channel.send(f"{path} is no longer there.")
        try:
            is_picture = kind_of(data, name) == "image"
        except SidekickError:
            is_picture = False
        try:
            if self._may_show_a_card(data, name, is_picture):
                raise Refused("It may hold a card number.")
            return self.channel.send_file(name, data, as_picture=is_picture)
        except Refused as why:
            return self.channel.send(f"{path} is only under Files in the page. {why}")

    def _may_show_a_card(self, data: bytes, name: str, is_picture: bool) -> bool:
        from sidekick_core.documents.reading import to_text

        try:
            if not is_picture:
                text = to_text(data, name)
                return holds_card(text) or (self._has_seen_a_card() and holds_card(self.journal.vault.mask(text)))
        except SidekickError:
            pass
        return self._has_seen_a_card()

    def _has_seen_a_card(self) -> bool:
        sql = "SELECT 1 FROM placeholders WHERE conversation = ? AND placeholder LIKE '[card%'"
        return bool(self.journal.database.query(sql, (self.journal.conversation,)))
