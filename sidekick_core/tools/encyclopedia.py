"""The `wikipedia` package, made safe to use: HTTPS, our own name, a deadline, Wikimedia's limits and no stale cache."""

import math
import sys
import threading
import time
import warnings
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import requests
import wikipedia
from langchain_core.tools import ToolException
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from sidekick_core.net.http import request
from sidekick_core.settings import Settings

TIMEOUT = 10  # for one request, however its answer trickles
LOOK_UP_SECONDS = 25  # for all of a look-up, with its waits
SUMMARY_LENGTH = 4_000
# Wikimedia's limits. A client that gives a contact may ask more often.
A_MINUTE, A_MINUTE_WITH_CONTACT = 10, 200
_at_once = threading.Semaphore(3)
_USUAL_RETRY_SECONDS = 60
_look_up = threading.local()  # its deadline, which the package has no way to pass on


@dataclass(frozen=True)
class Article:
    title: str
    url: str
    summary: str
    others: list[str]


class _Allowance:
    """Shared by every conversation in the process."""

    def __init__(self) -> None:
        self._turns: deque[float] = deque(maxlen=A_MINUTE_WITH_CONTACT)
        self._lock = threading.Lock()
        self.quiet_until = 0.0

    def await_turn(self, deadline: float) -> None:
        most = A_MINUTE_WITH_CONTACT if Settings.current().get("SIDEKICK_CONTACT") else A_MINUTE
        while True:
            with self._lock:
                now = time.monotonic()
                turn = max(self.quiet_until, self._turns[-most] + 61 if len(self._turns) >= most else 0)
                if turn <= now:
                    return self._turns.append(now)
            if turn >= deadline:
                why = "did not answer (HTTP 429)" if turn == self.quiet_until else f"allows {most} requests a minute"
                raise ToolException(f"Wikipedia {why}. Use web_search, or ask again in {math.ceil(turn - now)} s.")
            time.sleep(turn - now)


_allowances: dict[str, _Allowance] = defaultdict(_Allowance)


def _get(url: str, **options: Any) -> requests.Response:
    allowance = _allowances[url]
    while True:
        allowance.await_turn(_look_up.deadline)
        with _at_once:
            if (left := _look_up.deadline - time.monotonic()) <= 0:
                raise requests.Timeout
            response = request("GET", url, seconds=min(TIMEOUT, left), **options)
        if response.status_code != 429:
            response.raise_for_status()
            return response
        allowance.quiet_until = time.monotonic() + _told_to_wait(response)


def _told_to_wait(response: requests.Response) -> float:
    with suppress(InvalidHeader):
        return max(Retry().parse_retry_after(response.headers.get("Retry-After", "")), 1)
    return _USUAL_RETRY_SECONDS


def _configure() -> None:
    settings = Settings.current()
    package: Any = sys.modules["wikipedia.wikipedia"]
    package.API_URL = settings.get("WIKIPEDIA_API_URL", "https://en.wikipedia.org/w/api.php")
    # The package has no setting for a timeout and never looks at the status.
    package.requests = SimpleNamespace(get=_get)
    contact = settings.get("SIDEKICK_CONTACT", "a personal assistant run by its one user")
    wikipedia.set_user_agent(f"Sidekick/0.1 ({contact}) python-requests/{requests.__version__}")
    warnings.filterwarnings("ignore", module="wikipedia")  # it names no parser for Beautiful Soup


def _search(query: str) -> tuple[list[str], dict[str, Any]]:
    """The best titles in order, and their pages. The package would spend three requests on this."""
    ranked = {"list": "search", "srsearch": query, "srlimit": 5, "srprop": ""}
    pages = {"generator": "search", "gsrsearch": query, "gsrlimit": 5, "prop": "extracts|info|pageprops"}
    about = {"exintro": 1, "explaintext": 1, "inprop": "url", "ppprop": "disambiguation"}
    found = sys.modules["wikipedia.wikipedia"]._wiki_request(ranked | pages | about)["query"]
    return [hit["title"] for hit in found["search"]], {page["title"]: page for page in found.get("pages", {}).values()}


def look_up(query: str) -> Article:
    _configure()
    _look_up.deadline = time.monotonic() + LOOK_UP_SECONDS
    try:
        titles, pages = _search(query) if query.strip() else ([], {})
        if not titles:
            raise ToolException("Wikipedia has no article on that. Try other words, or web_search.")
        if (best := pages.get(titles[0], {})).get("extract") and "pageprops" not in best:
            return Article(best["title"], best["fullurl"], best["extract"][:SUMMARY_LENGTH], titles[1:])
        # The package follows a redirect, and lists the meanings of an ambiguous title.
        page = wikipedia.page(titles[0], auto_suggest=False)
        return Article(page.title, page.url, page.summary[:SUMMARY_LENGTH], titles[1:])
    except wikipedia.DisambiguationError as error:
        options = "; ".join(error.options[:15])
        raise ToolException(f"“{error.title}” has several meanings. Look up one of: {options}") from error
    except (requests.RequestException, wikipedia.exceptions.WikipediaException, KeyError) as error:
        refusal = f" (HTTP {error.response.status_code})" if isinstance(error, requests.HTTPError) else ""
        raise ToolException(f"Wikipedia did not answer{refusal}. Use web_search instead.") from error
