"""The sandbox as an MCP server, connected in memory, and its tools as abilities."""

import asyncio
import inspect
import posixpath
import zlib
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import islice
from typing import Any
from urllib.parse import unquote
from zipfile import BadZipFile

from mcp.server.lowlevel import Server
from mcp.shared.memory import create_connected_server_and_client_session
from mcp.types import CallToolResult, ImageContent, TextContent, Tool, ToolAnnotations

from sidekick_core.abilities import Ability
from sidekick_core.conversation.events import Args, Effect, Facts, Source
from sidekick_core.documents.formats import (
    NOT_TEXT,
    TABLE_SUFFIXES,
    damaged,
    decode,
    encoding_of,
    kind_of,
    note_on_guess,
    suffix_of,
)
from sidekick_core.documents.isolation import apart
from sidekick_core.documents.passages import PART_LENGTH, excerpt, word_count
from sidekick_core.documents.pdf.pages import page_pictures
from sidekick_core.documents.pictures import encoded_picture
from sidekick_core.documents.reading import read_document, to_text
from sidekick_core.documents.text_edits import replaced, rewritten
from sidekick_core.errors import SidekickError
from sidekick_core.net.mcp_sessions import McpServer
from sidekick_core.privacy.detection import digits_of, hide_keys, replace_private
from sidekick_core.settings import Settings
from sidekick_core.tools.printing import print_pdf
from sidekick_core.workspace.sandbox import MAX_FILE_BYTES, Sandbox, size_in_words

MAX_LISTED = 200
TABLE_PART_LENGTH = PART_LENGTH // 2
_HEAD_LINES = 6  # a table's rows mean little without its title and column names
_PROSE = (".md", ".txt")
SCANS_AT_ONCE = 3
_HIDDEN_KEY = "[secret]"
_ON_FORMS = (
    "To fill it in, in run_python: fill_pdf(path, {field: value}, to=a_new_path). "
    "A box takes True or False. Leave out what the user has not told you."
)
_ON_WORKBOOKS = (
    "Columns are A, B, C… To change it and keep the rest, in run_python: set_cells(path, "
    '{"B2": 5, "C2": formula("=B2*2"), "A9": [row, row]}, sheet). A new sheet name adds one.'
)


def _answer(text: str, *pictures: ImageContent, **facts: Any) -> CallToolResult:
    return CallToolResult(
        content=[TextContent(type="text", text=text), *pictures],
        structuredContent=Facts(**facts).model_dump(exclude_defaults=True),
    )


def read_file(
    sandbox: Sandbox, path: str, find: str = "", part: int = 1, encoding: str = "", page: int = 0
) -> CallToolResult:
    data, name = sandbox.read(path), sandbox.name_of(path)
    facts = {"sources": [Source(location=name)], "private": not sandbox.versions(name).is_authored(data)}
    if (kind := kind_of(data, name)) == "image":
        encoded, media_type = encoded_picture(data, name)
        picture = ImageContent(type="image", data=encoded, mimeType=media_type)
        return _answer(f"The picture {name}:", picture, saw_image=True, **facts)
    notes, pictures = list[str](), list[ImageContent]()
    if kind == "pdf" and page:
        said, pictures = _pages(data, name, [int(page)])
        return _answer(said, *pictures, saw_image=True, **facts)
    if kind == "pdf":
        document = read_document(data, name)
        if not (document.text or document.form):
            said, pictures = _pages(data, name, range(1, SCANS_AT_ONCE + 1))
            return _answer(f"{name} has no text layer: it is a scan. {said}", *pictures, saw_image=True, **facts)
        if document.scans and int(part) <= 1 and not find:
            said, pictures = _pages(data, name, document.scans[:SCANS_AT_ONCE])
            notes.append(said)
        notes += [_ON_FORMS] * document.form.startswith("#")
    elif kind == "text":
        encoding = encoding or encoding_of(data, name)
        notes, data = [note_on_guess(data, encoding)], decode(data, name, encoding).encode()
    elif suffix_of(name) in (".xlsx", ".xlsm"):
        notes.append(_ON_WORKBOOKS)
    text, limit = to_text(data, name, exact=kind in ("xlsx", "pdf")), PART_LENGTH
    if not text.strip():
        return _answer(f"{name} holds no text.", **facts)
    if suffix_of(name) in TABLE_SUFFIXES and len(text) > PART_LENGTH:
        notes.append("To count or add up, use read_table in run_python.")
        limit = TABLE_PART_LENGTH
    heads = _HEAD_LINES if suffix_of(name) in TABLE_SUFFIXES else 0
    shown = excerpt(text, find=find, part=int(part), limit=limit, heads=heads)
    said = "\n".join([shown, *(f"[{note}]" for note in notes if note)])
    return _answer(said, *pictures, saw_image=bool(pictures), **facts)


