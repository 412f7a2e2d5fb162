"""The `wikipedia` package, made safe to use: HTTPS, our own name, a deadline, exact titles and no stale cache."""

import sys
import threading
import warnings
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import requests
import wikipedia
from langchain_core.tools import ToolException

from sidekick_core.settings import Settings

TIMEOUT = 10
SUMMARY_LENGTH = 4_000
_at_once = threading.Semaphore(3)  # Wikimedia's limit


@dataclass(frozen=True)
class Article:
    title: str
    url: str
    summary: str
    others: list[str]


def _get(*args: Any, **kwargs: Any) -> requests.Response:
    with _at_once:
        response = requests.get(*args, timeout=TIMEOUT, **kwargs)
    response.raise_for_status()
    return response


def _configure() -> None:
    settings = Settings.current()
    package: Any = sys.modules["wikipedia.wikipedia"]
    package.API_URL = settings.get("WIKIPEDIA_API_URL", "https://en.wikipedia.org/w/api.php")
    # The package has no setting for a timeout and never looks at the status.
    package.requests = SimpleNamespace(get=_get)
    contact = settings.get("SIDEKICK_CONTACT", "a personal assistant run by its one user")
    wikipedia.set_user_agent(f"Sidekick/0.1 ({contact}) python-requests/{requests.__version__}")
    warnings.filterwarnings("ignore", module="wikipedia")  # it names no parser for Beautiful Soup


def look_up(query: str) -> Article:
    _configure()
    try:
        # `fn` is the function without the package's cache, which never expires.
        titles = wikipedia.search.fn(query, results=5) if query.strip() else []
        if not titles:
            raise ToolException("Wikipedia has no article on that. Try other words, or web_search.")
        page = wikipedia.page(titles[0], auto_suggest=False)
        return Article(page.title, page.url, page.summary[:SUMMARY_LENGTH], titles[1:])
    except wikipedia.DisambiguationError as error:
        options = "; ".join(error.options[:15])
        raise ToolException(f"“{error.title}” has several meanings. Look up one of: {options}") from error
    except (requests.RequestException, wikipedia.exceptions.WikipediaException, KeyError) as error:
        refusal = f" (HTTP {error.response.status_code})" if isinstance(error, requests.HTTPError) else ""
        raise ToolException(f"Wikipedia did not answer{refusal}. Use web_search instead.") from error
