"""The base class for `unittest`."""

from __future__ import annotations

import functools
import inspect
import types
import unittest
from collections.abc import Callable
from typing import Any

from .modes import DEFAULT, MODES, in_mode, modes_of


class _Template:
    """A test as it was written. Loaders do not find it, but `super().test_x()` does."""

    def __init__(self, function: types.FunctionType) -> None:
        self.function = function

    def __get__(self, instance: object, owner: type) -> Any:
        return self if instance is None else types.MethodType(self.function, instance)


def _variant(function: Callable[..., Any], mode: str) -> Callable[..., Any]:
    @functools.wraps(function)
    def test(self: Any) -> Any:
        return function(self)

    test.__name__ += f"_{mode}"
    vars(test)["sot_mode"] = mode
    return test


class Dy2StTestBase(unittest.TestCase):
    """Each `test_x` of a subclass runs as `test_x_ast` and as `test_x_sot`.

    From `setUp` to `tearDown`, `to_static` then converts in that mode unless given `full_graph`.
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._make_tests()

    @classmethod
    def _make_tests(cls) -> None:
        members = {name: inspect.getattr_static(cls, name) for name in dir(cls)}
        tests = {}
        for name, member in members.items():
            function = member.function if isinstance(member, _Template) else member
            if hasattr(function, "sot_mode"):
                setattr(cls, name, None)  # made for a base class, or before a class decorator
            elif name.startswith("test") and isinstance(function, types.FunctionType):
                tests[name] = function
        for name, function in tests.items():
            setattr(cls, name, _Template(function))
            for mode in modes_of(function, cls):
                if f"{name}_{mode}" in tests:
                    raise TypeError(
                        f"{cls.__name__}.{name}_{mode} is also the name of {name} in one of the "
                        f"modes {', '.join(MODES)}; rename one of them"
                    )
                setattr(cls, f"{name}_{mode}", _variant(function, mode))

    @property
    def sot_mode(self) -> str:
        """The mode of the running test: "ast", "sot" or "default"."""
        return getattr(getattr(self, self._testMethodName, None), "sot_mode", DEFAULT)

    def run(self, result: unittest.TestResult | None = None) -> unittest.TestResult | None:
        with in_mode(self.sot_mode):
            return super().run(result)

    def debug(self) -> None:
        with in_mode(self.sot_mode):
            super().debug()
