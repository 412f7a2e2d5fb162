"""What a control sends although its words did not say so."""

import pytest
from langchain_core.tools import ToolException

from tests.core.browser.worker import until
from tests.support.http import Response

SCRIPT = """<script>const post = (path, more) => fetch(path, {method: 'POST', body: 'n=1', ...more});
const show = text => document.body.append(text)</script>"""


def page(deed, name="Tilaa"):
    return f'<p>Total €5</p><button id=it onclick="{deed}">{name}</button><button id=other>Muu</button>{SCRIPT}'


def paths(worker):
    return [request.path for request in worker.posts]


async def test_approval_sends_the_held_request_once_and_the_page_carries_on(worker):
    steps = "this.remove(); post('/quote').then(() => post('/a')).then(() => post('/b')).then(() => show('Kiitos'))"
    await worker.open(page(steps), quote="", a="", b="")
    target = worker.ref("Tilaa")
    assert "held back" in await worker.do("click", target=target)
    assert "held back" in await worker.do("snapshot")
    card = await worker.card("click", target=target, irreversible=True)
    assert card.details[1:] == [
        ("Request", f"POST {worker.server.url}/a"),
        ("Control", "button “Tilaa”"),
        ("n", "1"),
        ("Total", "€5"),
    ]
    assert card.image
    assert card.fingerprint == (await worker.card("click", target=target)).fingerprint
    assert paths(worker) == ["/quote"]
    answer = await worker.run("click", target=target)
    assert "Kiitos" in answer
    assert "held back" not in answer
    assert paths(worker) == ["/quote", "/a", "/b"]


async def test_a_total_that_changes_while_a_request_is_held_is_another_card(worker):
    rise = "document.querySelector('p').textContent = 'Total €9'"
    await worker.open(page(f"post('/a'); window.onscroll = () => {rise}") + "<p style=height:3000px>")
    await worker.click("Tilaa")
    before = await worker.card("click", target=worker.ref("Tilaa"))
    await worker.do("scroll")
    after = await worker.card("click", target=worker.ref("Tilaa"))
    assert ("Total", "€9") in set(after.details) - set(before.details)


async def test_an_impatient_page_sends_it_once(worker):
    await worker.open(page("post('/a'); setTimeout(() => post('/a'), 50)"), a="")
    await worker.click("Tilaa")
    await worker.run("click", target=worker.ref("Tilaa"))
    assert paths(worker) == ["/a"]


@pytest.mark.parametrize(
    "control", ["<a href=/shop id=it>Buy now</a>", "<button aria-expanded=false id=it>Buy now</button>"]
)
async def test_a_link_or_a_menu_with_a_deed_for_a_name_sends_nothing_unasked(worker, control):
    listener = "<script>it.addEventListener('click', event => (event.preventDefault(), post('/a')))</script>"
    await worker.open(control + SCRIPT + listener, a="")
    assert "held back" in await worker.click("Buy now")
    assert paths(worker) == []


async def test_what_was_left_unsent_is_not_let_through_by_a_retry_or_another_approval(worker):
    retry = "post('/a').catch(() => {}); other.onclick = () => post('/a').catch(() => show('Refused'))"
    await worker.open(page(retry), a="")
    await worker.click("Tilaa")
    assert "left unsent" in await worker.run("click", target="#other", irreversible=True)
    assert "did not appear" not in await worker.do("wait_for", text="Refused")
    assert paths(worker) == []


async def test_when_the_page_gave_up_nothing_is_sent_and_the_control_asks_first(worker):
    hurried = "post('/a', {signal: AbortSignal.timeout(window.limit ?? 300)}).catch(() => (limit = 6e4, show('Late')))"
    await worker.open(page(hurried), a="")
    await worker.click("Tilaa")
    await worker.do("wait_for", text="Late")
    with pytest.raises(ToolException, match="nothing was sent"):
        await worker.run("click", target=worker.ref("Tilaa"))
    assert paths(worker) == []
    assert (await worker.card("click", target=worker.ref("Tilaa"))).title == "Click “Tilaa”?"
    await worker.run("click", target=worker.ref("Tilaa"))
    assert paths(worker) == ["/a"]


