"""The card that chooses the model, lists a server's models, tests the choice and saves it to `.env`."""

import asyncio
import importlib
import os
from pathlib import Path
from typing import Any

from sidekick_app.page.component import part
from sidekick_app.page.rendering import render
from sidekick_app.page.settings.settings_card import save_to_env
from sidekick_core import engine
from sidekick_core.errors import SidekickError
from sidekick_core.models.profile import Profile, is_full_address
from sidekick_core.models.vendors import VENDORS, Vendor
from sidekick_core.settings import Settings, split_provider

OLLAMA_URL = "http://localhost:11434/v1"
_WITH_AN_ADDRESS = ("ollama", "other")


def build() -> None:
    part("model_setup", render("model_setup", "card", VENDORS), [current, models, check, save], shared="settings_card")


def _vendor(service: str) -> Vendor:
    return VENDORS["openai" if service == "other" else service]


def _saved_key(settings: Settings, vendor: Vendor) -> str:
    return next(filter(None, map(settings.get, vendor.key_settings)), "")


def current(_: dict[str, Any]) -> dict[str, Any]:
    """What the card starts from. A key itself never goes back to a browser."""
    settings = Settings.current()
    provider, name = split_provider(settings.get("SIDEKICK_MODEL"))
    service = provider if provider in VENDORS and (provider != "openai" or not settings.base_url) else "other"
    return {
        "ready": settings.has_model,
        "service": service,
        "model": name if provider in VENDORS else settings.model,
        "context": settings.get("SIDEKICK_CONTEXT_TOKENS"),
        "vendors": {
            name: {"url": settings.get(vendor.url_setting), "has_key": bool(_saved_key(settings, vendor))}
            for name, vendor in VENDORS.items()
        },
    }


def models(form: dict[str, str]) -> dict[str, Any]:
    from sidekick_core.models.listing import list_models

    names = list_models(Profile.of(Settings.current().overriding(**_values(form | {"model": "any", "context": ""}))))
    return {"models": names, "message": "Choose one." if names else "The server has no models yet."}


async def check(form: dict[str, str]) -> dict[str, str]:
    settings = Settings.current().overriding(**_values(form))
    tools = await asyncio.to_thread(importlib.import_module, "sidekick_tools")
    return {"message": f"Connected: {await engine.run(tools.try_models(settings))}"}


def save(form: dict[str, str]) -> dict[str, str]:
    values = _values(form)
    _refuse_mixing_with_environment(values, _vendor(form["service"]))
    save_to_env(values)
    return {"message": "Saved to .env."}


def _values(form: dict[str, str]) -> dict[str, str]:
    settings, service = Settings.current(), form["service"]
    vendor = _vendor(service)
    saved_url = settings.get(vendor.url_setting).rstrip("/")
    url = _base_url(form["url"], service) if service in _WITH_AN_ADDRESS else "" if service == "openai" else saved_url
    # A saved key goes only to the server that it was saved for.
    key = form["key"].strip() or (_saved_key(settings, vendor) if url == saved_url else "")
    if not (key or service in _WITH_AN_ADDRESS):
        raise SidekickError(f"Paste your {vendor.label} API key.")
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise SidekickError("That key holds a space or a character that no key has. Copy it again.")
    if not (name := form["model"].strip()) and service in _WITH_AN_ADDRESS:
        raise SidekickError("Give the model's name, as your server lists it.")
    if vendor is not VENDORS["openai"]:
        name = f"{service}:{name.removeprefix(f'{service}:') or vendor.suggested_model}"
    values = {vendor.key_settings[0]: key, vendor.url_setting: url, "SIDEKICK_MODEL": name}
    values["SIDEKICK_CONTEXT_TOKENS"] = _context_tokens(form["context"]) if service in _WITH_AN_ADDRESS else ""
    if url != saved_url or split_provider(name)[0] != split_provider(settings.model)[0]:
        chosen_for_the_old = ("SIDEKICK_API", "SIDEKICK_EVALUATOR_MODEL", "SIDEKICK_PRICES")
        values |= {setting: "" for setting in chosen_for_the_old if settings.get(setting)}
    return values


def _base_url(typed: str, service: str) -> str:
    url = typed.strip().rstrip("/").removesuffix("/chat/completions")
    if is_full_address(url):
        return url
    example = OLLAMA_URL if service == "other" else _vendor(service).url
    raise SidekickError(f"The server's address starts with http:// or https://, like {example}.")


def _context_tokens(typed: str) -> str:
    digits = "".join(typed.replace(",", "").split())
    if digits and not (digits.isdecimal() and len(digits) < 9 and int(digits) >= 1000):
        raise SidekickError("The context size is a whole number of tokens, such as 32768.")
    return digits


def _refuse_mixing_with_environment(values: dict[str, str], vendor: Vendor) -> None:
    """The environment wins at the next start, which would pair one server's key with another's address."""
    settings = Settings.current()
    if values[vendor.url_setting] == settings.get(vendor.url_setting).rstrip("/"):
        return
    # A notebook copies .env into its environment, and that copy does not outlive it.
    saved = Path(".env").read_bytes() if Path(".env").is_file() else b""
    for name in (vendor.key_settings[0], vendor.url_setting):
        given = os.environ.get(name, "").strip()
        if given and given != values[name] and given.encode() not in saved:
            raise SidekickError(
                f"{name} is set in your environment, which wins over .env, so a key could go to the wrong server. "
                "Unset it, start Sidekick again, and then save."
            )
