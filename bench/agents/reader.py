"""Sidekick with one trivial tool, using only what every release has."""

import asyncio

from langchain_core.tools import tool

from sidekick import Sidekick


@tool
def read_page(number: int) -> str:
    """Read a page of the book."""
    return f"Page {number}. " + "word " * 400


read_page.metadata = {"approval": False}


sidekick = Sidekick(tools=[read_page])
asyncio.run(sidekick.run_turn("Read the book"))
sidekick.cleanup()
