"""The functions that a tab calls, without a tab."""

import json

import pytest

from sidekick_app.page.approval import approval_card
from sidekick_app.page.chat import chat
from sidekick_app.page.composer import composer
from sidekick_app.page.sidebar import sidebar
from sidekick_core.conversation import events as e
from sidekick_core.errors import SidekickError
from tests.app.page.scenes import add_card, add_step, begun, finish


def poll(journal, seen=None):
    return chat.poll({"conversation": journal.conversation, "seen": seen})


def test_a_poll_sends_only_what_is_new():
    journal = begun()
    finish(journal, "The first answer")
    journal.add(e.TaskStarted(request="Now a long job"))
    sizes = []
    seen = poll(journal)["seen"]
    for number in range(100):
        add_step(journal, f"Step {number:03}")
        news = poll(journal, seen)
        seen = news["seen"]
        sizes.append(len(json.dumps(news)))

    assert [step["index"] for turn in news["turns"] for step in turn["steps"]] == [99]
    assert "The first answer" not in json.dumps(news)
    assert sizes[-1] < sizes[0] + 50
    assert poll(journal, seen) == {}


def test_feedback_and_raw_results_never_reach_the_page():
    journal = begun()
    add_step(journal, "Reading a page")
    journal.add(e.Replied(text="A poor answer"))
    journal.add(e.SentBack(feedback="Try harder"))
    finish(journal, "A good answer", status="not_met", feedback="Still wrong")

    sent = json.dumps(poll(journal))
    assert "A good answer" in sent
    assert "2 attempts" in sent
    assert not [text for text in ("A poor", "Try harder", "Still wrong", "raw result", "some_tool") if text in sent]


def test_a_failed_step_opens_to_the_start_of_its_cause_as_text():
    journal = begun()
    journal.add(e.StepStarted(step="a", tool="t", args={}, wording="Reading"))
    journal.add(e.StepFinished(step="a", outcome="failed", result="Error: <b>No</b> ada@example.org" + " x" * 15_000))
    html = poll(journal)["turns"][0]["steps"][0]["html"]
    assert ">&lt;b&gt;No&lt;/b&gt; ada@example.org x" in html
    assert len(html) < 3000


def test_everything_is_revealed_and_escaped():
    text = "<img src=x> ada@example.org"
    journal = begun(text)
    journal.add(e.PlanChanged(todos=[e.Todo(content=text, status="pending")]))
    journal.add(e.Steered(text=text, criteria=text, attachments=[text]))
    journal.add(e.Noticed(text=text))
    add_step(journal, text, sources=[e.Source(location=text, title=text, published=text)], images=[text])
    point = e.JudgedPoint(
        criterion=text, reason=text, met=True, evidence=[e.Quote(source="reply", quote=text, origin=text)]
    )
    finish(journal, text, points=[point], unconfirmed=[text], undone=[text])
    journal.add(e.TaskStarted(request=text, criteria=text))
    card = e.Approval(kind="tool", title=text, details=[(text, text)], warnings=[text], site=text, image=text)
    add_card(journal, card.model_copy(update={"decisions": ["edit"], "editable": ["x"]}), x=f"</textarea>{text}")

    news = poll(journal)
    sent = json.dumps([news["turns"], news["plan"], sidebar.listing({"search": "", "pages": 1, "stamp": ""})])
    assert "<img src" not in sent
    assert "[email_" not in sent
    assert sent.count("&lt;img src=x&gt; ada@example.org") > 20


@pytest.mark.parametrize(("dollars", "shown"), [(0.0234, "1,500 tokens · $0.02<"), (None, "1,500 tokens<")])
def test_cost_shows_only_where_the_price_is_known(dollars, shown):
    journal = begun()
    journal.add(e.ModelUsed(role="worker", model="m", input_tokens=1400, output_tokens=100, dollars=dollars))
    assert shown in poll(journal)["turns"][0]["slots"]["summary"]


def test_an_action_cut_short_by_a_crash_is_not_shown_as_done():
    journal = begun()
    journal.add(e.StepStarted(step="a", tool="t", args={}, wording="Paying", acts=True))
    journal.add(e.StepLaunched(step="a"))
    [turn] = poll(journal)["turns"]
    assert "outcome unknown" in turn["steps"][0]["html"]
    assert turn["open"]
    assert "Continue" in turn["slots"]["next"]


def test_edits_keep_each_argument_s_type():
    action = {"name": "t", "args": {"to": ["a"], "count": 2, "code": "007", "kept": "x\r\ny"}}
    decision = approval_card.decision(action, True, {"to": " b \n\nc, d\n", "count": "3", "code": "008"}, "")
    assert decision["edited_action"]["args"] == {"to": ["b", "c, d"], "count": 3, "code": "008", "kept": "x\r\ny"}
    with pytest.raises(SidekickError, match="“Count” must be a number"):
        approval_card.decision(action, True, {"count": "three"}, "")


async def test_a_stale_click_does_not_land_on_the_next_card():
    journal = begun()
    for title in ("First?", "Second?"):
        add_card(journal, e.Approval(kind="tool", title=title))
    first, second = journal.view.pending
    click = {"conversation": journal.conversation, "action": first.asked.action}
    click |= {"approved": True, "edits": {}, "reason": ""}
    await chat.decide(click)
    assert "“First?” was already approved" in (await chat.decide(click))["late"]
    assert journal.view.pending == [second]


async def test_only_uploads_can_be_attached(model, tmp_path, sandbox_dir):
    (tmp_path / "private.txt").write_text("private")
    asked = {"conversation": "", "request": "Read it", "criteria": "", "attachments": [{"upload": "private.txt"}]}
    with pytest.raises(SidekickError, match="not uploaded here"):
        await composer.send(asked)
    assert not list(sandbox_dir.iterdir()) and (tmp_path / "private.txt").exists()


def test_pictures_come_only_from_the_sandbox(tmp_path):
    (tmp_path / "outside.png").write_bytes(b"private")
    with pytest.raises(SidekickError):
        chat.picture({"path": "../outside.png"})
