import json

import pytest

from sidekick_core import engine
from sidekick_core.browser.guard.commits import click_commits
from sidekick_core.browser.guard.deeds import may_be_a_deed
from tests.core.browser.corpus import BATCHES

# One page shows each control in turn, which is far quicker than a page for each.
STAGE = """<meta charset=utf-8><body><script>const cases = %s;
onkeydown = () => { document.body.replaceChildren(document.createRange().createContextualFragment(cases.shift())) }
</script>"""


@pytest.mark.parametrize("batch", BATCHES)
async def test_a_commitment_asks_or_is_held_under_a_grant_and_no_other_control_asks(worker, batch):
    committing, harmless = BATCHES[batch]
    assert min(len(committing), len(harmless)) >= 40
    await worker.open(STAGE % json.dumps(committing + harmless).replace("</", "<\\/"))
    controls = {}
    for case in committing + harmless:
        await worker.browser.by_hand([{"type": "key", "key": "F2"}])
        controls[case] = await engine.run(worker.browser._page.inspect("#it", click=True))
    asks = {case for case, control in controls.items() if click_commits(control)}
    doubted = {case for case, control in controls.items() if may_be_a_deed(control, control.around)}
    assert "\n".join(case for case in committing if case not in asks | doubted) == ""
    assert "\n".join(case for case in harmless if case in asks) == ""
