"""Text as words, and which of them anybody might write: those in the word lists of 42 languages."""

import re
import unicodedata
from functools import cache

_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_EVERYDAY = 400  # in hundredths of a power of ten: one word in 10,000 or more, about a language's commonest thousand


def words_in(text: str) -> list[str]:
    """Without case. In a script that has no spaces, each character counts as a word."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def is_a_word(word: str, *, everyday: bool = False) -> bool:
    """Blocks while it loads the lists, which it does only as far as it must."""
    wanted = f"\n{word}\n".encode()
    parts = (part for name in _lists() for part in _everyday_and_rest(name)[: 1 if everyday else 2])
    return word.isalpha() and any(wanted in part for part in parts)


@cache
def _lists() -> list[str]:
    from wordfreq import available_languages

    # English has its long list, for the names of brands and places.
    english = available_languages("large")["en"]
    return [english, *(path for language, path in available_languages("small").items() if language != "en")]


@cache
def _everyday_and_rest(path: str) -> tuple[bytes, bytes]:
    """As bytes to search, which take a tenth of the memory of a set."""
    from wordfreq import read_cBpack

    bands = read_cBpack(path)
    everyday, rest = (
        "\n".join(word for band in part for word in band) for part in (bands[:_EVERYDAY], bands[_EVERYDAY:])
    )
    return f"\n{everyday}\n".encode(), f"\n{rest}\n".encode()
