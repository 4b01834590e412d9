"""Rewrites a module so that each of its expressions, stores and tests calls a hook of the `Tracer`.

Every loop, function, comprehension and lambda also keeps its plain form, and switches to that once it is hot.
"""

from __future__ import annotations

import ast
from copy import deepcopy
from typing import Any

from .effects import effects_of, is_harmless, jumps_out, slice_of
from .source import FUNCTIONS, Site, Source, bound_names, hook, hook_name, hook_statement, in_scope, reread

LOOPS = (ast.For, ast.AsyncFor, ast.While)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
PATHS = (ast.Name, ast.Attribute, ast.Subscript)
COMPUTED = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Await, ast.JoinedStr)
DISPLAYS = (ast.List, ast.Tuple, ast.Set, ast.Dict)
# These count as stores, since reading a whole container after each would take quadratic time.
STORING_METHODS = frozenset(
    [
        "add",
        "append",
        "appendleft",
        "discard",
        "extend",
        "insert",
        "pop",
        "popitem",
        "popleft",
        "put",
        "remove",
        "setdefault",
        "update",
    ]
)
UNINITIALISED = ("empty", "empty_like", "new_empty")


def instrument(source: Source, compiled: set[ast.AST]) -> None:
    tree = source.tree
    start = int(ast.get_docstring(tree) is not None)
    while start < len(tree.body) and getattr(tree.body[start], "module", None) == "__future__":
        start += 1
    if start < len(tree.body):
        first, last = tree.body[start], tree.body[-1]
        enter = hook_statement("enter", first, source.site(first))
        body = _Rewriter(source, compiled, first).statements(tree.body[start:])
        tree.body[start:] = [enter, *body, hook_statement("leave", last)]


