"""The result of a file tool, in the shape that MCP asks for."""

from typing import Any

from mcp.types import CallToolResult, ImageContent, TextContent

from sidekick_core.conversation.events import Facts


def answer(text: str, *pictures: ImageContent, **facts: Any) -> CallToolResult:
    return CallToolResult(
        content=[TextContent(type="text", text=text), *pictures],
        structuredContent=Facts(**facts).model_dump(exclude_defaults=True),
    )
