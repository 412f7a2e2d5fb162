"""The addresses of a mail's recipients or an event's guests, checked."""

import re
from collections.abc import Sequence

import idna

from sidekick_core.errors import SidekickError
from sidekick_core.foreign_text import one_line

MAX_RECIPIENTS = 100
_LOCAL_PART = re.compile(r"(?!\.|.*\.\.|.*=\?)[\w!#$%&'*+/=?^`{|}~.-]{1,64}(?<!\.)")


def recipients(written: Sequence[str]) -> list[str]:
    """Bare addresses, since a display name can pass for another address. An entry may list several."""
    found: dict[str, str] = {}
    for entry in written:
        for piece in re.findall(r'(?:"[^"\r\n]*"|[^,;])+', entry):
            if piece := piece.strip():
                address = bare_address(piece)
                found.setdefault(address.lower(), address)
    return list(found.values())


def bare_address(written: str) -> str:
    named = re.fullmatch(r'(?:"[^"\r\n]*" *|[^<>@\r\n]*)<([^<>]*)>', written)
    local, _, domain = (named[1] if named else written).strip().removeprefix("mailto:").rpartition("@")
    try:
        if _LOCAL_PART.fullmatch(local) and "." in domain.strip("."):
            # The ASCII form shows a look-alike domain for what it is.
            return f"{local}@{idna.encode(domain.rstrip('.'), uts46=True).decode()}"
    except idna.IDNAError:
        pass
    raise SidekickError(f"“{one_line(written)}” is not a mail address. Give each one whole, with commas between.")
