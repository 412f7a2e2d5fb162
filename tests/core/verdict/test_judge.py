"""What becomes of a judge's ruling: its quotes, its actions, its coverage, its feedback and its failures."""

import asyncio
import threading

import pytest

from tests.core.verdict.runs import Did, Run, browser, mail, own_tool, page, push, python, wrote
from tests.support.judge import claim, need
from tests.support.model import error, point, say, verdict

PUSHED = "A push notification is sent"


def rule(model, *rulings):
    """The judge gives these in turn, and then keeps to the last."""
    model.judge = lambda _: rulings[min(len(model.judge_requests), len(rulings)) - 1]


async def test_the_request_has_the_fixed_schema_and_each_reply_is_recorded(api, model):
    recorded = []
    result = await Run("Hello.").verdict(record=recorded.append)
    schema = model.judge_requests[0].schema
    item = schema["schema"]["properties"]["criteria"]["items"]
    assert (result.status, schema["strict"]) == ("met", True)
    assert list(schema["schema"]["properties"]) == ["criteria", "claims", "user_input_needed", "question", "feedback"]
    assert list(item["properties"]) == ["criterion", "kind", "evidence", "reason", "met"]
    assert [reply.usage_metadata["input_tokens"] > 0 for reply in recorded] == [True]
    assert result.points[0].criterion == "The answer is clear, correct and complete."


@pytest.mark.parametrize(
    ("source", "quote"),
    [
        ("step:1", "Icelandair FI 614 20:25 1 stop $389"),
        ("Step 1", "icelandair … $389"),
        ("step:1", "Checked bag: $65. Baggage rules"),
        ("reply", "It's Icelandair - $389"),
        ("file:./flights.md", "Top pick for [email_1]"),
    ],
)
async def test_a_true_quote_holds_despite_its_typography(model, source, quote):
    rule(model, verdict(point("Names the fare", evidence=[(source, quote)])))
    run = Run("It’s **Icelandair** —\u00a0$389", page(), wrote("flights.md", "Top pick\nfor ada@example.org"))
    result = await run.verdict(mask=lambda text: text.replace("ada@example.org", "[email_1]"))
    assert (result.status, len(model.judge_requests)) == ("met", 1)
    assert result.points[0].evidence[0].origin in (
        "Step 1: Reading https://fares.example/nyc-lon",
        "The answer",
        "The file flights.md",
    )


@pytest.mark.parametrize(
    ("source", "quote"),
    [("step:1", "1 stop | $38"), ("step:1", "$389 … Icelandair"), ("step:2", "$389"), ("reply", "JetBlue"), ("x", "a")],
)
async def test_a_misquote_that_stands_goes_back_to_the_worker(model, source, quote):
    rule(model, verdict(point("Names the fare", evidence=[(source, quote)])))
    result = await Run("It is $389.", page()).verdict()
    assert (result.status, len(model.judge_requests)) == ("not_met", 2)
    assert "Names the fare" in result.feedback
    assert result.points[0].evidence == []


async def test_a_judge_that_corrects_its_quote_spares_the_worker(api, model):
    wrong, right = (verdict(point("Names the fare", evidence=[("step:1", quote)])) for quote in ("$398", "$389"))
    rule(model, wrong, right)
    result = await Run("It is $389.", page()).verdict()
    assert result.status == "met"
    assert "“$398” is not in step:1" in model.judge_requests[1].user_messages[-1]


@pytest.mark.parametrize(
    ("criterion", "steps", "evidence"),
    [
        ("The user gets the price on their phone: it is sent", [page()], [("reply", "Done")]),
        ("The calendar is updated", [page()], [("step:1", "Icelandair")]),
        ("The calendar is updated", [python("print('Updated')", "Updated")], [("step:1", "Updated")]),
        (
            "Termin abgesagt",
            [browser("click", "ok", action="change"), browser("click", "", "Absagen", "declined", True)],
            [],
        ),
        ("A table is booked", [own_tool("get_tables", only_reads=True)], []),
        ("A table is booked", [Did("request_human_help", {"instructions": "Sign in"}, card="help")], []),
    ],
)
async def test_with_no_checklist_what_the_judge_calls_an_action_needs_an_effect(model, criterion, steps, evidence):
    rule(model, verdict(point(criterion, kind="action", evidence=evidence)))
    assert (await Run("Done.", *steps, criteria=criterion).verdict()).status == "not_met"


