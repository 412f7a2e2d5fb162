"""Text that strangers wrote, in mail and in events, made fit to show."""

import re

_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\xad\u034f\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]")


def visible(text: str) -> str:
    """Without the characters that a model would read and the user would not see."""
    return _INVISIBLE.sub("", text)


def visible_line(text: object) -> str:
    return " ".join(visible(str(text)).split())


def one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())
