"""Whether a quote is in its source, allowing for white space, Markdown and typography."""

import re
import unicodedata

from sidekick_core.documents.currencies import SIGN
from sidekick_core.verdict.evidence import Exhibit

_LINK_TARGET = re.compile(r"(?<=\])\([^()\s]{1,2000}\)|\[(?:ref=\w+|e\d+)\]")
_TOKEN = re.compile(rf"\d+(?:[.,]\d+)*|[^\W\d_]+|{SIGN}|%")
_ESCAPE = re.compile(r"\\+[nrt]")  # a line break, as a source's JSON or a judge may spell it
_ELLIPSIS = re.compile(r"\.{3,}|…")


def find_exhibit(source: str, exhibits: list[Exhibit]) -> Exhibit | None:
    def plain(name: str) -> str:
        name = re.sub(r"^(?:data-\w+ )?(?:file[\s:]+(?:\./)?)?| \(.*", "", name.strip().casefold())
        return re.sub(r"^step\D{0,3}(\d+).*", r"step:\1", name)

    wanted = plain(source)
    in_folder = (each for each in exhibits if plain(each.source).endswith(f"/{wanted}"))
    return next((each for each in exhibits if plain(each.source) == wanted), None) or next(in_folder, None)


def is_quoted_from(quote: str, exhibit: Exhibit) -> bool:
    return is_in(quote, f"{exhibit.note}\n{exhibit.shown}") or is_in(quote, exhibit.arguments + exhibit.text)


def is_in(quote: str, text: str) -> bool:
    """The parts on either side of an ellipsis must come in order."""
    if not _fold(quote):
        return bool(quote.strip()) and quote.strip() in text
    return _holds(text, quote) or _holds(_LINK_TARGET.sub("", text), _LINK_TARGET.sub("", quote))


def _holds(source: str, quote: str) -> bool:
    text, position = _fold(source), 0
    for part in map(_fold, _ELLIPSIS.split(quote)):
        if (position := text.find(part, position)) < 0:
            return False
        position += len(part)
    return True


def _fold(text: str) -> str:
    """Letters run together, but a figure keeps its edges, so that $38 is not found in $389."""
    tokens = _TOKEN.findall(unicodedata.normalize("NFKC", _ESCAPE.sub(" ", text)).casefold())
    return "".join(f"<{token}>" if token[0].isdigit() else token for token in tokens)
