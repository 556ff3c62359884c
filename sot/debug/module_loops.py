"""Compiles a script so that its top-level loops are functions, which the hook can take.

Such a function declares every name global, so the module sees all that it would have. A `try` or
a `with` goes into the function with its loop, so that no handler sees the extra frame.
"""

from __future__ import annotations

import ast
import sys
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType, TracebackType
from typing import Any

from ..opcode_executor.bytecode.flow import SEES_ALL_LOCALS

_NAME = "<module>"
_IS_FUNCTION = 1  # inspect.CO_OPTIMIZED, without the import
_SCOPES = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class _Loop:
    """A constant of the script's code, whose `function` the script calls in place of the loop."""

    def __init__(self, code: CodeType, scope: dict[str, Any]) -> None:
        self.__code__, self._function = code, FunctionType(code, scope)

    @property
    def function(self) -> FunctionType:
        if sampler := sys.modules.get("sot._cfast.frames.sampler"):
            sampler.look_now()
        return self._function


def _has_loop(node: ast.AST) -> bool:
    if isinstance(node, ast.For | ast.While):
        return True
    return not isinstance(node, _SCOPES | ast.expr) and any(
        map(_has_loop, ast.iter_child_nodes(node))
    )


def _loop_places(block: list[ast.stmt]) -> Iterator[tuple[list[ast.stmt], int]]:
    for index, statement in enumerate(block):
        if isinstance(statement, ast.If):
            yield from _loop_places(statement.body)
            yield from _loop_places(statement.orelse)
        elif _has_loop(statement):
            yield block, index


def _renamed(code: CodeType) -> CodeType:
    """Lambdas and comprehensions in the loop get the names that they would have in the module."""
    constants = tuple(_renamed(x) if isinstance(x, CodeType) else x for x in code.co_consts)
    name = code.co_qualname.removeprefix(f"{_NAME}.<locals>.")
    return code.replace(co_consts=constants, co_qualname=name)


def _as_function(statement: ast.stmt, futures: list[ast.stmt], filename: str) -> CodeType | None:
    def compiled(*body: ast.stmt) -> CodeType:
        definition: Any = ast.parse("def _(): pass").body[0]
        definition.name, definition.body = _NAME, list(body)
        module = ast.Module([*futures, ast.copy_location(definition, statement)], [])
        code = compile(ast.fix_missing_locations(module), filename, "exec", dont_inherit=True)
        return next(x for x in code.co_consts if isinstance(x, CodeType))

    try:
        code = compiled(statement)
        if not SEES_ALL_LOCALS.isdisjoint(code.co_names):
            return None
        if names := [x for x in (*code.co_varnames, *code.co_cellvars) if x.isidentifier()]:
            code = compiled(ast.Global(names), statement)
    except SyntaxError:  # `import *` and annotated names belong to a module
        return None
    return _renamed(code)


def _may_import_lazily(statement: ast.stmt, module: CodeType) -> bool:
    """From Python 3.15 a module's imports can be lazy, and a function's cannot."""
    is_on = (
        getattr(sys, "get_lazy_imports", str)() == "all" or "__lazy_modules__" in module.co_names
    )
    return is_on and any(isinstance(x, ast.Import | ast.ImportFrom) for x in ast.walk(statement))


def with_loops_as_functions(
    plain: CodeType, source: bytes | str, scope: dict[str, Any]
) -> CodeType:
    """Code that does what `plain` does, if it is run with `scope` as its globals."""
    try:
        return _rewrite(plain, source, scope)
    except (RecursionError, MemoryError):  # Python compiles deeper text than it does syntax trees
        return plain


def _rewrite(plain: CodeType, source: bytes | str, scope: dict[str, Any]) -> CodeType:
    filename = plain.co_filename
    with warnings.catch_warnings(action="ignore"):  # they have just been given
        module = ast.parse(source, filename)
        futures: list[ast.stmt] = [
            x for x in module.body if isinstance(x, ast.ImportFrom) and x.module == "__future__"
        ]
        loops = {}
        for block, index in _loop_places(module.body):
            if _may_import_lazily(statement := block[index], plain):
                continue
            if code := _as_function(statement, futures, filename):
                key = f"\0the loop at line {statement.lineno}"
                loops[key] = _Loop(code, scope)
                call = ast.Call(ast.Attribute(ast.Constant(key), "function", ast.Load()), [], [])
                block[index] = ast.Expr(call, lineno=statement.lineno, col_offset=0)
                block[index].end_lineno, block[index].end_col_offset = statement.lineno, 0
        if not loops:
            return plain
        code = compile(ast.fix_missing_locations(module), filename, "exec", dont_inherit=True)
    constants = (loops.get(x, x) if isinstance(x, str) else x for x in code.co_consts)
    return code.replace(co_consts=tuple(constants))


def is_loop_call(entry: TracebackType) -> bool:
    """Whether this entry of a traceback is only the script's call of one of its loops."""
    callee = entry.tb_next and entry.tb_next.tb_frame.f_code
    return bool(callee and callee.co_name == _NAME and callee.co_flags & _IS_FUNCTION)
