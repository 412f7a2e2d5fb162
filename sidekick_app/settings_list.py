"""A card of the settings view that holds a list: errands, facts or servers."""

from collections.abc import Callable, Sequence
from typing import Any

from sidekick_app.component import part, static
from sidekick_app.rendering import render


def list_card(name: str, functions: Sequence[Callable[..., Any]], **values: Any) -> None:
    """The part `name`, from the macro `card` of its template, with the script and styles that such cards share."""
    card = part(name, render(name, "card", **values), functions)
    card.js_on_load = static("settings_list.js") + str(card.js_on_load)
    card.props["css"] = static("settings_list.css") + card.props["css"]
