"""The connection to one server of mcp.json, over stdio or streamable HTTP."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Any

import anyio
import httpx
from langchain_core.tools import StructuredTool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool
from mcp import ClientSession, McpError, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

from sidekick_core.abilities import OutcomeUnknown
from sidekick_core.conversation.events import Args
from sidekick_core.errors import SidekickError
from sidekick_core.net.mcp_sessions import McpServer, ServerLost, stdio_session
from sidekick_core.settings import Settings
from sidekick_core.tools.servers.config import Report, ServerEntry, read_config, reports, state_path
from sidekick_core.tools.servers.tokens import SignedIn

PING_SECONDS = 2
RECHECK_SECONDS = 2
MAX_FAULT = 2000
# How long a task waits for a server that has never answered, and for one that was silent the last time.
FIRST_WAIT_SECONDS = 10
SILENT_WAIT_SECONDS = 1
_SIGN_IN = "it asks you to sign in. Do that in Settings, under Your own tools, or put its key in “headers”"


class ServerLink(McpServer):
    def __init__(self, name: str, entry: ServerEntry) -> None:
        self.entry, self.problem, self.needs_sign_in = entry, "", False
        self._calls = 0  # under way
        self._log = f"mcp-{slug(name)[:64]}"
        self._start_seconds = Settings.current().number("SIDEKICK_MCP_START_SECONDS", 30)
        self._last_start = state_path(f"{entry.connection} {self._start_seconds}", ".start")
        call_seconds = Settings.current().number("SIDEKICK_MCP_CALL_SECONDS", 120)
        super().__init__(name, self._over_http if entry.url else self._over_stdio, call_seconds)

    @property
    def patience(self) -> float | None:
        """The seconds after which a task goes on without it, or None to wait for all of its start."""
        with suppress(FileNotFoundError):
            return SILENT_WAIT_SECONDS if self._last_start.read_bytes() == b"silent" else None
        return None if Settings.current().get("SIDEKICK_MCP_START_SECONDS") else FIRST_WAIT_SECONDS

    def note_silence(self) -> None:
        self._last_start.write_bytes(b"silent")

    async def start(self) -> list[types.Tool]:
        offered: list[types.Tool] = []
        self.problem = ""
        try:
            async with asyncio.timeout(self._start_seconds):
                offered = await self._offered()
            self._last_start.write_bytes(b"answered")
        except Exception as error:
            if isinstance(error, TimeoutError):
                self.note_silence()
            await self.close()
            self.problem = f"{self._explain(error)} Its tools are left out."
        usable = list(filter(_can_be_listed, offered))
        self.problem = self.problem or " ".join(self._remarks(offered, usable))
        self.needs_sign_in = _SIGN_IN in self.problem
        tools = {tool.name: tool.description or "" for tool in usable}
        reports[self.name] = Report(self.entry, tools, self.problem, self.needs_sign_in)
        return usable

    def _remarks(self, offered: list[types.Tool], usable: list[types.Tool]) -> Iterator[str]:
        if broken := [f"“{tool.name[:80]}”" for tool in offered if tool not in usable]:
            yield f"Left out of the {self.name} server's tools, for a broken definition: {', '.join(broken[:20])}."
        marked = self.entry.safe if isinstance(self.entry.safe, list) else []
        if unknown := [name for name in marked if name not in {tool.name for tool in offered}]:
            yield f"In mcp.json, “safe” of “{self.name}” names “{unknown[0]}”, which is not one of its tools."

    def entry_now(self) -> ServerEntry:
        """As mcp.json stands at this moment, so that taking back a server or a `safe` mark needs no new task."""
        entry = read_config().servers.get(self.name)
        if not entry or entry.connection != self.entry.connection:
            raise ToolException(f"Not run: the {self.name} server was removed from mcp.json, or changed there.")
        return entry

    async def use(self, name: str, arguments: Args) -> types.CallToolResult:
        entry = self.entry_now()
        await self._wake()
        self._calls += 1
        try:
            return await self.call_tool(name, arguments)
        except McpError as error:
            raise ToolException(f"The {self.name} server refused: {error}"[:MAX_FAULT]) from error
        except (ServerLost, RuntimeError, ValueError) as error:  # the last two: an answer that breaks the protocol
            if entry.is_safe(name):
                raise ToolException(str(error)[:MAX_FAULT]) from error
            raise OutcomeUnknown(f"The {self.name} server gave no proper answer to the call.") from error
        finally:
            self._calls -= 1

    async def _hold(self, ready: asyncio.Future[ClientSession], closing: asyncio.Event) -> BaseException | None:
        """Also ends the session once mcp.json drops the server, even in an idle conversation. A call may finish."""

        async def close_when_removed() -> None:
            with suppress(ToolException):
                while True:
                    if not self._calls:
                        await asyncio.to_thread(self.entry_now)
                    await asyncio.sleep(RECHECK_SECONDS)
            closing.set()

        watching = asyncio.create_task(close_when_removed())
        try:
            return await super()._hold(ready, closing)
        finally:
            watching.cancel()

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
                    try:
                        await self._ask(lambda session: session.send_ping())
                    except McpError:  # the session is gone, or the server knows no ping, as many do not
                        await self.list_tools()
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
            words = f"“{missing}” was not found"
            raise SidekickError(f"{words}. {advice}" if missing == entry.command else words) from error

    def _over_http(self) -> AbstractAsyncContextManager[ClientSession]:
        return http_session(self.entry, None if _has_own_key(self.entry) else SignedIn(self.entry.url))


@asynccontextmanager
async def http_session(entry: ServerEntry, auth: httpx.Auth | None) -> AsyncIterator[ClientSession]:
    try:
        async with (
            httpx.AsyncClient(headers=entry.headers, auth=auth, timeout=httpx.Timeout(30, read=None)) as client,
            streamable_http_client(entry.url, http_client=client) as (incoming, outgoing, _),
            ClientSession(incoming, outgoing) as session,
        ):
            await session.initialize()
            yield session
    except ExceptionGroup as errors:
        raise _http_fault(errors, entry) from None


def _has_own_key(entry: ServerEntry) -> bool:
    return "authorization" in map(str.lower, entry.headers)


def parameters_of(tool: types.Tool) -> Args:
    """As one plain object, since OpenAI refuses every request that lists another form. The server checks the rest."""
    schema = _with_items(tool.inputSchema)
    combined = {key: schema.pop(key, None) for key in ("anyOf", "oneOf", "allOf", "enum", "not")}
    properties: Args = {}
    for form in [*(form for forms in combined.values() if isinstance(forms, list) for form in forms), schema]:
        if isinstance(form, dict) and isinstance(form.get("properties"), dict):
            properties |= form["properties"]
    return schema | {"type": "object", "properties": properties}


def _with_items(schema: Any) -> Any:
    """A copy in which each array says what it holds, if only that it may be anything."""
    if isinstance(schema, list):
        return [_with_items(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    copy = {key: _with_items(value) for key, value in schema.items()}
    return {"items": {}} | copy if schema.get("type") in ("array", ["array", "null"]) else copy


def _can_be_listed(tool: types.Tool) -> bool:
    """Every request to a model makes this conversion, so a schema that breaks it would fail every task."""
    try:
        convert_to_openai_tool(StructuredTool(name="tool", description="A tool.", args_schema=parameters_of(tool)))
    except Exception:  # most often a $ref that points nowhere
        return False
    return True


def slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]+", "_", name).strip("_") or "tool"


def _http_fault(error: Exception, entry: ServerEntry) -> Exception:
    """In our own words, since httpx's quote the URL or a header, and either may hold a key."""
    match error:
        case ExceptionGroup():
            return _http_fault(error.exceptions[0], entry)
        case httpx.HTTPStatusError(response=httpx.Response(status_code=401)) if not _has_own_key(entry):
            return SidekickError(_SIGN_IN)
        case httpx.HTTPStatusError(response=httpx.Response(status_code=status)):
            return SidekickError(f"it answered HTTP {status}. Check “{'headers' if status in (401, 403) else 'url'}”")
        case httpx.HTTPError():
            return SidekickError(f"it could not be reached ({type(error).__name__}). Check “url”")
        case McpError() if str(error) == "Session terminated":  # the SDK's words for a 404
            return SidekickError("it answered HTTP 404. Check “url”")
    return error
