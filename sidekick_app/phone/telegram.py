"""The chat. It asks for updates by long polling, so nothing has to reach this computer."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from sidekick_core.errors import SidekickError
from sidekick_core.net.telegram import Bot, BotError, as_plain_text, fit_for_a_chat
from sidekick_core.settings import Settings

POLL_SECONDS = 25
ALBUM_SECONDS = 1
PIECE_LENGTH = 3900  # of 4,096, which Telegram counts in UTF-16 units
MOST_DOWNLOADED = 20 * 2**20
MOST_UPLOADED = 50 * 2**20
COMMANDS = {"new": "Start afresh", "stop": "Stop the task", "continue": "Carry on", "help": "How this works"}

Json = dict[str, Any]
Button = tuple[str, str]  # its label, and up to 64 bytes that a tap on it brings back


class Unavailable(Exception):
    """The service cannot be used just now, so the same thing is to be tried again. The message is for the user."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


class Refused(SidekickError):
    """The service will never take this one message or file."""


@dataclass(frozen=True)
class File:
    name: str
    handle: str = ""  # for `Telegram.fetch`
    size: int = 0
    data: bytes | None = None  # where it came with the message


@dataclass
class Arrival:
    """A message, a tap on a button, or something else that has only to be confirmed."""

    id: str  # the same each time that it is delivered
    sender: str = ""  # empty unless it is a person, in their private chat
    text: str = ""
    files: list[File] = field(default_factory=list)
    reply_to: str = ""  # the id of the message that it replies to, or whose button was tapped
    quoted: str = ""  # what it replies to, in words for the model
    quotes_part: bool = False  # they marked a part of it
    quotes_own: bool = False  # the sender wrote that themselves
    tapped: str = ""
    receipt: str = ""  # of the tap