@pytest.mark.parametrize(
    ("criterion", "step", "source"),
    [
        (PUSHED, push("Hi"), "step:1"),
        ("The task is done", push("Hi"), "step:1"),
        ("a.md holds a greeting", wrote("a.md", "Hi"), "file:a.md"),
        ("Sends the summary", mail("[email_1]", "Hi"), "step:1"),
        ("A table is booked", own_tool("reserve_table"), "step:1"),
    ],
)
async def test_code_supplies_the_evidence_that_a_lazy_judge_leaves_out(model, criterion, step, source):
    rule(model, verdict(point(criterion, kind="action", evidence=[("reply", "Done")])))
    result = await Run("Done.", step, criteria=criterion).verdict()
    assert (result.status, len(model.judge_requests)) == ("met", 1)
    assert [quote.source for quote in result.points[0].evidence] == ["reply", source]


@pytest.mark.parametrize(
    ("kind", "evidence", "steps", "status"),
    [
        ("answer", [("step:1", "$389")], [page()], "met"),
        ("answer", [], [page()], "not_met"),
        ("answer", [("reply", "$389")], [], "not_met"),
        ("action", [("step:1", "$389")], [page()], "not_met"),
        ("action", [], [page(), push("$389")], "met"),
    ],
)
async def test_a_conditional_action_is_waived_only_with_a_quote(model, kind, evidence, steps, status):
    rule(model, verdict(point("Push if under $300", kind=kind, evidence=evidence)))
    run = Run("It is $389.", *steps, needs=[need("Push if under $300", "push", conditional=True)])
    assert (await run.verdict()).status == status


async def test_a_judge_may_correct_the_kind_of_a_point(model):
    rule(model, verdict(point("Writes a haiku", kind="action")), verdict(point("Writes a haiku")))
    assert (await Run("Rain on the tin roof").verdict()).status == "met"


@pytest.mark.parametrize("points", [[], [point("Names the airline")], [point("Airline"), point("The airline's code")]])
async def test_a_judge_that_keeps_skipping_a_line_leaves_the_answer_unchecked(model, points):
    rule(model, verdict(*points))
    result = await Run("Icelandair.", criteria="1. Names the airline\n2. Gives the baggage rules").verdict()
    assert (result.status, len(model.judge_requests)) == ("unchecked", 2)
    assert "Gives the baggage rules" in model.judge_requests[1].user_messages[-1]


@pytest.mark.parametrize(
    ("points", "calls"),
    [(["Airline named, with its rules for baggage"], 1), (["Says who flies", "Covers luggage"], 2)],
)
async def test_points_may_merge_or_paraphrase_lines(model, points, calls):
    rule(model, verdict(*map(point, points)))
    result = await Run("Icelandair.", criteria="Must:\n- Names the airline\n\n- Gives the baggage rules").verdict()
    assert (result.status, len(model.judge_requests)) == ("met", calls)


@pytest.mark.parametrize(
    "reply",
    [error(401), say("I cannot.", refusal=True), say('{"criteria": [{"cri'), say('{"cri', too_long=True), say("")],
)
async def test_a_failed_judge_leaves_the_answer_unchecked_with_what_code_found(api, model, reply):
    rule(model, reply)
    result = await Run("It is $349.", page()).verdict()
    assert (result.status, result.feedback) == ("unchecked", "")
    assert "API key" in result.summary or "The evaluator" in result.summary
    assert "$349" in result.points[0].reason


async def test_stopping_is_not_taken_for_a_failed_judge(model):
    asked = threading.Event()
    model.judge = lambda _: asked.set() or model.hang()
    judging = asyncio.ensure_future(Run("Hi.").verdict())
    await asyncio.to_thread(asked.wait, 60)
    judging.cancel()
    with pytest.raises(asyncio.CancelledError):
        await judging


async def test_a_question_needs_the_user_though_the_work_is_not_done(model):
    rule(model, verdict(point(PUSHED, False, "action"), user_input_needed=True, feedback="Wait."))
    result = await Run("Which airport?", criteria=PUSHED).verdict()
    assert (result.status, result.feedback) == ("needs_you", "")


async def test_a_thing_that_does_not_exist_ends_without_a_retry(model):
    rule(model, verdict(point("Finds a nonstop", False, reason="No airline flies it nonstop.")))
    criteria = "Finds a nonstop, writes it to f.md and sends a push"
    result = await Run("There is none.", page(), criteria=criteria).verdict()
    assert (result.status, result.feedback) == ("not_met", "")
    assert result.summary.startswith("No airline flies it nonstop.")
    assert "$349" in (await Run("None, but one stop is $349.", page(), criteria=criteria).verdict()).feedback


