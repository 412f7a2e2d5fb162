"""GuardedBlocks over real HTTP, on loopback."""

import asyncio
import re
from urllib.parse import urlsplit

import pytest
import requests
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from sidekick_app.server import invitation
from sidekick_app.server.access import GuardedBlocks
from sidekick_core.errors import SidekickError
from sidekick_core.net.addresses import check_url

pytestmark = pytest.mark.slow

QUIETLY = {"prevent_thread_lock": True, "quiet": True}


class Visitor(requests.Session):
    def __init__(self, port):
        super().__init__()
        self.trust_env, self.base = False, f"http://127.0.0.1:{port}"

    def request(self, method, path, **options):
        return super().request(method, self.base + path, timeout=60, **options)

    def log_in(self, password, name="sidekick"):
        return self.post("/login", data={"username": name, "password": password}).ok


def call_part(visitor, ui, **options):
    body = {"component_id": ui.part._id, "fn_name": "decide", "data": "approve", "session_hash": "s"}
    return visitor.post("/gradio_api/component_server", json=body, **options)


def join_queue(visitor, **options):
    return visitor.post("/gradio_api/queue/join", json={"data": ["go"], "fn_index": 0, "session_hash": "s"}, **options)


def upload(visitor, name="notes.txt", content="private"):
    return visitor.post("/gradio_api/upload", files={"files": (name, content)})


@pytest.fixture(autouse=True)
def short_penalty(monkeypatch):
    monkeypatch.setattr(invitation, "SECONDS_AFTER_WRONG_PASSWORD", 0.01)


def test_a_shared_page_does_nothing_without_the_printed_password(ui, tunnels, printed_password):
    ui.launch(share=True, **QUIETLY)
    owner, stranger = Visitor(tunnels[0].port), Visitor(tunnels[0].port)
    assert owner.log_in(printed_password() + " ", name="Sidekick")  # as a phone's keyboard leaves them
    file = "/gradio_api/file=" + upload(owner).json()[0]

    assert not stranger.log_in("guess")
    refused = [call_part(stranger, ui), join_queue(stranger), upload(stranger), stranger.get(file)]
    assert [response.status_code for response in refused] == [401] * 4
    assert "textbox" not in re.search(r"gradio_config = .*?;</script>", stranger.get("/").text)[0]
    assert ui.calls == []

    assert owner.get(file).text == "private"
    assert call_part(owner, ui).ok
    assert ui.calls == ["approve"]
    assert join_queue(owner).ok


def test_only_the_login_form_is_open_among_all_routes(ui, tunnels):
    ui.launch(share=True, **QUIETLY)
    stranger = Visitor(tunnels[0].port)
    paths = ui.app.openapi()["paths"]
    answered = {
        path.split("/")[1] or "/"
        for path, methods in paths.items()
        for method in methods
        if "startup-events" not in path
        and stranger.request(method, re.sub(r"\{.*?\}", "x", path), allow_redirects=False).status_code != 401
    }
    assert "/gradio_api/cancel" in paths  # one that Gradio leaves open
    assert answered == {"/", "login", "assets", "static", "svelte", "theme.css", "favicon.ico", "manifest.json"}


@pytest.mark.parametrize("way", ["environment", "dotenv", "colab", "positional", "while running", "after close"])
def test_every_way_of_sharing_needs_the_login(way, ui, tunnels, monkeypatch, tmp_path, printed_password):
    arguments, options = (), {}
    if way == "environment":
        monkeypatch.setenv("GRADIO_SHARE", "True")
    elif way == "dotenv":
        (tmp_path / ".env").write_text("GRADIO_SHARE=true\n", encoding="utf-8")
    elif way == "colab":
        monkeypatch.setattr("IPython.core.getipython.get_ipython", lambda: "<google.colab._shell.Shell>")
    elif way == "positional":
        arguments = (None, False, True)
    else:
        ui.launch(**QUIETLY)
        options = {"share": True}
        if way == "after close":
            ui.close()
    ui.launch(*arguments, **options, **QUIETLY)
    visitor = Visitor(tunnels[0].port)
    assert call_part(visitor, ui).status_code == call_part(Visitor(ui.server_port), ui).status_code == 401
    assert visitor.log_in(printed_password())
    assert call_part(visitor, ui).ok


