import sys

import pytest

from tests.app.cli.commands import free_port

pytestmark = pytest.mark.slow


def report(out):
    return {line.split()[0]: line for line in out.splitlines()}


def test_a_healthy_set_up_passes_and_sends_nothing(run, model, serper, pushover, chromium):
    code, out, _ = run("doctor")
    lines = report(out)
    assert [name for name, line in lines.items() if line.split()[1] == "ok"] == [
        "Data",
        "Model",
        "Search",
        "Push",
        "Browser",
    ]
    assert "not set up" in lines["Mail"] and "SIDEKICK_MAIL_ADDRESS" in lines["Mail"]
    assert (code, pushover.messages) == (0, [])


def test_each_fault_is_named_with_its_remedy(run, model, serper, pushover, monkeypatch, tmp_path):
    (tmp_path / "a file").touch()
    closed = free_port()
    for name, value in {
        "SIDEKICK_SANDBOX": str(tmp_path / "a file"),
        "OPENAI_API_KEY": "sk-mistaken-key",
        "SERPER_API_KEY": "mistaken-key",
        "PUSHOVER_TOKEN": "mistaken-token",
        "SIDEKICK_BROWSER": sys.executable,
        "SIDEKICK_MAIL_ADDRESS": "me@example.com",
        "SIDEKICK_MAIL_PASSWORD": "mistaken-password",
        "SIDEKICK_IMAP_URL": f"imap://127.0.0.1:{closed}",
        "SIDEKICK_SMTP_URL": f"smtp://127.0.0.1:{closed}",
        "SIDEKICK_CALENDAR_URL": f"http://127.0.0.1:{closed}/work.ics",
    }.items():
        monkeypatch.setenv(name, value)
    code, out, _ = run("doctor")
    remedies = {
        "Data": "SIDEKICK_SANDBOX",
        "Model": "OPENAI_API_KEY",
        "Search": "SERPER_API_KEY",
        "Push": "PUSHOVER_TOKEN",
        "Browser": "SIDEKICK_BROWSER",
        "Mail": "127.0.0.1",
        "Calendar": "cannot be reached",
    }
    for name, line in report(out).items():
        assert "FAILED" in line and remedies.pop(name) in line
    assert (code, remedies, "mistaken" in out) == (1, {}, False)


def test_the_evaluators_model_is_tried_too(run, model, serper, monkeypatch):
    monkeypatch.setenv("SIDEKICK_EVALUATOR_MODEL", "no-such-model")
    code, out, _ = run("doctor")
    assert (code, "Check SIDEKICK_EVALUATOR_MODEL" in report(out)["Model"]) == (1, True)
    assert "not set up" in report(out)["Push"]
