"""What somebody needs to open the page from another device: its link, a password and a QR code."""

import asyncio
import secrets
import socket
import sys
from collections.abc import Awaitable, Callable

import psutil
import segno

from sidekick_core.net.addresses import is_loopback

USERNAME = "sidekick"
SECONDS_AFTER_WRONG_PASSWORD = 1.0
_UNMISTAKABLE = "abcdefghjkmnpqrstuvwxyz23456789"


def new_password() -> str:
    """79 random bits, in a form that is easy to type on a phone."""
    return "-".join("".join(secrets.choice(_UNMISTAKABLE) for _ in range(4)) for _ in range(4))


def password_check(password: str) -> Callable[[str, str], Awaitable[bool]]:
    """For Gradio's `auth`. Its form also wants a name, which phones capitalise, so any name will do."""
    one_at_a_time = asyncio.Lock()

    async def check(_name: str, typed: str) -> bool:
        async with one_at_a_time:
            if secrets.compare_digest(typed.strip().encode(), password.encode()):
                return True
            await asyncio.sleep(SECONDS_AFTER_WRONG_PASSWORD)
            return False

    return check


def network_links(local_url: str, server_name: str) -> list[str]:
    """The addresses at which other devices on the network find a server that listens on `server_name`."""
    if server_name != "0.0.0.0":
        return [] if is_loopback(server_name) else [local_url]
    own = [a.address for card in psutil.net_if_addrs().values() for a in card if a.family == socket.AF_INET]
    return [local_url.replace("localhost", address) for address in own if not is_loopback(address)]


def show_qr_code(link: str) -> None:
    code = segno.make_qr(link)
    if (ipython := sys.modules.get("IPython")) and ipython.get_ipython():
        from IPython.display import Image, display

        display(Image(url=code.png_data_uri(scale=6), alt=f"QR code for {link}"))
        return
    # The small form is drawn with half blocks, which the older Windows code pages lack.
    code.terminal(compact=(sys.stdout.encoding or "").lower().startswith("utf"), border=2)
