"""Calls that look up a setting which no path leads to. A program's guards make them again."""

from __future__ import annotations

import functools
import types
from typing import Any, NamedTuple

from .kinds import CONSTANTS, SINGLETONS, is_users_function
from .volatile import is_listed, is_volatile, module_of

# By module, as in `volatile.py`.
_GETTERS = {
    "logging": "isEnabledFor getEffectiveLevel",
    "decimal": "getcontext",
    "_thread": "locked",
    "posixpath": "abspath realpath expanduser expandvars",
    "numpy": "geterr get_printoptions",
    "sot": "get_num_threads",
}
# The functions of these modules see the state of the process or of the machine.
_SYSTEM = """os posix sys sysconfig gc tracemalloc resource signal _signal threading _thread
    multiprocessing asyncio _asyncio locale _locale platform socket _socket pwd grp getpass shutil
    tempfile time logging warnings importlib mimetypes select fcntl termios"""
_OF_THE_SYSTEM = frozenset(_SYSTEM.split())
_GETTING = ("get", "is", "current_", "active_", "cpu_count", "sched_get")
_NOT_GETTING = ("getpass", "getaddrinfo", "gethostby", "getfqdn", "getnameinfo", "getrandom")
# These depend on their arguments or on their caller, or what they read is guarded anyway.
_STEADY = ("_", "fs", "intern", "exc", "getenv", "getsizeof", "getrefcount", "getLogger", "walk")
_Cached = type(functools.cache(id))


class Query(NamedTuple):
    ask: functools.partial[Any]
    answer: Any
    text: str | None  # the answer's `repr`, or None if it has to be the very same object

    def holds(self) -> bool:
        answer = self.ask()
        return answer is self.answer if self.text is None else repr(answer) == self.text


def sees_the_system(function: Any) -> bool:
    """Whether it is a function of Python's whose result can change while no object does."""
    if (module := module_of(function)) not in _OF_THE_SYSTEM or is_users_function(function):
        return False
    owner = getattr(function, "__self__", None)
    # A method's object is guarded, except that multiprocessing's functions are methods.
    is_function = isinstance(owner, types.ModuleType | None) or module == "multiprocessing"
    return is_function and not function.__name__.startswith(_STEADY)


def is_query(function: Any) -> bool:
    if type(function) is _Cached or is_listed(function, _GETTERS):
        return True
    name = function.__name__ if sees_the_system(function) and not is_volatile(function) else ""
    return name.startswith(_GETTING) and not name.startswith(_NOT_GETTING)


def asked(queries: list[Query], function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Make the call, and note it unless a guard would have to keep an object of the user's."""
    answer = function(*args, **kwargs)
    if all(isinstance(x, (*CONSTANTS, *SINGLETONS)) for x in (*args, *kwargs.values())):
        ask = functools.partial(function, *args, **kwargs)
        known = ((x.ask.func, x.ask.args, x.ask.keywords) for x in queries)
        if (function, args, kwargs) not in known:
            queries.append(Query(ask, answer, None if type(function) is _Cached else repr(answer)))
    return answer
