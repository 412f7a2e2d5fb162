"""What a control sends although its words did not say so, on a public page and in an app."""

import re

import pytest
from langchain_core.tools import ToolException

from sidekick_core.abilities import OutcomeUnknown
from tests.core.browser.worker import until
from tests.support.http import Response
from tests.support.sockets import SocketServer

SCRIPT = """<script>const post = (path, more) => fetch(path, {method: 'POST', body: 'n=1', ...more});
const show = text => document.body.append(text)</script>"""
SIGNED_IN = "<a href=/logout>Leave</a>"
GRANT = "Work in this app?"


def page(deed, name="Tilaa", around=""):
    return f'{around}<button id=it onclick="{deed}">{name}</button><button id=other>Muu</button>{SCRIPT}'


def script(text):
    return Response(text, headers={"Content-Type": "text/javascript"})


def paths(worker):
    return [request.path for request in worker.server.received if request.method != "GET"]


def effects(worker):
    return [(effect.action, effect.content) for effect in worker.facts.effects]


async def test_approval_sends_the_held_request_once_and_the_page_carries_on(worker):
    steps = "this.remove(); post('/quote').then(() => post('/a')).then(() => post('/b')).then(() => show('Kiitos'))"
    await worker.open(page(steps, around="<p>Total €5</p>"), quote="", a="", b="")
    card = await worker.until_asked("click", target="#it")
    assert {("Request", f"POST {worker.server.url}/a"), ("Control", "button “Tilaa”"), ("Total", "€5")} < {
        *card.details
    }
    assert (card.effect.action, bool(card.image), paths(worker)) == ("pay", True, ["/quote"])
    assert [again.fingerprint for again in await worker.approve("click", target="#it")] == [card.fingerprint]
    assert "Kiitos" in worker.result
    assert paths(worker) == ["/quote", "/a", "/b"]


async def test_a_total_that_changes_while_a_request_is_held_is_another_card(worker):
    rise = "document.querySelector('p').textContent = 'Total €9'"
    await worker.open(page(f"post('/a'); onkeydown = () => {rise}", around="<p>Total €5</p>"))
    before = await worker.until_asked("click", target="#it")
    await worker.browser.by_hand([{"type": "key", "key": "F2"}])
    after = await worker.card("click", target="#it")
    assert ("Total", "€9") in set(after.details) - set(before.details)


async def test_a_page_that_saves_its_layout_while_a_card_waits_is_not_asked_about_again(worker):
    await worker.open(page("post('/orders'); onkeydown = () => (post('/view', {method: 'PUT'}), fetch('/sent'))"))
    before = await worker.until_asked("click", target="#it")
    await worker.browser.by_hand([{"type": "key", "key": "F2"}])
    await until(lambda: any(request.path == "/sent" for request in worker.server.received))
    assert (await worker.card("click", target="#it")).fingerprint == before.fingerprint
    assert paths(worker) == []


async def test_an_impatient_page_sends_it_once(worker):
    await worker.open(page("post('/a'); setTimeout(() => post('/a'), 50)"), a="")
    assert [card.title for card in await worker.approve("click", target="#it")] == [GRANT]
    assert paths(worker) == ["/a"]


@pytest.mark.parametrize(
    "control", ["<a href=/shop id=it>Buy now</a>", "<button aria-expanded=false id=it>Buy now</button>"]
)
async def test_a_link_or_a_menu_with_a_deed_for_a_name_keeps_its_card_under_a_grant(worker, control):
    listener = "<script>it.addEventListener('click', event => (event.preventDefault(), post('/a')))</script>"
    await worker.open(control + SCRIPT + listener, a="")
    worker.grants.add(worker.server.host)
    assert (await worker.until_asked("click", target="#it")).effect.action == "pay"
    assert paths(worker) == []


OUTBOX = """<input id=note aria-label=Note oninput="localStorage.outbox = value"><script>
const sync = () => localStorage.outbox && post('/changes').then(() => localStorage.clear());
show(`Waiting: ${localStorage.outbox ?? 'nothing'}`); sync()</script><p onmouseenter=sync()>Later</p>"""


