"""One running browser: Playwright MCP, the companion script inside it, and the proxy in front of it."""

import asyncio
import itertools
import json
import os
import re
import secrets
import shutil
import tempfile
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from langchain_core.tools import ToolException
from mcp import StdioServerParameters
from mcp.types import TextContent

from sidekick_core.browser.runtime import processes
from sidekick_core.browser.runtime.launch import launch_options
from sidekick_core.browser.runtime.locate import playwright_command
from sidekick_core.browser.runtime.proxy import Proxy
from sidekick_core.net.mcp_sessions import McpServer, ServerLost, stdio_session
from sidekick_core.workspace.sandbox import MAX_FILE_BYTES

PROMPT_SECONDS = 20  # for what a healthy browser answers at once
PAGE_SECONDS = 90  # for what may wait on a slow site

_SCRIPTS = Path(__file__).parents[1]
_IN_EVERY_FRAME = (
    *("runtime/activity", "reading/dom", "reading/fields", "reading/roles", "reading/editors", "reading/places"),
    *("reading/grids", "reading/tree", "reading/lines", "reading/describe", "actions/file_picker"),
    *("guard/summary", "guard/signals", "runtime/sign_ins", "reading/covering"),
)
_LONGEST_ANSWER = 1 << 27
# The MCP client passes on only a few variables. Without these there is no window, and sites get the wrong language.
_INHERITED = (
    *("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "LANG", "LANGUAGE", "TZ", "LD_LIBRARY_PATH"),
)


class PageError(ToolException):
    """The browser is well, but could not do this. `log` is Playwright's account of what it tried."""

    def __init__(self, log: str) -> None:
        self.log = re.sub(r"\x1b\[\d+m", "", log.removeprefix("### Error").strip())
        super().__init__(re.sub(r"^(\w*Error: )*(\w+\.?\w*: )?", "", self.log.partition("\n")[0])[:300])


class Driver:
    """Used once: after `close`, or a `ServerLost`, a new one is needed."""

    def __init__(self) -> None:
        self.proxy = Proxy()
        self._cleanup = AsyncExitStack()
        self._answers: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self._ids = itertools.count()
        self._token = secrets.token_hex(16)
        self._connected = asyncio.Event()
        self._writer: asyncio.StreamWriter | None = None
        self._family: list[psutil.Process] = []

    @property
    def is_alive(self) -> bool:
        return self._writer is not None

    async def start(self, executable: str, *, headless: bool, sandboxed: bool) -> None:
        # The server may read its working folder, so that is a scratch one, which also takes the profile.
        scratch = tempfile.mkdtemp(prefix="sidekick-")
        self._cleanup.push_async_callback(asyncio.to_thread, shutil.rmtree, scratch, ignore_errors=True)
        proxy = await self.proxy.start()
        self._cleanup.callback(self.proxy.close)
        launch = partial(launch_options, executable, proxy, Path(scratch), headless=headless, sandboxed=sandboxed)
        config = _config(await asyncio.to_thread(launch))
        Path(scratch, "config.json").write_text(json.dumps(config), encoding="utf-8")
        listener = await asyncio.start_server(self._listen, "127.0.0.1", 0, limit=_LONGEST_ANSWER)
        environment = {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), scratch),
            "SIDEKICK_PORT": str(listener.sockets[0].getsockname()[1]),
            "SIDEKICK_TOKEN": self._token,
            "SIDEKICK_LARGEST_FILE": str(MAX_FILE_BYTES),
        }
        node, *arguments = playwright_command("mcp", "--config", "config.json", "--no-webmcp", "--ignore-roots")
        parameters = StdioServerParameters(command=node, args=arguments, env=environment, cwd=scratch)
        self._server = McpServer("browser", lambda: stdio_session("browser", parameters), PAGE_SECONDS)
        self._cleanup.push_async_callback(self._end_processes)
        try:
            await self._call("browser_tabs", {"action": "list"})
            async with asyncio.timeout(PROMPT_SECONDS):
                await self._connected.wait()
        finally:
            listener.close()

    async def close(self) -> None:
        await self._cleanup.aclose()

    async def use(self, tool: str, **arguments: Any) -> None:
        """Run one of Playwright MCP's tools."""
        self._check_alive()
        await self._call(tool, arguments)

    async def ask(self, method: str, *, slow: bool = False, **parameters: Any) -> Any:
        """Run one of the companion's methods."""
        writer, number = self._check_alive(), next(self._ids)
        answer = self._answers[number] = asyncio.get_running_loop().create_future()
        writer.write(json.dumps({"id": number, "method": method, "parameters": parameters}).encode() + b"\n")
        try:
            # Not wait_for, which on Python 3.11 swallows a Stop that comes with the answer.
            async with asyncio.timeout(PAGE_SECONDS if slow else PROMPT_SECONDS):
                reply = await answer
        except TimeoutError:
            reply = {"hung": True}
        finally:
            del self._answers[number]
        if reply.get("hung"):
            self._hang_up()
        self._check_alive()
        if "error" in reply:
            raise PageError(reply["error"])
        return reply.get("result")

    def _check_alive(self) -> asyncio.StreamWriter:
        if self._writer is None:
            raise ServerLost("The browser closed or stopped answering.")
        return self._writer

    async def _call(self, tool: str, arguments: dict[str, Any]) -> None:
        answer = await self._server.call_tool(tool, arguments)
        if answer.isError:
            raise PageError("\n".join(part.text for part in answer.content if isinstance(part, TextContent)))

    async def _listen(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, ValueError):
            token, _, pid = (await reader.readline()).partition(b" ")
            if secrets.compare_digest(token, self._token.encode()):
                self._family = await asyncio.to_thread(processes.family, int(pid))
                self._writer = writer
                self._connected.set()
                await self._read_answers(reader)
        writer.close()

    async def _read_answers(self, reader: asyncio.StreamReader) -> None:
        try:
            async for line in reader:
                reply = json.loads(line)
                if (answer := self._answers.get(reply["id"])) and not answer.done():
                    answer.set_result(reply)
        finally:
            self._hang_up()

    def _hang_up(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer = None
        for answer in self._answers.values():
            if not answer.done():
                answer.set_result({})

    async def _end_processes(self) -> None:
        """Chromium has a process group of its own, and nothing in its scratch profile is worth a slow goodbye."""
        self._hang_up()
        await asyncio.to_thread(processes.end, self._family)
        await self._server.close()


def _config(launch: dict[str, Any]) -> dict[str, Any]:
    return {
        "browser": {
            "browserName": "chromium",
            "isolated": True,
            "launchOptions": launch,
            "initPage": [str(_SCRIPTS / "runtime/companion.cjs")],
            "initScript": [str(_SCRIPTS / f"{name}.js") for name in _IN_EVERY_FRAME],
        },
        "snapshot": {"mode": "none"},
        "codegen": "none",
        "timeouts": {"action": 15_000, "settle": 0, "idle": 0, "navigation": 40_000},
    }
