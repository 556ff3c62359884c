"""Each kind of code that people write in loops is compiled, and gives Python's results."""

import collections
import contextlib
import dataclasses
import decimal
import heapq
import math
import random

import numpy as np
import pytest

import sot
from sot.opcode_executor.cache.sites import all_caches
from tests.support import compare

from .support import in_blocks, optimised, procedures, python_steps, units

KINDS = []
LAZY = """
def lazy(n):
    total = np.ones(3) * 2
    for i in range(n):
        replace_code()
        total = total + id(i) % 1
    return total.sum()

def replace_code():
    lazy.__code__ = (lambda n, a=None: -n).__code__.replace(co_argcount=1)
"""


def kind(steps=0):
    return lambda function: KINDS.append(pytest.param(function, steps, id=function.__name__))


class Ball:
    gravity = 9.8

    def __init__(self, height):
        self.height, self.speed = height, 0.0

    def fall(self, dt):
        self.speed -= self.gravity * dt
        self.height += self.speed * dt
        if self.height < 0:
            self.height, self.speed = -self.height, -0.9 * self.speed

    @property
    def energy(self):
        return self.gravity * self.height + self.speed**2 / 2


class Feather(Ball):
    def fall(self, dt):
        super().fall(dt / 4)


@dataclasses.dataclass(slots=True)
class Vector:
    x: float
    y: float

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def __mul__(self, factor):
        return Vector(self.x * factor, self.y * factor)


Point = collections.namedtuple("Point", "x y")


@kind()
def objects_of_two_classes(n):
    balls, total = [Ball(0.1), Feather(0.2), Ball(0.3)], 0.0
    for _ in range(n):
        for ball in balls:
            ball.fall(0.05)
            total += ball.energy
    return total, [(ball.height, ball.speed) for ball in balls]


@kind()
def operators_that_make_objects(n):
    place, speed = Vector(0.0, 1.0), Vector(1.0, 0.0)
    for i in range(n):
        step = speed * 0.1
        if i % 3:
            step = step + Vector(0.5, 0.25)
        place = place + step
    return place.x, place.y


@kind()
def named_tuples(n):
    point = Point(1.0, 2.0)
    for _ in range(n):
        point = Point(point.y, point.x * 0.5 + point.y)
    return tuple(point)


@kind()
def nested_lists(n):
    grid = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.5]]
    for t in range(n):
        i, j = t % 3, t * t % 3
        grid[i][j] = (grid[j][i] + grid[i - 1][j]) / 2
        grid[j][0] += 1
    return grid


@kind()
def dicts_with_changing_keys(n):
    counts, seen = {(0, 0): 0}, {"a": 0.5}
    for i in range(n):
        key, word = (i % 3, i % 2), "abc"[i % 3]
        counts[key] = counts.get(key, 0) + i
        seen[word] = seen[word] * 1.5 if word in seen else 1.0
    return counts, seen


@kind()
def strings(n):
    first, second, same = "kitten" * n, "sitting" * n, 0
    for i, letter in enumerate(first):
        same += letter == second[i] or second[i : i + 2] == "ti"
    return same


@kind()
def comprehensions_and_closures(n):
    values, total = [0.5, 1.5, 2.5, 3.5, 4.5, 5.5], 0.0
    for i in range(n):
        scaled = [value * i for value in values if value > 1]
        total += max(scaled[0], scaled[-1]) + (lambda x, k=i: x * k)(total % 2)
    return total


@kind()
def a_while_on_python_numbers(n):
    z, steps, m = 0.1j, 0, n
    while m != 1:
        m = 3 * m + 1 if m % 2 else m // 2
        z, steps = z * z + complex(math.cos(m) / 9, 0.2), steps + 1
    return z, steps


@kind()
def ints_that_outgrow_a_register(n):
    product, state = 1, 7
    for i in range(1, n):
        product *= i
        state = (state * 6364136223846793005 + i) % 2**61
    return product, state


