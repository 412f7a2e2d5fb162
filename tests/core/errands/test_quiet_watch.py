from dataclasses import replace
from datetime import date
from types import SimpleNamespace

import pytest

from sidekick_app.server import scheduler
from sidekick_core.conversation.listing import list_conversations
from sidekick_core.errands.runs import recent_runs
from sidekick_core.errands.store import Errand, find_errand, save_errand
from sidekick_core.memory.facts import save_fact
from tests.support.errands import latest, run_when_due, wait
from tests.support.fare_watch import CRITERION
from tests.support.http import Response
from tests.support.judge import checklist, need
from tests.support.mail import message
from tests.support.model import call, point, say, verdict

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("tidy_desk")]


def does(model, *calls):
    """A worker that makes these calls in every run."""
    model.worker = lambda request: calls[done] if (done := len(request.results)) < len(calls) else say("As it was.")


def calls_the_model(errand, model):
    before = len(model.requests)
    run_when_due(errand)
    return len(model.requests) > before


def test_a_full_run_comes_at_least_once_a_week(fare, model):
    errand = save_errand(replace(fare.watch, schedule="Mon, Wed, Fri at 8"))
    assert [calls_the_model(errand, model) for _ in range(4)] == [True, False, False, True]


@pytest.mark.parametrize("doubt", ["down", "fact", "edited", "deleted", "clicked"])
def test_a_failure_or_a_doubt_goes_to_the_model(fare, model, doubt):
    errand = save_errand(replace(fare.watch, schedule="hourly"))
    does(model, call("fetch_page", url=f"{fare.url}/fare"))
    run_when_due(errand)
    assert not calls_the_model(errand, model)
    if doubt == "down":
        fare.routes["/fare"] = Response("Back soon", 503)
    elif doubt == "fact":
        save_fact("Flies from New York now")
    elif doubt == "edited":
        save_errand(replace(find_errand(errand.id), request="Check the fare to Paris"))
    elif doubt == "deleted":
        wait(latest(errand).delete())
    if doubt == "clicked":
        scheduler.run_now(errand.id)
        wait(latest(errand).wait())
    else:
        run_when_due(errand)
    assert len(recent_runs(errand)) == 2
    assert ("As it was." in model.worker_requests[-1].user_text) == (doubt != "edited")
    assert ("failed this time" in model.worker_requests[-1].user_text) == (doubt == "down")


@pytest.mark.parametrize("why", ["varies", "always pushes", "writes", "clock", "reads nothing"])
def test_only_an_errand_that_rests_on_its_reads_goes_quiet(fare, model, pushover, why):
    read = call("fetch_page", url=f"{fare.url}/fare")
    calls = {
        "always pushes": [read, call("send_push_notification", text="The fare")],
        "writes": [read, call("write_file", path="fare.md", content="450")],
        "clock": [read, call("run_python", code="import datetime\ndatetime.date.today()")],
        "reads nothing": [call("run_python", code="'costs $450'")],
    }
    does(model, *calls.get(why, [read]))
    model.judge = lambda request: fare.judge(request) | {"varies": why == "varies"}
    if why == "writes":
        model.checklist = lambda _: checklist(need(CRITERION, "file"))
        model.judge = lambda _: verdict(point(CRITERION, kind="action", evidence=[("step:2", "fare.md")]))
    if why == "always pushes":
        model.checklist = lambda _: checklist(need(CRITERION, "push"))
    errand = save_errand(replace(fare.watch, schedule="every 2 days"))
    assert run_when_due(errand).status == "met"
    assert calls_the_model(errand, model)
    assert len(pushover.messages) == 2 * (why == "always pushes")


@pytest.mark.parametrize("style", ["%Y-%m-%d", "%m%%2F%d%%2F%Y", "%d.%m.%Y", "%b+%d", "given"])
def test_a_day_of_its_own_choosing_is_not_read_again_on_another(fare, model, style):
    day = "3.5.2031" if style == "given" else date.today().strftime(style)
    does(model, call("fetch_page", url=f"{fare.url}/fare?day={day}"))
    errand = save_errand(replace(fare.watch, request=f"{fare.watch.request} for 3.5.2031", schedule="every 2 days"))
    run_when_due(errand)
    assert calls_the_model(errand, model) == (style != "given")


