"""Finds out whether a NumPy that is newer than any tested still works as sot restates it.

Translations rest on much that NumPy does not promise: which loop a ufunc runs, the order of a sum,
the layout of a result, where its error state is kept. Each probe is run plain and translated. If
any differs, all code runs plain. A pass is remembered in the disk cache.
"""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator
from types import CodeType
from typing import Any

import numpy as np

from .... import _events, _numpy
from ...._cfast.frames import wrapper
from ...._cfast.kernels import kernels
from ...._cfast.machine import entry
from ...._errors import GraphBreakError, is_interruption
from ...._version import __version__
from ....compiler.native import cache
from ...cache import sites

FILENAME = "<probe of NumPy>"

# a, b: float64 matrices. f, c, i, m: float32, complex, int and bool ones. v: a row. x: a float.
# long: a vector of several of NumPy's buffers. rng: a generator.
_PARAMETERS = "a, b, f, c, i, m, v, x, long, rng"
_EXPRESSIONS = """
    f * x + 1, i * x, f + i, m + 1, i.astype("b") * 3, f * np.float64(x), c * x, -m.astype("B")
    a**2, a**3, a**0.5, f**-1, i**2, a % 0.75, i % 3, i // 2, divmod(a, b), a < i
    v[0] * f[0, 0], v[0] ** 2, i[0, 0] * 2 / 3, c[0, 0] * c[1, 1], abs(c[0, 0]), float(v[1] + 1)
    long.sum(), long[:7].sum(), long[:131].sum(), long[::3].sum(), long.astype("f").sum()
    a.sum(0), a.sum(1), a.T.sum(0), a[:, 1:].sum(), f.sum(dtype=float), i.sum(), m.sum(), c.sum()
    long.reshape(-1, 4).sum(0), long.reshape(4, -1).sum(1), long.reshape(10, -1, 4).sum((0, 1))
    np.sum(a), np.prod(a, 0), np.max(a, 1), np.min(f), np.any(m), np.all(m, 0), (a / 0 * 0).max()
    a.mean(), f.mean(0), i.mean(), a.var(), f.std(1), np.linalg.norm(v), np.nanmean(a), np.ptp(a)
    a.argmax(), a.argmin(0), np.cumsum(a, 1), np.argsort(v), np.searchsorted(np.sort(v), b)
    (a * 99).astype("l"), a.astype("f"), a.astype("e"), i.astype("B"), m.astype("d"), c.real
    np.where(m, f, x), np.where(m, i, a), np.clip(a, 0, x), i.clip(1, 2), a.round(2), f.round()
    a.T * 2, a.T + b.T, a[::-1] + b, a[:, None] * v, a.T.copy(), np.copy(a.T), np.zeros_like(a.T)
    a.reshape(-1), a.T.reshape(-1), a.T.ravel(), np.transpose(a), np.expand_dims(v, 0), a[1:, ::2]
    np.concatenate([a, f]), np.concatenate([a.T, b.T], 1), np.stack([v, v], 1), np.append(v, i)
    np.roll(a, 1, 0), np.roll(v, -2), np.pad(a, 1), np.pad(v, 2, "edge"), np.diff(a), np.flip(a)
    a[m], a[i[0]], a[i, i], np.take(v, i), np.nonzero(m), np.count_nonzero(m), np.bincount(i[0])
    a @ v, a.T @ b, np.dot(v, v), np.outer(v, v), np.multiply.outer(f[0], x), np.einsum("ij->j", a)
    np.arange(5), np.arange(0, 1, 0.1), np.linspace(0, x, 7), np.full(3, x), np.array([x, 1])
    np.eye(3), np.ones((2, 3), "f", "F"), np.interp(a, np.sort(v), v), np.isclose(a, b)
    rng.random(3), rng.standard_normal(3), rng.integers(0, 9, 3), rng.random()
"""
_STATEMENTS = """
    a[1:] += a[:-1]; f[m] = x; i[0] = v * 9; b[m] *= 2; np.add.at(v, i, 1); np.exp(a, out=b)
    with np.errstate(all="raise"): a += b / (a - a)
    with np.errstate(under="raise"): return a * 1e-300 * 1e-300
    for k in range(99): long[k] = np.sqrt(abs(long[k])) * f[0, 0] + np.exp(v[1]) ** 2 + k % i[0, 0]
    for k in range(99): a[k % 5] = b[k % 4] * x + long[k : k + 140].sum() + v @ v + a.max(0)
    for k in range(99): long[k] = rng.random() + rng.integers(9) + np.dot(v, a[k % 5])
"""


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.strip().splitlines()]


