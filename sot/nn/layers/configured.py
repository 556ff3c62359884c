"""The base of the layers that have no parameters, only the settings of a function."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..layer import Layer
from ..synonyms import rename, synonyms_for

_NO_DEFAULT = inspect.Parameter.empty
_ARGUMENTS = {"ksize": "kernel_size", "divisor": "divisor_override"}  # by Paddle's attributes

Setting = tuple[str, str, Any]  # an argument's name, the attribute that keeps it, and its default


def _constructor(owner: type, settings: tuple[Setting, ...]) -> Callable[..., None]:
    synonyms = synonyms_for([name for name, _, _ in settings])

    def __init__(self: Configured, *args: Any, **kwargs: Any) -> None:
        super(Configured, self).__init__()
        rename(kwargs, synonyms)
        for position, (name, attribute, default) in enumerate(settings):
            value = args[position] if position < len(args) else kwargs.pop(name, default)
            if value is _NO_DEFAULT:
                raise TypeError(f"{owner.__name__} needs the argument {name!r}")
            setattr(self, attribute, value)
        if kwargs or len(args) > len(settings):
            takes = ", ".join(name for name, _, _ in settings)
            extra = repr(next(iter(kwargs))) if kwargs else f"{len(args)} arguments"
            raise TypeError(f"{owner.__name__} takes {takes}, each once, and was given {extra}")

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    listed = [inspect.Parameter(name, kind, default=default) for name, _, default in settings]
    vars(__init__)["__signature__"] = inspect.Signature([inspect.Parameter("self", kind), *listed])
    return __init__


def _defaults_of(function: Any) -> dict[str, Any]:
    """Read from the code, since a hundred calls of `inspect.signature` would slow the import."""
    names, given = function.__code__.co_varnames, function.__defaults__ or ()
    needed = function.__code__.co_argcount - len(given)
    return dict(zip(names, (*[_NO_DEFAULT] * needed, *given), strict=False))


class Configured(Layer):
    """A subclass names a `function`, and the attributes that it `keeps`, as Paddle names them.

    Its arguments are named after those attributes, and have the function's defaults.
    """

    _sot_settings: tuple[Setting, ...] = ()

    def __init_subclass__(
        cls, function: Callable[..., Any] | None = None, keeps: str = "", **options: Any
    ) -> None:
        super().__init_subclass__(**options)
        if function is not None:
            defaults = {"name": None, **_defaults_of(inspect.unwrap(function))}
            names = {each: _ARGUMENTS.get(each, each.removeprefix("_")) for each in keeps.split()}
            cls._sot_settings = tuple((name, each, defaults[name]) for each, name in names.items())
            cls.__init__ = _constructor(cls, cls._sot_settings)  # type: ignore[method-assign]

    if TYPE_CHECKING:

        def __init__(self, *args: Any, **kwargs: Any) -> None: ...

        def __getattr__(self, name: str) -> Any: ...

    def extra_repr(self) -> str:
        given = ((name, getattr(self, each), usual) for name, each, usual in self._sot_settings)
        return ", ".join(f"{name}={x}" for name, x, usual in given if x is not usual)
