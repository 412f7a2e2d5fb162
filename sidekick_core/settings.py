"""Settings: the environment first, then `.env` in the working folder. Never read at import."""

import io
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from dotenv import dotenv_values, set_key
from platformdirs import user_data_path

from sidekick_core.errors import SidekickError
from sidekick_core.text import decode

DEFAULT_MODEL = "gpt-5.4-mini"
PROVIDERS = {
    *("anthropic", "anthropic_bedrock", "azure_ai", "azure_openai", "baseten", "bedrock", "bedrock_converse", "cohere"),
    *("bedrock_mantle_anthropic", "bedrock_mantle_openai", "deepseek", "fireworks", "google_anthropic_vertex", "groq"),
    *("google_genai", "google_vertexai", "huggingface", "ibm", "langsmith", "litellm", "meta", "mistralai", "nvidia"),
    *("ollama", "openai", "openrouter", "perplexity", "together", "upstage", "xai"),
}
_SECRET_ENDINGS = ("_KEY", "_TOKEN", "_PASSWORD", "_SECRET", "PUSHOVER_USER")
_OUR_PREFIXES = (
    "OPENAI_",
    "SIDEKICK_",
    "SERPER_",
    "PUSHOVER_",
    "LANGSMITH_",
    "TELEGRAM_",
    "ANTHROPIC_",
    "GOOGLE_",
    "GEMINI_",
)

_pinned: ContextVar[list["Settings"]] = ContextVar("settings")


def split_provider(model: str) -> tuple[str, str]:
    """LangChain's `provider:model`. Any other name, such as qwen3:8b, is for OpenAI or the server in its place."""
    provider, _, name = model.partition(":")
    return (provider, name) if name and provider in PROVIDERS else ("openai", model)


def _env_file_text() -> str:
    path = Path(".env")
    return decode(path.read_bytes(), declared="cp1252") if path.is_file() else ""


def saved_settings() -> dict[str, str | None]:
    # Without interpolation, a password may contain "${".
    return dotenv_values(stream=io.StringIO(_env_file_text()), interpolate=False)


def _is_secret(name: str, value: str) -> bool:
    """Not a value such as "ollama" or "postgres", whose hiding would destroy an ordinary word."""
    if not name.endswith(_SECRET_ENDINGS) or len(value) < 8 or (value.isalpha() and len(value) < 12):
        return False
    return name.startswith(_OUR_PREFIXES) or (len(value) >= 16 and any(map(str.isdigit, value)))


@dataclass(frozen=True)
class Settings:
    values: Mapping[str, str] = field(repr=False)

    @classmethod
    def load(cls) -> "Settings":
        given = [*saved_settings().items(), *os.environ.items()]
        return cls({name: value.strip() for name, value in given if value and value.strip()})

    @classmethod
    def current(cls) -> "Settings":
        """The snapshot of the run under way. Outside a run, the settings as they are now."""
        return pinned[0] if (pinned := _pinned.get([])) else cls.load()

    @contextmanager
    def pinned(self) -> Iterator[None]:
        """Make these `current` for all that is called or started inside, until it ends."""
        token = _pinned.set(held := [self])
        try:
            yield
        finally:
            held.clear()  # a task that outlives the run, such as the browser's, has a copy of the context
            _pinned.reset(token)

    def overriding(self, **values: str) -> "Settings":
        """These settings with some changed, to try them before saving. An empty value unsets its name."""
        return Settings({name: value.strip() for name, value in {**self.values, **values}.items() if value.strip()})

    def get(self, name: str, default: str = "") -> str:
        return self.values.get(name, default)

    def flag(self, name: str, default: bool = False) -> bool:
        value = self.get(name).lower()
        if value not in ("", "1", "true", "yes", "on", "0", "false", "no", "off"):
            raise SidekickError(f"{name} must be true or false, not “{value}”.")
        return value in ("1", "true", "yes", "on") if value else default

    def number(self, name: str, default: float) -> float:
        if name not in self.values:
            return default
        try:
            if 0 < (value := float(self.values[name])) < math.inf:
                return value
        except ValueError:
            pass
        raise SidekickError(f"{name} must be a number above zero, such as 3 or 0.5, not “{self.values[name]}”.")

    def count(self, name: str, default: int) -> int:
        if (value := self.number(name, default)) != int(value):
            raise SidekickError(f"{name} must be a whole number with no separators, not “{self.values[name]}”.")
        return int(value)

    @property
    def home(self) -> Path:
        """The folder for the database, logins and logs, made on first use."""
        home = Path(self.get("SIDEKICK_HOME") or user_data_path("sidekick", appauthor=False)).expanduser().absolute()
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return home

    @property
    def sandbox(self) -> Path:
        return Path(self.get("SIDEKICK_SANDBOX", "sandbox")).expanduser().absolute()

    @property
    def base_url(self) -> str:
        return self.get("OPENAI_BASE_URL")

    @property
    def has_model(self) -> bool:
        return bool(self.get("OPENAI_API_KEY") or self.base_url) or split_provider(self.model)[0] != "openai"

    @property
    def model(self) -> str:
        return self.get("SIDEKICK_MODEL", DEFAULT_MODEL)

    @property
    def evaluator_model(self) -> str:
        return self.get("SIDEKICK_EVALUATOR_MODEL", self.model)

    @property
    def api(self) -> str:
        is_openai = not self.base_url or urlsplit(self.base_url).hostname == "api.openai.com"
        api = self.get("SIDEKICK_API", "responses" if is_openai else "chat").lower()
        if api not in ("responses", "chat"):
            raise SidekickError(f"SIDEKICK_API must be “responses” or “chat”, not “{api}”.")
        return api

    @cached_property
    def secrets(self) -> list[str]:
        """Keys and passwords, longest first."""
        found = {value for name, value in self.values.items() if _is_secret(name, value)}
        found.update(link for link in self.get("SIDEKICK_CALENDAR_LINKS").split() if "://" in link)
        return sorted(found, key=len, reverse=True)


def save_settings(values: Mapping[str, str]) -> None:
    """Write values to `.env`, keeping its other lines. They take effect at once."""
    path = Path(".env")
    text = _env_file_text()
    path.touch(mode=0o600)
    path.write_text(text, encoding="utf-8", newline="")
    for name, value in values.items():
        set_key(path, name, value.strip())
        if name in os.environ:
            os.environ[name] = value.strip()
