"""More programs that are captured whole: exceptions, managers, generators and `match`."""
# ruff: noqa: B023, UP031, UP032

import contextlib
import contextvars
import dataclasses
import sys
import threading

import numpy as np

from .programs import Mode, Point, program


class Diverged(ArithmeticError):
    def __init__(self, step, state):
        super().__init__(f"diverged at step {step}")
        self.state = state


def checked(x, n):
    y = x * 2
    if n > 1:
        raise Diverged(n, y)
    return y


@program
def raise_and_catch(x, n, f):
    log = []
    try:
        try:
            x = checked(x + 1, n)
        except KeyError:
            log.append("the wrong handler")
        else:
            log.append("else")
        finally:
            log.append("finally")
    except (OSError, ArithmeticError) as error:
        x = error.state * f
        log += [
            str(error),
            repr(error),
            error.args,
            type(error).__name__,
            isinstance(error, Diverged),
        ]
    return x + 1, log


@program
def chained_exceptions(x, n, f):
    try:
        try:
            raise KeyError(n)
        except KeyError as inner:
            try:
                raise
            except LookupError as same:
                raise ValueError("outer", same is inner) from inner
    except ValueError as outer:
        seen = [outer.args, str(outer.__cause__), outer.__context__ is outer.__cause__]
        seen += [outer.__suppress_context__, outer.__cause__.__context__, sys.exc_info()[0]]
    return x * f, seen, sys.exception(), ValueError("never raised", n)


@program
def errors_of_builtins(x, n, f):
    seen, table, items = [], {"a": 1}, [1, 2]
    attempts = [
        lambda: table["b"],
        lambda: items[n],
        lambda: f / (n - n),
        lambda: int("many"),
        lambda: next(iter(())),
        lambda: [].pop(),
    ]
    for attempt in attempts:
        try:
            x = x + attempt()
        except Exception as error:
            seen.append(f"{type(error).__name__}: {error}")
            continue
    for attempt in (lambda: x.nothing, lambda: len(n), lambda: iter(f), lambda: checked()):
        try:
            attempt()
        except (AttributeError, TypeError):
            x = x + 1
    return x, seen


@program
def leaving_handlers(x, n, f):
    def overridden():
        try:
            assert n < 0, "too large"
        except AssertionError:
            return x + 1
        finally:
            log.append("finally")

    log = []
    for k in range(3):
        try:
            if k:
                raise StopIteration(k)
        except StopIteration as stop:
            log.append(stop.value)
            break
    return overridden(), log


class Lazy:
    @property
    def broken(self):
        raise AttributeError("broken")

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return len(name)


@program
def attribute_errors(x, n, f):
    lazy = Lazy()
    return x * lazy.broken, hasattr(lazy, "_hidden"), getattr(lazy, "_hidden", n)


class Swallowing:
    def __init__(self, log):
        self.log = log

    def __enter__(self):
        return self.log

    def __exit__(self, kind, error, traceback):
        self.log.append((kind, traceback is None))
        return kind is not None and issubclass(kind, ArithmeticError)


@contextlib.contextmanager
def scaled(settings, factor):
    before = settings["scale"]
    settings["scale"] = before * factor
    try:
        yield before
    except KeyError:
        settings["failed"] = True
    finally:
        settings["scale"] = before


@program
def context_managers(x, n, f):
    settings = {"scale": 2}
    with Swallowing([]) as log, scaled(settings, f) as before:
        x = x * settings["scale"] + before
        checked(x, n)
    with scaled(settings, n):
        x = x * settings["scale"]
        settings["missing"]
    with contextlib.suppress(IndexError), contextlib.nullcontext(f) as value:
        x = x + value
        ()[0]
    return scaled(settings, 3)(lambda: x * settings["scale"])(), log, settings


