"""A real CalDAV server on loopback: Radicale, whose own files show what it holds.

with Radicale() as radicale:
    account = Calendars(radicale)
    account.add(event("Dentist", "20270105T090000Z", "20270105T100000Z"))
    os.environ.update(account.environment)
"""

import itertools
import logging
import re
import tempfile
import threading
from pathlib import Path
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import icalendar
import pytest
import requests
import tzlocal

PASSWORD = "äpp-password-4471€"
_numbers = itertools.count(1)


class _Threaded(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class _Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        pass


class Radicale:
    """`intercept(method, forward)` may stand between it and its clients, and gives (status, headers, body)."""

    def __init__(self):
        from radicale import config
        from radicale.app import Application

        self._folder = tempfile.TemporaryDirectory(prefix="radicale-")
        self.folder = Path(self._folder.name)
        self.users = self.folder / "users"
        self.users.touch()
        settings = config.load()
        auth = {"type": "htpasswd", "htpasswd_filename": str(self.users), "htpasswd_encryption": "plain", "delay": "0"}
        storage = {"filesystem_folder": str(self.folder)}
        settings.update({"auth": auth, "storage": storage, "server": {"delay_on_error": "0"}}, "test", privileged=True)
        logging.getLogger("radicale").setLevel(logging.ERROR)
        self._application = Application(settings)
        self.intercept = None
        self._http = make_server("127.0.0.1", 0, self._serve, _Threaded, _Quiet)
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def _serve(self, environment, begin):
        def forward():
            head = []
            body = b"".join(self._application(environment, lambda *given: head.extend(given)))
            return *head, body

        status, headers, body = self.intercept(environment["REQUEST_METHOD"], forward) if self.intercept else forward()
        begin(status, headers)
        return [body]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
        self._folder.cleanup()


class Calendars:
    """A new account on `radicale`, with one empty calendar, Home."""

    def __init__(self, radicale):
        self.radicale, self.user = radicale, f"owner{next(_numbers)}@home.example"
        with radicale.users.open("a", encoding="utf-8") as users:
            users.write(f"{self.user}:{PASSWORD}\n")
        self.make("Home")

    @property
    def environment(self):
        return {
            "SIDEKICK_CALENDAR_URL": self.radicale.url,
            "SIDEKICK_CALENDAR_USER": self.user,
            "SIDEKICK_CALENDAR_PASSWORD": PASSWORD,
            "SIDEKICK_CALENDAR_DEFAULT": "Home",
        }

    def ask(self, method, path, text=""):
        url, auth = f"{self.radicale.url}/{self.user}/{path}", (self.user.encode(), PASSWORD.encode())
        requests.request(method, url, data=text.encode(), auth=auth, timeout=60).raise_for_status()

    def make(self, name, holds="VEVENT"):
        kinds = f'<c:supported-calendar-component-set><c:comp name="{holds}"/></c:supported-calendar-component-set>'
        props = f"<d:set><d:prop><d:displayname>{name}</d:displayname>{kinds}</d:prop></d:set>"
        xml = f'<c:mkcalendar xmlns:d="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav">{props}</c:mkcalendar>'
        self.ask("MKCALENDAR", f"{name.lower()}/", xml)

    def add(self, *events, calendar="Home"):
        """One event with its exceptions. It replaces the one of the same UID."""
        uid = re.search(r"^UID:(\S+)", events[0], re.MULTILINE)[1]
        self.ask("PUT", f"{calendar.lower()}/{uid}.ics", ics(*events))

    def stored(self, calendar="Home"):
        """The events in the server's own files."""
        files = (self.radicale.folder / "collection-root" / self.user / calendar.lower()).glob("*.ics")
        return [found for file in sorted(files) for found in icalendar.Calendar.from_ical(file.read_bytes()).events]


def event(title, start, end, *lines, uid=None):
    """Times are as in iCalendar: "20270105", "20270105T090000Z" or "Europe/Paris:20270105T090000"."""

    def when(name, text):
        return f"{name};TZID={text}" if ":" in text else f"{name}{';VALUE=DATE' * (len(text) == 8)}:{text}"

    uid = uid or re.sub(r"\W+", "-", title, flags=re.ASCII)
    head = [f"UID:{uid}", "DTSTAMP:20260101T000000Z", f"SUMMARY:{title}", when("DTSTART", start), when("DTEND", end)]
    return "\r\n".join(["BEGIN:VEVENT", *head, *lines, "END:VEVENT"])


def ics(*parts):
    return "\r\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//Tests//EN", *parts, "END:VCALENDAR", ""])


@pytest.fixture(scope="session")
def radicale():
    with Radicale() as server:
        yield server


@pytest.fixture
def in_london():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Europe/London")
        yield
    tzlocal.reload_localzone()


@pytest.fixture
def calendars(radicale, in_london, monkeypatch):
    account = Calendars(radicale)
    for name, value in account.environment.items():
        monkeypatch.setenv(name, value)
    yield account
    radicale.intercept = None
