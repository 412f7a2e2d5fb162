"""How the errands on real apps are scored. The apps themselves are not started here."""

import pytest

from bench.apps.errand import difference, exactly

BEFORE = {"title": "Rota", "label": "bug"}


@pytest.mark.parametrize(
    ("after", "faults"),
    [
        ({"title": "Duties", "label": "bug"}, []),
        (BEFORE, ["title is None, not 'Duties'."]),
        ({"title": "Duties"}, ["label should not have changed."]),
        ({"title": "Duties", "label": "bug", "closed": 1}, ["closed should not have changed."]),
    ],
)
def test_only_the_wanted_change_passes(after, faults):
    assert list(exactly(difference(BEFORE, after), {"title": "Duties"})) == faults
