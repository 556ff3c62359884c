"""Runs a function plain and translated, and insists that nobody could tell them apart."""

import contextlib
import copy
import io
import time
import warnings

import numpy as np

import sot
from sot import _events

break_graph = time.monotonic  # a call that is never captured


def clone(value, memo):
    """A deep copy that keeps arrays' strides, and which of them share memory."""
    if type(value) is np.ndarray and id(value) not in memo:
        owner = value if value.base is None else value.base
        if owner is value or type(owner) is not np.ndarray or not owner.flags.forc:
            twin = value.copy(order="K")
        else:
            memory = clone(owner, memo).ravel(order="K")
            offset = value.ctypes.data - owner.ctypes.data if value.size else 0
            twin = np.ndarray(value.shape, value.dtype, memory, offset, value.strides)
        twin.flags.writeable = value.flags.writeable
        memo[id(value)] = twin
    elif isinstance(value, (tuple, list, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            clone(item, memo)
    return copy.deepcopy(value, memo)


def bits(array):
    """The bytes of the values, with every NaN alike."""
    if array.dtype.kind == "c":
        return bits(array.real) + bits(array.imag)
    if array.dtype.kind == "f" and array.dtype.itemsize <= 8:
        return np.where(np.isnan(array), array.dtype.type(np.nan), array).tobytes()
    return repr(array.tolist()) if array.dtype.kind in "Of" else array.tobytes()


def describe(value, seen):
    """All that can be observed of a value, as something that compares with ==."""
    if isinstance(value, (np.ndarray, list, dict, set)) or hasattr(value, "__dict__"):
        if id(value) in seen:
            return "the same object as number", seen[id(value)][0]
        seen[id(value)] = len(seen), value
    kind = type(value).__qualname__
    if isinstance(value, (np.ndarray, np.generic)):
        array = np.asarray(value)
        steps = [s for s, n in zip(array.strides, array.shape, strict=True) if n > 1 and array.size]
        sharing = [
            number
            for number, other in seen.values()
            if isinstance(other, np.ndarray) and np.shares_memory(other, array)
        ]
        text = str(array.ravel()[:6])
        layout = array.shape, steps, array.flags.writeable, sharing
        return kind, array.dtype.str, array.dtype.char, layout, text, bits(array)
    if isinstance(value, (tuple, list)):
        return kind, [describe(item, seen) for item in value]
    if isinstance(value, dict):
        return kind, [(repr(key), describe(item, seen)) for key, item in value.items()]
    if isinstance(value, BaseException):
        return kind, str(value)
    if hasattr(value, "__dict__") and not callable(value):
        return kind, describe(vars(value), seen)
    if type(value) is int:  # `repr` refuses the longest
        return kind, value
    return kind, getattr(value, "__qualname__", None) or repr(value)


def observe(function, args):
    """The outcome of one call on copies of the arguments, and what became of those."""
    args, printed = clone(args, {}), io.StringIO()
    with warnings.catch_warnings(record=True) as caught, contextlib.redirect_stdout(printed):
        warnings.simplefilter("always")
        try:
            outcome = function(*args)
        except sot.GraphBreakError:
            raise
        except Exception as error:
            outcome = error
    seen = {}
    return {
        "arguments": describe(args, seen),
        "outcome": describe(outcome, seen),
        "printed": printed.getvalue(),
        "warnings": [
            (w.filename, w.lineno, w.category, str(w.message))
            for w in caught
            if w.category.__name__ != "RecompileWarning"
        ],
    }


def compare(function, *calls, strict=False):
    """Make each call, a tuple of arguments, both ways. Returns the counts that this added."""
    translated, before = sot.symbolic_translate(function, strict=strict), sot.stats()
    for args in calls:
        expected, actual = observe(function, args), observe(translated, args)
        for aspect in expected:
            assert actual[aspect] == expected[aspect], (
                f"{aspect} differ\nplain:      {str(expected[aspect])[:1500]}"
                f"\ntranslated: {str(actual[aspect])[:1500]}"
            )
    counts = {name: count - before[name] for name, count in sot.stats().items()}
    assert not counts["internal_errors"], reasons("internal_errors")
    return counts


def captured(function, *calls, breaks=0):
    """`compare`, for calls that must all run graphs, with just this many breaks."""
    counts = compare(function, *calls)
    assert (counts["graph_breaks"], counts["fallbacks"]) == (breaks, 0), reasons()
    assert counts["graph_runs"] >= len(calls), counts
    return counts


def reasons(*counters):
    """The text of the recorded breaks and fallbacks, or of the events of other counters."""
    counters = counters or ("graph_breaks", "fallbacks")
    return [str(event) for event in _events.recent if event.counter in counters]
