"""What the card needs to know of mail and of the calendar, whose slow libraries are imported only for a test."""

import re

from sidekick_app.page.settings.connections.connection import Connection, Form
from sidekick_core.calendar.account import DEFAULT, LINKS, PASSWORD, PRESETS, URL, USER, has_account
from sidekick_core.mail.providers import OUTLOOK, PROVIDERS, provider_of
from sidekick_core.settings import Settings


def _usual_mail_servers(settings: Settings) -> Form:
    if not (known := provider_of(settings.get("SIDEKICK_MAIL_ADDRESS"))):
        return {}
    return {
        "imap": settings.get("SIDEKICK_IMAP_URL", known.imap),
        "smtp": settings.get("SIDEKICK_SMTP_URL", known.smtp),
    }


def _test_mail(settings: Settings) -> str:
    from sidekick_core.mail.mailbox import check_mail

    return check_mail(settings)


def _address_as_link(settings: Settings) -> Form:
    """With no account, the calendar's address is a private link."""
    if has_account(settings):
        return {}
    return {"url": "", "default": "", "links": f"{settings.get(URL)} {settings.get(LINKS)}".strip()}


def _test_calendar(settings: Settings) -> str:
    from sidekick_core.calendar.agenda import check_calendar

    return check_calendar(settings)


MAIL = Connection(
    "mail",
    {
        "address": "SIDEKICK_MAIL_ADDRESS",
        "user": "SIDEKICK_MAIL_USER",
        "imap": "SIDEKICK_IMAP_URL",
        "smtp": "SIDEKICK_SMTP_URL",
        "password": "SIDEKICK_MAIL_PASSWORD",
    },
    ("imap", "smtp", "address", "user"),
    [
        vars(each)
        | {
            "fills": {"imap": each.imap, "smtp": each.smtp},
            "pattern": re.escape(each.imap),
            "unsupported": each is OUTLOOK,
        }
        for each in PROVIDERS
    ],
    _usual_mail_servers,
    _test_mail,
)
CALENDAR = Connection(
    "calendar",
    {"url": URL, "user": USER, "default": DEFAULT, "password": PASSWORD, "links": LINKS},
    ("url", "user"),
    [vars(each) | {"fills": {"url": each.url}} for each in PRESETS],
    _address_as_link,
    _test_calendar,
)