def test_a_search_stamped_with_a_new_day_is_no_news(model, serper, monkeypatch):
    serper.results = lambda _: [{"title": "Fares", "link": "https://fares.example/", "snippet": "From $450"}]
    does(model, call("web_search", query="fares"))
    errand = save_errand(Errand("Watch the fares", schedule="every 2 days"))
    assert str(date.today()) in run_when_due(errand).view.task.steps[0].result
    monkeypatch.setattr("sidekick_tools.date", SimpleNamespace(today=lambda: date(2099, 1, 1)))
    assert not calls_the_model(errand, model)


def test_a_push_that_failed_is_still_news(fare, model, pushover):
    errand, fare.price, pushover.allowance = save_errand(fare.watch), 380, 0
    run_when_due(errand)
    assert calls_the_model(errand, model)


def test_a_read_that_fails_as_it_did_before_is_no_news(fare, model):
    fare.routes["/first"] = Response("No robots", 403)
    does(model, call("fetch_page", url=f"{fare.url}/fare"), call("fetch_page", url=f"{fare.url}/first"))
    errand = save_errand(replace(fare.watch, schedule="hourly"))
    run_when_due(errand)
    assert not calls_the_model(errand, model)
    fare.routes["/first"] = "Open again"
    assert calls_the_model(errand, model)


def test_a_private_change_is_named_but_not_quoted(model, sandbox_dir):
    (sandbox_dir / "note.txt").write_text("Nothing from ann@example.org")
    does(model, call("read_file", path="note.txt"))
    errand = save_errand(Errand("Watch the note", schedule="hourly"))
    run_when_due(errand)
    assert not calls_the_model(errand, model)
    (sandbox_dir / "note.txt").write_text("The safe opens with hunter2")
    assert calls_the_model(errand, model)
    assert "gives something else now" in model.worker_requests[-1].user_text
    assert "hunter2" not in model.worker_requests[-1].user_text


def test_code_is_never_run_again_to_check(model, sandbox_dir):
    (sandbox_dir / "level.txt").write_text("1")
    code = "level = int(open('level.txt').read())\nif level > 1:\n    open('alarm.txt', 'w').write('x')\nlevel"
    does(model, call("run_python", code=code))
    errand = save_errand(Errand("Watch the level", schedule="hourly"))
    run_when_due(errand)
    assert not calls_the_model(errand, model)
    (sandbox_dir / "level.txt").write_text("22")
    does(model)
    assert calls_the_model(errand, model)
    assert not (sandbox_dir / "alarm.txt").exists()


def test_a_mail_search_is_repeated(model, mail):
    does(model, call("search_archive", query="boiler"))
    errand = save_errand(Errand("Any word on the boiler?", schedule="hourly"))
    run_when_due(errand)
    assert not calls_the_model(errand, model)
    mail.add(message("Boiler", "On Friday."))
    assert calls_the_model(errand, model)


def test_harmless_browser_steps_are_repeated_until_one_would_commit(site, model, chromium):
    harmless = "<button onclick=\"out.textContent = 'In stock: 3'\">Details</button>"
    shop = site({"/": lambda _: f"<title>Shop</title>{shop.control}<p id=out></p>"})
    shop.control = harmless
    does(model, call("browser_navigate", url=shop.url), call("browser_click", target="Details"))
    errand = save_errand(Errand("How many are in stock?", schedule="hourly"))
    assert "In stock: 3" in run_when_due(errand).view.task.steps[-1].result
    assert not calls_the_model(errand, model)
    shop.control = "<button onclick=\"fetch('/orders/place', {method: 'POST'})\">Details</button>"
    does(model)
    assert calls_the_model(errand, model)
    assert [request.path for request in shop.received if request.method != "GET"] == []
    assert len(list_conversations("stock")) == 2
