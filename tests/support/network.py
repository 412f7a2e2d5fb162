"""A company's network or a VPN, in which every connection really goes to one server on loopback."""

import asyncio
import selectors
import socket
import socketserver
import threading
from base64 import b64encode
from contextlib import suppress

import pytest
import trustme

from tests.support.http import Server

LOGIN = "ann:p%40ss"


class Network:
    """`names` is all that can be looked up. `dialled` lists the addresses that were asked for, other than loopback."""

    def __init__(self, monkeypatch):
        self.names, self.dialled, self.proxied = {}, [], []
        self.authority = trustme.CA()
        self.site = Server({"/": "<p>Open today</p>"})
        self.secure_site = Server({"/": "<p>Open securely</p>"}, self.authority.issue_cert("shop.example"))
        self._proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Proxy)
        self._proxy.network, self._proxy.daemon_threads = self, True
        self.proxy = f"127.0.0.1:{self._proxy.server_address[1]}"
        threading.Thread(target=self._proxy.serve_forever, args=(0.02,), daemon=True).start()

        connect, open_connection = socket.socket.connect, asyncio.open_connection
        monkeypatch.setattr(socket, "getaddrinfo", self._look_up)
        monkeypatch.setattr(socket.socket, "connect", lambda opened, to: connect(opened, self._really(to)))
        # On Windows, asyncio connects without that method.
        monkeypatch.setattr(asyncio, "open_connection", lambda *to, **more: open_connection(*self._really(to), **more))

    def loopback_for(self, port):
        return "127.0.0.1", int((self.secure_site if port == 443 else self.site).host.split(":")[1])

    def close(self):
        self._proxy.shutdown()
        self._proxy.server_close()
        self.site.close()
        self.secure_site.close()

    def _look_up(self, host, port, *_, **__):
        if not (addresses := [host] if host[0].isdigit() else self.names.get(host)):
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port)) for address in addresses]

    def _really(self, to):
        if not to or not isinstance(to, tuple) or to[0] == "127.0.0.1":
            return to
        self.dialled.append(to[0])
        return self.loopback_for(to[1])


class _Proxy(socketserver.StreamRequestHandler):
    """Speaks SOCKS5 and HTTP. As Squid does, the latter wants a login and whole addresses, and tunnels only to 443."""

    rbufsize = 0

    def handle(self):
        with suppress(OSError):
            first = self.rfile.read(1)
            if opened := self._socks() if first == b"\x05" else self._http(first):
                host, port, head = opened
                self.server.network.proxied.append(host)
                with socket.create_connection(self.server.network.loopback_for(port)) as site:
                    site.sendall(head)
                    other = {site: self.request, self.request: site}
                    waiting = selectors.DefaultSelector()  # select() fails once a long run has many files open
                    for end in other:
                        waiting.register(end, selectors.EVENT_READ)
                    while data := (ready := waiting.select()[0][0].fileobj).recv(65536):
                        other[ready].sendall(data)

    def _socks(self):
        self.request.recv(256)
        self.request.sendall(b"\x05\x00")
        asked = self.request.recv(512)
        self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
        return asked[5:-2].decode(), int.from_bytes(asked[-2:]), b""

    def _http(self, head):
        while not head.endswith(b"\r\n\r\n"):
            if not (line := self.rfile.readline()):
                return None
            head += line
        method, target, _ = head.decode().split(" ", 2)
        if b64encode(b"ann:p@ss") not in head:
            return self.request.sendall(b"HTTP/1.1 407 Login\r\nContent-Length: 0\r\n\r\n")
        if method == "CONNECT" and target.endswith(":443"):
            self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            return target.removesuffix(":443"), 443, b""
        if target.startswith("http://"):
            return target.split("/")[2], 80, head
        return self.request.sendall(b"HTTP/1.1 403 Refused\r\nContent-Length: 0\r\n\r\n")


@pytest.fixture
def network(monkeypatch, tmp_path):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    made = Network(monkeypatch)
    made.authority.cert_pem.write_to_path(tmp_path / "company.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "company.pem"))
    yield made
    made.close()
