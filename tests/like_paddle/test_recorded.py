"""Results and gradients, against those that Paddle 3.3.1 gave for the same expressions."""

import json
import re

import pytest

import sot

from . import cases

RECORDED = dict(map(json.loads, cases.RECORDED.read_text().splitlines()))
FUNCTIONS, LAYERS = cases.lines_of("functions.txt"), cases.lines_of("layers.txt")


def differences(actual, expected, path=()):
    if isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected):
        for place, pair in enumerate(zip(actual, expected, strict=True)):
            yield from differences(*pair, (*path, place))
    elif isinstance(expected, dict) and isinstance(actual, dict):
        close = pytest.approx(expected["data"], rel=2e-4, abs=5e-5, nan_ok=True)
        if actual["type"] != expected["type"] or actual["data"] != close:
            yield path, actual, expected
    elif actual != (pytest.approx(expected) if isinstance(expected, float) else expected):
        yield path, actual, expected


def each_of(lines):
    return pytest.mark.parametrize("line", lines, ids=[line[:30] for line in lines])


@each_of(FUNCTIONS + LAYERS)
def test_it_does_what_paddle_does(line):
    assert not list(differences(cases.evaluate(sot, cases.function_of(sot, line)), RECORDED[line]))


@each_of([line for line in FUNCTIONS if not line.startswith("eager: ")])
def test_it_is_one_graph_with_eagers_results_as_sizes_change(line):
    plain = cases.function_of(sot, line)
    translated = sot.symbolic_translate(plain, strict=True)
    for batch in (2, 3, 5) if re.search(r"\ba\b", line) else (2,):
        shapes = cases.FLOATS | {"a": (batch, 3, 4)}
        try:
            expected = cases.evaluate(sot, plain, shapes)
        except ValueError:  # the line names a size
            assert batch > 2
            break
        assert str(cases.evaluate(sot, translated, shapes)) == str(expected)
    assert sot.stats()["graph_runs"]
