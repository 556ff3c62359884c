"""Output keeps its place among warnings, writes and errors, and does not split the graph."""

import contextlib
import io
import logging
import sys
import warnings

import numpy as np
import pytest

import sot
from tests.support import captured, compare, reasons

X = np.arange(4.0)
LOG = logging.getLogger("tests.output")


@contextlib.contextmanager
def one_stream():
    """Prints, log records and warnings all go to it."""
    stream = io.StringIO()
    handler = logging.StreamHandler(stream)
    handler.setFormatter(logging.Formatter("%(levelname)s %(funcName)s:%(lineno)d %(message)s"))
    LOG.handlers, LOG.propagate = [handler], False
    LOG.setLevel(logging.INFO)
    with contextlib.redirect_stdout(stream), warnings.catch_warnings():
        warnings.simplefilter("always")
        warnings.showwarning = lambda message, *_: print(message)
        yield stream
    LOG.handlers = []


def transcript(function, *calls):
    with one_stream() as stream:
        for args in calls:
            try:
                print(function(*(np.copy(arg) for arg in args)))
            except IndexError as error:
                print(error)
    return stream.getvalue()


def chatty(x, index):
    print("first", x)
    y = 1 / x
    LOG.info("inverse %s of %d", y, len(x))
    logging.getLogger("tests.output").debug("unheard %s", y)
    x += 1
    y[0] = np.log(x - 2)[1]
    LOG.warning(f"{x} {y[0]:.2f}")
    print("picked", x[index])
    x *= 2
    print("last", x)
    return x - 1


def test_order_with_warnings_writes_and_errors():
    calls = [(X, [1]), (X + 5, [2]), (X, [9])]
    translated = sot.symbolic_translate(chatty, strict=True)
    assert transcript(translated, *calls) == transcript(chatty, *calls)
    assert (sot.stats()["graph_runs"], sot.stats()["translations"]) == (3, 1)


def test_the_work_around_a_print_is_one_kernel():
    def f(x, step):
        y = x * 2
        print("step", step, f"{step / 3:.2f}", y)
        return y + 1

    assert captured(f, *((X, step) for step in range(9)))["translations"] <= 2
    assert "in 1 kernels" in reasons("translations")[0]


def test_an_array_is_shown_as_it_was_whatever_it_overlaps():
    def f(x, y):
        print(x, [x[1:]], f"{x[0]}")
        y += 1

    x = X.copy()
    captured(f, (x, X), (x, x[::-1]))


def test_a_change_of_level_is_seen():
    def f(x):
        LOG.debug("%s", x + 1)

    translated = sot.symbolic_translate(f, strict=True)
    with one_stream() as stream:
        for level in [logging.INFO, logging.DEBUG] * 20:
            LOG.setLevel(level)
            translated(X)
    assert stream.getvalue().count("DEBUG") == 20


def test_a_handler_of_the_programs_own_sees_the_state_of_that_moment():
    class Watching(logging.StreamHandler):
        def emit(self, record):
            seen.append(x.tolist())

    def f(x):
        x += 1
        LOG.info("now")
        x *= len(seen) + 1

    x, seen = X.copy(), []
    with one_stream():
        LOG.addHandler(Watching())
        sot.symbolic_translate(f)(x)
    assert (seen, x.tolist()) == ([[1, 2, 3, 4]], [2, 4, 6, 8])
    assert "handler or a filter of the program's own" in reasons()[0]


def test_caplog_gets_its_records_without_a_break(caplog):
    sot.symbolic_translate(lambda x: logging.warning("sum %s", x.sum()), strict=True)(X)
    assert [(r.getMessage(), r.filename) for r in caplog.records] == [("sum 6.0", "test_output.py")]


def test_a_stream_written_in_python_is_traced():
    class Tee:
        def __init__(self):
            self.parts = []

        def write(self, text):
            self.parts.append(text)
            return sys.stdout.write(text)

    def f(x, tee):
        print("sum", x.sum(), file=tee)
        return x * len(tee.parts)

    captured(f, (X, Tee()))


def closed():
    stream = io.StringIO()
    stream.close()
    return stream


@pytest.mark.parametrize(
    "make",
    [closed, lambda: io.TextIOWrapper(io.BytesIO(), "ascii"), lambda: open(__file__)],  # noqa: SIM115
)
def test_a_stream_that_refuses_does_so_in_place(make):
    def f(x, stream):
        x += 1
        print("\N{MICRO SIGN}", x, file=stream)
        x += 1

    translated = sot.symbolic_translate(f)
    translated(X.copy(), io.TextIOWrapper(io.BytesIO(), "utf-8"))
    with contextlib.closing(make()) as stream, pytest.raises(ValueError):
        translated(x := X.copy(), stream)
    assert x[0] == 1


@pytest.mark.parametrize("template", ["%d", "%c", "%.1f", "%s and %s"])
@pytest.mark.parametrize("dtype", [float, int, complex])
def test_a_format_that_some_values_fail(template, dtype):
    def f(x):
        text = template % x[0]
        x += 1
        return text

    first = np.nan if dtype is float else -1
    compare(f, (np.array([65], dtype),), (np.array([first], dtype),))
