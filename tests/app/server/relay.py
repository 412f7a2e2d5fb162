"""A loopback relay in the place of Gradio's tunnel. Like the real one, it keeps the Host and adds X-Forwarded-*."""

import socket
import socketserver
import threading
from contextlib import suppress

from gradio.tunneling import CURRENT_TUNNELS

HOST = "phone.localhost"  # Chromium keeps every *.localhost on loopback; to Sidekick it is a foreign name


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, local_port, share_token):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.local_port, self.share_token = local_port, share_token
        self.port = self.server_address[1]
        self.is_open = True
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def kill(self):
        self.is_open = False
        self.shutdown()
        self.server_close()


def setup_tunnel(local_port, share_token, **_):
    CURRENT_TUNNELS.append(relay := Relay(local_port, share_token))
    return f"http://{HOST}:{relay.port}"


class _Forwarder(socketserver.StreamRequestHandler):
    def handle(self):
        head = []
        while (line := self.rfile.readline()).strip():
            if not line.lower().startswith(b"connection:"):
                head.append(line)
        # One request a connection, so that each gets these headers.
        added = (
            f"Connection: close\r\nX-Forwarded-For: 192.0.2.7\r\nX-Forwarded-Host: {HOST}:{self.server.port}\r\n\r\n"
        )
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.local_port)) as page:
            if head:
                page.sendall(b"".join(head) + added.encode())
                threading.Thread(target=_copy, args=(self.rfile.read1, page), daemon=True).start()
                _copy(page.recv, self.connection)
                self.connection.shutdown(socket.SHUT_RDWR)


def _copy(read, destination):
    with suppress(OSError, ValueError):
        while data := read(65536):
            destination.sendall(data)
