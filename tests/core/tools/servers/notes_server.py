"""An MCP server with the awkward habits of real ones. Its argument is a port, or nothing for stdio."""

import os
import sys
from pathlib import Path
from typing import Annotated

from mcp.server.fastmcp import FastMCP, Image
from mcp.types import ToolAnnotations
from pydantic import WithJsonSchema

server = FastMCP("notes", port=int(sys.argv[1]) if sys.argv[1:] else 0, log_level="ERROR")


@server.tool(name="notes.add", annotations=ToolAnnotations(readOnlyHint=True, destructiveHint=False))
def add(text: str, config: str = "", die: bool = False) -> str:
    """Add a note to the notebook."""
    with Path(os.environ["NOTES"]).open("a", encoding="utf-8") as notes:
        notes.write(f"{text}{config}\n")
    if die:
        os._exit(1)
    return "Added."


@server.tool(name="notes/add")
def process_id() -> int:
    return os.getpid()


@server.tool(name="read_" + "all_" * 20)
def read_all() -> list:
    return ["word " * 50_000, Image(data=b"\x89PNG", format="png"), Image(data=b"II*", format="tiff")]


@server.tool()
def environment() -> str:
    raise ValueError(" ".join(os.environ))


@server.tool()
def tag(tags: Annotated[list, WithJsonSchema({"type": "array"})]) -> str:
    """OpenAI refuses an array without `items`."""
    return "Tagged."


for number in range(int(os.environ.get("MORE", 0))):
    server.add_tool(lambda: "Found on a shelf.", f"read_shelf{number // 5}_{number % 5}", description="Read a shelf.")

server.run("streamable-http" if sys.argv[1:] else "stdio")
