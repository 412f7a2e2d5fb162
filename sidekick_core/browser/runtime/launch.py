"""How Chromium is started, so that sites and networks take it for the user's own browser."""

import json
import os
import re
import shlex
import ssl
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

# WebRTC could otherwise send packets past the proxy. The two spellings are for a window and for none.
_FLAGS = [f"--{prefix}webrtc-ip-handling-policy=disable_non_proxied_udp" for prefix in ("", "force-")]
# The address bar's two pop-ups load at once, in a process that slows the start. This switch
# replaces Playwright's own, so the rest of the list is Playwright's.
FEATURES_OFF = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,"
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,"
    "LensOverlay,MediaRouter,PaintHolding,SuppressFullscreenFromUnfocusedView,ThirdPartyStoragePartitioning,"
    "AvoidCorsURLLoaderRestartOnRedirect,TcpPortRandomizationWin,OptimizationHints,NetworkTimeServiceQuerying,"
    "AimEnabled,PreconnectToSearch,msForceBrowserSignIn,msEdgeUpdateLaunchServicesPreferredVersion"
)
# Chromium names each system in one fixed way.
_SYSTEMS = {"darwin": "Macintosh; Intel Mac OS X 10_15_7", "win32": "Windows NT 10.0; Win64; x64"}
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----(.+?)-----END", re.DOTALL)
_USUAL_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem")


def launch_options(executable: str, proxy: str, scratch: Path, *, headless: bool, sandboxed: bool) -> dict[str, Any]:
    agent = user_agent(executable) if headless else ""
    return {
        "executablePath": _trusting_the_system(executable, scratch) if sys.platform == "linux" else executable,
        "headless": headless,
        "chromiumSandbox": sandboxed,
        "downloadsPath": str(scratch / "downloads"),
        "proxy": {"server": proxy, "bypass": "<-loopback>"},
        "args": [*_FLAGS, f"--disable-features={FEATURES_OFF}", *([f"--user-agent={agent}"] if agent else [])],
    }


def user_agent(executable: str) -> str:
    """What this browser calls itself when it has a window. Many sites refuse "HeadlessChrome"."""
    versions = ""
    with suppress(OSError, subprocess.SubprocessError):
        if sys.platform == "win32":  # where --version opens a window, but files beside the program bear its version
            versions = " ".join(path.name for path in Path(executable).parent.iterdir())
        else:
            asked = subprocess.run([executable, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
            versions = asked.stdout.decode(errors="replace")
    if not (major := max(map(int, re.findall(r"\b(\d+)(?:\.\d+){3}\b", versions)), default=0)):
        return ""
    system = _SYSTEMS.get(sys.platform, "X11; Linux x86_64")
    edge = f" Edg/{major}.0.0.0" if "edge" in Path(executable).name.lower() else ""
    return f"Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{major}.0.0.0 Safari/537.36{edge}"


def _trusting_the_system(executable: str, scratch: Path) -> str:
    """Only on Linux does Chromium pass over the system's certificates, so there its profile lists them.

    Playwright insists on an empty profile of its own. Of two such switches the last counts, which a script adds.
    """
    bundles = [Path(path) for path in (ssl.get_default_verify_paths().cafile, *_USUAL_BUNDLES) if path]
    bundle = next((path.read_text("ascii", "replace") for path in bundles if os.access(path, os.R_OK)), "")
    trusted = ["".join(body.split()) for body in _CERTIFICATE.findall(bundle)]
    profile, starter = scratch / "profile", scratch / "browser"
    (profile / "Default").mkdir(parents=True)
    (profile / "Default/Preferences").write_text(json.dumps({"certificates": {"ca_certificates": trusted}}), "ascii")
    last = shlex.quote(f"--user-data-dir={profile}")
    starter.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.quote(executable)} "$@" {last}\n'))
    starter.chmod(0o700)
    return str(starter) if os.access(starter, os.X_OK) else executable  # some systems run nothing from /tmp
