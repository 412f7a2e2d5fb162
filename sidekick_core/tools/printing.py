"""Prints HTML to PDF in a browser of its own, which has no profile, no scripts and no network."""

import asyncio

from sidekick_core import engine
from sidekick_core.browser.runtime.locate import find_browser, install_browser
from sidekick_core.errors import SidekickError

PRINT_SECONDS = 50


def print_pdf(html: str) -> bytes:
    """Blocks, so it is for a tool's thread."""
    executable = find_browser() or engine.submit(install_browser(lambda _: None)).result()
    try:
        return engine.submit(asyncio.wait_for(_print(html, executable), PRINT_SECONDS)).result()
    except TimeoutError:
        raise SidekickError(f"Printing took more than {PRINT_SECONDS} seconds. Make a shorter document.") from None


async def _print(html: str, executable: str) -> bytes:
    from playwright.async_api import Error, async_playwright

    async with async_playwright() as playwright:
        try:
            browser = await playwright.chromium.launch(
                executable_path=executable, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
            )
            page = await browser.new_page(java_script_enabled=False, offline=True)
            await page.set_content(html, timeout=0)
            return await page.pdf(prefer_css_page_size=True, print_background=True, outline=True, tagged=True)
        except Error as error:
            raise SidekickError(
                f"The browser at {executable} could not print ({error.message.splitlines()[0]}). "
                "A .docx needs no browser."
            ) from None
