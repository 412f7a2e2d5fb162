"""What a call cost, by the genai-prices library's own data or by SIDEKICK_PRICES."""

import re
from typing import TYPE_CHECKING

from genai_prices import Usage

from sidekick_core.conversation.events import ModelUsed
from sidekick_core.errors import SidekickError
from sidekick_core.models.profile import Profile, Role
from sidekick_core.settings import Settings

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage


def given_rates(settings: Settings) -> tuple[float, ...] | None:
    if not (given := settings.get("SIDEKICK_PRICES")):
        return None
    if not re.fullmatch(r"\d*\.?\d+(\s*[,/ ]\s*\d*\.?\d+){2}", given):
        raise SidekickError("SIDEKICK_PRICES must be three numbers, such as 0.75, 0.075, 4.50.")
    return tuple(map(float, re.findall(r"[\d.]+", given)))


def _dollars(profile: Profile, read: int, cached: int, written: int, stored: int = 0) -> float | None:
    """`cached` and `stored`, which went into the cache, are parts of `read`."""
    if rates := given_rates(profile.settings):
        return sum(count * rate for count, rate in zip((read - cached, cached, written), rates, strict=True)) / 1e6
    if listed := profile.listed:
        usage = Usage(input_tokens=read, cache_read_tokens=cached, cache_write_tokens=stored, output_tokens=written)
        return float(listed.model.calc_price(usage, listed.provider).total_price)
    return 0.0 if profile.provider == "ollama" and profile.is_local and not profile.is_ollama_cloud else None


def price(settings: Settings, name: str) -> tuple[float, ...] | None:
    """Dollars for a million tokens of input, cached input and output."""
    profile, few = Profile.of(settings.overriding(SIDEKICK_MODEL=name)), 1000  # below any dearer tier
    costs = [_dollars(profile, *counts) for counts in ((few, 0, 0), (few, few, 0), (0, 0, few))]
    return tuple(round(cost * 1e6 / few, 9) for cost in costs if cost is not None) or None


def usage_of(reply: "AIMessage", settings: Settings, role: Role) -> ModelUsed:
    profile = Profile.of(settings, role)
    used = ModelUsed(role=role, model=profile.written)
    if usage := reply.usage_metadata:
        details: dict[str, int] = {**usage.get("input_token_details", {})}  # type: ignore[dict-item]
        used.input_tokens, used.output_tokens = usage["input_tokens"], usage["output_tokens"]
        used.cached_tokens = min(used.input_tokens, details.get("cache_read") or 0)
        stored = details.get("cache_creation") or details.get("ephemeral_5m_input_tokens") or 0
        stored = min(stored, used.input_tokens - used.cached_tokens)
        counts = used.input_tokens, used.cached_tokens, used.output_tokens, stored
        used.dollars = _dollars(profile, *counts)
    return used
