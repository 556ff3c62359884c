"""Random programs on shared objects, which a signal handler or a second thread looks at.

Whatever it sees must be a state that the plain run passes through, and in the same order.
"""

import collections
import contextlib
import signal
import sys
import threading
import time
from random import Random

import numpy as np

import sot

OBSERVERS = ("handler", "interrupt", "thread")
# Each writes at most once, so that the plain run shows every state at the start of some line.
STATEMENTS = [
    *["s.step += 1", "s.u += 1", "s.hits += 1"] * 2,
    "s.total += x[i % 5]",
    "s.total = float(s.u[1]) * 0.5",
    "s.u[0] += i",
    "s.u = s.u * 0.5 + s.step",
    "s.table['k'] += i",
    "s.items.append(i)",
    "s.queue.append(s.step)",
    "s.level = s.level + 1",
    "s.advance(x)",
    "s.cells[1] = i",
    "s.note = f'{x * i} {s.step}'",
    "local = local + sum(s.position)",
    "local = local + np.sort(x * i)[0]",
    "local = local + np.median(x)",
    "local = local + (x * x).sum()",
    "local = local + time.monotonic() * 0",
    "last = s.queue.popleft() if s.queue else 0",
]
BLOCKS = [
    ["if i % 3 == 1:"],
    ["if x[i % 5] > 0.5:"],
    ["for j in range(3):"],
    ["for j in range(70):"],
    ["with np.errstate(all='ignore'):"],
    ["s.is_open = True", "try:", None, "finally:", "    s.is_open = False"],
]


class Interrupt(Exception):
    pass


class Shared:
    def __init__(self):
        self.step, self.total, self.u, self._level, self.is_open = 0, 0.0, np.zeros(4), 0, False
        self.table, self.items, self.queue, self.cells = {"k": 0}, [], collections.deque(), [0, 0]
        self.hits = 0  # which the observer adds to as well

    @property
    def position(self):
        return self.step, self.total

    @property
    def level(self):
        return self._level

    @level.setter
    def level(self, value):
        self._level = value

    def advance(self, x):
        self.total = self.total * 0.5 + x.max()
        self.step += 1


def look(s):
    sizes = len(s.items), len(s.queue), s.table["k"], s.cells[1]
    return s.step, float(s.total), s.u.tobytes(), s._level, s.is_open, sizes


def _body(random, blocks):
    lines = []
    for _ in range(random.randint(2, 5)):
        if blocks and random.random() < 0.25:
            block = random.choice(blocks)
            inner = ["    " + line for line in _body(random, [x for x in blocks[:2] if x != block])]
            place = block.index(None) if None in block else len(block)
            lines += [*block[:place], *inner, *block[place + 1 :]]
        else:
            lines.append(random.choice(STATEMENTS))
    return lines


def make_source(seed):
    random = Random(seed)
    body = ["    " + line for line in _body(random, BLOCKS)]
    loop = f"for i in range({random.choice([1, 3, 70])}):"
    return "\n    ".join(["def program(s, x):", "local = 0.0", loop, *body, "s.step += 1"]) + "\n"


def plain_states(program, x, most):
    """Each state with the moments at which it was seen, the number of calls, and the end."""
    s, moments, calls = Shared(), collections.defaultdict(list), 0
    ticks = iter(range(sys.maxsize))

    def on_line(frame, event, _):
        moments[look(s)].append(next(ticks))
        return on_line if frame.f_code.co_filename in ("<string>", __file__) else None

    previous = sys.gettrace()
    sys.settrace(on_line)
    try:
        while next(ticks) < most:
            program(s, x)
            calls += 1
    finally:
        sys.settrace(previous)
    return moments, calls, s


@contextlib.contextmanager
def ringing(handler, seconds):
    previous = signal.signal(signal.SIGALRM, handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_IGN)  # or a handler could set the timer again
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous)


@contextlib.contextmanager
def watching(visit):
    def keep_visiting():
        while not done:
            visit()
            time.sleep(0)

    done, interval, thread = [], sys.getswitchinterval(), threading.Thread(target=keep_visiting)
    sys.setswitchinterval(1e-5)
    thread.start()
    try:
        yield
    finally:
        done.append(True)
        thread.join()
        sys.setswitchinterval(interval)


def _run(translated, x, calls, observer, seconds):
    """The object, what was seen of it, how often it was visited, and whether the run ended."""
    s, seen, visits = Shared(), [], []

    def visit(*_):
        s.hits += 1
        visits.append(None)
        if (state := look(s)) == look(s) and seen[-1:] != [state]:  # or it moved meanwhile
            seen.append(state)

    def interrupt(*_):
        visits.append(None)
        raise Interrupt

    def visit_and_ring_again(*_):
        visit()
        signal.setitimer(signal.ITIMER_REAL, seconds)

    handler = interrupt if observer == "interrupt" else visit_and_ring_again
    try:
        with watching(visit) if observer == "thread" else ringing(handler, seconds):
            for _ in range(calls):
                translated(s, x)
    except Interrupt:
        assert not s.is_open, "a `finally` was skipped"
        return s, seen, 0, False
    assert observer != "interrupt" or not visits, "the handler's exception was lost"
    return s, seen, len(visits), True


def check(seed, observer, rounds=4):
    """Returns how many states were seen."""
    source, scope, random = make_source(seed), {"np": np, "time": time}, Random(seed)
    exec(source, scope)
    x = np.linspace(0, 1, 5)
    moments, calls, end = plain_states(scope["program"], x, 3000)
    translated, count = sot.symbolic_translate(scope["program"]), 0
    for _ in range(rounds):
        s, seen, visits, has_ended = _run(
            translated, x, calls, observer, random.uniform(5e-5, 5e-4)
        )
        moment = 0
        for state in [*seen, look(s)] if has_ended else ():
            later = [each for each in moments.get(state, ()) if each >= moment]
            assert later, f"{source}\nthe plain run does not go on to {state}"
            moment = later[0]
        if has_ended:
            assert (look(s), s.hits) == (look(end), end.hits + visits), (
                f"{source}\nit ends otherwise"
            )
        else:  # a `finally` may have run early
            state = look(s)
            assert state in moments or (*state[:4], True, state[5]) in moments, source
        count += len(seen) + (not has_ended)
    assert not sot.stats()["internal_errors"], source
    return count