@kind()
def small_arrays(n):
    place, speed, turn = np.array([1.0, 0, 0]), np.array([0, 1.0, 0.1]), np.eye(3) * 0.99
    path = []
    for _ in range(n):
        speed -= 0.1 * place / np.linalg.norm(place) ** 3
        place = turn @ (place + 0.1 * speed) + 1e-3 * np.cross(place, np.tanh(speed))
        path.append(np.hstack([place[:2], place.max()]))
    return path


@kind()
def rows_and_elements(n):
    table = np.arange(12.0).reshape(4, 3)
    for i in range(n):
        row = table[i % 4]
        if row.sum() > table[(i + 1) % 4, 0]:
            row[i % 3] = np.sqrt(abs(row[0] - 2))
    return table


@kind()
def arrays_of_any_length(n):
    rows, total = [np.arange(1.0, size) for size in (3, 90, 7, 60)], 0.0
    for i in range(n):
        total += (rows[i % 4] * i + 1).sum()
    return total


@kind()
def searches_and_outer_products_of_small_arrays(n):
    table, found = np.sin(np.arange(24.0)).reshape(4, 6), []
    for i in range(n):
        row = table[i % 4] * (i % 3)
        found.append((row.argmax(), np.argmin(row), np.cumsum(row), np.dot(table[:, :1], [row])))
    return found


@kind(steps=4)
def views_of_any_length(n):
    series, views = np.arange(200.0).reshape(50, 4), []
    for i in range(n):
        views.append(series[i % 7 : i % 7 + i % 30 + 2, 1::2])
    return [(x.base is series.base, x.flags.num, x.strides, x) for x in views]


@kind(steps=3)
def fields_of_records(n):
    kinds = [("count", "i4"), ("weight", "f4"), ("price", "f8"), ("tag", "U2"), ("pair", "f8", 2)]
    orders, stock = np.ones((2, 9), kinds), 0
    for i in range(n):
        if orders[i % 2, i % 9]["count"] + stock >= i:
            order = orders[1, -(i % 9)]
            order["price"] = order["weight"] * i + order["pair"][0]
        orders[i % 2, i % 9]["count"] += i
        stock += orders[0, i % 9]["count"] % 3
    return orders.tobytes(), stock, order.tobytes()


@kind()
def backwards_through_a_list(n):
    values, total = [i / 3 for i in range(40)], 0.0
    for i in range(n):
        for value in reversed(values):
            total = total / 2 + value * i
    return total


@kind(steps=1)
def members_of_sets_and_text_that_numpy_chose(n):
    names, seen, score = list(np.array(["up", "left"])), {(i, i % 3) for i in range(0, 99, 2)}, 0
    for i in range(n):
        score += ((i, i % 3) in seen) + (names[i % 2] == "up") * {"up": 2, "left": 3}["up"]
    return score


@kind(steps=4)
def heaps_and_queues(n):
    heap, queue = [], collections.deque([1])
    for i in range(n):
        heapq.heappush(heap, (i * 7 % 11, i))
        queue.append(queue.popleft() + heap[0][0])
    return heap, list(queue)


@kind(steps=1)
def random_draws(n):
    np.random.seed(1)
    random.seed(1)
    rng, drawn = np.random.default_rng(1), []
    for i in range(n):
        drawn.append((np.random.randint(i + 1), np.random.rand(), random.uniform(0, i)))
        drawn.append((rng.integers(-3, i), rng.choice([1, 2.5], p=[0.3, 0.7]), rng.uniform(-1, i)))
        drawn.append((np.random.normal(i, 0.3), rng.exponential(2), rng.poisson(3.5)))
        drawn.append((random.randrange(i + 3), random.gauss(0, 1), np.random.randn()))
    return drawn, np.random.rand(), rng.random()


@pytest.mark.parametrize(("function", "steps"), KINDS)
def test_in_tier_1(function, steps):
    optimised(function, (60,), (27,), steps=steps)


