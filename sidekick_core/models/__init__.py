"""Calling a model, whoever serves it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sidekick_core.models.chat import chat_model, check_model
    from sidekick_core.models.prices import price

__all__ = ["chat_model", "check_model", "price"]


def __getattr__(name: str) -> Any:
    """Imported at first use, since LangChain takes a second to load and the page opens without it."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{'prices' if name == 'price' else 'chat'}"), name)
