"""`--check`: before a call, runs it plain and translated in copies of the process.

A fork copies every input, globals and random state included, and nothing that a copy does to its
memory reaches the program. A copy gives up rather than touch anything outside itself.
"""

from __future__ import annotations

import collections
import contextlib
import inspect
import io
import os
import pickle
import random
import signal
import stat
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, NoReturn

import numpy as np
import numpy.random  # or each copy would seed its own

from .._cfast import dispatch
from .._cfast.tensors import TensorBase
from .._events import RecompileWarning
from .._flags import set_flags
from ..jit.translate import Translated
from ..opcode_executor.sites import CodeSite
from .graphs import locate
from .observations import Observations, differences, observe
from .report import Check

EVERY_CALL_UP_TO = 16  # for each function and kind of arguments; after that, powers of two
_IDLE_SECONDS = 2.0
_WRITING = os.O_WRONLY | os.O_RDWR
_OUTSIDE = (
    *("subprocess.", "socket.", "shutil.", "sqlite3.", "ctypes.call", "builtins.input"),
    *("os.system", "os.exec", "os.fork", "os.spawn", "os.posix_spawn", "os.kill", "os.remove"),
    *("os.rename", "os.mkdir", "os.rmdir", "os.link", "os.symlink", "os.truncate", "os.ch"),
)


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


def _open_files() -> Iterator[tuple[int, bool]]:
    """Each descriptor, and whether it only reads a regular file."""
    import fcntl

    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            writes = fcntl.fcntl(descriptor, fcntl.F_GETFL) & _WRITING
            yield descriptor, stat.S_ISREG(os.fstat(descriptor).st_mode) and not writes


def _shares_memory() -> bool:
    """Whether a copy's writes could reach a mapped file or another process. Only Linux tells."""
    with contextlib.suppress(OSError), open("/proc/self/maps", "rb") as maps:
        return any(line.split()[1] == b"rw-s" and b"/sem." not in line for line in maps)
    return False


def _isolate(answer: Callable[[object], NoReturn], keep: int, audits: bool) -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor, is_harmless in list(_open_files()):
        if not is_harmless and descriptor != keep:
            os.dup2(nowhere, descriptor)
    sys.dont_write_bytecode = True
    busy_until = [time.process_time()]

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event.startswith(_OUTSIDE) or (event == "open" and args[2] & _WRITING):
            answer("it writes files or reaches outside the process")

    def watch_for_deadlock(*_: object) -> None:
        if time.process_time() - busy_until[0] < 0.001:
            answer("it waits for a thread or for input")
        busy_until[0] = time.process_time()

    if audits:  # the translated copy does the same, and may also need to run a compiler
        sys.addaudithook(audit)
        signal.signal(signal.SIGALRM, watch_for_deadlock)
        signal.setitimer(signal.ITIMER_REAL, _IDLE_SECONDS, _IDLE_SECONDS)


def _in_a_copy(site: CodeSite, state: list[Any], translated: bool) -> Observations | str:
    """What the call does, or why that cannot be known."""
    offsets = {fd: os.lseek(fd, 0, os.SEEK_CUR) for fd, harmless in _open_files() if harmless}
    (reader, writer), seeds = os.pipe(), random.getstate()

    def answer(outcome: object) -> NoReturn:
        try:
            pickle.dump(outcome, pipe)
            pipe.flush()
        finally:
            os._exit(0)

    with warnings.catch_warnings(action="ignore"):  # of forking a process that has threads
        child = os.fork()
    if not child:
        pipe = os.fdopen(writer, "wb")
        try:
            random.setstate(seeds)  # the module seeds itself anew in a child
            dispatch.observe(False, None)
            set_flags({"FLAGS_sot_disable": not translated})
            _isolate(answer, writer, audits=not translated)
            callee: Any = Translated(state[0], site.strict) if translated else state[0]
            if translated:
                callee._find_site = lambda code: site
            answer(_observe_call(state[0], state[1:], callee))
        except BaseException as error:
            answer(f"looking at its values raised {type(error).__name__}")
    os.close(writer)
    try:
        with open(reader, "rb") as answers:
            return pickle.load(answers)  # type: ignore[no-any-return]
    except (EOFError, pickle.UnpicklingError):
        return {"the process": "dead"} if translated else "it ends the process"
    finally:
        with contextlib.suppress(OSError):
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
        for descriptor, offset in offsets.items():  # a fork shares these
            os.lseek(descriptor, offset, os.SEEK_SET)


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
        if _shares_memory():
            return "the program has writable shared memory"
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
