import json
import socket
import threading

import pytest
import trustme
from imapclient import IMAPClient
from langchain_core.utils.function_calling import convert_to_openai_tool

from sidekick_core.errors import SidekickError
from sidekick_core.mail import account
from sidekick_core.mail.account import Account, Endpoint
from sidekick_core.mail.mailbox import check_mail
from sidekick_core.mail.tools import mail_abilities
from sidekick_core.settings import Settings
from sidekick_core.workspace.sandbox import Sandbox
from tests.support.mail import Dovecot, Mail, Smtp, free_port, message


def check(mail, **changes):
    return check_mail(Settings(mail.environment | {f"SIDEKICK_{name}": value for name, value in changes.items()}))


def account_of(address, **more):
    return Account.of(Settings({"SIDEKICK_MAIL_ADDRESS": address, "SIDEKICK_MAIL_PASSWORD": "abcd efgh", **more}))


def test_no_tools_without_an_account():
    assert mail_abilities(Sandbox.current()) == []


def test_the_definitions_are_small(tools):
    definitions = [convert_to_openai_tool(ability.tool) for ability in tools.abilities.values()]
    assert list(tools.abilities) == ["search_archive", "read_mail", "draft_reply", "send_mail", "tidy_mail"]
    assert len(json.dumps(definitions, separators=(",", ":"))) < 2300


@pytest.mark.parametrize(
    ("address", "imap", "smtp"),
    [
        ("a@GMail.com", "imap.gmail.com", "smtp.gmail.com"),
        ("a@me.com", "imap.mail.me.com", "smtp.mail.me.com"),
        ("a@yahoo.co.uk", "imap.mail.yahoo.com", "smtp.mail.yahoo.com"),
        ("a@fastmail.co.uk", "imap.fastmail.com", "smtp.fastmail.com"),
    ],
)
def test_known_providers_need_no_servers(address, imap, smtp):
    known = account_of(address)
    assert (known.incoming.host, known.outgoing.host, known.password) == (imap, smtp, "abcdefgh")


@pytest.mark.parametrize(
    ("address", "settings", "advice"),
    [
        ("a@hotmail.co.uk", {}, "not supported: they need OAuth"),
        ("a@firm.example", {"SIDEKICK_IMAP_URL": "outlook.office365.com", "SIDEKICK_SMTP_URL": "x"}, "OAuth"),
        ("a@firm.example", {}, "SIDEKICK_IMAP_URL"),
        ("a@gmail.com", {"SIDEKICK_SMTP_URL": "https://mail.example"}, "SIDEKICK_SMTP_URL"),
        ("a@gmail.com", {"SIDEKICK_IMAP_URL": "imaps://mail.example:port"}, "must look like"),
        ("a", {}, "whole mail address"),
    ],
)
def test_settings_that_cannot_work(address, settings, advice):
    with pytest.raises(SidekickError, match=advice):
        account_of(address, **settings)


@pytest.mark.parametrize(
    ("protocol", "written", "port", "starts_encrypted"),
    [
        ("imap", "Mail.example", 993, True),
        ("imap", "IMAPS://mail.example/", 993, True),
        ("imap", "mail.example:143", 143, False),
        ("smtp", "mail.example", 587, False),
        ("smtp", "mail.example:465", 465, True),
        ("smtp", "smtps://mail.example", 465, True),
    ],
)
def test_servers_as_people_type_them(protocol, written, port, starts_encrypted):
    assert Endpoint.parse(protocol, written) == Endpoint(protocol, "mail.example", port, starts_encrypted)


@pytest.mark.parametrize("password", ['with "quotes" \\ and ${gaps}', "pässwörd"])
def test_the_connection_test_signs_in_and_sends_nothing(dovecot, password):
    with Mail(dovecot, password) as mail:
        mail.add(message("Hi"))
        assert check(mail) == "Signed in to read and send. Your inbox holds 1 message."
        assert "Signed in" in check(mail, MAIL_USER=mail.address, MAIL_ADDRESS="alias@home.example")
        assert not mail.smtp.delivered


