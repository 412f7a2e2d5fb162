"""Hands a message to the SMTP server, keeping apart "not sent", "sent" and "cannot tell"."""

import re
import smtplib
import threading

from sidekick_core.abilities import OutcomeUnknown
from sidekick_core.errors import SidekickError
from sidekick_core.mail.account import Account, server_words
from sidekick_core.mail.compose import Letter


def deliver(account: Account, letter: Letter, raw: bytes, stopped: threading.Event) -> None:
    """Returns once the server has accepted the message. It goes to every recipient or to none."""
    try:
        with account.smtp() as smtp:
            _address_envelope(smtp, letter)
            _expect(smtp.docmd("DATA"), 354)
            smtp.send(re.sub(rb"(?m)^\.", b"..", raw.removesuffix(b"\r\n") + b"\r\n"))
            if stopped.is_set():
                raise SidekickError("The task was stopped.")
            _commit(smtp)
    except SidekickError as error:
        raise SidekickError(f"Nothing was sent. {error}") from error


def _expect(reply: tuple[int, bytes], code: int) -> None:
    if reply[0] != code:
        raise smtplib.SMTPResponseException(*reply)


def _address_envelope(smtp: smtplib.SMTP, letter: Letter) -> None:
    if letter.needs_utf8 and not smtp.has_extn("smtputf8"):
        raise SidekickError("This mail server cannot send to an address with non-ASCII letters before the @.")
    _expect(smtp.mail(letter.sender, ["SMTPUTF8"] if letter.needs_utf8 else []), 250)
    refusals = []
    for address in letter.everyone:
        code, said = smtp.rcpt(address)
        if code not in (250, 251):
            refusals.append(f"{address} ({code} {server_words(said)})")
    if refusals:
        raise SidekickError(f"The mail server refused {' and '.join(refusals)}. Correct or remove what it refused.")


def _commit(smtp: smtplib.SMTP) -> None:
    """A server discards a message that lacks its final dot, so only from here on is there any doubt."""
    try:
        code, said = smtp.docmd(".")
    except OSError:
        code, said = -1, b""
    if 400 <= code < 600:
        raise smtplib.SMTPDataError(code, said)
    if not 200 <= code < 300:
        raise OutcomeUnknown(
            "The connection to the mail server was lost just as the message was handed over, so it may have been "
            "sent. Do not send it again: tell the user to check with the recipient."
        )