class _Rewriter:
    def __init__(self, source: Source, compiled: set[ast.AST], statement: ast.stmt) -> None:
        self._source = source
        self._compiled = compiled
        self._statement = statement

    def _site(self, expression: ast.expr | None = None) -> Site:
        return self._source.site(self._statement, expression)

    def statements(self, nodes: list[ast.stmt]) -> list[ast.stmt]:
        outer = self._statement
        rewritten = []
        for node in nodes:
            self._statement = node
            rewritten += [node] if node in self._compiled else self._rewrite(node)
        self._statement = outer
        return rewritten

    def _rewrite(self, node: ast.stmt) -> list[ast.stmt]:
        if isinstance(node, FUNCTIONS):
            self._function(node)
        elif isinstance(node, LOOPS):
            return self._loop(node)
        elif isinstance(node, ast.If):
            return self._branch(node)
        elif isinstance(node, (ast.Assign, ast.AnnAssign, ast.AugAssign)):
            return self._assignment(node)
        elif isinstance(node, ast.Return):
            if node.value is not None:
                node.value = self._observed("returned", node.value, self._expression(node.value))
        elif isinstance(node, ast.Expr):
            node.value = self._expression(node.value, is_discarded=True)
        elif isinstance(node, (ast.With, ast.AsyncWith)):
            bound = []
            for item in node.items:
                item.context_expr = self._expression(item.context_expr)
                bound += self._bound(item.optional_vars) if item.optional_vars else []
            node.body = [*bound, *self.statements(node.body)]
            return [hook_statement("start", node), node]
        else:
            # This is `class`, `try` or `match`, or has no statements in it.
            for holder in [node, *getattr(node, "handlers", []), *getattr(node, "cases", [])]:
                for field in ("body", "orelse", "finalbody"):
                    if hasattr(holder, field):
                        setattr(holder, field, self.statements(getattr(holder, field)))
        return [node]

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        start = int(ast.get_docstring(node) is not None)
        body = node.body[start:]
        if body:
            first = body[0]
            enter = hook("enter", first, self._site())
            plain = _plain(body)
            traced = ast.Try(self.statements(body), [], [], [hook_statement("leave", body[-1])])
            node.body[start:] = [ast.copy_location(ast.If(enter, [traced], plain), first)]

    def _branch(self, node: ast.If) -> list[ast.stmt]:
        site = self._site()
        written = {name: None for effect in effects_of(node) for name in effect.writes if isinstance(name, str)}
        close = hook_statement("close", node, site, tuple(written), jumps_out(node))
        arm = node
        while True:
            self._statement = arm
            arm.test = self._observed("tested", arm.test, self._expression(arm.test))
            arm.body = self.statements(arm.body)
            if len(arm.orelse) != 1 or not isinstance(arm.orelse[0], ast.If):
                break
            arm = arm.orelse[0]
        arm.orelse = self.statements(arm.orelse)
        return [hook_statement("open", node, site), node, close]

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> list[ast.stmt]:
        site = self._site()
        summary = self._summary(node)
        close = hook_statement("close_loop", node, site, summary, jumps_out(node))
        plain = _plain(node.body)
        bound = []
        if isinstance(node, ast.While):
            written = deepcopy(node.test)
            node.test = self._gated(self._observed("tested", node.test, self._expression(node.test)), written)
        else:
            node.iter = hook("iterated", node.iter, site, self._expression(node.iter))
            bound = self._bound(node.target)
        step = hook("step", node, site, summary)
        node.body = [ast.copy_location(ast.If(step, [*bound, *self.statements(node.body)], plain), node)]
        node.orelse = self.statements(node.orelse)
        return [hook_statement("open", node, site), node, close]

    def _summary(self, loop: ast.stmt) -> tuple[object, ...]:
        """A `Written` for each thing that the loop may write."""
        effects = list(effects_of(loop))
        summary = []
        for written in {name: None for effect in effects for name in effect.writes}:
            reaching = slice_of(written, effects)
            suspects = [effect.statement for effect in reaching if effect.can_be_origin]
            suspect = next((statement for statement in suspects if not isinstance(statement, LOOPS)), loop)
            reads = sorted({name for effect in reaching for name in effect.reads})
            summary.append((written, self._source.site(suspect), tuple(reads)))
        return tuple(summary)

    def _assignment(self, node: ast.Assign | ast.AnnAssign | ast.AugAssign) -> list[ast.stmt]:
        if node.value is None:
            return [node]
        node.value = self._expression(node.value)
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        before: list[ast.stmt] = []
        after: list[ast.stmt] = []
        if isinstance(node, ast.AugAssign):
            reader = reread(node.target)
            if reader is not None:
                after.append(hook_statement("updated", node, self._site(), deepcopy(reader)))
                before.append(ast.copy_location(ast.Expr(self._expression(reader)), node))
        elif all(isinstance(target, ast.Name) for target in targets):
            return [node]
        for target in targets:
            if isinstance(target, (ast.Tuple, ast.List)):
                after += self._bound(target)
            self._hold_containers(target)
        return [hook_statement("start", node), *before, node, *after, hook_statement("stored", node)]

    def _bound(self, target: ast.expr) -> list[ast.stmt]:
        return [ast.copy_location(ast.Expr(call), target) for call in self._bound_calls(target)]

    def _bound_calls(self, target: ast.expr) -> list[ast.expr]:
        return [hook("bound", name, self._site(name), ast.Name(name.id, ast.Load())) for name in bound_names(target)]

    def _hold_containers(self, target: ast.expr) -> None:
        """Hands the tracer each object on the way to what is stored, without reading any."""
        if isinstance(target, (ast.Tuple, ast.List)):
            for element in target.elts:
                self._hold_containers(element)
        elif isinstance(target, (ast.Attribute, ast.Subscript)):
            self._hold_containers(target.value)
            target.value = hook("container", target.value, target.value)
            if isinstance(target, ast.Subscript):
                target.slice = self._index(target.slice)

    def _observed(self, name: str, at: ast.expr, value: ast.expr, *more: object) -> ast.expr:
        return hook(name, at, hook("begin", at, self._site(at)), value, *more)

    def _gated(self, traced: ast.expr, plain: ast.expr) -> ast.expr:
        return ast.copy_location(ast.IfExp(hook("is_cool", plain, self._site()), traced, plain), plain)

    def _repeated(self, node: ast.expr) -> ast.expr:
        plain = deepcopy(node)
        return self._gated(self._expression(node), plain)

    def _expression(self, node: ast.expr, *, is_discarded: bool = False, is_receiver: bool = False) -> ast.expr:
        if isinstance(node, ast.Name):
            return hook("read", node, self._site(node), node)
        if isinstance(node, (ast.Attribute, ast.Subscript)):
            value = self._expression(node.value, is_receiver=is_receiver)
            node.value = hook("container", value, value) if is_receiver else value
            if isinstance(node, ast.Subscript):
                node.slice = self._index(node.slice)
            return self._observed("selected", node, node)
        if isinstance(node, ast.Call):
            return self._own_hook(node) if hook_name(node) else self._call(node, is_discarded)
        if isinstance(node, COMPREHENSIONS):
            self._comprehension(node)
            return self._observed("computed", node, node)
        if isinstance(node, ast.Lambda):
            if not any(isinstance(inner, ast.Yield) for inner in in_scope(node)):
                node.body = self._repeated(node.body)
        elif isinstance(node, ast.Yield) and node.value is not None:
            node.value = self._observed("yielded", node.value, self._expression(node.value))
        elif isinstance(node, (ast.NamedExpr, ast.FormattedValue, ast.Starred, ast.YieldFrom)):
            node.value = self._expression(node.value)
        elif isinstance(node, (*COMPUTED, *DISPLAYS)):
            _map_children(node, self._expression)
            return self._observed("computed", node, node)
        return node

    def _index(self, node: Any) -> Any:
        # Python 3.8 has two more kinds of node here, which are no expressions.
        if isinstance(node, (ast.Slice, ast.Tuple)) or not isinstance(node, ast.expr):
            _map_children(node, self._index)
            return node
        return self._expression(node)

    def _own_hook(self, node: ast.Call) -> ast.expr:
        site, value = node.args
        node.args[1] = self._expression(value, is_discarded=hook_name(node) == "passed")
        if hook_name(node) == "demand":
            node.args[1] = self._observed("demanded", node, node.args[1], ast.literal_eval(site))
        return node

    def _call(self, node: ast.Call, is_discarded: bool) -> ast.expr:
        name = node.func.attr if isinstance(node.func, ast.Attribute) else getattr(node.func, "id", "")
        is_store = isinstance(node.func, ast.Attribute) and name in STORING_METHODS
        may_change_operands = not is_store and not is_harmless(node)

        def operand(value: ast.expr, *, is_receiver: bool = False) -> ast.expr:
            traced = self._expression(value, is_receiver=is_receiver)
            if may_change_operands and isinstance(value, PATHS):
                return hook("operand", value, self._site(node), traced)
            return hook("container", value, traced) if is_receiver else traced

        if isinstance(node.func, ast.Attribute):
            node.func.value = operand(node.func.value, is_receiver=True)
        else:
            node.func = self._expression(node.func)
        node.args = [operand(argument) for argument in node.args]
        for keyword in node.keywords:
            keyword.value = operand(keyword.value)
        call = hook("zeroed", node, node) if name in UNINITIALISED else node
        return self._observed("called", node, call, is_store, is_discarded)

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> None:
        for index, clause in enumerate(node.generators):
            clause.iter = self._repeated(clause.iter) if index else self._expression(clause.iter)
            bound = [
                self._gated(call, ast.copy_location(ast.Constant(True), call))
                for call in self._bound_calls(clause.target)
            ]
            clause.ifs = [*bound, *map(self._repeated, clause.ifs)]
        if isinstance(node, ast.DictComp):
            node.key = self._repeated(node.key)
            node.value = self._repeated(node.value)
        else:
            node.elt = self._repeated(node.elt)


def _map_children(node: ast.AST, rewrite: Any) -> None:
    def child(value: object) -> object:
        is_operand = isinstance(value, ast.expr) or type(value).__name__ in ("Slice", "Index")
        return rewrite(value) if is_operand else value

    for field, value in ast.iter_fields(node):
        setattr(node, field, [child(item) for item in value] if isinstance(value, list) else child(value))


class _Undeclarer(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, (ast.Global, ast.Nonlocal)):
            return ast.copy_location(ast.Pass(), node)
        return node if isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.expr)) else self.generic_visit(node)


def _plain(body: list[ast.stmt]) -> list[ast.stmt]:
    """A copy to follow the traced statements. Python refuses a declaration that comes after a use of its name."""
    copy = ast.Module(deepcopy(body), [])
    _Undeclarer().visit(copy)
    return copy.body
