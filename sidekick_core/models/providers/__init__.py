"""One module for each vendor, imported only when it is used. Each has `connect(choice)`."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any

from langchain_core.language_models import BaseChatModel

from sidekick_core.models.choice import Choice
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


def _module(choice: Choice) -> ModuleType:
    return import_module(f"{__name__}.{choice.provider if choice.vendor else 'other'}")


def connect(choice: Choice) -> Connection:
    return _module(choice).connect(choice)


def preload(settings: Settings) -> None:
    choice = Choice.of(settings)
    module, _ = _module(choice), choice.listed  # the price list is a large module too
    if choice.provider != "ollama":  # the others connect without a word to their service
        module.connect(choice)
