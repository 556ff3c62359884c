"""Global names, and imports of modules that are already loaded."""

from __future__ import annotations

import builtins
import sys
import types
from typing import TYPE_CHECKING

from ..._errors import FirstUse, Unsupported, WillRaise
from ..._lazy import is_ours_to_load
from ..._missing import MISSING
from ..interpreter.values import Function, Instance, Table, Value, type_of
from . import attributes, constants, containers, operators

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer


def namespace(t: Tracer, function: Function, name: str) -> Table:
    table = t.resolve(t.guards.field(function.owner, name))
    if type(table) is not Table:
        raise Unsupported(f"the function's {name} is not a plain dict")
    return table


def load_global(t: Tracer, function: Function, name: str) -> Value:
    for scope in ("__globals__", "__builtins__"):
        value = containers.lookup(t, namespace(t, function, scope), name)
        if value is not MISSING:
            return value
    raise WillRaise(f"{name} is not defined", NameError)


def store_global(t: Tracer, function: Function, name: str, value: Value) -> None:
    scope = namespace(t, function, "__globals__")
    if value is MISSING and containers.lookup(t, scope, name) is MISSING:
        raise WillRaise(f"{name} is not defined", NameError)
    containers.store(t, scope, name, value)


def _loaded_module(t: Tracer, name: str) -> Value:
    modules = t.resolve(attributes.require(t, t.guards.constant(sys), "modules"))
    module = t.resolve(containers.find(t, modules, name)) if type(modules) is Table else None
    if type_of(module) is types.ModuleType:
        # Python waits for a module that another thread is still running.
        spec = attributes.require(t, module, "__spec__")
        is_loading = attributes.get(t, spec, "_initializing")
        if is_loading is MISSING or not operators.truth(t, is_loading):
            return module
    # Python loads a module once, after which the guard on its absence makes way for a new trace.
    is_optional = any(frame.code.has_except(frame.position) for frame in t.frames)
    raise (FirstUse if module is MISSING and not is_optional else Unsupported)(
        f"{name} is imported"
    )


def _is_imported_lazily(module: types.ModuleType, name: str) -> bool:
    return f"{vars(module).get('__name__')}.{name}" in vars(sys)["lazy_modules"]


def refuse_lazy_submodule(t: Tracer, module: Instance, name: str) -> None:
    """Reading a name that a package lacks may import it: in sot, and in any from Python 3.15."""
    if module.source is None:
        return
    if is_ours_to_load(module.source.value, name):
        raise FirstUse(f"{name} is loaded on first use")
    if not hasattr(sys, "lazy_modules"):
        return
    if t.guards.pin(t.guards.call(_is_imported_lazily, module.source, t.guards.constant(name))):
        raise FirstUse(f"{name} is imported lazily")


def _absolute_name(t: Tracer, function: Function, name: str, level: int) -> str:
    package = t.resolve(load_global(t, function, "__package__"))
    if type(package) is not str or not package or package.count(".") < level - 1:
        raise Unsupported("a relative import has no package")
    base = package.rsplit(".", level - 1)[0]
    return f"{base}.{name}" if name else base


def import_module(t: Tracer, function: Function, name: str, level: Value, names: Value) -> Value:
    """`__import__`, where it would only look things up."""
    level, names = constants.of(t, (level, names))
    importer = t.resolve(containers.lookup(t, namespace(t, function, "__builtins__"), "__import__"))
    if type(importer) is not types.BuiltinFunctionType or importer is not builtins.__import__:
        raise Unsupported("__import__ has been replaced")
    absolute = _absolute_name(t, function, name, level) if level else name
    module = _loaded_module(t, absolute)
    if not names:
        return _loaded_module(t, name.partition(".")[0])
    for wanted in names:
        if attributes.get_generic(t, module, wanted) is MISSING:
            if attributes.get_generic(t, module, "__path__") is not MISSING:
                _loaded_module(t, f"{absolute}.{wanted}")
            raise Unsupported(f"{wanted} is imported from {absolute}")
    return module
