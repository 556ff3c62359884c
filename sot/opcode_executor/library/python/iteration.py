"""Built-ins that make iterators or consume them."""

from __future__ import annotations

import functools
import itertools
import math
from collections import OrderedDict
from typing import TYPE_CHECKING, Any

import numpy as np

from ...._errors import Unsupported, WillRaise
from ...._missing import MISSING
from ....graph.arrays import Array
from ...interpreter.inputs import MAX_ITEMS
from ...interpreter.values import (
    Instance,
    ListValue,
    Range,
    Table,
    TableView,
    Value,
    describe,
    type_of,
)
from ...protocols import (
    attributes,
    boxed,
    calls,
    containers,
    generators,
    iteration,
    iterators,
    numbers,
    operators,
)
from .. import stand_ins
from ..numpy import numbers as array_numbers
from ..registry import handles, handles_each

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer

_SUM_IS_COMPENSATED = sum([1e16, 1.0, -1e16]) == 1.0


@handles(iter)
def _iter(t: Tracer, value: Value, sentinel: Value = MISSING, /) -> Value:
    if sentinel is MISSING:
        return iteration.iterate(t, value)
    return iteration.stand_in(t, stand_ins.until, type(iter(int, 0)), [value, sentinel])


@handles(itertools.tee)
def _tee(t: Tracer, iterable: Value, count: Value = 2, /) -> Value:
    if not 0 < (count := numbers.to_fixed_index(t, count)) <= MAX_ITEMS:
        raise Unsupported(f"tee is asked for {count} iterators")
    shared, cls = [iteration.inner_iterator(t, iterable), ListValue(())], type(itertools.tee("")[0])
    if type_of(shared[0]) is cls:  # Python would copy it, and leave it where it is
        raise Unsupported("tee is given one of its own iterators")
    return tuple(iteration.stand_in(t, stand_ins.branch, cls, shared) for _ in range(count))


@handles_each(*stand_ins.FUNCTIONS)
def _restated(t: Tracer, real: Any, /, *args: Value, **kwargs: Value) -> Value:
    try:
        return calls.call(t, t.guards.constant(stand_ins.FUNCTIONS[real]), [*args], kwargs)
    except WillRaise:
        raise Unsupported(f"{describe(real)} is given these arguments") from None


@handles(range)
def _range(t: Tracer, first: Value, second: Value = MISSING, step: Value = 1, /) -> Value:
    start, stop = (0, first) if second is MISSING else (first, second)
    if (step := numbers.to_fixed_index(t, step)) == 0:
        raise WillRaise("the step of a range is zero")
    return Range(numbers.to_index(t, start), numbers.to_index(t, stop), step)


@handles(enumerate)
def _enumerate(t: Tracer, iterable: Value, start: Value = 0) -> Value:
    return iterators.Enumerate(iteration.inner_iterator(t, iterable), numbers.to_index(t, start))


@handles(zip)
def _zip(t: Tracer, *iterables: Value, strict: Value = False) -> Value:
    inners = tuple(iteration.inner_iterator(t, iterable) for iterable in iterables)
    return iterators.Zip(inners, operators.truth(t, strict))


@handles(map)
def _map(t: Tracer, function: Value, first: Value, /, *others: Value) -> Value:
    inners = tuple(iteration.inner_iterator(t, iterable) for iterable in (first, *others))
    return iterators.Zip(inners, False, function)


@handles(filter)
def _filter(t: Tracer, function: Value, iterable: Value, /) -> Value:
    return iterators.Filter(t.resolve(function), iteration.inner_iterator(t, iterable))


@handles(itertools.product)
def _product(t: Tracer, *iterables: Value, repeat: Value = 1) -> Value:
    pools = tuple(tuple(iteration.collect(t, iterable)) for iterable in iterables)
    repeat = numbers.to_fixed_index(t, repeat)
    if not 0 < repeat < 8:
        raise Unsupported("a product is too large to follow")
    return iterators.Choices(itertools.product, *pools * repeat)


@handles_each(
    itertools.combinations, itertools.combinations_with_replacement, itertools.permutations
)
def _choices(t: Tracer, cls: Any, /, iterable: Value, r: Value = None) -> Value:
    pool = tuple(iteration.collect(t, iterable))
    is_whole = cls is itertools.permutations and t.resolve(r) is None
    if not 0 <= (count := len(pool) if is_whole else numbers.to_fixed_index(t, r)) <= MAX_ITEMS:
        raise Unsupported(f"{describe(cls)} is asked for {count} items at a time")
    return iterators.Choices(cls, pool, count)


@handles_each(*filter(None, stand_ins.ITERATORS))
def _stand_in(t: Tracer, real: Any, /, *args: Value, **kwargs: Value) -> Value:
    cls = real if isinstance(real, type) else real.__objclass__
    return iteration.stand_in(t, stand_ins.ITERATORS[real], cls, [*args], kwargs)


