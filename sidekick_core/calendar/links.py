"""Read-only calendars behind private .ics links, such as Google's and Outlook's."""

from functools import lru_cache

import requests
from icalendar import Calendar

from sidekick_core.calendar.events import Unreadable, parse
from sidekick_core.calendar.server import SECONDS, trouble
from sidekick_core.errors import SidekickError
from sidekick_core.net.http import Session
from sidekick_core.text import decode

MAX_BYTES = 30_000_000
_COPY_AGAIN = "Copy the private iCal (.ics) link again from the calendar's settings."


def read_link(link: str, number: int) -> Calendar:
    session, name = Session(), f"Calendar link {number}"

    def download() -> bytes:
        with session.get(link, stream=True, timeout=SECONDS) as response:
            if not response.ok:
                advice = "Try again later." if response.status_code >= 429 else _COPY_AGAIN
                raise SidekickError(f"{name} answered HTTP {response.status_code}. {advice}")
            data = bytearray()
            for chunk in response.iter_content(256 * 1024):
                data += chunk
                if len(data) > MAX_BYTES:
                    raise SidekickError(f"{name} is over the limit of {MAX_BYTES // 10**6} MB.")
            return bytes(data)

    try:
        return _parsed(session.within(SECONDS, download))
    except requests.RequestException as error:
        raise SidekickError(f"{name} {trouble(error)}") from None
    except Unreadable as error:
        raise SidekickError(f"{name} cannot be read: {error}. {_COPY_AGAIN}") from None


@lru_cache(maxsize=4)
def _parsed(data: bytes) -> Calendar:
    """Years of events take seconds to parse, and one booking reads them several times."""
    return parse(decode(data, declared="utf-8"))
