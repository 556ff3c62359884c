"""Independent turns run on several threads, and leave just what the serial loop leaves."""

import math
import mmap
import random
import signal
import threading

import numpy as np
import pytest

import sot
from sot._cfast.machine import machine
from tests.support import captured, compare

from .support import loops, whole


@pytest.fixture(autouse=True)
def eager():
    sot.set_num_threads(3)
    machine.share_eagerly(True)
    yield
    machine.share_eagerly(False)


def shared_turns():
    return sum(loop.shared_turns for loop in loops())


def grids(count, *shape):
    return tuple(np.random.default_rng(seed).random(shape) for seed in range(count))


def pixels(out, _):
    for i in range(len(out)):
        for j in range(len(out[0])):
            x, y, k = 0.0, 0.0, 0
            while k < 20 and x * x + y * y < 4:
                x, y, k = x * x - y * y + i / 40 - 2, 2 * x * y + j / 40 - 1, k + 1
            out[i, j] = k
    return i, j, x


def columns(a, b):
    for j in range(a.shape[1]):
        for i in range(1, a.shape[0]):
            a[i, j] = a[i - 1, j] * 0.5 + b[i, j - 1]


def within_time_steps(a, b):
    for _ in range(70):
        for i in range(1, len(a) - 1):
            for j in range(len(a[0])):
                b[i, j] = 0.5 * (a[i - 1, j] + a[i + 1, j])
        a, b = b, a


def elimination(a, _):
    for k in range(len(a)):
        a[k, k] += 50
        for i in range(k + 1, len(a)):
            a[i, k:] -= a[i, k] / a[k, k] * a[k, k:]


def rows(a, b):
    for i, row in enumerate(a):
        weights = np.exp(row - row.max())
        b[i] = weights / weights.sum() + row @ a[0]


def totals(a, _):
    total, hits, last = 0.0, 0, -1
    for i in range(len(a)):
        part = 0.0
        for j in range(len(a[0])):
            part += a[i, j] ** 3
            if a[i, j] > 0.999:
                hits, last = hits + 2, i
        if part > 19:
            total -= part
    return total, hits, last


def flat(a, b):
    a, b = a.ravel(), b.ravel()
    for i in reversed(range(len(a))):
        b[i] = math.sin(a[i]) + np.exp(b[i])


@pytest.mark.parametrize("native", ["off", "always"])
@pytest.mark.parametrize(
    "program", [pixels, columns, within_time_steps, elimination, rows, totals, flat]
)
def test_independent_turns_are_shared(program, native):
    sot.set_flags({"FLAGS_sot_native": native})
    whole(program, grids(2, 80, 80))
    assert shared_turns() >= 70


@pytest.mark.parametrize(
    "views",
    [
        lambda a: (a[1:], a[:-1]),
        lambda a: (a[:-1], a[1:]),
        lambda a: (a, a[::-1]),
        lambda a: (a, a.T),
        lambda a: (a.ravel()[3:-87].reshape(89, 90), a[:-1]),
    ],
)
def test_turns_that_meet_through_an_alias_keep_their_order(views):
    def smooth(a, b):
        for i in range(len(a)):
            for j in range(len(a[0])):
                a[i, j] = a[i, j] * 0.5 + b[i, j]

    whole(smooth, views(*grids(1, 90, 90)))
    assert any(offer.worker for loop in loops() for offer, _ in loop.requests)


@pytest.mark.parametrize("native", ["off", "always"])
@pytest.mark.parametrize(
    "event",
    [
        "a[i, j] /= i - 47 + j * 0.0 * a[i, 0]",
        "a[i, j] += a[i, j + (i == 47)]",
        "if i == 47 and j == 9: return total",
        "if i == 47: print(a)",
        "while i > 47: j += 1\n            if i == 47: return j",
        "count += 2**55 * j",
        "part += 1e305",
    ],
)
def test_later_turns_are_undone_when_one_leaves(event, native):
    source = f"""def run(a):
    total, count = np.float64(0), 0
    for i in range(len(a)):
        part = np.float64(0)
        for j in range(len(a[0])):
            a[i, j] += 1
            {event}
        total += part
    return total, count"""
    exec(source, names := {"np": np})
    sot.set_flags({"FLAGS_sot_native": native})
    assert compare(names["run"], grids(1, 90, 70))["graph_runs"]
    assert shared_turns() or "count" in event


