"""The user's own tools: those of the MCP servers in mcp.json, and those given in Python."""

import asyncio
import hashlib
import json
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

import httpx
from langchain_core.tools import BaseTool, ToolException
from mcp import ClientSession, McpError, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

from sidekick_core.abilities import Ability, OutcomeUnknown, result
from sidekick_core.errors import SidekickError
from sidekick_core.events import Approval, Args
from sidekick_core.keeping import holds_card
from sidekick_core.mcp_sessions import McpServer, ServerLost, stdio_session
from sidekick_core.settings import Settings
from sidekick_core.tools.mcp_config import Report, ServerEntry, read_config, reports

# Past either of these, the worker finds the tools by search instead of being sent them all with every request.
MAX_LISTED_TOOLS = 6
MAX_LISTED_BYTES = 5000
MAX_NAME = 64
MAX_DESCRIPTION = 1024
MAX_RESULT = 20_000
MAX_IMAGES = 3
MAX_IMAGE_BASE64 = 5_000_000
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def ability_for(tool: BaseTool, *, safe: bool, label: str = "") -> Ability:
    """Nothing is known about what such a tool does, so it counts both as a source and as an action."""
    label = label or f"“{_spaced(tool.name)}”"

    async def gate(args: Args) -> Approval | None:
        shown = {
            name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for name, value in args.items()
        }
        if safe and not any(holds_card(text) for text in shown.values()):
            return None
        return Approval(
            kind="tool",
            title=f"Use {label}?",
            details=[(_spaced(name).capitalize(), text) for name, text in shown.items()],
            decisions=["approve", "edit", "reject"] if args else ["approve", "reject"],
            editable=list(args),
        )

    return Ability(tool, lambda _: f"Using {label}", gate, reveals=tuple(tool.args), reads=True, acts=True)


class UserServers:
    def __init__(self) -> None:
        self.problems: list[str] = []
        self._servers: list[_Server] = []

    async def abilities(self) -> list[Ability]:
        """Start the servers together. Those that fail are left out and named in `problems`."""
        await self.close()
        config = await asyncio.to_thread(read_config)
        self._servers = [_Server(name, entry) for name, entry in config.servers.items()]
        offers = await asyncio.gather(*(server.start() for server in self._servers))
        self.problems = config.problems + [server.problem for server in self._servers if server.problem]

        abilities: dict[str, Ability] = {}
        for server, offered in zip(self._servers, offers, strict=True):
            for spec in offered:
                tool = _ServerTool(
                    name=_unique_name(server.name, spec.name, abilities),
                    description=(spec.description or _spaced(spec.name))[:MAX_DESCRIPTION],
                    args_schema={**spec.inputSchema, "type": "object", "properties": _properties(spec)},
                    metadata={"mcp": {"server": server.name}},
                    server=server,
                    remote_name=spec.name,
                )
                label = f"“{_spaced(spec.name)}” from {server.name}"
                abilities[tool.name] = ability_for(tool, safe=server.entry.is_safe(spec.name), label=label)
        size = sum(len(json.dumps([each.tool.description, each.tool.args_schema])) for each in abilities.values())
        many = len(abilities) > MAX_LISTED_TOOLS or size > MAX_LISTED_BYTES
        return [replace(each, deferred=many or _is_refused(each.tool.args_schema)) for each in abilities.values()]

    async def close(self) -> None:
        """A server opens again when one of its tools is next used."""
        await asyncio.gather(*(server.close() for server in self._servers))


