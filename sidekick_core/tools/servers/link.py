"""The connection to one server of mcp.json, over stdio or streamable HTTP."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import httpx
from langchain_core.tools import ToolException
from mcp import ClientSession, McpError, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

from sidekick_core.abilities import OutcomeUnknown
from sidekick_core.conversation.events import Args
from sidekick_core.errors import SidekickError
from sidekick_core.net.mcp_sessions import McpServer, ServerLost, stdio_session
from sidekick_core.settings import Settings
from sidekick_core.tools.servers.config import Report, ServerEntry, reports

PING_SECONDS = 2
MAX_FAULT = 2000


class ServerLink(McpServer):
    def __init__(self, name: str, entry: ServerEntry) -> None:
        self.entry, self.problem = entry, ""
        self._log = f"mcp-{slug(name)[:64]}"
        self._start_seconds = Settings.current().number("SIDEKICK_MCP_START_SECONDS", 30)
        call_seconds = Settings.current().number("SIDEKICK_MCP_CALL_SECONDS", 120)
        super().__init__(name, self._over_http if entry.url else self._over_stdio, call_seconds)

    async def start(self) -> list[types.Tool]:
        offered: list[types.Tool] = []
        self.problem = ""
        try:
            async with asyncio.timeout(self._start_seconds):
                offered = await self._offered()
        except Exception as error:
            await self.close()
            self.problem = f"{self._explain(error)} Its tools are left out."
        tools = {tool.name: tool.description or "" for tool in offered}
        marked = self.entry.safe if isinstance(self.entry.safe, list) else []
        if not self.problem and (unknown := [name for name in marked if name not in tools]):
            self.problem = f"In mcp.json, “safe” of “{self.name}” names “{unknown[0]}”, which is not one of its tools."
        reports[self.name] = Report(self.entry, tools, self.problem)
        return offered

    async def use(self, name: str, arguments: Args) -> types.CallToolResult:
        await self._wake()
        try:
            return await self.call_tool(name, arguments)
        except McpError as error:
            raise ToolException(f"The {self.name} server refused: {error}"[:MAX_FAULT]) from error
        except (ServerLost, RuntimeError, ValueError) as error:  # the last two: an answer that breaks the protocol
            if self.entry.is_safe(name):
                raise ToolException(str(error)[:MAX_FAULT]) from error
            raise OutcomeUnknown(f"The {self.name} server gave no proper answer to the call.") from error

    async def _ask(self, request: Callable[[ClientSession], Any]) -> Any:
        return await super()._ask(lambda session: self._while_alive(session, request(session)))

    async def _while_alive(self, session: ClientSession, request: Awaitable[Any]) -> Any:
        """The SDK waits for ever on an HTTP server that died in mid-answer. A ping to it ends the session."""

        async def ping() -> None:
            while self.entry.url:
                await asyncio.sleep(PING_SECONDS)
                with suppress(Exception):
                    await session.send_ping()

        answer, pinging = asyncio.ensure_future(request), asyncio.create_task(ping())
        try:
            await asyncio.wait([answer, self._holder or answer], return_when=asyncio.FIRST_COMPLETED)
            if not answer.done():
                raise anyio.ClosedResourceError
            return answer.result()
        finally:
            answer.cancel()
            pinging.cancel()

    async def _wake(self) -> None:
        """A server that died or dropped its session while idle is reopened now, when nothing is yet in doubt."""
        if self.is_open:
            try:
                async with asyncio.timeout(self._start_seconds):
                    await self._ask(lambda session: session.send_ping())
                return
            except (ServerLost, McpError, TimeoutError):
                await self.close()
        await self.list_tools()

    async def _offered(self) -> list[types.Tool]:
        pages = [await self.list_tools()]
        while cursor := pages[-1].nextCursor:
            pages.append(await self.list_tools(cursor))
        return list({tool.name: tool for page in pages for tool in page.tools}.values())

    def _explain(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            words = f"The {self.name} server did not answer within {self._start_seconds:g} seconds."
        elif isinstance(error, ServerLost):
            words = str(error).removesuffix(".") + "."
        else:
            words = f"The {self.name} server did not list its tools: {str(error)[:200]}."
        log = Settings.current().home / "logs" / f"{self._log}.log"
        return f"{words} Its own output is in {log}." if log.exists() and log.stat().st_size else words

    @asynccontextmanager
    async def _over_stdio(self) -> AsyncIterator[ClientSession]:
        entry = self.entry
        parameters = StdioServerParameters(
            command=entry.command,
            args=entry.args,
            env=entry.env,
            cwd=Settings.current().home / entry.cwd,
            encoding_error_handler="replace",
        )
        try:
            async with stdio_session(self._log, parameters) as session:
                yield session
        except FileNotFoundError as error:
            advice = "Give “command” the full path of one program, and put what follows it in “args”"
            missing = error.filename or entry.command
            raise SidekickError(f"“{missing}” was not found" + (f". {advice}" * (missing == entry.command))) from error

    @asynccontextmanager
    async def _over_http(self) -> AsyncIterator[ClientSession]:
        try:
            async with (
                httpx.AsyncClient(headers=self.entry.headers, timeout=httpx.Timeout(30, read=None)) as client,
                streamable_http_client(self.entry.url, http_client=client) as (incoming, outgoing, _),
                ClientSession(incoming, outgoing) as session,
            ):
                await session.initialize()
                yield session
        except ExceptionGroup as errors:
            raise _http_fault(errors) from None


def slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]+", "_", name).strip("_") or "tool"


def _http_fault(error: Exception) -> Exception:
    """In our own words, since httpx's quote the URL or a header, and either may hold a key."""
    match error:
        case ExceptionGroup():
            return _http_fault(error.exceptions[0])
        case httpx.HTTPStatusError(response=httpx.Response(status_code=status)):
            return SidekickError(f"it answered HTTP {status}. Check “{'headers' if status in (401, 403) else 'url'}”")
        case httpx.HTTPError():
            return SidekickError(f"it could not be reached ({type(error).__name__}). Check “url”")
        case McpError() if str(error) == "Session terminated":  # the SDK's words for a 404
            return SidekickError("it answered HTTP 404. Check “url”")
    return error
