"""What the apps share: installing, a fresh copy on a free port, and the user's login."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import requests

from tests.support.mail import free_port

PASSWORD = "lantern-moss-42"


def installed(name):
    """Where an app's programs are kept between runs."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sidekick-bench", name)


def command(*words, **options):
    if not shutil.which(words[0]):
        sys.exit(f"The errands on real apps need {words[0]}.")
    done = subprocess.run([*map(str, words)], capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{done.stdout[-1000:]}{done.stderr[-2000:]}")


def debian_packages(*names):
    if shutil.which("dpkg") and subprocess.run(["dpkg", "-s", *names], capture_output=True).returncode == 0:
        return
    print(f"Installing {', '.join(names)}", file=sys.stderr)
    as_root = [*["sudo"] * (os.geteuid() != 0), "env", "DEBIAN_FRONTEND=noninteractive"]
    command(*as_root, "apt-get", "update")
    command(*as_root, "apt-get", "install", "-y", "--no-install-recommends", *names)


def npm_package(name, version):
    home = installed(name.replace("/", "-"))
    if not (home / "node_modules" / name).exists():
        print(f"Installing {name}", file=sys.stderr)
        home.mkdir(parents=True, exist_ok=True)
        command("npm", "install", "--no-audit", "--no-fund", "--prefix", home, f"{name}@{version}")
    return home / "node_modules" / name


def rows(database, query):
    with closing(sqlite3.connect(database, timeout=30)) as connection:
        return connection.execute(query).fetchall()


class App:
    """Entering one starts it with fresh data. It is known as NAME.test, which `closed_web` leads to loopback."""

    name = ""

    def start(self):
        raise NotImplementedError

    def data(self):
        """All that lasts, as a flat dict. Baskets, read marks and view settings are left out."""
        raise NotImplementedError

    def sign_in(self):
        """Leave the user's login in `self.http`, if the app has one."""

    def serve(self, *words, env=None):
        log = self.cleanup.enter_context((self.folder / "server.log").open("w"))
        process = subprocess.Popen(
            [*map(str, words)], cwd=self.folder, env=os.environ | (env or {}), stdout=log, stderr=log
        )
        self.cleanup.callback(process.wait)
        self.cleanup.callback(process.kill)
        while process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.1)
        sys.exit(f"{self.name} did not start:\n{Path(log.name).read_text()[-2000:]}")

    def serve_php(self, root, *options, env=None):
        self.serve("php", "-d", "display_errors=0", *options, "-S", f"127.0.0.1:{self.port}", "-t", root, env=env)

    def login(self):
        """As a browser would store it."""
        self.sign_in()
        usual = {"domain": f"{self.name}.test", "expires": -1, "httpOnly": True, "secure": False, "sameSite": "Lax"}
        cookies = [usual | {"name": one.name, "value": one.value, "path": one.path} for one in self.http.cookies]
        return {"cookies": cookies, "origins": []}

    def __enter__(self):
        with ExitStack() as self.cleanup:
            self.folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix=f"{self.name}-")))
            self.port = free_port()
            self.link = f"http://{self.name}.test:{self.port}"
            self.http = self.cleanup.enter_context(requests.Session())
            self.http.trust_env = False
            self.start()
            self.cleanup = self.cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self.cleanup.close()
