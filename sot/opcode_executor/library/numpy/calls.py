"""Turns a short rule into the handler of a library function that a plan calls as it is.

A rule has the function's own parameters, or those of them that are captured, and returns the
shape of the result or a list of shapes. It is given arrays of the graph, ints that may be
symbolic, and constants. The dtypes and the memory order are learnt from a run on samples.
"""

from __future__ import annotations

import contextvars
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .... import _reasons as reasons
from ...._cfast.machine.tripwire import WithoutWarnings
from ...._errors import Routine, Unsupported
from ....graph.arrays import Array
from ....graph.graph import Graph
from ....graph.symbolic import Shape, SymInt, hint
from ....guards.sources import Source
from ....ops import memory, routines
from ....ops.calls import ordinary
from ....ops.primitives import Result, is_numpys
from ...interpreter.values import ListValue, Number, Value, is_plain, type_of
from ...protocols import calls, constants, containers, numbers
from ..registry import handles_each
from . import arguments as read
from . import checks
from . import numbers as array_numbers

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer

Rule = Callable[..., Any]

# These decide the form of the result, and so are constants.
_FIXED = {"axis", "axes", "axis1", "axis2", "dtype", "deg", "ord"}
# Ints among these are sizes or positions, which a sample has no room for.
_SHAPES = {"size", "shape", "dims", "s", "reps", "pad_width"}
_SIZES = _SHAPES | {"n", "N", "M", "num", "bins", "minlength", "repeats"}
_POSITIONS = {"kth", "obj", "indices"}


class Entry(NamedTuple):
    rule: Rule
    writes: str | None = None  # the parameter that it changes, once it can no longer fail
    warns: bool = False  # through `warnings`, for some contents or sizes
    samples: dict[str, Any] | None = None  # a value, or a function of the shape, to fill one with
    fixed: Sequence[str] = ()  # more parameters that are constants
    sizes: Sequence[str] = ()  # and more that are sizes
    is_traced: bool = False  # where it can be; see `checks.py`
    shortcut: Any = None  # a faster function with the same results


ROUTINES: dict[Any, Entry] = {}
traced_graph = contextvars.ContextVar[Graph]("graph")  # for a rule that must assume something


def routine(*functions: Any, shape: Rule, **options: Any) -> None:
    """Capture these functions. The options are the fields of `Entry`."""
    ROUTINES.update(dict.fromkeys(functions, Entry(shape, **options)))
    handles_each(*functions)(_capture)


def _capture(t: Tracer, function: Any, /, *args: Value, **kwargs: Value) -> Value:
    entry = ROUTINES[function]
    if entry.is_traced:
        result = checks.try_tracing(t, function, args, kwargs)
        if result is not None:
            return result
    return call(t, function, entry, args, kwargs)


def dims(value: Any) -> Shape:
    """`np.shape`, for what a rule is given."""
    if isinstance(value, tuple | list):
        return (len(value), *(dims(value[0]) if value else ()))
    return value.shape if isinstance(value, Array) else ()


def _argument(t: Tracer, entry: Entry, value: Value, name: str) -> Any:
    """The value as `ops.calls.call` takes it. It keeps its type, which NumPy may go by."""
    value, parameter = t.resolve(value), _signature(entry.rule).parameters.get(name)
    is_flag = parameter is not None and type(parameter.default) is bool
    if is_flag or name in _FIXED or name in entry.fixed:
        return constants.of(t, value)
    if isinstance(value, tuple | ListValue):
        items = [t.resolve(item) for item in containers.items(t, value)]
        for item in items:
            if type_of(item) is int:
                numbers.to_index(t, item)  # it refuses one that could change the dtype
        sequence = tuple if type(value) is tuple else list
        return sequence(_argument(t, entry, item, name) for item in items)
    if type(value) is Number:
        return value.source
    if type(value) in (Array, SymInt) or is_plain(value) or numbers.is_known(value):
        return value
    if isinstance(value, np.ufunc) and is_numpys(value):
        return value
    read.operand(t, value)  # it has a better reason for a subclass or an odd dtype
    raise Unsupported(reasons.ARGUMENT.of(name))


def _class_of(argument: Any) -> type:
    return type(argument.value) if isinstance(argument, Source) else type_of(argument)


def _is_size(entry: Entry, argument: Any, name: str) -> bool:
    is_int = _class_of(argument) is int or issubclass(_class_of(argument), np.integer)
    return is_int and (name in _SIZES or name in entry.sizes)


def _for_rule(t: Tracer, entry: Entry, argument: Any, name: str) -> Any:
    if isinstance(argument, tuple | list):
        return type(argument)(_for_rule(t, entry, item, name) for item in argument)
    return read.index(t, argument) if _is_size(entry, argument, name) else argument


def _is_pythons(sample: Any) -> bool:
    if isinstance(sample, tuple | list):
        return all(map(_is_pythons, sample))
    return type(sample) in numbers.PYTHON_NUMBERS