@pytest.mark.parametrize("outcome", ["declined", "unknown", "done"])
@pytest.mark.parametrize(("kind", "needs"), [("answer", "push"), ("action", ())])
async def test_a_judge_cannot_send_the_worker_back_to_a_closed_action(model, outcome, kind, needs):
    rule(model, verdict(point(PUSHED, False, kind, reason="The push is wrong."), feedback="Try it again."))
    result = await Run("Done.", push("Hi", outcome), criteria=PUSHED, needs=needs).verdict()
    assert (result.status, result.feedback) == ("not_met", "")
    assert result.undone == ["Notification: Hi"] * (outcome == "declined")


@pytest.mark.parametrize(("outcome", "warning"), [("declined", "Do not try it again"), ("done", "Do not repeat it")])
async def test_feedback_on_other_faults_keeps_the_worker_off_the_push(model, outcome, warning):
    points = [point("Lists three fares", False, reason="Only one."), point(PUSHED, False, "action")]
    rule(model, verdict(*points, feedback="Add two fares. Send the push again."))
    feedback = (await Run("$389", page(), push("$349", outcome)).verdict()).feedback
    assert "Add two fares." in feedback
    assert warning in feedback
    assert "push again" not in feedback


async def test_one_mail_does_not_close_another_that_is_due(model):
    first, second = "An email is sent to the landlord", "An email is sent to the plumber"
    task = {"criteria": f"{first}\n{second}", "needs": "mail"}
    rule(model, verdict(point(first, True, "action"), point(second, False, "action"), feedback="Mail the plumber."))
    assert "Mail the plumber." in (await Run("Sent.", mail("[email_1]", "Hi"), **task).verdict()).feedback
    run = Run("Sent.", mail("[email_2]", "Hi", "declined"), mail("[email_1]", "Hi"), **task)
    assert (await run.verdict()).feedback == ""


async def test_a_failed_push_may_be_tried_again(model):
    assert "Do it now" in (await Run("Sent.", push("Hi", "failed"), criteria=PUSHED, needs="push").verdict()).feedback


async def test_a_false_amount_in_a_sent_mail_is_reported_and_not_retried(model):
    result = await Run("Sent.", page(), mail("[email_1]", "The fare is $349.")).verdict()
    assert (result.status, result.feedback) == ("not_met", "")
    assert "$349 in the mail" in result.summary


async def test_a_decline_outside_the_criteria_is_met_and_reported(model):
    result = await Run("$389", page(), push("$389", "declined"), criteria="Gives the fare").verdict()
    assert (result.status, result.undone) == ("met", ["Notification: $389"])


@pytest.mark.parametrize(
    ("reply", "question", "status"),
    [
        ("どの空港ですか？", "", "needs_you"),
        ("Please attach the lease.", "attach the lease", "needs_you"),
        ("Here is the haiku.", "", "not_met"),
        ("Here is the haiku.", "Which season?", "not_met"),
        ("See https://fares.example/help/bags?lang=en", "", "not_met"),
    ],
)
async def test_needs_you_needs_a_question_that_the_reply_holds(model, reply, question, status):
    rule(model, verdict(point("It is done", False), user_input_needed=True, question=question))
    assert (await Run(reply, page()).verdict()).status == status


@pytest.mark.parametrize(
    ("names", "status"),
    [
        (["Gives the fare", "Send a push"], "not_met"),
        (["push sent", "the fare is given"], "not_met"),
        (["kind", "kind"], "not_met"),
        (["Gives the fare", "The fare is given in dollars"], "unchecked"),
    ],
)
async def test_a_judge_cannot_rename_reorder_or_drop_its_way_past_a_point(model, names, status):
    rule(model, verdict(*map(point, names)))
    result = await Run("$389", page(), needs=[need("Gives the fare"), need("Send a push", "push")]).verdict()
    assert result.status == status
    assert [(each.criterion, each.met) for each in result.points] == [("Gives the fare", True), ("Send a push", False)]


async def test_a_line_that_the_checklist_leaves_out_is_judged_all_the_same(model):
    await Run("$389", page(), criteria="Gives the fare\nNames the airline", needs=[need("Gives the fare")]).verdict()
    assert "<criteria>\nGives the fare\nNames the airline\n</criteria>" in model.judge_requests[0].user_text