def test_nothing_is_shared_that_another_thread_or_process_could_write_beside():
    mapped = np.frombuffer(mmap.mmap(-1, 80 * 80 * 8)).reshape(80, 80)
    translated, stop = sot.symbolic_translate(pixels), threading.Event()
    translated(mapped, None)
    (thread := threading.Thread(target=stop.wait)).start()
    try:
        translated(mapped.copy()[:], None)
    finally:
        stop.set(), thread.join()
    assert loops() and not shared_turns()


def test_a_handler_sees_whole_turns_in_order_and_can_end_an_endless_one():
    def fill(a, stuck):
        for i in range(len(a)):
            for j in range(len(a[0])):
                a[i, j] = 1
                while i == stuck and a[i, j] > 0:
                    a[i, j] += 1

    def stop(*_):
        raise KeyboardInterrupt

    a, before = np.zeros((200, 70)), signal.signal(signal.SIGALRM, stop)
    translated = sot.symbolic_translate(fill)
    translated(a.copy(), -1), translated(a.copy(), -2)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            translated(a, 130)
    finally:
        signal.signal(signal.SIGALRM, before)
    written = np.count_nonzero(a)
    assert written <= 130 * 70 + 1 and a.ravel()[:written].all() and shared_turns()


def random_nest(draw):
    def index(name):
        return draw.choice(["{}"] * 7 + ["{} - 1", "{} + 1", "-{}", "3", "{} // 2"]).format(name)

    def element():
        pair = [index("i"), index("j")][:: draw.choice([1, 1, 1, 1, -1])]
        return f"{draw.choice('abc')}[{', '.join(pair)}]"

    def row():
        return draw.choice("abc") + draw.choice(["[{}]"] * 3 + ["[:, {}]"]).format(index("i"))

    inner = [
        f"{element()} = 0.5 * ({element()} + {element()})",
        f"t += {element()}",
        f"if {element()} > 0.9: count += j",
        f"if {element()} > 0.99: last = t",
        f"total += {element()}",
        f"if {element()} > 0.9995: return count, last, total",
    ]
    outer = [
        f"{row()} = 0.5 * ({row()} + {row()})",
        f"t = {row()} @ {row()}",
        f"{row()}[:i] *= 0.5",
        "total += t",
        "if t > 35: total = total - t",
        "if t > 38: continue",
        "last, count = count * 1.0, count + 1",
        "c[i, 0] = t",
    ]
    lines = [f"    {x}" for x in draw.choices(inner, [6, 3, 2, 2, 1, 1], k=draw.randint(1, 2))]
    lines = ["t = 0.0", "for j in range(69):", *lines, *draw.sample(outer, draw.randint(0, 2))]
    turns = draw.choice(["range(69)", "range(68, 0, -1)", "range(1, 69)"])
    head = f"def run(a, b, c):\n    total, count, last = 0.0, 0, 0.0\n    for i in {turns}:\n"
    return head + "".join(f"        {x}\n" for x in lines) + "    return total, count, last, i"


def check_random_nest(seed):
    draw = random.Random(seed)
    exec(random_nest(draw), names := {})
    a, b, c = grids(3, 70, 70)
    sot.set_num_threads(draw.choice([2, 3, 8]))
    captured(names["run"], (a, b, c), (a, draw.choice([a, a.T, a[::-1], b.T]), c))
    return shared_turns()


def test_random_nests():
    shares = []
    for seed in range(60):
        sot.reset()
        shares.append(check_random_nest(seed))
    assert sum(map(bool, shares)) > 10
