"""What a loop may contain, and still run whole as one region."""

import math
import random
import re
import time
import types

import numpy as np
import pytest

from benchmarks.workloads import WORKLOADS
from tests.support import captured, compare

from .support import loops, refusals, whole

N = 100
X = np.linspace(-2, 3, N)
MASK = 2**64 - 1
total = position = None


@pytest.mark.parametrize("name", [name for name in WORKLOADS if name.endswith("_s")])
def test_a_scientists_program(name, monkeypatch):
    # Whether the shortest of them is unrolled would depend on the bytecode of each Python.
    monkeypatch.setattr("sot.opcode_executor.control.loops._MAX_NODES", 200)
    whole(WORKLOADS[name].function, WORKLOADS[name].fresh_arguments())


@pytest.mark.parametrize("start", [0, 0.0, True, np.float32(1)])
@pytest.mark.parametrize("dtype", "dfiD")
def test_an_accumulator_becomes_numpys_only_if_it_meets_an_element(start, dtype):
    def f(x, total, limit):
        for i in range(len(x)):
            if x[i].real > limit:
                total += x[i]
        return total

    whole(f, *((X.astype(dtype), start, limit) for limit in (0.0, 9.0)))


@pytest.mark.parametrize("start", [0, np.ones(5, np.float32)])
def test_an_accumulator_becomes_an_array_of_another_kind(start):
    def f(m, start):
        total = start
        for i in range(N):
            inner = start * 1
            for row in m[: i % 9]:
                inner += row
                inner = inner * 0.5 + row
            total = total + m[i % 20] * inner
        return total, inner

    whole(f, (X.reshape(20, 5), start))


def test_a_negative_zero_keeps_its_sign():
    def f(x):
        for i in range(N):
            x[i] *= -0.0

    whole(f, (X.copy(),))


def test_a_loop_that_has_no_inputs():
    def f():
        while time.monotonic() < 0:
            pass
        count = 0
        while True:
            if (count := count + 1) > N:
                return count

    assert compare(f, ())["internal_errors"] == 0 and loops()


def test_a_variable_that_may_be_none_or_unbound():
    def f(x, limit):
        best = None
        for i, value in enumerate(x):
            if value > limit and (best is None or value < best):
                best, where = value, i
        return best if best is None else (best, where)

    whole(f, (X, 0.0), (X, 9.0))


def xorshift(state, count):
    for _ in range(count):
        state ^= (state << 13) & MASK
        state ^= state >> 7
        state = (state * 0x9E3779B97F4A7C15 + 1) % 2**64
    return state, (state >> 11) / 2**53


def polynomial_hash(state, count):
    for i in range(count):
        state *= 1_000_003
        state += i
        state %= 2**61 - 1
    return state


@pytest.mark.parametrize("function", [xorshift, polynomial_hash])
def test_a_masked_hash_stays_in_the_region(function):
    whole(function, (88172645463325252, N), (5, 2 * N))


@pytest.mark.parametrize("data", [bytes(range(N)), [*range(N)], (0.5,) * N])
def test_pythons_own_sequences_of_numbers(data):
    def f(data):
        low = high = 1
        for i, item in enumerate(data):
            low = (low + item + data[-i]) % 65521
            high += low
        return low, high

    whole(f, (data,))


def test_a_short_sequence_of_anything():
    def f(grid):
        count = 0
        for i in range(1, len(grid) - 1):
            for down, weight in ((-1, 0.5), (1, 2)):
                count += grid[i + down] * weight
        return count

    whole(f, (X,))


def test_globals_cells_and_attributes_are_carried():
    def f(x, box):
        global total, position
        total, steps = 0, 0

        def count():
            nonlocal steps
            steps += 1

        for position in range(len(x)):
            total += x[position]
            box.time += box.step
            box.field = box.field * 0.5
            count()
            box.table["hits"] += 1
        return total, position, steps

    whole(f, (X, types.SimpleNamespace(time=0, step=0.25, field=X[:3].copy(), table={"hits": 0})))


def test_arrays_that_are_swapped_stay_themselves():
    def f(a, b, count):
        for _ in range(count):
            b[1:] = a[:-1] + 1
            a, b = b, a
        return a, b

    whole(f, (X.copy(), -X, N), (X.copy(), -X, N + 1))


def test_a_temporary_outlives_the_loop_with_its_views():
    def f(m):
        for i in range(N):
            made = m.T * i
            row, same = made[1], made
        return row, made, same

    whole(f, (X.reshape(20, 5),))


def test_appending_numbers_and_drawing_them():
    def f(log, seed):
        rng = np.random.default_rng(seed)
        random.seed(seed)
        for i in range(N):
            log.append((i, rng.normal(0.0, 2.0) + rng.integers(i + 1), random.gauss(0, 1)))
            log.append(rng.normal(scale=2, size=(2, i % 3 + 2)) + rng.random((2, 1)))

    compare(f, ([], 1))
    assert loops() and not refusals()


