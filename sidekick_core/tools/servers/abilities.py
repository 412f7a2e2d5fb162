"""The user's own tools: those of the MCP servers in mcp.json, and those given in Python."""

import asyncio
import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from langchain_core.tools import BaseTool, ToolException
from mcp import types

from sidekick_core.abilities import Ability, Group, result
from sidekick_core.conversation.events import Approval, Args, Effect
from sidekick_core.conversation.lasting_text import holds_card
from sidekick_core.tools.servers.config import Config, read_config, tokens_path
from sidekick_core.tools.servers.link import ServerLink, parameters_of, slug

# Past either of these, the worker finds the tools by search instead of being sent them all with every request.
MAX_LISTED_TOOLS = 6
MAX_LISTED_BYTES = 3500
MAX_NAME = 64
MAX_DESCRIPTION = 1024
MAX_RESULT = 20_000
MAX_IMAGES = 3
MAX_IMAGE_BASE64 = 5_000_000
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def is_marked_safe(tool: BaseTool) -> bool:
    """For a tool given in Python, whose marks are the user's own."""
    marks = tool.metadata or {}
    return marks.get("approval") is False or (marks.get("readOnlyHint") is True and not marks.get("approval"))


def ability_for(tool: BaseTool, *, safe: bool | Callable[[], bool], label: str = "") -> Ability:
    """It counts as a source, and as an action unless its maker says that it only reads."""
    label = label or f"“{_spaced(tool.name)}”"
    only_reads = (tool.metadata or {}).get("readOnlyHint") is True
    effect = None if only_reads else Effect(kind="tool", action="use", target=tool.name, content=label)

    async def gate(args: Args) -> Approval | None:
        shown = {
            name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for name, value in args.items()
        }
        if (safe() if callable(safe) else safe) and not any(holds_card(text) for text in shown.values()):
            return None
        return Approval(
            kind="tool",
            title=f"Use {label}?",
            details=[(_spaced(name).capitalize(), text) for name, text in shown.items()],
            decisions=["approve", "edit", "reject"] if args else ["approve", "reject"],
            editable=list(args),
            effect=effect,
        )

    return Ability(
        tool,
        lambda _: f"Using {label}",
        gate,
        reveals=tuple(tool.args),
        reads=True,
        acts=not only_reads,
        effect=lambda _: effect,
    )


