"""The account's calendars over CalDAV, with failures put in plain words. Everything here blocks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit
from xml.sax.saxutils import escape

import requests
from caldav.davclient import DAVClient
from caldav.lib.error import AuthorizationError, DAVError, RateLimitError
from lxml.etree import XMLSyntaxError

from sidekick_core.abilities import OutcomeUnknown
from sidekick_core.calendar.account import DEFAULT, URL, Account, is_encrypted_or_local
from sidekick_core.calendar.events import address
from sidekick_core.calendar.times import DAY, Span
from sidekick_core.errors import SidekickError
from sidekick_core.foreign_text import visible_line
from sidekick_core.net.http import request
from sidekick_core.text import shorten

SECONDS = 60
_NAMES = {"d": "DAV:", "c": "urn:ietf:params:xml:ns:caldav"}
_XMLNS = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in _NAMES.items())
_WITH_DATA = "<d:prop><d:getetag/><c:calendar-data/></d:prop>"


class ChangedElsewhere(SidekickError):
    """The server holds another version of the event than the one that was to be replaced."""


@dataclass(frozen=True)
class Collection:
    url: str
    name: str
    writable: bool


@dataclass(frozen=True)
class Stored:
    """One event with its exceptions, as the server holds it."""

    collection: Collection
    url: str
    etag: str
    text: str


class _Transport:
    """Takes the place of the library's session, which has no deadline and does not know the system's certificates."""

    def request(self, method: str, url: str, *, timeout: Any, **options: Any) -> requests.Response:
        if not is_encrypted_or_local(url):
            raise SidekickError("The calendar server points to an unencrypted address, so the password was not sent.")
        return request(method, url, seconds=SECONDS, **options)


class _Client(DAVClient):
    def build_auth_object(self, auth_types: list[str] | None = None) -> None:
        """Basic sign-in is in UTF-8, where `requests` would use Latin-1."""
        if self._select_auth_type(auth_types) == "digest":
            self.auth = requests.auth.HTTPDigestAuth(self.username or "", self.password or "")
        else:
            self.auth = (str(self.username).encode(), str(self.password).encode())


def trouble(error: requests.RequestException) -> str:
    """Never the error's own words, which quote the address."""
    if isinstance(error, requests.exceptions.SSLError):
        return "has no certificate that can be trusted. Check its address."
    if isinstance(error, requests.Timeout):
        return "did not answer in time. Try again."
    return "cannot be reached. Check its address and your internet connection, then try again."


