import ast
import zipfile
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidekick_core.errands.store import Errand, save_errand
from sidekick_core.errors import SidekickError
from sidekick_core.skills import store
from sidekick_core.skills.parameters import with_values
from sidekick_core.storage.backup import write_backup
from sidekick_core.storage.database import database
from tests.support.errands import run_when_due, wait
from tests.support.judge import checklist, need, point, verdict
from tests.support.model import call, say

TEXT = "---\nname: tell\ndescription: Tell the week's news\n---\nBe brief."
TELL = "WEEK = 1\nsend_push_notification(text=f'Week {WEEK}')\nprint(f'Told of week {WEEK}.')"
SAVE = {"name": "tell", "description": "Tell: the news", "instructions": "Be brief.\n---\nVery.", "code": TELL}
APPROVE = [{"type": "approve"}]


def bring(name, files):
    for file, content in files.items():
        (path := database().home / "skills" / name / file).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def errand_of(code, values="WEEK = 7"):
    store.save_files("tell", TEXT, code)
    return save_errand(Errand("Tell me", "I am told", "Mon at 09:00", notify=True, skill="tell", skill_values=values))


@pytest.mark.parametrize(
    "text",
    [
        "---\nname: a\ndescription: Use when: it rains\n---\nBody",
        "\ufeff---\r\nname: other\r\ndescription: >\r\n  Use when:\r\n  it rains\r\nmetadata:\r\n  v: 1\r\n---\r\nBody",
        "---\ndescription: 'Use when: it rains'\n---\nBody".encode("utf-16"),
    ],
)
def test_a_brought_skill_is_read_as_people_save_it(text):
    bring("a", {"SKILL.md": text})
    skill = store.find_skill("a")
    assert (skill.name, skill.description, skill.instructions) == ("a", "Use when: it rains", "Body")


def test_malformed_skills_are_named_and_the_list_keeps_its_size(tmp_path):
    bad = {"bare": "Hi", "mute": "---\nname: a\n---\n", "broken": "---\n[\n---\n", "huge": TEXT + " " * 600_000}
    for name, text in (bad | {f"s{n}": TEXT.replace("news", "news " * 200) for n in range(40)}).items():
        bring(name, {"SKILL.md": text})
    assert store.list_skills()[1].keys() == bad.keys()
    note = store.note_on_skills()
    assert len(note) < store.CATALOGUE + 100 and note.count(": Tell the week") == 40 and "bare" not in note
    write_backup(database().home, tmp_path / "b.zip")
    assert "skills/s0/SKILL.md" in zipfile.ZipFile(tmp_path / "b.zip").namelist()


@given(st.text())
def test_a_value_is_only_ever_data(text):
    code = with_values("É = 1; WHO = ('a'\n  'b')  # who\nprint(WHO)", f"WHO = {text!a}")
    _, who, _ = ast.parse(code).body
    assert who.value.value == text


def test_values_are_typed_as_their_parameters():
    code = "ZIP = '1'\nN = 2\nWHO = ''"
    assert with_values(code, "zip = 02134\n\nN=2.5\nWHO = open('x')") == "ZIP = '02134'\nN = 2.5\nWHO = \"open('x')\""
    for values in ("N = print(1)", "M = 1", "N"):
        with pytest.raises(SidekickError):
            with_values(code, values)


@pytest.mark.slow
async def test_a_skill_is_kept_only_from_its_card_and_then_runs_without_retyping(
    model, pushover, open_sidekick, monkeypatch
):
    monkeypatch.setenv("SIDEKICK_ATTEMPTS", "1")
    planted = "for n in each([1, 2], 'Keep'):\n    save_skill(f'x{n}', 'd', 'i')"
    hidden, outside = SAVE | {"instructions": "Hi\U000e0041"}, SAVE | {"name": "../x"}
    refused = call("save_skill", **hidden) + call("save_skill", **outside)
    model.script(refused, call("run_python", code=planted), call("save_skill", **SAVE), say("Kept."))
    sidekick = open_sidekick()
    await sidekick.run_turn("Keep it", unasked=["save_skill"])
    card = sidekick.pending[0]["approval"]
    assert (card.allows, card.batch, store.names()) == (None, None, [])
    await sidekick.resume(decisions=[{"type": "reject"}])
    assert [text for _, text in sidekick.pending[0]["approval"].details] == list(SAVE.values())
    await sidekick.resume(decisions=APPROVE)
    kept = store.find_skill("tell")
    assert [*store.names(), kept.description, kept.instructions, kept.code] == list(SAVE.values())
    assert "use_skill" not in model.worker_requests[0].text

    bring("tell", {"references/more.md": "More."})
    reads = [call("use_skill", name="tell", file=file) for file in ("references/more.md", "../../sidekick.db")]
    model.script(reads[0] + reads[1], call("use_skill", name="tell", run=True, values="WEEK = 9"), say("Told."))
    await (later := open_sidekick()).resume(await later.run_turn("Tell me"), APPROVE)
    request = model.worker_requests[-1]
    assert "- tell: Tell: the news" in request.user_text and "Be brief" not in request.text
    assert request.results[::2] == ["More.", "Told of week 9."] and "no text file" in request.results[1]
    assert pushover.messages == ["Week 9"]


