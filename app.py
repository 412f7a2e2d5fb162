"""Sidekick's page. Run it with `uv run app.py [--share] [--port N]`."""

from importlib.resources import files
from typing import Any

from sidekick_core.engine import collector_paused

with collector_paused():
    import gradio as gr

    import styles
    from sidekick_app.page.browser import live_browser
    from sidekick_app.page.chat import chat
    from sidekick_app.page.component import part
    from sidekick_app.page.composer import composer
    from sidekick_app.page.files import files_panel
    from sidekick_app.page.rendering import render
    from sidekick_app.page.settings import cards
    from sidekick_app.page.sidebar import sidebar
    from sidekick_app.server import access

LAUNCH_STYLE: dict[str, Any] = {
    "theme": styles.THEME,
    "css": styles.CSS,
    "js": styles.JS,
    "favicon_path": str(files("sidekick_app") / "page" / "frame" / "favicon.svg"),
    "footer_links": [],
    "height": 760,
    "max_file_size": "50mb",
}


def _button(label: str, name: str, look: str = "quiet") -> None:
    gr.Button(label, elem_id=name, elem_classes=["sk-btn", look])


def _dock() -> None:
    """The boxes and their buttons. The composer's script works them by their ids, so no click waits in a queue."""
    composer.build()
    gr.Textbox(
        label="Request", show_label=False, placeholder="What would you like done?", max_lines=8, elem_id="request"
    )
    gr.Textbox(label="Done means", placeholder="Success criteria (optional)", max_lines=6, elem_id="criteria")
    with gr.Row(elem_id="buttons"):
        _button("Attach", "attach")
        _button("Suggest criteria", "suggest")
        _button("Reset", "reset")
        _button("Stop", "stop")
        _button("Go", "go", "primary")


with access.GuardedBlocks(title="Sidekick", fill_width=True) as ui, gr.Row(elem_id="shell"):
    with gr.Column(elem_id="left"):
        sidebar.build()

    with gr.Column(elem_id="centre"):
        part("topbar", render("frame", "topbar"))
        chat.build()
        with gr.Column(elem_id="settings"):
            cards.build()
        with gr.Column(elem_id="dock"):
            _dock()

    with gr.Column(elem_id="right"):
        part("plan", render("frame", "plan", [], False))
        part("tabs", render("frame", "tabs"))
        with gr.Column(elem_id="files-pane", elem_classes="pane"):
            files_panel.build()
        with gr.Column(elem_id="browser-pane", elem_classes="pane"):
            live_browser.build()


def main() -> None:
    access.serve(ui, LAUNCH_STYLE)


if __name__ == "__main__":
    main()
