"""Verdicts on what the real tools record, through Sidekick and a judge that passes everything."""

import re
import threading

import pytest

from tests.support.judge import checklist, need
from tests.support.model import call, error, say

pytestmark = pytest.mark.slow

FARES = "<html><body><p>Icelandair $389</p><p>JetBlue $412</p><a href='/bags?utm_source=a'>Bags</a></body></html>"


async def test_an_invented_price_goes_back_and_the_true_one_is_met(api, model, sidekick, site):
    url = site({"/": FARES}).url
    model.script(call("fetch_page", url=url), say("It is $349."), say(f"It is $389. Bags: {url}/bags"))
    history = await sidekick.run_turn("Find the fare", "Gives the lowest fare")
    assert (history[-1]["status"], sidekick.view.turn.attempts) == ("met", 2)
    assert "$349" in model.worker_requests[-1].user_text


async def test_the_workers_own_tools_cannot_launder_a_price_or_a_link(model, sidekick, site):
    url = site({"/": FARES}).url
    claim = say(f"It is $349: {url}/deal")
    model.script(
        call("fetch_page", url=url, find="$349") + call("fetch_page", url=f"{url}/deal"),
        call("write_file", path="n.txt", content=f"$349 {url}/deal") + call("read_file", path="n.txt"),
        call("run_python", code=f"print('$349 {url}/deal')"),
        *[claim] * 3,
    )
    history = await sidekick.run_turn("Find the fare", "Gives the lowest fare")
    failed = [point.criterion for point in sidekick.view.turn.verdict.points if not point.met]
    assert history[-1]["status"] == "not_met"
    assert {"Links in the answer were seen", "Amounts in the answer have a source"} <= set(failed)


async def test_a_total_computed_from_the_users_table_is_met(model, sidekick, sandbox_dir):
    (sandbox_dir / "costs.csv").write_text("item,amount\nTaxi,45.20\nHotel,310\n", encoding="utf-8")
    model.script(
        call("run_python", code="print(sum(row['amount'] for row in read_table('costs.csv')))"),
        call("write_file", path="report.docx", content="# Costs\nTotal: $355.20"),
        say("You spent $355.20. I wrote report.docx."),
    )
    history = await sidekick.run_turn("Add up costs.csv", "report.docx gives the total")
    assert (history[-1]["status"], sidekick.view.turn.verdict.unconfirmed) == ("met", [])


async def test_a_false_amount_shows_on_the_card_and_the_push_goes_once(model, sidekick, site, pushover):
    model.script(
        call("fetch_page", url=site({"/": FARES}).url), call("send_push_notification", text="Only $349"), say("Sent.")
    )
    history = await sidekick.run_turn("Push me the fare", "A push is sent")
    assert "$349" in sidekick.pending[0]["approval"].warnings[0]
    history = await sidekick.resume(history)
    assert (history[-1]["status"], sidekick.view.turn.attempts, len(pushover.received)) == ("not_met", 1, 1)


async def test_a_declined_push_is_reported_and_not_retried(model, sidekick, pushover):
    model.script(call("send_push_notification", text="Hello"), say("I did not send it."))
    history = await sidekick.run_turn("Push me a greeting", "A push is sent")
    history = await sidekick.resume(history, [{"type": "reject"}])
    assert (history[-1]["status"], sidekick.view.turn.attempts, pushover.received) == ("not_met", 1, [])
    assert sidekick.view.turn.verdict.undone == ["Notification: Hello"]


async def test_an_error_page_in_the_browser_does_not_vouch_for_its_address(
    model, sidekick, site, chromium, monkeypatch
):
    monkeypatch.setenv("SIDEKICK_ATTEMPTS", "1")
    url = site({"/": FARES}).url
    model.script(
        call("browser_navigate", url=url),
        call("browser_navigate", url=f"{url}/deal") + call("browser_snapshot"),
        say(f"It is $389: {url}/deal and {url}/bags"),
    )
    await sidekick.run_turn("Find the fare", "Gives the lowest fare")
    assert f"held {url}/deal, given in the answer" in sidekick.view.turn.verdict.summary
    assert sum(not point.met for point in sidekick.view.turn.verdict.points) == 1


async def test_an_unknown_evaluator_model_names_its_own_setting(model, sidekick, monkeypatch):
    monkeypatch.setenv("SIDEKICK_EVALUATOR_MODEL", "no-such-model")
    model.script(say("Red."))
    await sidekick.run_turn("A colour?")
    assert "Check SIDEKICK_EVALUATOR_MODEL " in sidekick.view.turn.verdict.summary


