"""Traces one call of a function into a program, and the guards under which it may be run again."""

from __future__ import annotations

import copy
import functools
import inspect
import types
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._cfast.machine.entry import Entry
from .._cfast.machine.guards import instance_dict
from .._cfast.tensors.tensors import wrap
from .._missing import MISSING
from ..graph.symbolic import Shape, SymInt, hint, never_negative
from ..nn import Layer
from ..program.errors import Dygraph2StaticException
from ..program.numbers import Number
from ..program.placeholders import Placeholder
from ..program.schedule import pruned
from ..program.shapes import unknown_size
from ..program.steps import (
    Compute,
    Input,
    Place,
    Program,
    Region,
    TensorType,
    Value,
    leaves_of,
    substitute,
    walk,
)
from ..tensor import dtypes
from ..tensor.core import Tensor
from ..tensor.state import state, switched_to
from . import runtime
from .convert import convert, is_rewritten
from .kinds import SEQUENCES, has_state
from .lists import has_items, pack
from .reporting import annotate, unbound_error, users_frames
from .state import Contents, Holder, changed_keys
from .trace import Trace, Wrappers
from .training import Gradients, check_delegated
from .watching import Watch

FreeSizes = dict[int, tuple[int | None, ...]]


class Store(NamedTuple):
    """The tensors that a call leaves in one holder from outside."""

    holder: Holder
    contents: Contents  # as the call leaves it, with examples in the place of placeholders
    examples: dict[Value, Tensor]
    replaced: list[Any]  # what was there before


class Squeeze(NamedTuple):
    """A free size that `squeeze` drops if it is 1, so that later ranks differ."""

    place: Place | None
    # The (input, axis) pairs of whose sizes it is the product. None if it comes about otherwise.
    factors: frozenset[tuple[int, int]] | None
    is_first: bool  # in its tensor, as a batch is


class TracedCall(NamedTuple):
    program: Program
    entry: Entry | None  # gives the inputs for a later call, unless this one is `unsteady`
    inputs: tuple[Any, ...]  # for this call
    arguments: int  # how many of the inputs, from the first, are tensors among the arguments
    outputs: dict[int, TensorType]  # of the tensors, by their positions among the flat results
    returns_numbers: bool  # that the program computes
    unsteady: str | None  # what it read that will be different in the next call
    draw: Place | None  # where it took a random number from Python or NumPy
    choices: list[Place | None]  # where the program is only right for some sizes or numbers
    squeezes: list[Squeeze]
    stores: list[Store]  # only if it is being saved
    trains: bool  # the program has an optimiser take a step, or uses the tensors' `grad`
    free_number: int  # no value has this number, or a higher one


def trace_call(
    roots: tuple[Any, ...], free_sizes: FreeSizes, wrappers: Wrappers, is_saving: bool
) -> TracedCall:
    """`roots` are a callable, its arguments and its keyword arguments.

    `free_sizes` has, by the id of an argument, its shape with None for each size that may vary.
    """
    trace = Trace(runtime, wrappers, is_saving)
    trace.gradients = Gradients()
    trace.has_free_sizes = any(None in shape for shape in free_sizes.values())
    try:
        return _traced(trace, roots, free_sizes)
    except Dygraph2StaticException:
        trace.outside.restore()  # since the call may be traced again, with fixed sizes
        raise
    finally:
        trace.forget()


