"""Lets translated functions travel to other processes, and be traced only once in each."""

from __future__ import annotations

import functools
import gc
import sys
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, cast

from .._classes import is_static_type
from ..opcode_executor.bytecode.origin import is_library

_TWIN = "_pickled_twin"
_MOST_VISITS = 2000
_HOLDERS = (
    list,
    tuple,
    dict,
    CellType,
    MethodType,
    functools.partial,
    staticmethod,
    classmethod,
    property,
)


def find_by_name(module: str, qualified_name: str) -> Any:
    found: Any = sys.modules.get(module)
    for part in qualified_name.split("."):
        found = getattr(found, part, None)
    return found


def _may_go_by_value(module: str) -> bool:
    cloudpickle = sys.modules.get("cloudpickle")
    registered = cloudpickle.list_registry_pickle_by_value() if cloudpickle else ()
    return any(f"{module}.".startswith(f"{name}.") for name in ("__main__", *registered))


def twin(wrapper: Any) -> FunctionType:
    """A copy of the plain function that has a name of its own, since the wrapper took that one.

    `pickle` refers to it by that name, and `cloudpickle` takes it whole. A wrapper's class makes
    this its property `_pickled_twin`.
    """
    plain = wrapper._plain
    if type(plain) is not FunctionType:
        raise AttributeError(_TWIN)
    if wrapper._twin is None:
        wrapper._twin = FunctionType(plain.__code__, plain.__globals__, closure=plain.__closure__)
    copy: Any = functools.update_wrapper(wrapper._twin, plain)
    del copy.__wrapped__
    for name in ("__code__", "__defaults__", "__kwdefaults__"):
        setattr(copy, name, getattr(plain, name))
    copy.__qualname__ = f"{wrapper.__qualname__}.{_TWIN}"
    return cast(FunctionType, copy)


def reduce(wrapper: Any, make: Callable[..., Any], *options: Any) -> str | tuple[Any, ...]:
    """By name where it has taken its function's, and else as `make(plain, *options)`."""
    plain, name = wrapper._plain, getattr(wrapper, "__qualname__", "")
    if find_by_name(wrapper.__module__, name) is wrapper:
        if not (type(plain) is FunctionType and _may_go_by_value(wrapper.__module__)):
            return name
        plain = twin(wrapper)
    return rebuild, (make, plain, *options)


def rebuild(make: Callable[..., Any], plain: Any, *options: Any) -> Any:
    """Pickles name this function, so it must stay."""
    if type(plain) is FunctionType and plain.__qualname__.endswith(f".{_TWIN}"):
        name = plain.__qualname__.rpartition(".")[0]
        original = find_by_name(plain.__module__, name)
        if getattr(original, "_twin", None) is plain:
            return original
        plain.__qualname__ = name
    definitions = _share_code(plain)
    wrapper = make(plain, *options)
    if caller := getattr(wrapper, "_caller", None):
        # The key also keeps unpickled classes alive, so that cloudpickle finds them again.
        caller.__code__ = _first_seen(caller.__code__, *definitions)
    return wrapper


@functools.lru_cache(maxsize=512)
def _first_seen(code: CodeType, *what_equality_ignores: object) -> CodeType:
    return code


def _share_code(root: Any) -> list[object]:
    """A cache belongs to a code object, and each unpickling by value makes new ones.

    So swap those, in the callable and in what it uses, for equal ones that came earlier.
    Returns the code and the classes that it met.
    """
    pending, seen = [root], set[int]()
    definitions: list[object] = []
    while pending and len(seen) < _MOST_VISITS:
        value = pending.pop()
        cls = type(value)
        if id(value) in seen or issubclass(cls, ModuleType):
            continue
        seen.add(id(value))
        if cls is FunctionType:
            pending += _share_function_code(value)
            definitions.append(value.__code__)
        elif issubclass(cls, type):
            definitions.append(value)
            if not is_static_type(value) and _may_be_new(value):
                pending += [*vars(value).values(), *value.__bases__]
        elif not is_static_type(cls) or cls in _HOLDERS:
            parts = gc.get_referents(value)
            pending += parts if len(parts) < _MOST_VISITS else ()
    return definitions


def _may_be_new(cls: type) -> bool:
    module = cls.__module__
    return _may_go_by_value(module) or find_by_name(module, cls.__qualname__) is not cls


def _share_function_code(function: FunctionType) -> list[Any]:
    """Returns what the function uses."""
    code, scope = function.__code__, function.__globals__
    uses = [*(function.__closure__ or ()), *(function.__defaults__ or ())]
    module = sys.modules.get(scope.get("__name__", ""))
    if getattr(module, "__dict__", None) is scope or is_library(code):
        return uses  # it was imported, not unpickled
    function.__code__ = _first_seen(code, code.co_filename, code.co_qualname, code.co_linetable)
    return [*uses, *(value for name, value in scope.items() if not name.startswith("__"))]
