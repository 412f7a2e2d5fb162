"""One GET within limits on size and time, in which every hop obeys the address rule."""

import socket
from dataclasses import dataclass
from email.message import Message
from time import monotonic
from typing import Any
from urllib.parse import urljoin

import requests
import urllib3
from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPConnection, HTTPSConnection

from sidekick_core.errors import SidekickError
from sidekick_core.net.addresses import check_url, connect, is_public
from sidekick_core.workspace.sandbox import MAX_FILE_BYTES, MEGABYTE

MAX_PAGE_BYTES = 8 * MEGABYTE
MAX_REDIRECTS = 10
SILENCE_SECONDS = 15
DOWNLOAD_SECONDS = 45
TRY_THE_BROWSER = "Open it with browser_navigate, or use another source."

_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; Sidekick/1.0; personal assistant)",
    "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
}


@dataclass(frozen=True)
class Download:
    hops: list[str]  # the last one answered
    content_type: str
    data: bytes

    @property
    def charset(self) -> str | None:
        header = Message()
        header["Content-Type"] = self.content_type
        return header.get_content_charset()


class _Checked(HTTPConnection):
    """Connects to the very address that was checked, since a second look-up could give a private one."""

    def _new_conn(self) -> socket.socket:
        return connect(self.host, self.port, SILENCE_SECONDS)


class _CheckedTls(_Checked, HTTPSConnection):
    pass


class _Adapter(HTTPAdapter):
    def init_poolmanager(self, *args: Any, **kwargs: Any) -> None:
        super().init_poolmanager(*args, **kwargs)
        self.poolmanager.pool_classes_by_scheme = {
            "http": type("Pool", (urllib3.HTTPConnectionPool,), {"ConnectionCls": _Checked}),
            "https": type("Pool", (urllib3.HTTPSConnectionPool,), {"ConnectionCls": _CheckedTls}),
        }


class _Session(requests.Session):
    def __init__(self) -> None:
        super().__init__()
        self.headers.update(_HEADERS)
        self.auth = lambda request: request  # or requests would send the logins in the user's .netrc
        for scheme in ("http://", "https://"):
            self.mount(scheme, _Adapter())

    def get_redirect_target(self, resp: requests.Response) -> None:
        """Even when it follows no redirect, requests would read the whole body of one."""


def download(url: str) -> Download:
    deadline, hops = monotonic() + DOWNLOAD_SECONDS, [url]
    try:
        with _Session() as session:
            while len(hops) <= MAX_REDIRECTS + 1:
                url = requests.Request("GET", hops[-1]).prepare().url or ""
                session.trust_env = all(map(is_public, check_url(url)))  # the system's proxy is for public sites
                with session.get(url, stream=True, timeout=SILENCE_SECONDS) as response:
                    if not response.is_redirect:
                        _check_status(response)
                        return Download(
                            hops, response.headers.get("Content-Type", "").lower(), _body(response, deadline)
                        )
                    hops.append(urljoin(url, requests.Session.get_redirect_target(session, response)))
    except SidekickError:
        raise
    except requests.exceptions.SSLError:
        raise SidekickError(f"{url} has no valid security certificate. Use another source.") from None
    except (requests.Timeout, urllib3.exceptions.TimeoutError, TimeoutError):
        raise SidekickError(f"{url} took too long to answer. {TRY_THE_BROWSER}") from None
    except ValueError:
        raise SidekickError(f"“{hops[-1]}” is not a valid web address.") from None
    except (requests.RequestException, urllib3.exceptions.HTTPError):
        raise SidekickError(f"The connection to {url} failed or broke off. {TRY_THE_BROWSER}") from None
    raise SidekickError(f"{hops[0]} redirects more than {MAX_REDIRECTS} times. {TRY_THE_BROWSER}")


def _check_status(response: requests.Response) -> None:
    status = response.status_code
    if status in (404, 410):
        raise SidekickError(f"{response.url} does not exist (HTTP {status}). Search for the right address.")
    if status >= 400:
        trouble = "has a fault" if status in (500, 502, 504) else "refuses this reader"
        raise SidekickError(f"{response.url} {trouble} (HTTP {status}). {TRY_THE_BROWSER}")


def _body(response: requests.Response, deadline: float) -> bytes:
    limit = MAX_PAGE_BYTES if "html" in response.headers.get("Content-Type", "").lower() else MAX_FILE_BYTES
    body = bytearray()
    while max(len(body), response.raw.length_remaining or 0) <= limit:
        if monotonic() > deadline:
            raise TimeoutError
        if not (chunk := response.raw.read1(256 * 1024, decode_content=True)):
            return bytes(body)
        body += chunk
    raise SidekickError(f"{response.url} is over the limit of {limit // MEGABYTE} MB. Use another source.")
