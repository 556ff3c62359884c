"""What Python would raise or NumPy warn of happens as in Python, in both tiers."""

import math
import signal
import threading
import types

import numpy as np
import pytest

import sot
from tests.support import compare

from .support import loops

N = 700  # more than one stretch of a native inner loop
X = np.linspace(1, 2, N)
stop = False


@pytest.fixture(params=["off", "always"])
def tier(request):
    sot.set_flags({"FLAGS_sot_native": request.param})
    yield
    assert {loop.tier for loop in loops()} == {1 if request.param == "off" else 2}


def store(array, index, value):
    array[index - 1] += 1
    array[index] = value


def test_an_index_out_of_bounds_leaves_the_finished_turns(tier):
    def f(x, count):
        try:
            for i in range(count):
                store(x, i, i)
        except IndexError as error:
            return i, error.__traceback__.tb_next.tb_lineno

    compare(f, (X.copy(), N + 5), (X.copy(), N))


@pytest.mark.parametrize("mode", ["warn", "raise", "ignore"])
def test_an_error_in_the_middle_of_a_stretch(tier, mode):
    def f(x, y):
        for i in range(N):
            x[i] = x[i] * y[i] + 1
        for i in range(N):
            x[i - 9 : i] /= y[i] - 1e300

    y = X.copy()
    y[[3, 600]], y[40], y[50] = 1e308, np.nan, 1e300
    with np.errstate(all=mode):
        compare(f, (X * 2, y))


def overflow_under_a_minimum(x, y):
    for i in range(N):
        x[i] = min(x[i], abs(y[i] * 10.0))


def overflow_in_a_divisor_of_a_sum(x, y):
    total = 0.0
    for i in range(N):
        total += x[i] / (y[i] * 10.0)
    return total


def overflow_in_a_sum_that_is_dropped(x, y):
    for _ in range(N):
        total = np.float64(0.0)
        for i in range(N):
            total += x[i] / (y[i] * 10.0)


def overflow_in_a_value_that_is_replaced(x, y):
    for i in range(N):
        last = min(x[i], y[i] * 10.0)
    return last


@pytest.mark.parametrize("mode", ["warn", "raise"])
@pytest.mark.parametrize("function", [x for n, x in globals().items() if n.startswith("overflow_")])
def test_an_error_that_leaves_no_trace_in_the_result(tier, mode, function):
    y = X.copy()
    y[600] = 1e308
    with np.errstate(all=mode):
        compare(function, (X.copy(), X), (X.copy(), y))


def test_the_greatest_of_several_ints_in_a_recurrence(tier):
    def f(scores, gains):
        for i in range(1, N):
            scores[i] = max(0, scores[i - 1] - 1, scores[i] + gains[i], min(gains[i], gains[i - 1]))

    gains = np.random.default_rng(0).integers(-9, 9, N)
    compare(f, (gains[::-1].copy(), gains), (np.full(N, 2**63 - 5), gains))


def test_a_count_that_outgrows_its_register_in_a_stretch(tier):
    def f(x, count):
        for i in range(N):
            x[i], count = 0.0, count + 1
        return count

    compare(f, (X.copy(), 0), (X.copy(), 2**63 - 99))


def test_a_huge_python_complex_times_a_numpy_int_warns_as_numpy_does(tier):
    def f(z, counts):
        for count in counts:
            product = z * count
        return product

    compare(f, *((z, np.ones(N, int)) for z in (2 + 3j, 1.7e308 + 1.7e308j)))


def test_infinities_that_raise_no_error_stay_in_the_region(tier):
    def f(x):
        for i in range(1, N):
            x[i] = min(x[i], x[i - 1] + 1.0)

    assert compare(f, (np.where(X > 1.5, X, np.inf),))["graph_runs"] == 1


def test_python_ints_grow_and_numpys_warn():
    def f(product):
        for i in range(1, 70):
            product *= i
        return product

    compare(f, (1,), (np.int64(1),), (np.uint8(1),), (1.0,))
    assert len(loops()) >= 4


