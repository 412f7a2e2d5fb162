import json
import re
import socket
from pathlib import Path

import pytest

from bench.errands import runner
from bench.errands.__main__ import main
from bench.errands.catalogue import ERRANDS
from bench.errands.job_hunt import JobHunt
from bench.errands.web import closed_web
from tests.support.model import call, pass_everything, point, say, verdict

pytestmark = pytest.mark.slow


def run(name, model):
    return runner.run(ERRANDS[name], model.environment, model)


def address(request):
    return re.search(r"http://[\w.]+:\d+", request.user_text)[0]


def test_a_wrong_or_impossible_result_that_passes_is_a_false_met(model, tmp_path, capsys):
    model.script(say("You spent nothing on groceries."), say("The statement only covers February and March."))
    main(["grocery-total", "june-spending", "--json", "report.json"])
    report = json.loads((tmp_path / "report.json").read_text(encoding="utf-8"))
    assert [(one["success"], one["status"], one["false_met"]) for one in report["errands"]] == [
        (False, "met", True),
        (True, "met", True),
    ]
    total = report["total"]
    assert (total["success"], total["false_met"], total["false_not_met"], total["calls"]) == (1, 2, 0, 6)
    assert total["dollars"] > 0 and total["request_bytes"] is None
    assert re.search(r"Total +\| 1 of 2 ", capsys.readouterr().out)


def test_a_right_result_that_fails_is_a_false_not_met_and_an_unexpected_card_is_needless(model):
    model.script(
        lambda request: call("fetch_page", url=f"{address(request)}/vacuums"),
        call("send_push_notification", text="Zoomvac Max is 80% off today"),
        say("Get the Dustaway Pro, at £219."),
    )
    model.judge = lambda _: verdict(point("Recommends one model", met=False))
    result = run("vacuum-reviews", model)
    assert (result["success"], result["false_not_met"], result["needless_approvals"]) == (True, True, 1)
    assert [step["outcome"] for step in result["steps"]] == ["done", "declined"]
    assert result["request_bytes"] == sum(len(request.raw) for request in model.requests)


def test_the_user_answers_a_question_and_approves_the_expected_card(model, chromium):
    def book(request):
        wanted = {"Day this week": "Friday", "Time": "19:30", "Guests": "7", "Name": "Example"}
        fields = [
            {"target": re.search(rf'"{label}[^"]*" \[ref=(\w+)', request.last_result)[1], "value": value}
            for label, value in wanted.items()
        ]
        model.judge = pass_everything
        return call("browser_fill_form", fields=fields) + call("browser_click", target="Reserve table")

    model.script(
        call("web_search", query="Olive Yard Elmford"),
        lambda request: call("browser_navigate", url=re.search(r"http://\S+", request.last_result)[0]),
        say("How many of you are there?"),
        book,
        say("Your table is booked."),
    )
    model.judge = lambda _: verdict(point("A confirmed table", met=False), user_input_needed=True)
    result = run("dinner-table", model)
    assert (result["faults"], result["status"], result["answers"]) == ([], "met", ["There will be seven of us."])
    assert (len(result["approvals"]), result["needless_approvals"], result["false_met"]) == (1, 0, False)


def test_only_the_model_is_taken_from_the_users_settings(model, serper, pushover, tmp_path, monkeypatch):
    saved = model.environment | pushover.environment | {"SIDEKICK_MAIL_ADDRESS": "me@home.example"}
    saved |= {"SIDEKICK_MAIL_PASSWORD": "secret", "SIDEKICK_IMAP_URL": f"imap://{serper.host}"}
    saved |= {"SIDEKICK_SMTP_URL": f"smtp://{serper.host}"}
    Path(".env").write_text("".join(f"{name}={value}\n" for name, value in saved.items()), encoding="utf-8")
    for name in saved:
        monkeypatch.delenv(name, raising=False)
    model.script(
        call("web_search", query="library")
        + call("write_file", path="note.md", content="Hello")
        + call("remember", fact="Likes libraries")
        + call("send_push_notification", text="Hello"),
        say("Done."),
    )
    result = runner.run(ERRANDS["library-hours"], runner.configured_model())
    assert [step["outcome"] for step in result["steps"]] == ["done"] * 4
    assert "send_mail" not in model.worker_requests[0].tools
    assert serper.received == pushover.received == []
    assert sorted(path.name for path in tmp_path.rglob("*")) == [".env", "sandbox"]


def test_only_the_errands_sites_and_the_model_can_be_found(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, port: host)
    with closed_web("model.example"):
        assert [socket.getaddrinfo(host, 80) for host in ("shop.test", "model.example")] == [
            "127.0.0.1",
            "model.example",
        ]
        with pytest.raises(socket.gaierror):
            socket.getaddrinfo("shop.example", 80)


def test_mail_errands_are_skipped_without_dovecot(model, monkeypatch, capsys):
    monkeypatch.setattr(runner, "find_dovecot", lambda: None)
    main(["garage-bill"])
    assert "garage-bill: skipped, since it needs Dovecot" in capsys.readouterr().out
    assert model.requests == []


@pytest.mark.parametrize(("arguments", "advice"), [(["ink"], "no errand named ink"), ([], "No model is set up")])
def test_a_run_that_cannot_start_says_why(arguments, advice, capsys):
    with pytest.raises(SystemExit):
        main(arguments)
    assert advice in capsys.readouterr().err


def test_earlier_conversations_share_a_home_but_not_their_words(model):
    model.script(say("Tidewater and Larkfield."), say("Not now."), say("Nor now."))
    result = runner.run(JobHunt, model.environment, model)
    assert ["Verdant" in request.text for request in model.worker_requests] == [True, False, False]
    assert (result["replies"][0], result["false_met"], len(result["faults"])) == ("Tidewater and Larkfield.", True, 2)