def _ufunc_calls() -> Iterator[str]:
    """A line for each dtype, which calls every ufunc that has a loop for it."""
    ufuncs = {x for name, x in vars(np).items() if type(x) is np.ufunc and name == x.__name__}
    for char, name in zip("dfDl?", "afcim", strict=True):
        yield ", ".join(
            f"np.{x.__name__}({', '.join([name, f'{name}[0]', name][: x.nin])})"
            for x in sorted(ufuncs, key=repr)
            if not x.signature and any(loop.startswith(f"{char * x.nin}->") for loop in x.types)
        )


def probes() -> list[str]:
    """Each is the body of a function."""
    expressions = (*_lines(_EXPRESSIONS), *_ufunc_calls())
    return [*(f"return {each}" for each in expressions), *_lines(_STATEMENTS)]


def _arguments() -> list[Any]:
    rng = np.random.default_rng(0)
    a, b, i = *rng.standard_normal((2, 5, 19)), rng.integers(1, 5, (5, 19))
    long = rng.standard_normal(20_000)
    return [a, b, b.astype("f"), a + 1j * b, i, a > 0, b[0] + 1, 0.1, long, rng]


def _observed(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_observed(item) for item in value]
    if isinstance(value, np.random.Generator):
        return value.random()
    array = np.asarray(value)
    steps = [step for step, size in zip(array.strides, array.shape, strict=True) if size > 1]
    known = np.where(array != array, np.nan, array) if array.dtype.kind in "fc" else array
    return type(value), array.dtype.char, array.shape, steps, known.tobytes()


def _outcome(function: Any) -> Any:
    arguments = _arguments()
    try:
        result = function(*arguments)
    except GraphBreakError:
        raise
    except Exception as error:
        if is_interruption(error):
            raise
        return type(error)
    return _observed([() if result is None else result, arguments])


class _Translated(wrapper.Wrapper):
    """Strictly, so that it is never run plain for being too slow."""

    def _find_site(self, code: CodeType) -> sites.CodeSite:
        return sites.Family(strict=True).root_site(code)


wrapper.enable_fast_calls(_Translated, False)


def run(probe: str) -> str:
    """Gives "same", "different", or "not captured", for which NumPy itself would run."""
    scope, faults = {"np": np}, _events.counts["internal_errors"]
    exec(compile(f"def probe({_PARAMETERS}):\n {probe}", FILENAME, "exec"), scope)
    plain: Any = scope["probe"]
    try:
        with np.errstate(all="ignore"):
            is_same = _outcome(plain) == _outcome(_Translated(plain, plain, None))
    except GraphBreakError:
        return "not captured" if _events.counts["internal_errors"] == faults else "different"
    return "same" if is_same else "different"


@contextlib.contextmanager
def _uncounted() -> Iterator[None]:
    """This comes before the program's first graph has run."""
    counts, events = dict(_events.counts), list(_events.recent)
    try:
        yield
    finally:
        _events.clear()
        _events.counts.update(counts)
        _events.recent.extend(events)
        entry.clear_graph_runs()


@functools.cache
def pass_here() -> bool:
    installed = os.stat(np.__file__).st_mtime_ns
    key = cache.key_of("probes", __version__, np.__version__, f"{installed} {kernels.levels()}")
    if cache.read(key) is not None:
        return True
    with _uncounted():
        failed = next((probe for probe in probes() if run(probe) == "different"), None)
    if failed is None:
        cache.write(key, b"passed")
        return True
    newest = ".".join(map(str, _numpy.NEWEST_TESTED))
    message = (
        f"sot runs everything as plain Python, because NumPy {np.__version__} differs from the"
        f" releases that it knows in `{failed[:100]}`. Upgrade sot, or install NumPy {newest}."
    )
    _events.warn(message, UserWarning, (__file__, 0, ""))
    return False