class UserServers:
    def __init__(self, report: Callable[[str], None] = lambda _: None) -> None:
        self.problems: list[str] = []
        self._report = report
        self._config = Config()
        self._servers: list[ServerLink] = []
        self._late: dict[ServerLink, asyncio.Task[list[types.Tool]]] = {}  # starts that a task did not wait for
        self._sign_ins: list[int] = []

    @property
    def have_changed(self) -> bool:
        """Whether `abilities` would now give something else."""
        has_joined = any(start.done() and (start.cancelled() or start.result()) for start in self._late.values())
        return has_joined or read_config() != self._config or self._awaited_sign_ins() != self._sign_ins

    async def abilities(self, *, wait_for_all: bool = False) -> list[Ability]:
        """Start the servers together. Those that fail, or are slow, are left out and named in `problems`."""
        self._config = config = await asyncio.to_thread(read_config)
        wanted = {name: entry.connection for name, entry in config.servers.items()}
        kept = {server.name: server for server in self._servers if server.entry.connection == wanted.get(server.name)}
        await asyncio.gather(*(self._close(server) for server in self._servers if server.name not in kept))
        self._servers = [kept.get(name) or ServerLink(name, entry) for name, entry in config.servers.items()]
        self._late = {server: start for server, start in self._late.items() if server in self._servers}
        for server in self._servers:
            server.entry = config.servers[server.name]
        try:
            self._report(f"Starting your tools ({', '.join(wanted)})…" if wanted else "")
            offers = await asyncio.gather(*(self._start(server, wait_for_all) for server in self._servers))
        finally:
            self._report("")
        self.problems = config.problems + [server.problem for server in self._servers if server.problem]
        self._sign_ins = self._awaited_sign_ins()

        abilities: dict[str, Ability] = {}
        for server, offered in zip(self._servers, offers, strict=True):
            for spec in offered:
                name = _unique_name(server.name, spec.name, abilities)
                abilities[name] = _server_ability(server, spec, name)
        size = sum(len(json.dumps([each.tool.description, each.tool.args_schema])) for each in abilities.values())
        many = len(abilities) > MAX_LISTED_TOOLS or size > MAX_LISTED_BYTES
        names = ", ".join(server.name for server, offered in zip(self._servers, offers, strict=True) if offered)
        group = Group("servers", f"the user's own ({names}); say in `find` what you need", searched=True)
        return [replace(each, group=group if many else None) for each in abilities.values()]

    async def close(self) -> None:
        """A server opens again when one of its tools is next used."""
        await asyncio.gather(*map(self._close, self._servers))

    async def _start(self, server: ServerLink, wait_for_all: bool) -> list[types.Tool]:
        if server not in self._late or self._late[server].done():
            self._late[server] = asyncio.create_task(server.start())
        if (await asyncio.wait([self._late[server]], timeout=None if wait_for_all else server.patience))[0]:
            start = self._late.pop(server)
            return [] if start.cancelled() else start.result()
        server.note_silence()
        server.problem = (
            f"The {server.name} server did not answer in time, so its tools are left out of this task. They join the "
            "next if it starts meanwhile."
        )
        return []

    async def _close(self, server: ServerLink) -> None:
        if start := self._late.get(server):
            start.cancel()
            await asyncio.wait([start])
        await server.close()

    def _awaited_sign_ins(self) -> list[int]:
        paths = (tokens_path(server.entry.url) for server in self._servers if server.needs_sign_in)
        return [path.stat().st_mtime_ns if path.exists() else 0 for path in paths]


def _server_ability(server: ServerLink, spec: types.Tool, name: str) -> Ability:
    tool = _ServerTool(
        name=name,
        description=(spec.description or _spaced(spec.name))[:MAX_DESCRIPTION],
        args_schema=parameters_of(spec),
        metadata={"mcp": {"server": server.name}, "readOnlyHint": spec.annotations and spec.annotations.readOnlyHint},
        server=server,
        remote_name=spec.name,
    )
    label = f"“{_spaced(spec.name)}” from {server.name}"
    ability = ability_for(tool, safe=lambda: server.entry_now().is_safe(spec.name), label=label)
    return replace(ability, longest_result=MAX_RESULT)


class _ServerTool(BaseTool):
    """The adapters' tools lose arguments named "config" or "runtime", and pass on results of any kind."""

    server: ServerLink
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
        if answer.isError:
            raise ToolException(text or "The tool failed without saying why.")
        if not images:
            return result(text or "The tool finished and returned nothing.")
        blocks = [{"type": "image", "base64": image.data, "mime_type": image.mimeType} for image in images]  # type: ignore[union-attr]
        return result([{"type": "text", "text": text or "A picture."}, *blocks])


def _is_viewable(block: types.ContentBlock) -> bool:
    return block.type == "image" and block.mimeType in IMAGE_TYPES and len(block.data) <= MAX_IMAGE_BASE64


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
    return f"[One {block.type} was left out.]"


def _unique_name(server: str, tool: str, taken: dict[str, Ability]) -> str:
    """No built-in tool has a double underscore."""
    name = f"{slug(server)[:24]}__{slug(tool)}"
    if len(name) > MAX_NAME or name in taken:
        return f"{name[: MAX_NAME - 9]}_{hashlib.sha256(json.dumps([server, tool]).encode()).hexdigest()[:8]}"
    return name


def _spaced(name: str) -> str:
    return re.sub(r"[_-]+|(?<=[a-z])(?=[A-Z])", " ", name).lower()
