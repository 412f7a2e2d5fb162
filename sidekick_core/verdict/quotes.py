"""Whether a quote is in its source, allowing for white space, Markdown and typography."""

import re
import unicodedata

from sidekick_core.verdict.evidence import Exhibit

_LINK_TARGET = re.compile(r"(?<=\])\([^()\s]{1,2000}\)|\[ref=\w+\]")
_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|[$€£¥₹%]")
_ELLIPSIS = re.compile(r"\.{3,}|…")


def find_exhibit(source: str, exhibits: list[Exhibit]) -> Exhibit | None:
    def plain(name: str) -> str:
        return re.sub(r"^(step|file)[\s:#]*(?:\./)?", r"\1:", name.strip().casefold())

    wanted = plain(source)
    in_folder = (
        each for each in exhibits if wanted.startswith("file:") and plain(each.source).endswith(f"/{wanted[5:]}")
    )
    return next((each for each in exhibits if plain(each.source) == wanted), None) or next(in_folder, None)


def is_quoted_from(quote: str, exhibit: Exhibit) -> bool:
    """The parts on either side of an ellipsis must come in order."""
    parts = _ELLIPSIS.split(quote.replace("\\n", "\n"))
    for source in (f"{exhibit.note}\n{exhibit.shown}", exhibit.arguments + exhibit.text):
        if _holds(source, parts) or _holds(_LINK_TARGET.sub("", source), [_LINK_TARGET.sub("", p) for p in parts]):
            return True
    return False


def _holds(source: str, parts: list[str]) -> bool:
    text, position = _fold(source), 0
    for part in map(_fold, parts):
        if (position := text.find(part, position)) < 0:
            return False
        position += len(part)
    return True


def _fold(text: str) -> str:
    """Letters run together, but a figure keeps its edges, so that $38 is not found in $389."""
    tokens = _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())
    return "".join(f"<{token}>" if token[0].isdigit() else token for token in tokens)