@pytest.mark.parametrize("next_step", ["hover", "navigate"])
async def test_a_change_kept_in_the_page_is_held_whenever_it_goes_and_a_decline_erases_it(worker, next_step):
    await worker.open(SCRIPT + OUTBOX, changes="")
    await worker.do("type", target="Note", text="hose")
    arguments = {"url": worker.server.url} if next_step == "navigate" else {"target": "Later"}
    assert (await worker.until_asked(next_step, **arguments)).title == GRANT
    assert "closed" in await worker.decline()
    worker.grants.add(worker.server.host)
    assert "Waiting: nothing" in await worker.do("navigate", url=worker.server.url)
    assert paths(worker) == []


async def test_a_request_that_comes_between_steps_is_asked_about_before_the_next_does_anything(worker):
    late = script("setTimeout(() => { fetch('/orders', {method: 'POST'}); setTimeout(fetch, 100, '/sent') }, 1200)")
    html = page("new Worker('/w.js')") + "<script>other.onclick = () => post('/b')</script>"
    await worker.open(html, orders="", b="", **{"w.js": late})
    worker.grants.add(worker.server.host)
    if await worker.until_asked("click", target="#it"):  # on a busy machine, it came within the step
        await worker.approve("click", target="#it")
    else:
        await until(lambda: any(request.path == "/sent" for request in worker.server.received))
        assert (await worker.until_asked("click", target="#other")).effect.action == "pay"
        assert paths(worker) == []
    await worker.approve("click", target="#other")
    assert paths(worker) == ["/orders", "/b"]


async def test_declining_the_rest_of_what_has_partly_gone_out_leaves_its_outcome_unknown(worker):
    await worker.open(page("post('/x', {method: 'PUT'}).then(() => post('/orders'))", "Pin"), x="", orders="")
    worker.grants.add(worker.server.host)
    assert (await worker.until_asked("click", target="#it")).effect.action == "pay"
    with pytest.raises(OutcomeUnknown, match="a part of it had gone out"):
        await worker.decline()
    assert paths(worker) == ["/x"]


async def test_when_the_page_gave_up_nothing_is_sent(worker):
    hurried = "post('/orders', {signal: AbortSignal.timeout(900)}).catch(() => fetch('/late'))"
    await worker.open(page(hurried), orders="")
    assert await worker.until_asked("click", target="#it")
    await until(lambda: any(request.path == "/late" for request in worker.server.received))
    with pytest.raises(ToolException, match="nothing was sent"):
        await worker.approve("click", target="#it")
    assert paths(worker) == []


async def test_doing_it_by_hand_does_not_do_it_twice(worker):
    await worker.open(page("post('/a')"), a="")
    assert await worker.until_asked("click", target="#it")
    await worker.browser.by_hand([{"type": "key", "key": "Enter"}])
    await until(lambda: worker.posts)
    with pytest.raises(ToolException, match="Not carried out"):
        await worker.card("click", target="#it")
    assert paths(worker) == ["/a"]


async def test_a_page_that_moves_on_is_said_to_have_sent_nothing(worker):
    await worker.open(page("post('/a', {keepalive: true}); setTimeout(() => location = '/next', 200)"), next="Next")
    assert "held back, and the page went on without it" in await worker.click("Tilaa")
    assert paths(worker) == []


async def test_a_harmless_control_is_trusted_unless_its_request_says_otherwise(worker):
    await worker.open(page("post('/a'); post('/api/orders/search'); post('/api/orders')", "Load more"))
    assert await worker.until_asked("click", target="#it")
    assert sorted(paths(worker)) == ["/a", "/api/orders/search"]


