"""Gives a function its rewritten twin, which has the same globals, cells and defaults."""

from __future__ import annotations

import ast
import functools
import weakref
from types import CellType, CodeType, FunctionType, ModuleType
from typing import NamedTuple

from .rewrite import RUNTIME, rewrite
from .source import Definition, compile_quietly, definition_of, nested_code


class _Rewritten(NamedTuple):
    code: CodeType
    original: weakref.ref[CodeType]  # whose death removes this from the cache


# By identity: code objects from different files can be equal.
_cache: dict[int, _Rewritten] = {}


def is_rewritten(function: FunctionType) -> bool:
    return RUNTIME in function.__code__.co_freevars


def rewritten_source(function: FunctionType) -> str:
    node = rewrite(definition_of(function).node)
    if isinstance(node, ast.FunctionDef):
        node.decorator_list = []
    return ast.unparse(node) + "\n"


def convert(function: FunctionType, runtime: ModuleType) -> FunctionType:
    """Raises OSError if the function's source is missing or has changed."""
    original, key = function.__code__, id(function.__code__)
    if key not in _cache:
        code = _compile(definition_of(function), original)
        _cache[key] = _Rewritten(code, weakref.ref(original, functools.partial(_cache.pop, key)))
    code = _cache[key].code
    cells = dict(zip(original.co_freevars, function.__closure__ or (), strict=True))
    cells[RUNTIME] = CellType(runtime)
    closure = tuple(cells.get(name, CellType()) for name in code.co_freevars)
    twin = FunctionType(
        code, function.__globals__, function.__name__, function.__defaults__, closure
    )
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin


def _compile(definition: Definition, original: CodeType) -> CodeType:
    """Compile it inside a function that has its free variables and a class that mangles alike.

    Neither of those is ever run, and so no decorator, default or annotation is evaluated again.
    """
    node = rewrite(definition.node)
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    for part in ast.walk(node.args):
        if isinstance(part, ast.arg):
            part.annotation = None
    if isinstance(node, ast.FunctionDef):
        node.decorator_list, node.returns = [], None
        vars(node)["type_params"] = []  # those in use are free variables by now

    owner = definition.class_name or "_"  # a name of underscores mangles nothing
    free = [name for name in (*original.co_freevars, RUNTIME) if name != "__class__"]
    declaration = "pass" if owner in free else f"global {owner}"
    module = ast.parse(f"def outer({', '.join(free)}):\n {declaration}\n class {owner}: pass")
    holder = next(part for part in ast.walk(module) if isinstance(part, ast.ClassDef))
    holder.body = [
        ast.copy_location(ast.Expr(node), node) if isinstance(node, ast.Lambda) else node
    ]
    _, _, code, *_ = nested_code(compile_quietly(module, original))
    return _renamed(code, code.co_qualname, original.co_qualname)


def _renamed(code: CodeType, old: str, new: str) -> CodeType:
    constants = tuple(
        _renamed(item, old, new) if isinstance(item, CodeType) else item for item in code.co_consts
    )
    return code.replace(co_consts=constants, co_qualname=code.co_qualname.replace(old, new, 1))
