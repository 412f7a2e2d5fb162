"""A click on a quiet page, and the size of a page's text: our browser against the stock Playwright MCP server."""

import asyncio
import os
import re
import statistics
import sys
import tempfile
import time

from mcp import StdioServerParameters

from sidekick_core.browser.runtime.locate import find_browser
from sidekick_core.net.mcp_sessions import McpServer, stdio_session
from sidekick_core.workspace.sandbox import Sandbox
from tests.core.browser.worker import Worker
from tests.support.flights import FlightSite

CLICKS = 20
COUNTER = "<h1>Counter</h1><button onclick='count.textContent++'>More</button><p id=count>0</p>"


async def measure(name, read, click, url):
    """`read(url)` and `click(ref)` each return the page's text afterwards."""
    size = len(await read(url))
    ref = re.search(r'"More" \[ref=(\w+)\]', await read(url + "/counter"))[1]
    seconds = []
    for count in range(1, CLICKS + 1):
        start = time.perf_counter()
        page = await click(ref)
        seconds.append(time.perf_counter() - start)
        assert re.search(rf"\b{count}\b", page), page
    print(f"{name:9} click and page: {statistics.median(seconds) * 1000:4.0f} ms   120 fares: {size:,} characters")


async def ours(url):
    worker = Worker(Sandbox.current())
    try:
        await measure(
            "Sidekick", lambda url: worker.do("navigate", url=url), lambda ref: worker.do("click", target=ref), url
        )
    finally:
        await worker.browser.close()


async def stock(url, folder):
    flags = ["--headless", "--isolated", "--no-sandbox", "--executable-path", find_browser()]
    parameters = StdioServerParameters(command=sys.executable, args=["-m", "playwright", "mcp", *flags], cwd=folder)
    server = McpServer("stock", lambda: stdio_session("stock", parameters))

    async def then_read(tool, **arguments):
        await server.call_tool(tool, arguments)
        return (await server.call_tool("browser_snapshot", {})).content[0].text

    try:
        await measure(
            "Stock",
            lambda url: then_read("browser_navigate", url=url),
            lambda ref: then_read("browser_click", target=ref),
            url,
        )
    finally:
        await server.close()


async def main():
    with FlightSite() as site, tempfile.TemporaryDirectory() as folder:
        site.routes["/counter"] = COUNTER
        os.environ.update(SIDEKICK_HOME=folder, SIDEKICK_ALLOW_HOSTS=site.host, SIDEKICK_HEADLESS="1")
        await ours(site.url)
        await stock(site.url, folder)


if __name__ == "__main__":
    asyncio.run(main())
