"""Context variables, among them the one behind `np.errstate`.

One that is set and reset within a graph is never touched. The rest are set when it is left.
"""

from __future__ import annotations

import contextvars
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy._core import umath

from ...._cfast.machine import fperrors
from ...._errors import Unsupported, WillRaise
from ...._missing import MISSING
from ....guards.sources import Source
from ...interpreter.values import Instance, Simulated, Table, Value
from ...protocols import constants
from ..registry import handles

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer

Variable = contextvars.ContextVar
_ERRSTATE = umath._extobj_contextvar
_MAKE_ERRSTATE: Any = umath._make_extobj
_MODES = ("ignore", "warn", "raise", "call", "print", "log")
# Deferred output must find these as they were, so they are left to Python.
_SEEN_BY_OUTPUT = ("format_options", "warnings_context")


def _errstate(*modes: str) -> Any:
    return _MAKE_ERRSTATE(**dict(zip(fperrors.KINDS, modes, strict=True)))


def _used_token(variable: Variable[Any], value: Any) -> contextvars.Token[Any]:
    token = variable.set(value)
    variable.reset(token)
    return token


class Errstate(Simulated):
    cls = type(_ERRSTATE.get())

    def __init__(self, modes: tuple[str, ...]) -> None:
        self.modes = modes

    def recipe(self) -> tuple[Value, ...]:
        return _errstate, *self.modes


class Token(Simulated):
    """A variable's new value. With `undoes`, it came from resetting a token from outside."""

    cls = contextvars.Token

    def __init__(self, variable: Instance, value: Value, undoes: Source | None = None) -> None:
        self.variable, self.value, self.undoes = variable, value, undoes
        self.is_used = False

    def recipe(self) -> tuple[Value, ...]:
        if self.undoes is not None:
            return Variable.reset, self.variable, self.undoes
        return _used_token if self.is_used else Variable.set, self.variable, self.value


def _latest(t: Tracer, variable: Value) -> Token | None:
    return next((token for token in reversed(t.tokens) if token.variable is variable), None)


def _is_errstate(t: Tracer, variable: Instance) -> bool:
    assert variable.source is not None
    return t.guards.same(variable.source, t.guards.constant(_ERRSTATE))


def _callers_modes(t: Tracer) -> tuple[str, ...]:
    return t.guards.pin(t.guards.call(fperrors.modes))  # type: ignore[no-any-return]


def _modes(t: Tracer) -> tuple[str, ...]:
    own = (token.value for token in reversed(t.tokens) if type(token.value) is Errstate)
    return next((state.modes for state in own), None) or _callers_modes(t)


def _change(t: Tracer, variable: Instance, tokens: tuple[Token, ...]) -> None:
    variable.changed = True
    t.safepoints.before_python()
    t.journal.set(t, "tokens", tokens)
    if _is_errstate(t, variable):
        raises = t.guards.pin(t.guards.call(fperrors.warnings_may_raise))
        own = None if _latest(t, variable) is None else fperrors.policy_of(_modes(t), raises)
        t.journal.set(t.graph, "callers_policy", fperrors.policy_of(_callers_modes(t), raises))
        t.journal.set(t.graph, "policy", own)


@handles(Variable.get)
def _get(t: Tracer, variable: Value, default: Value = MISSING, /) -> Value:
    if (token := _latest(t, variable)) is None:
        found = t.guards.call(
            _value_or_missing, variable.source, t.guards.constant(default is MISSING)
        )
        value = MISSING if t.guards.is_missing(found) else found
    elif token.undoes is None:
        value = token.value
    else:
        raise Unsupported("a context variable is read after it was reset")
    if value is MISSING and default is MISSING:
        raise WillRaise("a context variable has no value", LookupError)
    return default if value is MISSING else value


def _value_or_missing(variable: Variable[Any], uses_own_default: bool) -> Any:
    try:
        return variable.get() if uses_own_default else variable.get(MISSING)
    except LookupError:
        return MISSING


@handles(Variable.set)
def _set(t: Tracer, variable: Value, value: Value, /) -> Value:
    name = variable.source.value.name
    if _is_errstate(t, variable) != (type(value) is Errstate) or name in _SEEN_BY_OUTPUT:
        raise Unsupported(f"the context variable {name} is set")
    token = Token(variable, value)
    _change(t, variable, (*t.tokens, token))
    return token


@handles(Variable.reset)
def _reset(t: Tracer, variable: Value, token: Value, /) -> None:
    token = t.resolve(token)
    if token is _latest(t, variable) is not None:
        t.journal.set(token, "is_used", True)
        _change(t, variable, tuple(other for other in t.tokens if other is not token))
        return
    is_from_outside = type(token) is Instance and token.cls is contextvars.Token
    is_new = is_from_outside and not any(
        other.undoes and t.guards.same(other.undoes, token.source) for other in t.tokens
    )
    if not is_new or t.resolve(t.guards.attribute(token.source, "var")) is not variable:
        raise Unsupported("a context variable is reset out of order")
    value = None
    if _is_errstate(t, variable):
        value = Errstate(t.guards.pin(t.guards.call(fperrors.modes_before, token.source)))
    if variable.source.value.name in _SEEN_BY_OUTPUT or (value and value.modes is None):
        raise Unsupported("NumPy's settings are reset")
    _change(t, variable, (*t.tokens, Token(variable, value, token.source)))


@handles(_MAKE_ERRSTATE)
def _make_errstate(t: Tracer, /, *, all: Value = None, **wanted: Value) -> Errstate:
    default, modes = constants.of(t, all), dict(zip(fperrors.KINDS, _modes(t), strict=True))
    if not wanted.keys() <= modes.keys():
        raise Unsupported("np.errstate is given a callback or a buffer size")
    given = {kind: constants.of(t, wanted.get(kind)) for kind in modes}
    if any(mode is not None and mode not in _MODES for mode in (default, *given.values())):
        raise WillRaise("np.errstate is given an unknown mode")
    return Errstate(tuple(given[kind] or default or mode for kind, mode in modes.items()))


@handles(np.geterr)
def _geterr(t: Tracer, /) -> Value:
    return Table(dict(zip(fperrors.KINDS, _modes(t), strict=True)))


@handles(np.seterr)
def _seterr(t: Tracer, /, *args: Value, **wanted: Value) -> Value:
    positional = dict(zip(("all", *fperrors.KINDS), args, strict=False))
    if len(positional) < len(args) or positional.keys() & wanted.keys():
        raise WillRaise("np.seterr is given the wrong arguments")
    before = _geterr(t)
    _set(t, t.resolve(t.guards.constant(_ERRSTATE)), _make_errstate(t, **positional, **wanted))
    return before
