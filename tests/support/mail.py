"""Real mail servers on loopback: Dovecot for IMAP and aiosmtpd for SMTP.

    with Dovecot() as dovecot, Mail(dovecot) as mail:
        mail.add(message("Rent", "It is due."))
        os.environ.update(mail.environment)

For tests: `from tests.support.mail import dovecot, dovecot_installed, mail  # noqa: F401`.
"""

import asyncio
import getpass
import itertools
import os
import random
import re
import shutil
import socket
import ssl
import subprocess
import tempfile
import textwrap
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email import message_from_bytes, policy
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid
from html import escape
from pathlib import Path

import pytest
from aiosmtpd.smtp import SMTP, AuthResult
from imapclient import IMAPClient

PASSWORD = "correct-horse-battery"
LANDLORD = "landlord@lettings.example"
START = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)

# Version 2.4 renamed these settings.
_DIALECTS = {
    "2.3": {
        "accounts": """
mail_location = maildir:{folder}/mail/%n
passdb {{
  driver = passwd-file
  args = {folder}/users/%u
}}
userdb {{
  driver = static
  args = uid={uid} gid={gid} home={folder}/mail/%n
}}""",
        "reuse": "service_count = 0",
        "tls": "ssl_cert = <{pem}\nssl_key = <{pem}",
    },
    "2.4": {
        "accounts": """
dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
mail_driver = maildir
mail_path = ~
passdb passwd-file {{
  passwd_file_path = {folder}/users/%{{user}}
}}
userdb static {{
  fields {{
    uid = {uid}
    gid = {gid}
    home = {folder}/mail/%{{user | username}}
  }}
}}""",
        "reuse": "restart_request_count = unlimited",
        "tls": "ssl_server_cert_file = {pem}\nssl_server_key_file = {pem}",
    },
}
_CONFIG = """{accounts}
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
auth_failure_delay = 0
auth_username_chars =
mail_fsync = never
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  {reuse}
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
namespace inbox {{
  inbox = yes
  separator = /
{mailboxes}
}}
{extra}
"""
FOLDERS = {"Sent Post": "Sent", "Entwurf": "Drafts", "Junk": "Junk", "Trash": "Trash", "Archive": "Archive"}
_WORDS = re.findall(
    r"\w+", "the boiler plumber will come on Tuesday rent key door we can pay after repair is done thanks"
)
_numbers = itertools.count(1)


def find_dovecot():
    return shutil.which("dovecot", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Dovecot:
    """`folders` maps names to special uses. `certificate` is a trustme one. `extra` is more configuration."""

    def __init__(self, folders=FOLDERS, certificate=None, extra=""):
        import pwd

        # Dovecot reads no mail as root, and pytest's own folders are closed to other users.
        self._owner = pwd.getpwnam("nobody" if os.geteuid() == 0 else getpass.getuser())
        self.folder = Path(tempfile.mkdtemp(prefix="dovecot-", dir="/tmp"))
        self.folder.chmod(0o755)
        self.port, self.tls_port = free_port(), free_port() if certificate else 0
        self._make(self.folder / "mail")
        self._make(self.folder / "users")
        self._configure(folders, certificate, extra)
        self._process = subprocess.Popen([find_dovecot(), "-F", "-c", self.folder / "dovecot.conf"])
        self._wait_until_listening()

    def _configure(self, folders, certificate, extra):
        import grp

        pem = self.folder / "server.pem"
        if certificate:
            certificate.private_key_and_cert_chain_pem.write_to_path(pem)
        mailboxes = [
            f'mailbox "{name}" {{\nauto = create\nspecial_use = {use and chr(92) + use}\n}}'
            for name, use in folders.items()
        ]
        dialect = _DIALECTS[min("2.4", subprocess.check_output([find_dovecot(), "--version"], text=True)[:3])]
        config = _CONFIG.format(
            accounts=dialect["accounts"].format(folder=self.folder, uid=self._owner.pw_uid, gid=self._owner.pw_gid),
            reuse=dialect["reuse"],
            folder=self.folder,
            user=self._owner.pw_name,
            group=grp.getgrgid(self._owner.pw_gid).gr_name,
            port=self.port,
            tls_port=self.tls_port,
            mailboxes="\n".join(mailboxes),
            extra=extra + "\n" + (dialect["tls"].format(pem=pem) if certificate else "ssl = no"),
        )
        (self.folder / "dovecot.conf").write_text(config, encoding="utf-8")

    def _wait_until_listening(self):
        deadline = time.monotonic() + 60
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.02)
        self.close()
        raise RuntimeError("Dovecot did not start.")

    def _make(self, path):
        path.mkdir(exist_ok=True)
        os.chown(path, self._owner.pw_uid, self._owner.pw_gid)

    def add_user(self, address, password):
        # Dovecot rereads its password file only once a second, so each user has a file of their own.
        (self.folder / "users" / address).write_text(f"{address}:{{PLAIN}}{password}\n", encoding="utf-8")

    def fill_inbox(self, address, messages):
        """Straight to disk, which is far quicker than IMAP for thousands."""
        inbox = self.folder / "mail" / address.partition("@")[0]
        for path in (inbox, inbox / "cur", inbox / "new", inbox / "tmp"):
            self._make(path)
        for raw in messages:
            path = inbox / "cur" / f"{1_700_000_000 + next(_numbers)}.M1P1.test:2,S"
            path.write_bytes(raw)
            os.chown(path, self._owner.pw_uid, self._owner.pw_gid)

    def close(self):
        self._process.terminate()
        self._process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


