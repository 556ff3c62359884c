"""Compares plain and translated calls under each way of handling floating-point errors."""

import warnings

import numpy as np

import sot
from tests.support import observe, reasons

CONDITIONS = {
    "default": {},
    "warn": {"all": "warn"},
    "ignore": {"all": "ignore"},
    "raise": {"all": "raise"},
    "call": {"all": "call", "call": print},
    "error filter": {},
}


def _under(condition, function):
    def run(*args):
        if condition == "error filter":
            warnings.simplefilter("error")
        with np.errstate(**CONDITIONS[condition]):
            return function(*args)

    return run


def compare_under(conditions, function, *calls):
    """Make each call under each condition, both ways. Returns the counts that this added."""
    translated, before = sot.symbolic_translate(function), sot.stats()
    for condition in conditions:
        for number, args in enumerate(calls):
            expected = observe(_under(condition, function), args)
            actual = observe(_under(condition, translated), args)
            for aspect in expected:
                assert actual[aspect] == expected[aspect], (
                    f"{aspect} differ in call {number} under {condition!r}\n"
                    + first_difference(expected[aspect], actual[aspect])
                )
    counts = {name: count - before[name] for name, count in sot.stats().items()}
    assert not counts["internal_errors"], reasons("internal_errors")
    return counts


def first_difference(expected, actual, path=()):
    is_nested = type(expected) is type(actual) and isinstance(expected, tuple | list)
    if is_nested and len(expected) == len(actual) and not isinstance(expected[-1], bytes):
        for index, (a, b) in enumerate(zip(expected, actual, strict=True)):
            if a != b:
                return first_difference(a, b, (*path, index))
    return f"at {path}\nplain:      {str(expected)[:400]}\ntranslated: {str(actual)[:400]}"