class Telegram:
    """It holds no state, and raises only `Unavailable` and `Refused`. It sends no card number and no markup."""

    def __init__(self, settings: Settings) -> None:
        self._bot = Bot.of(settings)
        self.account, self.owner = self._bot.token.partition(":")[0][:20], self._bot.chat

    def introduce(self) -> str:
        """Try the token, list the commands in the chat's menu, and return the bot's user name."""
        name = str(self._bot.call("getMe")["username"])
        with suppress(BotError):
            self._bot.call("setMyCommands", commands=[{"command": c, "description": d} for c, d in COMMANDS.items()])
        return name

    def receive(self) -> list[Arrival]:
        """Wait a while for arrivals. They come again until they are confirmed."""
        updates = self._updates(timeout=POLL_SECONDS)
        while updates and _album(updates[-1]):  # its pictures arrive one by one
            time.sleep(ALBUM_SECONDS)
            if len(more := self._updates()) <= len(updates):
                break
            updates = more
        arrivals, albums = [], dict[tuple[str, str], Arrival]()
        for update in updates:
            arrival = _arrival(update)
            if (album := _album(update)) and (first := albums.setdefault((arrival.sender, album), arrival)) != arrival:
                first.text, first.files = first.text or arrival.text, first.files + arrival.files
                arrival = Arrival(arrival.id)
            arrivals.append(arrival)
        return arrivals

    def confirm(self, arrivals: Sequence[Arrival]) -> None:
        # An offset is never kept: after a quiet week the ids start anew, and an old one could swallow messages.
        self._updates(offset=int(arrivals[-1].id) + 1, limit=1)

    def fetch(self, file: File) -> bytes:
        if file.size > MOST_DOWNLOADED:
            raise Refused(f"{file.name} is over the 20 MB that Telegram hands to a bot. Attach it in the page.")
        with _translated():
            return self._bot.download(file.handle)

    def acknowledge(self, tap: Arrival, text: str) -> None:
        with _translated():
            self._bot.call("answerCallbackQuery", callback_query_id=tap.receipt, text=text[:200])

    def split(self, text: str) -> list[str]:
        """Into pieces that each fit a message, with room left for a line more."""
        text, pieces, start = fit_for_a_chat(text), [], 0
        while start < len(text):
            piece = text[start : start + PIECE_LENGTH]
            piece = piece.encode("utf-16-le", "replace")[: 2 * PIECE_LENGTH].decode("utf-16-le", "ignore")
            if start + len(piece) < len(text):
                gaps = (piece.rfind(gap, len(piece) // 2) + 1 for gap in "\n ")
                piece = piece[: next(filter(None, gaps), len(piece))]
            pieces.append(piece)
            start += len(piece)
        return [piece for piece in pieces if piece.strip()]

    def send(self, text: str, buttons: Sequence[Button] = ()) -> str:
        keyboard = {"inline_keyboard": [[{"text": label, "callback_data": data} for label, data in buttons]]}
        with _translated():
            return str(self._bot.say(text, **({"reply_markup": keyboard} if buttons else {})))

    def send_file(self, name: str, data: bytes, *, as_picture: bool = False) -> str:
        if not 0 < len(data) <= MOST_UPLOADED:
            raise Refused("Telegram takes no file that is empty or over 50 MB.")
        if as_picture:
            with suppress(Refused):  # one that is very tall or large can go only as a document
                return self._upload("sendPhoto", "photo", name, data)
        return self._upload("sendDocument", "document", name, data)

    def rewrite(self, message: str, text: str) -> None:
        with _translated():
            self._bot.call(
                "editMessageText",
                chat_id=int(self.owner),
                message_id=int(message),
                reply_markup={"inline_keyboard": []},
                **as_plain_text(text),
            )

    def _upload(self, method: str, kind: str, name: str, data: bytes) -> str:
        with _translated():
            return str(self._bot.call(method, {kind: (fit_for_a_chat(name), data)}, chat_id=self.owner)["message_id"])

    def _updates(self, **fields: int) -> list[Json]:
        try:
            return list(self._bot.call("getUpdates", None, allowed_updates=["message", "callback_query"], **fields))
        except BotError as error:
            raise Unavailable(str(error), error.wait) from None


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except BotError as error:
        if error.status in (400, 404, 413):
            raise Refused(str(error)) from None
        raise Unavailable(str(error), error.wait) from None


def _album(update: Json) -> str:
    return str(update.get("message", {}).get("media_group_id", ""))


def _arrival(update: Json) -> Arrival:
    tap = update.get("callback_query", {})
    message = update.get("message") or tap.get("message", {})
    person, chat = (tap or message).get("from", {}), message.get("chat", {})
    if chat.get("type") != "private" or person.get("id") != chat.get("id") or person.get("is_bot"):
        return Arrival(str(update["update_id"]))
    arrival = Arrival(str(update["update_id"]), str(person["id"]))
    if tap:
        arrival.tapped, arrival.receipt = str(tap.get("data", "")) or "?", tap["id"]
        arrival.reply_to = str(message.get("message_id", ""))
        return arrival
    arrival.text, arrival.files = _text(message), _files(message)
    earlier = message.get("reply_to_message", {})
    arrival.reply_to = str(earlier.get("message_id", ""))
    quoted = {"In reply to": _text(earlier), "The part that is meant": message.get("quote", {}).get("text")}
    arrival.quoted = "\n".join(f"{label}: “{words}”" for label, words in quoted.items() if words)
    arrival.quotes_part = "quote" in message
    author = earlier.get("from", {})
    arrival.quotes_own = author.get("id") == person["id"] and "forward_origin" not in earlier
    if not author.get("is_bot"):  # the bot's own files are in the sandbox already
        arrival.files += _files(earlier or message.get("external_reply", {}))
    if "forward_origin" in message and arrival.text:
        # Somebody else's words are something to work on, and never the user's own instructions.
        arrival.files.append(File("forwarded.txt", data=arrival.text.encode(errors="replace")))
        arrival.text = ""
    return arrival


def _text(message: Json) -> str:
    """With the addresses that its words are linked to."""
    entities = message.get("entities") or message.get("caption_entities") or []
    links = [entity["url"] for entity in entities if entity.get("type") == "text_link"]
    return "\n".join([message.get("text") or message.get("caption") or "", *links]).strip()


def _files(message: Json) -> list[File]:
    if sizes := message.get("photo"):
        largest = max(sizes, key=lambda size: size.get("width", 0))
        return [File("photo.jpg", largest["file_id"], largest.get("file_size", 0))]
    if document := message.get("document"):
        return [File(document.get("file_name", "file"), document["file_id"], document.get("file_size", 0))]
    return []