def test_a_short_user_name_at_a_known_provider_is_only_for_reading(mail, monkeypatch):
    short = mail.address.partition("@")[0]
    mail.dovecot.add_user(short, mail.password)
    monkeypatch.setattr(account, "provider_at", lambda host: account.provider_of("a@icloud.com"))
    assert "Signed in" in check(mail, MAIL_USER=short)


def test_a_wrong_password_is_named_for_either_server(mail):
    with pytest.raises(SidekickError, match=r"IMAP server .* refused the address or password \(“\[AUTH.*app password"):
        check(mail, MAIL_PASSWORD="wrong")
    other = Smtp(mail.address, "another")
    with pytest.raises(SidekickError, match=r"SMTP server .* refused the address or password"):
        check(mail, SMTP_URL=other.url)
    other.close()


@pytest.mark.parametrize("protocol", ["imap", "smtp"])
def test_absent_silent_and_dropping_servers(mail, monkeypatch, protocol):
    def check_port(port):
        check(mail, **{f"{protocol.upper()}_URL": f"{protocol}://127.0.0.1:{port}"})

    with pytest.raises(SidekickError, match="cannot be reached"):
        check_port(free_port())
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=lambda: server.accept()[0].close()).start()
        with pytest.raises(SidekickError, match="dropped the connection"):
            check_port(server.getsockname()[1])
        monkeypatch.setattr(account, "TIMEOUT_SECONDS", 0.5)
        with pytest.raises(SidekickError, match="did not answer in time"):
            check_port(server.getsockname()[1])


async def test_a_connection_dropped_during_a_search(tools, monkeypatch):
    search = IMAPClient.search

    def cut_off(client, *args):
        client.socket().shutdown(socket.SHUT_RDWR)
        return search(client, *args)

    monkeypatch.setattr(IMAPClient, "search", cut_off)
    with pytest.raises(SidekickError, match=r"dropped the connection\. Try again"):
        await tools.search_archive(query="")


@pytest.mark.parametrize("protocol", ["imap", "smtp"])
def test_only_loopback_may_go_without_tls(mail, monkeypatch, protocol):
    with pytest.raises(SidekickError, match="offers no encryption"):
        Endpoint(protocol, "localhost.mail.example", 25, starts_encrypted=False).needs_starttls(offered=False)
    is_local = iter([protocol != "imap", False])  # the incoming server is tried first
    monkeypatch.setattr("sidekick_core.mail.account.is_loopback", lambda _: next(is_local))
    with pytest.raises(SidekickError, match=f"{protocol.upper()} server .* offers no encryption"):
        check(mail)


@pytest.fixture(scope="module")
def secure(dovecot_installed):
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    with Dovecot(certificate=certificate) as dovecot:
        yield authority, certificate, dovecot


@pytest.mark.parametrize("scheme", ["imaps", "imap", "smtps", "smtp"])
def test_certificates_are_checked(secure, dovecot, monkeypatch, scheme):
    authority, certificate, secure_dovecot = secure
    is_imap, setting = scheme.startswith("imap"), f"{scheme[:4].upper()}_URL"
    options = {} if is_imap else {"certificate": certificate, "starts_encrypted": scheme == "smtps"}
    with Mail(secure_dovecot if is_imap else dovecot, **options) as mail:
        port = secure_dovecot.tls_port if scheme == "imaps" else secure_dovecot.port
        url = f"{scheme}://127.0.0.1:{port}" if is_imap else mail.smtp.url
        with pytest.raises(SidekickError, match="certificate that cannot be trusted"):
            check(mail, **{setting: url})

        def trusting(checked_tls=account._checked_tls):
            context = checked_tls()
            context.load_verify_locations(cadata=authority.cert_pem.bytes().decode())
            return context

        monkeypatch.setattr(account, "_checked_tls", trusting)
        assert "Signed in" in check(mail, **{setting: url})
        with pytest.raises(SidekickError, match="certificate that cannot be trusted"):
            check(mail, **{setting: url.replace("127.0.0.1", "localhost")})


def test_tls_to_a_plain_port_says_so(mail):
    with pytest.raises(SidekickError, match="could not start an encrypted connection"):
        check(mail, IMAP_URL=f"imaps://127.0.0.1:{mail.dovecot.port}")
