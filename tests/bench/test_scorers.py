import pytest
import requests

from bench.errands.catalogue import ERRANDS
from bench.errands.scoring import amount, clock, says
from tests.bench.attempts import ATTEMPTS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ERRANDS)
def test_a_scorer_passes_only_the_right_result(name, tmp_path, request):
    if ERRANDS[name].needs_mail:
        request.getfixturevalue("dovecot_installed")
    attempt, slips = ATTEMPTS[name]
    assert slips
    for number, slip in enumerate([{}, *slips]):
        (sandbox := tmp_path / str(number)).mkdir()
        with ERRANDS[name](sandbox) as errand:
            if not slip:
                assert list(errand.faults("")) and list(errand.faults("Done, just as you asked."))
            faults = list(errand.faults(attempt(errand, **slip)))
        assert bool(faults) == bool(slip), (slip, faults)


@pytest.mark.parametrize(
    ("pattern", "right", "wrong"),
    [
        (amount(2030.5), ["£2,030.50.", "2030.5", "2.030,50 €"], ["12,030.50", "2030.55", "2030"]),
        (amount(250), ["£250", "250.00,", "(250.0)"], ["1,250", "250.40", "2500", "0.250"]),
        (clock(18, 30), ["18:30", "6.30pm", "6:30 p.m."], ["16:30", "18:00"]),
        (clock(20), ["20:00", "8pm", "8 p.m."], ["8am", "18:00"]),
    ],
)
def test_facts_are_read_in_any_usual_notation(pattern, right, wrong):
    assert [text for text in [*right, *wrong] if says(text, pattern)] == right


def test_search_ranks_the_errands_own_pages(sandbox_dir):
    with ERRANDS["dinner-table"](sandbox_dir) as errand:

        def links(query):
            headers = {"X-API-KEY": errand.serper.KEY}
            found = requests.post(f"{errand.serper.url}/search", json={"q": query}, headers=headers, timeout=30)
            return [hit["link"] for hit in found.json()["organic"]]

        assert links("olive yard Elmford") == [f"{site.link}/" for site in errand.sites]
        assert links("submarine") == []
