"""A part of the page: one `gr.HTML` with its script, its styles and the server functions that it calls."""

import asyncio
import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import gradio as gr

from sidekick_core.errors import SidekickError

_STATIC = {path.name: path for path in Path(__file__).parent.rglob("*") if path.suffix in (".css", ".js")}


def static(name: str) -> str:
    """The text of a script or stylesheet, in whichever part's folder it lies, or nothing where there is none."""
    return _STATIC[name].read_text(encoding="utf-8") if name in _STATIC else ""


def part(name: str, html: str = "", functions: Sequence[Callable[..., Any]] = (), shared: str = "") -> None:
    """Add the part `name` to the current Blocks, with the element id `name` ("-" for "_").

    `NAME.js` runs once, with Gradio's `element` and `upload` and the helpers of `part.js` in scope.
    `NAME.css` is nested inside the part's own selector, so write `.dark &` for dark mode.
    `shared` names, with spaces between, scripts and styles that come first, for parts of one kind.
    Each function, sync or async, takes one dict and returns JSON. Its SidekickError is thrown by `call` in the script.
    """
    gr.HTML(
        html,
        elem_id=name.replace("_", "-"),
        js_on_load="".join(static(f"{script}.js") for script in ("part", *shared.split(), name)),
        # As a property, the text is not read as a template.
        css_template="${css}",
        css="".join(static(f"{styles}.css") for styles in (*shared.split(), name)),
        apply_default_css=False,
        server_functions=[_reporting_refusals(function) for function in functions],
    )


def _reporting_refusals(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    async def served(*args: Any) -> Any:
        try:
            if inspect.iscoroutinefunction(function):
                answer = await function(*args)
            else:
                answer = await asyncio.to_thread(function, *args)
        except SidekickError as error:
            return {"error": str(error)}
        # Gradio's client turns a failed request into no answer, so a success always has one.
        return {} if answer is None else answer

    return served
