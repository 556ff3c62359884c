"""Folds a generator expression and the built-in that consumes it into one plain function.

`sum(x * x for x in xs)` becomes a function with a loop and a total. Blocks can inline that, and
Python can take over anywhere in it, neither of which holds for a generator. It is compiled from the
expression's source, once that has been seen to give the bytecode that is running.

`min(xs, key=f)` becomes such a function too, so that `f` is inlined.
"""

from __future__ import annotations

import ast
import dis
import linecache
import math
import re
from types import CodeType
from typing import Any

from ..._cfast.machine.generic import sort_by
from .consumer_loops import Consumer

# What the built-in itself does has no frame in Python, so an error from there forgets this one.
_TEMPLATE = """
def folded(items, {options}):
    own = None
    try:
{before}
        for item in items:
            try:
{step}
            except BaseException as error:
                own = error
                raise
            item = None
        own = True
{after}
    except BaseException as error:
        if own is error or own is True or {is_all_own}:
            error.__traceback__ = error.__traceback__.tb_next
        elif isinstance(error, StopIteration):
            raise RuntimeError("generator raised StopIteration") from error
        own = item = rank = best = top = ranks = found = None  # a callee's frame keeps this one
        raise
"""
# What the text may name. They become constants, since the user's module may have others so named.
_BUILTINS = {
    each.__name__: each
    for each in (
        *(type, int, bool, float, complex, tuple, abs, isinstance, sum, min, max),
        *(list, sort_by, math.isfinite),
        *(BaseException, StopIteration, RuntimeError),
    )
}
_MAY_WARN = re.compile(r"\\|[\d.](if|else|or|and|in|is|not|for)\b")  # as it is parsed again
_SEES_FRAME = {"dir", "locals", "vars", "eval", "exec"}
_ANY_FORM = {"PUSH_NULL", "PRECALL", "EXTENDED_ARG", "NOP"}


def _needs_its_own_code(node: ast.AST) -> bool:
    """It binds a name outside, looks at its frame, or would draw the compiler's warning again."""
    if isinstance(node, ast.Compare) and {ast.Is, ast.IsNot} & {*map(type, node.ops)}:
        return not all(
            isinstance(side, ast.Name | ast.Attribute | ast.Subscript | ast.Call)
            or (isinstance(side, ast.Constant) and isinstance(side.value, bool | None))
            for side in (node.left, *node.comparators)
        )
    return isinstance(node, ast.NamedExpr) or (
        isinstance(node, ast.Name) and node.id in _SEES_FRAME
    )


def _parse(filename: str, span: Any) -> ast.GeneratorExp | None:
    """It keeps its lines and columns, which count bytes."""
    first, last, start, end = span
    lines = [line.encode() for line in linecache.getlines(filename)[first - 1 : last]]
    if len(lines) <= last - first:
        return None
    lines[-1] = lines[-1][:end]
    text = b"".join(lines)[start:].decode(errors="replace")
    if _MAY_WARN.search(text):
        return None
    try:
        padding = "\n" * (first - 1) + " " * (start - (first == 1))
        expression = ast.parse(f"({padding}{text})", mode="eval").body
    except SyntaxError:
        return None
    stays = any(map(_needs_its_own_code, ast.walk(expression)))
    return expression if isinstance(expression, ast.GeneratorExp) and not stays else None


