"""What a program could notice of blocks, if they took a liberty."""

import contextlib
import gc
import math
import signal
import sys
import threading
import traceback
import warnings
import weakref

import numpy as np
import pytest

import sot
from tests.support import compare

from .support import in_blocks, optimised, procedures, units


@pytest.fixture(autouse=True, params=[False, True], ids=["baseline", "units"])
def blocks(request):
    with in_blocks(request.param):
        yield
    assert procedures()


class Box:
    def __init__(self, value):
        self.value = value


def lines_of(frames):
    return [(x.name, x.lineno) for x in frames if x.filename == __file__ and x.name[:4] != "test"]


def test_an_error_has_the_frames_of_inlined_calls_and_meets_their_handlers():
    def inner(table, key):
        try:
            return table[key] + int("1" if key != 7 else "x")
        except KeyError:
            return -1

    def f(n):
        table, total = dict.fromkeys(range(0, 20, 1), 2), 0
        del table[5], table[15]
        try:
            for i in range(n):
                total += inner(table, (i + 8) % 30)
        except ValueError as error:
            return total, lines_of(traceback.extract_tb(error.__traceback__))

    compare(f, (40,))


def test_what_is_called_sees_its_callers_frames_and_locals():
    kept = []

    def look():
        kept.append(frame := sys._getframe(1))
        warnings.warn("from the caller", stacklevel=3)
        return frame.f_locals["scaled"], lines_of(traceback.extract_stack())

    def inner(i):
        scaled = i * 0.5
        return look(), scaled

    def f(n):
        seen = []
        for i in range(n):
            seen.append(inner(i))
        gc.collect()
        return seen, [(x.f_code.co_name, x.f_back.f_code.co_name) for x in kept[-n:]]

    compare(f, (12,))


def test_a_finaliser_runs_in_time_and_what_it_changes_is_seen():
    class Noisy:
        def __del__(self):
            settings.value += 1

    settings = Box(0)

    def f(n):
        settings.value, total = 0, 0
        items = [[Noisy()] if i % 9 == 8 else [i] for i in range(n)]
        for i in range(n):
            items[i] = None
            if i >= 0:
                total += settings.value
        return total

    compare(f, (60,))


def test_changes_to_classes_globals_and_instances_are_seen():
    class Thing:
        factor = 1

        def get(self):
            return self.factor

    def meddle(thing, i):
        if i == 20:
            exec("Thing.factor = 3", {"Thing": Thing})
        if i == 30:
            vars(thing)["get"] = lambda: 7

    def f(n):
        Thing.factor, thing, total = 1, Thing(), 0
        for i in range(n):
            meddle(thing, i)
            total += thing.get()
        return total

    compare(f, (50,), (50,))


