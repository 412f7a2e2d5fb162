"""The sandbox as an MCP server, connected in memory, and its tools as abilities."""

import asyncio
from collections.abc import Callable
from datetime import datetime
from itertools import islice
from typing import Any

from mcp.server.lowlevel import Server
from mcp.shared.memory import create_connected_server_and_client_session
from mcp.types import CallToolResult, ImageContent, TextContent, Tool, ToolAnnotations

from sidekick_core.abilities import Ability, Group
from sidekick_core.conversation.events import Args, Effect, Facts, Source
from sidekick_core.documents.formats import TABLE_SUFFIXES, decode, encoding_of, kind_of, note_on_guess, suffix_of
from sidekick_core.documents.passages import PART_LENGTH, excerpt, word_count
from sidekick_core.documents.pictures import encoded_picture
from sidekick_core.documents.reading import to_text
from sidekick_core.errors import SidekickError
from sidekick_core.net.mcp_sessions import McpServer
from sidekick_core.workspace.sandbox import Sandbox, size_in_words

FILES = Group("files", "list, move or delete files; PDF forms; edit workbooks", "files")
MAX_LISTED = 200
TABLE_PART_LENGTH = PART_LENGTH // 2
_HEAD_LINES = 6  # a table's rows mean little without its title and column names
_PROSE = (".docx", ".md", ".txt")
_NOT_TEXT = (".pdf", ".doc", ".xls", ".xlsx", ".xlsm", ".pptx", ".odt", ".png", ".jpg", ".jpeg", ".gif", ".zip")


def _answer(text: str, *pictures: ImageContent, **facts: Any) -> CallToolResult:
    return CallToolResult(
        content=[TextContent(type="text", text=text), *pictures],
        structuredContent=Facts(**facts).model_dump(exclude_defaults=True),
    )


def read_file(sandbox: Sandbox, path: str, find: str = "", part: int = 1, encoding: str = "") -> CallToolResult:
    data, name = sandbox.read(path), sandbox.name_of(path)
    facts = {"sources": [Source(location=name)], "private": not sandbox.versions(name).is_authored(data)}
    if (kind := kind_of(data, name)) == "image":
        encoded, media_type = encoded_picture(data, name)
        picture = ImageContent(type="image", data=encoded, mimeType=media_type)
        return _answer(f"The picture {name}:", picture, saw_image=True, **facts)
    if kind == "text":
        encoding = encoding or encoding_of(data, name)
        notes, data = [note_on_guess(data, encoding)], decode(data, name, encoding).encode()
    else:
        notes = []
    text, limit = to_text(data, name), PART_LENGTH
    if not text.strip():
        return _answer(f"{name} holds no text.", **facts)
    if suffix_of(name) in TABLE_SUFFIXES and len(text) > PART_LENGTH:
        notes.append("To count or add up, use read_table in run_python.")
        limit = TABLE_PART_LENGTH
    heads = _HEAD_LINES if suffix_of(name) in TABLE_SUFFIXES else 0
    shown = excerpt(text, find=find, part=int(part), limit=limit, heads=heads)
    return _answer("\n".join([shown, *(f"[{note}]" for note in notes if note)]), **facts)


def write_file(sandbox: Sandbox, path: str, content: str, replace: str = "") -> CallToolResult:
    name, existed = sandbox.name_of(path), sandbox.resolve(path).is_file()
    authored = True
    if suffix_of(name) in _NOT_TEXT:
        raise SidekickError(
            f"write_file cannot make {suffix_of(name)} files. It writes text, and .docx from Markdown. "
            "For .xlsx use write_table in run_python, and for .png use chart."
        )
    if replace:
        old = sandbox.read(name)
        content, authored = _edited(old, name, replace, content), sandbox.versions(name).is_authored(old)
    if suffix_of(name) == ".docx":
        from sidekick_core.documents.word import word_file

        data = word_file(content, sandbox.read)
    else:
        # Excel reads a table's accents correctly only after a byte-order mark.
        marked = suffix_of(name) in TABLE_SUFFIXES and not content.isascii()
        data = content.encode("utf-8-sig" if marked else "utf-8", errors="replace")
    sandbox.write(path, data, authored=authored)
    kept = " The user can undo this." if existed else ""
    size = f"{word_count(content)} words" if suffix_of(name) in _PROSE else size_in_words(len(data))
    said = f"{'Updated' if existed else 'Created'} {name} ({size}).{kept}"
    return _answer(said, files=[name], effects=[Effect(kind="file", action="write", target=name)])


