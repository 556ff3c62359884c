"""Puts a reason in the user's terms, by finding the expression in the source that it is about.

This reads and parses files, so it is imported only when somebody asks for a reason's text.
"""

from __future__ import annotations

import ast
import functools
import linecache
import re
import warnings

from . import _reasons as reasons
from ._events import Span
from ._reasons import Reason

_LONGEST = 60  # characters of an expression
_DRAW = re.compile(r"\b(random|rng)\.\w+\(")


@functools.lru_cache(maxsize=16)
def _parse(source: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):  # the import has given them
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


def parse_file(filename: str) -> ast.Module:
    """Empty if the source is gone, or is no longer Python."""
    return _parse("".join(linecache.getlines(filename)))


def _contains(node: ast.AST, span: Span) -> bool:
    if not isinstance(node, ast.stmt | ast.expr):  # such as an argument list, which has no place
        return any(_contains(child, span) for child in ast.iter_child_nodes(node))
    line, end_line, column, end_column = span
    end = node.end_lineno or 0, node.end_col_offset or 0
    return (node.lineno, node.col_offset) <= (line, column) and (end_line, end_column) <= end


def _nodes_around(filename: str, span: Span | None) -> list[ast.AST]:
    """From the module inwards."""
    path: list[ast.AST] = [parse_file(filename)]
    while span and (inner := [x for x in ast.iter_child_nodes(path[-1]) if _contains(x, span)]):
        path.append(inner[0])
    return path


def _subject(path: list[ast.AST]) -> ast.AST:
    """What to quote. Some Pythons place a jump, or the step of a loop, at the whole statement."""
    match node := path[-1]:
        case ast.If() | ast.While() | ast.Assert() | ast.IfExp():
            return node.test
        case ast.For():
            return node.iter
        case ast.With():
            return node.items[0].context_expr
        case ast.Match():
            return node.subject
        case _ if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            return next(each for each in reversed(path) if isinstance(each, ast.stmt))
    return node


def _text(filename: str, node: ast.AST) -> str:
    source = "".join(linecache.getlines(filename))
    lines = (ast.get_source_segment(source, node) or "").split("\n")
    text = " ".join(line.strip() for line in (lines if isinstance(node, ast.expr) else lines[:1]))
    if isinstance(node, ast.Call) and (len(text) > _LONGEST or len(lines) > 1):
        return f"{_text(filename, node.func)}(...)"
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 3]}..."


def expression(filename: str, span: Span | None) -> str:
    return _text(filename, _subject(_nodes_around(filename, span)))


def _kind_of_branch(path: list[ast.AST]) -> Reason:
    """np.where is no help to a branch that raises, leaves a loop, or is inside a built-in."""
    for node, inner in zip(path[::-1], [None, *path[::-1]], strict=False):
        if inner is not None and inner is not getattr(node, "test", inner):
            break
        match node:
            case ast.Assert() | ast.If(body=[*_, ast.Raise()]):
                return reasons.ARRAY_CHECK
            case ast.While() | ast.If(body=[*_, ast.Break() | ast.Continue()]):
                break
            case ast.If() | ast.IfExp():
                is_random = _DRAW.search(ast.unparse(node.test))
                return reasons.RANDOM_BRANCH if is_random else reasons.ARRAY_BRANCH
    return reasons.ARRAY_CONTENTS


def word(reason: Reason, filename: str, span: Span | None, function: str) -> tuple[Reason, str]:
    """The reason, made more exact where the form of the source tells more, and its sentence."""
    path = _nodes_around(filename, span)
    subject = _subject(path)
    if reason == reasons.ARRAY_BRANCH and len(path) > 1:
        reason = _kind_of_branch(path)
    return reason, reason.about(_text(filename, subject))