@pytest.mark.parametrize(
    "draw",
    [
        lambda i: random.expovariate(X[0] * (i - 50)),
        lambda i: random.gauss(1e300 if i == 50 else 0.0, np.float32(1)),
        lambda i: random.randint(0, np.uint64(2**64 - 2 if i > 50 else 9)),
    ],
)
def test_a_draw_that_python_has_to_finish_is_made_once(draw):
    def f(log):
        random.seed(0)
        for i in range(N):
            log.append(draw(i))

    compare(f, ([],))
    assert loops()


def test_an_appended_view_is_one_object():
    def f(x, log):
        for _ in range(N):
            x = x[:]
            log.append(x)
        return x is log[-1], log.clear()

    compare(f, (X, []))


def test_a_list_comprehension():
    def f(x):
        return [x[np.where(x > limit)[0]].sum() for limit in x]

    compare(f, (X,))
    assert loops() and not refusals()


def test_appended_arrays_stay_the_variables_own():
    def f(y):
        history = []
        for i in range(N):
            if i % 3 == 0:
                y = y * 0.5
            history.append(y)
            y += 1
        return history[:7], history[-1] is y

    whole(f, (X[:4].copy(),))


@pytest.mark.parametrize(
    "line",
    [
        "x = np.roll(x, i - 9) + np.roll(m, 1, axis=1)[0] + np.round(x) - np.round(x[0])",
        "x = np.clip(x * 1.5, -1, 2) + np.clip(x[i % 3], 0, 1)",
        "x = np.concatenate((np.diff(x), x[:1])) + np.diff(m, axis=0)[0]",
        "x = x / x.std() + m.var(axis=0, ddof=1) + np.linalg.norm(m, axis=1)",
        "x = np.cross(x, m[1]) / 9 + np.minimum.outer(x, x)[1] + np.eye(3)[i % 3]",
        "x = np.flip(m, 0)[0] + np.transpose(m, axes=(1, 0))[1] + np.expand_dims(x, 0)[0] / 2",
        "np.fill_diagonal(m, i); np.copyto(x, m.swapaxes(0, 1)[0] + np.fliplr(m)[0]); x.sort()",
        "m[m > x[0]] = m[m > x[0]] * 0.9; m[m < 0.5] = i; x = x + m[m > 1].sum()",
    ],
)
@pytest.mark.parametrize("dtype", "df")
def test_numpys_compositions_need_no_call(line, dtype):
    scope = {"np": np}
    exec(f"def f(x, m):\n for i in range(70):\n  {line}\n return x", scope)
    whole(scope["f"], (X[50:53].astype(dtype), X[60:69].reshape(3, 3).astype(dtype)))
    assert set(re.findall(r"a call of (\w+)", str(loops()[0]))) <= {"clip", "sort"}


def test_trying_a_function_shows_no_warning():
    def f(z):
        for i in range(N):
            y = z.astype(np.int16) + i
        return y

    compare(f, (X[:3] + 1j,))


def test_a_function_that_gives_back_its_argument_is_left_to_python():
    def f(x):
        for i in range(N):
            y = x * 2
            z = np.diff(y, i % 2)
            z[0] = 7
            x[1] += y[0]

    compare(f, (X.copy(),))
    assert loops()


def test_numpy_is_called_for_what_has_no_operation():
    def f(m, x):
        for i in range(N):
            x = np.linalg.solve(m, np.roll(x, 1)) + math.gamma(1 + i % 3) + np.sort(x)[0] / 9
        return x

    whole(f, (np.eye(3) * 2 + 0.1, X[:3]))


def test_a_function_that_writes_to_its_argument_is_not_called_blindly():
    def f(x):
        for _ in range(N):
            y = np.clip(x, -1, 1, out=x)
            y += 0.25
        return y

    compare(f, (X.copy(),))
    assert refusals()


def test_a_rare_branch_may_hold_anything():
    def f(x):
        for i in range(len(x)):
            x[i] *= 2
            if i % 50 == 0:
                print(f"{i}: {x[i]:.2f}")

    assert compare(f, (X.copy(),))["graph_runs"] <= 8
    assert not refusals()


def test_only_the_inner_loop_is_captured_if_the_outer_one_cannot_be():
    def f(x):
        seen = {}
        for turn in range(3):
            for i in range(len(x)):
                x[i] += turn
            seen[turn] = x[0]
        return seen

    assert captured(f, (X.copy(),))["graph_runs"] <= 8
    assert len(loops()) == len(refusals()) == 1


def test_an_iterator_that_has_a_name_is_advanced_for_real():
    def f(x):
        items = iter(range(N))
        x.tobytes()
        for i in items:
            if x[i] > 2:
                break
        return i, list(items)

    compare(f, (X,))


def test_the_translation_does_not_depend_on_sizes():
    def f(m):
        for i in range(len(m)):
            for j in range(i):
                m[i, j] -= m[i, :j] @ m[j, :j] * 1e-3

    whole(f, *((np.ones((n, n)),) for n in (70, 9, 33, 12)))
    assert len(loops()) == 1


def test_the_methods_that_search_and_accumulate():
    def f(x):
        total = 0
        for i in range(N):
            total += abs(x[i:]).argmax() + x[i:].argmin() + x[i:].argsort()[0] + x[i:].cumsum()[-1]
        return total

    compare(f, (X,))
    assert loops() and not refusals()