@program
def exit_stack(x, n, f):
    settings, log = {"scale": 2}, []
    with contextlib.ExitStack() as stack:
        stack.enter_context(Swallowing(log))
        stack.enter_context(scaled(settings, f))
        stack.callback(log.append, "callback")
        x = x * settings["scale"]
        checked(x, n)
    return x, log, settings


@np.errstate(divide="ignore")
def reciprocal(x):
    return 1 / x


@program
def error_states(x, n, f):
    with np.errstate(all="ignore"):
        quiet = np.log(x - x)
        with np.errstate(invalid="warn"):
            modes, loud = np.geterr(), quiet - quiet + 1 / (x - x)
    return quiet, loud, modes, reciprocal(x * 0), f / (x - x), np.geterr()


SCALE = contextvars.ContextVar("scale", default=1)
UNSET = contextvars.ContextVar("unset")


class PerThread(threading.local):
    depth = 0


STATE = PerThread()


@program
def context_variables(x, n, f):
    token = SCALE.set(SCALE.get() * f)
    STATE.depth += 1
    try:
        x = x * SCALE.get() + STATE.depth
    finally:
        SCALE.reset(token)
        STATE.depth -= 1
    return x * SCALE.get(), UNSET.get(n)


def averaging(log):
    total, count = 0, 0
    try:
        while True:
            try:
                total, count = total + (yield total / max(count, 1)), count + 1
            except OverflowError:
                total, count = 0, 0
    finally:
        log.append(count)


@program
def coroutines(x, n, f):
    log = []
    with contextlib.closing(averaging(log)) as mean:
        next(mean)
        mean.send(n)
        mean.throw(OverflowError())
        mean.send(x)
        return mean.send(f), log


def guarded_rows(x, log):
    with Swallowing(log):
        yield x[0]
        yield x[1]
        raise ZeroDivisionError
    return "done"


@program
def generators_with_handlers(x, n, f):
    log = []
    total, rows = sum(guarded_rows(x * f, log)), guarded_rows(x, log)
    try:
        while True:
            total = total + next(rows)
    except StopIteration as stop:
        return total, stop.value, log


class Countdown:
    def __init__(self, start):
        self.start = start

    def __iter__(self):
        self.left = self.start
        return self

    def __next__(self):
        if not self.left:
            raise StopIteration
        self.left -= 1
        return self.left


class Squares:
    def __len__(self):
        return 3

    def __getitem__(self, index):
        if index >= 3:
            raise IndexError(index)
        return index * index


@program
def iterator_classes(x, n, f):
    for k, j in zip(Countdown(3), Squares(), strict=False):
        x = x * k + j
    for k in Countdown(2):
        x = x + k
    return x, [*reversed(Squares())], 4 in Squares(), next(iter(Countdown(0)), None)


@dataclasses.dataclass
class Affine:
    scale: object
    shift: float = 0.0


def apply(x, command):
    match command:
        case np.ndarray(ndim=1) | float() as other:
            return x - other
        case None | "identity":
            return x
        case Mode.FAST:
            return x + 100
        case Point(u, 0.0):
            return x * u
        case [first, *rest] if rest:
            return apply(apply(x, first), rest)
        case [only]:
            return apply(x, only)
        case {"power": int(power), **others}:
            return x**power + len(others)
        case Affine(scale, shift=shift):
            return x * scale + shift
    return -x


@program
def structural_matching(x, n, f):
    commands = [None, Mode.FAST, Point(f), {"power": 2, "extra": n}, Affine(x, f), x, f, {}, "?"]
    return apply(x, commands)


@program
def printing(x, n, f):
    y = x * f
    print("step", n, y, [y[0], {"f": f}], sep="|")
    y += 1
    print(f"{y.sum():8.3f} {y!r} {Mode.FAST}", "%d of %.1f" % (n, y[1]), end="")
    sys.stdout.write("{} {last}\n".format(y.shape, last=y[-1]))
    print(f"{float(y.min()):.2f}", y.argmax().item(), flush=True)
    return y * 2, "mean " + str(y.mean())
