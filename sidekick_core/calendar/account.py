"""The user's calendar settings: a CalDAV account, read-only links, or both."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from sidekick_core.errors import SidekickError
from sidekick_core.net.addresses import is_loopback
from sidekick_core.settings import Settings

URL, USER, PASSWORD = "SIDEKICK_CALENDAR_URL", "SIDEKICK_CALENDAR_USER", "SIDEKICK_CALENDAR_PASSWORD"
DEFAULT, LINKS = "SIDEKICK_CALENDAR_DEFAULT", "SIDEKICK_CALENDAR_LINKS"


@dataclass(frozen=True)
class Preset:
    name: str
    url: str
    pattern: str  # for its addresses, which the set-up card also runs in JavaScript
    advice: str


_YOUR_SERVER = "YOUR-SERVER"
PRESETS = (
    Preset(
        "iCloud",
        "https://caldav.icloud.com/",
        r"caldav\.icloud\.com",
        "iCloud needs your Apple Account's address and an app-specific password: make one at account.apple.com, "
        "under Sign-In and Security.",
    ),
    Preset(
        "Fastmail",
        "https://caldav.fastmail.com/dav/",
        r"caldav\.fastmail\.com",
        "Fastmail needs your whole address and an app password with calendar access: make one in its settings, "
        "under Privacy & Security.",
    ),
    Preset(
        "Nextcloud",
        f"https://{_YOUR_SERVER}/remote.php/dav/",
        r"/remote\.php/",
        "Nextcloud needs your server's name in the address, your user name and an app password: make one in its "
        "personal settings, under Security.",
    ),
)


@dataclass(frozen=True)
class Account:
    url: str
    user: str
    password: str = field(repr=False)
    default: str = ""  # the name of the calendar for new events

    @property
    def advice(self) -> str:
        known = (preset.advice for preset in PRESETS if re.search(preset.pattern, self.url))
        return next(known, "Many providers need an app password, not your usual one.")

    def __str__(self) -> str:
        return f"The calendar server {urlsplit(self.url).hostname}"


def has_account(settings: Settings) -> bool:
    return bool(settings.get(USER) or settings.get(PASSWORD))


def is_set_up(settings: Settings) -> bool:
    return has_account(settings) or bool(settings.get(URL) or settings.get(LINKS))


def account_of(settings: Settings) -> Account | None:
    if not has_account(settings):
        return None
    url = _web_address(settings.get(URL))
    if not url or _YOUR_SERVER in url:
        raise SidekickError(f"Give the calendar server's address ({URL}), such as https://dav.example.com/.")
    if not is_encrypted_or_local(url):
        raise SidekickError("The calendar's address is not encrypted, so the password was not sent. Use https://")
    if not (settings.get(USER) and settings.get(PASSWORD)):
        raise SidekickError(f"Give both a user name ({USER}) and an app password ({PASSWORD}) for your calendar.")
    return Account(url, settings.get(USER), settings.get(PASSWORD), settings.get(DEFAULT))


def links_of(settings: Settings) -> list[str]:
    """An address with nobody to sign in as is a link too. A link is a key to its calendar, so no message quotes it."""
    written = f"{'' if has_account(settings) else settings.get(URL)} {settings.get(LINKS)}"
    links = [_web_address(link) for link in re.split(r"[,;]?\s+|[,;](?=\w+://)", written) if link]
    if "" in links:
        raise SidekickError(f"Calendar link {links.index('') + 1} is not a web address. Copy it again, whole.")
    return list(dict.fromkeys(links))


def is_encrypted_or_local(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "https" or is_loopback(parts.hostname or "")


def _web_address(written: str) -> str:
    """Empty for what is not one."""
    url = re.sub(r"(?i)^webcals?://", "https://", written if "://" in written else f"https://{written}")
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and re.fullmatch(r"[\w.:-]+", parts.hostname or "") and parts.port != 0:
            return url
    return ""
