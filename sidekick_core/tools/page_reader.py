"""`fetch_page`: a web page or a linked document as compact text, without a browser."""

import asyncio
import re
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from cachetools import TTLCache
from langchain_core.tools import StructuredTool

from sidekick_core.abilities import Ability, Outbound, result
from sidekick_core.conversation.events import Args, Source
from sidekick_core.documents.formats import kind_of
from sidekick_core.documents.isolation import CONVERSION_SECONDS
from sidekick_core.documents.passages import WHOLE, excerpt, parts_of
from sidekick_core.documents.reading import to_text
from sidekick_core.errors import SidekickError
from sidekick_core.net.download import MAX_PAGE_BYTES, TRY_THE_BROWSER, Download
from sidekick_core.net.politeness import connection_pools, download_politely
from sidekick_core.text import decode, shorten

if TYPE_CHECKING:
    from sidekick_core.documents.html_text import WebPage

MAX_UNSHOWN_LINKS = 300
MOST_SHEETS, SHEET_SECONDS = 20, 10
KEPT_CHARACTERS, KEPT_SECONDS = 20_000_000, 30 * 60
_CHALLENGE = re.compile(
    r"just a moment|are you a (?:robot|human)|verify (?:that )?you are (?:a )?human|access denied", re.I
)


def _address(written: str) -> str:
    """Models leave out the scheme. A fragment never reaches the site."""
    url = written.strip().partition("#")[0]
    return url if re.match(r"[A-Za-z][A-Za-z+-]*:(?!\d)", url) else f"https://{url.lstrip('/')}"


def _read(fetched: Download, css: str = "") -> "tuple[list[str], WebPage]":
    from sidekick_core.documents.html_text import WebPage, read_page

    final = fetched.hops[-1]
    name = unquote(urlsplit(final).path.rpartition("/")[2]) or final
    kind = kind_of(fetched.data, name, fetched.content_type)
    if kind == "image":
        raise SidekickError(f"{final} is a picture. To see it, open it in the browser and take a screenshot.")
    if kind == "html":
        page = read_page(decode(fetched.data, declared=fetched.charset), final, css)
        if len(page.text) < 600 and _CHALLENGE.search(f"{page.title} {page.text}"):
            page = replace(page, needs_scripts=True)
    else:
        is_declared = kind == "text" and fetched.charset
        text = decode(fetched.data, declared=fetched.charset) if is_declared else to_text(fetched.data, name)
        page = WebPage(text, title=name)
    return fetched.hops, page


def _portion(page: "WebPage", find: str, part: int) -> str:
    """The parts of an article come first, and those of the rest of its page after them."""
    if part == WHOLE:
        return f"{page.text}\n\n{page.rest}" if page.is_article else page.text
    article = parts_of(page.text)
    rest = parts_of(page.rest) if page.is_article and (find.strip() or part > len(article)) else []
    if find.strip() or not page.is_article:
        return excerpt(page.everything if find.strip() else page.text, find=find, part=part, parts=article + rest)
    last = len(article) + len(rest)
    if part > last:
        raise SidekickError(f"There is no part {part}: the last is part {last}.")
    if part < len(article):
        note = f"Part {part} of {len(article)}. Use find, or part={part + 1} for the next."
    elif part == len(article):
        held = ", which has prices" if page.has_more_prices else ""
        note = f"End of the article. For the rest of the page{held}: find, or part={part + 1}."
    else:
        note = f"Around the article. {f'More: part={part + 1} of {last}.' if part < last else 'This is the end.'}"
    return f"{[*article, *rest][part - 1].rstrip()}\n[{note}]"


def _report(hops: list[str], page: "WebPage", find: str, part: int) -> tuple[str, Args]:
    lines = [
        f"Title: {page.title}" if page.title else "",
        f"URL: {hops[-1]}",
        f"Published: {page.published}" if page.published else "",
        _portion(page, find, part) or "[The page has no text.]",
    ]
    if page.needs_scripts:
        lines.append(f"[Scripts may fill in the rest of this page. If something is missing: {TRY_THE_BROWSER}]")
    text = "\n".join(filter(None, lines))
    unshown = [link for link in page.links[:MAX_UNSHOWN_LINKS] if link not in text]
    source = Source(location=hops[-1], title=page.title, published=page.published)
    return result(text, sources=[source], links=hops[1:] + unshown)


def _wording(args: Args) -> str:
    place = re.sub(r"^https?://(?:www\.)?|[?#].*", "", args.get("url", "a page")).rstrip("/")
    place = shorten(place, 60)
    return f"Looking for “{args['find']}” on {place}" if args.get("find") else f"Reading {place}"


def _size(read: "tuple[list[str], WebPage]") -> int:
    return min(KEPT_CHARACTERS, read[1].size)


def page_reader_ability() -> Ability:
    # Each conversation has its own, so that a standing errand never reports what its last run saw.
    cache: TTLCache[str, tuple[list[str], WebPage]] = TTLCache(KEPT_CHARACTERS, KEPT_SECONDS, getsizeof=_size)
    sheets: TTLCache[str, str] = TTLCache(KEPT_CHARACTERS, KEPT_SECONDS, getsizeof=lambda css: len(css) + 1000)
    pools = connection_pools()

    async def sheet(url: str) -> str:
        if (css := sheets.get(url)) is None:
            try:
                async with asyncio.timeout(SHEET_SECONDS):
                    css = (await download_politely(url, pools)).data[:MAX_PAGE_BYTES].decode(errors="replace")
            except (SidekickError, TimeoutError):
                css = ""
            sheets[url] = css
        return css

    async def fetch_page(url: str, find: str = "", part: int = 0, fresh: bool = False) -> tuple[str, Args]:
        """Read a web page or linked document. find: keywords, for only the matching passages. fresh: skip the cache."""
        url = _address(url)
        if fresh or not (read := cache.get(url)):
            fetched = await download_politely(url, pools)
            try:
                async with asyncio.timeout(CONVERSION_SECONDS):
                    read = await asyncio.to_thread(_read, fetched)
                    if css := "\n".join(await asyncio.gather(*map(sheet, read[1].sheets[:MOST_SHEETS]))):
                        read = await asyncio.to_thread(_read, fetched, css)
            except TimeoutError:
                raise SidekickError(f"{url} took too long to read. {TRY_THE_BROWSER}") from None
            cache[url] = read
        return await asyncio.to_thread(_report, *read, find, part or 1)

    return Ability(
        StructuredTool.from_function(coroutine=fetch_page, response_format="content_and_artifact"),
        _wording,
        outbound=lambda args: Outbound(_address(str(args.get("url", "")))),
        reveals=("find",),
        reads=True,
        public=True,
        parallel=True,
    )
