"""The file tools as an MCP server, connected in memory, and as abilities."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any

from mcp.server.lowlevel import Server
from mcp.shared.memory import create_connected_server_and_client_session
from mcp.types import CallToolResult, Tool, ToolAnnotations

from sidekick_core.abilities import Ability
from sidekick_core.conversation.events import Args, Effect
from sidekick_core.errors import SidekickError
from sidekick_core.net.mcp_sessions import McpServer
from sidekick_core.tools.files.listing import list_files
from sidekick_core.tools.files.reading import read_file
from sidekick_core.tools.files.writing import write_file
from sidekick_core.workspace.sandbox import Sandbox


def _tool(function: Callable[..., Any], description: str, required: list[str], **types: str) -> Tool:
    properties = {name: {"type": kind} for name, kind in types.items()}
    return Tool(
        name=function.__name__,
        description=description,
        inputSchema={"type": "object", "properties": properties} | ({"required": required} if required else {}),
        annotations=ToolAnnotations(readOnlyHint=function is not write_file),
    )


_TOOLS: dict[Callable[..., CallToolResult], Tool] = {
    read_file: _tool(
        read_file,
        "Read a document or picture. find: matching passages. page: see a PDF page.",
        ["path"],
        path="string",
        find="string",
        part="integer",
        page="integer",
        encoding="string",
    ),
    write_file: _tool(
        write_file,
        "Write text, or .pdf, .docx, .pptx from Markdown. To edit, replace: the exact old text.",
        ["path", "content"],
        path="string",
        content="string",
        replace="string",
    ),
    list_files: _tool(list_files, "List or find files.", [], folder="string", find="string"),
}


def files_server(sandbox: Sandbox) -> McpServer:
    server: Server = Server("files")

    @server.list_tools()
    async def list_tools() -> list[Tool]:
        return list(_TOOLS.values())

    @server.call_tool()
    async def call_tool(name: str, arguments: Args) -> CallToolResult:
        function = next(function for function, tool in _TOOLS.items() if tool.name == name)
        # write_file's encoding is so rare that only an error tells of it.
        if unknown := set(arguments) - set(known := list(inspect.signature(function).parameters)[1:]):
            raise SidekickError(f"{name} takes {', '.join(known)}, but not {', '.join(sorted(unknown))}.")
        return await asyncio.to_thread(function, sandbox, **arguments)

    return McpServer("files", lambda: create_connected_server_and_client_session(server))


async def file_abilities(server: McpServer) -> list[Ability]:
    tools = {tool.name: tool for tool in await server.tools()}
    return [
        Ability(
            tools["read_file"],
            lambda args: f"Reading {args.get('path', 'a file')}",
            reveals=("path", "find"),
            reads=True,
            offline=True,
        ),
        Ability(
            tools["write_file"],
            lambda args: f"{'Editing' if args.get('replace') else 'Saving'} {args.get('path', 'a file')}",
            reveals=("path", "content", "replace"),
            acts=True,
            offline=True,
            effect=lambda args: Effect(kind="file", action="write", target=args["path"]),
        ),
        Ability(
            tools["list_files"],
            lambda _: "Looking through your files",
            reveals=("folder", "find"),
            reads=True,
            offline=True,
        ),
    ]
