"""`requests` with a deadline for the whole exchange. Its own timeout starts again at every byte that arrives."""

import contextvars
import socket
import ssl
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, TypeVar

import requests
from requests.adapters import HTTPAdapter

T = TypeVar("T")


def request(method: str, url: str, *, seconds: float, **options: Any) -> requests.Response:
    """`requests.request`, with the reply read whole within `seconds`.

    Raises `requests.ConnectTimeout` if nothing can have been sent by then, and otherwise `requests.ReadTimeout`.
    """
    session = Session()
    return session.within(seconds, lambda: session.request(method, url, timeout=seconds, **options))


class Session(requests.Session):
    """For one use of `within`. It trusts the system's certificates as well as those of `requests`."""

    def __init__(self) -> None:
        super().__init__()
        self._sockets: list[socket.socket] = []
        self._ended = False
        self._ending = threading.Lock()
        for scheme in ("http://", "https://"):
            self.mount(scheme, _Adapter(self._watched_socket))

    def within(self, seconds: float, exchange: Callable[[], T]) -> T:
        outcome: Future[T] = Future()

        def work() -> None:
            try:
                with self:
                    outcome.set_result(exchange())
            except BaseException as error:
                outcome.set_exception(error)

        # On a thread of its own, since nothing can interrupt the look-up of a name.
        threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
        try:
            if wait([outcome], seconds).done:
                return outcome.result()
        finally:
            self._cut_off()
        raise (requests.ReadTimeout if self._sockets else requests.ConnectTimeout)(f"No answer in {seconds:g} s.")

    def open_socket(self, host: str, port: int, usual: Callable[[], socket.socket]) -> socket.socket:
        return usual()

    def _watched_socket(self, host: str, port: int, usual: Callable[[], socket.socket]) -> socket.socket:
        opened = self.open_socket(host, port, usual)
        with self._ending:
            if self._ended:
                opened.close()
                raise TimeoutError
            self._sockets.append(socket.fromfd(opened.fileno(), opened.family, opened.type))  # TLS takes the original
        return opened

    def _cut_off(self) -> None:
        with self._ending:
            self._ended = True
        for opened in self._sockets:
            with opened, suppress(OSError):
                opened.shutdown(socket.SHUT_RDWR)


class _Adapter(HTTPAdapter):
    def __init__(self, open_socket: Callable[[str, int, Callable[[], socket.socket]], socket.socket]) -> None:
        super().__init__()
        self._open_socket = open_socket

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, options = super().build_connection_pool_key_attributes(request, verify, cert)
        if verify and host["scheme"] == "https":
            import truststore

            options["ssl_context"] = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return host, options

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **kwargs)
        usual, open_socket = type(pool).ConnectionCls, self._open_socket

        # urllib3 has no public way to reach a connection's socket before the reply begins.
        def new_socket(connection: Any) -> socket.socket:
            return open_socket(connection.host, connection.port, lambda: usual._new_conn(connection))

        pool.ConnectionCls = type(usual.__name__, (usual,), {"_new_conn": new_socket})
        return pool
