"""Calls that look up a setting which no path leads to. A program's guards make them again."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from .kinds import CONSTANTS, SINGLETONS
from .volatile import is_listed

# By module, as in `volatile.py`.
_GETTERS = {
    "logging": "isEnabledFor getEffectiveLevel",
    "sys": "getrecursionlimit getswitchinterval",
    "decimal": "getcontext",
    "threading": "current_thread active_count",
    "_thread": "get_ident locked",
    "posixpath": "abspath realpath expanduser expandvars",
    "numpy": "geterr get_printoptions",
    "sot": "get_num_threads",
}
_Cached = type(functools.cache(id))


class Query(NamedTuple):
    ask: functools.partial[Any]
    answer: Any
    text: str | None  # the answer's `repr`, or None if it has to be the very same object

    def holds(self) -> bool:
        answer = self.ask()
        return answer is self.answer if self.text is None else repr(answer) == self.text


def is_query(function: Any) -> bool:
    return type(function) is _Cached or is_listed(function, _GETTERS)


def asked(queries: list[Query], function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Make the call, and note it unless a guard would have to keep an object of the user's."""
    answer = function(*args, **kwargs)
    if all(isinstance(x, (*CONSTANTS, *SINGLETONS)) for x in (*args, *kwargs.values())):
        ask = functools.partial(function, *args, **kwargs)
        known = ((x.ask.func, x.ask.args, x.ask.keywords) for x in queries)
        if (function, args, kwargs) not in known:
            queries.append(Query(ask, answer, None if type(function) is _Cached else repr(answer)))
    return answer
