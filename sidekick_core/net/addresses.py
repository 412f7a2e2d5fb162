"""Which addresses the worker may reach: public ones and those in SIDEKICK_ALLOW_HOSTS, but never Sidekick's own page.

The rule is applied to what a name resolves to. Connect to an address that `check_host` returned, since a
second look-up may give another answer.
"""

import os
import re
import socket
from collections.abc import Collection, Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

import psutil

from sidekick_core.errors import SidekickError
from sidekick_core.net.system_proxy import authority, proxy_for
from sidekick_core.settings import Settings

_NAT64 = ip_network("64:ff9b::/96")
_STAND_INS = ip_network("198.18.0.0/15")  # what some VPNs answer for every name, to look it up themselves later
_PUBLIC_NAME = re.compile(
    r".+\.(?!(?:local|localhost|localdomain|lan|home|arpa|internal|intranet|corp|private)$)[a-z][\w-]+"
)
_OWN_PAGE = "That address is Sidekick's own page, which the worker may never open."
_own_hosts: set[str] = set()


def forbid_own_port(port: int) -> None:
    """Keep every Sidekick process that shares this home off a port of this machine, while this process lives."""
    marker = _port_marker(port)
    marker.parent.mkdir(exist_ok=True)
    marker.write_text(str(os.getpid()), encoding="utf-8")


def forbid_own_host(host: str) -> None:
    """Keep the worker off a public name that leads to the page, such as that of a share link."""
    _own_hosts.add(_plain(host))


def is_loopback(host: str) -> bool:
    """By its spelling alone: a name that merely resolves to this machine may be somebody else's."""
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_public(address: str) -> bool:
    ip = _unwrapped(address)
    return ip.is_global and not (ip.is_multicast or ip.is_reserved or getattr(ip, "is_site_local", False))


def allowed_hosts(setting: str) -> set[tuple[str, int | None]]:
    """The hosts of SIDEKICK_ALLOW_HOSTS, each with its port or None for any. Whole URLs are understood too."""
    hosts: set[tuple[str, int | None]] = set()
    for entry in setting.replace(",", " ").replace(";", " ").split():
        bare_ipv6 = entry.count(":") > 1 and "[" not in entry and "/" not in entry
        try:
            parts = urlsplit(entry if "://" in entry else f"//[{entry}]" if bare_ipv6 else f"//{entry}")
            hosts.add((_plain(parts.hostname or ""), parts.port))
        except ValueError:
            raise SidekickError(f"“{entry}” in SIDEKICK_ALLOW_HOSTS is not a host or host:port.") from None
    return hosts


def may_reach(host: str, port: int, addresses: Iterable[str], allowed: Collection[tuple[str, int | None]]) -> bool:
    """The rule itself, for a host that resolves to these addresses."""

    def listed(name: str) -> bool:
        return (_plain(name), port) in allowed or (_plain(name), None) in allowed

    return listed(host) or all(_is_outside(host, address) or listed(address) for address in addresses)


def check_host(host: str, port: int) -> list[str]:
    """The addresses of a host that may be visited, and none where only the proxy can find it. Blocks on the look-up."""
    if _plain(host) in _own_hosts:
        raise SidekickError(_OWN_PAGE)
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        if _PUBLIC_NAME.fullmatch(_plain(host)) and any(proxy_for(scheme, host, port) for scheme in ("https", "http")):
            return []
        raise not_found(host) from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if any(_unwrapped(address) in _STAND_INS for address in addresses):
        addresses = [address for address in addresses if ":" not in address] or addresses  # its IPv6 ones look private
    if _is_own_port(port) and any(map(_is_this_machine, addresses)):
        raise SidekickError(_OWN_PAGE)
    if not may_reach(host, port, addresses, allowed_hosts(Settings.current().get("SIDEKICK_ALLOW_HOSTS"))):
        raise SidekickError(
            f"{host} is a local or private address, which Sidekick does not visit. "
            f"The user can allow it by adding {authority(host, port)} to SIDEKICK_ALLOW_HOSTS."
        )
    return addresses


def not_found(host: str) -> SidekickError:
    return SidekickError(f"The site {host} was not found. Check the address and the connection.")


def proxy_to(scheme: str, host: str, port: int, addresses: list[str]) -> SplitResult | None:
    """The system's proxy, for a host that has passed `check_host`. An allowed private one is reached directly."""
    return proxy_for(scheme, host, port) if all(_is_outside(host, address) for address in addresses) else None


def port_of(parts: SplitResult) -> int:
    return parts.port or (443 if parts.scheme == "https" else 80)


def check_url(url: str) -> list[str]:
    """`check_host` for a web address."""
    try:
        parts = urlsplit(url)
        port = port_of(parts)
    except ValueError:
        raise SidekickError(f"“{url}” is not a valid web address.") from None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise SidekickError(f"“{url}” is not a web address. Give one that starts with https:// or http://.")
    return check_host(parts.hostname, port)


def ipv4_first(addresses: list[str]) -> list[str]:
    """A network with broken IPv6 would make every connection wait."""
    return sorted(addresses, key=lambda address: ":" in address)


def _is_outside(host: str, address: str) -> bool:
    """A VPN's stand-in says nothing of where it leads, so there the name decides."""
    return is_public(address) or (_unwrapped(address) in _STAND_INS and bool(_PUBLIC_NAME.fullmatch(_plain(host))))


def _plain(host: str) -> str:
    return host.lower().rstrip(".")


def _unwrapped(address: str) -> IPv4Address | IPv6Address:
    """An IPv6 address that only carries an IPv4 address counts as that one."""
    ip = ip_address(address.partition("%")[0])
    if isinstance(ip, IPv4Address):
        return ip
    return IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour or ip


def _port_marker(port: int) -> Path:
    return Settings.current().home / "ports" / str(port)


def _is_own_port(port: int) -> bool:
    marker = _port_marker(port)
    return marker.exists() and psutil.pid_exists(int(marker.read_text(encoding="utf-8") or os.getpid()))


def _is_this_machine(address: str) -> bool:
    ip = _unwrapped(address)
    ours = {entry.address.partition("%")[0] for entries in psutil.net_if_addrs().values() for entry in entries}
    return ip.is_loopback or ip.is_unspecified or str(ip) in ours