def test_closing_ends_the_link_and_the_next_one_has_a_new_password(ui, tunnels, printed_password):
    ui.launch(share=True, **QUIETLY)
    first = printed_password()
    ui.close()
    assert not tunnels[0].is_open
    ui.launch(**QUIETLY)
    assert call_part(Visitor(ui.server_port), ui).ok
    ui.launch(share=True, **QUIETLY)
    assert not Visitor(tunnels[1].port).log_in(first)
    assert Visitor(tunnels[1].port).log_in(printed_password())


def test_a_chosen_password_is_used_and_not_printed(ui, tunnels, monkeypatch, capsys):
    monkeypatch.setenv("SIDEKICK_PASSWORD", "größtes geheimnis")
    ui.launch(share=True, **QUIETLY)
    assert Visitor(tunnels[0].port).log_in("größtes geheimnis")
    assert "geheimnis" not in capsys.readouterr().out


def test_on_this_machine_a_password_is_asked_only_with_login(ui, monkeypatch, capsys):
    monkeypatch.setenv("SIDEKICK_PASSWORD", "secret")
    ui.launch(**QUIETLY)
    assert call_part(Visitor(ui.server_port), ui).ok and "--login" in capsys.readouterr().out
    ui.launch(login=True, **QUIETLY)
    visitor = Visitor(ui.server_port)
    assert call_part(visitor, ui).status_code == 401
    assert visitor.log_in("secret") and call_part(visitor, ui).ok


def test_guesses_wait_in_turn(monkeypatch):
    sleeping, most, sleep = 0, 0, asyncio.sleep

    async def counted(_seconds):
        nonlocal sleeping, most
        sleeping += 1
        most = max(most, sleeping)
        await sleep(0)
        sleeping -= 1

    async def guess():
        check = invitation.password_check("right")
        return await asyncio.gather(*(check("", typed) for typed in ["a", "b", "c", "right"]))

    monkeypatch.setattr(invitation.asyncio, "sleep", counted)
    assert asyncio.run(guess()) == [False, False, False, True]
    assert most == 1


def test_a_failed_tunnel_leaves_a_local_page_that_says_its_password(ui, monkeypatch, printed_password):
    def offline(**_):
        raise RuntimeError("Could not get share link.")

    monkeypatch.setattr("gradio.networking.setup_tunnel", offline)
    ui.launch(share=True, **QUIETLY)
    assert Visitor(ui.server_port).log_in(printed_password())


def test_the_users_own_login_routes_and_middleware_work(ui, tunnels, capsys):
    seen = []

    def noting(app):
        async def note(scope, receive, send):
            seen.append(scope.get("path"))
            await app(scope, receive, send)

        return note

    app_kwargs = {"routes": [Route("/own", lambda _: PlainTextResponse("mine"))], "middleware": [Middleware(noting)]}
    ui.launch(share=True, auth=("me", "my password"), app_kwargs=app_kwargs, **QUIETLY)
    visitor = Visitor(tunnels[0].port)
    assert visitor.get("/own").status_code == 401
    assert visitor.log_in("my password", name="me")
    assert visitor.get("/own").text == "mine"
    assert "/own" in seen
    assert len(app_kwargs["middleware"]) == 1
    assert "Password" not in capsys.readouterr().out


def test_the_users_own_auth_dependency_works(ui, tunnels):
    ui.launch(share=True, auth_dependency=lambda request: request.headers.get("X-User"), **QUIETLY)
    visitor = Visitor(tunnels[0].port)
    assert call_part(visitor, ui).status_code == 401
    assert call_part(visitor, ui, headers={"X-User": "me"}).ok


def test_behind_a_root_path_the_login_still_works(ui, printed_password):
    ui.launch(root_path="/sidekick", **QUIETLY)
    visitor = Visitor(ui.server_port)
    visitor.base += "/sidekick"
    assert call_part(visitor, ui).status_code == 401
    assert visitor.log_in(printed_password())
    assert call_part(visitor, ui).ok