async def test_doing_it_by_hand_does_not_do_it_twice(worker):
    await worker.open(page("post('/a')"), a="")
    await worker.click("Tilaa")
    await worker.browser.by_hand([{"type": "key", "key": "Enter"}])
    await until(lambda: worker.posts)
    assert "held back" not in await worker.do("snapshot")
    assert paths(worker) == ["/a"]


async def test_a_late_request_is_announced_before_it_can_be_sent(worker):
    late = "new Worker('/w.js')"
    script = "setTimeout(() => { fetch('/orders', {method: 'POST'}); setTimeout(() => fetch('/sent'), 100) }, 1200)"
    await worker.open(page(late), orders="", **{"w.js": Response(script, headers={"Content-Type": "text/javascript"})})
    answer = await worker.click("Tilaa")
    await until(lambda: any(request.path == "/sent" for request in worker.server.received))
    if "held back" not in answer:
        with pytest.raises(ToolException, match="held back"):
            await worker.run("click", target=worker.ref("Tilaa"))
    assert paths(worker) == []
    assert await worker.card("click", target=worker.ref("Tilaa"))


async def test_a_page_that_moves_on_is_said_to_have_sent_nothing(worker):
    await worker.open(page("post('/a', {keepalive: true}); setTimeout(() => location = '/next', 200)"), next="Next")
    assert "held back, and the page went on without it" in await worker.click("Tilaa")
    assert paths(worker) == []


async def test_a_harmless_control_is_trusted_unless_its_request_says_otherwise(worker):
    await worker.open(page("post('/a'); post('/api/orders/search'); post('/api/orders')", "Load more"))
    assert "held back" in await worker.click("Load more")
    assert sorted(paths(worker)) == ["/a", "/api/orders/search"]


async def test_a_request_after_a_harmless_question_is_held_too(worker):
    await worker.open(page("confirm('Refresh?') && post('/a')"), a="")
    await worker.click("Tilaa")
    assert "held back" in await worker.do("handle_dialog", accept=True)
    assert await worker.card("click", target=worker.ref("Tilaa"))
    await worker.run("click", target=worker.ref("Tilaa"))
    assert paths(worker) == ["/a"]


async def test_a_form_posted_by_script_is_held_back_until_approved(worker):
    await worker.open(
        """<form method=post action=/do><input type=hidden name=id value=1></form><button id=a>Onward</button>
        <button id=b>Next page</button><script>a.onclick = b.onclick = () => document.forms[0].submit()</script>""",
        do="Done",
    )
    assert "held back" in await worker.click("Onward")
    assert worker.posts == []
    assert await worker.card("click", target=worker.ref("Onward"))
    assert "Done" in await worker.run("click", target=worker.ref("Onward"))
    await worker.do("navigate", url=worker.server.url)
    assert "Done" in await worker.click("Next page")


async def test_frames_of_other_sites_and_service_workers_are_held_too(worker, monkeypatch):
    relay = "onmessage = () => fetch('/b', {method: 'POST'})"
    top = """<button onclick="navigator.serviceWorker.ready.then(it => it.active.postMessage(1))">Laheta</button>
        <iframe id=f></iframe><script>f.src = `//pay.test:${location.port}/frame`;
        navigator.serviceWorker.register('/w.js');
        navigator.serviceWorker.ready.then(() => document.body.append('Ready'))
        </script>"""
    await worker.open(
        top,
        frame=page("post('/a')"),
        a="",
        b="",
        **{"w.js": Response(relay, headers={"Content-Type": "text/javascript"})},
    )
    monkeypatch.setenv("SIDEKICK_ALLOW_HOSTS", f"{worker.server.host},pay.test")
    await worker.do("navigate", url=worker.server.url)
    await worker.do("wait_for", text="Ready")
    for name, sent in (("Tilaa", []), ("Laheta", ["/a"])):
        await worker.click(name)
        while "held back" not in await worker.do("snapshot"):
            assert paths(worker) == sent
        assert paths(worker) == sent
        await worker.run("click", target=worker.ref(name))
        await until(lambda: len(worker.posts) > len(sent))  # noqa: B023
    assert paths(worker) == ["/a", "/b"]