def _edited(data: bytes, name: str, old: str, new: str) -> str:
    if kind_of(data, name) not in ("text", "html"):
        raise SidekickError(f"replace works on text files only. Write all of {name} again, without replace.")
    text = decode(data, name)
    if "\r\n" in text:
        old, new = (piece.replace("\r\n", "\n").replace("\n", "\r\n") for piece in (old, new))
    if (count := text.count(old)) != 1:
        raise SidekickError(
            f"The text to replace occurs {count} times in {name}. Give an exact piece that occurs once."
        )
    return text.replace(old, new)


def list_files(sandbox: Sandbox, folder: str = "") -> CallToolResult:
    if not sandbox.resolve(folder).is_dir() and sandbox.resolve(folder) != sandbox.root:
        raise SidekickError(f"There is no folder {folder}. Leave it out to list every file.")
    entries = list(islice(sandbox.entries(folder), MAX_LISTED + 1))
    lines = [
        f"{entry.path} ({size_in_words(entry.size)}, {datetime.fromtimestamp(entry.modified):%Y-%m-%d})"
        for entry in entries[:MAX_LISTED]
    ]
    if len(entries) > MAX_LISTED:
        folders = sorted(path.name for path in sandbox.resolve(folder).glob("[!.]*") if path.is_dir())
        lines.append(f"[Only the first {MAX_LISTED}. Folders here: {', '.join(folders[:50]) or 'none'}.]")
    return _answer("\n".join(lines) or "No files.")


def _tool(function: Callable[..., Any], description: str, required: list[str], **types: str) -> Tool:
    properties = {name: {"type": kind} for name, kind in types.items()}
    return Tool(
        name=function.__name__,
        description=description,
        inputSchema={"type": "object", "properties": properties, "required": required},
        annotations=ToolAnnotations(readOnlyHint=function is not write_file),
    )


_TOOLS: dict[Callable[..., CallToolResult], Tool] = {
    read_file: _tool(
        read_file,
        "Read a document or picture. find: only matching passages.",
        ["path"],
        path="string",
        find="string",
        part="integer",
        encoding="string",
    ),
    write_file: _tool(
        write_file,
        "Write text, or .docx from Markdown. To edit, replace: the exact old text.",
        ["path", "content"],
        path="string",
        content="string",
        replace="string",
    ),
    list_files: _tool(list_files, "List the sandbox's files.", [], folder="string"),
}


def files_server(sandbox: Sandbox) -> McpServer:
    server: Server = Server("files")

    @server.list_tools()
    async def list_tools() -> list[Tool]:
        return list(_TOOLS.values())

    @server.call_tool()
    async def call_tool(name: str, arguments: Args) -> CallToolResult:
        function = next(function for function, tool in _TOOLS.items() if tool.name == name)
        if unknown := set(arguments) - set(known := _TOOLS[function].inputSchema["properties"]):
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
        ),
        Ability(
            tools["write_file"],
            lambda args: f"{'Editing' if args.get('replace') else 'Saving'} {args.get('path', 'a file')}",
            reveals=("path", "content", "replace"),
            acts=True,
            effect=lambda args: Effect(kind="file", action="write", target=args["path"]),
        ),
        Ability(
            tools["list_files"], lambda _: "Looking through your files", reveals=("folder",), reads=True, group=FILES
        ),
    ]
