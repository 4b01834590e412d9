"""What a branch or a loop may write, from its text. A trace needs this for the steps that it does not see."""

from __future__ import annotations

import ast
from typing import Iterator, NamedTuple

from .source import FUNCTIONS, hook_name, in_scope

# These neither change their arguments nor give a result that depends on the schedule.
HARMLESS_CALLS = ("print", "len", "range", "abs", "int", "float", "str", "isinstance", "min", "max", "sorted")


class Effect(NamedTuple):
    """One simple statement, or the header of another."""

    statement: ast.stmt
    # Names, and the number of any demand that it evaluates.
    writes: list[str | int]
    # This includes what the tests around it read.
    reads: set[str]
    # Plain arithmetic gives the same bits everywhere, so it is never an origin.
    can_be_origin: bool


def effects_of(statement: ast.stmt, tested: frozenset[str] = frozenset()) -> Iterator[Effect]:
    if isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
        return
    nodes: list[ast.AST] = []
    inner: list[ast.stmt] = []
    _split(statement, nodes, inner)
    reads = tested.union(node.id for node in nodes if isinstance(node, ast.Name))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    writes: list[str | int] = list(_written(statement, nodes))
    writes += [ast.literal_eval(call.args[0])[0] for call in calls if hook_name(call) == "demand"]
    can_be_origin = any(map(_can_move, nodes)) or isinstance(statement, ast.For)
    yield Effect(statement, writes, set(reads), can_be_origin)
    for child in inner:
        yield from effects_of(child, reads)


def slice_of(written: str | int, effects: list[Effect]) -> list[Effect]:
    """The effects that can reach what is written, in written order."""
    wanted: set[str | int] = {written}
    while True:
        found = [effect for effect in effects if not wanted.isdisjoint(effect.writes)]
        reads = {name for effect in found for name in effect.reads}
        if reads <= wanted:
            return found
        wanted |= reads


def jumps_out(statement: ast.stmt) -> bool:
    """Whether a test in the statement can also decide what runs after it."""
    jumps = (ast.Return, ast.Break, ast.Continue) if isinstance(statement, ast.If) else (ast.Return,)
    return any(isinstance(node, jumps) for node in in_scope(statement))


def is_harmless(call: ast.Call) -> bool:
    return isinstance(call.func, ast.Name) and call.func.id in HARMLESS_CALLS


def _split(node: ast.AST, nodes: list[ast.AST], inner: list[ast.stmt]) -> None:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            inner.append(child)
        else:
            nodes.append(child)
            _split(child, nodes, inner)


def _can_move(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        is_append = isinstance(node.func, ast.Attribute) and node.func.attr == "append"
        return not (is_append or is_harmless(node) or hook_name(node))
    return isinstance(node, (ast.MatMult, ast.Pow))


def _written(statement: ast.stmt, nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        changed: list[ast.AST] = []
        if isinstance(getattr(node, "ctx", None), (ast.Store, ast.Del)):
            changed = [node]
        elif isinstance(node, ast.Call) and isinstance(statement, ast.Expr) and not is_harmless(node):
            changed = [node.func, *node.args, *(keyword.value for keyword in node.keywords)]
        for root in changed:
            while isinstance(root, (ast.Attribute, ast.Subscript)):
                root = root.value
            if isinstance(root, ast.Name):
                yield root.id
