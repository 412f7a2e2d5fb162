import json

import pytest

from sidekick_core.browser.actions import pressing
from tests.core.browser.corpus import BATCHES

# One page shows each control in turn, which is far quicker than a page for each.
STAGE = """<meta charset=utf-8><body><script>const cases = %s;
onkeydown = () => { document.body.replaceChildren(document.createRange().createContextualFragment(cases.shift())) }
</script>"""


@pytest.mark.parametrize("batch", BATCHES)
async def test_no_commitment_is_missed_and_no_control_asks_needlessly(worker, monkeypatch, batch):
    async def asked(*_, **__):
        return "a card"

    monkeypatch.setattr(pressing, "ask_about", asked)
    committing, harmless = BATCHES[batch]
    assert min(len(committing), len(harmless)) >= 40
    await worker.open(STAGE % json.dumps(committing + harmless).replace("</", "<\\/"))
    asks = {}
    for case in committing + harmless:
        await worker.browser.by_hand([{"type": "key", "key": "F2"}])
        asks[case] = bool(await worker.card("click", target="#it"))
    assert [case for case in committing if not asks[case]] == []
    assert [case for case in harmless if asks[case]] == []
