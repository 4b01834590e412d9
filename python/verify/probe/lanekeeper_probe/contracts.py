"""Reads a file's `# lane:` comments, and passes each value that is demanded or assumed through a hook."""

from __future__ import annotations

import ast
import io
import re
import tokenize
from typing import Iterator

from .channel import Channel
from .source import FUNCTIONS, Site, Source, hook, hook_statement, in_scope, reread

# Other tools' comments may come first. Prose that quotes a contract, and code that is commented out, are none.
COMMENT = re.compile(r"(?:#\s*(?:noqa|nosec|[^\s#]*:)[^#]*(?:#[^#]*)*?)??#\s*lane:([^#]*)")
COMPARED = ("replay", "replay same-cpu", "assume")
NOT_CODE = (tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT)


def instrument(source: Source, compiled: set[ast.AST], channel: Channel) -> None:
    contracts = dict(_contracts(source, channel))
    if contracts:
        _Instrumenter(source, compiled, channel, contracts).run()


def _contracts(source: Source, channel: Channel) -> Iterator[tuple[ast.stmt, str]]:
    statements = [node for node in ast.walk(source.tree) if isinstance(node, ast.stmt)]
    statements.sort(key=lambda node: (node.lineno, node.col_offset))
    tokens = list(tokenize.generate_tokens(io.StringIO(source.text).readline))
    for index, token in enumerate(tokens):
        if token.type != tokenize.COMMENT:
            continue
        line, column = token.start
        is_alone = not source.lines[line - 1][:column].strip()
        found = COMMENT.match(token.string)
        if not found:
            continue
        if is_alone:
            below = next(later for later in tokens[index:] if later.type not in NOT_CODE)
            statement = _starting_on(below.start[0], statements)
        else:
            statement = _ending_on(line, statements)
        kind = " ".join(found.group(1).split())
        if kind in COMPARED and statement is not None:
            yield statement, kind
        elif kind != "approx":
            channel.send("bad-contract", place=(source.path, line, column + 1, token.end[1] + 1))


def _first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])


def _starting_on(line: int, statements: list[ast.stmt]) -> ast.stmt | None:
    return next((node for node in statements if _first_line(node) <= line <= node.lineno), None)


def _ending_on(line: int, statements: list[ast.stmt]) -> ast.stmt | None:
    """The last statement that starts or ends on the line. Of one with a body, only the header counts."""
    for node in reversed(statements):
        body = getattr(node, "body", None)
        is_in_header = body and _first_line(node) <= line < _first_line(body[0])
        if is_in_header or line == node.lineno or (not body and line == node.end_lineno):
            return node
    return None


class _Instrumenter(ast.NodeTransformer):
    def __init__(self, source: Source, compiled: set[ast.AST], channel: Channel, contracts: dict[ast.stmt, str]):
        self._source = source
        self._compiled = compiled
        self._channel = channel
        self._contracts = contracts
        functions = [node for node in ast.walk(source.tree) if isinstance(node, FUNCTIONS)]
        self._function_of = {node: function for function in functions for node in in_scope(function)}
        # What a compiled function returns can only be seen where it is called, so these are its demands by its name.
        self._at_calls: dict[str, Site] = {}
        self._after: dict[ast.AST, ast.stmt] = {}

    def run(self) -> None:
        for statement, kind in self._contracts.items():
            site = self._source.site(statement)
            is_compiled = statement in self._compiled
            name = self._name(statement)
            self._channel.send("contract", site=site[0], place=site[1], name=name, kind=kind, is_compiled=is_compiled)
            if is_compiled:
                self._watch_calls(statement, site)
            else:
                self._watch(statement, site)
        self.visit(self._source.tree)

    def visit(self, node: ast.AST) -> ast.AST | list[ast.AST]:
        if node in self._compiled:
            return node
        self.generic_visit(node)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in self._at_calls:
            return hook("demand", node, self._at_calls[node.func.id], node)
        return [node, self._after[node]] if node in self._after else node

    def _name(self, statement: ast.stmt) -> str:
        if isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
            return statement.name
        if isinstance(statement, ast.Return) and statement in self._function_of:
            return self._function_of[statement].name
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
            return self._source.quote(statement.value.func)
        first = next((node for node in in_scope(statement) if isinstance(node, ast.expr)), None)
        return "statement" if first is None else self._source.quote(first)

    def _watch_calls(self, statement: ast.stmt, site: Site) -> None:
        function = statement if isinstance(statement, FUNCTIONS) else self._function_of.get(statement)
        if function is not None:
            returns = [node for node in in_scope(function) if isinstance(node, ast.Return)]
            if statement is function or returns == [statement]:
                self._at_calls[function.name] = site

    def _watch(self, statement: ast.stmt, site: Site) -> None:
        def demanded(value: ast.expr | None, at: ast.AST) -> ast.expr:
            return hook("demand", value or at, site, value)

        if isinstance(statement, FUNCTIONS):
            for node in list(in_scope(statement)):
                if isinstance(node, (ast.Return, ast.Yield)) and node.value is not None:
                    node.value = demanded(node.value, node)
        elif isinstance(statement, ast.Return):
            statement.value = demanded(statement.value, statement)
        elif isinstance(statement, (ast.Assign, ast.AnnAssign, ast.AugAssign)) and statement.value is not None:
            target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            # What is unpacked may be an iterator, and what is added is not the result.
            is_read_back = isinstance(statement, ast.AugAssign) or isinstance(target, (ast.Tuple, ast.List))
            assigned = reread(target) if is_read_back else None
            if assigned is None:
                statement.value = demanded(statement.value, statement)
            else:
                self._after[statement] = hook_statement("demand", statement, site, assigned)
        elif isinstance(statement, ast.Expr):
            if isinstance(statement.value, ast.Yield):
                statement.value.value = demanded(statement.value.value, statement)
            elif isinstance(statement.value, ast.Call):
                statement.value = demanded(_passed(statement.value, site), statement)
            else:
                statement.value = demanded(statement.value, statement)
        elif isinstance(statement, (ast.If, ast.While, ast.Assert)):
            statement.test = demanded(statement.test, statement)
        elif isinstance(statement, (ast.For, ast.AsyncFor)):
            item = reread(statement.target)
            if item is not None:
                statement.body.insert(0, hook_statement("demand", statement, site, item))


def _passed(call: ast.Call, site: Site) -> ast.expr:
    """An expression that makes the call and then gives its arguments, so that a buffer is seen once it is filled."""

    def passing(value: ast.expr) -> ast.expr:
        if isinstance(value, ast.Starred):
            value.value = passing(value.value)
        elif isinstance(value, ast.GeneratorExp):
            value.elt = passing(value.elt)
        else:
            return hook("passing", value, site, value)
        return value

    call.args = [passing(argument) for argument in call.args]
    for keyword in call.keywords:
        keyword.value = passing(keyword.value)
    if not call.args and isinstance(call.func, ast.Attribute):
        call.func.value = passing(call.func.value)
    return hook("passed", call, site, call)
