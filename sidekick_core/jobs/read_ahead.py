"""Which loops are sure to fetch every item, so that the next few pages can be read at the same time."""

import ast
from dataclasses import dataclass

_BRANCHES = (ast.IfExp, ast.BoolOp, ast.comprehension, ast.Lambda)


@dataclass(frozen=True)
class Certainty:
    column: str  # which of an item's cells is the address
    extracts: bool  # the page goes to `extract` as surely


def certain_fetches(code: str) -> dict[str, Certainty]:
    """By the loop's title. A page that the code might pass over is never fetched, since even a visit can act."""
    try:
        loops = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.For)]
    except (SyntaxError, ValueError, RecursionError):
        return {}
    found = {}
    for loop in loops:
        match loop:
            case ast.For(ast.Name(name), ast.Call(ast.Name("each"), [_, ast.Constant(str(title))]), body):
                calls = _opening_calls(body)
                columns = [column for call in _opening_calls(body[:1]) if (column := _fetched(call, name)) is not None]
                if columns and not any(isinstance(node, ast.Break | ast.Return) for node in ast.walk(loop)):
                    found[title] = Certainty(columns[0], any(ast.unparse(call.func) == "extract" for call in calls))
    return found


def _opening_calls(body: list[ast.stmt]) -> list[ast.Call]:
    """Those that come before any branch."""
    calls: list[ast.Call] = []
    for statement in body:
        if isinstance(statement, ast.Try):
            return calls + _opening_calls(statement.body)
        nodes = list(ast.walk(statement))
        if not isinstance(statement, ast.Assign | ast.Expr) or any(isinstance(node, _BRANCHES) for node in nodes):
            break
        calls += [node for node in nodes if isinstance(node, ast.Call)]
    return calls


def _fetched(call: ast.Call, item: str) -> str | None:
    match ast.unparse(call.func), [*call.args, *(keyword.value for keyword in call.keywords)]:
        case "fetch_page", [ast.Name(name)] if name == item:
            return ""
        case "fetch_page", [ast.Subscript(ast.Name(name), ast.Constant(str(column)))] if name == item:
            return column
    return None
