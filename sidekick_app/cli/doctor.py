"""`sidekick doctor`: try each thing that Sidekick depends on, and say how to mend it. Nobody is sent anything."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from sidekick_app.terminal import harmless
from sidekick_core import engine
from sidekick_core.browser.runtime.locate import find_browser
from sidekick_core.errors import SidekickError
from sidekick_core.models.vendors import VENDORS
from sidekick_core.privacy.detection import hide_keys
from sidekick_core.privacy.vault import redact
from sidekick_core.settings import Settings
from sidekick_core.storage.database import database
from sidekick_core.text import shorten


class NotSetUp(Exception):
    """Something that Sidekick can do without. The message says how to get it."""


def _data(settings: Settings) -> str:
    try:
        path = database().path
        settings.sandbox.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=settings.sandbox).close()
    except OSError as error:
        advice = "Set SIDEKICK_HOME and SIDEKICK_SANDBOX to folders that you can write to."
        raise SidekickError(f"{error.filename} cannot be written ({error.strerror}). {advice}") from error
    return f"Conversations are in {path}, and files in {settings.sandbox}."


def _model(settings: Settings) -> str:
    from sidekick_core.models.listing import list_models
    from sidekick_core.models.profile import Profile
    from sidekick_tools import try_models

    if not settings.has_model:
        keys = ", ".join(f"{vendor.label} ({vendor.key_settings[0]})" for vendor in list(VENDORS.values())[:3])
        raise SidekickError(
            f"No model is set up. Use Settings in the page, or put a key in .env for {keys}. Then name the model, as "
            "in SIDEKICK_MODEL=anthropic:NAME, google_genai:NAME or, with no key, ollama:NAME. OpenAI needs no name."
        )
    try:
        return engine.submit(try_models(settings)).result()
    except SidekickError as error:
        with suppress(SidekickError):
            if offered := list_models(Profile.of(settings)):
                error.args = (f"{error} The server lists: {shorten(', '.join(offered), 600)}.",)
        raise


def _search(_: Settings) -> str:
    from sidekick_tools import check_search

    return check_search()


def _push(settings: Settings) -> str:
    from sidekick_core.net.notifications import check_notifications

    if not any(map(settings.get, ("PUSHOVER_USER", "PUSHOVER_TOKEN", "TELEGRAM_CHAT_ID"))):
        raise NotSetUp("Pair a phone in Settings, or put PUSHOVER_USER and PUSHOVER_TOKEN from pushover.net in .env.")
    return check_notifications()


def _browser(_: Settings) -> str:
    from playwright.sync_api import Error, sync_playwright

    if not (path := find_browser()):
        raise NotSetUp("None was found, so one is downloaded on first need. Or install Chrome, Edge or Chromium.")
    try:
        with sync_playwright() as playwright:
            return f"{path} starts (version {playwright.chromium.launch(executable_path=path).version})."
    except Error as error:
        advice = "Reinstall it, or set SIDEKICK_BROWSER to the path of Chrome, Edge or Chromium."
        raise SidekickError(f"{path} does not start. {advice}") from error


def _mail(settings: Settings) -> str:
    from sidekick_core.mail.mailbox import check_mail

    if not (settings.get("SIDEKICK_MAIL_ADDRESS") or settings.get("SIDEKICK_MAIL_PASSWORD")):
        raise NotSetUp("Use Settings in the page, or put SIDEKICK_MAIL_ADDRESS and SIDEKICK_MAIL_PASSWORD in .env.")
    return check_mail(settings)


def _calendar(settings: Settings) -> str:
    from sidekick_core.calendar.account import is_set_up
    from sidekick_core.calendar.agenda import check_calendar

    if not is_set_up(settings):
        raise NotSetUp("Events are written as .ics files. Add an account or a private link in the page's Settings.")
    return check_calendar(settings)


_CHECKS: dict[str, Callable[[Settings], str]] = {
    "Data": _data,
    "Model": _model,
    "Search": _search,
    "Push": _push,
    "Browser": _browser,
    "Mail": _mail,
    "Calendar": _calendar,
}


def _examine(check: Callable[[Settings], str], settings: Settings) -> tuple[str, str]:
    try:
        return "ok", check(settings)
    except NotSetUp as advice:
        return "not set up", str(advice)
    except SidekickError as error:
        return "FAILED", str(error)
    except Exception as error:  # one check's surprise must not hide the others
        return "FAILED", f"Unexpected {type(error).__name__}: {error}. Check this part's settings."


def _try_an_errand() -> Iterator[tuple[str, str, str]]:
    from sidekick_app.cli.trial_errand import run_trial_errand

    for name, (worked, text) in run_trial_errand().items():
        # On one line, and with no address or user name, to be pasted into a bug report.
        yield name, "ok" if worked else "FAILED", " ".join(redact(text).replace(str(Path.home()), "~").split())


def doctor(errand: bool = False) -> int:
    """Print a line for each check, or for each part of a trial errand, and return 1 if any failed."""
    settings, failed = Settings.current(), False
    checked = ((name, *_examine(check, settings)) for name, check in _CHECKS.items())
    for name, state, text in _try_an_errand() if errand else checked:
        failed |= state == "FAILED"
        print(f"{name:<8} {state:<11} {harmless(hide_keys(text, settings.secrets))}")
    return int(failed)
