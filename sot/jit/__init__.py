"""The entry points of translation. Those for tensors are loaded on first use."""

import typing as _typing

if _typing.TYPE_CHECKING:
    from ._paddle import *  # noqa: F403
else:

    def __getattr__(name):
        from .._lazy import find

        return find(name, globals())

    def __dir__():
        from .._lazy import lazy_names

        return lazy_names(__name__)
