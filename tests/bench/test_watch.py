import pytest

from bench.watch import CHANGES, MOST_RUNS_WITH_THE_MODEL, watch


@pytest.mark.slow
@pytest.mark.usefixtures("tidy_desk")
def test_a_hundred_runs_miss_no_change_and_seldom_call_the_model(fare, model, pushover):
    outcome = watch(fare, model, pushover)
    assert outcome.with_model == [1, *CHANGES]
    assert len(outcome.with_model) <= MOST_RUNS_WITH_THE_MODEL
    assert (outcome.missed, len(pushover.messages), len(model.checklist_requests)) == ([], 3, 1)
    assert '+ \\"Boston to Rome on 3 May costs $340 return.' in model.worker_requests[-1].text