@dataclass
class Delivery:
    recipients: list
    raw: bytes

    @property
    def message(self):
        return message_from_bytes(self.raw, policy=policy.default)

    @property
    def text(self):
        return self.message.get_body().get_content().replace("\r\n", "\n").removesuffix("\n")


class Smtp:
    """With a login. `drop_at` is "RCPT", "DATA" (once it has the message) or "QUIT"; `hold_at` awaits `release`."""

    def __init__(self, address, password, certificate=None, starts_encrypted=False):
        self.delivered, self.refused = [], set()
        self.drop_at = self.hold_at = self.rejection = ""
        self.holding, self.release, self.hung_up = threading.Event(), threading.Event(), threading.Event()
        self.on_delivery = lambda delivery: None
        self._login = (address.encode(), password.encode())
        tls = certificate and ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if tls:
            certificate.configure_cert(tls)
        self._starttls = None if starts_encrypted else tls
        self._socket = socket.create_server(("127.0.0.1", 0))
        self._closing = Future()
        self.url = f"smtp{'s' * starts_encrypted}://127.0.0.1:{self._socket.getsockname()[1]}"
        serving = self._serve(tls if starts_encrypted else None)
        self._thread = threading.Thread(target=asyncio.run, args=(serving,), daemon=True)
        self._thread.start()

    async def _serve(self, tls):
        server = await asyncio.get_running_loop().create_server(self._session, sock=self._socket, ssl=tls)
        await asyncio.wrap_future(self._closing)
        server.close()

    def _session(self):
        session = SMTP(
            self,
            hostname="mail.test",
            enable_SMTPUTF8=True,
            data_size_limit=40_000_000,
            tls_context=self._starttls,
            require_starttls=bool(self._starttls),
            auth_require_tls=bool(self._starttls),
            authenticator=lambda *given: AuthResult(success=tuple(given[-1]) == self._login, handled=False),
        )
        lost = session.connection_lost
        session.connection_lost = lambda error: (lost(error), self.hung_up.set())
        return session

    async def _reach(self, stage, server):
        if self.hold_at == stage:
            self.holding.set()
            while not self.release.is_set():
                await asyncio.sleep(0.01)
        if self.drop_at == stage:
            server.transport.abort()

    async def handle_RCPT(self, server, session, envelope, address, options):
        await self._reach("RCPT", server)
        if not session.authenticated:
            return "530 5.7.0 Authentication required"
        if address in self.refused:
            return "550 5.1.1 No such user here"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.rejection:
            return self.rejection
        self.delivered.append(Delivery(envelope.rcpt_tos, envelope.original_content))
        self.on_delivery(self.delivered[-1])
        await self._reach("DATA", server)
        return "250 Queued"

    async def handle_QUIT(self, server, session, envelope):
        await self._reach("QUIT", server)
        return "221 Bye"

    def close(self):
        self.release.set()
        self._closing.set_result(None)
        self._thread.join()


