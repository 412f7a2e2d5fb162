"""A moment as the user reads it."""

from datetime import datetime


def in_words(moment: float) -> str:
    local = datetime.fromtimestamp(moment).astimezone()
    return f"{local:%a} {local.day} {local:%b %Y at %H:%M %Z}"
