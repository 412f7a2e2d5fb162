"""Launching the page: open to this machine, and behind a login for every other."""

import argparse
import inspect
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import gradio as gr
from starlette.middleware import Middleware

from sidekick import warm_up
from sidekick_app.server import gradio_internals, invitation
from sidekick_app.server.gatekeeper import Gatekeeper
from sidekick_app.server.scheduler import start_scheduler
from sidekick_app.terminal import prepare_terminal
from sidekick_core.errors import SidekickError
from sidekick_core.net.addresses import forbid_own_host, forbid_own_port, is_loopback
from sidekick_core.settings import Settings
from sidekick_core.storage.database import database

# Server-side rendering and static workers would answer on ports of their own, past the gatekeeper.
_ALWAYS = {"run_history": False, "enable_monitoring": False, "ssr_mode": False, "num_workers": 0}
_PASSWORD_UNUSED = (
    "SIDEKICK_PASSWORD is not asked for, since only this machine can reach the page. "
    "To have it asked here too, add --login (login=True in Python)."
)


def reach(options: Mapping[str, Any], settings: Settings, hosted: bool) -> dict[str, Any]:
    """The launch options that decide who can reach the page, with Gradio's defaults spelled out."""
    share = options.get("share")
    return {
        "share": hosted or settings.get("GRADIO_SHARE").lower() == "true" if share is None else share,
        "server_name": options.get("server_name") or settings.get("GRADIO_SERVER_NAME", "127.0.0.1"),
        "root_path": options.get("root_path") or settings.get("GRADIO_ROOT_PATH"),
    }


def is_exposed(options: Mapping[str, Any], settings: Settings, hosted: bool) -> bool:
    """Whether another machine could reach the page. A hosted notebook and a root path both mean a proxy."""
    given = reach(options, settings, hosted)
    return bool(hosted or given["share"] or given["root_path"] or not is_loopback(given["server_name"]))


class GuardedBlocks(gr.Blocks):
    """Blocks that are safe to launch with any options."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{**options, "analytics_enabled": False})
        self._login_lines: list[str] = []
        self._opened = False

    def launch(self, *args: Any, login: bool = False, **kwargs: Any) -> Any:
        """With `login`, the password is asked for even where only this machine can reach the page."""
        options = inspect.signature(super().launch).bind(*args, **kwargs).arguments
        settings, hosted = Settings.current(), gradio_internals.is_hosted_notebook()
        database()  # a damaged one is refused here, once, and not by every request
        # Gradio would keep a running server with its old options, and open a tunnel to it with no login.
        self.close(verbose=False)

        options |= _ALWAYS | reach(options, settings, hosted)
        options["auth"] = options.get("auth") or None
        self._login_lines, self._opened = [], False
        if not options["auth"] and not options.get("auth_dependency"):
            if login or is_exposed(options, settings, hosted):
                self._add_login(options, settings)
            elif settings.get("SIDEKICK_PASSWORD"):
                self._login_lines = [_PASSWORD_UNUSED]
        if options["auth"] and options.get("inline") is None:
            options["inline"] = False  # browsers withhold the login's cookie from a frame

        app_kwargs = options.get("app_kwargs") or {}
        middleware = [Middleware(Gatekeeper), *(app_kwargs.get("middleware") or [])]
        options["app_kwargs"] = {**app_kwargs, "middleware": middleware}
        blocked = options.get("blocked_paths") or filter(None, settings.get("GRADIO_BLOCKED_PATHS").split(","))
        options["blocked_paths"] = [*map(str.strip, blocked), str(settings.home), str(Path(".env").absolute())]

        launched = super().launch(**options)
        self._open()
        return launched

    def block_thread(self) -> None:
        self._open()  # in a script, Gradio's launch ends here and does not return
        super().block_thread()

    def close(self, verbose: bool = True) -> None:
        """Also end the tunnel, which Gradio would leave pointing at whatever takes the port next."""
        gradio_internals.end_tunnel(self)
        self.share_url = None
        super().close(verbose)

    def _add_login(self, options: dict[str, Any], settings: Settings) -> None:
        chosen = settings.get("SIDEKICK_PASSWORD")
        password = chosen or invitation.new_password()
        options["auth"] = invitation.password_check(password)
        options.setdefault("auth_message", f"Log in as “{invitation.USERNAME}”, with the password for this link.")
        self._login_lines = [
            f"Username: {invitation.USERNAME}",
            f"Password: {'the one in SIDEKICK_PASSWORD' if chosen else password}",
        ]

    def _open(self) -> None:
        """What has to wait until the server has its port and its link."""
        if self._opened or not self.local_url:
            return
        self._opened = True
        # With `share` set, Gradio's page loads its scripts from a CDN, which the content policy forbids.
        self.share = False
        gradio_internals.calm_idle_queue(self)
        forbid_own_port(self.server_port)
        if self.share_url:
            forbid_own_host(urlsplit(self.share_url).hostname or "")
        start_scheduler()
        warm_up()
        links = [self.share_url] if self.share_url else invitation.network_links(self.local_url, self.server_name)
        for line in [*(f"Link:     {link}" for link in links), *self._login_lines]:
            print(line, flush=True)
        if links:
            invitation.show_qr_code(links[0])


def _port(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 65536):
        raise argparse.ArgumentTypeError(f"a port (--port or GRADIO_SERVER_PORT) is from 1 to 65535, not “{text}”")
    return int(text)


def serve(ui: GuardedBlocks, launch_style: Mapping[str, Any], argv: Sequence[str] | None = None) -> None:
    """Run the page as a command, until Ctrl-C."""
    prepare_terminal()
    parser = argparse.ArgumentParser(description="Open Sidekick's page.")
    parser.add_argument("--share", action="store_true", default=None, help="make a public link, with a password")
    parser.add_argument("--login", action="store_true", help="ask for a password on this machine too")
    parser.add_argument(
        "--port",
        type=_port,
        default=Settings.current().get("GRADIO_SERVER_PORT") or None,
        help="default: GRADIO_SERVER_PORT, or the first free port from 7860",
    )
    given = parser.parse_args(argv)
    try:
        with suppress(KeyboardInterrupt):
            chosen = {"share": given.share, "login": given.login, "server_port": given.port}
            ui.launch(**launch_style, **chosen, prevent_thread_lock=True, quiet=True)
            print(f"Sidekick is running at {ui.local_url} (Ctrl-C ends it)")
            while ui.is_running:
                time.sleep(0.2)
    except SidekickError as error:
        sys.exit(str(error))
    except OSError as error:
        if given.port and "empty port" in str(error):
            sys.exit(
                f"Port {given.port} is in use or not allowed. If Sidekick is not running there, try another --port."
            )
        sys.exit(f"Sidekick could not start: {error}")
    finally:
        ui.close(verbose=False)
