"""Each line of each table gives Paddle's results and gradients, however it is run."""

import re

import pytest

import sot

from .cases import TABLES, common_inputs, described, tensors_in, with_gradients
from .recordings import IS_FRESH, recorded


def each_line(*marks, lines=lambda table: table.lines):
    return pytest.mark.parametrize(
        ("table", "line"),
        [
            pytest.param(table, line, id=f"{table.name}: {line[:40]}")
            for table in TABLES.values()
            for line in lines(table)
            if table.split(line)[0] in marks
        ],
    )


def converted_lines(table):
    """`make test-heavy` takes a sample, and `make test-paddle` the rest."""
    sample = table.lines[:: 27 if table.is_slow else 7]
    return [line for line in table.lines if (line in sample) != IS_FRESH]


def is_close(actual, expected, tolerance):
    if actual["type"] != expected["type"]:
        return False
    if "elements" in expected:
        allowed = {"rel": tolerance, "abs": tolerance / 4, "nan_ok": True}
        is_whole = all(type(x) is int for x in expected["elements"])
        wanted = expected["elements"]
        return actual["elements"] == (wanted if is_whole else pytest.approx(wanted, **allowed))
    error = (expected["projections"][0] + 1) * tolerance / 4
    return actual["projections"] == pytest.approx(expected["projections"], abs=error)


def differences(actual, expected, tolerance, path=()):
    if isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected):
        for place, pair in enumerate(zip(actual, expected, strict=True)):
            yield from differences(*pair, tolerance, (*path, place))
    elif isinstance(expected, dict) and isinstance(actual, dict):
        if not is_close(actual, expected, tolerance):
            yield path, actual, expected
    elif actual != (pytest.approx(expected) if isinstance(expected, float) else expected):
        yield path, actual, expected


@each_line(None, "breaks", "eager")
def test_it_does_what_paddle_does(table, line):
    expected = recorded(table.name).get(table.split(line)[1])
    assert expected, f"record it with Paddle: python -m tests.like_paddle.record {table.name}"
    found = differences(table.outcome(sot, line), expected, table.tolerance)
    report = [f"at {path}\n     sot: {ours}\n  Paddle: {theirs}" for path, ours, theirs in found]
    if report:
        pytest.fail("\n".join([line, *report[:5]]), pytrace=False)


def bits(function, inputs, keep=lambda results: results):
    """Of the results and the gradients."""
    sot.seed(0)
    results, gradients = with_gradients(sot, keep(function(*inputs.values())), inputs)
    tensors = tensors_in(sot, [results, list(gradients.values())])
    return str(described(sot, [results, gradients])), [x.numpy().tobytes() for x in tensors]


def calls(table, line, keep=lambda results: results):
    """Fresh inputs and eager's outcome for them, at several lengths of `a` if the line allows."""
    has_batch = table.inputs is common_inputs and re.search(r"\ba\b", line)
    for options in ({}, {"batch": 3}, {"batch": 5}) if has_batch else ({},):
        try:
            expected = bits(*table.prepare(sot, line, **options), keep)
        except ValueError:  # the line names a size
            assert options
            return
        yield table.prepare(sot, line, **options)[1], expected


@each_line(None, "breaks", lines=converted_lines)
def test_it_is_translated_with_eagers_bits_as_sizes_change(table, line):
    is_whole = table.split(line)[0] is None
    translated = sot.symbolic_translate(table.prepare(sot, line)[0], strict=is_whole)
    for inputs, expected in calls(table, line):
        assert bits(translated, inputs) == expected
    assert sot.stats()["graph_runs"] or not is_whole


@each_line(None, "breaks", lines=converted_lines)
def test_it_is_converted_and_saved_with_eagers_bits_at_any_size(table, line, tmp_path):
    def only_tensors(results):
        return tensors_in(sot, results)

    function, inputs = table.prepare(sot, line)
    specs = [
        sot.static.InputSpec([None, *x.shape[1:]] if name == "a" else x.shape, x.dtype)
        for name, x in inputs.items()
    ]
    converted = sot.jit.to_static(function, specs, full_graph=True)
    sot.jit.save(converted, tmp_path / "line", specs)
    for each in converted, sot.jit.load(tmp_path / "line"):
        for inputs, expected in calls(table, line, only_tensors):
            assert bits(each, inputs, only_tensors) == expected
