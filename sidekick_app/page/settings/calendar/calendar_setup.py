"""The card that sets up the calendar, tests the connection and saves it to `.env`."""

from dataclasses import asdict
from typing import Any

from sidekick_app.page.settings.settings_card import save_to_env, settings_card
from sidekick_core.calendar.account import DEFAULT, LINKS, PASSWORD, PRESETS, URL, USER, has_account, is_set_up
from sidekick_core.settings import Settings

_SHOWN = {"url": URL, "user": USER, "default": DEFAULT}


def build() -> None:
    settings_card("calendar_setup", [current, check, save, disconnect])


def current(_: dict[str, Any]) -> dict[str, Any]:
    """What the card starts from. Neither the password nor a link, which is a key too, goes back to a browser."""
    settings = Settings.current()
    return {
        "saved": _saved(settings),
        "is_set_up": is_set_up(settings),
        "has_password": bool(settings.get(PASSWORD)),
        "links": len(_links(settings).split()),
        "presets": list(map(asdict, PRESETS)),
    }


def check(form: dict[str, str]) -> dict[str, str]:
    from sidekick_core.calendar.agenda import check_calendar

    return {"message": check_calendar(Settings.current().overriding(**_values(form)))}


def save(form: dict[str, str]) -> dict[str, str]:
    message = check(form)["message"]
    save_to_env(_values(form))
    return {"message": f"Saved. {message}"}


def disconnect(_: dict[str, Any]) -> dict[str, str]:
    save_to_env(dict.fromkeys([*_SHOWN.values(), PASSWORD, LINKS], ""))
    return {"message": "Disconnected. You can now revoke the app password, or reset the links, at your provider."}


def _saved(settings: Settings) -> dict[str, str]:
    return {field: settings.get(name) * has_account(settings) for field, name in _SHOWN.items()}


def _links(settings: Settings) -> str:
    return f"{'' if has_account(settings) else settings.get(URL)} {settings.get(LINKS)}".strip()


def _values(form: dict[str, str]) -> dict[str, str]:
    settings, typed = Settings.current(), {name: form[field].strip() for field, name in _SHOWN.items()}
    # A saved password goes only to the server that it was saved for.
    is_same = all(typed[name] == settings.get(name) for name in (URL, USER))
    password = form["password"].strip() or settings.get(PASSWORD) * is_same
    return typed | {PASSWORD: password, LINKS: " ".join(form["links"].split()) or _links(settings)}
