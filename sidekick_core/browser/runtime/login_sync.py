"""Keeps one browser and the saved logins in step, cookie by cookie, while other browsers do the same.

A browser remembers what it last agreed on with the file. What it changed since then is saved, unless the file has
changed too: then the browser was working from an outdated login, and takes the file's.
"""

import asyncio
import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langchain_core.tools import ToolException

from sidekick_core.browser.runtime import logins
from sidekick_core.browser.runtime.driver import Driver
from sidekick_core.browser.runtime.logins import State
from sidekick_core.errors import SidekickError

Key = tuple[str, ...]  # ("cookie", domain, path, name), ("item", origin, name) or ("databases", origin)
Parts = dict[Key, Any]

_LOOK_SECONDS = 1
_LOOKS_BETWEEN_DATABASES = 30


@dataclass
class _Look:
    """What a browser stores. A quick look sees the cookies, and the items of open pages."""

    state: State
    is_thorough: bool

    @property
    def origins(self) -> set[str]:
        return {one["origin"] for one in self.state["origins"]}

    def sees(self, key: Key) -> bool:
        return self.is_thorough or key[0] == "cookie" or (key[0] == "item" and key[1] in self.origins)


class LoginSync:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._agreed: dict[str, Parts] = {}
        self._lock = asyncio.Lock()
        self._watching: asyncio.Task[None] | None = None

    async def catch_up(self) -> None:
        """Before the browser is used: take what other browsers saved, and drop what was forgotten."""
        await self._sync(takes=True, thorough=False)

    async def save(self, thorough: bool = False) -> None:
        """It never fails, since the step before it has happened. The next `catch_up` reports any fault."""
        if self._agreed:
            with suppress(ToolException, SidekickError, OSError):
                await self._sync(takes=False, thorough=thorough)

    def adopt(self, site: str, everything: State) -> None:
        """This browser's login was just kept."""
        self._agreed[site] = _parts(logins.share_of(site, everything))
        self._watch()

    def start_afresh(self) -> None:
        """The browser's storage was cleared, which is no change to save. The next `catch_up` brings the logins back."""
        self._agreed.clear()

    def stop(self) -> None:
        if self._watching:
            self._watching.cancel()

    def _watch(self) -> None:
        """Pages renew their logins between steps too, and Forget does not wait for the next one."""

        async def watch() -> None:
            for count in itertools.count(1):
                await asyncio.sleep(_LOOK_SECONDS)
                if not (self._agreed and self._driver.is_alive):
                    return
                has_databases = any(key[0] == "databases" for parts in self._agreed.values() for key in parts)
                await self.save(thorough=has_databases and count % _LOOKS_BETWEEN_DATABASES == 0)

        if self._agreed and (self._watching is None or self._watching.done()):
            self._watching = asyncio.create_task(watch())

    async def _sync(self, takes: bool, thorough: bool) -> None:
        async with self._lock:
            if not self._agreed and not await asyncio.to_thread(logins.kept):
                return
            state = await self._driver.ask("storage", thorough=thorough)
            look = _Look(state, is_thorough=not state.pop("is_partial", False) and thorough)
            kept = await asyncio.to_thread(self._save_changes, look)
            forgotten = sorted(self._agreed.keys() - kept.keys())
            news = {site: dict(self._news(site, state, look)) for site, state in kept.items() if takes}
            if forgotten or any(news.values()):
                changes = {key: value for parts in news.values() for key, value in parts.items()}
                await self._driver.ask("changeLogins", slow=True, forget=forgotten, **_as_changes(changes))
            for site in forgotten:
                del self._agreed[site]
            for site, parts in news.items():
                self._agreed[site] = _with(self._agreed.get(site, {}), parts)
            self._watch()

    def _save_changes(self, look: _Look) -> dict[str, State]:
        kept = logins.kept()
        if not any(dict(self._own_changes(site, state, look)) for site, state in kept.items()):
            return kept
        with logins.changing() as kept:
            for site, state in list(kept.items()):
                if changes := dict(self._own_changes(site, state, look)):
                    self._agreed[site] = _with(self._agreed[site], changes)
                    kept[site] = _state(_with(_parts(state), changes))
                    if not any(kept[site].values()):  # the site signed the user out
                        del kept[site], self._agreed[site]
        return kept

    def _own_changes(self, site: str, saved: State, look: _Look) -> Iterator[tuple[Key, Any]]:
        if (agreed := self._agreed.get(site)) is None:
            return
        mine, theirs = _parts(logins.share_of(site, look.state)), _parts(saved)
        for key in filter(look.sees, mine.keys() | agreed.keys()):
            # A site answers an outdated login by removing it, which must not undo the renewal that outdated it.
            if mine.get(key) != agreed.get(key) and theirs.get(key) in (agreed.get(key), None):
                yield key, mine.get(key)

    def _news(self, site: str, saved: State, look: _Look) -> Iterator[tuple[Key, Any]]:
        agreed, theirs = self._agreed.get(site, {}), _parts(saved)
        for key in theirs.keys() | agreed.keys():
            is_in_use = key[0] == "databases" and key[1] in look.origins and site in self._agreed
            if theirs.get(key) != agreed.get(key) and not is_in_use:
                yield key, theirs.get(key)


def _with(parts: Parts, changes: Parts) -> Parts:
    return {key: value for key, value in (parts | changes).items() if value is not None}


def _parts(state: State) -> Parts:
    parts: Parts = {
        ("cookie", one["domain"], one["path"], one["name"]): one | {"expires": int(one.get("expires", -1))}
        for one in state["cookies"]
    }
    for one in state["origins"]:
        parts |= {("item", one["origin"], item["name"]): item["value"] for item in one["localStorage"]}
        if one.get("indexedDB"):
            parts["databases", one["origin"]] = one["indexedDB"]
    return parts


def _state(parts: Parts) -> State:
    origins: dict[str, dict[str, Any]] = {}
    for (kind, origin, *name), value in parts.items():
        if kind != "cookie":
            stored = origins.setdefault(origin, {"origin": origin, "localStorage": [], "indexedDB": []})
            if kind == "item":
                stored["localStorage"].append({"name": name[0], "value": value})
            else:
                stored["indexedDB"] = value
    return {"cookies": [value for key, value in parts.items() if key[0] == "cookie"], "origins": [*origins.values()]}


def _as_changes(changes: Parts) -> dict[str, Any]:
    """As `change` in logins.cjs takes them."""

    def each(kind: str) -> list[list[Any]]:
        return [[*key[1:], value] for key, value in changes.items() if key[0] == kind]

    cookies = each("cookie")
    return {
        "add": [cookie for *_, cookie in cookies if cookie],
        "remove": [
            {"domain": domain, "path": path, "name": name} for domain, path, name, cookie in cookies if not cookie
        ],
        "items": each("item"),
        "databases": each("databases"),
    }
