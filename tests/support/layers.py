"""import-linter reads packages only. This contract type also holds the single-file modules to their layers."""

import ast
from pathlib import Path

from importlinter.contracts.layers import LayersContract


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from ((alias.name, node) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module, node


class LayersWithModules(LayersContract):
    def check(self, graph, verbose, **kwargs):
        for path in Path().glob("*.py"):
            for name, node in imports_of(path):
                graph.add_import(
                    importer=path.stem,
                    imported=name.partition(".")[0],
                    line_number=node.lineno,
                    line_contents=ast.unparse(node),
                )
        return super().check(graph, verbose, **kwargs)
