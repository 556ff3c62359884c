"""Whoever can see an exception sees Python's own."""

import contextlib
import sys
import traceback

import numpy as np
import pytest

import sot
from tests.support import break_graph, captured, compare, reasons

X = np.arange(4.0)


def fail(x, log):
    y = x * 2
    log.append("failing")
    raise KeyError("key", y)


def story(error):
    """The chain of exceptions, each with the places in this file that it passed."""
    if error is None:
        return None
    frames = traceback.extract_tb(error.__traceback__)
    places = [(at.name, at.lineno, at.colno) for at in frames if at.filename == __file__]
    links = story(error.__cause__), story(error.__context__), error.__suppress_context__
    return repr(error), places, links


@contextlib.contextmanager
def renaming(log):
    try:
        yield
    except KeyError as error:
        raise ValueError("renamed") from error
    finally:
        log.append("finally")


def through_finally(x, log):
    try:
        return fail(x + 1, log)
    finally:
        x += 1
        log.append("finally")


def while_handling(x, log):
    try:
        fail(x + 1, log)
    except KeyError:
        raise ValueError("second") from None


def through_a_manager(x, log):
    with renaming(log), np.errstate(all="ignore"):
        fail(x / 0, log)


def raised_later(x, log):
    try:
        fail(x + 1, log)
    except KeyError as error:
        kept = error
    x *= 2
    raise kept


def numpys_own(x, log):
    with contextlib.nullcontext(), np.errstate(all="ignore"):
        x += 1
        return x + np.ones(3)


@pytest.mark.parametrize(
    "function", [through_finally, while_handling, through_a_manager, raised_later, numpys_own]
)
def test_an_error_that_ends_the_call_is_no_break(function):
    def outcome(callee):
        x, log = X.copy(), []
        with pytest.raises((KeyError, ValueError)) as caught:
            callee(x, log)
        return story(caught.value), x.tolist(), log, np.geterr()

    translated = sot.symbolic_translate(function, strict=True)
    assert outcome(translated) == outcome(translated) == outcome(function)
    assert sot.stats()["graph_runs"]


@pytest.mark.parametrize(
    "look",
    [
        story,
        lambda error: traceback.format_exc(),
        lambda error: sys.exc_info()[2].tb_next.tb_lineno,
        lambda error: (break_graph(), story(sys.exception()))[1],
    ],
)
def test_a_handler_that_needs_the_real_thing_gets_it(look):
    def f(x, log):
        try:
            fail(x + 1, log)
        except KeyError as error:
            return x * 2, look(error)

    assert compare(f, (X, []), (X, []))["graph_breaks"]


def test_an_exception_that_is_kept_has_its_traceback():
    def f(x, log):
        try:
            fail(x + 1, log)
        except KeyError as error:
            log.append(error)
        return x * 2

    logs = [], []
    f(X, logs[0]), sot.symbolic_translate(f, strict=True)(X, logs[1])
    assert story(logs[1][1]) == story(logs[0][1])


@pytest.mark.parametrize("attempt", [lambda x: x + np.ones(3), lambda x: x[9], lambda x: x.nothing])
def test_python_raises_an_error_whose_message_is_its_own(attempt):
    def f(x):
        try:
            x = attempt(x * 2)
        except (ValueError, IndexError, AttributeError) as error:
            message = str(error)
        return x + 1, message

    compare(f, (X,), (X,), strict=True)


def test_an_exception_from_outside_is_changed_as_python_changes_it():
    def f(x, error):
        with contextlib.suppress(KeyError):
            raise error
        return x * 2, story(error)

    compare(f, (X, KeyError()), (X, KeyError()), (X, ValueError()))


def test_the_callers_exception_is_the_context():
    @sot.symbolic_translate
    def f(x, again):
        if again:
            raise
        try:
            raise ValueError
        except ValueError as error:
            context = error.__context__
        return x * 2, context, sys.exc_info()[1]

    assert f(X, False)[1:] == (None, None)
    try:
        raise KeyError
    except KeyError as outer:
        assert f(X, False)[1:] == (outer, outer)
        assert reasons() == []
        with pytest.raises(KeyError):
            f(X, True)


def test_each_call_takes_the_way_that_its_values_choose():
    def f(x, table, items, k, divisor):
        for attempt in (lambda: table[k], lambda: items[k], lambda: k / divisor, lambda: 9.0**k):
            try:
                x = x + attempt()
            except (LookupError, ArithmeticError) as error:
                x = x * len(repr(error.args))
        return x

    values = [(1, 2.0), (2, 0.0), (5, 1.0), (1, 0.0), (999, 3.0), (2, 1.0), (-9, -0.0)]
    captured(f, *((X, {1: 1, 5: 2}, [1, 2, 3], *pair) for pair in values))


def test_a_node_that_fails_in_a_handler_is_met_by_python():
    def f(x, index, log):
        try:
            fail(x, log)
        except KeyError:
            try:
                return x[index] * 2
            except IndexError as error:
                return story(error)

    compare(f, *((X, np.array([i]), []) for i in (1, 9, 2)), strict=True)


def test_a_loop_goes_on_after_a_break_in_its_handler():
    def f(x, log):
        for k in range(4):
            try:
                x = x + (1 if k % 2 else fail(x, log))
            except KeyError:
                x = x * 2 if x.sum() > 9 else x
        return x

    assert compare(f, (X, []))["graph_runs"] > 1


def test_a_list_keeps_what_it_had_when_an_error_came():
    def f(x):
        items = [3, 1]
        with contextlib.suppress(ZeroDivisionError):
            items.extend(6 // k for k in (2, 0))
        with contextlib.suppress(ZeroDivisionError):
            items.sort(key=lambda k: 1 / (k - 1))
        return x + 1, items

    compare(f, (X,))
