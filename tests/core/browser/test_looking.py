"""What a public page may send with no card. `python -m bench.guard` scores whole batches of controls."""

from tests.core.browser.worker import until
from tests.support.http import Response

SEND = """<script>const send = (url, body, method = 'POST') => fetch(url, {method, body: JSON.stringify(body)});
const poll = () => send('/bz', {seq: Date.now()})</script>"""
FREE = {
    "/graphql": "{query: 'query Jobs { jobs { id } }'}",
    "/api/jobs": "{filters: {remote: true}, page: 1}",
    "/rpc": "{method: 'getMarkers'}",
    "/cart/add.js": "{id: 81}",
}


def paths(worker):
    return [request.path for request in worker.posts]


async def press(worker, key):
    await worker.browser.by_hand([{"type": "key", "key": key}])


async def test_reads_searches_and_baskets_go_out_and_tracking_does_not(worker):
    requests = ";".join(f"send('{path}', {body})" for path, body in (FREE | {"/collect": "{event: 'click'}"}).items())
    await worker.open(f'<button onclick="{requests}">Muu</button>{SEND}', **{path[1:]: "" for path in FREE})
    await worker.click("Muu")
    await until(lambda: len(worker.posts) >= len(FREE))
    assert sorted(paths(worker)) == sorted(FREE)


async def test_a_poll_is_the_pages_own_even_just_after_a_press_by_hand_but_that_press_is_not(worker):
    keys = "<script>onkeydown = ({key}) => key == 'Enter' ? send('/vote') : poll()</script>"
    await worker.open(
        f"<button onclick=poll()>Muu</button><button onclick=\"send('/vote')\">Tilaa</button>{SEND}{keys}"
    )
    for count, key in enumerate(["Enter", "F2", "F2"], 1):
        await press(worker, key)
        await until(lambda count=count: len(worker.posts) == count)
    await worker.click("Muu")
    assert await worker.until_asked("click", target="Tilaa")
    assert paths(worker) == ["/vote", "/bz", "/bz", "/bz"]


async def test_a_result_waits_for_the_worker_that_keeps_an_apps_data(worker):
    code = "postMessage('Ready'); onmessage = () => setTimeout(postMessage, 200, 'Imported')"
    await worker.open(f"""<button onclick="this.append('…'); data.postMessage(1)">Import</button><script>
        const data = new Worker(URL.createObjectURL(new Blob(["{code}"])));
        data.onmessage = event => document.body.append(event.data)</script>""")
    await worker.do("wait_for", text="Ready")
    assert "Imported" in await worker.do("click", target=worker.ref("Import"))


async def test_a_page_with_a_shared_worker_counts_as_an_app(own_worker):
    worker = own_worker()
    start = "<script>new SharedWorker('/w.js').port.onmessage = event => document.body.append(event.data)</script>"
    code = Response(
        "onconnect = ({ports}) => ports[0].postMessage('Ready')", headers={"Content-Type": "text/javascript"}
    )
    await worker.open(f"<button>Next</button>{start}", **{"w.js": code})
    await worker.do("wait_for", text="Ready")
    assert (await worker.card("click", target="Next")).kind == "app"
