"""The one-time code by which a person shows that they are the one at the page."""

import secrets
import time

from sidekick_app.phone import store

CODE_SECONDS = 600
_UNMISTAKABLE = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"


def new_code() -> str:
    """49 random bits, which a chat service's own limits put far beyond guessing in ten minutes."""
    code = "".join(secrets.choice(_UNMISTAKABLE) for _ in range(10))
    store.keep("code", [code, time.time() + CODE_SECONDS])
    return code


def live_code() -> str:
    code, expires = store.recall("code") or ("", 0)
    return code if time.time() < expires else ""


def withdraw_code() -> None:
    store.keep("code", None)


def is_the_code(text: str) -> bool:
    """Typed in any case and grouping, or sent by the link as “/start CODE”."""
    typed = "".join(filter(str.isalnum, text.strip().removeprefix("/start"))).upper()
    return bool(code := live_code()) and secrets.compare_digest(typed.encode(), code.encode())
