"""Blocks ask questions of real containers, and change them, with no step left to Python."""

import bisect
import collections
import contextlib
import gc
import heapq
import math
import random
import sys

import numpy as np
import pytest

import sot
from sot._cfast.machine.containers import DIRECT
from tests.fuzz.containers import check_containers
from tests.support import compare

from .support import in_blocks, optimised, procedures, python_steps, units


def ring(n):
    buffer, recent, heard = collections.deque([0.5, 1.0, -2.0]), collections.deque(maxlen=5), []
    for i in range(n):
        buffer.append(0.498 * (buffer[0] + buffer[-1]))
        recent.appendleft(buffer.popleft()) if i % 3 else recent.append(buffer[i % 4])
        heard.append((sum(recent) / len(recent), max(recent), 1.0 in recent))
    return heard, buffer, recent


def flood(n):
    seen, waiting, order = {(0, 0)}, collections.deque([(0, 0)]), []
    while waiting:
        x, y = waiting.popleft()
        order.append((x, y, len(seen)))
        for cell in (x + 1, y), (x, y + 1):
            if cell[0] + cell[1] < n // 5 and cell not in seen:
                seen.add(cell)
                waiting.append(cell)
        seen.discard((x - 1, y - 1))
    return order, [*seen]


class Event:
    pass


def events(n):
    heap, times = [], []
    for i in range(n):
        heapq.heappush(heap, (i * 7 % 13 * 0.5, i, Event()))
        heapq.heappush(heap, (i * 5 % 11, -i - 1, [i]))
        times.append(heapq.heappop(heap)[:2])
    return times, [each[:2] for each in heap]


def servers(n):
    busy, found = [math.sin(i) for i in range(9)], []
    for i in range(n):
        busy.insert(i % 12 - 6, i * 0.01)
        busy.append(busy.pop(i % 3) + 1)
        del busy[busy.index(min(busy))]
        busy.append(max(busy))
        busy.remove(busy[-1])
        found.append((sum(busy), busy.count(0.0), i * 0.01 in busy, bisect.bisect(busy, 0.3)))
    return found, busy


def new_lists(n):
    values, made = [*range(30)], []
    for i in range(n):
        first, second = [0] * (i % 9), [0] * (i % 9)
        first.append(i)
        part, again = values[i % 40 - 5 : i % 7 * 5], values[i % 40 - 5 : i % 7 * 5]
        part.append(-1)
        made.append((first, second, part, again, values[:: i % 3 + 1], list(values), part + values))
    return made


def tallies(n):
    counts, groups, ages = collections.Counter(), collections.defaultdict(list), {-1: 0}
    for i in range(n):
        counts[i * i % 31] += 2
        groups[i % 23].append(i)
        ages[i] = ages.pop(i - 4, 0) + max(ages.values())
        if i % 5 == 4:
            del ages[i - 1]
    return counts, groups, ages


def words(n):
    text, found = "the Quick brown fox, the lazy dog " * 3, []
    for i in range(n):
        word = text[i % 50 : i % 50 + i % 7 + 1]
        found.append(
            (word.upper(), word.startswith("th"), word.split(), word.find("o"), ord(word[0]))
        )
    return found


def lengths(n):
    return [math.hypot(i * 0.37 - 5, (i % 7) * 10.0 ** (i % 40 - 20)) for i in range(n)]


@pytest.mark.parametrize(
    "function", [ring, flood, events, servers, new_lists, tallies, words, lengths]
)
def test_no_step_is_left_to_python(function):
    optimised(function, (90,))


def test_pythons_draws_are_made_without_its_functions():
    def f(n):
        rng, cards, drawn = random.Random(3), [*range(20)], []
        for i in range(n):
            before = cards[0]
            rng.shuffle(cards)
            drawn.append(
                (before, cards[0], rng.choice(cards), rng.randint(-i, i), rng.randrange(i + 1))
            )
        return drawn, rng.random()

    optimised(f, (60,))


