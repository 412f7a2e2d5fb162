"""Finds web addresses in text."""

import re
from collections.abc import Iterator

from sidekick_core.net.links import Link, ip_of, suffixes

_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"(?:[^\W{_UNSPACED}]|-)"
_HOST = r"(?:(?:{0}{{1,63}}\.){{1,20}}{0}{{1,63}}|localhost|\[[0-9a-f:]+\])(?::\d+)?"
_REST = r"""[/?#](?:[^\s<>"`()\[\]“”，。、）【】「」]|\([^\s<>"()]*\)|\[[^\s<>"\[\]]*\])*"""
_WITH_SCHEME, _BARE = "https?://" + _HOST.format(r"[\w-]"), rf"(?<!{_LETTER}|[.@])" + _HOST.format(_LETTER)
_ADDRESS = re.compile(rf"(?:{_WITH_SCHEME}|{_BARE})(?:{_REST})?", re.IGNORECASE)
# What an address may hold, but more often ends at: a table's bar, a CSV's comma, or a script that writes no spaces.
_BETWEEN = re.compile(rf"[|*{{}}‘’—…†]|[,{_UNSPACED}](?=https?://)")
_MAY_END = [re.compile("[,;']"), re.compile(f"[{_UNSPACED}]")]
_SCHEME = re.compile("https?://", re.IGNORECASE)
_FILE_ENDINGS = (".md", ".py", ".sh", ".rs", ".ps", ".zip", ".mov")  # also the endings of domains


def addresses_in(text: str) -> Iterator[list[str]]:
    """Each address as the readings that it allows, the likeliest first, since text does not show where one ends."""
    for match in _ADDRESS.finditer(re.sub(r"\\(?=[^\w\s@]|_)", "", text)):  # without Markdown's escapes
        first, *others = _BETWEEN.split(match[0])
        cuts = [first, *(marks.split(first, maxsplit=1)[0] for marks in _MAY_END), match[0]]
        trimmed = (re.sub(r"\[\d+\]$", "", each.rstrip(".,;:!?'*_|~\\")) for each in cuts)
        yield [each for each in dict.fromkeys([*trimmed, match[0]]) if _ADDRESS.match(each)]
        for other in others:
            yield from addresses_in(other)


def links_in(text: str) -> Iterator[Link]:
    """Every reading of every address."""
    return (Link.parse(reading) for readings in addresses_in(text) for reading in readings)


def citations_in(text: str) -> Iterator[list[str]]:
    """The addresses that lead a reader to a page. A bare name such as Booking.com, or a path, is none."""
    for readings in addresses_in(text):
        link = Link.parse(readings[0])
        is_domain = suffixes(only_icann=True).privatesuffix(link.host, accept_unknown=link.host.endswith(".example"))
        if _SCHEME.match(readings[0]) or link.host.startswith("www."):
            if link.host != "localhost" or link.path:  # in instructions, one's own machine cites nothing
                yield readings
        elif is_domain and link.path and not link.host.endswith(_FILE_ENDINGS):
            yield readings


def named_sites(user_text: str) -> set[str]:
    """Only an address names a site: "indeed.com" does, and "on Indeed" does not."""
    sites = set()
    for address in (reading for readings in addresses_in(user_text) for reading in readings):
        link = Link.parse(address)
        is_file = not _SCHEME.match(address) and link.host.endswith(_FILE_ENDINGS) and link.host.count(".") == 1
        if not is_file and not suffixes(only_icann=False).is_public(host := link.host.removeprefix("www.")):
            sites.add(host + link.port)
        elif link.host == "localhost" or ip_of(link.host):
            sites.add(link.host + link.port)
    return sites