class Server:
    def __init__(self, account: Account) -> None:
        self.account = account
        self._client = _Client(account.url, username=account.user, password=account.password, enable_rfc6764=False)
        self._client.session = _Transport()

    @cached_property
    def collections(self) -> list[Collection]:
        """Those that hold events, and not tasks alone."""
        wanted = "d:resourcetype d:displayname d:current-user-privilege-set c:supported-calendar-component-set"
        homes = self._principal.xpath(".//c:calendar-home-set/d:href/text()", namespaces=_NAMES)
        found = []
        for url, entry in self._properties(urljoin(self._principal_url, "".join(homes[:1]).strip()), wanted, depth=1):
            kinds = entry.xpath(".//c:comp/@name", namespaces=_NAMES)
            if entry.find(".//d:resourcetype/c:calendar", _NAMES) is not None and (not kinds or "VEVENT" in kinds):
                rights = {right.tag.rpartition("}")[2] for right in entry.iterfind(".//d:privilege/*", _NAMES)}
                name = entry.findtext(".//d:displayname", "", _NAMES) or unquote(url.rstrip("/").rpartition("/")[2])
                writable = not rights or bool(rights & {"all", "write", "write-content", "bind"})
                found.append(Collection(url.rstrip("/") + "/", shorten(visible_line(name), 80), writable))
        return found

    def collection_for(self, name: str) -> Collection:
        """Where a new event goes: by name, else by the settings, else into the first."""
        writable = [each for each in self.collections if each.writable]
        if not writable:
            raise SidekickError("This account has no calendar to write to. Make one in your calendar program.")
        if not (wanted := name.strip() or self.account.default):
            return next((each for each in writable if path_of(each.url) == path_of(self.account.url)), writable[0])
        if found := next((each for each in writable if each.name.casefold() == wanted.casefold()), None):
            return found
        raise SidekickError(
            f"There is no calendar “{wanted}”{'' if name.strip() else f' ({DEFAULT})'} that can be written to. "
            f"Choose from: {', '.join(each.name for each in writable)}."
        )

    @cached_property
    def own_addresses(self) -> list[str]:
        known = self._principal.xpath(".//c:calendar-user-address-set/d:href/text()", namespaces=_NAMES)
        return [own for own in map(address, [*known, self.account.user]) if "@" in own and "/" not in own]

    @property
    def sends_invitations(self) -> bool:
        return bool(self._principal.xpath(".//c:schedule-outbox-URL/d:href", namespaces=_NAMES))

    def within(self, collection: Collection, span: Span) -> list[Stored]:
        """With a day to spare on each side, since the server may put whole days in another zone."""
        start, end = (f"{moment:%Y%m%dT%H%M%SZ}" for moment in (span.start - DAY, span.end + DAY))
        events = f'<c:comp-filter name="VEVENT"><c:time-range start="{start}" end="{end}"/></c:comp-filter>'
        only = f'<c:filter><c:comp-filter name="VCALENDAR">{events}</c:comp-filter></c:filter>'
        return self._report(collection, "calendar-query", only)

    def urls_in(self, collection: Collection) -> list[str]:
        return [url for url, _ in self._properties(collection.url, "d:getetag", depth=1)]

    def get(self, collection: Collection, url: str) -> Stored | None:
        """By a report, since a proxy that compresses the answer to a GET also changes its ETag."""
        href = f"<d:href>{escape(urlsplit(url).path)}</d:href>"
        return next(iter(self._report(collection, "calendar-multiget", href)), None)

    def write(self, url: str, text: str | None, replaced: Stored | None) -> None:
        """Create, replace or, with no text, delete. The server refuses if it holds anything but `replaced`."""
        condition = {"If-None-Match": "*"} if not replaced else {"If-Match": replaced.etag} if replaced.etag else {}
        headers = condition | {"Content-Type": "text/calendar; charset=utf-8"}
        with self._explained():
            try:
                status = self._client.request(url, "DELETE" if text is None else "PUT", text or "", headers).status
            except AuthorizationError:
                status = 403
            except (requests.RequestException, XMLSyntaxError) as error:
                raise OutcomeUnknown(f"{self.account} gave no answer to the change.") from error
        if status == 412:
            raise ChangedElsewhere("The event was changed elsewhere just now, so it was left as it is. Read it again.")
        if status >= 500:
            raise OutcomeUnknown(f"{self.account} failed (HTTP {status}).")
        if status >= 300:
            advice = "Check that the calendar may be written to, and is not full."
            raise SidekickError(f"{self.account} refused the change (HTTP {status}), so nothing was saved. {advice}")

    @cached_property
    def _principal_url(self) -> str:
        """People give the server's bare name, while its calendars lie under a path."""
        with self._explained():
            try:
                return str(self._client.principal().url)
            except (DAVError, XMLSyntaxError, AttributeError):
                if path_of(self.account.url):
                    raise
                self._client.url = self._client.url.join("/.well-known/caldav")
                return str(self._client.principal().url)

    @cached_property
    def _principal(self) -> Any:
        wanted = "c:calendar-home-set c:calendar-user-address-set c:schedule-outbox-URL"
        for _, entry in self._properties(self._principal_url, wanted, depth=0):
            return entry
        raise self._is_no_calendar_server()

    def _report(self, collection: Collection, kind: str, about: str) -> list[Stored]:
        entries = self._ask("REPORT", collection.url, f"<c:{kind} {_XMLNS}>{_WITH_DATA}{about}</c:{kind}>", depth=1)
        return [
            Stored(collection, url, entry.findtext(".//d:getetag", "", _NAMES), text)
            for url, entry in entries
            if (text := entry.findtext(".//c:calendar-data", "", _NAMES))
        ]

    def _properties(self, url: str, names: str, depth: int) -> list[tuple[str, Any]]:
        wanted = "".join(f"<{name}/>" for name in names.split())
        return self._ask("PROPFIND", url, f"<d:propfind {_XMLNS}><d:prop>{wanted}</d:prop></d:propfind>", depth)

    def _ask(self, method: str, url: str, xml: str, depth: int) -> list[tuple[str, Any]]:
        """Each entry of the answer, with its address."""
        with self._explained():
            headers = {"Depth": str(depth), "Content-Type": "application/xml; charset=utf-8"}
            answer = self._client.request(url, method, xml, headers)
        if answer.status != 207 or answer.tree is None:
            raise self._is_no_calendar_server(answer.status)
        entries = answer.tree.iterfind("d:response", _NAMES)
        return [(urljoin(url, entry.findtext("d:href", "", _NAMES).strip()), entry) for entry in entries]

    def _is_no_calendar_server(self, status: int | None = None) -> SidekickError:
        if status and status >= 500:
            return SidekickError(f"{self.account} failed (HTTP {status}). Try again later.")
        return SidekickError(
            f"{self.account} does not answer as a CalDAV server. Check its address ({URL}). Google and Outlook "
            "calendars are added by their private links instead."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except AuthorizationError as error:
            raise SidekickError(f"{self.account} refused the user name or password. {self.account.advice}") from error
        except RateLimitError as error:
            raise SidekickError(f"{self.account} is busy. Try again in a few minutes.") from error
        except requests.RequestException as error:
            raise SidekickError(f"{self.account} {trouble(error)}") from error
        except (DAVError, XMLSyntaxError, AttributeError) as error:  # the last: the library, given a web page
            raise self._is_no_calendar_server(getattr(error, "status", None)) from error


def path_of(url: str) -> str:
    return unquote(urlsplit(url).path).rstrip("/")