async def test_only_a_post_whose_graphql_has_no_mutation_is_a_read(worker):
    graph = (
        "<script>const graph = (path, query, method = 'POST') => post(path, {method, body: JSON.stringify({query})});"
        "const each = () => { graph('/read', '{ me { id } }'); graph('/a', '{ id }', 'DELETE');"
        "graph('/b', '# {\\rmutation { pin }'); graph('/c', 'query A { id }, mutation B { pin }') }</script>"
    )
    await worker.open(page("each()") + graph)
    assert await worker.until_asked("click", target="#it")
    assert paths(worker) == ["/read"]


async def test_a_request_after_a_harmless_question_is_held_too(worker):
    await worker.open(page("confirm('Refresh?') && post('/a')"), a="")
    await worker.click("Tilaa")
    assert await worker.until_asked("handle_dialog", accept=True)
    assert paths(worker) == []
    await worker.approve("handle_dialog", accept=True)
    assert paths(worker) == ["/a"]


async def test_a_form_posted_by_script_is_sent_once_it_is_approved(worker):
    await worker.open(
        """<form method=post action=/do><input type=hidden name=id value=1></form><button id=a>Onward</button>
        <button id=b>Next page</button><script>a.onclick = b.onclick = () => document.forms[0].submit()</script>""",
        do="Done",
    )
    assert "Done" in await worker.click("Next page")
    await worker.do("navigate", url=worker.server.url)
    assert await worker.until_asked("click", target="Onward")
    assert len(worker.posts) == 1
    await worker.approve("click", target="Onward")
    assert ("Done" in worker.result, len(worker.posts)) == (True, 2)


async def test_frames_of_other_sites_and_service_workers_are_held_too(worker, monkeypatch):
    top = """<button onclick="navigator.serviceWorker.ready.then(it => it.active.postMessage(1))">Laheta</button>
        <iframe id=f></iframe><script>f.src = `//pay.test:${location.port}/frame`;
        navigator.serviceWorker.register('/w.js');
        navigator.serviceWorker.ready.then(() => document.body.append('Ready'))
        </script>"""
    relay = script("onmessage = () => fetch('/b', {method: 'POST'})")
    await worker.open(top, frame=page("post('/a')"), a="", b="", **{"w.js": relay})
    monkeypatch.setenv("SIDEKICK_ALLOW_HOSTS", f"{worker.server.host},pay.test")
    for name in ("Tilaa", "Laheta"):
        await worker.do("navigate", url=worker.server.url)
        await worker.do("wait_for", text="Ready")
        card = await worker.until_asked("click", target=name)
        while not card:
            card = await worker.until_asked("snapshot")
        await worker.decline()
    assert paths(worker) == []


@pytest.mark.parametrize("sender", ["eval", "code => new Worker(URL.createObjectURL(new Blob([code])))"])
async def test_a_socket_that_an_action_opens_is_held_too(worker, monkeypatch, sender):
    with SocketServer() as sockets:
        run = f"const s = new WebSocket('{sockets.url}'); s.onopen = () => (s.send('run all'), s.close())"
        await worker.open(page("go()") + f'<script>const go = () => ({sender})("{run}")</script>')
        monkeypatch.setenv("SIDEKICK_ALLOW_HOSTS", f"{worker.server.host},{sockets.host}")
        call = "click", {"target": "#it"}
        while not await worker.until_asked(call[0], **call[1]):
            assert sockets.received == []
            call = "snapshot", {}
        assert sockets.received == []
        await worker.approve(call[0], **call[1])
        await until(lambda: sockets.received == ["run all"])
        assert [action for action, _ in effects(worker)] == ["change"]


async def test_a_page_that_keeps_a_socket_asks_before_anything_is_pressed(worker, monkeypatch):
    with SocketServer() as sockets:
        await worker.open(page("s.send('run')", "Next") + f"<script>s = new WebSocket('{sockets.url}')</script>")
        monkeypatch.setenv("SIDEKICK_ALLOW_HOSTS", f"{worker.server.host},{sockets.host}")
        await worker.do("navigate", url=worker.server.url)
        await until(lambda: sockets.connections)
        assert (await worker.card("click", target="Next")).title == GRANT
        await worker.approve("click", target="Next")
        await until(lambda: sockets.received == ["run"])
        assert effects(worker)[0][1].startswith("Clicking “Next”")


