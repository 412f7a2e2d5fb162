"""One module for each vendor, imported only when it is used. Each has `connect(choice)`."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from langchain_core.language_models import BaseChatModel

from sidekick_core.models.choice import Choice

Options = dict[str, Any]


@dataclass(frozen=True)
class Connection:
    """A vendor's model, which makes no retries of its own, and how it differs from the others."""

    model: BaseChatModel
    # Turns `tools`, `tool_choice`, `response_format` and `max_tokens`, in OpenAI's form, into the vendor's.
    translate: Callable[[Options], Options]
    pictures_in_results: bool = False
    signals_the_end: bool = True  # so a stream without that signal was cut


def connect(choice: Choice) -> Connection:
    return import_module(f"{__name__}.{choice.provider if choice.vendor else 'other'}").connect(choice)
