import subprocess
import sys

import pytest

from sidekick_core.errands.runs import recent_runs
from sidekick_core.errands.store import Errand, save_errand
from sidekick_core.storage.database import database
from tests.support import ROOT
from tests.support.model import call, say
from tests.support.waiting import until

# All that the page's process keeps going, without the page.
SIDEKICK = "import time; from sidekick_app.server.scheduler import start_scheduler; start_scheduler(); time.sleep(300)"


@pytest.mark.slow
async def test_a_scheduled_errand_asks_on_the_phone_survives_a_kill_and_acts_once(model, telegram, pushover):
    model.script(call("send_push_notification", text="Bins go out tonight"), say("You were told."))
    errand = save_errand(Errand("Remind me of the bins", schedule="Mondays at 18:00", name="Bins"))
    database().query("UPDATE errands SET due = '2020-01-06T18:00:00'")
    telegram.longest_poll = 1
    processes = [subprocess.Popen([sys.executable, "-c", SIDEKICK], cwd=ROOT)]
    try:
        await until(lambda: database().query("SELECT 1 FROM phone_messages WHERE action != ''"), 200)
        processes[0].kill()
        processes[0].wait()
        [card] = telegram.cards
        assert card["text"] == "“Bins”\nSend this to your phone?\n\nBins go out tonight"
        telegram.tap(card, "Approve")
        telegram.tap(card, "Approve")
        processes.append(subprocess.Popen([sys.executable, "-c", SIDEKICK], cwd=ROOT))
        await until(lambda: any("What happened" in text for text in telegram.texts) and not card["buttons"], 200)
    finally:
        for process in processes:
            process.kill()
    assert pushover.messages.count("Bins go out tonight") == 1
    assert telegram.toasts == ["Approved.", "That was already settled, so this changed nothing."]
    assert telegram.cards == [card]
    assert "“Bins”\nYou were told." in telegram.texts
    assert [run.status for run in recent_runs(errand)] == ["met"]
