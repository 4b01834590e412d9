"""A parsed file, the places in it, and the calls that instrumenting adds."""

from __future__ import annotations

import ast
import os
import zlib
from copy import deepcopy
from importlib.util import decode_source
from typing import Iterator, Tuple

# The builtin whose methods instrumented code calls. Python does not mangle a name of this form inside a class.
HOOKS = "__lane__"

# A path, then a line, a column and the end's column in that line. All count characters from 1.
Place = Tuple[str, int, int, int]
# A number that is the same in every run and process, then the places of the statement and of the expression.
# It is a constant of the instrumented code, so it travels with a function that is pickled by value.
Site = Tuple[int, Place, Place]

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
MAX_NAME_LENGTH = 60


class Source:
    def __init__(self, data: bytes, path: str) -> None:
        self.tree = ast.parse(data, path)
        self.path = os.path.abspath(path)
        self.text = decode_source(data)
        self.lines = self.text.split("\n")
        self._last_number = zlib.crc32(os.fsencode(self.path)) << 24

    def place(self, node: ast.stmt | ast.expr) -> Place:
        line = self.lines[node.lineno - 1].encode()
        end = node.end_col_offset if node.end_lineno == node.lineno else len(line)
        start_column = len(line[: node.col_offset].decode(errors="replace")) + 1
        end_column = len(line[:end].decode(errors="replace")) + 1
        return self.path, node.lineno, start_column, end_column

    def site(self, statement: ast.stmt, expression: ast.expr | None = None) -> Site:
        self._last_number += 1
        return self._last_number, self.place(statement), self.place(expression or statement)

    def quote(self, node: ast.expr) -> str:
        _, line, start, end = self.place(node)
        text = " ".join(self.lines[line - 1][start - 1 : end - 1].split())
        return text if len(text) <= MAX_NAME_LENGTH else text[:MAX_NAME_LENGTH] + "…"


def hook(name: str, at: ast.AST, *arguments: object) -> ast.expr:
    """A call of a hook, on the line of `at`. An argument that is no expression becomes a constant."""
    function = ast.Attribute(ast.Name(HOOKS, ast.Load()), name, ast.Load())
    nodes = [it if isinstance(it, ast.expr) else ast.Constant(it) for it in arguments]  # type: ignore[arg-type]
    return ast.copy_location(ast.Call(function, nodes, []), at)


def hook_statement(name: str, at: ast.AST, *arguments: object) -> ast.stmt:
    return ast.copy_location(ast.Expr(hook(name, at, *arguments)), at)


def hook_name(node: ast.AST) -> str | None:
    """Which hook the node calls, if any."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        owner = node.func.value
        if isinstance(owner, ast.Name) and owner.id == HOOKS:
            return node.func.attr
    return None


def in_scope(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes below this one in written order, without the insides of functions and classes."""
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, (*FUNCTIONS, ast.ClassDef, ast.Lambda)):
            yield from in_scope(child)


def bound_names(target: ast.AST) -> list[ast.Name]:
    return [node for node in ast.walk(target) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def reread(target: ast.expr) -> ast.expr | None:
    """An expression that reads what was assigned to the target, unless evaluating it twice might matter."""
    if any(isinstance(node, (ast.Call, ast.NamedExpr, ast.Await, ast.Yield)) for node in ast.walk(target)):
        return None
    reader = deepcopy(target)
    for node in ast.walk(reader):
        if hasattr(node, "ctx"):
            node.ctx = ast.Load()
    return reader
