"""What the cards of the settings view share."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from sidekick_app.page.component import part
from sidekick_app.page.rendering import render
from sidekick_core.errors import SidekickError
from sidekick_core.settings import save_settings


def settings_card(name: str, functions: Sequence[Callable[..., Any]], **values: Any) -> None:
    """The part `name`, from the macro `card` of its template."""
    part(name, render(name, "card", **values), functions, shared="settings_card")


def save_to_env(values: Mapping[str, str]) -> None:
    try:
        save_settings(values)
    except OSError as error:
        raise SidekickError(f"{Path('.env').absolute()} could not be written: {error.strerror}.") from error
