"""`--check`: before a call, runs it plain and translated in copies of the process."""

from __future__ import annotations

import collections
import contextlib
import inspect
import io
import os
import time
import warnings
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from .._cfast.tensors.tensors import TensorBase
from .._events import RecompileWarning
from .._flags import set_flags
from ..jit.translate import Translated
from ..opcode_executor.cache.sites import CodeSite
from .copies import ENDED, in_a_copy
from .graphs import locate
from .observations import Observations, differences, observe
from .report import Check

EVERY_CALL_UP_TO = 16  # for each function and kind of arguments; after that, powers of two


def _call(function: FunctionType, callee: Callable[..., Any], parameters: list[Any]) -> Any:
    code, rest = function.__code__, list(parameters)
    keywords = rest.pop() if code.co_flags & inspect.CO_VARKEYWORDS else {}
    extra = rest.pop() if code.co_flags & inspect.CO_VARARGS else ()
    named = zip(code.co_varnames[code.co_argcount :], rest[code.co_argcount :], strict=False)
    return callee(*rest[: code.co_argcount], *extra, **dict(named), **keywords)


def _differentiate(result: Any) -> None:
    """So that the gradients of the inputs and the parameters are compared too."""
    if isinstance(result, tuple | list | dict):
        for item in result.values() if isinstance(result, dict) else result:
            if isinstance(item, TensorBase):
                _differentiate(item)
    elif isinstance(result, TensorBase):
        tensor: Any = result
        if not tensor.stop_gradient:
            tensor.backward(retain_graph=True)


def _observe_call(function: FunctionType, parameters: list[Any], callee: Any) -> Observations:
    printed, code, values = io.StringIO(), function.__code__, {}
    with warnings.catch_warnings(record=True) as caught, contextlib.redirect_stdout(printed):
        warnings.filterwarnings("ignore", category=RecompileWarning)
        try:
            values["the result"] = _call(function, callee, parameters)
            _differentiate(values["the result"])
        except (Exception, SystemExit) as error:
            values["the exception"] = error
    values.update(zip(code.co_varnames, parameters, strict=False))
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):
            values[name] = cell.cell_contents
    values |= {f"global {k}": v for k, v in function.__globals__.items() if not k.startswith("__")}
    values["the printed lines"] = printed.getvalue().split("\n")
    values["the warnings"] = [f"{each.message} at line {each.lineno}" for each in caught]
    return observe(values)


def _in_a_copy(site: CodeSite, state: list[Any], translated: bool) -> Observations | str:
    """What the call does, or why that cannot be known."""

    def work() -> Observations:
        set_flags({"FLAGS_sot_disable": not translated})
        callee: Any = Translated(state[0], site.strict) if translated else state[0]
        if translated:
            callee._find_site = lambda code: site
        return _observe_call(state[0], state[1:], callee)

    # The translated copy does what the plain one has done, and may also need to run a compiler.
    outcome = in_a_copy(work, audits=not translated)
    return {"the process": "dead"} if translated and outcome == ENDED else outcome


def _kind(value: Any) -> object:
    return (value.dtype, value.shape) if type(value) is np.ndarray else id(type(value))


class Checker:
    """An observer for `Recording`. It stops comparing at the first difference."""

    def __init__(self) -> None:
        self.outcome, self.seconds, self._process = Check(), 0.0, os.getpid()
        self._calls: collections.Counter[object] = collections.Counter()

    def __call__(self, site: CodeSite, state: list[Any]) -> None:
        key = (site, len(site.entries), *map(_kind, state))
        self.outcome.calls += 1
        self._calls[key] = number = self._calls[key] + 1
        is_due = number <= EVERY_CALL_UP_TO or number.bit_count() == 1
        if is_due and self.outcome.difference is None and os.getpid() == self._process:
            self.seconds -= time.perf_counter()
            if why_not := self._compare(site, state):
                reason = f"{site.cache.name}: {why_not}"
                self.outcome.skipped[reason] = self.outcome.skipped.get(reason, 0) + 1
            self.seconds += time.perf_counter()

    def _compare(self, site: CodeSite, state: list[Any]) -> str | None:
        if isinstance(plain := _in_a_copy(site, state, translated=False), str):
            return plain
        if isinstance(translated := _in_a_copy(site, state, translated=True), str):
            return translated
        self.outcome.compared += 1
        if not (found := differences(plain, translated)):
            return None
        if isinstance(again := _in_a_copy(site, state, translated=False), str):
            return again
        unsteady = differences(plain, again)
        if steady := [sentence for path, sentence in found.items() if path not in unsteady]:
            called = f"call {self.outcome.calls:,}, of {site.cache.name} at {locate(site.where())}"
            self.outcome.difference = f"first difference in {called}: {steady[0]}"
            return None
        return f"{next(iter(found))} differs between two plain runs too"
