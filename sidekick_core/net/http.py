"""`requests` with a deadline for the whole exchange. Its own timeout starts again at every byte that arrives."""

import contextvars
import socket
import ssl
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import requests
from requests.adapters import HTTPAdapter
from urllib3 import PoolManager
from urllib3.connection import HTTPConnection, HTTPSConnection

T = TypeVar("T")
_session: contextvars.ContextVar["Session"] = contextvars.ContextVar("session")


def request(method: str, url: str, *, seconds: float, **options: Any) -> requests.Response:
    """`requests.request`, with the reply read whole within `seconds`.

    Raises `requests.ConnectTimeout` if nothing can have been sent by then, and otherwise `requests.ReadTimeout`.
    """
    session = Session()
    return session.within(seconds, lambda: session.request(method, url, timeout=seconds, **options))


class Session(requests.Session):
    """For one use of `within`. It trusts the system's certificates as well as those of `requests`.

    Given `pools`, it takes its connections from there and leaves them open for the next session.
    """

    def __init__(self, pools: PoolManager | None = None) -> None:
        super().__init__()
        self.address = ""  # if set, the IP address to connect to, whatever the URL's host would be looked up as
        self._socket: socket.socket | None = None
        self._ended = False
        self._ending = threading.Lock()
        for scheme in ("http://", "https://"):
            self.mount(scheme, _Adapter(pools))

    def within(self, seconds: float, exchange: Callable[[], T]) -> T:
        outcome: Future[T] = Future()

        def work() -> None:
            _session.set(self)
            try:
                with self:
                    outcome.set_result(exchange())
            except BaseException as error:
                outcome.set_exception(error)

        # On a thread of its own, since nothing can interrupt the look-up of a name.
        threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
        is_done = False
        try:
            is_done = bool(wait([outcome], seconds).done)
        finally:
            self._end(cut_off=not is_done)
        if is_done:
            return outcome.result()
        raise (requests.ReadTimeout if self._socket else requests.ConnectTimeout)(f"No answer in {seconds:g} s.")

    def watch(self, opened: socket.socket) -> None:
        """Keeps a copy of the socket that a request is about to use, by which it can be cut off."""
        with self._ending:
            if self._ended:
                raise TimeoutError
            if self._socket:
                self._socket.close()
            self._socket = socket.socket(fileno=socket.dup(opened.fileno()))

    def _end(self, cut_off: bool) -> None:
        with self._ending:
            self._ended = True
        if self._socket:
            with self._socket, suppress(OSError):
                if cut_off:
                    self._socket.shutdown(socket.SHUT_RDWR)


class _Watched(HTTPConnection):
    def connect(self) -> None:
        if isinstance(self, HTTPSConnection):
            import truststore

            self.ssl_context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        super().connect()

    def request(self, *args: Any, **kwargs: Any) -> None:
        if self.is_closed:
            self.connect()
        _session.get().watch(self.sock)
        super().request(*args, **kwargs)


@cache
def _watched(usual: type[HTTPConnection]) -> type[HTTPConnection]:
    return type(usual.__name__, (_Watched,) if usual is HTTPConnection else (_Watched, usual), {})


class _Adapter(HTTPAdapter):
    def __init__(self, pools: PoolManager | None) -> None:
        super().__init__()
        self._kept = pools

    def get_connection_with_tls_context(self, request: Any, verify: Any, proxies: Any = None, cert: Any = None) -> Any:
        if address := _session.get().address:
            host, options = self.build_connection_pool_key_attributes(request, verify, cert)
            name = {"server_hostname": host["host"]} if host["scheme"] == "https" else {}
            pools = self._kept or self.poolmanager
            pool: Any = pools.connection_from_host(address, host["port"], host["scheme"], {**options, **name})
        else:
            pool = super().get_connection_with_tls_context(request, verify, proxies, cert)
        pool.ConnectionCls = _watched(type(pool).ConnectionCls)
        return pool
