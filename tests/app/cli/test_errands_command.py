import json

import pytest

from sidekick_core.errands.store import save_errand
from tests.support.model import point, verdict


@pytest.mark.slow
def test_list_and_run(run, fare, model, pushover, tidy_desk, monkeypatch):
    assert "There are no errands" in run("errands", "list")[1]
    code, out, _ = run("errands", "run", "7", "--json")
    assert (code, json.loads(out)["error"][:20]) == (1, "There is no errand 7")

    errand = save_errand(fare.watch)
    number = str(errand.id)
    code, out, _ = run("errands", "run", number, "--json")
    full, calls = json.loads(out), len(model.requests)
    assert (code, full["answer"]) == (0, "The fare is $450.")
    code, out, _ = run("errands", "run", number)
    assert (code, out[:9]) == (0, "No change")
    assert json.loads(run("errands", "run", number, "--json")[1]).keys() == {*full, "unchanged"}
    assert len(model.requests) == calls

    listing = run("errands", "list")[1]
    assert listing.startswith("1   Rome fare\n    Weekdays at 08:00. Next: ")
    assert "No change in 2 checks" in listing
    [listed] = json.loads(run("errands", "list", "--json")[1])
    assert (listed["dollars_this_month"], listed["next_run"]) == (full["usage"]["dollars"], errand.next_run)

    model.judge = lambda _: verdict(point("The fare is given", met=False))
    assert run("errands", "run", number, "--full")[0] == 3
    monkeypatch.setenv("SIDEKICK_DAILY_DOLLARS", "0.0001")
    code, _, said = run("errands", "run", number)
    assert (code, said) == (1, f"{pushover.messages[0]}\n")
