"""The proxy that the environment or the system's settings name, and a connection through it."""

import socket
from base64 import b64encode
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies

from sidekick_core.errors import SidekickError

# A SOCKS proxy is given the name to look up, as browsers do.
_SCHEMES = {"socks": "socks5h", "socks5": "socks5h", "socks4": "socks4a"}


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def proxy_for(scheme: str, host: str, port: int) -> SplitResult | None:
    proxies = getproxies()
    if not (written := proxies.get(scheme) or proxies.get("all")):
        return None
    from requests.utils import should_bypass_proxies

    if should_bypass_proxies(f"{scheme}://{authority(host, port)}", None):
        return None
    try:
        proxy = urlsplit(written if "://" in written else f"http://{written}")
        if proxy.hostname and proxy.port != 0:
            return proxy._replace(scheme=_SCHEMES.get(proxy.scheme, proxy.scheme))
    except ValueError:
        pass
    raise SidekickError(f"The system's proxy ({scheme.upper()}_PROXY) is not an address such as http://proxy:3128.")


def failed(proxy: SplitResult, host: str) -> SidekickError:
    return SidekickError(
        f"The system's proxy at {proxy.hostname} gave no connection to {host}. "
        "It may be down, block that site, or want a login in its address (http://user:password@proxy:3128)."
    )


def tunnel(proxy: SplitResult, host: str, port: int, timeout: float) -> socket.socket:
    import socks

    kinds = {"http": socks.HTTP, "socks5h": socks.SOCKS5, "socks4a": socks.SOCKS4}
    if proxy.scheme not in kinds:
        raise SidekickError(f"The browser can use an http:// or socks5:// proxy, but not one with {proxy.scheme}://.")
    user, password = unquote(proxy.username or ""), unquote(proxy.password or "")
    try:
        opened = socks.create_connection(
            (host, port),
            timeout,
            proxy_type=kinds[proxy.scheme],
            proxy_addr=proxy.hostname,
            proxy_port=proxy.port or (80 if proxy.scheme == "http" else 1080),
            proxy_username=user,
            proxy_password=password,
        )
    except OSError:
        raise failed(proxy, host) from None
    return socket.socket(fileno=opened.detach())


def addressed_to(proxy: SplitResult, head: bytes, host: str, port: int) -> bytes:
    """The head of a plain HTTP request as a proxy takes it, since most open a tunnel only for HTTPS."""
    first, *headers = head.rstrip(b"\r\n").split(b"\r\n")
    method, _, target = first.partition(b" ")
    if not target.startswith(b"/"):
        raise ValueError("not a request for a path")
    # One request for each connection, so that nothing after this head needs rewriting.
    headers = [*(line for line in headers if not line.lower().startswith(b"connection:")), b"Connection: close"]
    if proxy.username:
        login = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
        headers.append(b"Proxy-Authorization: Basic " + b64encode(login.encode()))
    site = authority(host, port).removesuffix(":80").encode()
    return b"\r\n".join([method + b" http://" + site + target, *headers, b"", b""])
