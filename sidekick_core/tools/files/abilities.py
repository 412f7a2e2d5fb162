"""The file tools that every request lists."""

import inspect
from collections.abc import Callable
from typing import Any

from langchain_core.tools import StructuredTool
from pydantic import ValidationError, validate_call

from sidekick_core.abilities import Ability, wrong_arguments
from sidekick_core.errors import SidekickError
from sidekick_core.tools.files.listing import list_files
from sidekick_core.tools.files.reading import read_file
from sidekick_core.tools.files.writing import write_file, writes
from sidekick_core.workspace.sandbox import Sandbox


def _tool(function: Callable[..., Any], sandbox: Sandbox) -> StructuredTool:
    """LangChain's own schema is longer, and would let a write with append=True pass as a plain one."""
    checked = validate_call(function)

    def run(**arguments: Any) -> Any:
        try:
            return checked(sandbox, **arguments)
        except ValidationError as error:
            raise SidekickError(wrong_arguments(error)) from None

    _, *shown = (each for each in inspect.signature(function).parameters.values() if each.kind != each.KEYWORD_ONLY)
    properties = {each.name: {"type": "integer" if each.annotation is int else "string"} for each in shown}
    required = [each.name for each in shown if each.default is each.empty]
    schema = {"type": "object", "properties": properties} | ({"required": required} if required else {})
    return StructuredTool.from_function(
        run, None, function.__name__, function.__doc__, args_schema=schema, response_format="content_and_artifact"
    )


def file_abilities(sandbox: Sandbox) -> list[Ability]:
    return [
        Ability(
            _tool(read_file, sandbox),
            lambda args: f"Reading {args.get('path', 'a file')}",
            reveals=("path", "find"),
            reads=True,
            offline=True,
        ),
        Ability(
            _tool(write_file, sandbox),
            lambda args: f"{'Editing' if args.get('replace') else 'Saving'} {args.get('path', 'a file')}",
            reveals=("path", "content", "replace"),
            acts=True,
            offline=True,
            effect=writes,
        ),
        Ability(
            _tool(list_files, sandbox),
            lambda _: "Looking through your files",
            reveals=("folder", "find"),
            reads=True,
            offline=True,
        ),
    ]
