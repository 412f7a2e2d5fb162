import re

import gradio as gr
import pytest
from gradio.tunneling import CURRENT_TUNNELS

from sidekick_app.server.access import GuardedBlocks
from tests.app.server import relay


@pytest.fixture(autouse=True)
def tunnels(monkeypatch):
    """No test here can open a real tunnel."""
    monkeypatch.setattr("gradio.networking.setup_tunnel", relay.setup_tunnel)
    yield CURRENT_TUNNELS
    while CURRENT_TUNNELS:
        CURRENT_TUNNELS.pop().kill()


@pytest.fixture
def printed_password(capsys):
    return lambda: re.findall(r"Password: (\S+)", capsys.readouterr().out)[-1]


@pytest.fixture
def ui():
    """A small page with a queued handler and a server function, which note their calls in `ui.calls`."""
    calls = []

    def decide(text):
        calls.append(text)
        return text

    with GuardedBlocks() as ui:
        box = gr.Textbox()
        box.submit(decide, box, box)
        ui.part = gr.HTML(server_functions=[decide])
    ui.calls = calls
    yield ui
    ui.close(verbose=False)
