"""A job that is run again repeats nothing, and leaves nothing out in silence."""

import pytest
from langchain_core.tools import ToolException

from sidekick_core.abilities import OutcomeUnknown
from sidekick_core.conversation.events import Steered
from sidekick_core.conversation.journal import Journal
from tests.core.jobs.test_jobs import BATCH, ENROL, NAMES, club, code, told  # noqa: F401
from tests.support.model import call, say

pytestmark = pytest.mark.slow
RULE = {"type": "approve", "remember": "always"}


@pytest.fixture
def members(club, monkeypatch):  # noqa: F811
    monkeypatch.setenv("SIDEKICK_ATTEMPTS", "1")

    def fail_once(at, error=ToolException):
        def before(name):
            if name == at:
                club.before = lambda name: None
                raise error("Busy.")

        club.before = before

    club.fail_once = fail_once
    return club


async def test_an_items_second_action_is_still_owed(model, members):
    both = code("for name in each(['Ada', 'Bob'], 'Pairs'):\n    enrol(name=name)\n    enrol(name=name + ' junior')")
    members.fail_once("Ada junior")
    model.script(both, both, say("Done."))
    sidekick = members.open()
    await sidekick.resume(await sidekick.run_turn("Enrol them"), [RULE])
    assert members.members == ["Ada", "Ada junior", "Bob", "Bob junior"]


async def test_a_row_that_was_left_out_stays_out_under_another_title(model, members):
    model.script(
        code(ENROL), code("for name in each(['Bo Chen'], 'Missing', again=True): enrol(name=name)"), say("No.")
    )
    sidekick = members.open()
    await sidekick.resume(await sidekick.run_turn("Enrol them"), [BATCH | {"leave_out": [2]}])
    assert "chose to leave out Bo Chen" in told(model) and "Bo Chen" not in members.members


async def test_an_unknown_item_shifts_no_later_one(model, members, pushover):
    numbered = f"""
count = 0
for name in each({NAMES}, "Number"):
    count += 1
    try:
        enrol(name=name, note=str(count))
    except Exception:
        pass
send_push_notification(text=f"Up to {{count}}")
"""
    members.fail_once("Bo Chen", OutcomeUnknown)
    model.script(code(numbered), say("Done."))
    sidekick = members.open()
    await sidekick.resume(await sidekick.run_turn("Enrol them"), [RULE])
    await sidekick.resume()
    assert members.members == [name for name in NAMES if name != "Bo Chen"] and pushover.messages == ["Up to 5"]


async def test_a_job_goes_on_from_a_later_task_but_other_work_is_not_taken_for_it(model, members):
    members.fail_once("Cy Diaz")
    job = "enrol(name='Chair')" + ENROL
    model.script(
        code(job), say("It broke."), say("Two."), code(ENROL.replace("Welcome", "Sorry")), code(job), say("Done.")
    )
    sidekick = members.open()
    await sidekick.resume(await sidekick.run_turn("Enrol them"), [RULE])
    await sidekick.run_turn("How far did you get?")
    await sidekick.run_turn("Go on")
    assert "again=True" in model.worker_requests[-1].results[-2]
    assert members.members == ["Chair", *NAMES] and "5 of 5." in told(model)


async def test_a_steer_that_came_with_the_card_is_heard_before_the_batch_runs(model, members):
    model.script(code(ENROL), say("Stopped."))
    sidekick = members.open()
    await sidekick.run_turn("Enrol them")
    Journal(sidekick.conversation_id).add(Steered(text="Skip Bo"))
    await sidekick.resume(decisions=[BATCH])
    assert members.members == NAMES[:1] and "Skip Bo" in model.worker_requests[-1].user_text


@pytest.mark.parametrize(
    "body",
    [
        "    open(name, 'w').write('x')\n    assert name != 'b.txt'",
        "    open(name, 'w').write('x')\n    try: enrol(name='x', note=[name])\n    except Exception: pass",
    ],
)
async def test_work_that_came_to_nothing_is_not_done(model, members, body):
    model.script(call("run_python", code=f"for name in each(['a.txt', 'b.txt'], 'Files'):\n{body}"), say("No."))
    await members.open().run_turn("Go")
    assert "2 of 2, 2 failed" in told(model)
