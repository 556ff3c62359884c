"""Deep recursion, memory that runs out, long lives and very large arrays."""

import gc
import mmap
import sys
from pathlib import Path

import numpy as np
import pytest

import sot
from tests.stress.scripts import heavy, run_apart, sanitized


def recurses():
    import threading

    @sot.symbolic_translate
    def decorated(x, n):
        return decorated(x + 1, n - 1) if n else x

    def bare(x, n):
        return bare(x + 1, n - 1) if n else x

    @sot.symbolic_translate
    def breaking(x, n):
        return breaking(x + 1, n) if x[0] < n else x

    def descend(depth, may_refuse):
        for function in (decorated, sot.symbolic_translate(bare), breaking):
            try:
                assert function(np.zeros(2), depth)[0] == depth
            except RecursionError:
                assert may_refuse, function
        finished.append(depth)

    finished = []
    descend(sys.getrecursionlimit() - 20, may_refuse=False)
    for function in (decorated, breaking):
        try:
            function(np.zeros(2), 10**9)
        except RecursionError:
            finished.append(function)
    sys.setrecursionlimit(1_000_000)
    descend(60_000, may_refuse=True)
    threading.stack_size(512 * 1024)
    thread = threading.Thread(target=descend, args=(20_000, True))
    thread.start()
    thread.join()
    assert len(finished) == 5


def test_recursion_reaches_the_limit_and_never_crashes(tmp_path):
    run_apart(recurses, tmp_path=tmp_path)


def runs_out_of_memory():
    import resource

    def after_a_write(x, log):
        x += 1
        log.append("written")
        try:
            y = x[:, None] * x
            return (y - y.mean()).sum(axis=0)
        except MemoryError:
            return "handled"
        finally:
            log.append("finally")

    def unhandled(x, log):
        x += 1
        log.append("written")
        y = np.zeros((len(x), len(x)))
        x += 1
        return y

    def after_a_draw(x, log):
        log.append(np.random.rand(2).tolist)
        return np.sort(np.add.outer(x, x))

    def outcome(function, size):
        x, log = np.zeros(size), []
        np.random.seed(0)
        try:
            result = str(function(x, log))
        except MemoryError:
            result = "raised"
        return result, x[0], len(log), np.random.rand()

    with open("/proc/self/statm") as file:
        in_use = int(file.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + (1 << 30), resource.RLIM_INFINITY))
    for function in (after_a_write, unhandled, after_a_draw):
        translated = sot.symbolic_translate(function)
        for size in (30_000, 4, 5, 30_000, 6):
            expected, runs = outcome(function, size), sot.stats()["graph_runs"]
            assert (expected[0] in ("handled", "raised")) == (size > 6)
            assert outcome(translated, size) == expected, (function, size)
            assert sot.stats()["graph_runs"] > runs


def trains_out_of_memory():
    import resource

    def step(model, optimizer, x, log):
        try:
            y = model(x)
            (y @ y.T).exp().mean().backward()
            optimizer.step()
        except MemoryError:
            log.append("except")
        finally:
            optimizer.clear_grad()
            log.append("finally")

    def outcome(function):
        sot.seed(0)
        model, log = sot.nn.Sequential(sot.nn.BatchNorm1D(2), sot.nn.Linear(2, 2)), []
        optimizer = sot.optimizer.Adam(parameters=model.parameters())
        for size in (4, 5, 40_000, 6):
            function(model, optimizer, sot.randn([size, 2]), log)
        return log, [x.tolist() for x in model.state_dict().values()]

    with open("/proc/self/statm") as file:
        in_use = int(file.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + (2 << 30), resource.RLIM_INFINITY))
    expected, runs = outcome(step), sot.stats()["graph_runs"]
    assert expected[0].count("except") == 1
    assert outcome(sot.symbolic_translate(step)) == expected
    assert sot.stats()["graph_runs"] > runs


