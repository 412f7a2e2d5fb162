"""Finds Chrome, Edge or Chromium, or downloads Chromium."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from platformdirs import user_cache_path

from sidekick_core.browser.runtime import processes
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings

_COMMANDS = ("google-chrome", "google-chrome-stable", "microsoft-edge", "chromium", "chromium-browser")
_MAC_APPS = ("Google Chrome", "Microsoft Edge", "Chromium")
_WINDOWS_ROOTS = ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")
_WINDOWS_APPS = ("Google/Chrome/Application/chrome.exe", "Microsoft/Edge/Application/msedge.exe")
_DOWNLOADED = ("chrome-linux*/chrome", "chrome-win*/chrome.exe", "chrome-mac*/*.app/Contents/MacOS/*")


def find_browser() -> str | None:
    if chosen := Settings.current().get("SIDEKICK_BROWSER"):
        path = Path(chosen.strip('"')).expanduser()
        if found := shutil.which(str(_inside_app(path) if path.suffix == ".app" else path)):
            return str(Path(found).absolute())
        raise SidekickError(f"SIDEKICK_BROWSER is “{chosen}”, but no program is there. Correct it or remove it.")
    return next(filter(None, (shutil.which(str(candidate)) for candidate in _candidates())), None)


def has_screen() -> bool:
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def playwright_command(*arguments: str) -> list[str]:
    """Node itself. Through Python, under the Windows service, it would get a console in place of our pipes."""
    from playwright._impl._driver import compute_driver_executable

    return [*compute_driver_executable(), *arguments]


async def install_browser(report: Callable[[str], None]) -> str:
    """Download Playwright's Chromium, reporting progress, and return its path."""
    report("Downloading a browser (needed only once)…")
    installer = await asyncio.create_subprocess_exec(
        *playwright_command("install", "--no-shell", "chromium"),
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    assert installer.stdout
    try:
        async for line in installer.stdout:
            if progress := re.search(r"\d+% of [\d.]+ \w+", line.decode(errors="replace")):
                report(f"Downloading a browser (needed only once): {progress[0]}")
        await installer.wait()
    finally:
        report("")
        if installer.returncode is None:
            processes.end(processes.family(installer.pid))
    if found := find_browser():
        return found
    raise SidekickError(
        "No browser was found, and downloading one failed. Install Chrome, Edge or Chromium, run "
        "`uv run playwright install chromium`, or set SIDEKICK_BROWSER to a browser's path. "
        "Everything else works without one, including reading pages."
    )


def _inside_app(app: Path) -> Path:
    return app / "Contents" / "MacOS" / app.stem


def _candidates() -> Iterator[Path | str]:
    yield from _COMMANDS
    for name in _MAC_APPS:
        yield from (_inside_app(root / "Applications" / f"{name}.app") for root in (Path("/"), Path.home()))
    for app in _WINDOWS_APPS:
        yield from (Path(os.environ[root], app) for root in _WINDOWS_ROOTS if root in os.environ)
    cache = os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or user_cache_path("ms-playwright", False, opinion=False)
    for marker in sorted(Path(cache).glob("chromium-*/INSTALLATION_COMPLETE"), reverse=True):
        for pattern in _DOWNLOADED:
            yield from marker.parent.glob(pattern)
