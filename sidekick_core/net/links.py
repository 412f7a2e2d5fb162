"""A web address, read as a browser would, for comparing one with another."""

import ipaddress
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from urllib.parse import parse_qsl, quote, unquote, unquote_plus, urlsplit

from publicsuffixlist import PublicSuffixList

_TRACKING = re.compile(r"utm_.*|mc_[ce]id|\w*clid|igshid|srsltid|_ga|_gl|ref_?|ref_src|referrer|source|si", re.I)
# Any other subdomain could be the message.
_USUAL_SUBDOMAINS = re.compile(r"(?:(?:www|m|en|jobs|careers|us|uk|ca|au|nz|ie|in|de|fr|es|it|nl)\.)?")


@cache
def suffixes(only_icann: bool) -> PublicSuffixList:
    return PublicSuffixList(only_icann=only_icann)


def ip_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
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
        owned = None if ip_of(self.host) else suffixes(only_icann=False).privatesuffix(self.host)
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
        if ip := ip_of(self.host):
            return ip.is_private  # the last half of a public IPv6 address is free text
        # Hosting and tunnel services give out any name under their own, so only a registry's suffix counts.
        domain = suffixes(only_icann=True).privatesuffix(self.host)
        return self.host == "localhost" or bool(
            domain and not self.port and _USUAL_SUBDOMAINS.fullmatch(self.host.removesuffix(domain))
        )

    def shortenings(self) -> set["Link"]:
        """Itself, itself without its query or fragment, and its host's front page."""
        cut = {replace(self, query=query, fragment=end) for query in ("", self.query) for end in ("", self.fragment)}
        return cut | {Link(self.host, self.port, self.login)}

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
