"""Verdicts on what the real tools record, through Sidekick and a judge that passes everything."""

from tests.support.model import call, say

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
    assert sidekick.view.turn.verdict.undone == ["Sending a notification to your phone"]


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
