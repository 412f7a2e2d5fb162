"""The browser's only way out: a SOCKS5 proxy that applies the address rule to every connection.

Redirects, frames, images, workers and websockets all pass here, and names are resolved here, once.
"""

import asyncio
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import SplitResult, urlsplit

from sidekick_core.errors import SidekickError
from sidekick_core.net.addresses import check_host, ipv4_first, not_found, port_of, proxy_to
from sidekick_core.net.system_proxy import addressed_to, failed, tunnel

_NO_AUTHENTICATION = b"\x05\x00"
_CONNECTED, _REFUSED = (bytes([5, code, 0, 1, 0, 0, 0, 0, 0, 0]) for code in (0, 2))
_CONNECT_SECONDS = 15
_TLS = b"\x16"

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Proxy:
    def __init__(self) -> None:
        self.failures: dict[tuple[str | None, int], str] = {}  # by host and port, why it was not reached in this step
        self._writers: set[asyncio.StreamWriter] = set()

    async def start(self) -> str:
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        return f"socks5://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    def close(self) -> None:
        self._server.close()
        for writer in self._writers:
            writer.close()

    def why_unreachable(self, origin: str) -> str:
        """The reason for this site alone, since images, frames and Chromium's own requests fail at any time."""
        parts = urlsplit(origin)
        return self.failures.get((parts.hostname, port_of(parts)), "")

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writers.add(writer)
        try:
            with suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
                host, port = await _handshake(reader, writer)
                try:
                    site_reader, site_writer = await _open(host, port, reader, writer)
                except SidekickError as error:
                    self.failures[host, port] = str(error)
                    return
                await asyncio.gather(_pipe(reader, site_writer), _pipe(site_reader, writer))
        finally:
            self._writers.discard(writer)
            writer.close()


async def _handshake(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> tuple[str, int]:
    version, methods = await reader.readexactly(2)
    if version != 5:
        raise ValueError("not SOCKS5")
    await reader.readexactly(methods)
    writer.write(_NO_AUTHENTICATION)
    *_, kind = await reader.readexactly(4)
    if kind == 3:
        host = (await reader.readexactly((await reader.readexactly(1))[0])).decode("ascii")
    else:
        host = str(ip_address(await reader.readexactly(4 if kind == 1 else 16)))
    return host, int.from_bytes(await reader.readexactly(2))


async def _open(host: str, port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> Streams:
    """Answer the browser, and give the way to the site."""
    try:
        addresses, secure, plain = await asyncio.to_thread(_ways_to, host, port)
        if port == 443 or not (secure or plain):
            site = await _connect(host, port, addresses, secure)
            writer.write(_CONNECTED)
            return site
    except SidekickError:
        writer.write(_REFUSED)
        raise
    # A proxy treats HTTP and HTTPS differently, and only the browser's first bytes tell which this is.
    writer.write(_CONNECTED)
    if (sent := await reader.readexactly(1)) != _TLS:
        sent += await reader.readuntil(b"\r\n\r\n")
    proxy = secure if sent == _TLS else plain
    if proxy and proxy.scheme == "http" and sent != _TLS and b"\r\nupgrade:" not in sent.lower():
        sent = addressed_to(proxy, sent, host, port)
        if not (to_proxy := await _first_to_answer([proxy.hostname or ""], proxy.port or 80)):
            raise failed(proxy, host)
        site = to_proxy
    else:
        site = await _connect(host, port, addresses, proxy)
    site[1].write(sent)
    return site


def _ways_to(host: str, port: int) -> tuple[list[str], SplitResult | None, SplitResult | None]:
    addresses = check_host(host, port)
    return addresses, proxy_to("https", host, port, addresses), proxy_to("http", host, port, addresses)


async def _connect(host: str, port: int, addresses: list[str], proxy: SplitResult | None) -> Streams:
    if proxy:
        return await asyncio.open_connection(sock=await asyncio.to_thread(tunnel, proxy, host, port, _CONNECT_SECONDS))
    if site := await _first_to_answer(ipv4_first(addresses), port):
        return site
    raise SidekickError(f"The site {host} does not answer.") if addresses else not_found(host)


async def _first_to_answer(addresses: list[str], port: int) -> Streams | None:
    for address in addresses:
        with suppress(OSError):
            async with asyncio.timeout(_CONNECT_SECONDS):
                return await asyncio.open_connection(address, port)
    return None


async def _pipe(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
    writer.close()
