"""What the cards of the settings view share."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from sidekick_app.page.component import part
from sidekick_app.page.rendering import render
from sidekick_core.conversation.events import Args
from sidekick_core.errors import SidekickError
from sidekick_core.settings import save_settings


def list_card(name: str, items: Callable[[], str], actions: Sequence[Callable[..., Any]] = (), **values: Any) -> None:
    """The part `name`, from the macro `card` of its template. An action takes keywords, and the list is drawn anew."""

    def show(_: Args) -> Args:
        return {"html": items()}

    def served(action: Callable[..., Any]) -> Callable[[Args], Args]:
        def act(data: Args) -> Args:
            return {**(action(**data) or {}), "html": items()}

        act.__name__ = action.__name__  # `wraps` would have Gradio fill in the action's own parameters
        return act

    part(name, render(name, "card", **values), [show, *map(served, actions)], shared="settings_card list_card")


def save_to_env(values: Mapping[str, str]) -> None:
    try:
        save_settings(values)
    except OSError as error:
        raise SidekickError(f"{Path('.env').absolute()} could not be written: {error.strerror}.") from error
