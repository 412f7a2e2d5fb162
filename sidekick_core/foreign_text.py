"""Text that strangers wrote, in mail and in events, made fit to show."""

import re

_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\xad\u034f\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]")


def visible(text: str) -> str:
    """Without the characters that a model would read and the user would not see."""
    return _INVISIBLE.sub("", text)


def visible_line(text: object) -> str:
    return " ".join(visible(str(text)).split())


def shorten(text: str, length: int) -> str:
    """Never inside an address, whose remains would escape masking."""
    if len(text) <= length:
        return text
    head, tail = text[:length], re.split(r"[\s\u2e80-\U0010ffff]", text[length : length + 400], maxsplit=1)[0]
    start = len(head) - len(re.split(r"[\s\u2e80-\U0010ffff]", head)[-1]) if tail else length
    # A card number has spaces in it.
    return head[:start].rstrip("0123456789 -") + "…"


def one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())
