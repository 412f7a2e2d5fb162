"""The user's mail account: its settings, and signed-in connections whose failures are put in plain words."""

import imaplib
import re
import smtplib
import socket
import ssl
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import truststore
from imapclient import IMAPClient
from imapclient.exceptions import LoginError

from sidekick_core.errors import SidekickError
from sidekick_core.mail.providers import OUTLOOK, Provider, provider_at, provider_of
from sidekick_core.net.addresses import is_loopback
from sidekick_core.settings import Settings

TIMEOUT_SECONDS = 60
_PORTS = {"imaps": 993, "imap": 143, "smtps": 465, "smtp": 587}


class SignInRefused(SidekickError):
    """Trying again cannot help until the user changes the settings."""


@dataclass(frozen=True)
class Endpoint:
    protocol: str
    host: str
    port: int
    starts_encrypted: bool  # otherwise it upgrades with STARTTLS

    @classmethod
    def parse(cls, protocol: str, written: str) -> "Endpoint":
        """From a URL, or from a host and port as a provider's help page gives them."""
        scheme, _, rest = written.lower().rpartition("://")
        with suppress(ValueError):
            url = urlsplit(f"//{rest}")
            if not scheme:
                port = url.port or {"imap": 993, "smtp": 587}[protocol]
                scheme = protocol + ("s" if port in (993, 465) else "")
            if scheme in (protocol, protocol + "s") and re.fullmatch(r"[\w.:-]+", url.hostname or ""):
                host = (url.hostname or "").encode("idna").decode()
                return cls(protocol, host, url.port or _PORTS[scheme], scheme != protocol)
        example = {"imap": "imaps://imap.example.com:993", "smtp": "smtp://smtp.example.com:587"}[protocol]
        raise SidekickError(f"The {protocol.upper()} server (SIDEKICK_{protocol.upper()}_URL) must look like {example}")

    def needs_starttls(self, offered: bool) -> bool:
        if self.starts_encrypted:
            return False
        if not (offered or is_loopback(self.host)):
            raise SidekickError(
                f"{self} offers no encryption, so the password was not sent. Try {self.protocol}s://{self.host}"
            )
        return offered

    def __str__(self) -> str:
        return f"The {self.protocol.upper()} server {self.host}:{self.port}"


def is_set_up(settings: Settings) -> bool:
    return bool(settings.get("SIDEKICK_MAIL_ADDRESS") and settings.get("SIDEKICK_MAIL_PASSWORD"))