@pytest.mark.parametrize("change", ["instance", "subclass", "empty", "large"])
def test_an_unusual_draw_is_pythons_own(change):
    class Loaded(random.Random):
        def getrandbits(self, k):
            return 0

    def f(n):
        rng, drawn = random.Random(3), []
        for i in range(n):
            if i == 30 and change == "instance":
                rng.getrandbits = lambda k: 0
            rng = Loaded(1) if i == 30 and change == "subclass" else rng
            drawn.append(rng.choice([1, 2, 3][: 0 if i == 40 and change == "empty" else 3]))
            drawn.append(rng.randint(0, 2 ** (2 * i if change == "large" else 5)))
        return drawn

    with in_blocks():
        compare(f, (50,))
    assert procedures()


@pytest.mark.parametrize("odd", ["compared", "text", "nan", "overflow", "array"])
def test_an_item_that_is_not_simple_is_left_to_python(odd):
    class Compared(float):
        def __lt__(self, other):
            log.append(sys._getframe(1).f_code.co_name)
            return True

        __eq__ = __lt__

    def f(n):
        log.clear()
        values, heap, found = [np.float64(i) for i in range(8)], [], []
        for i in range(n):
            values[i % 8] = item if i in (40, 41) else np.float64(i % 5)
            found.append((min(values), sum(values), 3.0 in values, values.count(item if i else 0)))
            heapq.heappush(heap, values[i % 8])
        return repr((found, heap, log))

    log = []
    item = {
        **{"compared": Compared(2), "text": "2", "nan": np.float64("nan")},
        **{"overflow": np.float64(1.7e308), "array": np.ones(1)},
    }[odd]
    with in_blocks():
        compare(f, (50,))
    assert procedures()


def test_two_names_may_come_to_be_one_container():
    def f(n):
        lists, queues = [[*range(9)], [*range(9)]], [collections.deque([1]), collections.deque([2])]
        found = []
        for i in range(n):
            a, b, c, d = lists[0], lists[int(i < 30)], queues[0], queues[int(i < 35)]
            a.append(i)
            found.append((max(b), b.pop(), len(a)))
            b.append(-i)
            c.append(i)
            found.append((d[-1], len(d)))
        return found

    with in_blocks():
        compare(f, (60,))
    assert procedures() and not python_steps()


def test_what_falls_off_a_deque_dies_at_once():
    class Frame:
        def __del__(self):
            log.append("gone")

    def f(n):
        log.clear()
        recent = collections.deque(maxlen=3)
        for i in range(n):
            recent.append(Frame() if i > 20 else i)
            log.append(i)
        return [*log]

    log = []
    with in_blocks():
        compare(f, (40,))
    assert procedures()


SIMPLE = [
    0,
    1,
    True,
    -1,
    2**70,
    1.0,
    0.5,
    -0.0,
    math.nan,
    np.float64(0.5),
    np.int64(1),
    1e16,
    -1e16,
]
SIMPLE += ["a", "b", None, Event(), (), (1, 2), (1.0, "a"), (1, 2, 3), ((0,), math.nan)]


def test_each_answer_is_pythons_or_is_withheld():
    rng, answered = random.Random(0), collections.Counter()
    questions = {
        **{"smallest": min, "largest": max, "total": sum},
        **{"contains": list.__contains__, "place_of": list.index, "count": list.count},
        **{"bisect_left": bisect.bisect_left, "bisect_right": bisect.bisect_right},
    }
    for _ in range(3000):
        pool = SIMPLE[(start := rng.randrange(len(SIMPLE))) : start + rng.randint(1, 6)]
        items, wanted = rng.choices(pool, k=rng.randrange(7)), rng.choice(pool)
        for name, python in questions.items():
            args = (items, wanted)[: len(DIRECT[name].operands)]
            try:
                answer = DIRECT[name](*args)
            except ValueError:
                continue
            answered[name] += 1
            assert repr(answer) == repr(python(*args)), (name, args)
    assert min(answered[name] for name in questions) > 1000


