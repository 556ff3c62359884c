"""At a break or a side exit, Python finds everything as it would have left it itself."""

import contextlib
import ctypes
import inspect
import re
import sys
import warnings

import numpy as np
import pytest

import sot
from tests.support import break_graph, captured, compare

X = np.arange(4.0)


def test_a_loop_over_a_dict_that_the_trace_added_to():
    def f(x, table):
        table["b"] = x + 1
        for _ in table:
            break_graph()
        return x

    compare(f, (X, {"a": 1}))


def test_a_loop_over_a_list_that_the_trace_added_to():
    def f(x, items):
        items += [x + 1, 2, 3]
        for index, _ in enumerate(items):
            if index == 2:
                break_graph()
        return index

    captured(f, (X, []), breaks=1)


def test_an_iterator_stored_while_its_container_changes():
    def f(x, table, out):
        out.append(iter(table.values()))
        table["a"] = x + 1
        break_graph()
        return next(out.pop())

    compare(f, (X, {"a": 1}, []))


@pytest.mark.parametrize("key", ["a", "b", "c"])
def test_a_dict_that_changes_under_its_iterator(key):
    def f(x, key):
        table, seen = {"a": x + 1, "b": 2}, []
        for name in table:
            seen.append(name)
            if len(seen) == 1:
                table[key] = table.pop(key, 0)
        return seen

    compare(f, (X, key))


def test_exhausted_iterators_stay_exhausted():
    def f(x):
        items, table = [x + 1], {1: 2}
        iterators = iter(items), reversed(items), iter(table), iter(range(2))
        consumed = [list(iterator) for iterator in iterators]
        items.append(1)
        table[2] = 3
        print([type(iterator) for iterator in iterators])
        return consumed, [list(iterator) for iterator in iterators]

    compare(f, (X,))


def test_a_tuple_that_contains_itself_is_made_once():
    def f(x):
        inner = [x + 1]
        outer = (inner,)
        inner.append(outer)
        return outer

    outer = sot.symbolic_translate(f, strict=True)(X)
    assert outer[0][1] is outer


def test_a_break_in_an_argument_is_the_only_one():
    def f(x, log):
        log.append(x.clip(0, (x * 2).tolist()[1]))
        return log[0] + 1

    captured(f, (X, []), breaks=1)


def test_a_bound_method_of_an_extension_type_is_left_on_the_stack():
    pattern = re.compile("a+")
    captured(lambda x: (x + 1, pattern.match("aa").end()), (X,), breaks=2)


def test_a_generator_that_outlives_the_graph():
    def f(x):
        squares = (x * k for k in range(3))
        first = next(squares)
        break_graph()
        return first, list(squares)

    compare(f, (X,), (X,))


def test_a_side_exit_keeps_earlier_effects_and_reaches_the_handler():
    def divide(x, log):
        log.append("before")
        x += 1
        y = 1 / (x - 2)
        log.append("after")
        return y

    def f(x, log):
        with np.errstate(divide="raise"):
            try:
                return [divide(x, log) for _ in range(2)]
            except FloatingPointError as error:
                log.append(str(error))

    compare(f, (X + 5, []), (X, []), (X - 3, []), (X + 5, []))


def test_what_is_not_captured_is_still_right():
    @contextlib.contextmanager
    def logged(log):
        try:
            yield log
        except KeyError:
            log.append("swallowed")

    def chain(x):
        yield from (x + 1, x + 2)

    def f(x, subject):
        import math

        class Local:
            k = math.e

        with logged([]) as log:
            match subject:
                case {"scale": scale}:
                    x = x * scale
                case [first, *_]:
                    x = x + first
                case _:
                    raise KeyError(subject)
        return sum(chain(x)) * Local.k, log, sorted(locals())

    compare(f, (X, {"scale": 2}), (X, [1, 2]), (X, None))


def test_a_dead_array_whose_address_was_taken_stays_alive():
    def address(array):
        return array.ctypes.data

    def f(x):
        y = np.zeros(100) + x[1]
        pointer = address(y[1:])
        np.full(100, 7.0).tobytes()  # it would be given the same memory
        return ctypes.c_double.from_address(pointer).value

    assert compare(f, (X,), (X,))["graph_runs"]


class Holder:
    __slots__ = ("held",)


@pytest.mark.parametrize(
    "drop",
    ["items.pop()", "items.clear()", "del items[0]", "table.clear()", "box.held = 0", "cell = 0"],
)
def test_a_finaliser_runs_where_its_object_is_dropped(drop):
    class Noisy:
        def __del__(self):
            log.append("finalised")

    log, scope = [], {}
    exec(
        "def make(cell):\n def f(x, items, table, box, log):\n  nonlocal cell\n"
        f"  x = x + 1\n  {drop}\n  return x * len(log)\n return f",
        scope,
    )
    box, f = Holder(), sot.symbolic_translate(scope["make"](Noisy()), strict=True)
    box.held = Noisy()
    assert f(X, [Noisy()], {"key": Noisy()}, box, log).tolist() == (X + 1).tolist()


def test_a_ufunc_of_a_python_function_is_left_to_python():
    ufunc = np.frompyfunc(abs, 1, 1)
    captured(lambda x: ufunc(x + 1), (X,), breaks=1)


def test_caught_warnings_can_be_read_at_once():
    def f(x):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            return np.log(x), len(caught)

    assert compare(f, (X,), (X,))["graph_runs"]


def test_a_frame_that_the_function_holds_stays_its_own():
    def f(x):
        y = x + 1
        frame = inspect.currentframe()
        z = y * 2
        return z, frame.f_lineno, sorted(frame.f_locals), frame is inspect.currentframe()

    assert compare(f, (X,), (X,))["graph_runs"]


def numbers_its_variables(x):
    for i in range(3):
        locals()[f"v{i}"] = x * i
    return (x + 1).sum(), locals().get("v2")


def keeps_its_dict(x):
    scope = vars()
    x = x + 1
    scope["extra"] = 3
    return x * 2, vars().get("extra")


def executes_in_a_rare_turn(x):
    total = 0.0
    for i in range(200):
        try:
            total += x[0] + 1 / (i % 50)
        except ZeroDivisionError:
            exec("seen = locals().get('seen', 0) + 1")
    return total, locals().get("seen")


@pytest.mark.parametrize("f", [numbers_its_variables, keeps_its_dict, executes_in_a_rare_turn])
def test_what_is_put_into_locals_stays_there(f):
    compare(f, (X,), (X,))


def test_a_function_that_only_reads_its_locals_is_translated_after_that():
    def f(x, k):
        return "{k}".format(**locals()), x * 2 + k

    assert compare(f, (X, 1))["graph_runs"] == 1


def _look_up(name):
    return sys._getframe(1).f_locals.get(name, "a global")


def test_a_callee_finds_the_locals_that_a_template_names():
    @sot.jit.not_to_static
    def fill(template):
        return template.format(**sys._getframe(1).f_locals)

    def f(x):
        mean = x.mean()
        step, total = mean * 2, 0.0
        for i in range(200):
            total += x[i % 2] * step
        return fill("{mean:.2f} gave {total} at {i}")

    assert compare(f, (X,), (X,))["graph_runs"]


def test_a_callee_finds_locals_that_the_function_will_not_read_again():
    def f(x, name):
        unread, spent = x.mean(), x * 2  # noqa: F841
        y = spent + 1
        return y, look_up(name)

    look_up = sot.jit.not_to_static(_look_up)
    assert compare(f, (np.ones(3), "unread"), (np.ones(3), "spent"))["graph_runs"] >= 2
