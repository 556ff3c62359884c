"""Finds the syntax tree of a function, and proves that the function was compiled from it."""

from __future__ import annotations
import __future__

import ast
import copy
import functools
import linecache
import sys
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any, NamedTuple

FUTURE_FLAGS = __future__.annotations.compiler_flag


class Definition(NamedTuple):
    node: ast.FunctionDef | ast.Lambda  # the caller's own copy
    class_name: str | None  # of the class that mangles its private names


def definition_of(function: FunctionType) -> Definition:
    """Raises OSError if there is no source, or if it is no longer the function's."""
    code = function.__code__
    text = ""
    for _ in range(2):  # linecache may hold a version from before a reload
        text = _read(function)
        if text and (found := _search(text, function)):
            return found
        linecache.checkcache(code.co_filename)
    place = f"{code.co_qualname} ({code.co_filename}, line {code.co_firstlineno})"
    if text and code.co_filename != "<string>":  # which may be the text of `python -c`
        raise OSError(
            f"the source of {place} has changed since it was imported. Reload the module, or use "
            "full_graph=False, which needs no source."
        )
    raise OSError(
        f"could not get the source code of {place}. Define it in a file or a notebook cell, or "
        "use full_graph=False, which needs no source."
    )


def compile_quietly(tree: ast.Module, like: CodeType) -> CodeType:
    """Compile as `like` was compiled, without repeating the warnings that the import gave."""
    with warnings.catch_warnings(action="ignore"):
        flags = like.co_flags & FUTURE_FLAGS
        code: CodeType = compile(tree, like.co_filename, "exec", flags, dont_inherit=True)
    return code


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """Every code object within this one, each before those within it."""
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from nested_code(constant)


def _read(function: FunctionType) -> str:
    """linecache knows encodings, line ends, zip files, notebook cells and doctests."""
    code = function.__code__
    lines = linecache.getlines(code.co_filename, function.__globals__)
    if not lines and hasattr(linecache, "_getlines_from_code"):  # the prompt, from Python 3.13
        lines = linecache._getlines_from_code(code)
    return "".join(lines).removeprefix("\ufeff")


@functools.lru_cache(maxsize=16)
def _parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def _search(text: str, function: FunctionType) -> Definition | None:
    code = function.__code__
    try:
        tree = _parse(text)
    except (SyntaxError, ValueError):
        return None
    wanted = _without_positions(code)
    for unit in _units(tree, text, function):
        try:
            twins = [
                other
                for other in nested_code(compile_quietly(unit, code))
                if other.co_qualname == code.co_qualname and _without_positions(other) == wanted
            ]
        except SyntaxError:
            continue
        if twins:  # an edit elsewhere may have moved it
            nearest = min(twins, key=lambda twin: abs(twin.co_firstlineno - code.co_firstlineno))
            return _locate(tree, code if code in twins else nearest)
    return None


def _units(tree: ast.Module, text: str, function: FunctionType) -> Iterator[ast.Module]:
    """What the compiler may have been given, the quickest to compile first."""
    line = function.__code__.co_firstlineno
    around = [node for node in tree.body if _first_line(node) <= line <= (node.end_lineno or 0)]
    imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    # A call of `module.name` compiles differently where the compiler can see the import.
    for body in (imports + around, around, tree.body):
        unit = ast.Module(body, [])
        if any(name.startswith("@py") for name in _all_names(function.__code__)):
            unit = _with_pytest_asserts(unit, text, function.__globals__)
        yield unit


def _all_names(code: CodeType) -> Iterator[str]:
    for each in (code, *nested_code(code)):
        yield from each.co_names


def _with_pytest_asserts(unit: ast.Module, text: str, namespace: dict[str, Any]) -> ast.Module:
    """pytest rewrites the asserts of a test module as it imports it."""
    unit = copy.deepcopy(unit)
    if rewriter := sys.modules.get("_pytest.assertion.rewrite"):
        config = getattr(namespace.get("__loader__"), "config", None)
        with warnings.catch_warnings(action="ignore"):
            rewriter.rewrite_asserts(unit, text.encode(), namespace.get("__file__"), config)
    return unit


def _without_positions(code: CodeType) -> CodeType:
    constants = tuple(
        _without_positions(item) if isinstance(item, CodeType) else item for item in code.co_consts
    )
    return code.replace(co_consts=constants, co_firstlineno=1, co_linetable=b"")


def _first_line(node: ast.stmt | ast.expr) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def _locate(tree: ast.Module, code: CodeType) -> Definition | None:
    found = None
    pending: list[tuple[ast.AST, str | None]] = [(tree, None)]
    while pending:  # outer before inner, so that the innermost lambda that fits wins
        node, class_name = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.Lambda) and _defines(node, code):
            found = Definition(node, class_name)
        for child in ast.iter_child_nodes(node):
            if getattr(child, "end_lineno", sys.maxsize) < code.co_firstlineno:
                continue
            inside = isinstance(node, ast.ClassDef) and child in node.body
            pending.append((child, getattr(node, "name", None) if inside else class_name))
    return found and Definition(copy.deepcopy(found.node), found.class_name)


def _defines(node: ast.FunctionDef | ast.Lambda, code: CodeType) -> bool:
    if _first_line(node) != code.co_firstlineno:
        return False
    if isinstance(node, ast.FunctionDef):
        return node.name == code.co_name
    body = node.body
    start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    spans = [
        ((line, column), (last_line, last_column))
        for line, last_line, column, last_column in code.co_positions()
        if column or last_column
    ]
    inside = [span for span in spans if start <= span[0] and span[1] <= end]
    # Some versions give the return instruction the position of the whole lambda.
    whole = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
    fits = bool(inside) and all(span in inside or span == whole for span in spans)
    return code.co_name == "<lambda>" and fits