def test_objects_that_are_sometimes_one():
    def f(n):
        boxes, rows = [Box(1.0), Box(2.0), Box(3.0)], [[1.0], [2.0]]
        boxes.append(twin := Box(0))
        twin.__dict__ = vars(boxes[0])
        for i in range(n):
            a, b = boxes[i % 4], boxes[i * 7 // 3 % 4]
            a.value += 1.0
            rows[i % 2][0] = b.value = b.value * 0.5 + rows[i // 2 % 2][0] * 0.1
        return [box.value for box in boxes], rows

    compare(f, (80,))


def test_a_float_that_is_shared_is_not_changed_in_place():
    def f(n):
        box, history = Box(0.5), []
        for i in range(n):
            before = box.value
            box.value = before + 1.0
            if i % 3:
                history.append(before)
        return history

    compare(f, (40,))


def test_an_infinity_and_a_nan_keep_their_identity():
    def f(values):
        best, odd, found = math.inf, [], 0
        for value in values:
            if value < best and value > 100:
                best = value
            odd.append(made := value * math.inf)
            if value:
                found += 1
            found += made in odd
        return best is math.inf, found

    compare(f, ([0.0, 1.0, 0.0, 2.0] * 8,))


def test_small_arrays_warn_and_raise_where_numpy_does():
    def f(x, n):
        for i in range(n):
            x *= 1e40
            y = np.log(x - x[0] * (i == 5))
        return x, y

    compare(f, (np.array([1.0, 2.0, 3.0]), 12))
    with np.errstate(all="raise"):
        compare(f, (np.array([1.0, 2.0, 3.0]), 12))


def test_arrays_that_are_made_again_are_as_new():
    def f(n):
        kept, x = [], np.ones((2, 2))
        for i in range(n):
            y = (x * i).T if i % 2 else (x + i).astype(np.int64)
            y.flags.writeable = i % 3 > 0
            if i % 5 == 0:
                kept.append((y, y.base is None, y[0]))
        return kept

    compare(f, (40,))


def test_nothing_is_leaked_or_kept():
    def f(boxes, token, n):
        for i in range(n):
            box = boxes[i % 2]
            box.value = (token, [token, i * 1.5], str(box.value)[:0])
            if i == n - 1:
                raise KeyError(token)

    class Local(Box):
        pass

    token, translated = Local(0), sot.symbolic_translate(f)
    references = weakref.ref(token), weakref.ref(Local)
    for _ in range(3):
        with contextlib.suppress(KeyError):
            translated([Local(0), Local(1)], token, 40)
    del token, Local
    gc.collect()
    assert [reference() for reference in references] == [None, None]


def test_cycles_are_collected_while_a_loop_runs():
    def f(first):
        for _ in range(10**9):
            box = Box(None)
            box.value = box
            if first[0].value is None:
                return True

    class Watched:
        def __del__(self):
            state[0].value = None

    state, cycle = [Box(1)], Watched()
    cycle.itself = cycle
    del cycle
    assert sot.symbolic_translate(f)(state)


def test_a_signal_is_raised_inside_the_try_that_it_came_in():
    def f(box):
        while True:
            try:
                box.value += 1
            except KeyboardInterrupt:
                return "inside"

    def interrupt(*_):
        raise KeyboardInterrupt

    before, outcomes = signal.signal(signal.SIGALRM, interrupt), []
    try:
        while "inside" not in outcomes and len(outcomes) < 20:
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.03)
                outcomes.append(sot.symbolic_translate(f)(Box(0)))
            except KeyboardInterrupt:
                outcomes.append("outside")
    finally:
        signal.signal(signal.SIGALRM, before)
    assert "inside" in outcomes


def test_another_thread_gets_its_turn_and_is_heard():
    def f(flags, counts):
        while not flags["stop"]:
            counts[counts[0] % 2] += 1

    flags, counts = {"stop": False}, [0, 0]
    thread = threading.Thread(target=sot.symbolic_translate(f), args=(flags, counts))
    thread.start()
    while counts[1] < 5000:
        thread.join(0.001)
    flags["stop"] = True
    thread.join()


def test_what_does_not_change_is_read_before_the_loop():
    def f(settings, values):
        total = 0.0
        for value in values:
            total += value * settings.value + math.pi
        return total

    optimised(f, (Box(2.0), [0.5] * 50))
    names = [line.name for line in units()[-1].code]
    assert "attribute" in names and not {"attribute", "entry"} & {*names[names.index("turn") :]}


@pytest.mark.parametrize(
    "expression",
    ["max(given, 1.5)", "min(given, 1.5)", "+given", 'float("nan")', "math.inf * 0 * i"],
)
def test_a_nan_is_the_same_object_only_where_it_is_in_python(expression):
    scope = {"math": math}
    source = f"""def f(values):
        found = []
        for i in range(60):
            given = values[i % 3]
            found += [{expression}, {expression}]
        return found.count(math.nan), len(set(found))"""
    exec(source, scope)
    optimised(scope["f"], ([1.0, math.nan, 2.0],), steps=2)


def test_a_local_that_is_assigned_again_is_finalised_at_once():
    def f(n):
        class Noisy:
            def __del__(self):
                log.append("gone")

        for _ in range(n):
            latest = Noisy()
            log.append(len(log))
        return log[:], latest is None

    def run(function):
        log.clear()
        return function(60)

    log = []
    with in_blocks():
        assert run(sot.symbolic_translate(f)) == run(f)
    assert procedures()


@pytest.mark.parametrize("container", [dict.fromkeys, set])
def test_a_key_that_collides_is_compared_as_often_as_in_python(container):
    class Five:
        def __init__(self, calls):
            self.calls = calls

        def __hash__(self):
            return 5

        def __eq__(self, other):
            self.calls.append(other)
            return len(self.calls) % 3 == 0

    def f(n):
        calls, found = [], 0
        keys = container([1, 2, 7.0, (1, 2), Five(calls)])
        for i in range(n):
            found += (i % 8 in keys) + (i % 8 in keys)
        return found, calls

    with in_blocks():
        compare(f, (200,))
    assert procedures()


def test_searches_of_large_and_churned_containers():
    def f(table, members):
        found = []
        for i in range(-50, 3000):
            key = i * 1024 if i % 2 else (i, i / 2)
            found.append((table.get(key), key in members))
        return found

    for size in (3, 100, 400, 40_000):
        table = {key: i for i in range(size) for key in (i * 1024, (i, i / 2))}
        members = set(table)
        for key in list(table)[::3]:
            del table[key]
            members.remove(key)
        optimised(f, (table, members))


def test_two_equal_expressions_that_turn_into_nans_are_two_objects():
    def f(values):
        counts = []
        for x in values:
            pair = [x - x, x - x]
            counts.append(len(set(pair)))
        return counts

    with in_blocks():
        compare(f, ([1.0] * 50 + [float("inf")] * 3,))
    assert procedures()


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="the dict is a view of the inline values")
def test_an_instance_is_not_given_a_dict():
    class Counter:
        def __init__(self):
            self.step, self.total = 0.5, 0.0

    def f(counters):
        for counter in counters:
            counter.total += counter.step

    counters = [Counter() for _ in range(50)]
    with in_blocks():
        sot.symbolic_translate(f)(counters)
    assert procedures() and not any(type(x) is dict for x in gc.get_referents(*counters))
    assert [counter.total for counter in counters] == [0.5] * 50


