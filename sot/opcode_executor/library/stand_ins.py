"""What is written in C, restated in Python so that it can be traced. None of it ever runs.

An iterator checks its arguments and begins its inputs at once, as the real one does, and only
then returns a generator. Arguments that they refuse are left to the real one.
"""

# mypy: allow-untyped-defs, allow-untyped-calls

import bisect
import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any

ITERATORS: dict[Any, Callable[..., Any]] = {}
_END = object()


def begin(iterable):
    """`iter`, for an iterator that is never asked for its iterator again."""
    return iter(iterable)


def _stands_for(real: Any) -> Callable[[Callable[..., Any]], Any]:
    return lambda function: ITERATORS.setdefault(real, function)


def _require(condition):
    if not condition:
        raise ValueError


@_stands_for(itertools.chain)
def _chain(*iterables):
    return (item for iterable in iterables for item in iterable)


@_stands_for(vars(itertools.chain)["from_iterable"])
def _chain_from(cls, iterables, /):
    _require(cls is itertools.chain)
    return (item for iterable in begin(iterables) for item in iterable)


def _counting(value, step):
    while True:
        yield value
        value = value + step


@_stands_for(itertools.count)
def _count(start=0, step=1):
    _require(type(start) in (int, float) and type(step) in (int, float))
    return _counting(start, step)


@_stands_for(itertools.repeat)
def _repeat(object, times=_END):
    return (object for _ in (_counting(0, 1) if times is _END else range(times)))


def _cycling(iterator):
    seen = []
    for item in iterator:
        seen.append(item)
        yield item
    while seen:
        yield from seen


@_stands_for(itertools.cycle)
def _cycle(iterable, /):
    return _cycling(begin(iterable))


def _slicing(iterator, wanted, stop, step):
    taken = 0
    while taken < wanted or stop is None or taken < stop:
        item = next(iterator, _END)
        if item is _END:
            return
        taken += 1
        if taken > wanted:
            wanted += step
            if stop is not None and wanted > stop:
                wanted = stop
            yield item


@_stands_for(itertools.islice)
def _islice(iterable, first, /, *others):
    bounds = slice(first, *others)
    start = 0 if bounds.start is None else operator.index(bounds.start)
    stop = None if bounds.stop is None else operator.index(bounds.stop)
    step = 1 if bounds.step is None else operator.index(bounds.step)
    _require(start >= 0 and step > 0 and (stop is None or stop >= 0))
    return _slicing(begin(iterable), start, stop, step)


def _accumulating(iterator, function, initial):
    total = next(iterator, _END) if initial is None else initial
    if total is not _END:
        yield total
        for item in iterator:
            total = total + item if function is None else function(total, item)
            yield total


@_stands_for(itertools.accumulate)
def _accumulate(iterable, func=None, *, initial=None):
    return _accumulating(begin(iterable), func, initial)


def _pairing(iterator):
    previous = next(iterator, _END)
    if previous is not _END:
        for item in iterator:
            yield previous, item
            previous = item


@_stands_for(itertools.pairwise)
def _pairwise(iterable, /):
    return _pairing(begin(iterable))


@_stands_for(itertools.starmap)
def _starmap(function, iterable, /):
    return (function(*args) for args in begin(iterable))


@_stands_for(itertools.filterfalse)
def _filterfalse(test, iterable, /):
    return (item for item in begin(iterable) if not (item if test is None else test(item)))


@_stands_for(itertools.compress)
def _compress(data, selectors):
    return (item for item, keeps in zip(data, selectors, strict=False) if keeps)


def _taking(test, iterator):
    for item in iterator:
        if not test(item):
            return
        yield item


@_stands_for(itertools.takewhile)
def _takewhile(test, iterable, /):
    return _taking(test, begin(iterable))


def _dropping(test, iterator):
    drops = True
    for item in iterator:
        drops = drops and bool(test(item))
        if not drops:
            yield item


@_stands_for(itertools.dropwhile)
def _dropwhile(test, iterable, /):
    return _dropping(test, begin(iterable))


def _zipping(iterators, filler):
    active = len(iterators)
    while active:
        row = []
        for index, iterator in enumerate(iterators):
            item = filler if iterator is None else next(iterator, _END)
            if item is _END:
                active -= 1
                if not active:
                    return
                iterators[index], item = None, filler
            row.append(item)
        yield tuple(row)


@_stands_for(itertools.zip_longest)
def _zip_longest(*iterables, fillvalue=None):
    return _zipping([begin(iterable) for iterable in iterables], fillvalue)


def _batching(iterator, size):
    while batch := tuple(_slicing(iterator, 0, size, 1)):
        yield batch


@_stands_for(getattr(itertools, "batched", None))
def _batched(iterable, n):
    _require(operator.index(n) > 0)
    return _batching(begin(iterable), n)


def _grouping(iterator, key):
    # The item that has been read and not yet handed out, its key, and the group that may go on.
    state = [_END, _END, None]

    def step():
        item = next(iterator, _END)
        if item is not _END:
            state[1], state[0] = item if key is None else key(item), item
        return item is not _END

    def group(label, ticket):
        while state[2] is ticket and (state[0] is not _END or step()) and state[1] in [label]:
            item, state[0], state[1] = state[0], _END, _END
            yield item

    label = _END
    while True:
        state[2] = ticket = object()
        while state[1] is _END or (label is not _END and state[1] in [label]):
            if not step():
                return
        label = state[1]
        yield label, group(label, ticket)


@_stands_for(itertools.groupby)
def _groupby(iterable, key=None):
    return _grouping(begin(iterable), key)


def by_index(sequence):
    """How Python goes through an object that has only `__getitem__`."""
    for index in _counting(0, 1):
        try:
            item = sequence[index]
        except (IndexError, StopIteration):
            return
        yield item


def _backwards(sequence, size):
    for index in range(size - 1, -1, -1):
        yield sequence[index]


def backwards(sequence):
    return _backwards(sequence, len(sequence))


def _calling(function, sentinel):
    while sentinel not in [item := function()]:
        yield item


def until(function, sentinel):
    _require(callable(function))
    return _calling(function, sentinel)


def branch(iterator, seen):
    """One of `tee`'s iterators."""
    for index in _counting(0, 1):
        if index == len(seen):
            if (item := next(iterator, _END)) is _END:
                return
            seen.append(item)
        yield seen[index]


def _bisect(goes_left, a, x, lo=0, hi=None, *, key=None):
    hi = len(a) if hi is None else hi
    _require(type(lo) is type(hi) is int and lo >= 0 and hi >= 0 and type(a) in (list, tuple))
    while lo < hi:
        middle = (lo + hi) // 2
        item = a[middle] if key is None else key(a[middle])
        lo, hi = (lo, middle) if goes_left(x, item) else (middle + 1, hi)
    return lo


FUNCTIONS = {
    bisect.bisect_right: functools.partial(_bisect, lambda x, item: x < item),
    bisect.bisect_left: functools.partial(_bisect, lambda x, item: not item < x),
}
