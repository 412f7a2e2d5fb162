"""The mail services whose servers Sidekick knows."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Provider:
    name: str
    domains: str  # a pattern for the part after the @, which the set-up card also runs in JavaScript
    imap: str
    smtp: str
    advice: str
    files_sent_mail: bool = False


OUTLOOK = Provider(
    "Outlook",
    r"(outlook|hotmail|live|msn)\.(com|(com?\.)?[a-z]{2})",
    "imaps://outlook.office365.com:993",
    "smtp://smtp-mail.outlook.com:587",
    "Outlook, Hotmail and Microsoft 365 are not supported: they need OAuth and accept no app password.",
)
PROVIDERS = (
    Provider(
        "Gmail",
        r"(gmail|googlemail)\.com",
        "imaps://imap.gmail.com:993",
        "smtps://smtp.gmail.com:465",
        "Gmail needs an app password: turn on 2-Step Verification, then make one at myaccount.google.com/apppasswords.",
        files_sent_mail=True,
    ),
    Provider(
        "iCloud",
        r"(icloud|me|mac)\.com",
        "imaps://imap.mail.me.com:993",
        "smtp://smtp.mail.me.com:587",
        "iCloud needs an app-specific password: make one at account.apple.com, under Sign-In and Security.",
    ),
    Provider(
        "Fastmail",
        r"fastmail\.(com|net|org|(com?\.)?[a-z]{2})",
        "imaps://imap.fastmail.com:993",
        "smtps://smtp.fastmail.com:465",
        "Fastmail needs an app password: make one in its settings, under Privacy & Security.",
    ),
    Provider(
        "Yahoo",
        r"yahoo\.(com|(?!co\.jp)(com?\.)?[a-z]{2})|(ymail|rocketmail)\.com",  # Yahoo Japan is another service
        "imaps://imap.mail.yahoo.com:993",
        "smtps://smtp.mail.yahoo.com:465",
        "Yahoo needs an app password: make one at login.yahoo.com/account/security.",
    ),
    OUTLOOK,
)


def provider_of(address: str) -> Provider | None:
    domain = address.rpartition("@")[2].lower()
    return next((provider for provider in PROVIDERS if re.fullmatch(provider.domains, domain)), None)


def provider_at(imap_host: str) -> Provider | None:
    """By server, since an address on the user's own domain says nothing of who hosts it."""
    if imap_host.endswith((".outlook.com", ".office365.com")):
        return OUTLOOK
    return next((provider for provider in PROVIDERS if f"//{imap_host}:" in provider.imap), None)
