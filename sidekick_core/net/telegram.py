"""Telegram's Bot API. The token is in every address, so no address may reach an error or a log."""

import logging
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sidekick_core.errors import SidekickError
from sidekick_core.privacy.detection import hide_keys
from sidekick_core.privacy.vault import redact
from sidekick_core.settings import Settings

SECONDS = 20
DOWNLOAD_SECONDS = 600
SLOWEST_BYTES_A_SECOND = 20_000
LONGEST_PAUSE = 30  # that a 429 may ask for and be waited out on the spot
TOKEN = re.compile(r"\d+:[\w-]+", re.ASCII)

_ADVICE = {
    401: "Telegram refused the bot's token. Get it again from @BotFather, and pair the phone in Settings.",
    403: "Telegram will not deliver to your chat. Unblock the bot there, and press Start.",
    409: "Another program is reading this bot's messages, or it has a webhook. End that one, or use a bot of its own.",
    429: "Telegram asks Sidekick to slow down.",
}


class BotError(SidekickError):
    """`status` is 0 where no answer came."""

    def __init__(self, message: str, status: int = 0, *, wait: float = 0, may_have_landed: bool = False) -> None:
        super().__init__(message)
        self.status, self.wait, self.may_have_landed = status, wait, may_have_landed


@dataclass(frozen=True)
class Bot:
    token: str = field(repr=False)
    chat: str  # the paired private chat, whose id is also its person's; empty before pairing
    base_url: str

    @classmethod
    def of(cls, settings: Settings) -> "Bot":
        chat = settings.get("TELEGRAM_CHAT_ID")
        base_url = settings.get("TELEGRAM_BASE_URL", "https://api.telegram.org").rstrip("/")
        return cls(
            settings.get("TELEGRAM_BOT_TOKEN"), chat if chat.isdecimal() else "", base_url
        )  # a group's is below 0

    @property
    def is_paired(self) -> bool:
        return bool(self.token and self.chat)

    def call(self, method: str, files: Mapping[str, tuple[str, bytes]] | None = None, **fields: Any) -> Any:
        """Only a 429 is tried again, since nothing else says for certain that a message did not go."""
        body = {"data": fields, "files": files} if files else {"json": fields}
        uploading = sum(len(data) for _, data in (files or {}).values()) / SLOWEST_BYTES_A_SECOND
        seconds = SECONDS + uploading + fields.get("timeout", 0)
        tries = 3
        while True:
            try:
                return _result(self._request("POST", f"bot{self.token}/{method}", seconds, **body))
            except BotError as error:
                tries -= 1
                if error.status != 429 or error.wait > LONGEST_PAUSE or not tries:
                    raise
                time.sleep(error.wait)

    def say(self, text: str, **fields: Any) -> int:
        """Send one message to the paired chat, and return its id."""
        return int(self.call("sendMessage", chat_id=int(self.chat), **as_plain_text(text), **fields)["message_id"])

    def download(self, file_id: str) -> bytes:
        path = self.call("getFile", file_id=file_id)["file_path"]
        response = self._request("GET", f"file/bot{self.token}/{path}", DOWNLOAD_SECONDS)
        if not response.ok:
            raise BotError(f"Telegram did not hand over the file (HTTP {response.status_code}).", response.status_code)
        return bytes(response.content)

    def _request(self, method: str, path: str, seconds: float, **body: Any) -> Any:
        import requests

        from sidekick_core.net.http import request

        if not TOKEN.fullmatch(self.token):
            raise BotError(
                "That is not a bot's token, which looks like 123456:ABC-DEF… and comes from @BotFather.", 401
            )
        try:
            return request(method, f"{self.base_url}/{path}", seconds=seconds, allow_redirects=False, **body)
        except requests.RequestException as error:
            never_connected = isinstance(error, requests.ConnectTimeout) or "Max retries exceeded" in str(error)
        # Out here, so that the error with the address is not even this one's context.
        if never_connected:
            raise BotError("Telegram could not be reached.")
        raise BotError("Telegram did not answer.", may_have_landed=True)


def fit_for_a_chat(text: str) -> str:
    """A chat with a bot is not encrypted from end to end, so it gets no card number and no key."""
    redacted = redact(text)
    return redacted if "[card]" in redacted else hide_keys(text, Settings.current().secrets)


def as_plain_text(text: str) -> dict[str, Any]:
    """With no parse mode nothing is markup. A preview would have Telegram open a link that nobody approved."""
    return {"text": fit_for_a_chat(text), "link_preview_options": {"is_disabled": True}}


def _result(response: Any) -> Any:
    try:
        answer = dict(response.json())
    except (ValueError, TypeError):  # a proxy's page
        answer = {}
    if answer.get("ok"):
        return answer["result"]
    status = 401 if response.status_code == 404 else response.status_code  # how it says that no bot has this token
    if status >= 500 or (status < 400 and not answer):
        raise BotError(f"Telegram failed (HTTP {status}).", may_have_landed=True)
    said = _without_tokens(str(answer.get("description", f"HTTP {status}")))[:200]
    status = 403 if "chat not found" in said else status  # its person has yet to press Start
    wait = answer.get("parameters", {}).get("retry_after", 1) if status == 429 else 0
    raise BotError(_ADVICE.get(status, f"Telegram refused ({said})."), status, wait=wait)


def _without_tokens(text: str) -> str:
    return re.sub(r"/bot\d+(?::|%3A)[\w-]+", "/bot[secret]", text)


def _hide_token(record: logging.LogRecord) -> bool:
    if (hidden := _without_tokens(message := record.getMessage())) != message:
        record.msg, record.args = hidden, ()
    return True


for _name in ("urllib3.connectionpool", "urllib3.connection"):
    logging.getLogger(_name).addFilter(_hide_token)
