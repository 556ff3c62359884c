"""Generators that cross the edge of a graph, or die inside one."""

import contextlib
import inspect
import itertools
import traceback

import numpy as np
import pytest

import sot
from tests.support import break_graph, captured, compare

X = np.arange(4.0)


def rows(x, log, count=3):
    def scale(k):
        return x * k

    try:
        for k in range(count):
            log.append((yield scale(k)))
    finally:
        log.append("closed")


def delegating(x, log):
    yield (yield from rows(x, log))


@contextlib.contextmanager
def logged(log):
    log.append("enter")
    try:
        yield
    except IndexError as error:
        log.append([(at.name, at.line) for at in traceback.extract_tb(error.__traceback__)])
    finally:
        log.append("exit")


@pytest.mark.parametrize("make", [rows, delegating, lambda x, log: (x * k for k in range(3))])
@pytest.mark.parametrize("taken", [0, 1, 3, 5])
def test_one_that_is_returned_goes_on_where_it_was(make, taken):
    def begin(x, log):
        source = make(x + 1, log)
        return source, [next(source, None) for _ in range(taken)]

    def use(function):
        source, first = function(X, log := [])
        state = inspect.getgeneratorstate(source), source.__qualname__
        return str([state, first, [*itertools.islice(source, 1)], source.close(), log])

    assert use(sot.symbolic_translate(begin, strict=True)) == use(begin)
    assert sot.stats()["graph_runs"] == 1


def test_a_break_inside_a_manager_is_the_only_one():
    def f(x, log):
        with logged(log):
            x = x * 2
            break_graph()
            x = x + 1
        return x * 3

    captured(f, (X, []), (X, []), breaks=1)


def test_a_node_that_fails_after_a_write_reaches_the_manager():
    def f(x, index, log):
        with logged(log):
            x += 1
            return x[index] * 2

    compare(f, *((X, np.array([i]), []) for i in (1, 9, 2)), strict=True)


def test_long_loops_over_and_inside_generators_need_no_break():
    def f(x, log):
        with logged(log):
            for row in rows(x, log, 100):
                x = x + row
            for k in itertools.chain(range(100), [1]):
                x = x * 0.5 + k
        return x

    compare(f, (X, []), (X, []), strict=True)


def test_a_loop_that_is_left_early_closes_its_generator():
    def f(x, log):
        for row in rows(x, log):
            x = row + 1
            break
        return x * len(log)

    compare(f, (X, []), strict=True)


def test_one_that_is_dropped_unfinished_is_left_to_python():
    def dropped(x, log):
        source = rows(x + 1, log)
        next(source)
        source = None
        return x * len(log)

    def stored(x, log):
        log.append(rows(x + 1, log))
        next(log[0])
        log[0] = None
        return x * len(log)

    def in_a_handler(x, log):
        def handling():
            try:
                raise KeyError
            except KeyError:
                yield x
                log.append(traceback.format_exc(0))

        next(source := handling())
        break_graph()
        return next(source, x + 1)

    for f in (dropped, stored, in_a_handler):
        assert compare(f, (X, []), (X, []))["graph_breaks"]


def test_one_that_refers_to_itself():
    def f(x, log):
        source = rows([], log)
        next(source).append(source)
        holder = (source for _ in "a")
        source.send(holder)
        break_graph()
        return x + len(log), next(log.pop()) is source

    compare(f, (X, []))


def test_stop_iteration_inside_one_becomes_a_runtime_error():
    def f(x):
        try:
            return [x * k for k in (next(iter(())) for _ in "a")]
        except RuntimeError as error:
            return repr(error.__cause__), [*map(lambda k: next(iter(())), [x])]

    compare(f, (X,))