def test_locally_there_is_no_login_but_other_hosts_and_origins_are_refused(ui):
    ui.launch(**QUIETLY)
    visitor, port = Visitor(ui.server_port), ui.server_port
    for headers in [
        {"Host": f"rebound.example:{port}"},
        {"Host": f"rebound.example:{port}", "Origin": f"http://rebound.example:{port}"},
        {"Host": "localhost.example"},
        {"Host": "rebound.example@localhost"},
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Origin": "https://other.example", "Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"},
        {"Sec-Fetch-Site": "cross-site"},
        {"X-Forwarded-For": "192.0.2.7"},
    ]:
        assert call_part(visitor, ui, headers=headers).status_code == 403, headers
        assert join_queue(visitor, headers=headers).status_code == 403, headers
    assert visitor.get("/", headers={"Host": "rebound.example"}).status_code == 403
    assert ui.calls == []
    for host in (f"127.0.0.1:{port}", f"localhost:{port}", f"[::1]:{port}"):
        assert call_part(visitor, ui, headers={"Host": host, "Origin": f"http://{host}"}).ok


def test_another_site_cannot_use_a_login(ui, tunnels, printed_password):
    ui.launch(share=True, **QUIETLY)
    visitor = Visitor(tunnels[0].port)
    visitor.log_in(printed_password())
    assert call_part(visitor, ui, headers={"Origin": "https://other.example"}).status_code == 403
    behind_tls = {"X-Forwarded-Host": "sidekick.example:443", "X-Forwarded-Proto": "https"}
    assert call_part(visitor, ui, headers=behind_tls | {"Origin": "https://sidekick.example"}).ok
    assert call_part(visitor, ui, headers=behind_tls | {"Origin": "http://sidekick.example"}).status_code == 403


def test_files_are_never_pages(ui, tmp_path, sandbox_dir):
    ui.launch(**QUIETLY)
    paths = [tmp_path / "page.html", sandbox_dir / "page.html", tmp_path / "home" / "page.html", tmp_path / ".env"]
    for path in paths:
        path.write_text("<script>approve()</script>", encoding="utf-8")

    def fetch_all():
        return [Visitor(ui.server_port).get(f"/gradio_api/file={path}") for path in paths]

    assert [response.status_code for response in fetch_all()] == [403] * 4
    ui.launch(allowed_paths=[str(tmp_path)], **QUIETLY)
    working, sandboxed, home, env = fetch_all()
    assert home.status_code == env.status_code == 403
    for response in (working, sandboxed):
        assert response.headers["Content-Disposition"].startswith("attachment")
        assert response.headers["Content-Security-Policy"].startswith("sandbox")


def test_the_server_fetches_nothing_for_the_page(ui, site):
    elsewhere = site()
    ui.launch(**QUIETLY)
    for route in ("file=", "file/", "proxy="):
        response = Visitor(ui.server_port).get(f"/gradio_api/{route}{elsewhere.url}/secret.png")
        assert (response.status_code, "does not fetch" in response.text) == (403, True)


def test_analytics_run_history_and_monitoring_are_off(monkeypatch):
    monkeypatch.delenv("GRADIO_ANALYTICS_ENABLED")
    reports = []
    for name in ("version_check", "initiated_analytics", "launched_analytics"):
        monkeypatch.setattr(f"gradio.analytics.{name}", lambda *_, name=name: reports.append(name))
    with GuardedBlocks() as ui:
        pass
    ui.launch(**QUIETLY)
    try:
        config = Visitor(ui.server_port).get("/config").json()
        assert (config["analytics_enabled"], config["run_history"], reports) == (False, False, [])
        assert Visitor(ui.server_port).get("/monitoring/summary").status_code == 403
    finally:
        ui.close()


def test_launching_bars_the_worker_from_the_page_and_starts_the_scheduler(ui, monkeypatch):
    started = []
    monkeypatch.setattr("sidekick_app.server.access.start_scheduler", lambda: started.append(True))
    _, local_url, share_url = ui.launch(share=True, **QUIETLY)
    monkeypatch.setenv("SIDEKICK_ALLOW_HOSTS", f"127.0.0.1,{urlsplit(share_url).hostname}")
    for url in (local_url, share_url):
        with pytest.raises(SidekickError, match="own page"):
            check_url(url)
    assert started == [True]
