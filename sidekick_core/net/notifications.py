"""A notification to the user's phone: by Pushover where that is set up, and otherwise by the paired Telegram chat.

It is never sent twice, since neither service can tell a repeat from a new message. `SidekickError` means that nothing
was sent, and `OutcomeUnknown` that it may have been.
"""

from typing import Literal

from sidekick_core.abilities import OutcomeUnknown
from sidekick_core.errors import SidekickError
from sidekick_core.net.telegram import Bot, BotError, fit_for_a_chat
from sidekick_core.settings import Settings
from sidekick_core.text import shorten

PUSH_LENGTH = 1024
SECONDS = 20
_PUSHOVER_KEYS = ("PUSHOVER_USER", "PUSHOVER_TOKEN")


def route() -> Literal["pushover", "telegram", ""]:
    settings = Settings.current()
    if all(map(settings.get, _PUSHOVER_KEYS)):
        return "pushover"
    return "telegram" if Bot.of(settings).is_paired else ""


def as_sent(text: str) -> str:
    """The text that `notify` would send."""
    if _route_or_refuse() == "telegram":
        text = fit_for_a_chat(text)
    if not (text := text.strip()):
        raise SidekickError("A notification needs some text.")
    return shorten(text, PUSH_LENGTH)


def notify(text: str) -> str:
    """Send a notification, and return its text as sent."""
    text = as_sent(text)
    if route() == "pushover":
        _ask_pushover("/1/messages.json", message=text, title="Sidekick")
        return text
    try:
        Bot.of(Settings.current()).say(text)
    except BotError as error:
        if error.may_have_landed:
            raise OutcomeUnknown(str(error)) from error
        raise SidekickError(f"{error} Nothing was sent.") from error
    return text


def check_notifications() -> str:
    """Try the keys without sending anything."""
    if _route_or_refuse() == "telegram":
        return f"Notifications go to Telegram, from @{Bot.of(Settings.current()).call('getMe')['username']}."
    try:
        _ask_pushover("/1/users/validate.json")
    except OutcomeUnknown as error:
        raise SidekickError(str(error)) from error
    return "Pushover accepts the keys."


def _route_or_refuse() -> str:
    if found := route():
        return found
    missing = " and ".join(name for name in _PUSHOVER_KEYS if not Settings.current().get(name))
    raise SidekickError(
        f"Push notifications are not set up: {missing} must be put in .env, or a phone paired in Settings."
    )


def _ask_pushover(path: str, **fields: str) -> None:
    import requests

    from sidekick_core.net.http import request

    settings = Settings.current()
    url = settings.get("PUSHOVER_BASE_URL", "https://api.pushover.net").rstrip("/") + path
    keys = {"user": settings.get("PUSHOVER_USER"), "token": settings.get("PUSHOVER_TOKEN")}
    try:
        response = request("POST", url, seconds=SECONDS, data=keys | fields)
    except requests.RequestException as error:
        if isinstance(error, requests.ConnectTimeout) or "Max retries exceeded" in str(error):  # it never connected
            raise SidekickError("Pushover could not be reached, so nothing was sent.") from error
        raise OutcomeUnknown("Pushover did not answer.") from error
    if response.status_code == 429:
        raise SidekickError("This month's Pushover allowance is used up, so nothing was sent.")
    if response.status_code >= 500:
        raise OutcomeUnknown(f"Pushover failed (HTTP {response.status_code}).")
    if not response.ok:
        is_json = "json" in response.headers.get("content-type", "")
        said = "; ".join(response.json().get("errors", [])) if is_json else ""
        raise SidekickError(
            f"Pushover refused ({said or response.status_code}). Check PUSHOVER_USER and PUSHOVER_TOKEN."
        )