def _sample(t: Tracer, function: Any, entry: Entry, value: Any, name: str) -> Any:
    if entry.samples and name in entry.samples and value is not None:
        model, shape = entry.samples[name], routines.sample_shape(dims(value))
        model = model(shape) if callable(model) else model
        dtype = value.dtype if isinstance(value, Array) and type(model) is int else None
        return np.full(shape, model, dtype) if shape else model
    invertible = "linalg" in str(getattr(function, "__module__", ""))
    if isinstance(value, tuple | list):
        items = type(value)(_sample(t, function, entry, item, name) for item in value)
        if type(value) is tuple or name in _SHAPES or np.ndarray in map(_class_of, value):
            return items
        model = routines.try_out(np.array, [items], {})  # a list of numbers is sampled as an array
        like = t.graph.new_array(ordinary(model.dtype), model.shape)
        sample = routines.sample(t.graph, like, invertible)
        return sample.tolist() if _is_pythons(items) else list(sample)
    value = value.value if isinstance(value, Source) else value
    if _is_size(entry, value, name):
        size = routines.SAMPLE_LENGTH if isinstance(value, Array) else hint(value)
        return type_of(value)(min(size, routines.SAMPLE_LENGTH))
    if isinstance(value, Array):
        return routines.sample(t.graph, value, invertible)
    if type(value) not in (int, SymInt) and not isinstance(value, np.integer):
        return value
    return hint(value) * (name not in _POSITIONS)


@functools.cache
def _signature(rule: Rule) -> inspect.Signature:
    return inspect.signature(rule)


def _names(rule: Rule, count: int, keywords: list[str], function: Any) -> list[str]:
    """The parameter that each argument is for."""
    try:
        bound = _signature(rule).bind(*range(count), **dict.fromkeys(keywords))
    except TypeError:
        raise Unsupported(f"{function.__name__} is called with these arguments") from None
    names: list[str] = []
    for name, given in bound.arguments.items():
        names += [name] * (len(given) if type(given) is tuple else type(given) is int)
    return names + keywords


def _argument_in(function: Any, result: Any, samples: list[Any], given: list[Any]) -> Array | None:
    """The array that the function hands back as it is, as `histogram` does with its edges."""
    for sample, array in zip(samples, given, strict=True):
        if type(result) is type(sample) is np.ndarray:
            if result is sample and sample.size > 1:
                return array  # type: ignore[no-any-return]
            if result is sample or result.base is sample or np.may_share_memory(result, sample):
                raise Unsupported(f"{function.__name__} returns the memory that it is given")
    return None


def _value(t: Tracer, result: Result) -> Value:
    if result.array or not result.source:
        return result.array
    is_number = type(result.source.value) in numbers.PYTHON_NUMBERS
    return Number(result.source) if is_number else t.resolve(result.source)


def _stored(t: Tracer, result: Array, out: Array) -> Array:
    if result.dtype.char != out.dtype.char:
        raise Unsupported("`out` would change the dtype that a function computes in")
    memory.check_exact_target(t.graph, out, result.shape)
    memory.store(t.graph, out, result)
    return out


def call(
    t: Tracer,
    function: Any,
    entry: Entry,
    args: tuple[Value, ...],
    kwargs: dict[str, Value],
    state: tuple[Source, Any] | None = None,
) -> Value:
    """`state` is a first argument that the call changes, and another to try the function on."""
    if t.is_block and t.can_stop and not entry.shortcut:  # it can make the call itself
        raise Routine(function.__name__)
    keywords = list(kwargs)
    names = _names(entry.rule, len(args), keywords, function)
    given = [
        _argument(t, entry, *pair) for pair in zip((*args, *kwargs.values()), names, strict=True)
    ]
    named = dict(zip(names, given, strict=True))
    if (out := named.get("out")) is not None:
        if state or type_of(out) is not np.ndarray:
            raise Unsupported(f"{function.__name__} is asked to write to an argument")
        given[names.index("out")] = None
    samples = [_sample(t, function, entry, *pair) for pair in zip(given, names, strict=True)]

    def split(values: list[Any], first: Any = ()) -> tuple[list[Any], dict[str, Any]]:
        return [*first, *values[: len(args)]], dict(zip(keywords, values[len(args) :], strict=True))

    writes = [named[entry.writes]] if entry.writes else []
    for target in writes:
        if type_of(target) is not np.ndarray:
            raise Unsupported(f"{function.__name__} changes something that is not an array")
        memory.check_target(t.graph, target, ())
    outcome = routines.try_out(function, *split(samples, state[1:] if state else ()))
    parts = outcome if isinstance(outcome, tuple) else (outcome,)
    passed_on = [_argument_in(function, part, samples, given) for part in parts]
    models = tuple(None if arg else part for part, arg in zip(parts, passed_on, strict=True))
    positional, by_name = split(
        [_for_rule(t, entry, *pair) for pair in zip(given, names, strict=True)]
    )
    token = traced_graph.set(t.graph)
    try:
        shape = entry.rule(*positional, **by_name)
    except (TypeError, ValueError, LookupError):
        raise Unsupported(f"{function.__name__} is given arguments of an unusual form") from None
    finally:
        traced_graph.reset(token)
    fastest = entry.shortcut or function
    results = routines.call_routine(
        t.graph,
        WithoutWarnings(fastest) if entry.warns else fastest,
        *split(given, state[:1] if state else ()),
        models if isinstance(outcome, tuple) else models[0],
        shape,
        array_numbers.guess(t),
        writes,
        has_effects=state is not None,
    )
    values = tuple(arg or _value(t, result) for result, arg in zip(results, passed_on, strict=True))
    if not isinstance(outcome, tuple):
        return values[0] if out is None else _stored(t, values[0], out)
    if type(outcome) is tuple:
        return values
    return calls.call(t, tuple.__new__, [t.guards.constant(type(outcome)), values])
