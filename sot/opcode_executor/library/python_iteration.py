"""Built-ins that make iterators or consume them."""

from __future__ import annotations

import functools
import itertools
import math
from typing import TYPE_CHECKING, Any

from ..._cfast.instructions import MISSING
from ..._errors import Unsupported, WillRaise
from ...graph.arrays import Array
from ..inputs import MAX_ITEMS
from ..protocols import (
    calls,
    containers,
    iteration,
    numbers,
    operators,
)
from ..values import ListValue, Range, Value, describe, type_of
from .registry import handles, handles_each

if TYPE_CHECKING:
    from ..tracer import Tracer

_SUM_IS_COMPENSATED = sum([1e16, 1.0, -1e16]) == 1.0


handles(iter)(lambda t, value, /: iteration.iterate(t, value))


@handles(range)
def _range(t: Tracer, first: Value, second: Value = MISSING, step: Value = 1, /) -> Value:
    start, stop = (0, first) if second is MISSING else (first, second)
    if (step := numbers.to_fixed_index(t, step)) == 0:
        raise WillRaise("the step of a range is zero")
    return Range(numbers.to_index(t, start), numbers.to_index(t, stop), step)


@handles(enumerate)
def _enumerate(t: Tracer, iterable: Value, start: Value = 0) -> Value:
    return iteration.Enumerate(iteration.inner_iterator(t, iterable), numbers.to_index(t, start))


@handles(zip)
def _zip(t: Tracer, *iterables: Value, strict: Value = False) -> Value:
    inners = tuple(iteration.inner_iterator(t, iterable) for iterable in iterables)
    return iteration.Zip(inners, operators.truth(t, strict))


@handles(map)
def _map(t: Tracer, function: Value, first: Value, /, *others: Value) -> Value:
    inners = tuple(iteration.inner_iterator(t, iterable) for iterable in (first, *others))
    return iteration.Zip(inners, False, function)


@handles(filter)
def _filter(t: Tracer, function: Value, iterable: Value, /) -> Value:
    return iteration.Filter(t.resolve(function), iteration.inner_iterator(t, iterable))


@handles(itertools.product)
def _product(t: Tracer, *iterables: Value, repeat: Value = 1) -> Value:
    pools = tuple(tuple(iteration.collect(t, iterable)) for iterable in iterables)
    repeat = numbers.to_fixed_index(t, repeat)
    if not 0 < repeat < 8 or math.prod(map(len, pools)) ** repeat > MAX_ITEMS:
        raise Unsupported("a product is too large to follow")
    return iteration.Product(pools * repeat)


@handles(reversed)
def _reversed(t: Tracer, sequence: Value, /) -> Value:
    sequence = t.resolve(sequence)
    if not isinstance(sequence, tuple | str | ListValue | Range | Array):
        raise Unsupported(f"{describe(sequence)} is reversed")
    last = containers.length(t, sequence) - 1
    if isinstance(sequence, Range):
        start, step = sequence.start, sequence.step
        return iteration.ByIndex(Range(start + last * step, start - step, -step))
    return iteration.ByIndex(sequence, t.inputs.specialise(last), -1)


@handles(next)
def _next(t: Tracer, iterator: Value, default: Value = MISSING, /) -> Value:
    item = iteration.advance(t, t.resolve(iterator))
    if item is MISSING and default is MISSING:
        raise WillRaise("the iterator is exhausted")
    return default if item is MISSING else item


@handles_each(any, all)
def _any_or_all(t: Tracer, function: Any, iterable: Value, /) -> Value:
    return function(operators.truth(t, item) for item in iteration.each(t, iterable))


@handles(sum)
def _sum(t: Tracer, iterable: Value, /, start: Value = 0) -> Value:
    total, leading = t.resolve(start), []
    if type_of(total) in (str, bytes):
        raise WillRaise("sum is given strings")
    # Python adds up a run of its own numbers more precisely than `+` does.
    for item in map(t.resolve, iteration.each(t, iterable)):
        if all(type_of(value) in numbers.PYTHON_NUMBERS for value in (total, item)):
            leading.append(item)
        else:
            total, leading = operators.binary(t, "+", _sum_numbers(t, total, leading), item), []
    return _sum_numbers(t, total, leading)


