"""Calls whose result comes from outside the process or is random, so that no guard can check it."""

from __future__ import annotations

import builtins
import io
import types
from typing import Any

from .kinds import is_generator
from .names import uses_in

# By module. A method counts by its own name, whichever class of that module has it.
_VOLATILE = {
    "time": """time time_ns perf_counter perf_counter_ns monotonic monotonic_ns process_time
        process_time_ns thread_time clock_gettime localtime gmtime strftime ctime""",
    "datetime": "now utcnow today",
    "builtins": "input",
    "io": "open",
    "_io": "open",
    "posix": "urandom getrandom listdir scandir stat getcwd getpid access read times",
    "genericpath": "exists lexists isfile isdir islink getsize getmtime getatime getctime samefile",
    "posixpath": "lexists islink ismount",
    "pathlib": """exists is_file is_dir is_symlink open read_text read_bytes iterdir glob rglob stat
        lstat readlink resolve absolute cwd home""",
    "glob": "glob iglob",
    "subprocess": "run check_output getoutput",
    "uuid": "uuid1 uuid4",
    "secrets": "token_bytes token_hex randbelow",
    "numpy": "load loadtxt genfromtxt fromfile",
    "sot": "load",
}
_READING = ("read", "__next__", "peek", "tell", "getvalue")
_FUNCTIONS = (types.FunctionType, types.BuiltinFunctionType, types.MethodType)


def is_volatile(function: Any) -> bool:
    if isinstance(function, _FUNCTIONS[1:]) and isinstance(function.__self__, io.IOBase):
        return getattr(function, "__name__", "").startswith(_READING)
    return is_listed(function, _VOLATILE)


def is_listed(function: Any, table: dict[str, str]) -> bool:
    """`table` has the names of functions and methods by their top-level module."""
    names = table.get(module_of(function), "").split()
    return bool(names) and getattr(function, "__name__", None) in names


def module_of(function: Any) -> str:
    """The top-level module of a function or a method, and "" for any other callable."""
    if not isinstance(function, _FUNCTIONS):
        return ""
    owner = getattr(function, "__self__", None)
    module = function.__module__ or getattr(owner, "__module__", type(owner).__module__)
    return str(module).partition(".")[0]


def generator_of(function: Any) -> Any:
    """The random generator that this is a method of, if it is one."""
    owner = function.__self__ if isinstance(function, _FUNCTIONS[1:]) else None
    return owner if is_generator(owner) else None


def named_volatile(function: types.FunctionType) -> Any:
    """A volatile function that this one names. For code that runs without being rewritten."""
    names = [name for name in uses_in(function.__code__) if name.isidentifier()]
    found = [function.__globals__.get(name, vars(builtins).get(name)) for name in names]
    for value in found[:]:
        if isinstance(value, types.ModuleType):
            found += map(vars(value).get, names)
    return next(filter(is_volatile, found), None)