@dataclass(frozen=True)
class Account:
    address: str
    password: str = field(repr=False)
    user: str
    incoming: Endpoint
    outgoing: Endpoint
    provider: Provider | None

    @classmethod
    def of(cls, settings: Settings) -> "Account":
        address, password = settings.get("SIDEKICK_MAIL_ADDRESS"), settings.get("SIDEKICK_MAIL_PASSWORD")
        if not re.fullmatch(r"[^\s@<>,;]+@[^\s@<>,;]+", address):
            raise SidekickError("Give your whole mail address (SIDEKICK_MAIL_ADDRESS), such as you@example.com.")
        known = provider_of(address)
        imap_url = settings.get("SIDEKICK_IMAP_URL", known.imap if known else "")
        smtp_url = settings.get("SIDEKICK_SMTP_URL", known.smtp if known else "")
        incoming, outgoing = Endpoint.parse("imap", imap_url), Endpoint.parse("smtp", smtp_url)
        provider = provider_at(incoming.host)
        if provider is OUTLOOK:
            raise SidekickError(OUTLOOK.advice)
        if not password:
            raise SidekickError("Give an app password for your mail (SIDEKICK_MAIL_PASSWORD).")
        if provider:
            password = "".join(password.split())  # app passwords are shown in groups, and copied with the gaps
        if not password.isprintable():
            raise SidekickError("The mail password holds a line break or an invisible character. Paste it again.")
        return cls(address, password, settings.get("SIDEKICK_MAIL_USER", address), incoming, outgoing, provider)

    @contextmanager
    def imap(self) -> Iterator[IMAPClient]:
        server, tls = self.incoming, _checked_tls()
        with (
            _explained(server),
            IMAPClient(
                server.host, server.port, ssl=server.starts_encrypted, ssl_context=tls, timeout=TIMEOUT_SECONDS
            ) as client,
        ):
            client.normalise_times = False
            if server.needs_starttls(client.has_capability("STARTTLS")):
                client.starttls(tls)
            try:
                # LOGIN is the one way that every server has, but it carries only ASCII.
                sign_in = client.login if (self.user + self.password).isascii() else client.plain_login
                sign_in(self.user, self.password)
            except LoginError as error:
                if isinstance(error.__context__, imaplib.IMAP4.abort):
                    raise error.__context__ from None
                raise self._refusal(server, error.__context__) from None
            yield client

    @contextmanager
    def smtp(self) -> Iterator[smtplib.SMTP]:
        server, tls = self.outgoing, _checked_tls()
        # The default greeting would look up this computer's name and put it in every message.
        where = (server.host, server.port, "[127.0.0.1]")
        with (
            _explained(server),
            closing(
                smtplib.SMTP_SSL(*where, timeout=TIMEOUT_SECONDS, context=tls)
                if server.starts_encrypted
                else smtplib.SMTP(*where, timeout=TIMEOUT_SECONDS)
            ) as client,
        ):
            client.ehlo_or_helo_if_needed()
            if server.needs_starttls(client.has_extn("starttls")):
                client.starttls(context=tls)
                client.ehlo()
            if client.has_extn("auth"):
                self._sign_in_to_send(client)
            yield client
            with suppress(OSError):
                client.quit()

    def _sign_in_to_send(self, client: smtplib.SMTP) -> None:
        # iCloud may want only the part before the @ for reading, but always the whole address for sending.
        user = self.address if self.provider and "@" not in self.user else self.user
        if (user + self.password).isascii():
            try:
                client.login(user, self.password)
            except smtplib.SMTPAuthenticationError as error:
                raise self._refusal(self.outgoing, error.smtp_error) from None
            return
        # smtplib's own login takes only ASCII.
        code, said = client.docmd("AUTH PLAIN", b64encode(f"\0{user}\0{self.password}".encode()).decode())
        if code != 235:
            raise self._refusal(self.outgoing, said)

    def _refusal(self, server: Endpoint, said: object) -> SignInRefused:
        advice = self.provider.advice if self.provider else "Many providers need an app password, not your usual one."
        return SignInRefused(f"{server} refused the address or password (“{server_words(said)}”). {advice}")


def server_words(said: object) -> str:
    text = said.decode(errors="replace") if isinstance(said, bytes) else re.sub(r"^b'(.*)'$", r"\1", str(said))
    return " ".join(text.split())[:300]


def _checked_tls() -> ssl.SSLContext:
    """Checks the certificate against the system's own store, which Python alone does not read on macOS."""
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@contextmanager
def _explained(server: Endpoint) -> Iterator[None]:
    try:
        yield
    except (OSError, imaplib.IMAP4.error) as error:
        raise SidekickError(f"{server} {_trouble(error)}") from error


def _trouble(error: Exception) -> str:
    match error:
        case ssl.SSLCertVerificationError():
            return f"has a certificate that cannot be trusted ({error.verify_message}), so the password was not sent."
        case _ if isinstance(error, TimeoutError) or isinstance(error.__context__, TimeoutError):
            return "did not answer in time. Try again, and check the port if this goes on."
        case ConnectionRefusedError() | socket.gaierror():
            return "cannot be reached. Check its name and port, and your internet connection."
        case ConnectionError() | ssl.SSLEOFError() | imaplib.IMAP4.abort() | smtplib.SMTPServerDisconnected():
            return "dropped the connection. Try again."
        case ssl.SSLError():
            return "could not start an encrypted connection. Ports 993 and 465 go with imaps:// and smtps://."
        case smtplib.SMTPResponseException():
            return f"refused: {error.smtp_code} {server_words(error.smtp_error)}"
    return f"failed: {server_words(error)}"
