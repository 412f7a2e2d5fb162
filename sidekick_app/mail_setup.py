"""The card that sets up mail, tests the connection and saves it to `.env`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from sidekick_app.component import part
from sidekick_app.rendering import render
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings, save_settings
from sidekick_core.tools.mail.providers import OUTLOOK, PROVIDERS, provider_of

_SETTINGS = {
    "address": "SIDEKICK_MAIL_ADDRESS",
    "user": "SIDEKICK_MAIL_USER",
    "imap": "SIDEKICK_IMAP_URL",
    "smtp": "SIDEKICK_SMTP_URL",
}
_PASSWORD = "SIDEKICK_MAIL_PASSWORD"


def build() -> None:
    part("mail_setup", render("mail_setup", "card"), [current, check, save, disconnect])


def current(_: dict[str, Any]) -> dict[str, Any]:
    """What the card starts from. The password never goes back to a browser."""
    settings = Settings.load()
    return {
        "saved": _saved(settings),
        "has_password": bool(settings.get(_PASSWORD)),
        "providers": [asdict(provider) | {"supported": provider is not OUTLOOK} for provider in PROVIDERS],
    }


def check(form: dict[str, str]) -> dict[str, str]:
    from sidekick_core.tools.mail.account import check_mail

    return {"message": check_mail(Settings.load().overriding(**_values(form)))}


def save(form: dict[str, str]) -> dict[str, str]:
    """Only what works is saved, since the mail tools are offered from then on."""
    message = check(form)["message"]
    _write(_values(form))
    return {"message": f"Saved. {message}"}


def disconnect(_: dict[str, Any]) -> dict[str, str]:
    _write(dict.fromkeys([*_SETTINGS.values(), _PASSWORD], ""))
    return {"message": "Disconnected. You can now revoke the app password at your provider."}


def _saved(settings: Settings) -> dict[str, str]:
    known = provider_of(settings.get(_SETTINGS["address"]))
    usual = {"imap": known.imap, "smtp": known.smtp} if known else {}
    return {field: settings.get(name, usual.get(field, "")) for field, name in _SETTINGS.items()}


def _values(form: dict[str, str]) -> dict[str, str]:
    settings, typed = Settings.load(), {field: form[field].strip() for field in _SETTINGS}
    # A saved password goes only to the servers that it was saved for.
    password = form["password"].strip() or (settings.get(_PASSWORD) if typed == _saved(settings) else "")
    return {name: typed[field] for field, name in _SETTINGS.items()} | {_PASSWORD: password}


def _write(values: dict[str, str]) -> None:
    try:
        save_settings(values)
    except OSError as error:
        raise SidekickError(f"{Path('.env').absolute()} could not be written: {error.strerror}.") from error