async def test_signed_in_only_links_scrolling_and_a_search_by_get_are_free(worker):
    search = "<form role=search action=/found><input name=q aria-label=Find></form><a href=/>Home</a>"
    await worker.open(page("", "Load more", SIGNED_IN + search + "<input aria-label=Title>"), found=SIGNED_IN + "Found")
    await worker.do("scroll")
    await worker.do("press_key", key="PageDown")
    await worker.click("Home")
    cards = [
        await worker.card("click", target="Load more"),
        await worker.card("type", target="Title", text="x"),
        await worker.card("fill_form", fields=[{"target": "Title", "value": "x"}]),
        await worker.card("press_key", key="e"),
    ]
    assert {(card.title, card.fingerprint) for card in cards} == {(GRANT, cards[0].fingerprint)}
    assert "Found" in await worker.do("type", target="Find", text="ink", submit=True)


async def test_under_a_grant_changes_flow_and_are_recorded_and_a_draft_may_be_tidied_away(worker):
    save = "post('/notes/draft', {method: 'PUT'}).then(() => post('/notes/draft', {method: 'DELETE'}))"
    erase = "<script>other.onclick = () => post('/notes/rota', {method: 'DELETE'})</script>"
    await worker.open(page(save, "Valmis", "<title>Notes</title><p>report.txt</p>") + erase, **{"notes/draft": ""})
    worker.grants.add(worker.server.host)
    await worker.do("click", target="report.txt", doubleClick=True)
    assert effects(worker) == []
    await worker.click("Valmis")
    assert [(action, bool(re.match("Clicking “Valmis”", text))) for action, text in effects(worker)] == [
        ("change", True)
    ]
    assert (await worker.until_asked("click", target="Muu")).effect.action == "delete"
    assert paths(worker) == ["/notes/draft"] * 2


async def test_a_grant_does_not_let_an_action_of_unknown_outcome_be_repeated_unasked(worker):
    await worker.open(page("post('/a')", "Pin"), a=Response("Oops", 502))
    worker.grants.add(worker.server.host)
    with pytest.raises(OutcomeUnknown):
        await worker.click("Pin")
    assert (await worker.until_asked("click", target="Pin")).kind == "browser"
    assert paths(worker) == ["/a"]


@pytest.mark.parametrize(("question", "cards"), [("Delete Rota?", 0), ("Delete Rota for a fee of $5.00?", 1)])
async def test_delete_and_its_confirmation_are_one_card_unless_that_brings_news(worker, question, cards):
    dialog = f"<dialog id=d><p>{question}</p><button onclick=\"post('/a'); d.close()\">OK</button></dialog>"
    await worker.open(page("d.showModal()", "Delete", dialog), a="")
    assert len(await worker.approve("click", target="#it")) == 1
    assert effects(worker) == []
    assert len(await worker.approve("click", target="OK")) == cards
    assert (paths(worker), effects(worker)[0][0]) == (["/a"], "delete")


async def test_what_was_declined_keeps_its_card_whatever_the_worker_then_calls_it(worker):
    await worker.open(page("post('/a')"), a="")
    worker.grants.add(worker.server.host)
    assert await worker.card("click", target="#it", does="send")
    await worker.decline()
    assert (await worker.until_asked("click", target="#it", does="other")).kind == "browser"
    assert paths(worker) == []


async def test_a_press_whose_form_was_held_is_not_repeated_once_a_part_has_gone_out(worker):
    deed = "post('/a').then(() => document.forms[0].submit())"
    await worker.open(page(deed, around="<form method=post action=/orders></form>"), a="", orders="Done")
    worker.grants.add(worker.server.host)
    with pytest.raises(OutcomeUnknown, match="not its form"):
        await worker.approve("click", target="#it")
    assert paths(worker) == ["/a"]
