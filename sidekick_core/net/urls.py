"""Finds web addresses in text, and reads them as a browser would, for comparing one with another."""

import ipaddress
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from urllib.parse import parse_qsl, quote, unquote, unquote_plus, urlsplit

from publicsuffixlist import PublicSuffixList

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
_TRACKING = re.compile(r"utm_.*|mc_[ce]id|\w*clid|igshid|srsltid|_ga|_gl|ref_?|ref_src|referrer|source|si", re.I)
# Any other subdomain could be the message.
_USUAL_SUBDOMAINS = re.compile(r"(?:(?:www|m|en|jobs|careers|us|uk|ca|au|nz|ie|in|de|fr|es|it|nl)\.)?")
_FILE_ENDINGS = (".md", ".py", ".sh", ".rs", ".ps", ".zip", ".mov")  # also the endings of domains
_BY_NAME = re.compile(r"\b(?i:on|via|search|use|using) (\w+(?:(?:,|,? and|,? or) [A-Z]\w+)*)(?![\w'’-]|\.\w| [A-Z])")


@cache
def _suffixes(only_icann: bool) -> PublicSuffixList:
    return PublicSuffixList(only_icann=only_icann)


def _ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(host)
    return None


@dataclass(frozen=True)
class Link:
    host: str
    port: str = ""
    login: str = ""
    path: str = ""
    query: str = ""
    fragment: str = ""

    @classmethod
    def parse(cls, url: str) -> "Link":
        # To a browser a backslash is a slash, so "https://a.example\@b.example" is on a.example.
        rest = re.sub(r"(?i)^(?:https?:)?/*", "", url.strip().replace("\\", "/"))
        try:
            parts = urlsplit(f"//{rest}")
            port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
        except ValueError:
            return cls("", path=url)
        path, query, fragment = (quote(text, safe="%/:?=&;,+@!$*#", errors="replace") for text in parts[2:])
        login = parts.netloc.rpartition("@")[0]
        return cls((parts.hostname or "").rstrip("."), port, login, path.removesuffix("/"), query, fragment)

    @property
    def after_host(self) -> str:
        return f"{self.path} {self.query} {self.fragment}"

    @property
    def page(self) -> str:
        """The same for every spelling of one page's address. The query is left out."""
        host = re.sub(r"^(?:www|m)\.", "", self.host).replace(".m.", ".")
        route = self.fragment if self.fragment.startswith(("/", "!")) else ""
        return host + self.port + re.sub(r"/index\.html?$", "", unquote(self.path).replace(" ", "_")) + route

    @property
    def parameters(self) -> frozenset[tuple[str, str]]:
        """Those that choose what is shown, unlike those that track the visitor."""
        pairs = parse_qsl(self.query.replace("&amp;", "&"), keep_blank_values=True)
        return frozenset(pair for pair in pairs if not _TRACKING.fullmatch(pair[0]))

    @property
    def site(self) -> str:
        """What one owner holds: example.co.uk, but alice.github.io."""
        owned = None if _ip(self.host) else _suffixes(only_icann=False).privatesuffix(self.host)
        return (owned or self.host or "an unknown site") + self.port

    def is_on(self, site: str) -> bool:
        return bool(self.host) and f".{self.host}{self.port}".endswith(f".{site}")

    @property
    def is_in_our_prompt(self) -> bool:
        is_flights = self.host in ("google.com", "www.google.com") and re.fullmatch(r"/travel/flights[\w/]*", self.path)
        return bool(is_flights) or self.is_on("wikipedia.org")

    @property
    def is_home_page(self) -> bool:
        if self.login or self.after_host.strip():
            return False
        if ip := _ip(self.host):
            return ip.is_private  # the last half of a public IPv6 address is free text
        # Hosting and tunnel services give out any name under their own, so only a registry's suffix counts.
        domain = _suffixes(only_icann=True).privatesuffix(self.host)
        return self.host == "localhost" or bool(
            domain and not self.port and _USUAL_SUBDOMAINS.fullmatch(self.host.removesuffix(domain))
        )

    def is_among(self, lines: list[str]) -> bool:
        # Few lines hold all the plain parts of the address, and only those are worth parsing.
        for plain in [self.host, *re.findall("[a-z0-9]+", re.sub("%..", " ", self.path.lower()))[:20]]:
            lines = [line for line in lines if plain in line.lower()]
        return any(map(self._is_taken_from, links_in("\n".join(lines))))

    def _is_taken_from(self, seen: "Link") -> bool:
        """The same address, perhaps without its query or fragment, or its host's front page."""
        if (self.host, self.port, self.login) != (seen.host, seen.port, seen.login):
            return False
        is_same = self.path == seen.path and self.query in ("", seen.query) and self.fragment in ("", seen.fragment)
        return is_same or not self.after_host.strip()

    def could_echo(self, written: "Link") -> bool:
        """Whether a page could have made this link out of `written`, by cutting it short or wrapping it in another."""
        own, other = _words(self.host + " " + self.after_host), _words(written.host + " " + written.after_host)
        return other.startswith(own) or (other in own and not own.startswith(other))


def _words(text: str) -> str:
    return " " + "".join(f"{word} " for word in re.findall(r"[^\W_]+", unquote_plus(text).lower()))


class Pages:
    """The pages that were seen, whatever tracking or spelling a link to one has picked up."""

    def __init__(self) -> None:
        self._parameters: dict[str, set[frozenset[tuple[str, str]]]] = defaultdict(set)

    def update(self, links: Iterable[Link]) -> None:
        for link in links:
            self._parameters[link.page].add(link.parameters)
            self._parameters[Link(link.host, link.port).page].add(frozenset())

    def __contains__(self, link: Link) -> bool:
        """Leaving out parameters invents nothing, and nor does naming the home page of a site that was seen."""
        seen, wanted = self._parameters.get(link.page, ()), link.parameters
        return wanted in seen or any(wanted <= parameters for parameters in seen)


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
        is_domain = _suffixes(only_icann=True).privatesuffix(link.host, accept_unknown=link.host.endswith(".example"))
        if _SCHEME.match(readings[0]) or link.host.startswith("www."):
            if link.host != "localhost" or link.path:  # in instructions, one's own machine cites nothing
                yield readings
        elif is_domain and link.path and not link.host.endswith(_FILE_ENDINGS):
            yield readings


def named_sites(user_text: str) -> set[str]:
    """Sites given as an address ("indeed.com") or by name ("on Indeed or LinkedIn")."""
    sites = {
        f"{name}.com" for names in _BY_NAME.findall(user_text) for name in re.split(r",? and |,? or |, ", names.lower())
    }
    for address in (reading for readings in addresses_in(user_text) for reading in readings):
        link = Link.parse(address)
        is_file = not _SCHEME.match(address) and link.host.endswith(_FILE_ENDINGS) and link.host.count(".") == 1
        if not is_file and not _suffixes(only_icann=False).is_public(host := link.host.removeprefix("www.")):
            sites.add(host + link.port)
        elif link.host == "localhost" or _ip(link.host):
            sites.add(link.host + link.port)
    return sites