@pytest.mark.skipif(sys.platform != "linux" or sanitized, reason="it limits the address space")
@pytest.mark.parametrize("body", [runs_out_of_memory, trains_out_of_memory])
def test_running_out_of_memory_in_mid_plan_is_as_in_python(body, tmp_path):
    run_apart(body, tmp_path=tmp_path)


_PROGRAM = """
def program(x, index, options, rng):
    y = x * options["scale"] + rng.random()
    y[y > 2] *= float(x.sum())
    p, = np.nonzero(y > 1)
    try:
        z = y[index]
    except IndexError:
        z = y[p]
    return z if z.sum() > 0 else -z
"""


_BRIEF = """
def program(x, index, options, rng):
    y = x[index] * options["scale"]
    return y if y[0] else rng
"""


def new_program(source):
    scope = {"np": np}
    exec(source, scope)
    return sot.symbolic_translate(scope["program"])


def resident_bytes():
    statm = Path("/proc/self/statm")
    return int(statm.read_text().split()[1]) * mmap.PAGESIZE if statm.exists() else 0


def check_flat(step, count, watched):
    """Python's blocks, the process's memory and reference counts, once the caches are warm."""

    def measure(repeats):
        for turn in range(repeats):
            step(turn)
        gc.collect(), gc.collect()  # code dies in the first pass, and its cache in the second
        return [sys.getallocatedblocks(), resident_bytes(), *map(sys.getrefcount, watched)]

    before, after = measure(count // 4), measure(count)
    blocks, resident, *references = (b - a for a, b in zip(before, after, strict=True))
    assert blocks < min(count, 500) and not any(references)
    assert resident < 4 << 20 or sanitized  # it holds on to freed memory


ARGS = np.arange(6.0), np.array([0, 1]), {"scale": 0.75}, np.random.default_rng(0)


@pytest.mark.parametrize("count", [3000, pytest.param(1_000_000, marks=heavy)])
def test_calls_leave_memory_and_reference_counts_flat(count):
    program, outside = new_program(_PROGRAM), np.array([0, 9])

    def call(turn):
        program(ARGS[0], ARGS[1] if turn % 50 else outside, *ARGS[2:])

    for turn in range(5000):  # until blocks have taken it over, and have been optimised
        call(turn)
    check_flat(call, count, [*ARGS, outside, ARGS[0].dtype, np.float64, program])
    assert sot.stats()["graph_runs"] >= count


@pytest.mark.parametrize("count", [100, pytest.param(10_000, marks=heavy)])
def test_functions_that_are_dropped_leave_nothing_behind(count):
    def make_and_drop(turn):
        new_program(_BRIEF)(*ARGS)
        sot._events.recent.clear()

    check_flat(make_and_drop, count, [*ARGS, ARGS[0].dtype, np.float64])


@heavy
def test_arrays_of_more_than_two_to_the_31_elements():
    def program(x, y):
        x += 1
        x[x > 5] *= 2
        rows = x.reshape(2, -1)
        picked = x[x > 9]
        return (
            x.sum(),
            x[::-1].argmax(),
            picked,
            x[-3:] * 2,
            rows.max(axis=1),
            (x > 0).sum(),
            y.sum(),
        )

    size = 2**31 + 4098
    translated, y = sot.symbolic_translate(program, strict=True), np.broadcast_to(np.int8(1), size)
    for threads in (1, 2):
        sot.set_num_threads(threads)
        x = np.zeros(size, np.uint8)
        x[[5, 2**31 + 1, -2]] = 7, 8, 9
        total, last, picked, tail, maxima, count, ones = translated(x, y)
        assert (total, last, count, ones) == (size + 15 + 17 + 19, 1, size, size)
        assert (picked.tolist(), tail.tolist(), maxima.tolist()) == (
            [16, 18, 20],
            [2, 40, 2],
            [16, 20],
        )
        del x
    everything = sot.symbolic_translate(lambda y: y[y > 0], strict=True)(y)
    assert len(everything) == size and everything[-9:].all()