def _traced(trace: Trace, roots: tuple[Any, ...], free_sizes: FreeSizes) -> TracedCall:
    function, args, kwargs = roots
    if type(function) is types.FunctionType and not is_rewritten(function):
        convert(function, runtime)  # here the lack of source is an error
    with switched_to(trace, state.grad_enabled):
        lifted = _Arguments(trace, free_sizes)
        args, kwargs = lifted.lift(args), lifted.lift(kwargs)
        arguments = len(trace.captured)
        trace.outside.extend([function, *args, *kwargs.values()])
        try:
            result = runtime.callee(function)(*args, **kwargs)
            trace.check_innermost(trace.regions[0])
            trace.check_copies()
            check_delegated(trace)
            if trace.refusal:
                raise Dygraph2StaticException(trace.refusal)
            body = _finish(trace, result)
            stores = list(_stores(trace)) if trace.is_saving else []
        except Exception as error:
            if (clearer := unbound_error(error, trace)) is not None:
                raise clearer.with_traceback(users_frames(error)) from None
            annotate(error, trace)
            error.__traceback__ = users_frames(error)
            raise
        finally:
            _take_back_stand_ins(trace)
            trace.at_the_end.close()
        flat = list(_flattened(result))
        outputs = {i: trace.type_of(x) for i, x in enumerate(flat) if isinstance(x, Tensor)}

    watch = Watch(trace, roots, parameter_names(function))
    objects = tuple(real for real, _ in trace.captured.values())
    inputs = tuple(
        Input(value, watch.name_of(real) or f"constant{value.number}", lifted.type_of(real))
        for real, value in trace.captured.values()
    )
    try:
        entry = None if (unsteady := watch.unsteady()) else watch.entry(objects, free_sizes)
    finally:
        watch.guards.release()
    guesses = (x for x in walk(body) if isinstance(x, Compute) and x.function == "expect")
    choices = [guess.place for guess in guesses if guess.output not in trace.checks]
    findings = (
        Number in map(type, flat),
        unsteady,
        trace.draw,
        choices,
        list(_squeezes(trace, body, lifted.shapes)),
        stores,
        bool(trace.delegated) or trace.gradients.are_used,
        trace.new_value().number,
    )
    return TracedCall(Program(inputs, body), entry, objects, arguments, outputs, *findings)


def _squeezes(trace: Trace, body: Region, shapes: list[Shape]) -> Iterator[Squeeze]:
    axes = {
        symbols[0]: (position, axis)
        for position, shape in enumerate(shapes)
        for axis, size in enumerate(shape)
        if isinstance(size, SymInt)
        for symbols in size.terms
    }
    for step in walk(body):
        if not isinstance(step, Compute):
            continue
        for axis, size in enumerate(trace.squeezed.get(step.output, ())):
            if size is None or (never_negative(size) and sum(size.terms.values()) > 1):
                continue
            symbols, *rest = size.terms
            is_product = not rest and axes.keys() >= set(symbols)
            factors = frozenset(axes[symbol] for symbol in symbols) if is_product else None
            yield Squeeze(step.place, factors, axis == 0)


def _flattened(result: Any, above: tuple[int, ...] = ()) -> Iterator[Any]:
    """In the order of a saved model's outputs."""
    if not (
        isinstance(result, tuple | list | dict)
        or (has_state(result) and not isinstance(result, Layer))
    ):
        yield from () if result is None else (result,)
    elif id(result) not in above:
        parts = result if isinstance(result, tuple) else Holder(result).read().values()
        attributes = {} if isinstance(result, tuple | list | dict) else instance_dict(result) or {}
        for part in (*parts, *attributes.values()):
            yield from _flattened(part, (*above, id(result)))


def parameter_names(function: Any) -> Sequence[str]:
    """Of the positional parameters that the caller gives."""
    # Not from `inspect.signature`, which from Python 3.14 evaluates the annotations.
    target: Any = function.forward if isinstance(function, Layer) else function
    target, skipped = getattr(target, "dygraph_function", target), 0
    while isinstance(target, functools.partial | types.MethodType):
        if isinstance(target, types.MethodType):
            skipped, target = skipped + 1, target.__func__
        else:
            skipped, target = skipped + len(target.args), target.func
    code = getattr(inspect.unwrap(target), "__code__", None)
    return code.co_varnames[skipped : code.co_argcount] if code else ()


