"""Persistent MCP sessions. Each has one background task that opens, holds and closes it."""

import asyncio
import logging
import os
import signal
import sys
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from typing import Any

import anyio
import psutil
from langchain_core.tools import ToolException
from mcp import ClientSession, McpError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.types import CONNECTION_CLOSED, CallToolResult, ListToolsResult

from sidekick_core.settings import Settings

Connect = Callable[[], AbstractAsyncContextManager[ClientSession]]
GRACE_SECONDS = 0.5
_MARK = "SIDEKICK_MCP_SESSION"
log = logging.getLogger(__name__)


class ServerLost(ToolException):
    """The server did not start, died or froze. The next call starts it afresh."""


@asynccontextmanager
async def stdio_session(name: str, parameters: StdioServerParameters) -> AsyncIterator[ClientSession]:
    logs = Settings.current().home / "logs"
    logs.mkdir(exist_ok=True)
    mark = uuid.uuid4().hex  # the SDK does not say which process it started
    parameters = parameters.model_copy(update={"env": {**(parameters.env or {}), _MARK: mark}})
    # A real file, since Jupyter's stderr has no descriptor to hand to a child on Windows.
    with (logs / f"{name}.log").open("a", encoding="utf-8") as errors:
        async with AsyncExitStack() as afterwards, stdio_client(parameters, errlog=errors) as streams:
            for child in psutil.Process().children():
                with suppress(psutil.Error):
                    if child.environ().get(_MARK) == mark:
                        afterwards.push_async_callback(_end_group, child.pid)
            async with ClientSession(*streams) as session:
                await session.initialize()
                yield session


async def _end_group(leader: int) -> None:
    """The SDK leaves what a server started if the server itself exits in time. On Windows its job object ends them."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGTERM)
            await asyncio.sleep(GRACE_SECONDS)
            os.killpg(leader, signal.SIGKILL)


class McpServer:
    """Opens on first use, and afresh after a loss."""

    def __init__(self, name: str, connect: Connect, deadline: float = 120) -> None:
        self.name, self._connect, self._deadline = name, connect, deadline
        self._holder: asyncio.Task[BaseException | None] | None = None
        self._ready: asyncio.Future[ClientSession]
        self._closing = asyncio.Event()

    @property
    def is_open(self) -> bool:
        return self._holder is not None and not self._holder.done()

    async def list_tools(self, cursor: str | None = None) -> ListToolsResult:
        return await self._ask(lambda session: session.list_tools(cursor=cursor))

    async def call_tool(self, name: str, arguments: dict[str, Any], **options: Any) -> CallToolResult:
        return await self._ask(lambda session: session.call_tool(name, arguments, **options))

    async def close(self) -> None:
        holder, self._holder = self._holder, None
        if holder:
            self._closing.set()
            if not self._ready.done():
                holder.cancel()
            await asyncio.wait([holder])

    async def _ask(self, request: Callable[[ClientSession], Any]) -> Any:
        if self._holder is None or self._holder.done():
            self._ready, self._closing = asyncio.get_running_loop().create_future(), asyncio.Event()
            self._holder = asyncio.create_task(self._hold(self._ready, self._closing))
        holder, ready = self._holder, self._ready

        async def ask() -> Any:
            return await request(await asyncio.shield(ready))

        # The SDK leaves a request waiting for ever when its session ends.
        asking = asyncio.create_task(ask())
        try:
            ended, _ = await asyncio.wait([asking, holder], timeout=self._deadline, return_when=asyncio.FIRST_COMPLETED)
        finally:
            asking.cancel()
        if asking in ended and not _is_disconnection(asking.exception()):
            return asking.result()
        if holder in ended and not ready.done():
            cause = "it was closed" if holder.cancelled() else holder.result()
            if isinstance(cause, BaseException) and _is_disconnection(cause):
                cause = "it ended as soon as it began"
            raise ServerLost(f"The {self.name} server did not start: {str(cause) or type(cause).__name__}")
        if self._holder is holder:  # else another call has already started it afresh
            await self.close()
        fault = "closed" if ended else "stopped answering"
        raise ServerLost(f"The {self.name} server {fault} and lost what it held. The next call starts it afresh.")

    async def _hold(self, ready: asyncio.Future[ClientSession], closing: asyncio.Event) -> BaseException | None:
        """Returns what ended the session, if anything went wrong."""
        try:
            async with self._connect() as session:
                ready.set_result(session)
                await closing.wait()
        except Exception as error:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            log.info("The %s server ended: %r", self.name, cause)
            return cause
        return None


def _is_disconnection(error: BaseException | None) -> bool:
    if isinstance(error, McpError):
        return error.error.code == CONNECTION_CLOSED
    return isinstance(error, anyio.ClosedResourceError | anyio.BrokenResourceError)
