"""Finds the functions that a compiler reads, which must stay as they were written."""

from __future__ import annotations

import ast
import sys
from types import CodeType
from typing import Any, Iterator

from .source import FUNCTIONS, HOOKS

COMPILERS = ("numba.", "jax.", "triton.", "taichi.", "warp.", "tensorflow.function.", "torch.compile.", "torch.jit.")


def compiled_definitions(tree: ast.Module) -> set[ast.AST]:
    """The functions and classes that are decorated with a compiler, or passed to one, with all that they hold."""
    imported: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported.update((alias.asname, alias.name) for alias in node.names if alias.asname)
        elif isinstance(node, ast.ImportFrom):
            imported.update((alias.asname or alias.name, f"{node.module}.{alias.name}") for alias in node.names)

    def dotted(node: ast.expr) -> str:
        if isinstance(node, ast.Call):
            return dotted(node.func)
        if isinstance(node, ast.Attribute):
            return f"{dotted(node.value)}.{node.attr}"
        return imported.get(node.id, node.id) if isinstance(node, ast.Name) else ""

    def compiles(node: ast.expr) -> bool:
        name = dotted(node)
        return f"{name}.".startswith(COMPILERS) or name.rpartition(".")[2] in ("jit", "njit")

    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call) and node.args and compiles(node.func))
    passed = {call.args[0].id for call in calls if isinstance(call.args[0], ast.Name)}
    compiled: set[ast.AST] = set()
    for node in ast.walk(tree):
        if not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            continue
        if node.name in passed or any(compiles(decorator) for decorator in node.decorator_list):
            compiled.update(ast.walk(node))
    return compiled


def shield_numba(sources: dict[str, bytes]) -> bool:
    """Makes Numba restore any instrumented function that reaches it in a way that the text does not show.

    `sources` has the bytes of each instrumented file. The result is false until Numba has been imported.
    """
    bytecode: Any = sys.modules.get("numba.core.bytecode")
    if not hasattr(bytecode, "get_code_object"):
        return False
    get_code_object = bytecode.get_code_object

    def get_written_code(function: Any) -> Any:
        code = get_code_object(function)
        if code is not None and any(HOOKS in inner.co_names for inner in _with_inner(code)):
            module = compile(sources[code.co_filename], code.co_filename, "exec", dont_inherit=True)
            code = next(written for written in _with_inner(module) if _identity(written) == _identity(code))
            function.__code__ = code
        return code

    bytecode.get_code_object = get_written_code
    return True


def _identity(code: CodeType) -> object:
    return code.co_name, code.co_firstlineno, code.co_varnames[: code.co_argcount], code.co_freevars


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)