@pytest.mark.parametrize(("function", "steps"), KINDS[::3])
def test_in_native_code(function, steps):
    sot.set_flags({"FLAGS_sot_native": "always"})
    optimised(function, (27,), steps=steps)


def test_a_step_that_python_takes_costs_only_that_step(capsys):
    def f(n):
        total = 0.0
        for i in range(n):
            total += math.sqrt(i) * 2
            print(i, end="")
        return total

    assert compare(f, (300,))["graph_runs"] <= 3
    (procedure,) = procedures()
    assert [call.calls for _, call in procedure.python_calls] == [300]


def test_a_comparison_that_python_makes_decides_a_branch():
    def f(values):
        return [i for i, value in enumerate(values) if value < values[0]]

    optimised(f, ([decimal.Decimal(i * 7 % 11) / 3 for i in range(5, 90)],), steps=1)
    assert python_steps()


def test_a_region_that_is_left_on_every_other_turn_gives_way_to_blocks():
    def f(value, arms):
        np.random.seed(1)
        for _ in range(400):
            arm = np.random.choice(arms) if np.random.rand() < 0.5 else np.argmax(value)
            value[arm] += 0.1 * (np.random.randn() - value[arm])
        return value

    assert compare(f, (np.zeros(10), np.arange(10)))["graph_runs"] < 50
    assert procedures() and not python_steps()


def test_a_new_tuple_as_a_key():
    def f(n, table):
        for i in range(n):
            table[type(table), "last"] = i

    optimised(f, (60, {}), steps=1)


@pytest.mark.parametrize("turns", [1, 300])
def test_a_function_whose_code_is_replaced_while_it_runs(turns):
    def f(n):
        scope = {"np": np}
        exec(LAZY, scope)  # so that nothing else keeps the first code alive
        return scope["lazy"](n), scope["lazy"](n)

    scope = {"np": np}
    exec(LAZY, scope)
    translated = sot.symbolic_translate(scope["lazy"])
    assert (translated(turns), scope["lazy"](turns)) == f(turns)
    assert sot.stats()["graph_runs"] and not sot.stats()["internal_errors"]


def test_recursion_is_a_call_of_the_same_translation():
    def depth(tree):
        return 0 if tree is None else 1 + max(depth(tree[0]), depth(tree[1]))

    def f(n):
        tree, total = None, 0
        for i in range(n):
            tree = (tree, None) if i % 2 else (None, tree)
            total += depth(tree)
        return total

    compare(f, (80,))
    assert len(procedures()) == 2 and all("recursive" in x for x in python_steps())


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_rows_of_float16_are_widened_in_registers(dtype):
    def f(table):
        wide = np.zeros(table.shape, dtype)
        for i in range(len(table)):
            wide[i] += table[i]
        return wide

    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    optimised(f, (halves[np.isfinite(halves)].reshape(-1, 8),))
    assert not any(each.plans for each in procedures())
    with in_blocks():
        compare(f, (halves[::64].copy().reshape(-1, 8),))


@pytest.mark.parametrize("in_a_region", [False, True])
def test_rounding_to_digits_is_pythons_on_and_beside_a_half(in_a_region):
    def f(values):
        rounded = np.empty((len(values), 3))
        for i in range(len(values)):
            x = float(values[i])
            rounded[i, 0], rounded[i, 1], rounded[i, 2] = round(x, 0), round(x, 2), round(x, 7)
        return rounded

    halves = np.arange(-3000, 3000) + 0.5
    values = np.concatenate(
        [halves, halves / 100, halves / 1e7, np.sin(halves) * 1e6, [-0.0, 1e-300]]
    )
    values = np.concatenate([values, np.nextafter(values, 9), [1e300, np.inf, np.nan]])
    with contextlib.nullcontext() if in_a_region else in_blocks():
        compare(f, (values,))
    loops = [x.loop for cache in all_caches() for site in cache.sites() for x in site.translations]
    assert any("round_to" in str(each) for each in (loops if in_a_region else units()))
