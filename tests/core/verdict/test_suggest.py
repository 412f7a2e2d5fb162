import pytest

from sidekick_core.errors import SidekickError
from tests.support.model import say


async def test_suggested_criteria_come_one_to_a_line(api, model, sidekick):
    model.other = lambda _: say("Here they are:\n\n1. Lists 3 fares\n- A mail is sent to [email_1]")
    criteria = await sidekick.suggest_criteria("Mail three fares to ada@example.org")
    assert criteria == "Lists 3 fares\nA mail is sent to ada@example.org"
    assert model.requests[0].user_text == "Mail three fares to [email_1]"


async def test_an_empty_suggestion_is_an_error(model, sidekick):
    model.other = lambda _: say("Criteria:")
    with pytest.raises(SidekickError, match="no criteria"):
        await sidekick.suggest_criteria("Find fares")