def test_records_whose_fields_are_renamed_or_cannot_be_written():
    def f(n, freezes):
        table, seen = np.array([(1.0, 2.0)] * 4, [("a", "f8"), ("b", "f8")]), []
        for i in range(n):
            if i == 40:
                table.dtype.names = "b", "a"
            if i == 50:
                table.flags.writeable = not freezes
            table[i % 4]["a"] += i
            seen.append((table[i % 4]["b"], table[i % 4]))
        return repr(seen)

    with in_blocks():
        compare(f, (60, False), (60, True))
    assert procedures()


def test_an_error_from_a_property_names_the_attribute_and_its_owner():
    class Model(Box):
        @property
        def weights(self):
            if self.value % 7 == 0:
                raise AttributeError("not fitted")
            return self.value * 2

    def f(n):
        seen = []
        for i in range(n):
            try:
                seen.append(Model(i).weights)
            except AttributeError as error:
                seen.append((error.name, error.obj and error.obj.value))
        return seen

    # From 3.12 Python itself leaves them out once it has specialised the instruction.
    expected = [2 * i if i % 7 else ("weights", i) for i in range(60)]
    found = sot.symbolic_translate(f)(60)
    assert found == expected


def test_a_stream_of_random_bits_dies_with_its_generator():
    class Stream(np.random.PCG64):
        pass

    def f(n):
        alive = []
        for i in range(n):
            stream = Stream(i)
            alive.append((np.random.Generator(stream).random(), weakref.ref(stream)))
            del stream
            alive[-1] = alive[-1][0], alive[-1][1]() is None
        return alive

    compare(f, (40,))


def test_a_stored_key_is_compared_only_when_python_would():
    class Text(str):
        __hash__ = str.__hash__

        def __eq__(self, other):
            asked.append(other)
            return False

    def f(n):
        asked.clear()
        return ["a" in table for _ in range(n)], len(asked)

    asked, table = [], {Text("a"): 1}
    compare(f, (40,))
