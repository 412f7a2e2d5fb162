import io
import signal
import socket
import sys

import pytest
import requests
import segno

from sidekick_app.server.access import serve
from tests.app.cli.commands import Command, free_port
from tests.support import ROOT

pytestmark = pytest.mark.slow

WITH_RELAY = f"""
import sys
sys.path.insert(0, {str(ROOT)!r})
import app, gradio.networking, tests.app.server.relay
gradio.networking.setup_tunnel = tests.app.server.relay.setup_tunnel
app.main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process.")
def test_share_prints_a_link_a_password_and_a_qr_code_and_ends_on_ctrl_c(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")  # as a pipe has on Windows
    monkeypatch.setenv("GRADIO_SERVER_PORT", str(free_port()))
    port = free_port()
    with Command(sys.executable, "-c", WITH_RELAY, "--share", "--port", str(port)) as app:
        link = app.expect(r"Link: +(\S+:(\d+))\n")
        password = app.expect(r"Password: (\S{19})\n")[1]
        app.expect(f"running at http://127.0.0.1:{port}/")
        segno.make_qr(link[1]).terminal(code := io.StringIO(), compact=True, border=2)
        assert code.getvalue() in app.output
        login = {"username": "sidekick", "password": password}
        assert requests.post(f"http://127.0.0.1:{link[2]}/login", data=login, timeout=60).ok
        app.process.send_signal(signal.SIGINT)
        assert app.exit_code() == 0


@pytest.fixture
def refusal(ui, monkeypatch, capsys):
    monkeypatch.setattr("sidekick_app.server.access.prepare_terminal", lambda: None)

    def refusal(*arguments):
        with pytest.raises(SystemExit) as ended:
            serve(ui, {}, arguments)
        assert ended.value.code
        return f"{ended.value.code} {capsys.readouterr().err}"

    return refusal


def test_a_busy_port_is_named(refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in refusal("--port", str(port))


def test_an_impossible_port_is_named(refusal, tmp_path):
    assert "not “70000”" in refusal("--port", "70000")
    (tmp_path / ".env").write_text("GRADIO_SERVER_PORT=auto\n", encoding="utf-8")
    assert "not “auto”" in refusal()


def test_a_damaged_database_is_named(refusal, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "sidekick.db").write_bytes(b"not a database" * 100)
    assert "sidekick.db is damaged" in refusal()