class _Arguments:
    """Puts placeholders in the place of tensors and arrays, in copies of their containers."""

    def __init__(self, trace: Trace, free_sizes: FreeSizes) -> None:
        self.trace, self.free_sizes = trace, free_sizes
        self.done: dict[int, Any] = {}
        self.shapes: list[Shape] = []  # of the tensors and arrays, in their order

    def lift(self, value: Any) -> Any:
        if id(value) not in self.done:
            self.done[id(value)] = value  # for a container that holds itself
            self.done[id(value)] = self._lift(value)
        return self.done[id(value)]

    def _lift(self, value: Any) -> Any:
        trace = self.trace
        if isinstance(value, Tensor):
            twin = trace.twin(value, self._shape(value))
            twin.__dict__ = vars(value)
            # A subclass, such as Parameter, has attributes that a placeholder lacks.
            return twin if type(value) is Tensor or id(value) in self.free_sizes else value
        if type(value) is np.ndarray and value.dtype in dtypes.BY_NUMPY:
            tensor = trace.placeholder(dtypes.numpy_dtype(value.dtype), self._shape(value), True)
            return trace.define_by_library(tensor, "sot.to_tensor", trace.capture(value))
        if not isinstance(value, tuple | list | dict):
            return value
        old = dict(enumerate(value)) if isinstance(value, tuple) else Holder(value).read()
        new = {key: self.lift(item) for key, item in old.items()}
        if not changed_keys(old, new):
            return value
        if isinstance(value, tuple):
            return tuple.__new__(type(value), new.values())
        Holder(duplicate := copy.copy(value)).write(new)
        trace.originals[id(duplicate)] = value
        return duplicate

    def _shape(self, value: Any) -> tuple[int | SymInt, ...]:
        free = self.free_sizes.get(id(value), value.shape)
        sizes = zip(value.shape, free, strict=True)
        self.shapes.append(tuple(unknown_size(n) if wanted is None else n for n, wanted in sizes))
        return self.shapes[-1]

    def type_of(self, real: Any) -> TensorType | None:
        if not isinstance(real, Tensor):
            return None
        return TensorType(real._dtype.name, self.free_sizes.get(id(real), real._dims))


def _traced_changes(trace: Trace) -> list[tuple[Holder, Any, Any, list[Any]]]:
    """The holders from outside that now hold traced values: their contents, and where those are."""
    found = []
    for holder, old in trace.outside.holders.values():
        new = holder.read()
        keys = changed_keys(old, new)
        if id(holder.target) not in trace.originals:  # or else even Python changed just a copy
            keys = [key for key in keys if trace.is_traced((key, new.get(key)))]
        if keys:
            found.append((holder, old, new, keys))
    return found


def _finish(trace: Trace, result: Any) -> Region:
    """What the call stored outside itself, the program will store on every run."""
    returned = trace.built(result)
    for holder, old, new, keys in _traced_changes(trace):
        target = trace.capture(trace.originals.get(id(holder.target), holder.target))
        if not isinstance(holder.target, SEQUENCES):
            for key in keys:
                trace.stored.add((holder.key, key))
                trace.compute("store", target, key, trace.built(new.get(key, MISSING)))
            continue
        items = list(new.values())
        is_extended = min(changed_keys(old, new)) >= len(old)
        if is_extended:
            trace.extended.add(id(holder.target))
            items = items[len(old) :]
        else:
            trace.rewritten.add(id(holder.target))
        built = pack(trace, items) if has_items(items) else trace.built(items)
        trace.compute("store", target, slice(2**62 if is_extended else 0, None), built)
    return pruned(Region(tuple(trace.steps), (returned,)))


def _stores(trace: Trace) -> Iterator[Store]:
    for holder, old, new, keys in _traced_changes(trace):
        examples: dict[Value, Tensor] = {}

        def example(leaf: Any, examples: dict[Value, Tensor] = examples) -> Any:
            if not isinstance(leaf, Placeholder):
                return leaf.hint if isinstance(leaf, Number) else leaf
            shape = [hint(size) for size in leaf._array.shape]
            zeros = wrap(np.broadcast_to(np.zeros((), leaf._dtype), shape))
            return examples.setdefault(leaf._value, zeros)

        contents = new | {key: substitute(new[key], example) for key in keys if key in new}
        if not trace.is_traced(contents):
            yield Store(holder, contents, examples, leaves_of([old.get(key) for key in keys]))


def _take_back_stand_ins(trace: Trace) -> None:
    for holder, old, new, keys in _traced_changes(trace):
        traced = set(keys)  # a list would compare keys that are tensors
        kept = {key: value for key, value in new.items() if key not in traced}
        is_list = isinstance(holder.target, SEQUENCES)
        holder.write(old if is_list else kept | {key: old[key] for key in keys if key in old})
