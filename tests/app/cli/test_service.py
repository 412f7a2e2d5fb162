"""No test reaches the system's own service manager: each has a home of its own, and a stand-in on PATH."""

import os
import plistlib
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import requests

from sidekick_app.cli import service
from sidekick_app.service import managers
from sidekick_app.service.record import Record, record_path
from tests.app.cli.commands import free_port
from tests.support import ROOT
from tests.support.waiting import until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lets a test move every folder involved.")

AWKWARD = 'Zoë & co 100% $HOME <"b">'


@pytest.fixture
def told(tmp_path, monkeypatch):
    """What the service managers were told, as lines."""
    (programs := tmp_path / "bin").mkdir()
    for name in ("systemctl", "launchctl", "schtasks"):
        (programs / name).write_text(f'#!/bin/sh\necho {name} "$@" >> {tmp_path}/told\n[ -z "$NO_BUS" ] || exit 1\n')
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path / "Sam 5% $x"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    (tmp_path / AWKWARD).mkdir()
    monkeypatch.chdir(tmp_path / AWKWARD)
    return lambda: (tmp_path / "told").read_text().splitlines()


def use(manager, monkeypatch):
    monkeypatch.setattr(service, "this_systems_manager", lambda: manager)
    return manager


@pytest.mark.slow
def test_systemd_accepts_the_unit(run, told, tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd-analyze is not installed.")
    assert run("service", "install")[0] == 0
    assert told()[-1] == "systemctl --user enable --now sidekick.service"

    def faults():
        command = ["systemd-analyze", "--user", "--man=no", "verify", managers.Systemd().path]
        checked = subprocess.run(command, capture_output=True, env=os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)})
        return checked.returncode or b"sidekick" in checked.stderr

    assert not faults()
    unit = managers.Systemd().path
    unit.write_text(unit.read_text().replace("Restart=always", "Restart=sometimes"))
    assert faults()


def test_a_line_break_in_the_folders_name_stays_out_of_the_unit(run, told, tmp_path, monkeypatch):
    (folder := tmp_path / "a\nRestart=no").mkdir()
    monkeypatch.chdir(folder)
    assert run("service", "install")[0] == 0
    assert "Restart=no" not in managers.Systemd().path.read_text() and Record.load(record_path()).folder == str(folder)


def test_the_launch_agent(run, told, monkeypatch):
    manager = use(managers.Launchd(), monkeypatch)
    assert run("service", "install")[0] == 0
    agent = plistlib.loads(manager.path.read_bytes())
    assert (agent["WorkingDirectory"], agent["KeepAlive"], agent["RunAtLoad"]) == (str(Path.cwd()), True, True)
    assert agent["ProgramArguments"][-1] == str(record_path())
    assert run("service", "remove")[0] == 0
    assert [line.split()[1] for line in told()] == ["bootstrap", "bootout"]


def test_the_logon_task(run, told, monkeypatch):
    manager = use(managers.TaskScheduler(), monkeypatch)
    assert run("service", "install")[0] == 0
    task = ElementTree.fromstring(manager.path.read_bytes())
    assert task.findtext(".//{*}WorkingDirectory") == str(Path.cwd())
    assert task.findtext(".//{*}Arguments").endswith(f'"{record_path()}"')
    assert task.findtext(".//{*}LogonTrigger/{*}UserId") == task.findtext(".//{*}Principal/{*}UserId")
    assert (task.findtext(".//{*}RunLevel"), task.findtext(".//{*}ExecutionTimeLimit")) == ("LeastPrivilege", "PT0S")
    assert run("service", "remove")[0] == 0
    assert [line.split()[1] for line in told()] == ["/Create", "/Run", "/End", "/Delete"]


def test_no_secret_is_copied_and_what_it_would_lack_is_named(run, told, monkeypatch):
    Path(".env").write_text("SERPER_API_KEY=saved-0123456789\nOPENAI_API_KEY=\n")
    monkeypatch.setenv("SERPER_API_KEY", "saved-0123456789")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-shell-0123456789")
    _, _, warned = run("service", "install")
    assert "OPENAI_API_KEY" in warned
    assert "SERPER_API_KEY" not in warned
    assert "0123456789" not in record_path().read_text() + managers.Systemd().path.read_text()


def test_a_manager_that_refuses_is_reported(run, told, monkeypatch):
    monkeypatch.setenv("NO_BUS", "1")
    code, _, said = run("service", "install")
    assert (code, "`systemctl --user daemon-reload` failed" in said) == (1, True)
    assert run("service", "status")[1].startswith("Installed, but not running")
    assert run("service", "remove")[0] == 0
    assert run("service", "status")[:2] == (
        1,
        "Not installed. `sidekick service install` keeps Sidekick running from login.\n",
    )


@pytest.mark.slow
async def test_its_command_serves_the_page_from_its_folder_and_rotates_the_log(run, told, tmp_path):
    Path("app.py").write_text("raise SystemExit('The wrong app.py')")
    port = free_port()
    assert run("service", "install", "--port", str(port))[0] == 0
    (log := Path(Record.load(record_path()).log)).parent.mkdir(exist_ok=True)
    log.write_bytes(b"old\n" * 2**19)
    [line] = [line for line in managers.Systemd().path.read_text().splitlines() if line.startswith("ExecStart=")]
    command = shlex.split(line.removeprefix("ExecStart=").replace("%%", "%").replace("$$", "$"))
    at_login = {"HOME": os.environ["HOME"], "PYTHONPATH": str(ROOT)}
    with socket.create_server(("127.0.0.1", port)), subprocess.Popen(command, env=at_login, cwd="/") as process:
        try:
            await until(lambda: log.with_suffix(".log.1").exists() and "running at" in log.read_text(), 200)
            code, shown, _ = run("service", "status")
            url = Record.load(record_path()).url
            assert (code, shown.split()[:3]) == (0, ["Running.", "Page:", url])
            assert str(port) not in url
            assert "Sidekick" in requests.get(url, timeout=60).text
            assert Path(f"/proc/{process.pid}/cwd").resolve() == Path.cwd()
        finally:
            process.kill()
    assert run("service", "status")[0] == 1


def test_the_shells_proxy_and_time_zone_are_carried_over(run, told, monkeypatch):
    carried = {"https_proxy": "http://me:pw@proxy.test:3128", "TZ": "Europe/Oslo"}
    for name, value in carried.items():
        monkeypatch.setenv(name, value)
    run("service", "install")
    assert carried.items() <= Record.load(record_path()).environment.items()
    assert record_path().stat().st_mode & 0o077 == 0