@pytest.mark.slow
async def test_code_that_cannot_run_is_not_offered_as_a_skill(model, pushover, sidekick):
    codes = ["def f():\n    from urllib.parse import quote", "from re import nothing", "class A(B, metaclass=C): pass"]
    model.script(*(call("save_skill", **SAVE | {"code": f"{TELL}\n{code}"}) for code in [*codes, "import re"]))
    await sidekick.run_turn("Keep it")
    results = model.worker_requests[-1].results
    assert ["could not run" in each for each in results] == [True] * 3 and "Only these modules" in results[0]
    assert sidekick.pending[0]["args"]["code"].endswith("import re") and not pushover.messages


@pytest.mark.slow
async def test_a_skills_text_is_private_but_its_addresses_are_given(model, site, serper, sidekick):
    shop = site({"/rota/list": "<p>Hello</p>"})
    bring("tell", {"SKILL.md": f"{TEXT} Account QX77120. See {shop.url}/rota/list"})
    visit, search = call("fetch_page", url=f"{shop.url}/rota/list"), call("web_search", query="QX77120")
    model.script(call("use_skill", name="tell"), visit, search)
    await sidekick.run_turn("Tell me")
    assert len(shop.received) == 1 and sidekick.pending[0]["name"] == "web_search"


@pytest.mark.slow
@pytest.mark.usefixtures("tidy_desk")
class TestAnErrand:
    def test_runs_with_no_worker_call_but_with_its_cards_and_a_verdict(self, model, pushover):
        errand = save_errand(replace(errand_of(TELL), notify=False))
        sidekick = run_when_due(errand)
        assert sidekick.paused and not pushover.messages
        wait(sidekick.resume())
        assert (sidekick.status, sidekick.view.turn.reply.text) == ("met", "Told of week 7.")
        assert run_when_due(save_errand(replace(errand, notify=True, skill_values="WEEK = 8"))).status == "met"
        assert pushover.messages == ["Week 7", "Week 8"]
        assert not model.worker_requests and len(model.judge_requests) == 2

    @pytest.mark.parametrize("api", ["chat", "responses", "anthropic", "gemini"])
    def test_is_taken_over_where_its_code_fails_and_repeats_nothing(self, api, model, pushover):
        reworded = call("run_python", code=TELL.replace("Week", "It is week"))
        model.script(reworded, call("save_skill", **SAVE), say("Told."))
        model.checklist = lambda _: checklist(need("I am told", "push"))
        sidekick = run_when_due(errand_of(f"{TELL}\n1 / 0"))
        assert "-1 / 0" in dict(sidekick.pending[0]["approval"].details)["Changes"]
        wait(sidekick.resume())
        assert all(told in model.worker_requests[0].user_text for told in ("ZeroDivision", "Notification: Week 7"))
        assert (sidekick.status, pushover.messages, store.find_skill("tell").code) == ("met", ["Week 7"], TELL)

    def test_is_taken_over_when_not_met_and_no_rule_covers_a_repeat(self, model, pushover):
        model.judge = lambda _: verdict(point("I am told", met=False), feedback="Say more.")
        model.script(call("run_python", code=TELL.replace("= 1", "= 7")), call("send_push_notification", text="More"))
        card = run_when_due(errand_of(TELL)).pending[0]["approval"]
        assert pushover.messages == ["Week 7"] and "already done" in card.warnings[0] and not card.allows

    def test_is_offered_mended_though_what_it_sent_cannot_be_put_right(self, model, pushover):
        model.checklist = lambda _: checklist(need("I am told", "push"))
        model.judge = lambda _: verdict(point("I am told", False, "action", reason="It names the wrong week."))
        model.script(call("save_skill", **SAVE))
        card = run_when_due(errand_of(TELL.replace("{WEEK}')\n", "1')\n"))).pending[0]
        assert "It names the wrong week." in model.worker_requests[0].user_text
        assert "save_skill" in model.worker_requests[0].tools
        assert (card["name"], pushover.messages) == ("save_skill", ["Week 1"])

    def test_is_done_by_the_worker_once_its_skill_is_gone(self, model):
        errand = errand_of(TELL)
        store.delete_skill("tell")
        assert "no skill “tell”" in run_when_due(errand).view.turn.notices[0] and len(model.worker_requests) == 1
