"""Finds links in text, and tells whether one was seen, whatever tracking or spelling it has picked up."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit

_REST = r"(?:[^\s<>\"`|*()\[\]{}“”‘’—…，。、）【】†]|\([^\s()]{0,200}\)|\[\w{0,40}\])"
_LINK = re.compile(
    rf"(?:https?://|(?<![\w./@-])www\.(?=\w)"
    rf"|(?<![\w./@-])(?=(?:[a-z\d-]{{1,63}}\.){{1,5}}(?:com|org|net|gov|edu|io|co|uk|de|fr|eu|info|example)/\w))"
    rf"{_REST}+",
    re.IGNORECASE,
)
_DOMAIN = re.compile(rf"(?<![\w./@-])(?:[a-z\d-]{{1,63}}\.){{1,5}}[a-z]{{2,24}}\b(?:/{_REST}*)?", re.IGNORECASE)
_OWN_MACHINE = re.compile(r"https?://localhost(?::\d+)?/?")  # in instructions, where it cites nothing
_TRACKING = re.compile(r"utm_.*|mc_[ce]id|\w*clid|igshid|srsltid|_ga|_gl|ref_?|ref_src|referrer|source|si", re.I)


@dataclass(frozen=True)
class Link:
    host: str
    path: str
    query: frozenset[tuple[str, str]]

    @classmethod
    def of(cls, url: str) -> "Link":
        try:
            parts = urlsplit(re.sub(r"^(?:https?://)?", "//", url.replace("&amp;", "&"), flags=re.IGNORECASE))
        except ValueError:
            return cls(url, "", frozenset())
        host = re.sub(r"^(?:www|m)\.|:(?:80|443)$", "", parts.netloc.lower()).replace(".m.", ".")
        route = parts.fragment if parts.fragment.startswith(("/", "!")) else ""
        path = re.sub(r"/(?:index\.html?)?$", "", unquote(parts.path).replace(" ", "_"))
        query = parse_qsl(parts.query, keep_blank_values=True)
        return cls(host, path + route, frozenset(pair for pair in query if not _TRACKING.fullmatch(pair[0])))


def urls_in(text: str) -> list[str]:
    """Addresses, also without a scheme where they lead to a page. A bare name such as Booking.com is none."""
    found = (_trim(match[0]) for match in _LINK.finditer(re.sub(r"\\(?=[^\w\s]|_)", "", text)))
    return list(dict.fromkeys(url for url in found if re.search(r"\w[.:]\w", url) and not _OWN_MACHINE.fullmatch(url)))


def _trim(url: str) -> str:
    return re.sub(r"\[\d+\]$", "", re.split(r",(?=https?://|$)", url)[0].rstrip(".,;:!?'_~\\"))


def links_seen_in(text: str) -> Iterator[Link]:
    """Generous, since a person or a page may leave out the scheme, and a redirect holds its target."""
    for url in {*urls_in(text), *map(_trim, _DOMAIN.findall(text))}:
        link = Link.of(url)
        yield link
        yield Link.of(re.split("[,;']", url)[0])  # as a field of a CSV row or in code
        yield from (Link.of(value) for _, value in link.query if value.startswith("http"))


class Links:
    """The links that were seen."""

    def __init__(self) -> None:
        self._queries: dict[tuple[str, str], set[frozenset[tuple[str, str]]]] = defaultdict(set)

    def update(self, links: Iterable[Link]) -> None:
        for link in links:
            self._queries[link.host, link.path].add(link.query)
            self._queries[link.host, ""].add(frozenset())

    def __contains__(self, link: Link) -> bool:
        """Leaving out parameters invents nothing, and nor does naming the home page of a site that was seen."""
        queries = self._queries.get((link.host, link.path), ())
        return link.query in queries or any(link.query <= query for query in queries)