@pytest.mark.parametrize(
    "line",
    [
        "s = 1 / (i - 80)",
        "s = math.sqrt(80 - i)",
        "s = (80.0 - i) ** 0.5",
        "s = math.exp(9.0 * i)",
        "small[0] = 2 * i",
        "small[0] = x[i] * 200",
        "s = int(x[i] * 10.0 ** (4 * i))",
        "x[:i] = x[: min(i, 80)]",
        "s = x[i:80].max()",
        "s = x[i:80].mean()",
        "s = np.var(x[i : max(82, i + 1)].astype(int), ddof=1)",
        "s = x[i:90] * (0.3 + 0.7j); s *= s + 0.1j; x[:1] = (s * 1e17).real.sum() % 9",
        "s = 1 << (80 - i) % -99",
        "s = x[i] * 1e-300 * 10.0 ** -i",
        "s = later if i == 80 else 0; later = 1 if i > 90 else later",
    ],
)
def test_a_failure_is_pythons_own(line):
    scope = {"math": math, "np": np}
    exec(f"def f(x, small):\n s = 0\n for i in range(99):\n  x[i] += 1\n  {line}\n return s", scope)
    with np.errstate(under="warn"):
        compare(scope["f"], (X.copy(), np.zeros(1, np.int8)))
    assert loops() or "later" in line


def test_a_read_only_array_is_not_written():
    def f(x):
        for i in range(N):
            x[i] = 0

    frozen = X.copy()
    frozen.flags.writeable = False
    compare(f, (X.copy(),), (frozen,))


def test_arguments_that_overlap():
    def f(a, b):
        for i in range(1, 90):
            a[i] = b[i - 1] + 1
            a[:i] += b[:i] * 0.5

    memory = X.copy()
    compare(f, (X.copy(), X.copy()), (memory[1:], memory), (memory, memory), (memory[::-1], memory))


def test_a_row_that_overlaps_its_source_is_copied_first_unless_it_has_one_axis():
    def f(a, b):
        for i in range(90):
            j, k = i % 6, i * 5 // 3 % 6
            a[j : j + 1], b[j] = a.T[k : k + 1], b.T[k]
            a[k, j] = b[k, j] = i

    compare(f, (X[:36].reshape(6, 6).copy(), X[:36].reshape(6, 6).copy()))
    assert loops()


def after_a_moment(handler):
    previous = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
    return lambda: signal.signal(signal.SIGVTALRM, previous)


def spin(x, box):
    turns = 0
    try:
        while not (stop or box.stop):
            x[0] += 1
            turns += 1
    except KeyboardInterrupt:
        return -turns
    return turns


@pytest.mark.parametrize("way", ["raise", "global", "attribute", "thread"])
def test_an_endless_loop_answers(tier, way, monkeypatch):
    box, x = types.SimpleNamespace(stop=True), np.zeros(1)
    translated = sot.symbolic_translate(spin)
    translated(x, box)
    box.stop = False

    def handler(*_):
        if not x[0]:  # it has not begun
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
        elif way == "raise":
            raise KeyboardInterrupt
        elif way == "global":
            monkeypatch.setitem(globals(), "stop", True)
        elif way == "attribute":
            box.stop = True
        else:
            threading.Timer(0.01, setattr, (box, "stop", True)).start()

    restore = after_a_moment(handler)
    try:
        assert translated(x, box) == (-x[0] if way == "raise" else x[0])
    finally:
        restore()


def test_large_arrays_go_back_to_fused_graphs():
    def f(x):
        for _ in range(70):
            x = x * 0.5 + 1
        return x

    assert compare(f, (np.ones(150_000),))["graph_runs"] > 60
    assert compare(f, (np.ones(50),))["graph_runs"] <= 3


@pytest.mark.parametrize("native", ["off", "always"])
@pytest.mark.parametrize("divisor", ["x[i, 0]", "(x[i].sum() - 1)", "(x[i] * 1)"])
def test_a_write_that_warns_spares_what_its_statement_has_read(divisor, native):
    sot.set_flags({"FLAGS_sot_native": native})
    exec(f"def f(x, y):\n  for i in range(70): x[i] = y / {divisor}", names := {})
    compare(names["f"], (np.full((70, 3), 1 / 3), np.array([2, 1e308, 3])))
    assert loops()
