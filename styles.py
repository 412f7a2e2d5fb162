"""How the page looks: the theme, and the styles and script of the frame around its parts."""

import gradio as gr
from gradio.themes.utils.fonts import LocalFont

from sidekick_app.page.component import static

THEME = gr.themes.Base(
    primary_hue="indigo",
    neutral_hue="zinc",
    font=["Plex", "system-ui", "sans-serif"],
    font_mono=[LocalFont("IBM Plex Mono", weights=[400]), "ui-monospace", "monospace"],
).set(
    # Plain values, since these are painted before any stylesheet has loaded.
    body_background_fill="#fbfaf8",
    body_background_fill_dark="#18181c",
    body_text_color="#22212a",
    body_text_color_dark="#ecebf0",
)
THEME.custom_css = static("theme.css")

CSS = static("base.css") + static("shell.css")
JS = static("shell.js")