class Mail:
    """A new, empty account on `dovecot`, with an SMTP server of its own."""

    def __init__(self, dovecot, password=PASSWORD, **smtp_options):
        self.dovecot, self.address, self.password = dovecot, f"tenant{next(_numbers)}@home.example", password
        dovecot.add_user(self.address, password)
        self.smtp = Smtp(self.address, password, **smtp_options)

    @property
    def environment(self):
        return {
            "SIDEKICK_MAIL_ADDRESS": self.address,
            "SIDEKICK_MAIL_PASSWORD": self.password,
            "SIDEKICK_IMAP_URL": f"imap://127.0.0.1:{self.dovecot.port}",
            "SIDEKICK_SMTP_URL": self.smtp.url,
        }

    def imap(self):
        client = IMAPClient("127.0.0.1", self.dovecot.port, ssl=False)
        client.plain_login(self.address, self.password)
        return client

    def add(self, *messages, folder="INBOX", flags=()):
        with self.imap() as client:
            if not client.folder_exists(folder):
                client.create_folder(folder)
            for one in messages:
                client.append(folder, one if isinstance(one, bytes) else one.as_bytes(), flags)

    def stored(self, folder):
        """(message, flags) for everything in a folder."""
        with self.imap() as client:
            client.select_folder(folder, readonly=True)
            fetched = client.fetch(client.search(), ["BODY.PEEK[]", "FLAGS"]).values()
        return [(message_from_bytes(one[b"BODY[]"], policy=policy.default), one[b"FLAGS"]) for one in fetched]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.smtp.close()


def message(subject, body="Hello.", *, sender=LANDLORD, to="tenant@home.example", date=START, answers=None, **more):
    """`more` is `html`, `attachments` (name to bytes), or further headers such as `cc` and `reply_to`."""
    made = EmailMessage(policy.SMTP)
    html, attachments = more.pop("html", None), more.pop("attachments", {})
    headers = {"From": sender, "To": to, "Subject": subject, "Date": format_datetime(date)}
    for name, value in (headers | more).items():
        made[name.replace("_", "-")] = value
    made["Message-ID"] = make_msgid(domain="post.example")
    if answers is not None:
        made["In-Reply-To"] = answers["Message-ID"]
        made["References"] = f"{answers.get('References', '')} {answers['Message-ID']}".strip()
    made.set_content(html or body, subtype="html" if html else "plain")
    for name, data in attachments.items():
        made.add_attachment(data, "application", "octet-stream", filename=name)
    return made


def quoting_thread(length, own_address, words=35):
    """A conversation in which each reply quotes all before it, in the styles of three mail programs by turns."""
    thread, text, choose = [], "", random.Random(7).choices
    for number in range(1, length + 1):
        sender, to = (LANDLORD, own_address) if number % 2 == length % 2 else (own_address, LANDLORD)
        quoted, date = text, START + timedelta(hours=number)
        text = textwrap.fill(f"Point {number}: {' '.join(choose(_WORDS, k=words))}.", 72)
        html = None
        if thread and number % 3 == 0:
            text += f"\n\n-----Original Message-----\nFrom: {to}\nSent: {date:%c}\nSubject: Boiler\n\n{quoted}"
        elif thread:
            attribution = f"On {date:%d %b %Y at %H:%M}, <{to}> wrote:"
            if number % 3 == 1:
                earlier = escape(quoted).replace("\n", "<br>")
                html = f"<div>{text}</div><div>{escape(attribution)}</div><blockquote>{earlier}</blockquote>"
            text += f"\n\n{attribution}\n{textwrap.indent(quoted, '> ')}"
        subject, answers = ("Re: Boiler", thread[-1]) if thread else ("Boiler", None)
        thread.append(message(subject, text, sender=sender, to=to, date=date, answers=answers, html=html))
    return thread


@pytest.fixture(scope="session")
def dovecot_installed():
    return find_dovecot() or pytest.skip("Mail tests need Dovecot 2.3 or later, such as Debian's dovecot-imapd.")


@pytest.fixture(scope="session")
def dovecot(dovecot_installed):
    with Dovecot() as server:
        yield server


def use(account, monkeypatch):
    for name, value in account.environment.items():
        monkeypatch.setenv(name, value)
    return account


@pytest.fixture
def mail(dovecot, monkeypatch):
    with Mail(dovecot) as account:
        yield use(account, monkeypatch)
