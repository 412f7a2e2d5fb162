"""Matches text against the kinds of words in vocabulary.toml."""

import re
import tomllib
import unicodedata
from functools import cache
from importlib.resources import files

from sidekick_core.documents.currencies import AFTER_A_FIGURE, BEFORE_A_FIGURE

_NUMBER = r"\d(?:[\d.,'\u00a0\u202f]| (?=\d{3})){0,20}(?<=\d)"
# summary.js runs MONEY too, so both keep to what Python and JavaScript read alike.
PRICE = re.compile(rf"(?:{BEFORE_A_FIGURE})\s?{_NUMBER}|{_NUMBER}\s?(?:{AFTER_A_FIGURE})")
MONEY = re.compile(rf"{PRICE.pattern}|(?<![\w.,])\d{{1,3}}(?:[.,']?\d{{3}}){{0,3}}[.,]\d\d(?![.,]?\d|\w)")

# Letters of the scripts that put spaces between words.
_LETTER = r"[a-z\u00df-\u024f\u0400-\u04ff]"


def says(kind: str, *texts: str) -> bool:
    return any(pattern(kind).search(fold(text)) for text in texts)


def starts_with(kind: str, text: str) -> bool:
    return bool(pattern(kind).match(fold(text)))


def fold(text: str) -> str:
    """Lower case with no accents, words in names split, and no icon before the first word."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|_", " ", text).lower().replace("ß", "ss")
    return re.sub(r"^\W+", "", _unaccented(words))


@cache
def pattern(kind: str) -> re.Pattern[str]:
    words = "|".join(_vocabulary()[kind].values()).replace("\n", "|").replace("ß", "ss")
    # A word's edge matters only between two letters of a spaced script.
    edge = f"(?:(?<!{_LETTER})|(?!{_LETTER}))"
    return re.compile(f"{edge}(?:{_unaccented(words)}){edge}")


@cache
def _vocabulary() -> dict[str, dict[str, str]]:
    return tomllib.loads((files(__package__) / "vocabulary.toml").read_text(encoding="utf-8"))


def _unaccented(text: str) -> str:
    bare = re.sub(r"[\u0300-\u036f\u00ad\u200b-\u200d]", "", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).replace("ı", "i")