def _sum_numbers(t: Tracer, total: Value, items: list[Value]) -> Value:
    is_inexact = any(type_of(number) in (float, complex) for number in (total, *items))
    if _SUM_IS_COMPENSATED and is_inexact and len(items) > 1:
        return numbers.compute(t, _add_up, total, *items)
    for item in items:
        total = operators.binary(t, "+", total, item)
    return total


def _add_up(start: Any, *items: Any) -> Any:
    return sum(items, start)


@handles(math.fsum)
def _fsum(t: Tracer, iterable: Value, /) -> Value:
    items = [t.resolve(item) for item in iteration.each(t, iterable)]
    if not all(type_of(item) in (int, float) for item in items):
        raise Unsupported("fsum is given more than Python's numbers")
    return numbers.compute(t, _add_up_exactly, *items)


def _add_up_exactly(*items: Any) -> float:
    return math.fsum(items)


@handles(math.prod)
def _prod(t: Tracer, iterable: Value, /, *, start: Value = 1) -> Value:
    for item in iteration.each(t, iterable):
        start = operators.binary(t, "*", start, item)
    return start


@handles(functools.reduce)
def _reduce(t: Tracer, function: Value, iterable: Value, result: Value = MISSING, /) -> Value:
    for item in iteration.each(t, iterable):
        result = item if result is MISSING else calls.call(t, function, [result, item])
    if result is MISSING:
        raise WillRaise("reduce is given nothing")
    return result


@handles_each(min, max)
def _extreme(
    t: Tracer, function: Any, *args: Value, key: Value = None, default: Value = MISSING
) -> Value:
    if len(args) != 1 and (not args or default is not MISSING):
        raise WillRaise(f"{function.__name__} is given the wrong arguments")
    key, best, best_key = t.resolve(key), default, MISSING
    for item in iteration.each(t, args[0]) if len(args) == 1 else args:
        item_key = t.resolve(item) if key is None else calls.call(t, key, [item])
        if best_key is MISSING:
            best, best_key = item, item_key
        elif key is None and all(type_of(x) in (int, float) for x in (best_key, item_key)):
            best = best_key = numbers.compute(t, function, best_key, item_key)  # needs no branch
        elif operators.truth(
            t, operators.binary(t, "<" if function is min else ">", item_key, best_key)
        ):
            best, best_key = item, item_key
    if best is MISSING:
        raise WillRaise(f"{function.__name__} is given nothing")
    return best


class _SortKey:
    """Lets Python's own sort choose the comparisons, which the tracer then makes."""

    def __init__(self, t: Tracer, key: Value) -> None:
        self.t, self.key = t, key

    def __lt__(self, other: _SortKey) -> bool:
        return operators.truth(self.t, operators.binary(self.t, "<", self.key, other.key))


@handles(sorted)
def _sorted(t: Tracer, iterable: Value, /, *, key: Value = None, reverse: Value = False) -> Value:
    items, key = iteration.collect(t, iterable), t.resolve(key)
    backwards = bool(numbers.to_fixed_index(t, reverse))

    def sort_key(item: Value) -> _SortKey:
        return _SortKey(t, item if key is None else calls.call(t, key, [item]))

    return ListValue(tuple(sorted(items, key=sort_key, reverse=backwards)))


@handles(list.sort)
def _sort(t: Tracer, target: Value, /, *, key: Value = None, reverse: Value = False) -> None:
    if type(target) is not ListValue:
        raise Unsupported(f"{describe(target)} is sorted")
    items = containers.items(t, target)
    containers.change_list(t, target, list.clear)  # as Python has it while the keys are computed
    result = _sorted(t, items, key=key, reverse=reverse)
    if target.items:
        raise WillRaise("a list is changed while it is sorted")
    containers.change_list(t, target, list.extend, result.items)
