"""One module for each vendor, imported only when it is used. Each has `connect(profile)`."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any

from langchain_core.language_models import BaseChatModel

from sidekick_core.engine import collector_paused
from sidekick_core.models.profile import Profile
from sidekick_core.settings import Settings

Options = dict[str, Any]


@dataclass(frozen=True)
class Connection:
    """A vendor's model, which makes no retries of its own, and how it differs from the others."""

    model: BaseChatModel
    # Turns `tools`, `tool_choice`, `response_format` and `max_tokens`, in OpenAI's form, into the vendor's.
    translate: Callable[[Options], Options]
    pictures_in_results: bool = False
    signals_the_end: bool = True  # so a stream without that signal was cut


def _module(profile: Profile) -> ModuleType:
    with collector_paused():
        return import_module(f"{__name__}.{profile.provider if profile.vendor else 'other'}")


def connect(profile: Profile) -> Connection:
    return _module(profile).connect(profile)


def preload(settings: Settings) -> None:
    profile = Profile.of(settings)
    module, _ = _module(profile), profile.listed  # the price list is a large module too
    if profile.provider != "ollama":  # the others connect without a word to their service
        module.connect(profile)
