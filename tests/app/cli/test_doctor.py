import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.app.cli.commands import free_port
from tests.support.model import KEY, call, error, say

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


def remove_kept_folder(out):
    if kept := re.search(r"The logs are in (.*)\.", out):
        shutil.rmtree(Path(kept[1]).expanduser())
    return bool(kept)


def shopper(teapot):
    def worker(request):
        match request.results:
            case []:
                return call("browser_navigate", url=re.search(r"http://\S+", request.user_text)[0])
            case [page]:
                return call("browser_click", target=re.search(rf"Buy the {teapot}[^\n]*?ref=(\w+)", page)[1])
            case [_, page]:
                return call("write_file", path="order.txt", content=re.search(r"number is (\w+)", page)[1])
        return say("It is ordered, and the number is in order.txt.")

    return worker


@pytest.mark.parametrize(("teapot", "failed"), [("Blue", []), ("Glass", ["Browser", "Verdict", "Total"])])
def test_the_errand_is_scored_by_what_the_shop_received(run, model, chromium, tmp_path, teapot, failed):
    (tmp_path / ".env").write_text("SIDEKICK_MAIL_ADDRESS=me@example.com\nSIDEKICK_MAIL_PASSWORD=private-password-1")
    model.worker = shopper(teapot)
    code, out, _ = run("doctor", "--errand")
    lines = report(out)
    assert (code, [name for name, line in lines.items() if line.split()[1] != "ok"]) == (int(bool(failed)), failed), out
    assert re.search(r"4 calls, [\d,]+ tokens in .* \$0\.", lines["Model"]) and teapot in lines["Card"]
    assert "search_archive" not in model.worker_requests[0].text and not (tmp_path / "home" / "sidekick.db").exists()
    assert remove_kept_folder(out) == bool(failed)


def test_the_errands_report_names_a_fault_without_the_key(run, model):
    model.worker = lambda _: error(403, f"{KEY} of ann@example.org may not use this model.")
    code, out, _ = run("doctor", "--errand")
    assert remove_kept_folder(out)
    assert (code, KEY in out, "ann@" in out) == (1, False, False) and "may not use this model" in report(out)["Model"]