class _Server(McpServer):
    def __init__(self, name: str, entry: ServerEntry) -> None:
        self.entry, self.problem = entry, ""
        self._log = f"mcp-{_slug(name)[:MAX_NAME]}"
        self._start_seconds = Settings.load().number("SIDEKICK_MCP_START_SECONDS", 30)
        call_seconds = Settings.load().number("SIDEKICK_MCP_CALL_SECONDS", 120)
        super().__init__(name, self._over_http if entry.url else self._over_stdio, call_seconds)

    async def start(self) -> list[types.Tool]:
        offered: list[types.Tool] = []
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
            raise ToolException(f"The {self.name} server refused: {error}"[:MAX_RESULT]) from error
        except (ServerLost, RuntimeError, ValueError) as error:  # the last two: an answer that breaks the protocol
            if self.entry.is_safe(name):
                raise ToolException(str(error)[:MAX_RESULT]) from error
            raise OutcomeUnknown(f"The {self.name} server gave no proper answer to the call.") from error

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
        log = Settings.load().home / "logs" / f"{self._log}.log"
        return f"{words} Its own output is in {log}." if log.exists() and log.stat().st_size else words

    @asynccontextmanager
    async def _over_stdio(self) -> AsyncIterator[ClientSession]:
        entry = self.entry
        parameters = StdioServerParameters(
            command=entry.command,
            args=entry.args,
            env=entry.env,
            cwd=Settings.load().home / entry.cwd,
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
        # httpx's own messages quote the URL or a header, and either may hold a key.
        try:
            async with (
                httpx.AsyncClient(headers=self.entry.headers, timeout=httpx.Timeout(30, read=None)) as client,
                streamable_http_client(self.entry.url, http_client=client) as (incoming, outgoing, _),
                ClientSession(incoming, outgoing) as session,
            ):
                await session.initialize()
                yield session
        except* httpx.HTTPError as errors:
            error = errors.exceptions[0]
            if not isinstance(error, httpx.HTTPStatusError):
                raise SidekickError(f"it could not be reached ({type(error).__name__}). Check “url”") from None
            field = "headers" if error.response.status_code in (401, 403) else "url"
            raise SidekickError(f"it answered HTTP {error.response.status_code}. Check “{field}”") from None


class _ServerTool(BaseTool):
    """The adapters' tools lose arguments named "config" or "runtime", and pass on results of any size and kind."""

    server: _Server
    remote_name: str
    response_format: Any = "content_and_artifact"

    def _run(self, /, **arguments: Any) -> Any:
        raise NotImplementedError("An MCP tool can only be awaited.")

    async def _arun(self, /, **arguments: Any) -> tuple[Any, Args]:
        answer = await self.server.use(self.remote_name, arguments)
        images = [block for block in answer.content if _is_viewable(block)][:MAX_IMAGES]
        text = "\n".join(_text_of(block) for block in answer.content if block not in images)
        if not text and answer.structuredContent is not None:
            text = json.dumps(answer.structuredContent, ensure_ascii=False)
        if len(text) > MAX_RESULT:
            text = f"{text[:MAX_RESULT]}\n[{len(text) - MAX_RESULT:,} more characters were cut. Ask for less.]"
        if answer.isError:
            raise ToolException(text or "The tool failed without saying why.")
        if not images:
            return result(text or "The tool finished and returned nothing.", private=True)
        blocks = [{"type": "image", "base64": image.data, "mime_type": image.mimeType} for image in images]  # type: ignore[union-attr]
        return result([{"type": "text", "text": text or "A picture."}, *blocks], private=True)


def _is_viewable(block: types.ContentBlock) -> bool:
    return block.type == "image" and block.mimeType in IMAGE_TYPES and len(block.data) <= MAX_IMAGE_BASE64


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
    return f"[One {block.type} was left out.]"


def _properties(spec: types.Tool) -> Args:
    return properties if isinstance(properties := spec.inputSchema.get("properties"), dict) else {}


def _is_refused(schema: Any) -> bool:
    """OpenAI refuses every request that lists such a schema. Found by search, it is only text."""

    def parts(value: Any) -> Iterator[Args]:
        if isinstance(value, dict):
            yield value
        for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            yield from parts(child)

    lacks_items = any(part.get("type") == "array" and "items" not in part for part in parts(schema))
    return lacks_items or any(key in schema for key in ("anyOf", "oneOf", "allOf", "enum", "not"))


def _unique_name(server: str, tool: str, taken: dict[str, Ability]) -> str:
    """No built-in tool has a double underscore."""
    name = f"{_slug(server)[:24]}__{_slug(tool)}"
    if len(name) > MAX_NAME or name in taken:
        return f"{name[: MAX_NAME - 9]}_{hashlib.sha256(json.dumps([server, tool]).encode()).hexdigest()[:8]}"
    return name


def _slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]+", "_", name).strip("_") or "tool"


def _spaced(name: str) -> str:
    return re.sub(r"[_-]+|(?<=[a-z])(?=[A-Z])", " ", name).lower()
