"""Rewrites a function's syntax tree, so that its control flow asks `runtime` what to do.

Statements stay in their own frame, on their own lines. An `if` becomes

    _sot_if_1 = _sot_flow.branch(test)
    if _sot_if_1.then(): ...
    if _sot_if_1.otherwise(): ...
    _sot_if_1.end()

so that one arm runs if the test is a Python value, and both are traced if it is a tensor. A jump
is Python's own unless it would leave a traced region. Then it is only noted, and the statements
after it run under the condition that nothing has jumped.
"""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

RUNTIME = "_sot"
_FLOW = "_sot_flow"
_ITEMS = "_sot_items"
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_READ_THE_FRAME = frozenset({"locals", "vars", "dir", "eval", "exec"})

Node = TypeVar("Node", bound=ast.AST)


def rewrite(node: ast.FunctionDef | ast.Lambda) -> ast.FunctionDef | ast.Lambda:
    """Changes the tree in place."""
    _rewrite_scope(node)
    return ast.fix_missing_locations(node)


def _rewrite_scope(node: ast.AST) -> None:
    if isinstance(node, ast.Lambda):
        node.body = _Rewriter(node).visit(node.body)
    elif isinstance(node, ast.FunctionDef):
        _Rewriter(node).function(node)
    elif not isinstance(node, ast.AsyncFunctionDef):  # of a class body, only the functions
        for child in ast.iter_child_nodes(node):
            _rewrite_scope(child)


def _at(place: ast.AST, node: Node) -> Node:
    """Give a new node the position of the user's. Of a block, that is its first line."""
    ast.copy_location(node, place)
    new: Any = node
    if new.end_lineno != new.lineno:  # a method call takes the line on which its name ends
        new.end_lineno, new.end_col_offset = new.lineno, new.col_offset
    return node


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _ask(place: ast.AST, owner: str, method: str, *arguments: ast.expr) -> ast.expr:
    function = ast.Attribute(_name(owner), method, ast.Load())
    return _at(place, ast.Call(function, list(arguments), []))


def _assign(name: str, value: ast.expr) -> ast.stmt:
    return _at(value, ast.Assign([ast.Name(name, ast.Store())], value))


def _when(test: ast.expr, body: list[ast.stmt]) -> ast.stmt:
    return _at(test, ast.If(test, body, []))