def _inner_codes(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _compile(statement: ast.stmt, like: CodeType) -> CodeType:
    """The code that a statement defines, within a function that has the free names of `like`."""
    module: Any = ast.parse("def outer(): pass")
    module.body[0].args.args = [ast.arg(name) for name in like.co_freevars]
    module.body[0].body = [statement]
    compiled = compile(ast.fix_missing_locations(module), like.co_filename, "exec", 0, True)
    return _inner_codes(_inner_codes(compiled)[0])[0]


def _meaning(code: CodeType) -> list[Any]:
    """Python spells a call otherwise if its module has imported the name before the dot."""

    steps = [step for step in dis.get_instructions(code) if step.opname not in _ANY_FORM]

    def operand(step: dis.Instruction) -> Any:
        if isinstance(step.argval, CodeType):
            return _meaning(step.argval)
        if step.opcode in dis.hasjrel:
            return sum(other.offset < step.argval for other in steps)
        return type(step.argval), repr(step.argval)

    return [
        (step.opname.replace("METHOD", "ATTR").removesuffix("_BORROW"), operand(step))
        for step in steps
    ]


class _Private(ast.NodeTransformer):
    """Gives the template names that no program can have, and the position of the call."""

    def __init__(self, span: Any) -> None:
        self.span = span

    def visit(self, node: Any) -> Any:
        if isinstance(node, ast.Name) and node.id in _BUILTINS:
            # `fold` swaps this text for the built-in. Calling it bare would draw a warning.
            node = ast.IfExp(ast.Constant(True), ast.Constant(f"\0{node.id}"), ast.Constant(None))
        if field := {ast.Name: "id", ast.arg: "arg", ast.ExceptHandler: "name"}.get(type(node)):
            setattr(node, field, f".{getattr(node, field)}")
        if "lineno" in node._attributes:
            node.lineno, _, node.col_offset, _ = self.span
            node.end_lineno, node.end_col_offset = node.lineno, node.col_offset
        return self.generic_visit(node)


def _definition(expression: ast.GeneratorExp | None, consumer: Consumer, span: Any) -> ast.stmt:
    def indented(text: str, depth: int) -> str:
        return "\n".join(" " * 4 * depth + line for line in text.splitlines())

    text = _TEMPLATE.format(
        options=", ".join(consumer.options),
        before=indented(consumer.before, 2),
        is_all_own=expression is None,
        step=indented(consumer.step, 4),
        after=indented(consumer.after, 2),
    )
    definition = _Private(span).visit(ast.parse(text).body[0])
    if expression is None:
        return definition  # type: ignore[no-any-return]
    attempt = next(x for x in definition.body if isinstance(x, ast.Try))
    model: Any = next(x for x in attempt.body if isinstance(x, ast.For))
    body: list[ast.stmt] = [ast.Assign([model.target], expression.elt), *model.body]
    ast.copy_location(body[0], expression.elt)
    for clause in reversed(expression.generators):
        for test in reversed(clause.ifs):
            body = [ast.copy_location(ast.If(test, body, []), test)]
        items = model.iter if clause is expression.generators[0] else clause.iter
        body = [ast.copy_location(ast.For(clause.target, items, body, []), expression)]
    attempt.body[attempt.body.index(model)] = body[0]
    return definition  # type: ignore[no-any-return]


def fold(code: CodeType, span: Any, consumer: Consumer, call_span: Any) -> CodeType | None:
    """`code` is that of the expression at `span`. The result takes its iterator and its closure."""
    if span is None or call_span is None or not (expression := _parse(code.co_filename, span)):
        return None
    expression.generators[0].iter = ast.Tuple([], ast.Load())
    try:
        if _meaning(_compile(ast.Expr(expression), code)) != _meaning(code):
            return None
        folded = _compile(_definition(expression, consumer, call_span), code)
    except (SyntaxError, ValueError):  # `dis` cannot show an int of thousands of digits
        return None
    ours, theirs = _inner_codes(folded), _inner_codes(code)
    if [x.co_freevars for x in (folded, *ours)] != [x.co_freevars for x in (code, *theirs)]:
        return None
    return _finished(folded, code)


def loop_with_key(caller: CodeType, consumer: Consumer, call_span: Any) -> CodeType:
    """For a consumer of any iterable, which stands in the source of `caller`."""
    return _finished(_compile(_definition(None, consumer, call_span), caller), caller)


def _finished(folded: CodeType, like: CodeType) -> CodeType:
    originals = iter(_inner_codes(like))

    def real(constant: Any) -> Any:
        if isinstance(constant, CodeType):
            return next(originals)
        is_marked = type(constant) is str and constant.startswith("\0")
        return _BUILTINS.get(constant[1:], constant) if is_marked else constant

    constants = tuple(map(real, folded.co_consts))
    return folded.replace(co_consts=constants, co_name=like.co_name, co_qualname=like.co_qualname)