handles(stand_ins.begin)(iteration.inner_iterator)


@handles(reversed)
def _reversed(t: Tracer, sequence: Value, /) -> Value:
    if t.is_block and t.can_stop and boxed.real_class(sequence) in (list, tuple):
        return t.iterate(sequence, containers.length(t, sequence) - 1, -1)  # type: ignore[attr-defined]
    sequence = t.resolve(sequence)
    if isinstance(sequence, Instance | type):
        if (method := attributes.special(t, sequence, "__reversed__")) is not MISSING:
            return calls.call(t, method, [])
        if type(sequence) is Instance and iteration.is_sequence(t, sequence):
            return iteration.stand_in(t, stand_ins.backwards, reversed, [sequence])
    if isinstance(sequence, Table | TableView):
        view = sequence if isinstance(sequence, TableView) else TableView(sequence, "keys")
        return iterators.ByCount(t, view, backwards=True)
    if not isinstance(sequence, tuple | str | ListValue | Range | Array):
        raise Unsupported(f"{describe(sequence)} is reversed")
    last = containers.length(t, sequence) - 1
    if isinstance(sequence, Range):
        start, step = sequence.start, sequence.step
        return iterators.ByIndex(Range(start + last * step, start - step, -step))
    return iterators.ByIndex(sequence, t.inputs.specialise(last), -1)


@handles(next)
def _next(t: Tracer, iterator: Value, default: Value = MISSING, /) -> Value:
    iterator = t.resolve(iterator)
    if default is not MISSING:
        return default if (item := iteration.advance(t, iterator)) is MISSING else item
    if type(iterator) is Instance and iterator.cls not in iteration.PLAIN_ITERATORS:
        return calls.call(t, attributes.require_special(t, iterator, "__next__"), [])
    return generators.item_or_stop(iterator, iteration.advance(t, iterator))


handles(list.__reversed__, dict.__reversed__, OrderedDict.__reversed__)(_reversed)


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


def _are_alike_scalars(a: Value, b: Value) -> bool:
    """Whether they are real NumPy scalars of one type, and the graph computes one of them."""
    is_real = type_of(a) is type_of(b) and issubclass(type_of(a), np.floating | np.integer)
    return is_real and Array in (type(a), type(b))


def _beats(t: Tracer, symbol: str, item: Value, best: Value) -> bool:
    """Against a computed scalar, a known number is taken for a bound that is seldom reached."""
    item, best = t.resolve(item), t.resolve(best)
    wins = operators.binary(t, symbol, item, best)
    if type(wins) is Array and wins.is_scalar and any(map(numbers.is_known, (item, best))):
        wins = array_numbers.presume(t, wins, likely=numbers.is_known(best))
    return operators.truth(t, wins)


def _are_chosen_in_guards(t: Tracer, a: Value, b: Value) -> bool:
    classes = {type_of(a), type_of(b)}
    if not t.is_block:
        return classes <= {int, float}
    is_real = classes <= {int, float, np.int64, np.float64, np.float32}
    return is_real and len(classes) == 1 and numbers.is_known(a) and numbers.is_known(b)


@handles_each(min, max)
def _extreme(
    t: Tracer, function: Any, *args: Value, key: Value = None, default: Value = MISSING
) -> Value:
    if len(args) != 1 and (not args or default is not MISSING):
        raise WillRaise(f"{function.__name__} is given the wrong arguments")
    key, best, best_key = t.resolve(key), default, MISSING
    symbol = "<" if function is min else ">"
    for item in iteration.each(t, args[0]) if len(args) == 1 else args:
        item_key = t.resolve(item) if key is None else calls.call(t, key, [item])
        if best_key is MISSING:
            best, best_key = item, item_key
        elif key is None and _are_chosen_in_guards(t, best_key, item_key):
            best = best_key = numbers.compute(t, function, best_key, item_key)  # needs no branch
        elif key is None and _are_alike_scalars(best_key, item_key):
            wins = operators.binary(t, symbol, item_key, best_key)
            chosen = calls.call(t, np.where, [wins, item_key, best_key])
            best = best_key = containers.get_item(t, chosen, ())
        elif _beats(t, symbol, item_key, best_key):
            best, best_key = item, item_key
    if best is MISSING:
        raise WillRaise(f"{function.__name__} is given nothing", ValueError)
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
    try:
        result = _sorted(t, items, key=key, reverse=reverse)
    except WillRaise as failure:  # Python would leave the list partly sorted
        raise WillRaise(str(failure)) from None
    if target.items:
        raise WillRaise("a list is changed while it is sorted")
    containers.change_list(t, target, list.extend, result.items)