def _pages(data: bytes, name: str, numbers: Sequence[int]) -> tuple[str, list[ImageContent]]:
    total, pictures = apart(page_pictures, data, name, numbers)
    if not pictures:
        raise SidekickError(f"There is no page {numbers[0]}: {name} has {total}.")
    more = " Pass page= for another." * (total > len(pictures))
    return (
        f"Pictured: page {', '.join(map(str, pictures))} of {total}.{more}",
        [ImageContent(type="image", data=each, mimeType="image/jpeg") for each in pictures.values()],
    )


def write_file(sandbox: Sandbox, path: str, content: str, replace: str = "", encoding: str = "") -> CallToolResult:
    name, existed = sandbox.name_of(path), sandbox.resolve(path).is_file()
    sandbox.check_writable(path, len(content))
    if (suffix := suffix_of(name)) in NOT_TEXT and (suffix != ".pdf" or replace):
        raise SidekickError(
            "A PDF cannot be edited. Write all of it again, or use fill_pdf in run_python for a form."
            if suffix == ".pdf"
            else f"write_file cannot make {suffix} files. It writes text, and .docx or .pdf from Markdown. In "
            "run_python, write_table makes a .xlsx, set_cells changes one, and chart makes a .png."
        )
    if replace:
        with sandbox.lock:
            old = sandbox.read(name)
            data = _edited(old, name, replace, content, encoding)
            sandbox.write(path, data, authored=sandbox.versions(name).is_authored(old))
        if data == old:
            raise SidekickError(f"{name} is unchanged: the new text comes to the same as the old.")
        size = f"{word_count(to_text(data, name))} words" if suffix in _PROSE else "one passage"
    elif suffix in (".pdf", ".docx"):
        data, size = _document(sandbox, name, content)
        sandbox.write(path, data, authored=True)
    else:
        with sandbox.lock:
            sandbox.write(path, data := _text_file(sandbox, name, content, encoding), authored=True)
        size = f"{word_count(content)} words" if suffix in _PROSE else size_in_words(len(data))
    said = f"{'Updated' if existed else 'Created'} {name} ({size}).{' The user can undo this.' * existed}"
    said += " read_file with page= shows how it looks." * (suffix == ".pdf")
    said += " Its former layout is gone, which replace would have kept." * (
        suffix == ".docx" and existed and not replace
    )
    return _answer(said, files=[name], effects=[Effect(kind="file", action="write", target=name)])


def _document(sandbox: Sandbox, name: str, content: str) -> tuple[bytes, str]:
    def read_picture(source: str) -> bytes:
        """Beside the document, as in Markdown, or else by its path in the sandbox."""
        beside = posixpath.join(posixpath.dirname(name), source)
        return sandbox.read(beside if sandbox.resolve(beside).is_file() else source)

    if suffix_of(name) == ".docx":
        from sidekick_core.documents.word import word_file

        return word_file(content, read_picture), f"{word_count(content)} words"
    from sidekick_core.documents.pdf.layout import pdf_file

    return pdf_file(content, name, read_picture, print_pdf)


def _text_file(sandbox: Sandbox, name: str, content: str, encoding: str) -> bytes:
    secrets = Settings.current().secrets

    def as_seen(line: str) -> str:
        """The model is shown no key, and one placeholder for every spelling of an address or a card number."""
        return replace_private(
            hide_keys(line, secrets), lambda kind, it: unquote(it).lower() if kind == "email" else digits_of(it)
        )

    if encoding:
        try:
            return content.encode(encoding)
        except (LookupError, UnicodeError):
            raise SidekickError(f"The text cannot be written in {encoding}. utf-8 holds any text.") from None
    path = sandbox.resolve(name)
    old = sandbox.read(name) if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES else b""
    # Excel reads a table's accents correctly only after a byte-order mark.
    marked = suffix_of(name) in TABLE_SUFFIXES and not content.isascii()
    kept = None if not old or (marked and old.isascii()) else rewritten(old, name, content, as_seen)
    data = kept or content.encode("utf-8-sig" if marked else "utf-8", errors="replace")
    if data.count(_HIDDEN_KEY.encode()) > old.count(_HIDDEN_KEY.encode()) and any(s.encode() in old for s in secrets):
        raise SidekickError(f"{_HIDDEN_KEY} stands for a key in {name}. Leave its line alone, and use replace.")
    return data


def _edited(data: bytes, name: str, old: str, new: str, encoding: str) -> bytes:
    if (kind := kind_of(data, name)) in ("text", "html"):
        return replaced(data, name, old, new, encoding)
    if kind != "docx":
        raise SidekickError(f"replace works on text and Word files only. Write all of {name} again, without replace.")
    from sidekick_core.documents.word.editing import edited_word_file

    try:
        return edited_word_file(data, name, old, new)
    except (SyntaxError, LookupError, StopIteration, BadZipFile, zlib.error):
        raise damaged(name) from None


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
        "Read a document or picture. find: only matching passages. page: see a PDF page.",
        ["path"],
        path="string",
        find="string",
        part="integer",
        page="integer",
        encoding="string",
    ),
    write_file: _tool(
        write_file,
        "Write text, or .pdf or .docx from Markdown. To edit, replace: the exact old text.",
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
            tools["list_files"], lambda _: "Looking through your files", reveals=("folder",), reads=True, offline=True
        ),
    ]
