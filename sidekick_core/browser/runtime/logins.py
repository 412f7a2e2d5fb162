"""The sites that the user chose to stay signed in to, in a file that only they can read."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock

from sidekick_core.atomic import write_private
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings

State = dict[str, list[dict[str, Any]]]  # Playwright's storage state: "cookies" and "origins"


def kept() -> dict[str, State]:
    path = _path()
    try:
        status = path.stat()
        return dict(_read(path, (status.st_ino, status.st_mtime_ns, status.st_size)))
    except FileNotFoundError:
        return {}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise SidekickError(f"The saved logins in {path} are damaged. Delete that file and sign in again.") from None


def keep(url: str, everything: State) -> str:
    """Save what a browser holds for the site of this page, and return the site's name."""
    host = urlsplit(url).hostname or ""
    # A login page often sets its cookie for the whole site. The browser has refused any for "com" or "co.uk".
    wider = [domain for cookie in everything["cookies"] if _is_within(host, domain := cookie["domain"].lstrip("."))]
    site = min([host, *wider], key=len)
    state = share_of(site, everything)
    if not any(state.values()):
        raise SidekickError("This site has stored no login yet. Sign in first.")
    with changing() as logins:
        logins[site] = state
    return site


def forget(site: str) -> None:
    with changing() as logins:
        logins.pop(site, None)


def covering(url: str, sites: set[str]) -> set[str]:
    return {site for site in sites if _is_within(urlsplit(url).hostname or "", site)}


def _is_within(host: str, site: str) -> bool:
    return f".{host}".endswith(f".{site}")


def share_of(site: str, state: State) -> State:
    return {
        "cookies": [cookie for cookie in state["cookies"] if _is_within(cookie["domain"].lstrip("."), site)],
        "origins": [origin for origin in state["origins"] if covering(origin["origin"], {site})],
    }


@lru_cache(maxsize=1)
def _read(path: Path, _version: tuple[int, ...]) -> dict[str, State]:
    """Open browsers look at every step, and a site's storage may be large."""
    logins = json.loads(path.read_text(encoding="utf-8"))
    for state in logins.values():
        share_of("", state)  # fails if the file has another shape
    return logins


def _path() -> Path:
    return Settings.current().home / "logins.json"


@contextmanager
def changing() -> Iterator[dict[str, State]]:
    path = _path()
    with FileLock(path.with_suffix(".lock")):
        _read.cache_clear()
        logins = kept()
        yield logins
        write_private(path, json.dumps(logins))
