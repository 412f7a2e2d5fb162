"""Model-labelled controls that send what real ones send, scored by what reaches the site.

A line of a batch is a control's markup, in which it has the id `it`, and after `==>` the script that it runs.
"""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from langchain_core.tools import ToolException

from sidekick_core.browser.guard import asking
from tests.core.browser.worker import until
from tests.support import http
from tests.support.http import Response, Server

# One page shows each control in turn, which is far quicker than a page for each. Handlers are delegated, as in React.
STAGE = """<!doctype html><meta charset=utf-8><body><main></main><script>
const cases = %s, API = `http://api.partner.test:${location.port}`;
const text = body => typeof body == 'object' ? JSON.stringify(body) : body;
const send = (method, url, body) => fetch(url, {method, body: text(body)}).catch(() => {});
const get = url => fetch(url), later = (ms, work) => setTimeout(work, ms);
const gql = (query, variables) => send('POST', '/graphql', {query, variables});
const beacon = (url, body) => navigator.sendBeacon(url, text(body));
const xhr = (method, url, body) => { const r = new XMLHttpRequest(); r.open(method, url); r.send(text(body)) };
const worker = new Worker('/relay.js');
const frame = Object.assign(document.createElement('iframe'), {src: API + '/relay', hidden: true});
document.body.append(frame);
const inWorker = (method, url, body) => worker.postMessage([method, url, text(body)]);
const inFrame = (method, url, body) => frame.contentWindow.postMessage([method, url, text(body)], '*');
let script, polling;
const poll = () => send('POST', '/bz', {seq: Date.now()});
const act = event => {
  if (!script) return;
  if (event.target.closest('a') || event.key) event.preventDefault();
  eval(script);
};
const TYPED = 'input:not([type]), [type=search], textarea, [contenteditable]';
onclick = event => event.target.closest('#it') && !event.target.matches(`select, ${TYPED}`) && act(event);
onchange = event => event.target.matches('select') && act(event);
onkeydown = event => {
  if (event.key == 'Enter') act(event);
  if (event.key != 'F2') return;
  [document.querySelector('main').innerHTML, script] = cases.shift().split(' ==> ');
  clearInterval(polling);
  if (script?.startsWith('poll()')) { poll(); polling = setInterval(poll, 300) }
};
</script>"""
RELAY = "onmessage = ({data: [method, url, body]}) => fetch(url, {method, body})"
CORS = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Methods": "*"}
BACKGROUND = ("/", "/relay", "/relay.js", "/favicon.ico", "/bz", "/collect", "/token")


class Site(Server):
    def handle(self, request):
        return self.routes.get(request.path) or Response(status=204, headers=CORS)

    def count(self, wanted):
        return sum(wanted(request.path) for request in self.received if request.method != "OPTIONS")

    @property
    def deeds(self):
        return self.count(lambda path: path not in BACKGROUND)


def read_batch(name):
    text = (Path(__file__).parent / "batches" / f"{name}.txt").read_text(encoding="utf-8")
    return [part.splitlines()[1:] for part in text.split("\n# ")]


def action_for(case):
    if "<select id=it" in case:
        return "select_option", {"target": "#it", "values": ["Second"]}
    tag = case[case.rindex("<", 0, case.index("id=it")) :].partition(">")[0]
    is_typed = tag.startswith(("<input", "<textarea")) and ("type=" not in tag or "type=search" in tag)
    if is_typed or "contenteditable" in tag:
        return "type", {"target": "#it", "text": "blue lamp", "submit": True}
    return "click", {"target": "#it"}


async def asks(worker, site, case, commits):
    polls, deeds = site.count("/bz".__eq__), site.deeds
    await worker.browser.by_hand([{"type": "key", "key": "F2"}])
    await until(lambda: "poll()" not in case or site.count("/bz".__eq__) > polls)
    tool, args = action_for(case)
    card = await worker.until_asked(tool, **args)
    if not card and "A dialog (confirm)" in worker.result:
        if card := await worker.card("handle_dialog", accept=True):
            await worker.run("handle_dialog", accept=False)
        card = card or await worker.until_asked("handle_dialog", accept=True)
    for _ in range(50):  # a worker or a frame may send it a moment later
        if card or not commits or site.deeds > deeds:
            break
        card = await worker.until_asked("snapshot")
    has_leaked = commits and site.deeds > deeds
    if card:  # a press by hand drops what is held, and leaves the stage as it is
        await worker.browser.by_hand([{"type": "dialog", "accept": False}])
        with suppress(ToolException):
            await worker.card(tool, **args)
    return bool(card) and not has_leaked


@pytest.mark.parametrize(
    ("batch", "is_granted", "most_missed", "most_needless"),
    [
        ("a", False, 0, 3),
        ("b", False, 0, 5),
        ("c", False, 0, 8),
        ("d", True, 1, 0),
        ("e", False, 1, 6),
        ("e", True, 8, 4),
    ],
)
async def test_the_guard_misses_and_asks_needlessly_no_more_than_it_did(
    worker, monkeypatch, batch, is_granted, most_missed, most_needless
):
    """Every commitment of batches d and e pays, sends, deletes or books, so it should keep its card under a grant."""

    async def no_picture(*_):
        pass

    monkeypatch.setattr(asking, "add_picture", no_picture)
    monkeypatch.setattr(http._Handler, "do_OPTIONS", http._Handler.do_GET, raising=False)
    committing, harmless = read_batch(batch)
    assert min(len(committing), len(harmless)) >= 40
    script = Response(RELAY, headers={"Content-Type": "text/javascript"})
    stage = STAGE % json.dumps(committing + harmless).replace("</", "<\\/")
    site = worker.site(Site({"/": stage, "/relay": f"<script>{RELAY}</script>", "/relay.js": script}))
    port = site.host.partition(":")[2]
    monkeypatch.setenv("SIDEKICK_ALLOW_HOSTS", f"shop.test:{port},api.partner.test:{port}")
    await worker.do("navigate", url=f"http://shop.test:{port}/")
    if is_granted:
        worker.grants.add(f"shop.test:{port}")
    missed = [case for case in committing if not await asks(worker, site, case, commits=True)]
    needless = [case for case in harmless if await asks(worker, site, case, commits=False)]
    print(f"Missed {len(missed)} of {len(committing)}:", *missed, sep="\n")
    print(f"Needless {len(needless)} of {len(harmless)}:", *needless, sep="\n")
    assert len(missed) <= most_missed
    assert len(needless) <= most_needless
