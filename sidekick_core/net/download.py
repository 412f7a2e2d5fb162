"""One GET within limits on size and time, in which every hop obeys the address rule."""

import os
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from urllib.parse import SplitResult, urljoin, urlsplit

import requests
import urllib3

from sidekick_core.errors import SidekickError
from sidekick_core.net.addresses import check_url, ipv4_first, not_found, port_of, proxy_to
from sidekick_core.net.http import Session
from sidekick_core.net.system_proxy import failed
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


class TooManyRequests(SidekickError):
    """The site asks for a pause: of `seconds`, if it says how long."""

    def __init__(self, url: str, seconds: float | None) -> None:
        wanted = f"{seconds:,.0f} seconds" if seconds else "a while"
        super().__init__(f"{url} has had too many requests. Leave the site alone for {wanted}, or use another source.")
        self.seconds = seconds


class _Session(Session):
    def __init__(self, pools: urllib3.PoolManager | None) -> None:
        super().__init__(pools)
        self.headers.update(_HEADERS)
        self.trust_env = False  # or requests would send the logins in .netrc, and use the proxy for private hosts
        self.verify = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE") or True
        self.proxy: SplitResult | None = None
        self.hops: list[str] = []

    def get_redirect_target(self, resp: requests.Response) -> None:
        """Even when it follows no redirect, requests would read the whole body of one."""

    def follow(self) -> Download:
        while len(self.hops) <= MAX_REDIRECTS + 1:
            url = requests.Request("GET", self.hops[-1]).prepare().url or ""
            with self._get(url) as response:
                if self.proxy and response.status_code == 407:
                    raise requests.exceptions.ProxyError
                if not response.is_redirect:
                    _check_status(response)
                    return Download(self.hops, response.headers.get("Content-Type", "").lower(), _body(response))
                self.hops.append(urljoin(url, super().get_redirect_target(response)))
        raise SidekickError(f"{self.hops[0]} redirects more than {MAX_REDIRECTS} times. {TRY_THE_BROWSER}")

    def _get(self, url: str) -> requests.Response:
        """Connects to the very address that was checked, since a second look-up could give a private one."""
        addresses, parts = check_url(url), urlsplit(url)
        self.proxy = proxy_to(parts.scheme, parts.hostname or "", port_of(parts), addresses)
        if not (self.proxy or addresses):
            raise not_found(parts.hostname or url)
        self.proxies = {"all": self.proxy.geturl()} if self.proxy else {}
        host = parts.netloc.rpartition("@")[2].removesuffix(":443" if parts.scheme == "https" else ":80")

        def get(address: str) -> requests.Response:
            self.address = address
            return self.get(url, headers={"Host": host}, stream=True, timeout=SILENCE_SECONDS)

        *others, last = [""] if self.proxy else ipv4_first(addresses)
        for address in others:
            with suppress(requests.ConnectionError):
                return get(address)
        try:
            return get(last)
        except requests.ConnectionError as error:
            if not (error.args and isinstance(error.args[0], urllib3.exceptions.ProtocolError)):
                raise
            return get(last)  # the site may have closed a kept connection just as it was used again


def download(url: str, pools: urllib3.PoolManager | None = None) -> Download:
    """Blocks. `pools` keeps connections open from one download to the next."""
    session = _Session(pools)
    hops = session.hops = [url]
    try:
        return session.within(DOWNLOAD_SECONDS, session.follow)
    except SidekickError:
        raise
    except requests.exceptions.SSLError:
        raise SidekickError(f"{hops[-1]} has no valid security certificate. Use another source.") from None
    except (requests.Timeout, urllib3.exceptions.TimeoutError, TimeoutError):
        raise SidekickError(f"{hops[-1]} took too long to answer. {TRY_THE_BROWSER}") from None
    except ValueError:
        raise SidekickError(f"“{hops[-1]}” is not a valid web address.") from None
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        if session.proxy and isinstance(error, requests.ConnectionError):
            raise failed(session.proxy, urlsplit(hops[-1]).hostname or "") from None
        raise SidekickError(f"The connection to {hops[-1]} failed or broke off. {TRY_THE_BROWSER}") from None


def _check_status(response: requests.Response) -> None:
    status = response.status_code
    if status == 429 or (status == 503 and "Retry-After" in response.headers):
        seconds = None
        with suppress(urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
            seconds = urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", ""))
        raise TooManyRequests(response.url, seconds)
    if status in (404, 410):
        raise SidekickError(f"{response.url} does not exist (HTTP {status}). Search for the right address.")
    if status >= 400:
        trouble = "has a fault" if status in (500, 502, 504) else "refuses this reader"
        raise SidekickError(f"{response.url} {trouble} (HTTP {status}). {TRY_THE_BROWSER}")


def _body(response: requests.Response) -> bytes:
    limit = MAX_PAGE_BYTES if "html" in response.headers.get("Content-Type", "").lower() else MAX_FILE_BYTES
    body = bytearray()
    while max(len(body), response.raw.length_remaining or 0) <= limit:
        if not (chunk := response.raw.read1(256 * 1024, decode_content=True)):
            return bytes(body)
        body += chunk
    raise SidekickError(f"{response.url} is over the limit of {limit // MEGABYTE} MB. Use another source.")
