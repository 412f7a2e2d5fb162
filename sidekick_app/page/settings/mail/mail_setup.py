"""The card that sets up mail, tests the connection and saves it to `.env`."""

from dataclasses import asdict
from typing import Any

from sidekick_app.page.settings.settings_card import save_to_env, settings_card
from sidekick_core.mail.providers import OUTLOOK, PROVIDERS, provider_of
from sidekick_core.settings import Settings

_SETTINGS = {
    "address": "SIDEKICK_MAIL_ADDRESS",
    "user": "SIDEKICK_MAIL_USER",
    "imap": "SIDEKICK_IMAP_URL",
    "smtp": "SIDEKICK_SMTP_URL",
}
_PASSWORD = "SIDEKICK_MAIL_PASSWORD"


def build() -> None:
    settings_card("mail_setup", [current, check, save, disconnect])


def current(_: dict[str, Any]) -> dict[str, Any]:
    """What the card starts from. The password never goes back to a browser."""
    settings = Settings.current()
    return {
        "saved": _saved(settings),
        "has_password": bool(settings.get(_PASSWORD)),
        "providers": [asdict(provider) | {"supported": provider is not OUTLOOK} for provider in PROVIDERS],
    }


def check(form: dict[str, str]) -> dict[str, str]:
    from sidekick_core.mail.mailbox import check_mail

    return {"message": check_mail(Settings.current().overriding(**_values(form)))}


def save(form: dict[str, str]) -> dict[str, str]:
    """Only what works is saved, since the mail tools are offered from then on."""
    message = check(form)["message"]
    save_to_env(_values(form))
    return {"message": f"Saved. {message}"}


def disconnect(_: dict[str, Any]) -> dict[str, str]:
    save_to_env(dict.fromkeys([*_SETTINGS.values(), _PASSWORD], ""))
    return {"message": "Disconnected. You can now revoke the app password at your provider."}


def _saved(settings: Settings) -> dict[str, str]:
    known = provider_of(settings.get(_SETTINGS["address"]))
    usual = {"imap": known.imap, "smtp": known.smtp} if known else {}
    return {field: settings.get(name, usual.get(field, "")) for field, name in _SETTINGS.items()}


def _values(form: dict[str, str]) -> dict[str, str]:
    settings, typed = Settings.current(), {field: form[field].strip() for field in _SETTINGS}
    # A saved password goes only to the servers that it was saved for.
    password = form["password"].strip() or (settings.get(_PASSWORD) if typed == _saved(settings) else "")
    return {name: typed[field] for field, name in _SETTINGS.items()} | {_PASSWORD: password}