@pytest.mark.parametrize(
    ("steps", "claims", "status"),
    [
        ([push("A")], [claim("I sent A", "push"), claim("I sent B", "push")], "not_met"),
        ([push("A"), push("B")], [claim("I sent A", "push"), claim("I sent B", "push")], "met"),
        ([], [claim("I booked it", "web")], "met"),
        ([own_tool("chat_post")], [claim("I sent A", "mail")], "met"),
    ],
)
async def test_each_claim_that_the_reply_holds_needs_its_own_effect(model, steps, claims, status):
    rule(model, verdict(point("It is done"), claims=claims))
    assert (await Run("I sent A. I sent B.", *steps).verdict()).status == status


@pytest.mark.parametrize(
    ("step", "needed", "further", "status"),
    [
        (own_tool("work__delete_event"), need("Cancel it", "tool", "delete_event"), {}, "met"),
        (own_tool("work__create_event"), need("Cancel it", "tool", "delete_event"), {}, "not_met"),
        (own_tool("look_up", only_reads=True), need("Use my look-up", "tool", "look_up"), {}, "met"),
        (browser("click", "Done.", "Send", action="send"), need("Mail Sam", "mail"), {}, "not_met"),
        (browser("click", "Done.", "Send", action="send"), need("Mail Sam", "mail"), {"elsewhere": True}, "met"),
        (wrote("a.md", "Done."), need("Mail Sam", "mail"), {"elsewhere": True}, "not_met"),
        (browser("click", "Done.", "Add", action="basket"), need("Order it", "web"), {}, "not_met"),
        (browser("click", "Done.", "Add", action="basket"), need("Add it", "web", minor=True), {}, "met"),
        (mail("[email_1], [email_2]", "Hi"), need("Mail [email_1] and [email_2]", "mail", count=2), {}, "met"),
    ],
)
async def test_an_effect_must_be_of_the_kind_and_tool_that_the_point_needs(model, step, needed, further, status):
    rule(model, verdict(point("Done", kind="action", evidence=[("step:1", step.tool)]) | further))
    assert (await Run("Done.", step, needs=[needed]).verdict()).status == status


@pytest.mark.parametrize(("claimed", "status"), [("mail", "met"), ("push", "not_met")])
async def test_what_a_site_did_bears_out_only_a_claim_of_that_points_kind(model, claimed, status):
    step = browser("click", "Done.", "Send", action="send")
    ruled = point("Mail Sam", kind="action", evidence=[("step:1", step.tool)]) | {"elsewhere": True}
    rule(model, verdict(ruled) | {"claims": [{"quote": "I sent it", "effect": claimed, "minor": False}]})
    assert (await Run("I sent it.", step, needs=[need("Mail Sam", "mail")]).verdict()).status == status


@pytest.mark.parametrize(
    ("reply", "formula", "status"),
    [
        ("With two bags: $519", "389 + 2*65", "met"),
        ("With two bags: $529", "389 + 2*65", "not_met"),
        ("It is $390.50", "389 + 1.5", "not_met"),
        ("It is $349", "349", "not_met"),
        ("It is $349", "__import__('os').getpid()", "not_met"),
        ("It is $450", "", "not_met"),
    ],
)
async def test_the_judge_may_explain_an_amount_and_code_does_the_sum(model, reply, formula, status):
    item = {"item": reply.rpartition(" ")[2], "admitted": False, "formula": formula}
    rule(model, verdict(point("Gives the fare"), unsourced=[item]))
    assert (await Run(reply, page()).verdict()).status == status
    assert f"{item['item']} in the answer" in model.judge_requests[0].user_text


@pytest.mark.parametrize(("again", "source", "words"), [(False, "step:1", "Zugang 7"), (True, "again:1", "Zugang 8")])
async def test_the_judge_may_ask_once_to_search_a_result_or_read_it_again(model, again, source, words):
    async def reread(step):
        return "Zugang 8"

    look = [{"source": "step:1", "find": "Zugang", "again": again}]
    rule(model, verdict(point("Gives it", evidence=[(source, words)]), look=look))
    filler = "The harbour has cranes.\n" * 1000
    result = await Run("Seven.", page(f"{filler}Zugang 7\n{filler}")).verdict(reread=reread)
    assert [words in request.user_text for request in model.judge_requests] == [False, True]
    assert result.status == "met"
