"""`Tensor`, its tape and its functions. As in Paddle, each function is also a name here."""

import sys as _sys
import types as _types
import typing as _typing


class _Callable(_types.ModuleType):
    @staticmethod
    def __call__(*args: _typing.Any, **kwargs: _typing.Any) -> _typing.Any:
        """`paddle.tensor(data)` makes a tensor, as PyTorch's does."""
        return __getattr__("as_tensor")(*args, **kwargs)


_sys.modules[__name__].__class__ = _Callable


def __getattr__(name: str) -> _typing.Any:
    import importlib.util

    # A submodule that is being imported is looked for here first.
    if (
        name.isidentifier()
        and name[0] != "_"
        and not importlib.util.find_spec(f"{__name__}.{name}")
    ):
        importlib.import_module(f"{__name__}.methods")
        from .functions.creation import fill_constant
        from .functions.registry import FUNCTIONS

        globals().update(FUNCTIONS, fill_constant=fill_constant)
        if name in globals():
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    __getattr__("fill_constant")
    from .functions.registry import FUNCTIONS

    return [*FUNCTIONS, "fill_constant"]