def _lambda(body: ast.expr, *parameters: str) -> ast.expr:
    arguments = ast.arguments([], [ast.arg(name) for name in parameters], None, [], [], None, [])
    return ast.Lambda(arguments, body)


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """The node and those within it, without the insides of functions and classes."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, _SCOPES):
            pending.extend(ast.iter_child_nodes(node))


def _may_jump(node: ast.AST, in_loop: bool = False) -> bool:
    """Whether the statement after this one may be skipped."""
    if isinstance(node, ast.Return | ast.Raise | ast.Assert):
        return True
    if isinstance(node, ast.Break | ast.Continue):
        return not in_loop
    if isinstance(node, (*_SCOPES, ast.expr)):
        return False
    body = node.body if isinstance(node, ast.For | ast.While) else ()
    return any(_may_jump(child, in_loop or child in body) for child in ast.iter_child_nodes(node))


def _can_wait(operands: Iterable[ast.expr]) -> bool:
    """Whether these mean the same inside a lambda."""
    return not any(
        isinstance(node, ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await)
        or (
            isinstance(node, ast.Call)
            and isinstance(node.func, ast.Name)
            and node.func.id in _READ_THE_FRAME
        )
        for operand in operands
        for node in _own_nodes(operand)
    )


def _names_in(function: ast.FunctionDef) -> list[str]:
    names: dict[str | None, None] = {}
    for node in itertools.chain.from_iterable(map(ast.walk, function.body)):
        if isinstance(node, ast.Name):
            names[node.id] = None
        elif isinstance(node, ast.alias):
            names[node.asname or node.name.partition(".")[0]] = None
        elif isinstance(node, ast.MatchMapping):
            names[node.rest] = None
        elif isinstance(node, ast.stmt | ast.pattern):
            names[getattr(node, "name", None)] = None
    return [name for name in names if isinstance(name, str)]


class _Rewriter(ast.NodeTransformer):
    """Rewrites the body of one function."""

    def __init__(self, function: ast.FunctionDef | ast.Lambda) -> None:
        positional = function.args.posonlyargs + function.args.args
        self.first_parameter = positional[0].arg if positional else None
        self.serials = itertools.count(1)
        self.loops: list[str] = []
        self.has_flow = False

    def function(self, node: ast.FunctionDef) -> None:
        start = 0 if ast.get_docstring(node, clean=False) is None else 1
        docstring, body = node.body[:start], node.body[start:]
        self.has_flow = any(
            isinstance(inner, ast.If | ast.While | ast.For | ast.Assert)
            for statement in body
            for inner in _own_nodes(statement)
        )
        if not self.has_flow:
            node.body = docstring + self.block(body)
            return
        # The lambda is never called. Its closure lets the flow read and set the variables.
        scope = _lambda(ast.Tuple([_name(name) for name in _names_in(node)], ast.Load()))
        if not isinstance(body[-1], ast.Return):
            body.append(_at(body[-1], ast.Return(None)))
        result = ast.Return(_ask(body[-1], _FLOW, "result"))
        begin = _assign(_FLOW, _ask(body[0], RUNTIME, "Flow", scope))
        node.body = [*docstring, begin, *self.block(body), _at(body[-1], result)]

    # Statements

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        done: list[ast.stmt] = []
        for position, statement in enumerate(statements, 1):
            may_jump = self.has_flow and _may_jump(statement)
            new = self.visit(statement)
            done += new if isinstance(new, list) else [new]
            if may_jump and statements[position:]:
                return done + self.unless_jumped(statement, statements[position:])
        return done

    def unless_jumped(self, place: ast.stmt, statements: list[ast.stmt]) -> list[ast.stmt]:
        return self.arms(_ask(place, _FLOW, "unless_jumped"), statements, [])

    def arms(self, branch: ast.expr, body: list[ast.stmt], other: list[ast.stmt]) -> list[ast.stmt]:
        name = f"_sot_if_{next(self.serials)}"
        done = [_assign(name, branch), _when(_ask(branch, name, "then"), self.block(body))]
        if other:
            done.append(_when(_ask(branch, name, "otherwise"), self.block(other)))
        return [*done, _at(branch, ast.Expr(_ask(branch, name, "end")))]

    def generic_visit(self, node: ast.AST) -> ast.AST:
        for field, value in ast.iter_fields(node):
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                setattr(node, field, self.block(value))
            elif isinstance(value, list):
                value[:] = [self.visit(v) if isinstance(v, ast.AST) else v for v in value]
            elif isinstance(value, ast.AST) and field != "annotation":
                setattr(node, field, self.visit(value))
        return node

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, _SCOPES):
            _rewrite_scope(node)
            return node
        return super().visit(node)

    def visit_If(self, node: ast.If) -> list[ast.stmt]:
        branch = _ask(node.test, _FLOW, "branch", self.test(node.test))
        return self.arms(branch, node.body, node.orelse)

    def visit_While(self, node: ast.While) -> list[ast.stmt]:
        name = f"_sot_loop_{next(self.serials)}"
        test = ast.BoolOp(ast.And(), [_ask(node.test, name, "going"), self.test(node.test)])
        node.test = _ask(node.test, name, "test", test)
        return self.loop(node, name)

    def visit_For(self, node: ast.For) -> list[ast.stmt]:
        name = f"_sot_loop_{next(self.serials)}"
        node.target = self.visit(node.target)
        node.iter = _ask(node.iter, name, "over", self.visit(node.iter))
        return self.loop(node, name)

    def loop(self, node: ast.For | ast.While, name: str) -> list[ast.stmt]:
        self.loops.append(name)
        node.body = self.block(node.body)
        self.loops.pop()
        end, other, node.orelse = _ask(node, name, "end"), node.orelse, []
        after: list[ast.stmt] = [_at(node, ast.Expr(end))]
        if other:
            after += self.arms(_ask(node, name, "unless_broken"), other, [])
        return [_assign(name, _ask(node, RUNTIME, "Loop", _name(_FLOW))), node, *after]

    def visit_Break(self, node: ast.Break) -> ast.stmt:
        return _when(_ask(node, self.loops[-1], "breaks"), [node])

    def visit_Continue(self, node: ast.Continue) -> ast.stmt:
        return _when(_ask(node, self.loops[-1], "continues"), [node])

    def visit_Return(self, node: ast.Return) -> ast.AST:
        if not self.has_flow:
            return self.generic_visit(node)
        value = self.visit(node.value or ast.Constant(None))
        node.value = _ask(node, _FLOW, "result")
        return _when(_ask(node, _FLOW, "returns", value), [node])

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        self.generic_visit(node)
        if not self.has_flow or node.exc is None:
            return node
        error, node.exc = node.exc, _ask(node, _FLOW, "error")
        return _when(_ask(node, _FLOW, "raises", error), [node])

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        error = _ask(node, RUNTIME, "AssertionError", *([node.msg] if node.msg else []))
        failed = _at(node, ast.UnaryOp(ast.Not(), node.test))
        check = ast.If(failed, [_at(node, ast.Raise(error, None))], [])
        return _when(_at(node, _name("__debug__")), self.visit_If(check))

    def visit_Try(self, node: ast.Try | ast.TryStar) -> ast.AST:
        other, node.orelse = node.orelse, []
        may_jump = self.has_flow and any(map(_may_jump, node.body))
        caught = [handler.type or _name("BaseException") for handler in node.handlers]
        ends = (handler.body[-1] for handler in node.handlers)
        recovered = [x for x, end in zip(caught, ends, strict=True) if type(end) is not ast.Raise]
        self.generic_visit(node)
        if caught and _can_wait(caught):
            kinds = (_lambda(ast.Tuple(each, ast.Load())) for each in (caught, recovered))
            catching = _ask(node, RUNTIME, "catching", *kinds)
            node.body = [_at(node, ast.With([ast.withitem(catching)], node.body))]
        node.orelse = self.unless_jumped(node, other) if other and may_jump else self.block(other)
        return node

    visit_TryStar = visit_Try

    # Expressions

    def test(self, node: ast.expr) -> ast.expr:
        """An expression of which only the truth matters, so its operands need not be alike."""
        if isinstance(node, ast.BoolOp) and _can_wait(node.values[1:]):
            truths = [_ask(value, RUNTIME, "truth", self.test(value)) for value in node.values]
            return self.short_circuit(node, truths)
        rewritten: ast.expr = self.visit(node)
        return rewritten

    def short_circuit(self, node: ast.BoolOp, operands: list[ast.expr]) -> ast.expr:
        helper = "and_" if isinstance(node.op, ast.And) else "or_"
        return _ask(node, RUNTIME, helper, operands[0], *map(_lambda, operands[1:]))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        if not _can_wait(node.values[1:]):
            return self.generic_visit(node)
        return self.short_circuit(node, [self.visit(value) for value in node.values])

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if not isinstance(node.op, ast.Not):
            return self.generic_visit(node)
        return _ask(node, RUNTIME, "not_", self.test(node.operand))

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        if not _can_wait([node.body, node.orelse]):
            return self.generic_visit(node)
        arms = _lambda(self.visit(node.body)), _lambda(self.visit(node.orelse))
        return _ask(node, RUNTIME, "choose", self.test(node.test), *arms)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        chained = len(node.ops) > 1 and _can_wait(node.comparators)
        self.generic_visit(node)
        if chained:
            links: list[ast.expr] = []
            for operator, operand in zip(node.ops, node.comparators, strict=True):
                comparison = _at(node, ast.Compare(_name("a"), [operator], [_name("b")]))
                links += _lambda(comparison, "a", "b"), _lambda(operand)
            return _ask(node, RUNTIME, "chain", node.left, *links)
        (operator, *others), right = node.ops, node.comparators[0]
        if not others and isinstance(operator, ast.In | ast.NotIn):
            holds = _ask(node, RUNTIME, "is_in", node.left, right)
        elif not others and isinstance(operator, ast.Is | ast.IsNot) and _is_none(right):
            holds = _ask(node, RUNTIME, "is_none", node.left)
        else:
            return node
        return (
            holds if isinstance(operator, ast.In | ast.Is) else _ask(node, RUNTIME, "not_", holds)
        )

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        function = node.func
        is_bare = not (node.args or node.keywords)
        if getattr(function, "id", None) == "super" and is_bare and self.first_parameter:
            # It may now be inside a lambda, where Python would not find these.
            implied = ast.Tuple([_name("__class__"), _name(self.first_parameter)], ast.Load())
            return _ask(node, RUNTIME, "super_", function, _lambda(implied))
        if not _is_helper(function):
            node.func = _ask(function, RUNTIME, "callee", function)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        node.value = _ask(node.value, RUNTIME, "indexable", node.value)
        return node

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> ast.AST:
        can_wait = _can_wait([node])
        self.generic_visit(node)
        if not can_wait:
            return node
        iterable, node.generators[0].iter = node.generators[0].iter, _name(_ITEMS)
        return _ask(node, RUNTIME, "collected", iterable, _lambda(node, _ITEMS))

    visit_GeneratorExp = visit_ListComp

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        is_text = isinstance(node.left, ast.Constant) and isinstance(node.left.value, str)
        self.generic_visit(node)
        if is_text and isinstance(node.op, ast.Mod):
            return _ask(node, RUNTIME, "interpolated", node.left, node.right)
        return node

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
        node.value = _ask(node.value, RUNTIME, "shown", self.visit(node.value))
        if node.format_spec:  # which must stay an f-string
            self.generic_visit(node.format_spec)
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        self.generic_visit(node)
        return _ask(node, RUNTIME, "marked", node)

    def visit_Yield(self, node: ast.Yield | ast.YieldFrom) -> ast.AST:
        self.generic_visit(node)
        if self.has_flow:
            node.value = _ask(node, _FLOW, "yields", node.value or ast.Constant(None))
        return node

    visit_YieldFrom = visit_Yield


def _is_none(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _is_helper(node: ast.expr) -> bool:
    return isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == RUNTIME
