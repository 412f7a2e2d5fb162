"""The browser's only way out: a SOCKS5 proxy that applies the address rule to every connection.

Redirects, frames, images, workers and websockets all pass here, and names are resolved here, once.
"""

import asyncio
from collections import deque
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from sidekick_core.errors import SidekickError
from sidekick_core.net.addresses import check_host, port_of

_NO_AUTHENTICATION = b"\x05\x00"
_CONNECTED, _REFUSED = (bytes([5, code, 0, 1, 0, 0, 0, 0, 0, 0]) for code in (0, 2))
_CONNECT_SECONDS = 15


class Proxy:
    def __init__(self) -> None:
        self.failures: deque[tuple[str, int, str]] = deque(maxlen=200)  # host, port and why, for the model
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
        wanted = (parts.hostname, port_of(parts))
        return next((why for host, port, why in reversed(self.failures) if (host, port) == wanted), "")

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writers.add(writer)
        try:
            with suppress(OSError, EOFError, ValueError):
                host, port = await _handshake(reader, writer)
                try:
                    site_reader, site_writer = await _connect(host, port)
                except SidekickError as error:
                    self.failures.append((host, port, str(error)))
                    writer.write(_REFUSED)
                    return
                writer.write(_CONNECTED)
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


async def _connect(host: str, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    # IPv4 first, since a network with broken IPv6 would make every connection wait.
    for address in sorted(await asyncio.to_thread(check_host, host, port), key=lambda address: ":" in address):
        with suppress(OSError):
            return await asyncio.wait_for(asyncio.open_connection(address, port), _CONNECT_SECONDS)
    raise SidekickError(f"The site {host} does not answer.")


async def _pipe(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
    writer.close()
