"""The card that chooses the model, tests it and saves it to `.env`."""

import asyncio
import importlib
import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from sidekick_app.page.settings.settings_card import save_to_env, settings_card
from sidekick_core.errors import SidekickError
from sidekick_core.settings import DEFAULT_MODEL, Settings

OLLAMA_URL = "http://localhost:11434/v1"


def build() -> None:
    settings_card("model_setup", [current, check, save], default_model=DEFAULT_MODEL, ollama_url=OLLAMA_URL)


def current(_: dict[str, Any]) -> dict[str, Any]:
    """What the card starts from. The key itself never goes back to a browser."""
    settings = Settings.current()
    url = settings.base_url
    return {
        "ready": settings.has_model,
        "has_key": bool(settings.get("OPENAI_API_KEY")),
        "service": "openai" if not url else "ollama" if ":11434" in url else "other",
        "url": url,
        "model": settings.get("SIDEKICK_MODEL"),
        "context": settings.get("SIDEKICK_CONTEXT_TOKENS"),
    }


async def check(form: dict[str, str]) -> dict[str, str]:
    settings = Settings.current().overriding(**_values(form))
    models = await asyncio.to_thread(importlib.import_module, "sidekick_core.models.chat")
    await models.check_model(settings)
    return {"message": f"Connected: {settings.model} answered."}


def save(form: dict[str, str]) -> dict[str, str]:
    values = _values(form)
    _refuse_mixing_with_environment(values)
    save_to_env(values)
    return {"message": "Saved to .env."}


def _values(form: dict[str, str]) -> dict[str, str]:
    settings = Settings.current()
    is_openai = form["service"] == "openai"
    url = "" if is_openai else _base_url(form["url"])
    same_server = url == settings.base_url.rstrip("/")
    # A saved key goes only to the server that it was saved for.
    key = form["key"].strip() or (settings.get("OPENAI_API_KEY") if same_server else "")
    if is_openai and not key:
        raise SidekickError("Paste your OpenAI API key.")
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise SidekickError("That key holds a space or a character that no key has. Copy it again.")
    if not (is_openai or form["model"].strip()):
        raise SidekickError("Give the model's name, as your server lists it.")
    values = {
        "OPENAI_API_KEY": key,
        "OPENAI_BASE_URL": url,
        "SIDEKICK_MODEL": form["model"],
        "SIDEKICK_CONTEXT_TOKENS": "" if is_openai else _context_tokens(form["context"]),
    }
    if not same_server:  # these were chosen for the old server
        values |= {name: "" for name in ("SIDEKICK_API", "SIDEKICK_EVALUATOR_MODEL") if settings.get(name)}
    return values


def _base_url(typed: str) -> str:
    url = typed.strip().rstrip("/").removesuffix("/chat/completions")
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise SidekickError(f"The server's address starts with http:// or https://, like {OLLAMA_URL}.")


def _context_tokens(typed: str) -> str:
    digits = "".join(typed.replace(",", "").split())
    if digits and not (digits.isdecimal() and len(digits) < 9 and int(digits) >= 1000):
        raise SidekickError("The context size is a whole number of tokens, such as 32768.")
    return digits


def _refuse_mixing_with_environment(values: dict[str, str]) -> None:
    """The environment wins at the next start, which would pair one server's key with another's address."""
    if values["OPENAI_BASE_URL"] == Settings.current().base_url.rstrip("/"):
        return
    # A notebook copies .env into its environment, and that copy does not outlive it.
    saved = Path(".env").read_bytes() if Path(".env").is_file() else b""
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        given = os.environ.get(name, "").strip()
        if given and given != values[name] and given.encode() not in saved:
            raise SidekickError(
                f"{name} is set in your environment, which wins over .env, so a key could go to the wrong server. "
                "Unset it, start Sidekick again, and then save."
            )