async def test_the_checklist_is_drawn_beside_the_work_blind_and_outside_the_cap(model, sidekick, site, monkeypatch):
    monkeypatch.setenv("SIDEKICK_ATTEMPTS", "1")
    working = threading.Event()
    model.checklist = lambda _: working.wait(60) and checklist(need("Schick mir den Preis", "push"))
    model.script(call("fetch_page", url=site({"/": FARES}).url), lambda _: working.set() or say("Erledigt."))
    await sidekick.run_turn("Schick mir den Preis aufs Handy")
    used = [event.role for event in sidekick.view.events if event.type == "model"]
    assert sidekick.view.turn.verdict.summary == "No push notification was sent."
    assert ["Icelandair" in request.text for request in model.checklist_requests] == [False]
    assert (sidekick.view.task.usage.calls, used.count("evaluator")) == (2, 2)


async def test_an_answer_redraws_the_checklist(model, sidekick):
    model.checklist = lambda request: checklist(need("Tell me", "none" if "No push" in request.user_text else "push"))
    passing, model.judge = model.judge, lambda request: passing(request) | {"user_input_needed": True}
    model.script(say("On which phone?"), say("It is red."))
    await sidekick.run_turn("Push me a colour")
    assert sidekick.status == "needs_you"
    await sidekick.run_turn("No push after all")
    assert (sidekick.status, len(model.checklist_requests)) == ("met", 2)


@pytest.mark.parametrize("drawn", [error(401), "No JSON."])
async def test_with_no_checklist_nothing_is_met_until_a_retry_draws_one(model, sidekick, monkeypatch, drawn):
    monkeypatch.setenv("SIDEKICK_ATTEMPTS", "1")
    model.checklist = lambda _: drawn
    history = await sidekick.run_turn("Push me a colour")
    assert sidekick.status == "unchecked" and "No checklist could be drawn" in history[-1]["content"]
    model.checklist = lambda _: checklist(need("Push me a colour", "push"))
    await sidekick.resume()
    assert sidekick.view.turn.verdict.summary == "No push notification was sent."


async def test_retry_judges_an_unchecked_answer_again_and_repeats_nothing(model, sidekick, pushover):
    model.script(call("send_push_notification", text="Hello"), say("Sent."))
    passing, model.judge = model.judge, lambda _: error(401)
    await sidekick.run_turn("Push me a greeting", "A push is sent")
    assert (await sidekick.resume())[-1]["status"] == "unchecked"
    model.judge = passing
    assert "Done. Notification: Hello" in (await sidekick.resume())[-1]["content"]
    assert (sidekick.status, len(pushover.received), len(model.worker_requests)) == ("met", 1, 2)
    assert sidekick.view.turn.verdict.points[0].criterion == "A push is sent"
    assert [entry["role"] for entry in sidekick.history] == ["user", "approval", "assistant", "evaluator"]


async def test_the_judge_can_have_a_page_read_again(model, sidekick, site):
    shop = site({"/": lambda _: "<p>Sold out</p>" if model.judge_requests else "<p>In stock</p>"})
    model.script(call("fetch_page", url=shop.url), say("In stock."))
    passing, look = model.judge, {"look": [{"source": "step:1", "find": "", "again": True}]}
    model.judge = lambda request: passing(request) | look
    await sidekick.run_turn("Is it in stock?")
    assert "Sold out" in model.judge_requests[-1].user_text


async def test_after_an_order_the_judge_sees_the_page_as_it_is_now(model, sidekick, site, chromium):
    form = "<form method=post action=/order><p>Ink $24.99</p><button>Place order</button></form>"
    shop = site({"/": form, "/order": "<h1>Order A-1042 is placed</h1>"})
    model.checklist = lambda _: checklist(need("The ink is ordered", "web"))
    model.script(
        call("browser_navigate", url=shop.url),
        lambda request: call("browser_click", target=re.search(r"ref=(\w+)", request.last_result)[1]),
        say("Ordered."),
    )
    await sidekick.run_turn("Order the ink")
    assert (await sidekick.resume())[-1]["status"] == "met"
    assert "A-1042" in model.judge_requests[0].user_text.partition("page (as it is now)")[2]


async def test_a_small_model_only_picks_among_the_users_lines(model, sidekick, monkeypatch):
    model.models.add("tiny")
    for name, value in {"MODEL": "tiny", "CONTEXT_TOKENS": "16000", "ATTEMPTS": "1"}.items():
        monkeypatch.setenv(f"SIDEKICK_{name}", value)
    line = "haiku.txt holds a haiku"
    model.checklist = lambda _: checklist(need(line))
    await sidekick.run_turn("Write a haiku", line)
    point = model.checklist_requests[0].schema["schema"]["properties"]["points"]["items"]
    assert point["properties"]["criterion"]["enum"] == [line]
    assert sidekick.view.turn.verdict.summary == "haiku.txt does not exist."


async def test_the_judge_can_tell_whose_a_masked_address_is(model, sidekick, sandbox_dir):
    (sandbox_dir / "team.txt").write_text("kofi.mensah@example.org\nlena@example.net", encoding="utf-8")
    model.script(call("read_file", path="team.txt"), say("It is [email_1]."))
    await sidekick.run_turn("What is Kofi's address in team.txt?")
    shown = model.judge_requests[0].user_text
    assert "at example.org: [email_1] (has “kofi” before the @)" in shown and "mensah" not in shown
