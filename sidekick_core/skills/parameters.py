"""A skill's parameters are the constants that its code begins with, such as `WEEK = 12`.

Values are written the same way, one a line. They go into the code as literals, so none can run.
"""

import ast
from contextlib import suppress

from sidekick_core.errors import SidekickError

_NOT_A_LITERAL = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def _constants(code: str) -> dict[str, tuple[object, ast.expr]]:
    try:
        statements = ast.parse(code, "sidekick.py").body
    except _NOT_A_LITERAL as error:
        raise SidekickError(f"The skill's code is not valid Python: {error}.") from None
    found: dict[str, tuple[object, ast.expr]] = {}
    for statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if name.isupper():
                with suppress(*_NOT_A_LITERAL):
                    found.setdefault(name, (ast.literal_eval(value), value))
    return found


def parameters_of(code: str) -> str:
    """As values to fill in."""
    return "\n".join(f"{name} = {usual!r}" for name, (usual, _) in _constants(code).items())


def with_values(code: str, values: str) -> str:
    """A parameter that is given no value keeps the one in the code."""
    constants, given = _constants(code), {}
    for line in filter(str.strip, values.splitlines()):
        name, is_given, text = (part.strip() for part in line.partition("="))
        if not is_given or name.upper() not in constants:
            raise SidekickError(f"“{line}” is not NAME = value. The skill takes: {', '.join(constants) or 'nothing'}.")
        given[name.upper()] = _value(name, text, constants[name.upper()][0])
    lines = code.encode().splitlines(keepends=True)  # ast counts columns in bytes
    for name, (_, node) in reversed(constants.items()):
        if name in given:
            first, last = node.lineno - 1, (node.end_lineno or 0) - 1
            literal = repr(given[name]).encode()
            lines[first : last + 1] = [lines[first][: node.col_offset] + literal + lines[last][node.end_col_offset :]]
    return b"".join(lines).decode()


def _value(name: str, text: str, usual: object) -> object:
    with suppress(*_NOT_A_LITERAL):
        value = ast.literal_eval(text)
        if usual is None or type(value) is type(usual) or {type(value), type(usual)} == {int, float}:
            return value
    if usual is None or isinstance(usual, str):  # which needs no quotes
        return text
    raise SidekickError(f"{name} must be written like {usual!r}, which “{text}” is not.")
