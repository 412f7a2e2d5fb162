"""All that Sidekick knows of one model: who serves it, where, and how much it can take. Made once, and passed down."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import ip_address
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

from sidekick_core.errors import SidekickError
from sidekick_core.models.vendors import VENDORS, Vendor
from sidekick_core.settings import Settings, split_provider

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

Role = Literal["worker", "evaluator", "summariser", "extractor"]
NO_MODEL = "No model is set up. Put OPENAI_API_KEY in .env, or use Settings in the page, then retry."
MOST_INPUT_TOKENS = 272_000  # the library gives a window, of which OpenAI keeps the rest for output
MOST_OUTPUT_TOKENS = 32_000
FIRST_OUTPUT_TOKENS = 4_000
UNKNOWN_CONTEXT_TOKENS = 32_000
SMALL_PARAMETERS = 20e9
SMALL_CONTEXT_TOKENS = 32_768
SILENCE_SECONDS = 120
LOCAL_SILENCE_SECONDS = 600
SLOWEST_READING = 20  # characters a second, for a model on a busy processor


@dataclass(frozen=True)
class Profile:
    provider: str
    name: str
    api: str  # the form of its messages: "responses", "chat", or the provider's own name
    url: str
    key: str = field(repr=False)
    written: str  # the name as the settings give it
    settings: Settings = field(repr=False, compare=False)
    parameters: float | None = None  # as its server reports them: see `listing.with_size`

    @classmethod
    def of(cls, settings: Settings, role: Role = "worker") -> "Profile":
        written = settings.evaluator_model if role == "evaluator" else settings.model
        provider, name = split_provider(written)
        api, vendor = settings.api if provider == "openai" else provider, VENDORS.get(provider)
        url, key = (_address(settings, vendor), _key(settings, vendor)) if vendor else ("", "")
        return cls(provider, name, api, url, key, written, settings)

    @property
    def vendor(self) -> Vendor | None:
        return VENDORS.get(self.provider)

    @property
    def name_setting(self) -> str:
        return "SIDEKICK_MODEL" if self.written == self.settings.model else "SIDEKICK_EVALUATOR_MODEL"

    @property
    def key_setting(self) -> str:
        return self.vendor.key_settings[0] if self.vendor else f"{self.provider}'s key in .env"

    def require_key(self) -> None:
        if self.provider == "openai" and not (self.key or self.settings.base_url):
            raise SidekickError(NO_MODEL)
        if self.provider in ("anthropic", "google_genai") and not self.key:
            raise SidekickError(
                f"{self.name} needs a key. Put {self.key_setting} in .env, or use Settings, then retry."
            )

    @property
    def listed(self) -> "PriceCalculation | None":
        """The price library's entry. A name with a tag, on the user's own server, is not the hosted model."""
        if self.provider == "ollama" or (":" in self.name and self.is_nearby):
            return None
        return _look_up(self.name, "" if self.provider == "openai" else self.provider, self.url)

    @property
    def is_nearby(self) -> bool:
        host = urlsplit(self.url).hostname or "unknown.example"
        try:
            return not ip_address(host).is_global
        except ValueError:
            return "." not in host or host.endswith((".local", ".lan", ".internal", ".localhost"))

    @property
    def is_local(self) -> bool:
        """Whether the user's own hardware runs it, as opposed to a gateway there for a hosted model."""
        return self.provider in ("ollama", "openai") and self.is_nearby and not self.listed

    @property
    def is_small(self) -> bool:
        """Whether it needs a short prompt and few tools, and cannot be trusted to pass an answer."""
        if not self.is_local or self.is_ollama_cloud:
            return False
        return self.parameters < SMALL_PARAMETERS if self.parameters else self.context_tokens <= SMALL_CONTEXT_TOKENS

    @property
    def is_ollama_cloud(self) -> bool:
        return self.name.endswith(("-cloud", ":cloud"))

    @property
    def context_tokens(self) -> int:
        if window := self.listed and self.listed.model.context_window:
            known = min(MOST_INPUT_TOKENS, window - min(MOST_OUTPUT_TOKENS, window // 5))
        else:
            known = self.vendor.context_tokens if self.vendor and self.api != "chat" else UNKNOWN_CONTEXT_TOKENS
        return self.settings.count("SIDEKICK_CONTEXT_TOKENS", known)

    @property
    def output_tokens(self) -> int:
        """The cap on one reply, reasoning included."""
        return min(MOST_OUTPUT_TOKENS, max(2_000, self.context_tokens // 4))

    @property
    def first_output_tokens(self) -> int:
        """The cap to ask for at first. OpenAI, Groq and OpenRouter count it against a rate limit or the credit."""
        is_counted = self.provider == "openai" and not self.is_local
        return min(FIRST_OUTPUT_TOKENS, self.output_tokens) if is_counted else self.output_tokens

    def silence_seconds(self, characters: int) -> float:
        """A local server says nothing while it loads, queues and reads, nor while it writes a tool call."""
        usual = LOCAL_SILENCE_SECONDS + characters / SLOWEST_READING if self.is_local else SILENCE_SECONDS
        return self.settings.number("SIDEKICK_MODEL_TIMEOUT", usual)


@lru_cache(maxsize=32)
def _look_up(name: str, provider: str, url: str) -> "PriceCalculation | None":
    """By who serves it, and else by its name alone, which behind a gateway may begin with its maker's."""
    from genai_prices import Usage, calc_price  # a large module, which the page's start does without

    nothing = Usage(input_tokens=0, output_tokens=0)
    with suppress(LookupError):
        if provider:
            return calc_price(nothing, name, provider_id=provider)
        return calc_price(nothing, name, provider_api_url=url)
    with suppress(LookupError):
        return calc_price(nothing, name.rpartition("/")[2])
    return None


def _address(settings: Settings, vendor: Vendor) -> str:
    url = settings.get(vendor.url_setting, vendor.url).rstrip("/")
    if vendor is VENDORS["ollama"]:  # its variable is also the server's, where it is a bare host
        url = url if "://" in url else f"http://{url}" + ("" if re.search(r":\d+(/|$)", url) else ":11434")
        url = url.replace("//0.0.0.0", "//127.0.0.1").removesuffix("/v1")
    if not is_full_address(url):
        raise SidekickError(f"{vendor.url_setting} must be a full address, such as {vendor.url}.")
    return url


def is_full_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _key(settings: Settings, vendor: Vendor) -> str:
    for name in vendor.key_settings:
        if key := settings.get(name):
            if not key.isascii() or len(key.split()) > 1:
                raise SidekickError(f"{name} holds a space, a curly quote or another stray character. Paste it again.")
            return key
    return ""
