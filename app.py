"""Sidekick's page. Run it with `uv run app.py [--share] [--port N]`."""

from typing import Any

import gradio as gr

import styles
from sidekick_app import access, errands_panel, files_panel, live_browser, mail_setup, memory_panel, tools_panel
from sidekick_app.component import part

LAUNCH_STYLE: dict[str, Any] = {
    "theme": styles.THEME,
    "css": styles.CSS,
    "js": styles.JS,
    "footer_links": [],
    "height": 760,
    "max_file_size": "50mb",
}

with access.GuardedBlocks(title="Sidekick", fill_width=True) as ui, gr.Row(elem_id="shell"):
    with gr.Column(elem_id="left"):
        part("sidebar", '<button id="open-settings" class="sk-btn quiet">Settings</button>')
    with gr.Column(elem_id="centre"), gr.Column(elem_id="settings"):
        mail_setup.build()
        errands_panel.build()
        memory_panel.build()
        tools_panel.build()
    with gr.Column(elem_id="right"):
        part(
            "tabs",
            '<div role="tablist"><button role="tab" data-tab="files" class="sk-btn quiet">Files</button>'
            '<button role="tab" data-tab="browser" class="sk-btn quiet">Browser</button></div>',
        )
        with gr.Column(elem_id="files-pane", elem_classes="pane"):
            files_panel.build()
        with gr.Column(elem_id="browser-pane", elem_classes="pane"):
            live_browser.build()


def main() -> None:
    access.serve(ui, LAUNCH_STYLE)


if __name__ == "__main__":
    main()
