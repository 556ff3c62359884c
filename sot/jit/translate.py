"""`symbolic_translate`, and the object that it returns."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

import numpy as np

from .._cfast.frames import wrapper
from ..guards.sources import show
from ..opcode_executor.cache import sites
from . import pickling

F = TypeVar("F", bound=Callable[..., Any])

# What a wrapper keeps to itself: its state, and the metadata by which it is documented and pickled.
_OWN = {"_plain", "_strict", "_caller", "_family", "_twin", "__wrapped__", "__annotations__"}
_OWN.update(functools.WRAPPER_ASSIGNMENTS)
_TAKE_NO_ATTRIBUTES = (types.MethodType, types.BuiltinFunctionType)


def _calling(target: Callable[..., Any]) -> types.FunctionType:
    """A Python function for a callable that has none. Its own code object gives it a cache."""

    self = target  # reports name it as its own `__call__` would

    def call(*args: Any, **kwargs: Any) -> Any:
        return self(*args, **kwargs)

    is_named = issubclass(type(target), type) or type(target) is np.ufunc
    call.__code__ = call.__code__.replace(co_qualname=show(target if is_named else type(target)))
    return cast(types.FunctionType, call)


class Translated(wrapper.Wrapper):
    """Calls like the callable that it wraps, and shares its attributes."""

    _plain: Any = None
    _caller: Any = None
    _twin: types.FunctionType | None = None
    _pickled_twin = property(pickling.twin)
    _any_was_made = False  # which tells `sot explain` that the program chooses what to translate

    def __init__(self, plain: Callable[..., Any], strict: bool) -> None:
        if type(plain) is types.FunctionType:
            super().__init__(plain, plain, None)
        elif type(plain) is types.MethodType and type(plain.__func__) is types.FunctionType:
            super().__init__(plain, plain.__func__, plain.__self__)
        else:
            self._caller = _calling(plain)
            super().__init__(plain, self._caller, None)
        self._plain, self._strict = plain, strict
        functools.update_wrapper(self, plain, updated=())
        if not Translated._any_was_made:
            Translated._any_was_made = True

    def _find_site(self, code: types.CodeType) -> sites.CodeSite:
        return sites.root_site(code, self._strict)

    @property
    def __dict__(self) -> Any:  # type: ignore[override]
        return self._plain.__dict__

    def __getattr__(self, name: str) -> Any:
        return getattr(self._plain, name)

    def _keeps(self, name: str) -> bool:
        return name in _OWN or isinstance(self._plain, _TAKE_NO_ATTRIBUTES)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._keeps(name):
            object.__setattr__(self, name, value)
        else:
            setattr(self._plain, name, value)

    def __delattr__(self, name: str) -> None:
        if self._keeps(name):
            object.__delattr__(self, name)
        else:
            delattr(self._plain, name)

    def __repr__(self) -> str:
        return f"<translated {self._plain!r}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Translated:
        import copy

        plain = copy.deepcopy(self._plain, memo)
        return self if plain is self._plain else type(self)(plain, self._strict)

    def __reduce__(self) -> str | tuple[Any, ...]:
        return pickling.reduce(self, type(self), self._strict)


class TranslatedFunction(Translated):
    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)


wrapper.enable_fast_calls(Translated, False)
wrapper.enable_fast_calls(TranslatedFunction, True)


@overload
def symbolic_translate(fn: F, *, strict: bool = False) -> F: ...
@overload
def symbolic_translate(*, strict: bool = False) -> Callable[[F], F]: ...
def symbolic_translate(fn: Any = ..., *, strict: bool = False) -> Any:
    """Return a callable that does what `fn` does, with its NumPy work compiled.

    It is also a decorator, with or without arguments. With `strict`, a call raises
    `GraphBreakError` where it would otherwise run some part as plain Python.
    """
    if fn is ...:
        return functools.partial(symbolic_translate, strict=strict)
    if isinstance(fn, staticmethod | classmethod):
        return type(fn)(symbolic_translate(fn.__func__, strict=strict))
    if not callable(fn):
        raise TypeError(f"symbolic_translate needs a callable, not {type(fn).__name__}")
    if isinstance(fn, Translated):
        if fn._strict == strict:
            return fn
        fn = fn._plain
    binds = type(fn) is types.FunctionType or (
        hasattr(type(fn), "__get__") and not isinstance(fn, types.MethodType | functools.partial)
    )
    return (TranslatedFunction if binds else Translated)(fn, bool(strict))
