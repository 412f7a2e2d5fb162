import io
import socket
from types import SimpleNamespace

import pytest
import segno

from sidekick_app.server import invitation
from sidekick_app.server.access import is_exposed
from sidekick_core.settings import Settings


@pytest.mark.parametrize(
    ("options", "environment", "hosted", "exposed"),
    [
        ({}, {}, False, False),
        ({"server_name": "localhost"}, {}, False, False),
        ({"server_name": "[::1]"}, {}, False, False),
        ({"server_name": "127.0.0.1"}, {"GRADIO_SERVER_NAME": "0.0.0.0"}, False, False),
        ({"share": False}, {"GRADIO_SHARE": "True"}, False, False),
        ({}, {"GRADIO_SHARE": "False"}, False, False),
        ({"share": True}, {}, False, True),
        ({"share": None}, {"GRADIO_SHARE": "True"}, False, True),
        ({}, {}, True, True),
        ({"share": False}, {}, True, True),
        ({"server_name": "0.0.0.0"}, {}, False, True),
        ({"server_name": "[::]"}, {}, False, True),
        ({"server_name": "192.168.1.20"}, {}, False, True),
        ({"server_name": "localhost.example.com"}, {}, False, True),
        ({"server_name": ""}, {"GRADIO_SERVER_NAME": "0.0.0.0"}, False, True),
        ({"root_path": "/sidekick"}, {}, False, True),
        ({}, {"GRADIO_ROOT_PATH": "https://example.com/sidekick"}, False, True),
    ],
)
def test_what_counts_as_beyond_this_machine(options, environment, hosted, exposed):
    assert is_exposed(options, Settings(environment), hosted) is exposed


def test_a_page_on_every_interface_is_announced_by_its_network_addresses(monkeypatch):
    cards = {
        "lo": [SimpleNamespace(family=socket.AF_INET, address="127.0.0.1")],
        "wifi": [
            SimpleNamespace(family=socket.AF_INET6, address="fe80::1"),
            SimpleNamespace(family=socket.AF_INET, address="192.168.1.20"),
        ],
    }
    monkeypatch.setattr("psutil.net_if_addrs", lambda: cards)
    assert invitation.network_links("http://localhost:7860/", "0.0.0.0") == ["http://192.168.1.20:7860/"]
    assert invitation.network_links("http://127.0.0.1:7860/", "127.0.0.1") == []


@pytest.mark.parametrize(("encoding", "compact"), [("utf-8", True), ("cp1252", False), ("ascii", False)])
def test_the_qr_code_is_drawn_in_any_console_encoding(monkeypatch, encoding, compact):
    console, expected = io.TextIOWrapper(io.BytesIO(), encoding=encoding), io.StringIO()
    monkeypatch.setattr("sys.stdout", console)
    invitation.show_qr_code("https://example.com")
    segno.make_qr("https://example.com").terminal(expected, compact=compact, border=2)
    console.seek(0)
    assert console.read() == expected.getvalue()


def test_in_a_notebook_the_qr_code_is_a_picture(monkeypatch):
    shown = []
    monkeypatch.setattr("IPython.get_ipython", object)
    monkeypatch.setattr("IPython.display.display", shown.append)
    invitation.show_qr_code("https://example.com")
    assert [picture.url for picture in shown] == [segno.make_qr("https://example.com").png_data_uri(scale=6)]
