"""Downloading many pages without burdening a site: a few at a time, and with the pauses that it asks for."""

from asyncio import Semaphore, sleep, to_thread
from time import monotonic
from weakref import WeakValueDictionary

from urllib3 import PoolManager

from sidekick_core.net.download import Download, TooManyRequests, download

AT_ONCE = 4  # to one site, from all conversations together
LONGEST_WAIT = 120  # seconds, for one page
_MOST_TRIES = 6

_turns: WeakValueDictionary[str, Semaphore] = WeakValueDictionary()
_paused_until: dict[str, float] = {}


def connection_pools() -> PoolManager:
    """For `download_politely`. A connection that stays open spares each further page a handshake."""
    return PoolManager(maxsize=AT_ONCE)


async def download_politely(url: str, pools: PoolManager) -> Download:
    """A pause holds for every page of the site. If it is too long to wait for, they are refused without a request."""
    site = "".join(url.lower().partition("?")[0].split("/")[2:3])
    async with _turns.setdefault(site, Semaphore(AT_ONCE)):
        latest, tries = monotonic() + LONGEST_WAIT, 0
        while True:
            while (pause := _paused_until.get(site, 0) - monotonic()) > 0:
                if _paused_until[site] > latest:
                    raise TooManyRequests(url, pause)
                await sleep(pause)
            try:
                return await to_thread(download, url, pools)
            except TooManyRequests as refusal:
                tries += 1
                _paused_until[site] = max(_paused_until.get(site, 0), monotonic() + (refusal.seconds or 2**tries))
                if tries == _MOST_TRIES:
                    raise
