"""The user's own tools: those of the MCP servers in mcp.json, and those given in Python."""

import asyncio
import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from langchain_core.tools import BaseTool, ToolException
from mcp import types

from sidekick_core.abilities import Ability, result
from sidekick_core.conversation.events import Approval, Args, Effect
from sidekick_core.conversation.lasting_text import holds_card
from sidekick_core.privacy.detection import without_cut_end
from sidekick_core.tools.servers.config import read_config
from sidekick_core.tools.servers.link import ServerLink, slug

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
    """It counts as a source, and as an action unless its maker says that it only reads. That never spares a card."""
    label = label or f"“{_spaced(tool.name)}”"
    only_reads = (tool.metadata or {}).get("readOnlyHint") is True
    effect = None if only_reads else Effect(kind="tool", action="use", target=tool.name, content=label)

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
            effect=effect,
        )

    return Ability(
        tool, lambda _: f"Using {label}", gate, reveals=tuple(tool.args), reads=True, acts=True, effect=lambda _: effect
    )


class UserServers:
    def __init__(self) -> None:
        self.problems: list[str] = []
        self._servers: list[ServerLink] = []

    async def abilities(self) -> list[Ability]:
        """Start the servers together. Those that fail are left out and named in `problems`."""
        config = await asyncio.to_thread(read_config)
        kept = {server.name: server for server in self._servers if server.entry == config.servers.get(server.name)}
        await asyncio.gather(*(server.close() for server in self._servers if server.name not in kept))
        self._servers = [kept.get(name) or ServerLink(name, entry) for name, entry in config.servers.items()]
        offers = await asyncio.gather(*(server.start() for server in self._servers))
        self.problems = config.problems + [server.problem for server in self._servers if server.problem]

        abilities: dict[str, Ability] = {}
        for server, offered in zip(self._servers, offers, strict=True):
            for spec in offered:
                tool = _ServerTool(
                    name=_unique_name(server.name, spec.name, abilities),
                    description=(spec.description or _spaced(spec.name))[:MAX_DESCRIPTION],
                    args_schema={**spec.inputSchema, "type": "object", "properties": _properties(spec)},
                    metadata={
                        "mcp": {"server": server.name},
                        "readOnlyHint": spec.annotations and spec.annotations.readOnlyHint,
                    },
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


class _ServerTool(BaseTool):
    """The adapters' tools lose arguments named "config" or "runtime", and pass on results of any size and kind."""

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
        if len(text) > MAX_RESULT:
            shown = without_cut_end(text[:MAX_RESULT])
            text = f"{shown}\n[{len(text) - len(shown):,} more characters were cut. Ask for less.]"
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
    name = f"{slug(server)[:24]}__{slug(tool)}"
    if len(name) > MAX_NAME or name in taken:
        return f"{name[: MAX_NAME - 9]}_{hashlib.sha256(json.dumps([server, tool]).encode()).hexdigest()[:8]}"
    return name


def _spaced(name: str) -> str:
    return re.sub(r"[_-]+|(?<=[a-z])(?=[A-Z])", " ", name).lower()