def test_a_total_of_floats_has_the_bits_of_this_pythons_sum():
    rng = random.Random(0)
    for _ in range(500):
        terms = [rng.gauss(0, 1) * 10.0 ** rng.randint(-8, 8) for _ in range(rng.randint(1, 30))]
        assert DIRECT["total"](collections.deque(terms)) == sum(terms)


def test_a_heap_lies_as_heapq_would_leave_it():
    rng, ours, theirs = random.Random(0), [], []
    for _ in range(3000):
        if ours and rng.random() < 0.48:
            assert DIRECT["pop_heap"](ours, DIRECT["place_of_last"](ours)) is heapq.heappop(theirs)
        else:
            item = (rng.randrange(5), rng.choice([1, 1.0, 2]))
            DIRECT["push_heap"](ours, item, DIRECT["place_of_pushed"](ours, item))
            heapq.heappush(theirs, item)
        assert [*map(id, ours)] == [*map(id, theirs)]


def test_hypot_has_pythons_bits():
    def f(pairs):
        return [math.hypot(x, y) for x, y in pairs]

    rng = np.random.default_rng(0)
    pairs = (rng.normal(size=(20_000, 2)) * 10.0 ** rng.integers(-3, 3, (20_000, 2))).tolist()
    pairs += [
        (0.0, -0.0),
        (3.0, 4.0),
        (1e200, 1e200),
        (5e-324, 0.0),
        (math.nan, math.inf),
        (1.0, 1e-30),
    ]
    with in_blocks():
        compare(f, (pairs,))
    assert procedures()


@pytest.mark.parametrize("seed", range(12))
def test_generated_loops(seed):
    check_containers(seed)


@pytest.mark.parametrize("way", ["queue", "heap", "values", "keys", "failing key"])
def test_an_item_dies_when_python_would_drop_it(way):
    class Item(float):
        def __del__(self):
            log.append(float(self))

    def rank(x):
        return Item(1 / (x - 3) if way == "failing key" else x)

    def f(n):
        log.clear()
        items = [(i, Item(i)) if way == "heap" else Item(i) for i in range(n)]
        table = {i: Item(i) if i > 20 else None for i in range(n)} if way == "values" else {}
        for i in range(n):
            if way == "queue":
                items.pop()
            elif way == "heap":
                log.append(heapq.heappop(items)[0])
            elif way == "values":
                table[i] = None in table.values()
            try:
                order = sorted(digits, key=rank) if "key" in way else None
            except ZeroDivisionError:
                order = "failed"
            log.append(order)
        return [*log]

    log, digits = [], [5, 1, 4, 0, 3, 2]
    with in_blocks(), contextlib.ExitStack() as stack:
        gc.disable()
        stack.callback(gc.enable)
        expected, found = f(40), sot.symbolic_translate(f)(40)
    assert found == expected and procedures()


def test_a_key_of_ints_finds_whatever_equals_it():
    def f(table, members):
        found = []
        for i in range(-30, 60):
            for j in range(-2, 2):
                far = i * (2**56 + 1)
                found.append((table.get((i, j)), table.get(far), table.get((np.int64(j), 1, i))))
                found.append(((i, j) in members, i in members, (far, j) in members))
        return found

    keys = [
        (3, -1),
        (3, -2),
        (4.0, 0),
        (True, 1),
        (np.int64(7), 1),
        (0, 1, 9),
        (1, 1, 2.0),
        5.0,
        -1,
        -2,
    ]
    keys += [collections.namedtuple("Cell", "x y")(8, 0), 40 * (2**56 + 1), (-20 * (2**56 + 1), 0)]
    table = {key: place for place, key in enumerate(keys)}
    optimised(f, (table, set(keys)), ({"text": 1}, set()))
    assert "by_ints" in str(units()[0])
