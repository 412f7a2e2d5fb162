"""What real sites and networks do to a browser."""

import ssl
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
import trustme
from langchain_core.tools import ToolException

from sidekick_core.workspace.sandbox import MAX_FILE_BYTES, MEGABYTE
from tests.support.http import Response, Server


@pytest.mark.parametrize("script", ["while (true) alert('Again')", "setInterval(alert, 1)", "alert('Once')"])
async def test_a_page_with_alerts_can_be_left(worker, script):
    await worker.open(f'<button onclick="{script}">Go</button>', next="<button>Calm</button>")
    assert "browser_navigate" in await worker.click("Go")
    page = await worker.do("navigate", url=worker.server.url + "/next")
    assert 'button "Calm"' in page
    assert "Tabs:" not in page


async def test_workers_and_event_streams_are_not_still_loading(worker):
    def events(_):
        yield b"data: hello\n\n"
        worker.server.closing.wait()

    page = await worker.open(
        "<script>new SharedWorker('/w'); new Worker('/w'); fetch('/events')</script>",
        w=Response("", headers={"Content-Type": "text/javascript"}),
        events=lambda request: Response(events(request), headers={"Content-Type": "text/event-stream"}),
    )
    assert "still loading" not in page


async def test_headless_mode_does_not_announce_itself(worker):
    page = await worker.open("""<script>document.write(navigator.userAgent, " driven: ", navigator.webdriver,
        JSON.stringify(navigator.userAgentData.brands))</script>""")
    assert "Chrome/" in page
    assert "driven: false" in page
    assert "headless" not in f"{page}{worker.server.received[0].headers}".lower()


@pytest.mark.parametrize("announced", [{}, {"Content-Length": 10 * MAX_FILE_BYTES}])
async def test_a_download_past_the_limit_is_stopped(worker, announced):
    def body():
        yield from (bytes(MEGABYTE) for _ in range(1 if announced else MAX_FILE_BYTES // MEGABYTE + 2))
        worker.server.closing.wait()  # it never ends by itself

    headers = {"Content-Disposition": "attachment; filename=big.bin", **announced}
    await worker.open("<a href=/big>Film</a>", big=lambda _: Response(body(), headers=headers))
    assert "big.bin was stopped: it is over the limit of 50 MB" in await worker.click("Film")


async def test_the_systems_certificates_are_trusted_and_no_others(own_worker, site, monkeypatch, tmp_path):
    if sys.platform != "linux":
        pytest.skip("Elsewhere Chromium asks the system itself.")
    company, stranger = trustme.CA(), trustme.CA()
    company.cert_pem.write_to_path(tmp_path / "system.pem")
    monkeypatch.setenv(ssl.get_default_verify_paths().openssl_cafile_env, str(tmp_path / "system.pem"))
    inside, outside = (site(Server({"/": "Welcome"}, one.issue_cert("127.0.0.1"))) for one in (company, stranger))
    worker = own_worker()
    policies = (path.read_text() for path in Path("/etc").glob("**/chrom*/policies/managed/*.json"))
    is_managed = any('"CACertificates"' in policy for policy in policies)  # an administrator's list takes its place
    with pytest.raises(ToolException, match="CERT_AUTHORITY_INVALID") if is_managed else nullcontext():
        assert "Welcome" in await worker.do("navigate", url=inside.url)
    with pytest.raises(ToolException, match="CERT_AUTHORITY_INVALID"):
        await worker.do("navigate", url=outside.url)
