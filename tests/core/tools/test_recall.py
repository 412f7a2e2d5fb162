import json

import pytest

from sidekick_app.page.markdown import to_html
from sidekick_core.conversation.times import in_words
from sidekick_core.memory.facts import delete_fact, list_facts
from tests.support.model import call, say

pytestmark = pytest.mark.slow


async def recall(model, sidekick, **args):
    model.script(call("search_conversations", **args), say("Found."))
    await sidekick.run_turn("What about it?")
    return model.worker_requests[-1].last_result


async def test_requests_answers_effects_and_files_are_found_with_their_day_and_link(model, pushover, open_sidekick):
    model.script(say("Paris."))
    await open_sidekick("other").run_turn("What is the capital of France?")
    actions = [call("write_file", path="shortlist.md", content="A"), call("send_push_notification", text="Quinces")]
    model.script(*actions, say("Tidewater pays most."))
    first = open_sidekick("hunt")
    await first.run_turn("Find the job for ann@example.org, card 4111 1111 1111 1111")
    await first.resume(decisions=[{"type": "approve"}])

    asking = open_sidekick()
    for query in ("jobs", "what did the TIDEWATER say?", "shortlist", "quinces", "?c=hunt"):
        found = await recall(model, asking, query=query)
        assert found.split("link: ")[1].startswith(f"?c=hunt\n### {in_words(first.view.task.started.at)}")
    assert "Tidewater pays most." in found and "Notification: Quinces (done)" in found
    assert "for ann@example.org, card (a card)" in asking.reveal(found) and "ann@" not in found
    assert asking.view.task.steps[0].facts.private
    assert (await recall(model, asking, query="")).count("link: ") == 2
    assert "No earlier" in await recall(model, asking, query="", before="2020-01-01")
    assert '<a href="?c=hunt">then</a>' in to_html("[then](?c=hunt)", lambda _: False)


async def test_what_is_deleted_stays_gone_even_where_it_was_recalled_before(model, open_sidekick):
    model.script(call("remember", fact="Lives at 380 Beacon Street"), say("Noted: Beacon Street. Enjoy the move."))
    home, trip, asking = open_sidekick(), open_sidekick(), open_sidekick()
    await home.resume(await home.run_turn("I live at 380 Beacon Street"))
    model.script(say("Take the Zephyr."))
    await trip.run_turn("Which train?")
    assert "Beacon" in await recall(model, asking, query="move")
    assert "Zephyr" in await recall(model, asking, query="train")

    delete_fact(*list_facts())
    await trip.delete()
    assert "Enjoy the move" in await recall(model, asking, query="")
    told = json.dumps(model.worker_requests[-1].body)
    assert [word for word in ("Beacon", "380 ", "Zephyr") if word in told] == []
    assert "No earlier" in await recall(model, open_sidekick(), query="Beacon Zephyr")
